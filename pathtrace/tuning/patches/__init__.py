"""Regions cut into patches, on which slacks and losses are polynomials in floats with proven errors."""
