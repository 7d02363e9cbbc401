"""One instance of a survey, and the row of counts that tracing it gives."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields
from functools import partial
from typing import NamedTuple

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.bounds.counts import KnownCeilings
from pathtrace.counting import totals
from pathtrace.domains import Domain, affine_map
from pathtrace.errors import BudgetError, InputError
from pathtrace.io.digests import digest
from pathtrace.problems.base import Problem
from pathtrace.results.partition import Partition
from pathtrace.tracing import frame_of, trace
from pathtrace.tuning.instances import is_exact

Plain = bool | int | float | str | None


@dataclass(frozen=True)
class Label:
    """Which instance of a survey this is. `m` and `noise` are None where the family has no such option.

    `options` has the name and the value of each further argument of the family, in order of their names.
    """

    family: str
    seed: int
    d: int
    m: int | None
    noise: float | None
    repeat: int
    options: tuple[tuple[str, Plain], ...] = field(default=(), kw_only=True)


@dataclass(frozen=True)
class Row(Label):
    """A label, what was traced, and its counts. If not `complete`, T_path is a lower bound and the rest unknown.

    `M_walls` counts the hyperplanes that bound the feasible part, and is None where a journal did not keep it.
    """

    problem: str
    entries: int
    domain: str
    p: int
    digest: str
    complete: bool
    T_path: int
    M_path: int | None = None
    Delta_path: int | None = None
    adjacent_pairs: int | None = None
    M_walls: int | None = field(default=0, kw_only=True)
    ceilings: KnownCeilings = field(default=KnownCeilings({}, {}), kw_only=True, compare=False)

    @property
    def label(self) -> Label:
        return Label(self.family, self.seed, self.d, self.m, self.noise, self.repeat, options=self.options)

    def fields(self) -> dict[str, Plain]:
        """The row as a table has it, with a column for each option."""
        return {name: getattr(self, name) for name in COLUMNS} | dict(self.options)


COLUMNS = tuple(column.name for column in fields(Row) if not column.kw_only)
WALLS = "M_walls"


@dataclass(frozen=True)
class Job:
    """All that a worker needs to make one row."""

    label: Label
    problem: Problem
    domain: Domain | None
    max_regions: int
    is_validated_aside: bool = False
    """Whether its validation data are drawn only to be tuned on, and are no part of what a journal knows it by."""
    keeps: Domain | None = None
    """If its partition is wanted, the domain to trace, which has the same counts."""

    def digests(self) -> Iterator[str]:
        """Of the exact data, the domain and the budget. A survey knows its rows by any, and writes the first."""
        where = {type(self.domain).__name__: self.max_regions, **({} if self.domain is None else vars(self.domain))}
        left_out = {"A_val": None, "b_val": None} if self.is_validated_aside else {}
        return (digest(arguments | left_out, where) for arguments in self.problem.known_arguments())

    def alphas(self) -> RationalArray:
        """α = (1, t) @ alphas."""
        alphas, _, _ = affine_map(self.domain or self.problem.default_domain(), self.problem.alpha_size)
        return alphas


class Measured(NamedTuple):
    """A row, and its partition if that was wanted and is complete."""

    row: Row
    partition: Partition | None = None


def fixed_domain(problem: Problem) -> Domain | None:
    """A domain that does not depend on the data. None is the whole orthant, every region of which `trace` meets."""
    if not isinstance(problem, Problem) or not is_exact(problem):
        raise InputError(f"only a problem that is traced exactly has counts, not {type(problem).__name__}")
    return problem.survey_domain


def describe(domain: Domain | None) -> str:
    """A domain, as tables record it."""
    return "orthant" if domain is None else repr(domain)


def measure(job: Job) -> Measured:
    """Count one instance. One that is over budget gets a row too."""
    problem = job.problem
    part = None
    try:
        alphas = job.alphas()
        row = partial(
            Row,
            **vars(job.label),
            problem=problem.kind.replace("_", "-"),
            entries=problem.pattern_size,
            domain=describe(job.domain),
            p=len(alphas) - 1,
            digest=next(job.digests()),
            ceilings=problem.ceilings(alphas),
        )
        if job.keeps is None:
            counts, walls = totals(frame_of(problem, job.domain), max_regions=job.max_regions)
        else:
            part = trace(problem, job.keeps, max_regions=job.max_regions)
            counts, walls = part.complexity(), part.geometry.wall_count
    except BudgetError as error:
        return Measured(row(complete=False, T_path=error.count))
    except InputError as error:
        raise InputError(f"{job.label.family} at d = {job.label.d}, repeat {job.label.repeat}: {error}") from error
    return Measured(row(complete=True, **asdict(counts), M_walls=walls), part)
