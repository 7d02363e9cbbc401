"""Change points of least squared error."""

from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, IntArray
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.errors import InputError
from pathtrace.notebooks import Tabulated
from pathtrace.problems.fused_lasso import FusedLasso
from pathtrace.results.noise import tied_noise
from pathtrace.results.selection import Selection, checked_sigma, price_of_freedom
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.counted import best_with
from pathtrace.segmentation.cuts.passes import Effort
from pathtrace.segmentation.cuts.priced import Priced

# A change has a place and a size.
_FREEDOMS_A_CHANGE = 2


@dataclass(frozen=True)
class ChosenCount(Tabulated):
    """What a criterion found. `value` is RSS/σ² plus 2 df (aic), ln(n) df (bic) or 2 df − n (cp)."""

    criterion: str
    value: float
    df: float
    sigma: float
    sigma_source: str

    meanings: ClassVar = Selection.meanings


def by_count(values: ExactArray, count: int, effort: Effort) -> IntArray:
    """The number of points up to the end of each segment."""
    blocks = Blocks.of(values)
    if count >= len(blocks):
        raise InputError(f"this signal has at most {len(blocks) - 1:,} change points")
    return blocks.masses[best_with(blocks, count + 1, effort)[1:]]


def by_criterion(
    values: ExactArray, criterion: str, sigma: float | None, effort: Effort
) -> tuple[IntArray, ChosenCount]:
    """The stops of the segments that minimise a criterion. Times σ², that is the error plus a price for each change."""
    blocks = Blocks.of(values)
    price = price_of_freedom(criterion, Fraction(len(values)))
    level, source = _noise(values, len(blocks)) if sigma is None else (checked_sigma(sigma), "given")
    variance = Fraction(level) ** 2
    cuts = Priced(blocks, _FREEDOMS_A_CHANGE * price * variance, effort).best()
    changes = len(cuts) - 2
    df = 1 + _FREEDOMS_A_CHANGE * changes
    error = blocks.error(cuts)
    misfit = error / variance if error else Fraction(0)  # a constant signal has no variance
    value = misfit + price * df - (len(values) if criterion == "cp" else 0)
    return blocks.masses[cuts[1:]], ChosenCount(criterion, nearest_float(value), float(df), level, source)


def _noise(values: ExactArray, runs: int) -> tuple[float, str]:
    """A constant signal has no noise, and needs none to have no change."""
    return (0.0, "a constant signal") if runs == 1 else tied_noise(FusedLasso(None, values))


def segments_of(values: ExactArray, stops: IntArray) -> Blocks:
    """A block for each segment. None may stop between equal values."""
    blocks = Blocks.of(values)
    return blocks.joined(np.searchsorted(blocks.masses, np.append(0, stops)))


def squared_error(values: ExactArray, stops: IntArray) -> Fraction:
    blocks = Blocks.of(values)
    return blocks.error(np.searchsorted(blocks.masses, np.append(0, stops)))
