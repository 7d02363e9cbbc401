"""Exact numbers, rounding-error bounds and compilation."""
