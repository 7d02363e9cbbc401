"""The error for a program that is feasible nowhere, which says by how much its constraints are missed."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import fractions, shortened
from pathtrace.errors import InputError, NowhereFeasibleError
from pathtrace.programs.general import GeneralProgram

# A miss below this share of the constraints' constants may well come from rounding them.
_BY_ROUNDING = Fraction(1, 10**6)


def explained(
    error: NowhereFeasibleError, program: GeneralProgram, solve: Callable[[GeneralProgram], tuple[Array, Array]]
) -> InputError:
    """The same error, with the least sum of the constraints' violations anywhere in the domain."""
    relaxed = _relaxed(program)
    excess = fractions(relaxed.D) @ solve(relaxed)[0] - relaxed.e[:, 0]
    miss = np.maximum(excess * relaxed.upper[:, 0], excess * relaxed.lower[:, 0]).sum()
    if miss == 0:
        return error
    size = abs(fractions(program.e)).max()
    advice = ". A float is read as it is, so 1/3 is a little less than a third: pass a fractions.Fraction"
    is_slight = bool(miss < _BY_ROUNDING * size)
    return NowhereFeasibleError(f"{error}. At best it misses by {shortened(miss)}", advice * is_slight)


def _relaxed(program: GeneralProgram) -> GeneralProgram:
    """The linear program in (x, t) in which a constraint's violation costs 1, and t stays within its limits."""
    hard, count = program.infinite.any(axis=1), program.dimension
    e = fractions(program.e[hard])
    walls = np.hstack([np.zeros((count, len(program.Q)), dtype=int), np.eye(count, dtype=int)])
    D = np.vstack([np.hstack([fractions(program.D[hard]), -e[:, 1:]]), walls, -walls])
    constants = np.concatenate([e[:, 0], program.lo, -program.hi])[:, None]
    costs = np.vstack([program.infinite[hard], np.zeros((2 * count, 2), dtype=bool)]).astype(int).astype(object)
    infinite = np.vstack([np.zeros((len(e), 2), dtype=bool), np.tile([False, True], (2 * count, 1))])
    size, no_ends = D.shape[1], fractions([])
    Q, c = np.zeros((size, size)), np.zeros((size, 1), dtype=object)
    return GeneralProgram(Q, c, D, constants, costs[:, :1], -costs[:, 1:], infinite, no_ends, no_ends, shown=0)
