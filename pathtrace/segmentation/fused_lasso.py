"""Change points as the pattern of the fused lasso with A = I and one weight."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import exact_array, fraction, nearest_float
from pathtrace.domains import Segment
from pathtrace.errors import LEAST_SQUARES, InputError
from pathtrace.problems.fused_lasso import FusedLasso
from pathtrace.results.noise import tied_noise
from pathtrace.results.selection import Criterion, Selection, alpha_within
from pathtrace.tracing import trace


class FusedFit(NamedTuple):
    """The number of points up to the end of each run, the runs' levels, and the float nearest to the weight."""

    stops: IntArray
    levels: FloatArray
    alpha: float


def at_alpha(values: ExactArray, alpha: float) -> FusedFit:
    weight = fraction(exact_array(alpha, "alpha", ndim=0).item())
    if weight < 0:
        raise InputError(f"alpha cannot be negative, but is {alpha}")
    return _fit(FusedLasso(None, values), weight)


def by_criterion(values: ExactArray, criterion: Criterion, sigma: float | None) -> tuple[FusedFit, Selection]:
    """Where most neighbours are equal, the usual estimate of the noise is 0, and that for tied readings is used."""
    problem = FusedLasso(None, values)
    path = trace(problem, problem.ray())
    if sigma is None and 2 * np.count_nonzero(values[1:] == values[:-1]) > len(values) - 1:
        level, source = tied_noise(problem)
        selection = replace(path.select(criterion, level), sigma_source=source)
    else:
        selection = path.select(criterion, sigma)
    return _fit(problem, fraction(selection.inner_alpha.item())), selection


def by_count(values: ExactArray, count: int) -> FusedFit:
    """At the least weight that gives so many changes."""
    problem = FusedLasso(None, values)
    path = trace(problem, problem.ray())
    counts = path.geometry.path.least_freedoms().astype(int) - 1
    piece = int(np.searchsorted(counts, count))
    if piece == len(counts):
        raise InputError(f"this signal has at most {counts[-1]:,} change points")
    if counts[piece] != count:
        raise InputError(
            f"several change points appear at once: there are {counts[piece - 1]:,}, and then {counts[piece]:,}. "
            "Least squares gives any number: pass ",
            LEAST_SQUARES,
        )
    end = fraction(path.geometry.path.exact_knot(piece).lo)
    return _fit(problem, fraction(alpha_within(path, piece, end).item()))


def _fit(problem: FusedLasso, weight: Fraction) -> FusedFit:
    """Just above a weight, the pattern is that of the weight itself."""
    there = trace(problem, Segment(weight, 2 * weight or 1))
    stops = np.append(np.flatnonzero(there.regions[0].signs) + 1, problem.theta_size)
    return FusedFit(stops, there.theta(weight)[stops - 1], nearest_float(weight))
