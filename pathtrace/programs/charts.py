"""Coordinates in which the laws of several programs over one domain are all polynomials.

A point is (v, x). The solution is affine in v, which fills a unit cube. Where the ridge varies, the domain is cut into
slabs, and −1 ≤ x ≤ 1 runs across one of them, with ρ growing. Elsewhere there is one slab, and x = 0.

Each kind of chart knows how to expand its kind of law, so what uses a chart need not ask which kind it has.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import floats, fractions
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_series import Expansion, SquaredLoss, affine_series, curved_series
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.series import CurveSeries, FloatSeries, PlaneSeries, SlabPenalties
from pathtrace.programs.slabs import TERMS, cut
from pathtrace.programs.zones import Zone


class Spans(NamedTuple):
    """For some regions, the last coordinate less the origin lies between lows and highs, or NaN if that is unknown."""

    origin: Fraction
    lows: FloatArray
    highs: FloatArray
    are_open: bool
    """Whether no region has interior on the far side of an end, not even within the end's rounding."""


class Chart(ABC):
    """(1, t) = (1, v, x) @ maps[slab], for `low` ≤ (v, x) ≤ `high`. A series in x has so many `terms`."""

    def __init__(self, maps: RationalArray, terms: int, reach: float) -> None:
        self.maps = maps
        self.terms = terms
        size = maps.shape[1] - 2
        self.low = np.append(np.zeros(size), 0 - reach)
        self.high = np.append(np.ones(size), reach)
        self._known_penalties: dict[int, SlabPenalties] = {}

    @classmethod
    @abstractmethod
    def over(cls, programs: Sequence[BoxProgram]) -> Self:
        """The chart for tuning these programs together."""

    @staticmethod
    @abstractmethod
    def degree(size: int) -> int:
        """The most that Δ_path can be, for a solution with so many entries."""

    @abstractmethod
    def meets(self, spans: Spans) -> BoolArray:
        """Whether each region may meet each slab."""

    @abstractmethod
    def rims(self) -> list[tuple[int, float]]:
        """The slab and the x of each wall of the domain that x runs into."""

    @abstractmethod
    def float_series(self, program: BoxProgram) -> FloatSeries:
        """What expands the program's laws on the slabs, in floats."""

    @abstractmethod
    def exact_series(
        self, program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss
    ) -> Iterator[Expansion]:
        """A pattern's exact law on each zone, with as many terms in a slack as `float_series` gives."""

    def without_poles(self, zone: Zone) -> list[Zone]:
        """Zones that make up this one, in whose coordinates the laws stay finite."""
        return [zone]

    @cached_property
    def zones(self) -> list[Zone]:
        """The slabs."""
        slopes = np.zeros_like(self.maps[:, :-1])
        slopes[:, 0] = self.maps[:, -1]
        return list(map(Zone, self.maps[:, :-1], slopes))

    def _penalties(self, program: BoxProgram) -> SlabPenalties:
        """Programs over one domain differ in these only by how many columns of weights they have."""
        width = program.weights.shape[1]
        if width not in self._known_penalties:
            rho = self.maps @ program.rho
            self._known_penalties[width] = SlabPenalties(self.maps @ program.weights, rho, floats(rho))
        return self._known_penalties[width]


class FlatChart(Chart):
    """For affine laws: (1, t) = (1, v) @ cube."""

    def __init__(self, cube: RationalArray) -> None:
        rows = fractions(cube)
        super().__init__(np.array([[*rows, 0 * rows[0]]]), terms=1, reach=0.0)

    @classmethod
    def over(cls, programs: Sequence[BoxProgram]) -> Self:
        """Along a line, v starts at the lighter end, so that floats are dense where knots are."""
        first = programs[0]
        cube = first.cube
        if first.dimension == 1 and first.weights[1].sum() < 0:
            cube = np.array([cube[0] + cube[1], -cube[1]])
        return cls(cube)

    @staticmethod
    def degree(size: int) -> int:
        return 1

    def meets(self, spans: Spans) -> BoolArray:
        return np.ones((len(spans.lows), 1), dtype=bool)

    def rims(self) -> list[tuple[int, float]]:
        return []

    def float_series(self, program: BoxProgram) -> FloatSeries:
        return FloatSeries(program, self._penalties(program), self.terms)

    def exact_series(
        self, program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss
    ) -> Iterator[Expansion]:
        return affine_series(program, pattern, zones, loss)


class TileChart(FlatChart):
    """For weights in the Hessian. The laws are no polynomials in it, and are expanded on each box instead."""

    @staticmethod
    def degree(size: int) -> int:
        return size + 1


class SlabChart(Chart):
    """For a ridge that moves with the last coordinate. `slabs` are intervals of that coordinate, in order.

    A `wide` slab is two of an engine's. That costs the series a few digits, and saves many factorisations.
    """

    def __init__(self, programs: Sequence[BoxProgram], *, wide: bool = False) -> None:
        self.slabs = _common_slabs(programs, stride=2 if wide else 1)
        self._way = 1 if programs[0].rho[-1] > 0 else -1
        maps = np.array([fractions(programs[0].cube)] * len(self.slabs))
        maps[:, 0, -1] = [(lo + hi) / 2 for lo, hi in self.slabs]
        maps[:, -1, -1] = [self._way * (hi - lo) / 2 for lo, hi in self.slabs]
        super().__init__(maps, terms=TERMS + 2 if wide else TERMS, reach=1.0)

    @staticmethod
    def degree(size: int) -> int:
        return size

    def meets(self, spans: Spans) -> BoolArray:
        """Rounding keeps order, so strict comparisons miss no meeting. Equal ends count only if both are exact."""
        edges = np.array(self.slabs) - spans.origin
        rounded = floats(edges)
        bottoms, tops = rounded.T
        lows, highs = spans.lows[:, None], spans.highs[:, None]
        is_apart = (tops < lows) | (bottoms > highs)
        if spans.are_open:
            is_exact = (rounded == edges).all(axis=1)
            is_apart |= is_exact & ((tops == lows) | (bottoms == highs))
        return ~is_apart

    def rims(self) -> list[tuple[int, float]]:
        by_ridge = range(len(self.slabs))[:: self._way]
        return [(by_ridge[0], -1.0), (by_ridge[-1], 1.0)]


class CurveChart(SlabChart):
    """For a segment along which the ridge varies. There is no v, and the weight moves with x."""

    @classmethod
    def over(cls, programs: Sequence[BoxProgram]) -> Self:
        return cls(programs)

    def float_series(self, program: BoxProgram) -> FloatSeries:
        return CurveSeries(program, self._penalties(program), self.terms)

    def exact_series(
        self, program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss
    ) -> Iterator[Expansion]:
        return curved_series(program, pattern, zones, loss, self.terms + 1)


class PlaneChart(SlabChart):
    """For a box of the elastic net's two weights. v stands for the ℓ₁ weight."""

    @classmethod
    def over(cls, programs: Sequence[BoxProgram]) -> Self:
        return cls(programs, wide=True)

    def float_series(self, program: BoxProgram) -> FloatSeries:
        return PlaneSeries(program, self._penalties(program), self.terms)

    def exact_series(
        self, program: BoxProgram, pattern: IntArray, zones: Iterable[Zone], loss: SquaredLoss
    ) -> Iterator[Expansion]:
        return curved_series(program, pattern, zones, loss, self.terms)

    def without_poles(self, zone: Zone) -> list[Zone]:
        """Two triangles, if the zone has a corner at α = 0, where θ* may depend on the direction of approach.

        In the triangle along the axis of the ridge, v is that direction, so the laws of singular patterns have no pole.
        """
        origin, above = zone.edge(0)
        across, far = zone.edge(1)
        if any(origin[1:]) or not any(across[1:]):
            return [zone]
        return [Zone.between((origin, above), (origin, far)), Zone.between((origin, far), (across, far))]


def chart_kind(program: Program) -> type[Chart]:
    """The kind of chart that a program's laws need."""
    if isinstance(program, RationalProgram):
        return TileChart
    if not (isinstance(program, BoxProgram) and program.is_curved):
        return FlatChart
    return CurveChart if program.dimension == 1 else PlaneChart


def _common_slabs(programs: Sequence[BoxProgram], stride: int) -> list[tuple[Fraction, Fraction]]:
    """Intervals of the last coordinate, each of so many slabs of the program that needs the most."""
    first = programs[0]
    start, slope = first.rho[0], first.rho[-1]
    lo, hi = sorted(start + slope * end[-1] for end in (first.lo, first.hi))
    finest = max((cut(program, lo, hi, exact=False) for program in programs), key=len)
    edges = {lo, hi, *(top for _, top in finest[::stride])}
    return list(pairwise(sorted((rho - start) / slope for rho in edges)))
