"""The error for a program that is feasible nowhere, which says by how much its constraints are missed."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import fractions, shortened
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.programs.general import GeneralProgram

# A miss below this share of the constraints' constants may well come from rounding them.
_BY_ROUNDING = Fraction(1, 10**6)


def explained(
    error: NowhereFeasibleError,
    program: GeneralProgram,
    solve: Callable[[GeneralProgram], tuple[RationalArray, RationalArray]],
) -> InputError:
    """The same error, with the least sum of the constraints' violations anywhere in the domain."""
    relaxed = _relaxed(program)
    x, _ = solve(relaxed)
    r = fractions(relaxed.D) @ x - relaxed.e[:, 0]
    miss = np.maximum(r * relaxed.upper[:, 0], r * relaxed.lower[:, 0]).sum()
    if miss == 0:
        return error
    size = abs(fractions(program.e)).max()
    advice = ". A float is read as it is, so 1/3 is a little less than a third: pass a fractions.Fraction"
    is_slight = bool(miss < _BY_ROUNDING * size)
    return NowhereFeasibleError(f"{error}. At best it misses by {shortened(miss)}", advice * is_slight)


def _relaxed(program: GeneralProgram) -> GeneralProgram:
    """The linear program in (x, t) in which a constraint's violation costs 1, and t stays within its limits."""
    is_constraint, dimension = program.infinite.any(axis=1), program.dimension
    e = fractions(program.e[is_constraint])
    constraints = np.hstack([fractions(program.D[is_constraint]), -e[:, 1:]])
    coordinates = np.hstack([np.zeros((dimension, len(program.Q)), dtype=int), np.eye(dimension, dtype=int)])
    # The rows are the constraints, then t − lo ≥ 0, and then hi − t ≥ 0.
    D = np.vstack([constraints, coordinates, -coordinates])
    offsets = np.concatenate([e[:, 0], program.lo, -program.hi])[:, None]
    costs = np.zeros((len(D), 2), dtype=object)
    costs[: len(e)] = program.infinite[is_constraint].astype(int).astype(object)
    infinite = np.zeros((len(D), 2), dtype=bool)
    infinite[len(e) :, 1] = True
    size, no_ends = D.shape[1], fractions([])
    Q, c = np.zeros((size, size)), np.zeros((size, 1), dtype=object)
    return GeneralProgram(Q, c, D, offsets, costs[:, :1], -costs[:, 1:], infinite, no_ends, no_ends, shown=0)
