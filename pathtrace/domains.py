"""The sets of hyperparameters that are traced: α = origin + t @ directions, for lo ≤ t ≤ hi."""

from dataclasses import dataclass

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.matrices import dependent_columns
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.errors import InputError


@dataclass(frozen=True, eq=False, init=False)
class Box:
    """Every hyperparameter between `lo` and `hi`. A scalar holds for all of them.

    A hyperparameter with lo = hi is held at that value. The others are the box's coordinates.
    """

    lo: ExactArray
    hi: ExactArray

    def __init__(self, lo: Data, hi: Data) -> None:
        _set_pair(self, lo=lo, hi=hi)
        if np.any(self.lo > self.hi) or not np.any(self.lo < self.hi):
            raise InputError(
                f"the box is empty: lo = {_show(self.lo)} must be below hi = {_show(self.hi)} in some coordinate, "
                "and above it in none"
            )

    def at(self, t: Data) -> FloatArray:
        """The α at coordinates `t`. Unless some hyperparameter is held, those are α itself."""
        free = without_held(self)
        return np.array(floats(exact_array(t, "t"))) if free is self else free.at(t)

    def __repr__(self) -> str:
        return f"Box({_show(self.lo)}, {_show(self.hi)})"


@dataclass(frozen=True, eq=False, init=False)
class Segment:
    """start + t (end − start), for 0 ≤ t ≤ 1. A scalar is one weight common to all penalties."""

    start: ExactArray
    end: ExactArray

    def __init__(self, start: Data, end: Data) -> None:
        _set_pair(self, start=start, end=end)
        if np.all(self.start == self.end):
            raise InputError("the segment is a single point: start equals end")

    def at(self, t: Data) -> FloatArray:
        """The α at `t`, or one α a row for an array of `t`. With scalar ends, the common weight."""
        t = floats(exact_array(t, "t"))
        t = t.reshape(-1, 1) if t.ndim else t
        return (1 - t) * floats(self.start) + t * floats(self.end)

    def __repr__(self) -> str:
        return f"Segment({_show(self.start)}, {_show(self.end)})"


@dataclass(frozen=True, eq=False, init=False)
class Slice:
    """origin + t @ directions, for lo ≤ t ≤ hi, with one direction a row. Scalars broadcast."""

    origin: ExactArray
    directions: ExactArray
    lo: ExactArray
    hi: ExactArray

    def __init__(self, origin: Data, directions: Data, lo: Data, hi: Data) -> None:
        directions = exact_array(directions, "directions", ndim=2)
        count, width = directions.shape
        if directions.size == 0:
            raise InputError("a slice needs at least one direction")
        object.__setattr__(self, "directions", directions)
        for name, given, size in (("origin", origin, width), ("lo", lo, count), ("hi", hi, count)):
            object.__setattr__(self, name, broadcast(exact_array(given, name), size, name))
        _require_interior(self.lo, self.hi)
        _require_independent(directions)

    def at(self, t: Data) -> FloatArray:
        """The α at coordinates `t`, or one α a row for an (n, k) array."""
        t = floats(exact_array(t, "t"))
        count = len(self.directions)
        if count == 1 and t.ndim < 2:
            t = t[..., None]
        if t.shape[-1:] != (count,):
            raise InputError(f"t needs {count} coordinates, but has shape {t.shape}")
        return floats(self.origin) + t @ floats(self.directions)

    def __repr__(self) -> str:
        return f"Slice({', '.join(map(_show, (self.origin, self.directions, self.lo, self.hi)))})"


Domain = Box | Segment | Slice


def without_held(domain: Domain) -> Domain:
    """A box that holds some hyperparameters, as the slice in which the others vary. Any other domain as it is."""
    if not isinstance(domain, Box):
        return domain
    is_free = domain.lo < domain.hi
    if np.all(is_free):
        return domain
    directions = (np.arange(len(is_free)) == np.flatnonzero(is_free)[:, None]).astype(float)
    return Slice(np.where(is_free, 0, domain.lo), directions, domain.lo[is_free], domain.hi[is_free])


def affine_map(domain: Domain, size: int) -> tuple[RationalArray, RationalArray, RationalArray]:
    """`alphas`, `lo` and `hi` in `Fraction`s, such that α = (1, t) @ alphas for lo ≤ t ≤ hi, and α has `size` entries.

    A segment with scalar ends gives one column, the common weight.
    """
    if isinstance(domain, Box):
        lo, hi = (fractions(broadcast(end, size, "each corner of the box")) for end in (domain.lo, domain.hi))
        free = without_held(domain)
        if free is not domain:
            return affine_map(free, size)
        return np.eye(size + 1, size, -1, dtype=object), lo, hi
    if isinstance(domain, Segment):
        ends = [end[None] if end.ndim == 0 else broadcast(end, size, "each end") for end in (domain.start, domain.end)]
        start, end = map(fractions, ends)
        return np.array([start, end - start]), fractions([0]), fractions([1])
    if isinstance(domain, Slice):
        origin = broadcast(domain.origin, size, "the slice's origin, like each direction,")
        return np.vstack([fractions(origin), fractions(domain.directions)]), fractions(domain.lo), fractions(domain.hi)
    raise InputError(f"the domain must be a Box, a Segment or a Slice, not {type(domain).__name__}")


def dimension_of(domain: Domain, weights: int) -> int:
    """How many coordinates a domain of so many weights has."""
    domain = without_held(domain)
    if isinstance(domain, Box):
        return weights
    return len(domain.directions) if isinstance(domain, Slice) else 1


def plane_of(domain: Box | Slice, point: ExactArray, axes: list[int]) -> Slice:
    """The part of a domain in which two coordinates vary, and the others are those of `point`."""
    size = len(point)
    varies = np.arange(size) == np.array(axes)[:, None]
    held = np.where(varies.any(axis=0), 0, point)
    lo, hi = np.broadcast_to(domain.lo, size)[axes], np.broadcast_to(domain.hi, size)[axes]
    if isinstance(domain, Box):
        return Slice(held, varies.astype(float), lo, hi)
    origin = fractions(domain.origin) + fractions(held) @ fractions(domain.directions)
    return Slice(origin, domain.directions[axes], lo, hi)


def extremes(functions: ExactArray, lo: ExactArray, hi: ExactArray) -> tuple[RationalArray, RationalArray]:
    """The least and the greatest value of each entry of (1, t) @ functions, for lo ≤ t ≤ hi."""
    coordinates, entries = np.nonzero(functions[1:])  # which for a box are few
    slopes = fractions(functions[1 + coordinates, entries])
    ends = lo[coordinates] * slopes, hi[coordinates] * slopes
    least = fractions(functions[0])
    most = least.copy()
    np.add.at(least, entries, np.minimum(*ends))
    np.add.at(most, entries, np.maximum(*ends))
    return least, most


def broadcast(values: ExactArray, size: int, name: str) -> ExactArray:
    """A vector of `size` entries, from such a vector or a scalar."""
    if values.shape not in ((), (size,)):
        raise InputError(f"{name} must be a number or have {size} entries, but has shape {values.shape}")
    return np.asarray(np.broadcast_to(values, (size,)))


def _set_pair(domain: Box | Segment, **given: Data) -> None:
    """Give a new domain its two ends: both scalars, or both vectors of one length."""
    ends = {name: exact_array(end, name) for name, end in given.items()}
    size = max(end.size for end in ends.values())
    are_scalars = all(end.ndim == 0 for end in ends.values())
    for name, end in ends.items():
        object.__setattr__(domain, name, end if are_scalars else broadcast(end, size, name))


def _require_interior(lo: ExactArray, hi: ExactArray) -> None:
    if lo.size == 0 or not np.all(lo < hi):
        raise InputError(f"the slice is empty: lo = {_show(lo)} must be below hi = {_show(hi)} in every coordinate")


def _require_independent(directions: ExactArray) -> None:
    rows = dependent_columns(directions.T)
    if rows:
        raise InputError(f"directions {rows} of the slice are linearly dependent: drop one of them")


def _show(values: ExactArray) -> str:
    text = np.array2string(floats(values), separator=", ", threshold=12, formatter={"all": "{:g}".format})
    return " ".join(text.split())
