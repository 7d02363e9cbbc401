"""Polynomials in floats, for kernels. Terms go from the constant up."""

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import step


@step
def horner(terms: FloatArray, x: float) -> tuple[float, float]:
    """The value and the slope at x."""
    value, slope = 0.0, 0.0
    for power in range(len(terms) - 1, -1, -1):
        value, slope = value * x + terms[power], slope * x + value
    return value, slope
