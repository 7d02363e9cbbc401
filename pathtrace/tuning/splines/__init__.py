"""The squared loss along a flat line, as a quadratic spline in floats with proven errors."""
