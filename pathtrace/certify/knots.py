"""How far a true knot can be from the float that is saved, and that the verifier is given."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.certify.model import gamma, upward


def stored_radius(knots: FloatArray, radii: FloatArray) -> FloatArray:
    """Lemma 8.1. An engine's radius about a number, widened to hold about the float to which that was rounded."""
    rounding = gamma(4) * np.abs(knots)
    underflow = 2.0**-1073
    return upward(radii + rounding + underflow)
