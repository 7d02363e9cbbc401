"""The squared loss of box-form programs, which is a convex quadratic on each patch."""
