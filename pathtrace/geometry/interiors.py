"""A point well inside a polytope of a program's domain."""

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, RationalArray
from pathtrace.arithmetic.cubes import walled
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.arithmetic.simplex import interior_point
from pathtrace.errors import VerificationError
from pathtrace.programs.base import Program


def point_inside(program: Program, sides: BigIntArray) -> RationalArray:
    """Coordinates t at which some rows on (1, v) are all positive. They are floats, if those in the middle will do."""
    rows = walled(sides)
    # With slopes of about one size, the values of the rows are about their distances.
    sizes = np.array([max(map(abs, row[1:])).bit_length() for row in rows], dtype=object)
    deepest = interior_point(rows << (max(sizes) - sizes)[:, None], deepest=True)
    if deepest is None:
        raise VerificationError("a region has no interior")
    centre = program.from_cube(deepest)
    if np.isfinite(floats(centre)).all():
        short = fractions(floats(centre))
        if (rows @ program.in_cube(short) > 0).all():
            return short
    return centre
