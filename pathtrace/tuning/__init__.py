"""Minimising the mean loss of several instances over a domain."""
