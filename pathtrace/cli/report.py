"""The parts that several commands' reports share, as text and as JSON."""

from typing import TYPE_CHECKING

import pathtrace as pt
from pathtrace.arithmetic.rationals import floats
from pathtrace.cli import output
from pathtrace.domains import Domain

if TYPE_CHECKING:
    from pathtrace.results.solution import Complexity

COVERS = "The bound covers this domain, and only instances whose counts are at most these."


def describe(problem: "pt.Problem", domain: Domain) -> dict[str, object]:
    """What was traced or tuned, for `--json`."""
    arguments = {name: floats(value) for name, value in vars(domain).items()}
    return {"problem": problem.kind.replace("_", "-"), "domain": {type(domain).__name__.lower(): arguments}}


def bound_fields(bound: "pt.bounds.Bound") -> dict[str, object]:
    return {"theorem": bound.theorem, "order": bound.order, "pdim": bound.pdim}


def show_heading(problem: "pt.Problem", domain: Domain) -> None:
    output.say(f"{problem!r} over {domain!r}")
    output.say()


def show_counts(counts: "Complexity", bound: "pt.bounds.Bound", dimension: int) -> None:
    output.table(
        [
            ("T_path", counts.T_path, "regions"),
            ("M_path", counts.M_path, "knots" if dimension == 1 else "distinct boundaries"),
            ("Delta_path", counts.Delta_path, "degree of the formulas"),
            ("adjacent_pairs", counts.adjacent_pairs, "pairs of regions that meet"),
            ("order", round(bound.order, 2), "Theorem 7.2 with constant 1: an order of growth, not a bound"),
            ("pdim", bound.pdim, "explicit bound on the pseudo-dimension of the validation loss"),
        ]
    )
    output.say()
    output.say(COVERS)
