"""The recipes of the figures, which scripts/figures.py finds and runs."""
