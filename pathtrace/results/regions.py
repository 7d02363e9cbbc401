"""Regions and boundaries as objects. They are views, made when they are asked for."""

import operator
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import compress
from typing import Protocol, TypeVar, overload

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.rationals import floats, fraction
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry
from pathtrace.geometry.formulas import Formula, Polynomial, latex, number
from pathtrace.problems.group_lasso import GroupLasso

Item = TypeVar("Item")


class Lazy(Sequence[Item]):
    """A sequence whose items are made on demand."""

    def __init__(self, count: int, make: Callable[[int], Item], noun: str) -> None:
        self._count, self._make, self._noun = count, make, noun

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        if isinstance(index, slice):
            return [self._make(i) for i in range(self._count)[index]]
        return self._make(range(self._count)[operator.index(index)])

    def __reduce__(self) -> tuple[object, ...]:
        return list, (self[:],)

    def __repr__(self) -> str:
        return f"<{self._count:,} {self._noun}>"


def _element(partition: object, kind: str, index: int) -> object:
    """A view is pickled as its place in its partition, and so leaves behind all that queries have cached."""
    return getattr(partition, kind)[index]


class _Owner(Protocol):
    """The partition that a view looks into."""

    frame: Frame
    geometry: Geometry


@dataclass(frozen=True)
class _View:
    index: int
    _partition: _Owner = field(repr=False)

    @property
    def _geometry(self) -> Geometry:
        return self._partition.geometry

    @property
    def _frame(self) -> Frame:
        return self._partition.frame

    @property
    def _group_labels(self) -> tuple[Hashable, ...]:
        assert isinstance(self._frame.problem, GroupLasso)
        return self._frame.problem.group_labels


@dataclass(frozen=True)
class Region(_View):
    """The set on which one pattern of signs holds."""

    def __reduce__(self) -> tuple[object, ...]:
        return _element, (self._partition, "regions", self.index)

    @property
    def signs(self) -> tuple[int, ...]:
        """The signs of θ for the elastic net, and of Dθ for the fused lasso. An unpenalised entry is 0."""
        return tuple(self._geometry.signs(self.index)[: self._frame.problem.pattern_size].tolist())

    @property
    def neighbors(self) -> tuple[int, ...]:
        """The indices of the regions that share a piece of boundary with this one."""
        return tuple(self._geometry.neighbors(self.index).tolist())

    @cached_property
    def exact_point(self) -> tuple[Fraction, ...]:
        """An alpha strictly inside."""
        return tuple(self._frame.exact_alpha(self._geometry.interior(self.index)))

    @property
    def point(self) -> FloatArray:
        """The floats nearest to `exact_point`. A region thinner than their spacing may not hold them."""
        return floats(np.array(self.exact_point))

    def formula(self) -> Formula:
        """θ* on this region, exactly, in the domain's coordinates: α itself for a box, and otherwise t."""
        return replace(self._geometry.formula(self.index, self._frame.names), entry_names=self._frame.problem.names)

    def polygons(self) -> list[FloatArray]:
        """In two dimensions, an anticlockwise (n, 2) outline of each part, in the domain's coordinates."""
        return self._geometry.outlines("regions have polygons in two dimensions").polygons(self.index)

    def __repr__(self) -> str:
        signs = self.signs
        return f"Region({self.index}, {''.join('0+-'[sign] for sign in signs[:60])}{'…' * (len(signs) > 60)})"


@dataclass(frozen=True)
class Boundary(_View):
    """One hyperplane or irreducible curve that separates regions. On a segment, a knot."""

    def __reduce__(self) -> tuple[object, ...]:
        return _element, (self._partition, "boundaries", self.index)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of regions that meet on it."""
        return [(low, high) for low, high in np.sort(self._geometry.pairs_on(self.index), axis=1).tolist()]

    @property
    def polynomial(self) -> Polynomial:
        """An irreducible polynomial that vanishes on it: a dict from exponents of the coordinates to integers."""
        return self._geometry.equation(self.index)[0]

    def latex(self, digits: int = 3) -> str:
        """Its equation, with coefficients rounded to so many significant digits."""
        (terms, level), names = self._geometry.equation(self.index), self._frame.names
        if level is not None:
            while level.hi - level.lo > abs(level.lo) / 10 ** (digits + 3):
                level.refine()
            return f"{names[-1]} = {number(fraction(level.lo), digits)}"
        constant = terms.pop((0,) * len(names), 0)
        scale = terms[self._geometry.laws.leading(terms)]
        scale = abs(scale) if terms[max(terms)] > 0 else -abs(scale)
        return f"{latex(terms, names, digits, scale)} = {number(Fraction(-constant, scale), digits)}"

    def _repr_latex_(self) -> str | None:
        return f"${self.latex()}$"

    def points(self) -> list[FloatArray]:
        """In two dimensions, an (n, 2) polyline for each of its pieces, in the domain's coordinates."""
        return self._geometry.outlines("boundaries have points in two dimensions").polylines(self.index)

    def __repr__(self) -> str:
        return f"Boundary({self.index}, pairs={self.pairs})"


class GroupRegion(Region):
    """Where one set of groups is active. `signs` is 1 for each, but 0 for a group whose weight is 0 throughout."""

    @property
    def active(self) -> tuple[object, ...]:
        """The labels of the active groups."""
        return tuple(compress(self._group_labels, self.signs))

    @property
    def point(self) -> tuple[float, ...]:  # type: ignore[override]
        """An alpha inside."""
        return tuple(super().point.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GroupRegion) and (self.active, self.point) == (other.active, other.point)

    def __hash__(self) -> int:
        return hash(self.point)


class GroupBoundary(Boundary):
    """Where the group with the label `group` turns on or off."""

    @property
    def group(self) -> object:
        return self._group_labels[self._geometry.entry_on(self.index)]

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:  # type: ignore[override]
        return tuple(super().pairs)

    def _repr_latex_(self) -> None:
        """It has no equation, so a notebook shows its plain text."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GroupBoundary) and (self.group, self.pairs) == (other.group, other.pairs)

    def __hash__(self) -> int:
        return hash(self.pairs)
