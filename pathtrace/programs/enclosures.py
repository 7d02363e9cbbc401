"""Laws of the box form in floats, with their errors bounded in the 2-norm."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify.balls import Ball
from pathtrace.certify.tuning import norms


class EnclosedLaws(NamedTuple):
    """z is Σ terms[law, p] xᵖ on some entries, and 0 on all others.

    The error of terms[law, p], once each entry is divided by its unit, has a norm of at most reach[law, p].
    """

    entries: IntArray
    terms: FloatArray
    units: FloatArray
    reach: FloatArray

    @classmethod
    def around(cls, terms: Ball, units: FloatArray) -> "EnclosedLaws":
        """From balls for all the entries, and any moderate units."""
        entries = np.flatnonzero(((terms.centre != 0) | (terms.radius != 0)).any(axis=(0, 1)))
        radii = terms.radius[..., entries] / units[entries]
        return cls(entries, terms.centre[..., entries], units[entries], norms(radii.transpose(0, 2, 1)))
