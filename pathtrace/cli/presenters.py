"""What the commands say of a result, which is exact or numerical. Only `presenter_of` asks which."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, TypedDict

import pathtrace as pt
from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.cli import output, report
from pathtrace.cli.flags import LossChoice
from pathtrace.errors import InputError

if TYPE_CHECKING:
    from pathtrace.results.regions import Region
    from pathtrace.tuning.result import Tuning


def presenter_of(problem: "pt.Problem") -> "Presenter":
    return NumericalPresenter() if problem.numerical else ExactPresenter()


class Presenter(ABC):
    """Refuses what cannot be asked of a result, and words what it has."""

    json_label: ClassVar[dict[str, bool]]
    covers: ClassVar[str]
    """Which instances the bound holds for."""
    unconverged: ClassVar[str]
    """What to say of tuning that has not closed its gap."""

    @abstractmethod
    def check_trace(self, title: str, *, needs_proof: bool, needs_formulas: bool) -> None:
        """Refuse flags that need exact arithmetic, or the formulas from which a criterion or a loss's bound comes."""

    @abstractmethod
    def check_equations(self) -> None:
        """Refuse to list the boundaries' equations, if they have none."""

    @abstractmethod
    def bound(self, part: "pt.Partition", loss: LossChoice, clip: float | None) -> "pt.bounds.Bound": ...

    @abstractmethod
    def findings(self, part: "pt.Partition") -> dict[str, object]:
        """What was found, for `--json`."""

    @abstractmethod
    def show_findings(self, part: "pt.Partition", bound: "pt.bounds.Bound") -> None: ...

    @abstractmethod
    def figure_title(self, part: "pt.Partition") -> str: ...

    @abstractmethod
    def gap_rows(self, best: "Tuning") -> list[output.ReportRow]:
        """How much less than the tuned loss the least one could be."""

    def summary(self, part: "pt.Partition", bound: "pt.bounds.Bound") -> dict[str, object]:
        """The object that `--json` prints."""
        return {
            **report.describe(part.problem, part.domain),
            "dimension": part.dimension,
            **self.json_label,
            **self.findings(part),
            "bound": {**report.bound_fields(bound), "pdim_two_stage": bound.pdim_two_stage, "covers": self.covers},
        }

    def show(self, part: "pt.Partition", bound: "pt.bounds.Bound", *, verified: bool) -> None:
        """Print what was traced, and what was found."""
        report.show_heading(part.problem, part.domain)
        self.show_findings(part, bound)
        if verified:
            output.say("Verified in exact arithmetic.")


class ExactPresenter(Presenter):
    json_label: ClassVar = {"numerical": False}
    covers = report.COVERS
    unconverged = "The gap is above --tol, so a better alpha may exist. Raise --budget, or use a smaller domain."

    def check_trace(self, title: str, *, needs_proof: bool, needs_formulas: bool) -> None:
        pass

    def check_equations(self) -> None:
        pass

    def bound(self, part: "pt.Partition", loss: LossChoice, clip: float | None) -> "pt.bounds.Bound":
        return part.bound(loss=loss, clip=clip)

    def findings(self, part: "pt.Partition") -> dict[str, object]:
        return vars(part.complexity())

    def show_findings(self, part: "pt.Partition", bound: "pt.bounds.Bound") -> None:
        report.show_counts(part.complexity(), bound, part.dimension)

    def figure_title(self, part: "pt.Partition") -> str:
        counts = part.complexity()
        return rf"$T_\mathrm{{path}}$ = {counts.T_path:,},  $M_\mathrm{{path}}$ = {counts.M_path:,}"

    def gap_rows(self, best: "Tuning") -> list[output.ReportRow]:
        return [
            ("lower_bound", best.lower_bound, "no alpha in the domain does better"),
            ("gap", float(f"{best.gap:.2g}"), "the share of the least loss that may lie above that bound"),
        ]


class NumericalPresenter(Presenter):
    """A group lasso has no counts. Its findings are the sets of active groups, and where they change along a path."""

    json_label: ClassVar = {"numerical": True}
    covers = "The bound covers every instance with these numbers of groups and columns."
    unconverged = "This result is numerical: it comes from a search, with no certified lower bound."

    def check_trace(self, title: str, *, needs_proof: bool, needs_formulas: bool) -> None:
        if needs_proof:
            raise InputError(f"{title} is numerical, so it has no --exact, --verify or --export")
        if needs_formulas:
            raise InputError(f"{title} has no --select, and no bound for a --loss: use pathtrace tune")

    def check_equations(self) -> None:
        raise InputError("--equations needs an exact partition, and this problem's is numerical")

    def bound(self, part: "pt.Partition", loss: LossChoice, clip: float | None) -> "pt.bounds.Bound":
        return part.bound()

    def findings(self, part: "pt.Partition") -> dict[str, object]:
        found: dict[str, object] = {"groups": _labels(part), "active_sets": list(map(_active, part.regions))}
        if part.dimension == 1:
            found["changes"] = _changes(part)
        return found

    def show_findings(self, part: "pt.Partition", bound: "pt.bounds.Bound") -> None:
        output.say(f"Groups, in the order of their weights: {output.entry(_labels(part))}")
        output.say(f"Sets of active groups found: {len(part):,}")
        changes = _changes(part) if part.dimension == 1 else []
        if changes:
            output.say()
            rows = [(change["alpha"].max(), change["enter"], change["leave"]) for change in changes]
            output.table(rows, header=("alpha", "enters", "leaves"))
        output.say()
        output.say(
            "This result is numerical: the group lasso's path is found in floats, with no exact counts or proof."
        )

    def figure_title(self, part: "pt.Partition") -> str:
        return f"{len(part):,} sets of active groups"

    def gap_rows(self, best: "Tuning") -> list[output.ReportRow]:
        return []


class _GroupChange(TypedDict):
    alpha: FloatArray
    enter: list[object]
    leave: list[object]


def _labels(part: "pt.Partition") -> tuple[object, ...]:
    assert isinstance(part.problem, pt.GroupLasso)
    return part.problem.group_labels


def _active(region: "Region") -> tuple[object, ...]:
    from pathtrace.results.regions import GroupRegion

    assert isinstance(region, GroupRegion)
    return region.active


def _changes(part: "pt.Partition") -> list[_GroupChange]:
    """The weights at each knot of a path, and the groups that enter and leave there."""
    active = [_active(region) for _, region in part.pieces]
    return [
        _GroupChange(
            alpha=part.domain.at(knot),
            enter=[label for label in after if label not in before],
            leave=[label for label in before if label not in after],
        )
        for knot, (before, after) in zip(part.knots, pairwise(active), strict=True)
    ]
