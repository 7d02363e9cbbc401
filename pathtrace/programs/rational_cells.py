"""The cells of a rational program. Each works out its law in floats, modulo a prime, or exactly, as it is asked."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.polynomials import Point
from pathtrace.certify.balls import Ball
from pathtrace.certify.tiles import MOST_SWING
from pathtrace.programs.modular_laws import ModularLaw, Residues, formula_fingerprint
from pathtrace.programs.pencils import Pencil, ReducedSet
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.rational_laws import RationalLaw
from pathtrace.programs.rounded_pencils import RoundedPencil
from pathtrace.programs.slacks import entry_of
from pathtrace.programs.tile_laws import RoundedSet
from pathtrace.programs.tiles import Monomials, RoundedPolynomials, Tiles, quotients

# These only steer: the most terms of a series, the share that it may leave out, and the floats in a batch.
_MOST_TERMS, _LEFT_OUT, _ENTRIES_AT_ONCE = 56, 0.03, 2**18
# Estimates keep this far from a rim, where the Hessian may be singular.
_OFF_THE_RIM = 2.0**-20


class RationalCells:
    """Makes each cell once."""

    def __init__(self, program: RationalProgram) -> None:
        self.program, self.pencil = program, Pencil(program)
        self.rounded = RoundedPencil(self.pencil)
        self._known: dict[bytes, RationalCell] = {}

    @cached_property
    def may_jump(self) -> bool:
        """θ is continuous if the Hessian is definite."""
        return not self.pencil.sets.is_clearly_definite or self.program.central.norm is not None

    def of(self, states: IntArray) -> "RationalCell":
        """Raises `ZeroDivisionError` if the tight rows depend on each other."""
        key = states.tobytes()
        if key not in self._known:
            self._known[key] = RationalCell(self.pencil, self.rounded, states)
        return self._known[key]

    def find(self, states: IntArray) -> "RationalCell | None":
        try:
            return self.of(states)
        except ZeroDivisionError:
            return None

    def plain(self, states: IntArray) -> "RationalCell | None":
        """The cell, if it is plain."""
        cell = self.find(states)
        return cell if cell and cell.is_plain else None


class RationalCell:
    """A cell is *plain* if its Hessian is proved regular, and none of its slacks is 0 everywhere. θ is then unique."""

    def __init__(self, pencil: Pencil, rounded: RoundedPencil, states: IntArray) -> None:
        self.states, self.reduced = states, ReducedSet(pencil, states)
        self._pencil, self._rounded, self._axes, self._central = pencil, rounded, rounded.axes, pencil.program.central

    @cached_property
    def rounded(self) -> RoundedSet:
        return RoundedSet(self.reduced, self._rounded)

    @cached_property
    def modular(self) -> ModularLaw:
        return ModularLaw(self.reduced)

    @cached_property
    def is_plain(self) -> bool:
        """Floats that prove it may say so."""
        return self.modular.is_plain

    @cached_property
    def law(self) -> RationalLaw:
        """Raises `ZeroDivisionError` if the states are not an active set."""
        has_choice = self._central.norm is not None and not self.is_plain
        return RationalLaw(ReducedSet(self._pencil.regularised, self.states) if has_choice else self.reduced)

    @cached_property
    def numbers(self) -> IntArray:
        """The slacks that are not 0 everywhere."""
        return self.reduced.numbers if self.is_plain else np.array(list(self.law.numerators), dtype=int)

    def signs(self) -> IntArray:
        """Those of r inside the cell."""
        rows = entry_of(self.numbers if self.is_plain else np.array(list(self.law.positive), dtype=int))
        signs = np.zeros_like(self.states)
        signs[rows] = self.states[rows]
        return signs

    def fingerprint(self) -> Residues:
        """It is the same for cells that have the same formula for θ."""
        return self.modular.theta() if self.modular.is_plain else formula_fingerprint(self.law.theta)

    def is_strictly_optimal_at(self, point: Point) -> bool:
        """Whether all its slacks are positive there, exactly. At a singular Hessian, their numerators count."""
        with suppress(ZeroDivisionError):
            if self.is_plain:
                return bool((self._pencil.sets_at(point).law(self.states).slacks[:, 0] > 0).all())
        return all(numerator(*point) > 0 for numerator in self.law.numerators.values())

    # In floats. These come from a series for y where there can be one, and otherwise from the exact law.

    @cached_property
    def _slack_polynomials(self) -> RoundedPolynomials:
        return RoundedPolynomials([*self.law.numerators.values(), self.law.denominator], self._axes)

    @cached_property
    def _polynomials(self) -> Callable[[str], RoundedPolynomials]:
        def rounded(name: str) -> RoundedPolynomials:
            numerators, denominator = getattr(self.law, name)
            return RoundedPolynomials([*numerators, denominator], self._axes, are_alike=True)

        return cache(rounded)

    def values_at(self, points: Ball, name: str) -> Ball:
        """x or u, by its name, at each row v of the unit cube."""
        if self.is_plain:
            return self.rounded.at(points).of(getattr(self.rounded.tables, name)).terms[:, 0]
        return quotients(self._polynomials(name).on(Tiles.at(points)).linearised())[:, 0]

    def estimated_slacks(self, v: FloatArray) -> FloatArray:
        """About what `slacks_at` gives, with no bound on the error."""
        found = np.empty((len(v), len(self.numbers)))
        estimate = self.rounded.estimated_slacks if self.is_plain else self._slack_polynomials.estimates
        for some in self.batches(np.ones(len(v), dtype=bool), 1):
            found[some] = estimate(v[some].clip(_OFF_THE_RIM**2, 1 - _OFF_THE_RIM))[:, : len(self.numbers)]
        return found

    def slacks_at(self, points: Ball) -> Ball:
        """Positive multiples of the slacks, at each row v of the unit cube."""
        found = np.empty((2, len(points.centre), len(self.numbers)))
        for some in self.batches(np.ones(len(points.centre), dtype=bool), 1):
            if self.is_plain:
                values = self.rounded.at(points[some]).of(self.rounded.tables.slacks).terms[:, 0]
            else:
                values = self._slack_polynomials.on(Tiles.at(points[some])).terms[:, 0, :-1]
            found[:, some] = values.centre, values.radius
        return Ball(*found)

    def on(self, tiles: Tiles, *, with_theta: bool = False) -> tuple[Ball, FloatArray]:
        """Such multiples as affine functions on each tile, followed by θ if that is wanted; and their curvatures."""
        dimension, count = self._pencil.dimension, len(self.numbers)
        shape = tiles.size, dimension + 1, count + self._central.shown * with_theta
        found, curvatures = np.full((2, *shape), np.nan), np.full((tiles.size, dimension, count), np.nan)
        is_exact = self.rounded.reaches_singularity(tiles) if self.is_plain else np.ones(tiles.size, dtype=bool)
        for some in self.batches(is_exact, _MOST_TERMS):
            slacks = self._slack_polynomials.on(tiles.subset(some))
            parts = [slacks.linearised()[..., :-1]]
            parts += [quotients(self._polynomials("theta").on(tiles.subset(some)).linearised())] if with_theta else []
            found[:, some], curvatures[some] = _side_by_side(parts), slacks.curvatures()[..., :-1]
        swings = self.rounded.swings(tiles) if self.is_plain else np.full(tiles.size, np.inf)
        for some in self.batches(~is_exact & (swings <= MOST_SWING), _MOST_TERMS):
            series = self.rounded.on(tiles.subset(some), _monomials(dimension, swings[some].max()))
            slacks = series.of(self.rounded.tables.slacks)
            parts = [slacks.linearised()]
            parts += [series.of(self.rounded.tables.x[..., : self._central.shown]).linearised()] if with_theta else []
            found[:, some], curvatures[some] = _side_by_side(parts), slacks.curvatures()
        return Ball(*found), curvatures

    def batches(self, is_wanted: BoolArray, terms: int) -> list[IntArray]:
        """The wanted tiles or points, a few at a time, for series of so many terms."""
        (wanted,), size = np.nonzero(is_wanted), self.reduced.size + self.reduced.width
        step = 1 + _ENTRIES_AT_ONCE // (size * size + terms * (size * self.reduced.width + len(self.numbers)))
        return [wanted[start : start + step] for start in range(0, len(wanted), step)]


def _monomials(dimension: int, swing: float) -> Monomials:
    """Enough that the terms which are left out are far below those of order 2, unless that takes too many."""
    order = 1
    while swing ** (order - 1) > _LEFT_OUT and math.comb(order + 2 + dimension, dimension) <= _MOST_TERMS:
        order += 1
    return Monomials.of(dimension, order)


def _side_by_side(parts: list[Ball]) -> FloatArray:
    return np.concatenate([(part.centre, part.radius) for part in parts], axis=-1)
