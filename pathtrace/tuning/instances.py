"""Instances: problems over one domain, with the loss that is to be tuned."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.certify.balls import OF_NUMBER
from pathtrace.domains import Box, Domain, Segment
from pathtrace.errors import InputError, NotUniqueError, NowhereFeasibleError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import AffineCell
from pathtrace.methods import exact_solution_at, solutions_at
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import SQUARED, Loss, Objective
from pathtrace.programs.box import BoxProgram
from pathtrace.results.partition import Partition
from pathtrace.tracing import frame_of, trace
from pathtrace.tuning.squares import Squares

# The relative error of a loss that is reported as the least.
_NEARLY_EXACT = 2.0**-40


class Instance:
    """A problem over a domain. `weights` count the validation rows, as `sample_weight` does the training rows."""

    def __init__(
        self,
        problem: Any,
        domain: Domain,
        weights: Array | None = None,
        part: Partition | None = None,
        loss: Loss = SQUARED,
    ) -> None:
        loss.check(problem)
        self.problem, self.domain, self.weights, self.loss = problem, domain, weights, loss
        self.frame, self._part = frame_of(problem, domain), part
        if part is not None and not _same(part.frame, self.frame):
            self._part = None
        self.program = self.frame.program
        self.has_box_form = isinstance(self.program, BoxProgram)
        self.is_plain = self.has_box_form and loss == SQUARED

    def __reduce__(self) -> tuple[Any, ...]:
        return Instance, (self.problem, self.domain, self.weights, self._part, self.loss)

    def over(self, domain: Domain) -> "Instance":
        return Instance(self.problem, domain, self.weights, self._part, self.loss)

    @property
    def is_traced(self) -> bool:
        return self._part is not None

    @property
    def part(self) -> Partition:
        if self._part is None:
            self._part = trace(self.problem, self.domain)
        return self._part

    @property
    def is_curved(self) -> bool:
        return self.has_box_form and self.program.is_curved

    @property
    def is_plane(self) -> bool:
        """Whether the domain is a box of the elastic net's two weights."""
        return self.is_curved and self.program.dimension == 2

    @property
    def extent(self) -> tuple[Fraction, Fraction]:
        """Along a line, the ends of the part that is feasible."""
        return (
            self.part.geometry.path.extent if self.problem.may_be_infeasible else (self.frame.lo[0], self.frame.hi[0])
        )

    def is_feasible_at(self, alpha: Array) -> bool:
        """Rounding can move an alpha off a line or a slice, and over a wall that its projection stays behind."""
        if not self.problem.may_be_infeasible or self.frame.is_box or not self.part.geometry.wall_count:
            return True
        try:
            self.loss_at(alpha)
        except NotUniqueError:
            return True
        except NowhereFeasibleError:
            return False
        return True

    @cached_property
    def squares(self) -> Squares:
        return Squares(self.problem, self.weights)

    @cached_property
    def shares(self) -> Array:
        return self.loss.shares(self.problem, self.weights)

    def margins(self, cell: AffineCell) -> tuple[Quotient, Array]:
        """The loss on a cell: its margins, as columns on (1, v), and their weights."""
        if isinstance(self.loss, Objective):
            geometry = self.part.geometry
            value = lambda points: self.problem.objective_of(geometry.solution_on(cell.number, Quotient(points, 1)))  # noqa: E731
            return _as_squares(value, self.frame.dimension + 1)
        loads = Quotient(np.eye(self.frame.dimension + 1, 1, dtype=int).astype(object), 1)
        return self.loss.margins(self.problem, cell.theta, loads), self.shares

    def losses(self, t: Array) -> Array:
        """About the loss at each row of coordinates, or NaN where it is infeasible. A plain plane is not traced."""
        if self.is_plain and self.is_plane:
            return self.squares.at(solutions_at(self.program, t))
        return self.part.where_feasible(partial(self.part.value_of, self.loss, counts=self.weights), t)

    def loss_at(self, alpha: Array) -> float:
        """The loss at any alpha, without tracing."""
        read = self.loss.reader(self.problem, self.weights)
        return float(self.loss.clipped(self.problem.answer(alpha, read, OF_NUMBER))[0])

    def accurate_loss(self, alpha: Array, t: Array) -> float:
        """The loss at alpha, which is t rounded. Where θ* is not unique there, it is the limit from inside."""
        if self.problem.numerical:
            return self.loss_at(alpha)
        if not self.is_plain or self.program.structure:
            points = self.part.frame.place(alpha, None)[0]
            if not self.part.geometry.covers(points.all_exact())[0]:
                return np.inf
            read = self.loss.reader(self.problem, self.weights)
            return float(self.loss.clipped(self.part.geometry.answer(points, read, _NEARLY_EXACT))[0, 0])
        try:
            theta = self.problem.exact_theta(alpha)
        except InputError:
            z = exact_solution_at(self.program, t)
            theta = self.problem.basis.rational_theta(z)
        return nearest_float(self.squares.exactly_at(theta))


def _as_squares(value: Any, size: int) -> tuple[Quotient, Array]:
    """A quadratic form sᵀFs, found from its values, as a sum of squares with signs: 4ab = (a + b)² − (a − b)²."""
    basis = np.eye(size, dtype=int).astype(object)
    found = value((basis[:, None] + basis).reshape(-1, size))
    sums = found.numerators.reshape(size, size) * Fraction(1, found.denominator)
    form = (sums - np.add.outer(sums.diagonal(), sums.diagonal()) / 4) / 2
    scale = abs(form).max() or Fraction(1)
    return Quotient.of(np.hstack([basis + form / scale, basis - form / scale])), np.repeat([scale, -scale], size) / 4


def mean_loss(instances: Sequence[Instance], t: Array) -> Array:
    return np.mean([instance.losses(t) for instance in instances], axis=0)


def listed(items: Any, what: str) -> list[Any]:
    """The items of an iterable, or the one item that was given."""
    found = list(items) if isinstance(items, Iterable) and not hasattr(items, "problem") else [items]
    if not found:
        raise InputError(f"give at least one {what}")
    return found


def gather(items: Any, domain: Domain | None, loss: Loss = SQUARED) -> list[Instance]:
    """An instance over one domain for each problem or partition."""
    items = listed(items, "problem or partition")
    problems = [getattr(item, "problem", item) for item in items]
    for problem in problems:
        if not isinstance(problem, Problem) or not problem.takes_validation:
            raise InputError(f"tuning takes problems with validation data, not a {type(problem).__name__}")
        loss.check(problem)
    require_alike(problems)
    traced = [item for item in items if isinstance(item, Partition)]
    if domain is None:
        domain = shared_domain(traced) if traced else default_domain(problems)
    parts = [item if isinstance(item, Partition) else None for item in items]
    return [Instance(problem, domain, None, part, loss) for problem, part in zip(problems, parts, strict=True)]


def require_alike(problems: Sequence[Any]) -> None:
    first = problems[0]
    for place, problem in enumerate(problems):
        if (problem.kind, problem.alpha_size) != (first.kind, first.alpha_size):
            raise InputError(
                f"instances must share their hyperparameters, but 0 is {first!r} and {place} is {problem!r}"
            )


def shared_domain(parts: Sequence[Partition]) -> Domain:
    for part in parts:
        if not _same(part.frame, parts[0].frame):
            raise InputError(f"the partitions must share a domain, but have {parts[0].domain!r} and {part.domain!r}")
    return parts[0].domain


def default_domain(problems: Sequence[Any]) -> Domain:
    """The least box, or the longest ray, that holds each problem's default."""
    domains = [problem.default_domain() for problem in problems]
    if isinstance(domains[0], Segment):
        return max(domains, key=lambda ray: ray.start.max())
    return Box(reduce(np.minimum, [box.lo for box in domains]), reduce(np.maximum, [box.hi for box in domains]))


def _same(one: Frame, other: Frame) -> bool:
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in ("lo", "hi", "alphas"))
