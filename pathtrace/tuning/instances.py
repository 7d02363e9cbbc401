"""Instances: problems over one domain, with the loss that is to be tuned.

The routes ask an instance for all that they need of its partition. Only the patch builder looks at one besides.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property, partial
from operator import attrgetter
from typing import Literal, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions, nearest_float
from pathtrace.certify.balls import OF_NUMBER, OF_VECTOR, Ball, is_accurate
from pathtrace.domains import Domain
from pathtrace.enumeration.records import Path
from pathtrace.errors import InputError, NotUniqueError, NowhereFeasibleError
from pathtrace.frames.frame import Frame
from pathtrace.methods import exact_solution_at, solutions_at
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import SQUARED, Loss, Objective
from pathtrace.programs.base import Program
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.charts import FlatChart, PlaneChart, chart_kind
from pathtrace.programs.enclosures import EnclosedLaws
from pathtrace.programs.series import units_of
from pathtrace.programs.signals import Signal
from pathtrace.programs.solutions import Reader, Solution
from pathtrace.results.partition import Partition
from pathtrace.tracing import frame_of, partition_over
from pathtrace.tuning.jobs import current_jobs, for_each
from pathtrace.tuning.splines.losses import LineLoss, PathLoss, signal_loss
from pathtrace.tuning.squares import Squares

TuningMethod = Literal["global", "local"]

# The relative error of a loss that is reported as the least.
_NEARLY_EXACT = 2.0**-40
# That of a loss that is only looked at.
_FOR_PLOTS = 1e-6
# Past so many operations for an exact solution, a sum of squares is enclosed in floats instead.
_MOST_EXACT_WORK = 2**17


class CellLoss(NamedTuple):
    """A flat cell, which is where sides @ (1, v) ≥ 0 in the unit cube. Its loss is Σ shares · φ((1, v) @ margins)."""

    number: int
    region: int
    sides: BigIntArray
    margins: Quotient
    shares: RationalArray

    def in_coordinates(self, matrix: RationalArray) -> "CellLoss":
        """The same on (1, s), where (1, v) = (1, s) @ matrix."""
        change = Quotient.of(matrix)
        return self._replace(sides=self.sides @ change.numerators.T, margins=change @ self.margins)


class Instance:
    """A problem over a domain. `weights` count the validation rows, as `sample_weight` does the training rows.

    For the local method, the domain may be too large to trace.
    """

    def __init__(
        self,
        problem: Problem,
        domain: Domain,
        weights: ExactArray | None = None,
        part: Partition | None = None,
        loss: Loss = SQUARED,
        method: TuningMethod = "global",
    ) -> None:
        loss.check(problem)
        self.problem = problem
        self.domain = domain
        self.weights = weights
        self.loss = loss
        self.method = method
        self.frame = frame_of(problem, domain, is_mapped=method == "global")
        self.program: Program = self.frame.program
        self.chart_kind = chart_kind(self.program)
        self._part = part if part is not None and are_same(part.frame, self.frame) else None
        self._line_loss: LineLoss | None = None

    def __reduce__(self) -> tuple[type["Instance"], tuple[object, ...]]:
        return Instance, (self.problem, self.domain, self.weights, self._part, self.loss, self.method)

    def over(self, domain: Domain) -> "Instance":
        return Instance(self.problem, domain, self.weights, self._part, self.loss)

    # What kind of instance it is

    @property
    def is_exact(self) -> bool:
        return is_exact(self.problem)

    @property
    def has_box_form(self) -> bool:
        return isinstance(self.program, BoxProgram)

    @property
    def box_program(self) -> BoxProgram:
        """The program of an instance that has the box form."""
        assert isinstance(self.program, BoxProgram)
        return self.program

    @property
    def is_least_squares(self) -> bool:
        """Whether it has the box form and the squared loss, with no clip."""
        return self.has_box_form and self.loss == SQUARED

    @property
    def is_flat(self) -> bool:
        """Whether its chart has no x, so that an exact θ is affine on each cell."""
        return self.chart_kind is FlatChart

    @property
    def is_plane(self) -> bool:
        """Whether the domain is a box of the elastic net's two weights."""
        return self.chart_kind is PlaneChart

    # Its partition

    @property
    def is_traced(self) -> bool:
        return self._part is not None

    @property
    def part(self) -> Partition:
        if self._part is None:
            threads, progress = current_jobs()
            self._part = partition_over(self.frame, threads=threads, progress=progress)
        return self._part

    @property
    def has_walls(self) -> bool:
        """Whether some of the domain is infeasible."""
        return self.part.geometry.wall_count > 0

    @property
    def extent(self) -> tuple[Fraction, Fraction]:
        """Along a line, the ends of the part that is feasible."""
        return self.part.geometry.path.extent if self.problem.may_be_infeasible else self.program.ends

    def interior(self, region: int) -> RationalArray:
        """Coordinates strictly inside a region."""
        return self.part.geometry.interior(region)

    def cells(self, chosen: Iterable[int] | None = None) -> Iterator[CellLoss]:
        """The loss on all cells of a flat instance, or on some of them."""
        size = self.frame.dimension + 1
        loads = Quotient(np.eye(size, 1, dtype=int).astype(object), 1)  # the data go with the 1 of (1, v)
        for cell in self.part.geometry.affine_cells(chosen):
            if isinstance(self.loss, Objective):
                margins, shares = _as_squares(partial(self._objective_on, cell.number), size)
            else:
                margins, shares = self.loss.margins(self.problem, cell.theta, loads), self.shares
            yield CellLoss(cell.number, cell.region, cell.sides, margins, shares)

    def cell(self, number: int) -> CellLoss:
        return next(self.cells([int(number)]))

    def _objective_on(self, cell: int, points: BigIntArray) -> Quotient:
        objective = self.problem.objective_of(self.part.geometry.solution_on(cell, Quotient(points, 1)))
        assert isinstance(objective, Quotient)
        return objective

    # Its loss

    @cached_property
    def squares(self) -> Squares:
        return Squares(self.problem, self.weights)

    @property
    def design_in_units(self) -> tuple[FloatArray, FloatArray]:
        """`Squares.design`, for z in the units of the rounded form."""
        table, errors = self.squares.design
        units = np.append(units_of(self.box_program), 1)
        return table * units, errors * units

    @cached_property
    def shares(self) -> RationalArray:
        """The weight of each validation row in the loss."""
        return self.loss.shares(self.problem, self.weights)

    @property
    def has_spline(self) -> bool:
        """Whether its loss is a sum of squares along a flat line."""
        return self.is_least_squares and self.is_flat and self.frame.dimension == 1

    @property
    def line_loss(self) -> LineLoss:
        """The loss of an instance that has a spline. Before Python 3.12, threads would queue at a `cached_property`."""
        if self._line_loss is None:
            with np.errstate(all="ignore"):
                self._line_loss = self._find_line_loss()
        return self._line_loss

    def _find_line_loss(self) -> LineLoss:
        """A signal's needs no tracing."""
        program = self.box_program
        if self.weights is None and self.problem.validation.A is None and isinstance(program.structure, Signal):
            return signal_loss(program, program.structure, self.problem.validation.b)
        path = self.part.geometry.record
        assert isinstance(path, Path)
        return PathLoss(program, path, self.squares)

    def losses(self, t: ExactArray) -> FloatArray:
        """About the loss at each row of coordinates, or NaN where infeasible. A plane's squares need no tracing."""
        if self.is_least_squares and self.is_plane:
            return self.squares.at(solutions_at(self.box_program, t))
        if not self.has_spline or self.is_small:
            return self._queried_losses(t)
        found = self.line_loss.at(fractions(t[:, 0]))
        if len(rough := _inaccurate(found, _FOR_PLOTS)):
            found.centre[rough] = self._queried_losses(t[rough])
        return found.centre

    def _queried_losses(self, t: ExactArray) -> FloatArray:
        return self.part.where_feasible(partial(self.part.value_of, self.loss, counts=self.weights), t)

    def loss_at(self, alpha: ExactArray, tolerance: float = OF_NUMBER) -> float:
        """The loss at any alpha, without tracing."""
        return float(self.loss.clipped(self.problem.answer(alpha, self._reader(tolerance), tolerance))[0])

    def _reader(self, tolerance: float) -> Reader:
        """A large sum of squares is first enclosed by Lemma 10.11, which is quicker and far sharper than balls are."""
        read = self.loss.reader(self.problem, self.weights)
        if not self.is_least_squares or self.is_small or self.box_program.form.structure:
            return read

        def sharply(solution: Solution) -> Numbers:
            z = solution.z
            if not isinstance(z, Ball):
                return read(solution)
            law = EnclosedLaws.around(z[:, None], units_of(self.box_program))
            for terms in self.squares.enclosures(law):
                loss = terms[0, :, None]
                if is_accurate(loss.centre, loss.radius, tolerance).all():
                    return loss
            # Where refining z could no longer help, the error is in the table, and exact means may mend it.
            return read(solution) if (z.radius <= _NEARLY_EXACT * np.abs(z.centre)).all() else loss

        return sharply

    def is_feasible_at(self, alpha: FloatArray) -> bool:
        """Rounding can move an alpha off a line or a slice, and over a wall that its projection stays behind."""
        if not self.problem.may_be_infeasible or self.frame.is_box or not self.has_walls:
            return True
        try:
            self.loss_at(alpha)
        except NotUniqueError:
            return True
        except NowhereFeasibleError:
            return False
        return True

    def accurate_loss(self, alpha: FloatArray, t: RationalArray) -> float:
        """The loss at alpha, which is t rounded. Where θ* is not unique there, it is the limit from inside."""
        if not self.is_exact:
            return self.loss_at(alpha)
        if not self.is_least_squares or self.box_program.structure:
            return self._loss_from_partition(alpha)
        if not self.is_small and self.is_traced:
            return self._loss_from_partition(alpha, OF_VECTOR)
        if not self.is_small:
            with suppress(InputError):
                return self.loss_at(alpha, OF_VECTOR)
        try:
            theta = self.problem.exact_theta(alpha)
        except InputError:
            theta = self.problem.basis.rational_theta(exact_solution_at(self.box_program, t))
        return nearest_float(self.squares.exactly_at(theta))

    @property
    def is_small(self) -> bool:
        """For the box form, whether an exact Gram matrix and an exact solve cost little."""
        sample, size = self.problem.sample, self.box_program.form.size
        return (size if sample is None else len(sample.b)) * size**2 <= _MOST_EXACT_WORK

    def _loss_from_partition(self, alpha: FloatArray, tolerance: float = _NEARLY_EXACT) -> float:
        """It is infinite beyond a wall."""
        geometry = self.part.geometry
        points, _ = self.part.frame.place(alpha, None)
        if not geometry.covers(points.all_exact())[0]:
            return np.inf
        return float(self.loss.clipped(geometry.answer(points, self._reader(tolerance), tolerance))[0, 0])


def is_exact(problem: Problem) -> bool:
    """Whether its solution is proved, and not just found in floats."""
    return not problem.numerical


def are_same(one: Frame, other: Frame) -> bool:
    """Whether two frames give the same coordinates to the same alphas."""
    return all(map(np.array_equal, (one.lo, one.hi, one.alphas), (other.lo, other.hi, other.alphas)))


def trace_lines(instances: Sequence[Instance]) -> None:
    """Trace them side by side, if they are lines. In more dimensions each trace has threads of its own."""
    waiting = [one for one in instances if one.frame.dimension == 1 and not one.is_traced]
    if waiting:
        for_each(attrgetter("part"), waiting, "Tracing")


def accurate_losses(instances: Sequence[Instance], alpha: FloatArray, t: RationalArray) -> FloatArray:
    """Each loss at alpha, which is t rounded. Their mean is within 10⁻⁹ of itself, which splines can mostly show."""
    if not all(one.has_spline and not one.is_small for one in instances):
        return np.array([one.accurate_loss(alpha, t) for one in instances])
    placed = instances[0].frame.place(alpha, None)[0].exact(0)
    losses = Ball.stacked([one.line_loss.at(placed)[0] for one in instances])
    total = losses.sum()
    if not is_accurate(total.centre, total.radius, OF_VECTOR).all():
        for item in _inaccurate(losses, OF_VECTOR).tolist():
            losses.centre[item] = instances[item].accurate_loss(alpha, t)
    return losses.centre


def _inaccurate(losses: Ball, tolerance: float) -> IntArray:
    """The places of those that are not accurate by themselves."""
    return np.flatnonzero(~is_accurate(losses.centre[:, None], losses.radius[:, None], tolerance))


def mean_loss(instances: Sequence[Instance], t: ExactArray) -> FloatArray:
    """About the mean loss at each row of coordinates."""
    return np.mean([instance.losses(t) for instance in instances], axis=0)


def _as_squares(value: Callable[[BigIntArray], Quotient], size: int) -> tuple[Quotient, RationalArray]:
    """Margins and shares with Σ shares · (s @ margins)² = sᵀFs, for a quadratic form that is known by its values.

    The value at eᵢ + eⱼ is Fᵢᵢ + 2Fᵢⱼ + Fⱼⱼ, which gives F. Then sᵀFs = Σ sᵢ (Fs)ᵢ, and each of those products is a
    difference of squares: 4ab = (a + b)² − (a − b)². F is scaled first, so that a and b are of one size.
    """
    identity = np.eye(size, dtype=int).astype(object)
    found = value((identity[:, None] + identity).reshape(-1, size))
    at_sums = found.numerators.reshape(size, size) * Fraction(1, found.denominator)
    form = (at_sums - np.add.outer(at_sums.diagonal(), at_sums.diagonal()) / 4) / 2
    scale = abs(form).max() or Fraction(1)
    margins = np.hstack([identity + form / scale, identity - form / scale])
    return Quotient.of(margins), np.repeat([scale, -scale], size) / 4
