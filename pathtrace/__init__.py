"""Exact solution paths, their counts, and the learning bounds that follow."""
