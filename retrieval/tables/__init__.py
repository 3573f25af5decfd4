"""Counts, totals and extremes over a table's rows, which a model that reads a few of them can only guess."""
