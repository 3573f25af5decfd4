"""Measures the machine. The only part of the planner that does I/O."""
