"""The exact minimiser of an information criterion along a path: RSS/σ² + price · df.

On each piece the criterion is a rational function of t, whose least value is found exactly. Along a ray, RSS falls with
the weights. There, its value at the lighter end of a run of pieces rules most of them out unseen.
"""

import heapq
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from flint import fmpq_poly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots_inside
from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import exact_array, floats, fraction, fractions, nearest_float
from pathtrace.certify.balls import OF_ENTRY, OF_NUMBER, Ball
from pathtrace.certify.knots import stored_radius
from pathtrace.enumeration.records import Path
from pathtrace.errors import InputError
from pathtrace.io.names import distinct
from pathtrace.notebooks import Tabulated
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.points import Points
from pathtrace.programs.signal_misfits import ExactMisfit, misfit_rises
from pathtrace.programs.signals import Signal
from pathtrace.programs.solutions import Numbers, Solution
from pathtrace.results.noise import estimate_noise
from pathtrace.results.solution import SolutionMap

Criterion = Literal["aic", "bic", "cp"]

# An irrational point stands as a rational within this share of its piece.
_NEAR = Fraction(1, 2**200)


@dataclass(frozen=True, eq=False)
class Selection(Tabulated):
    """The model that a criterion chooses. `value` is RSS/σ² plus 2 df (aic), ln(m) df (bic) or 2 df − m (cp).

    The least value is usually at a knot. `alpha` is then the nearest float on the side of the chosen `region`. A region
    may be too thin to hold a float. `theta` and `intercept` are still its own, and `alpha` is the float beside it.
    """

    criterion: str
    alpha: FloatArray
    value: float
    df: float
    sigma: float
    sigma_source: str
    region: int
    intercept: float
    theta: FloatArray = field(repr=False)
    names: tuple[str, ...] | None = field(repr=False)
    inner_alpha: ExactArray = field(repr=False)

    meanings: ClassVar = {"value": "of the criterion", "df": "degrees of freedom", "sigma": "the noise"}

    @property
    def coefficients(self) -> dict[str, float]:
        """θ by name. A name that is used twice gets a number after it, as in "a (2)"."""
        names = self.names or [f"theta{j + 1}" for j in range(len(self.theta))]
        return dict(zip(distinct(names), self.theta.tolist(), strict=True))


class _Least(NamedTuple):
    value: Fraction
    piece: int
    t: Fraction
    df: Fraction


def select(part: SolutionMap, criterion: str, sigma: float | None) -> Selection:
    part.require_least_squares("information criteria")
    if part.dimension != 1:
        raise InputError(f"a criterion is minimised along a path, and this domain has {part.dimension} dimensions")
    sample = part.problem.sample
    assert sample is not None
    price = price_of_freedom(criterion, sample.mass)
    level, source = estimate_noise(part.problem) if sigma is None else (checked_sigma(sigma), "given")
    program = part.geometry.program
    is_signal = isinstance(program, BoxProgram) and isinstance(program.structure, Signal)
    best = (_SignalPath if is_signal else _Path)(part, Fraction(level) ** -2, price).least()
    value = best.value + price * sample.intercept - (sample.mass if criterion == "cp" else 0)
    exact, df = alpha_within(part, best.piece, best.t), float(best.df + sample.intercept)
    region, fit = int(part.geometry.path.piece_regions[best.piece]), (float(part.intercept(exact)), part.theta(exact))
    alpha = np.array(np.broadcast_to(floats(exact), part.frame.size))
    return Selection(criterion, alpha, nearest_float(value), df, level, source, region, *fit, part.names, exact)


def price_of_freedom(criterion: str, rows: Fraction) -> Fraction:
    """What a criterion charges for one degree of freedom."""
    if criterion not in ("aic", "bic", "cp"):
        raise InputError(f"criterion must be 'aic', 'bic' or 'cp', not {criterion!r}")
    return Fraction(math.log(max(float(rows), 1))) if criterion == "bic" else Fraction(2)


def checked_sigma(sigma: float) -> float:
    if not 0 < (level := float(floats(exact_array(sigma, "sigma", ndim=0)))) < math.inf:
        raise InputError(f"sigma must be positive, and within the range of floats, not {sigma!r:.60}")
    return level


def alpha_within(part: SolutionMap, piece: int, t: Fraction) -> ExactArray:
    """An alpha inside a piece: the floats nearest to that at t, or `Fraction`s if no floats near it are inside.

    A common weight is a scalar.
    """
    geometry, frame = part.geometry.path, part.frame
    below, above = geometry.exact_knot(piece - 1), geometry.exact_knot(piece)
    alpha, inner = ((frame.alphas[0] + point * frame.alphas[1]).squeeze() for point in (t, between(below, above)))
    alpha, is_inner_knot = floats(alpha), (piece > 0, piece < geometry.boundary_count)
    for _ in range(4):
        there = Root.of(frame.place(alpha, None)[0].exact(0)[0])
        if (below < there or not is_inner_knot[0]) and (there < above or not is_inner_knot[1]):
            return alpha
        alpha = np.nextafter(alpha, floats(inner))
    near = t + _NEAR * (between(below, above) - t)
    return (frame.alphas[0] + near * frame.alphas[1]).squeeze() if below < Root.of(near) < above else inner


class _Path:
    def __init__(self, part: SolutionMap, precision: Fraction, price: Fraction) -> None:
        self.geometry, self.problem, self.precision, self.price = part.geometry, part.problem, precision, price
        self.path, self.names = part.geometry.path, part.frame.names
        start, slope = part.frame.alphas
        lead = int(np.flatnonzero(slope)[0])
        self.is_ray, self.falls = bool((start * slope[lead] == slope * start[lead]).all()), slope[lead] < 0
        self.freedoms = self.path.least_freedoms()

    def least(self) -> _Least:
        """Runs of pieces are halved, the most promising first."""
        best, runs = None, [(Fraction(0), 0, len(self.freedoms))]
        while runs and (best is None or runs[0][0] <= best.value):
            _, first, stop = heapq.heappop(runs)
            if stop - first == 1:
                best = min([*self._candidates(first), *([best] if best else [])], key=self._rank)
                continue
            for run in (first, (first + stop) // 2), ((first + stop) // 2, stop):
                heapq.heappush(runs, (self._floor(*run), *run))
        assert best is not None
        return best

    def _rank(self, found: _Least) -> tuple[Fraction, Fraction, Fraction]:
        """A tie goes to the simpler model, and then to the larger weights."""
        return found.value, found.df, found.t if self.falls else -found.t

    def _floor(self, first: int, stop: int) -> Fraction:
        """A lower bound on the criterion over these pieces. A query and a freedom may each be off by `OF_ENTRY`."""
        floor = self.price * Fraction(float(self.freedoms[first:stop].min()))
        if self.is_ray:
            end = self.path.bracket(stop - 1)[1] if self.falls else self.path.bracket(first - 1)[0]
            floor += self.precision * Fraction(self._misfit_at(end))
        return floor * Fraction(1 - OF_ENTRY)

    def _misfit_at(self, end: Fraction) -> float:
        point = Points.at(self.geometry.program, np.array([[end]]))
        misfit = self.geometry.answer(point, self._misfit, OF_NUMBER).item()
        # Outside the normal range of floats, a query has no relative accuracy.
        return float(min(misfit, sys.float_info.max)) if misfit >= sys.float_info.min else 0.0

    def _misfit(self, solution: Solution) -> Numbers:
        return self.problem.residuals.training_squares(self.problem.theta_of(solution))

    def _candidates(self, piece: int) -> Iterator[_Least]:
        """The ends of a piece, and each point between them at which the criterion is level."""
        region = int(self.path.piece_regions[piece])
        squares, square = self._squares(region)
        freedom, below = _reduced(*self.geometry.laws.freedom_along(self.geometry.signs(region)))
        top, bottom = _reduced(
            squares * below * rational(self.precision) + freedom * square * rational(self.price), square * below
        )
        ends = self.path.exact_knot(piece - 1), self.path.exact_knot(piece)
        turns = roots_inside((top.derivative() * bottom - top * bottom.derivative()).numer(), *ends)
        width = rational(_NEAR) * (rational(between(*ends)) - ends[0].hi)
        for point in (*ends, *turns):
            while point.hi - point.lo > width:
                point.refine()
            t = point.hi if point is ends[0] else point.lo
            yield _Least(fraction(top(t) / bottom(t)), piece, fraction(t), fraction(freedom(t) / below(t)))

    def _squares(self, region: int) -> tuple[fmpq_poly, fmpq_poly]:
        """RSS, as a quotient of polynomials in t."""
        assert self.problem.sample is not None
        formula, weights = self.geometry.formula(region, self.names), self.problem.sample.sample_weight
        polynomials = [*formula.numerators, formula.denominator]
        count = 1 + max(power for terms in polynomials for (power,) in terms)
        table: BigIntArray = np.array(
            [[terms.get((n,), 0) for terms in polynomials] for n in range(count)], dtype=object
        )
        residuals = self.problem.residuals.training_residuals(Quotient(table[:, :-1], 1), Quotient(table[:, -1:], 1))
        weighted = residuals if weights is None else residuals * Quotient.of(fractions(weights))
        form = weighted @ residuals.arranged(np.transpose)
        terms = [np.trace(form.numerators[::-1], n) for n in range(1 - count, count)]
        return fmpq_poly(terms) / form.denominator, fmpq_poly(table[:, -1].tolist()) ** 2


class _SignalPath(_Path):
    """A signal's RSS is bounded on all pieces at once, and is found exactly from its groups."""

    def __init__(self, part: SolutionMap, precision: Fraction, price: Fraction) -> None:
        super().__init__(part, precision, price)
        program = self.geometry.program
        assert isinstance(program, BoxProgram) and isinstance(program.structure, Signal)
        self._exact, self._weight = ExactMisfit(program.structure.values), program.weights[:, 0]
        with np.errstate(all="ignore"):
            criteria = self._misfits() * Ball.of(precision) + Ball.of(self.freedoms) * Ball.of(price)
        self._floors = criteria.ends[0]

    def _misfits(self) -> Ball:
        """At the lighter end of each piece: balls whose lower ends RSS is not below."""
        record, (start, slope) = self.geometry.record, self._weight
        assert isinstance(record, Path)
        rising = record.mirrored() if self.falls else record
        end = self.path.extent[bool(self.falls)]
        lightest = start + slope * end
        knots = Ball(rising.knots, stored_radius(rising.knots, rising.radii))
        weights = Ball.of([lightest]).beside(Ball.of(start + slope * record.anchor) + knots * Ball.of(abs(slope)))
        least = Ball.of(self._misfit_at(end) if lightest else 0.0) * Ball.of(1 - OF_ENTRY)
        misfits = least + misfit_rises(rising.first, rising.entries, rising.starts, weights)
        return misfits[::-1] if self.falls else misfits

    def _floor(self, first: int, stop: int) -> Fraction:
        floor = self._floors[first:stop].min()
        return Fraction(floor) if np.isfinite(floor) else super()._floor(first, stop)

    def _squares(self, region: int) -> tuple[fmpq_poly, fmpq_poly]:
        spread, factor = map(rational, self._exact.terms(self.geometry.cell_pattern(region)))
        return spread + factor * fmpq_poly(list(map(rational, self._weight))) ** 2, fmpq_poly([1])


def _reduced(above: fmpq_poly, below: fmpq_poly) -> tuple[fmpq_poly, fmpq_poly]:
    common = above.gcd(below)
    return above // common, below // common
