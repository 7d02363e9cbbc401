"""`change_points`."""

import warnings
from collections.abc import Hashable, Sequence
from typing import Literal

from pathtrace.arithmetic.arrays import ExactArray, IntArray
from pathtrace.arithmetic.rationals import Data
from pathtrace.bounds.arguments import count as whole_number
from pathtrace.errors import LEAST_SQUARES, BudgetError, InputError, Option, PathtraceError
from pathtrace.limits import MAX_SIGNAL_POINTS
from pathtrace.results.selection import Criterion
from pathtrace.segmentation import fused_lasso, least_squares
from pathtrace.segmentation.cuts.passes import Effort
from pathtrace.segmentation.result import ChangePoints, LabelledSignal

_ALPHA, _FUSED_LASSO = Option("alpha", "--alpha"), Option('method="fused-lasso"', "--method fused-lasso")
_WAYS = _ALPHA, ", ", Option("count", "--count"), " and ", Option("criterion", "--criterion")
# A comparison that nobody asked for may make so many updates for each point, and compare so many segments exactly.
_UPDATES_A_POINT, _TIED_SEGMENTS = 1_000, 200_000


class MethodWarning(PathtraceError, UserWarning):
    """The default method may mislead. It is an error too, so that the command can word it with its flags."""


def change_points(
    signal: Data,
    index: Sequence[Hashable] | None = None,
    *,
    method: Literal["least-squares", "fused-lasso"] | None = None,
    alpha: float | None = None,
    count: int | None = None,
    criterion: Criterion | None = None,
    sigma: float | None = None,
) -> ChangePoints:
    """Cut a signal into runs of one level: with so many change points, by a criterion, or at a weight.

    Parameters
    ----------
    signal : (n,) array or Series
        A missing point (NaN or None) has weight 0. A change across a gap is reported after the point before it.
    index : (n,) labels, optional
        Such as years or dates. By default those of the Series, or else 0, 1, 2, …
    method : "least-squares" or "fused-lasso"
        The first finds the runs of least squared error, exactly, and is the one to use. The second reads them from the
        fused lasso with one weight. It is the default, which warns where least squares would choose other points.
    alpha : float, optional
        The fused lasso's weight.
    count : int, optional
        The number of change points. The fused lasso's weight is then the least that gives so many.
    criterion : "bic", "aic" or "cp", optional
        The default, where none of the three is given, is "bic".
    sigma : float, optional
        The noise's standard deviation, for a criterion. By default it is estimated from the differences.

    Examples
    --------
    >>> change_points([1, 1, None, 5, 6], index=range(2001, 2006), method="least-squares", count=1).after
    [2002]
    """
    _check_options(method, alpha, count, criterion, sigma)
    count = None if count is None else whole_number(count, "count", least=0)
    criterion = criterion or "bic"
    labelled = LabelledSignal(signal, index)
    values = labelled.values
    if len(values) > MAX_SIGNAL_POINTS:
        raise InputError(f"the signal has {len(values):,} points, more than the limit of {MAX_SIGNAL_POINTS:,}")
    if method == "least-squares" and count is not None:
        return labelled.cut(least_squares.by_count(values, count, Effort()), None)
    if method == "least-squares":
        return labelled.cut(*least_squares.by_criterion(values, criterion, sigma, Effort()))
    if alpha is not None:
        fit, selection = fused_lasso.at_alpha(values, alpha), None
    elif count is not None:
        fit, selection = fused_lasso.by_count(values, count), None
    else:
        fit, selection = fused_lasso.by_criterion(values, criterion, sigma)
    doubt = _doubt(values, fit.stops, criterion if selection else None, sigma) if method is None else None
    if doubt is not None:
        advice = ": pass ", LEAST_SQUARES, ", or ", _FUSED_LASSO, " to keep these"
        warnings.warn(MethodWarning(f"these change points are the fused lasso's, and {doubt}", *advice), stacklevel=2)
    return labelled.cut(fit.stops, selection, fit.levels, fit.alpha)


def _check_options(method: object, alpha: object, count: object, criterion: object, sigma: object) -> None:
    if method not in (None, "least-squares", "fused-lasso"):
        raise InputError(f"method must be 'least-squares' or 'fused-lasso', not {method!r}")
    if sum(way is not None for way in (alpha, count, criterion)) > 1:
        raise InputError("give only one of ", *_WAYS)
    if sigma is not None and (alpha is not None or count is not None):
        raise InputError(Option("sigma", "--sigma"), " is for a criterion")
    if alpha is not None and method == "least-squares":
        raise InputError(_ALPHA, " is the fused lasso's weight, and does not go with ", LEAST_SQUARES)


def _doubt(values: ExactArray, stops: IntArray, criterion: Criterion | None, sigma: float | None) -> str | None:
    """What least squares has against these runs: by the same criterion, or without one, with the same count."""
    effort = Effort(_UPDATES_A_POINT * len(values), _TIED_SEGMENTS)
    try:
        if criterion is None:
            best = least_squares.by_count(values, len(stops) - 1, effort)
        else:
            best, _ = least_squares.by_criterion(values, criterion, sigma, effort)
    except (BudgetError, InputError):
        return "could not be compared with those of least squares"
    if len(best) != len(stops):
        return f"least squares finds {len(best) - 1:,}, not {len(stops) - 1:,}"
    is_tied = least_squares.squared_error(values, best) == least_squares.squared_error(values, stops)
    return None if is_tied else "least squares would choose others"
