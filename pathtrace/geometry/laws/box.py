"""The laws of the box form: θ is affine in t where ρ is fixed, and rational where it varies."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain, product

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots
from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.cubes import cutting
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction, integers
from pathtrace.certify.balls import OF_ENTRY, OF_VECTOR
from pathtrace.engines.curve.tracer import ExactCurve
from pathtrace.engines.pointwise.answers import answers
from pathtrace.engines.pointwise.refining import entry_sign
from pathtrace.engines.pointwise.solutions import in_batches
from pathtrace.enumeration.records import Cells, Path
from pathtrace.geometry.answers import AffineTheta, Interval
from pathtrace.geometry.formulas import Formula, Polynomial, affine_monomials, formula_of
from pathtrace.geometry.laws.base import ExactRegionLaws
from pathtrace.geometry.shapes.curved import CurvedShapes
from pathtrace.geometry.shapes.flat import FlatShapes
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, CurvedLaws, by_zero, on_line, zero_of
from pathtrace.programs.freedom import freedom_along, freedom_at
from pathtrace.programs.points import Batch, Points
from pathtrace.programs.solutions import Reader

# In a form with more entries, every check of a knot's float is a large factorisation.
_SMALL = 100


class BoxLaws(ExactRegionLaws):
    program: BoxProgram

    def __init__(self, program: BoxProgram) -> None:
        self.program = program
        self.knot_tolerance = OF_VECTOR if program.form.size <= _SMALL or program.structure else OF_ENTRY

    @cached_property
    def without_held(self) -> BoxProgram:
        """Entries that are held at 0 add nothing to a formula, even where they are unpenalised."""
        return self.program.pinning(self.program.held)

    def answer(self, points: Points, batches: Iterable[Batch], read: Reader, tolerance: float) -> FloatArray:
        return answers(points, (small for batch in batches for small in self.split(batch)), read, tolerance)

    def split(self, batch: Batch) -> Iterator[Batch]:
        """Batches of a size that is quick to solve. Those with a pattern for each point are that already."""
        items, patterns = batch
        if len(patterns) > 1:
            yield batch
        else:
            yield from ((some, patterns) for some in in_batches(items, self.program.form.size))

    def freedom(self, signs: IntArray, t: RationalArray) -> float:
        rho = np.append(1, t) @ self.program.rho
        return freedom_at(self.program, self.without_held.support(signs), Fraction(rho))

    def freedom_along(self, signs: IntArray) -> tuple[fmpq_poly, fmpq_poly]:
        return freedom_along(self.program, self.without_held.support(signs))

    def cell_beside(self, path: Path, knot: int, point: Points) -> int | None:
        """If just one entry enters or leaves at the knot, its sign at the point tells the side (Lemma 9.5)."""
        changes = path.changes[path.starts[knot] : path.starts[knot + 1]]
        if np.abs(changes).sum() != 1 or self.program.structure:
            return None
        entry, cell, pattern = path.change(knot)
        sign = entry_sign(point, pattern, entry)
        if sign == 0:
            return None
        other_cell = 2 * knot + 1 - cell
        return cell if sign == pattern[entry] else other_cell


class AffineBoxLaws(BoxLaws):
    is_affine = True

    def shapes(self, record: Cells) -> FlatShapes:
        return FlatShapes(self.program, record)

    @cached_property
    def _in_coordinates(self) -> AffineLaws:
        return AffineLaws(self.program)

    @cached_property
    def _on_cube(self) -> AffineLaws:
        return AffineLaws(self.program, self.program.cube)

    def affine_theta(self, pattern: IntArray) -> AffineTheta:
        law = self._on_cube(pattern)
        theta, unit = self.program.exact_theta(law.z.T)
        return AffineTheta(Quotient(theta, unit * law.denominator), law.slacks[cutting(law.slacks)])

    def formula(self, pattern: IntArray, names: Sequence[str]) -> Formula:
        law = self._in_coordinates(pattern)
        theta, unit = self.program.exact_theta(law.z.T)
        rows = [*zip(*theta.tolist(), strict=True), (law.denominator * unit,)]
        return formula_of(affine_monomials(self.program.dimension), rows, names)

    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        """The first zero of a slack that falls. A structure needs to solve for just the entry that changes."""
        if structure := self.program.structure:
            change = path.change(knot)
            weight_at_0, slope = self.program.weights[:, 0]
            return Root.of((structure.vanishing_weight(change.pattern, change.entry) - weight_at_0) / slope)
        slacks = self._in_coordinates(path.pattern(knot)).slacks
        return Root.of(zero_of(min(slacks[slacks[:, 1] < 0], key=by_zero)))

    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        lo, hi = clear
        return between(Root.of(lo), Root.of(hi)) if lo < hi else between(*ends())

    def least_freedoms(self, path: Path, signs: Iterable[IntArray], spans: Iterable[Interval]) -> FloatArray:
        """It is the same all over a piece. Without a ridge, it is the size of the support."""
        if self.program.rho[0]:
            return np.array([self.freedom(pattern, self.program.lo) for pattern in signs])
        return path.support_sizes().astype(float) + np.count_nonzero(self.without_held.free)


class RationalBoxLaws(BoxLaws):
    def shapes(self, record: Cells) -> CurvedShapes:
        return CurvedShapes(self.program, record)

    def split(self, batch: Batch) -> Iterator[Batch]:
        """Each point has a block of its own, and so needs its own row of the patterns."""
        for items, patterns in super().split(batch):
            yield items, patterns if len(patterns) > 1 else np.tile(patterns, (len(items), 1))

    def formula(self, pattern: IntArray, names: Sequence[str]) -> Formula:
        """Each numerator, and then the denominator, is P(ρ) + w R(ρ) for a pair of polynomials."""
        law = CurvedLaws(self.without_held)(pattern)
        pairs = [*law.z, (law.denominator, fmpz_poly())]
        if self.program.dimension == 2:
            length = max(map(len, chain.from_iterable(pairs)))
            monomials = list(product(range(2), range(length)))
            rows = [tuple(int(pair[of_w][of_rho]) for of_w, of_rho in monomials) for pair in pairs]
            return formula_of(list(monomials), rows, names)
        curves = [on_line(pair, self.program) for pair in pairs]
        powers = range(max(map(len, curves)))
        terms, _ = integers(np.array([[fraction(curve[power]) for power in powers] for curve in curves]))
        return formula_of([(power,) for power in powers], list(map(tuple, terms.tolist())), names)

    def leading(self, terms: Polynomial) -> tuple[int, ...]:
        return max(terms)

    def degree(self, patterns: Iterable[IntArray]) -> int:
        """That of the determinant of the largest block."""
        return max(1, int(max(map(np.count_nonzero, patterns)) + np.count_nonzero(self.without_held.free)))

    def objective_degree(self, degree: int) -> int:
        return degree + 1

    def find_knot(self, path: Path, knot: int, bracket: Interval, start: Callable[[], Root]) -> Root:
        """The first root at which a slack turns negative."""
        (lo, hi), after = map(rational, bracket), start()
        slacks = [on_line(pair, self.program).numer() for pair in CurvedLaws(self.program)(path.pattern(knot)).slacks]
        return min(
            root for slack in slacks for root in roots(slack, lo, hi) if after < root and root.sign_beside(slack, 1) < 0
        )

    def point_between(self, pattern: IntArray, clear: Interval, ends: Callable[[], tuple[Root, Root]]) -> Fraction:
        """A slack may touch zero inside the cell, so the point lies before the first root of any."""
        below, above = ends()
        return between(below, ExactCurve(self.program).first_root(pattern, below, above, crossing=False))

    def least_freedoms(self, path: Path, signs: Iterable[IntArray], spans: Iterable[Interval]) -> FloatArray:
        """It falls as ρ grows, so it is taken at the end of each span that has the larger ρ."""
        ends = (hi if self.program.rho[1] > 0 else lo for lo, hi in spans)
        return np.array([self.freedom(pattern, np.array([t])) for pattern, t in zip(signs, ends, strict=True)])
