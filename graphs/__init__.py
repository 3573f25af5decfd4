"""Wiring and routers."""
