"""The results of tracing, with their queries and counts."""
