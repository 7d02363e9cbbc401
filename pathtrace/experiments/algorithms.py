"""Definitions A.1 and A.2, measured: the degree and the predicates of a Python function of α.

The function is run on symbolic numbers, once for each of its branches. A comparison that can go both ways on what is
left of the domain goes one way now. A later run repeats the decisions up to there, and takes the other.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from pathtrace import bounds
from pathtrace.arithmetic.algebraic import rational
from pathtrace.bounds.arguments import count
from pathtrace.domains import Box, Domain, Segment, Slice, affine_map
from pathtrace.errors import BudgetError, InputError
from pathtrace.experiments.sign_conditions import RING, Part, Rectangle, X, Y
from pathtrace.experiments.symbolic import Symbolic, SymbolicArray

_SIGNS = frozenset({-1, 0, 1})
_UNREPEATABLE = "the algorithm made other comparisons when it was run again: it must depend on alpha alone"

_Decision = tuple[Symbolic, frozenset[int], bool]


@dataclass(frozen=True)
class Measurement:
    """The complexity of one algorithm, on one instance, over one domain.

    Attributes
    ----------
    Delta : the largest degree of any value that is computed.
    Lambda : the predicates, which are the `comparisons` and one test against the threshold for each of the `formulas`.
    comparisons : the distinct rational functions v, up to a positive factor, of which it asks whether v ≥ 0.
    formulas : the distinct losses that are returned. Constants count neither here nor as comparisons.
    branches : the sequences of decisions that some α in the domain takes.
    bound : Theorem A.3. It covers the instances whose Δ and Λ over this domain are at most these.
    """

    Delta: int
    Lambda: int
    comparisons: int
    formulas: int
    branches: int
    bound: bounds.Bound


def measure_algorithm(
    algorithm: Callable[[SymbolicArray], object], domain: Domain, *, p: int | None = None, max_comparisons: int = 20_000
) -> Measurement:
    """Follow every feasible branch of `algorithm(alpha)` over a domain of one or two dimensions, exactly.

    `alpha` is an array of symbolic numbers, which allow + − × ÷ and comparisons. The algorithm returns its loss, or
    whether the loss reaches a threshold. `p` is the length of `alpha` if the domain's ends are scalars, by default 1.
    `max_comparisons` limits the comparisons of all branches together, where a shared beginning counts once.
    """
    size = _point_size(domain) if p is None else count(p, "p")
    alphas, lo, hi = affine_map(domain, size)
    if len(lo) > 2:
        raise InputError(f"branches are followed in one or two dimensions, not {len(lo)}: use a Slice")
    # A line is a rectangle on whose y nothing depends.
    rectangle = Rectangle(list(map(rational, [*lo, 0][:2])), list(map(rational, [*hi, 1][:2])))
    weights = [
        RING.constant(rational(start)) + sum(rational(step) * t for step, t in zip(steps, (X, Y), strict=False))
        for start, *steps in np.broadcast_to(alphas.T, (size, len(alphas)))
    ]
    search = _Search(rectangle, count(max_comparisons, "max_comparisons"))
    formulas = set()
    while search.waiting:
        loss = search.run(algorithm, np.array([Symbolic(search, weight) for weight in weights], dtype=object))
        if isinstance(loss, Symbolic):
            if loss.degree:
                formulas.add(repr(loss))
        elif not isinstance(loss, Real | np.bool_):
            raise InputError(f"the algorithm must return one loss or a truth value, not {type(loss).__name__}")
    comparisons = len(search.predicates)
    Lambda = comparisons + len(formulas)
    bound = bounds.gj_algorithm(len(lo), search.degree, max(Lambda, 1))
    return Measurement(search.degree, Lambda, comparisons, len(formulas), search.branches, bound)


def _point_size(domain: Domain) -> int:
    """The length of α that a slice's origin, a segment's start or a box's corner shows."""
    if isinstance(domain, Slice):
        return domain.origin.size
    if isinstance(domain, Segment):
        return domain.start.size
    return domain.lo.size if isinstance(domain, Box) else 1  # what is no domain is refused later


class _Search:
    """A depth-first search. Each branch that is `waiting` has its first decisions, and the part where they hold."""

    def __init__(self, rectangle: Rectangle, budget: int) -> None:
        self.rectangle, self.budget = rectangle, budget
        self.waiting: list[tuple[list[_Decision], Part]] = [([], rectangle.whole())]
        self.predicates: set[tuple[str, str]] = set()
        self.degree = self.branches = self.spent = 0

    def run(self, algorithm: Callable[[SymbolicArray], object], alpha: SymbolicArray) -> object:
        """The result of the next branch."""
        self.decisions, self.part = self.waiting.pop()
        self.position = 0
        self.branches += 1
        try:
            result = algorithm(alpha)
        except TypeError as error:
            raise InputError(
                f"the algorithm may use only + − × ÷ and comparisons on alpha, and arrays with dtype=object: {error}"
            ) from error
        if self.position < len(self.decisions):
            raise InputError(_UNREPEATABLE)
        return result

    def decide(self, value: Symbolic, signs: frozenset[int]) -> bool:
        """Whether the value has one of these signs, on the present branch."""
        if self.position == len(self.decisions):
            self.decisions.append((value, signs, self._branch(value, signs)))
        earlier, asked, outcome = self.decisions[self.position]
        if (earlier.top, earlier.bottom, asked) != (value.top, value.bottom, signs):
            raise InputError(_UNREPEATABLE)
        self.position += 1
        return outcome

    def _branch(self, value: Symbolic, signs: frozenset[int]) -> bool:
        self.spent += 1
        if self.spent > self.budget:
            raise BudgetError(
                f"the algorithm makes over {self.budget:,} comparisons: raise max_comparisons, or shrink the domain",
                count=self.branches + len(self.waiting),
                limit=self.budget,
            )
        # Definition A.1 asks only whether v ≥ 0. So v > 0 is a question about −v, and v = 0 is one about each.
        for side in (1, -1):
            if value.degree and (-side in signs) != (0 in signs):
                self.predicates.add((str(side * value.top / abs(value.top.leading_coefficient())), str(value.bottom)))
        # The bottom has no zero on this branch, as no divisor had one.
        polynomial = self.rectangle.factored(value.top * value.bottom)
        part = self.part.cut(polynomial)
        outcomes = {point.sign(polynomial) in signs for point in part.samples}
        if len(outcomes) == 1:
            return outcomes.pop()
        self.waiting.append(([*self.decisions, (value, signs, False)], part.where(polynomial, _SIGNS - signs)))
        self.part = part.where(polynomial, signs)
        return True

    def require_divisor(self, value: Symbolic) -> None:
        """Refuse a value that vanishes somewhere on the present branch."""
        if self.position < len(self.decisions):
            return  # the run that made those decisions has checked it, on a larger part
        polynomial = self.rectangle.factored(value.top)
        if not all(point.sign(polynomial) for point in self.part.cut(polynomial).samples):
            raise InputError(
                f"the algorithm divides by zero where {value.top} = 0, in the domain's coordinates x and y: "
                "test for that case, or shrink the domain"
            )
