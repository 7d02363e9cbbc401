"""A CVXPY problem, once it is reduced to the general form. It needs no CVXPY, and so can be saved and loaded."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.rationals import Data, exact_array, exact_stack, fractions
from pathtrace.domains import extremes
from pathtrace.errors import InputError
from pathtrace.problems.hessians import Hessians
from pathtrace.problems.nets import SeparableTerms, as_elastic_net
from pathtrace.problems.parametric import ParametricProblem, balancing_scale
from pathtrace.problems.quadratic_terms import require_semidefinite, symmetrised, symmetrised_layers
from pathtrace.problems.squares import Boxing, Tables
from pathtrace.programs.base import Program
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_solutions import GeneralSolution
from pathtrace.programs.rational import RationalProgram
from pathtrace.programs.solutions import Solution

_NO_PRODUCT = "Write the term as sum_squares(X @ x), which forms no product"


class ModelFacts(NamedTuple):
    """What the reduction has learnt. It changes no answer, and is not saved."""

    is_semidefinite: bool = False
    boxing: Boxing | None = None
    earlier_tables: Callable[[], Tables] | None = None
    """Those to which earlier releases reduced the model."""


class CvxpyProblem(ParametricProblem, kind="cvxpy"):
    """What `pathtrace.from_cvxpy` returns. The tables are a `GeneralProgram`'s, with columns for (1, α).

    Each αₖ adds αₖ Q_alpha[k] to Q, if that is given. The objective also has the term ½(1, α)ᵀ offset (1, α), and is
    negated where CVXPY's was to be maximised.
    """

    def __init__(
        self,
        Q: Data,
        c: Data,
        D: Data,
        e: Data,
        upper: Data,
        lower: Data,
        infinite: Data,
        offset: Data,
        shown: int,
        signs: Sequence[int],
        maximize: bool = False,
        A_val: Data | None = None,
        b_val: Data | None = None,
        min_norm: bool = False,
        facts: object = None,
        Q_alpha: Data | None = None,
    ) -> None:
        given = {"Q": Q, "c": c, "D": D, "e": e, "upper": upper, "lower": lower, "infinite": infinite, "offset": offset}
        self._tables = {name: exact_array(table, name, ndim=2) for name, table in given.items()}
        self.alpha_signs = exact_array(signs, "signs", ndim=1)
        rows, size = self._tables["D"].shape
        width = len(self.alpha_signs) + 1
        shapes = {
            "Q": (size, size),
            "c": (size, width),
            "D": (rows, size),
            "infinite": (rows, 2),
            "offset": (width, width),
        }
        shapes |= dict.fromkeys(("e", "upper", "lower"), (rows, width))
        is_shown_valid = type(shown) is int and 0 < shown <= size
        if not is_shown_valid or any(table.shape != shapes[name] for name, table in self._tables.items()):
            raise InputError("the shapes of the reduced problem disagree")
        self._facts = facts if isinstance(facts, ModelFacts) else ModelFacts()
        if not self._facts.is_semidefinite:
            self._tables["Q"] = symmetrised(self._tables["Q"], "P")
            require_semidefinite(self._tables["Q"], _NO_PRODUCT)
        if Q_alpha is not None:
            slopes = exact_stack(Q_alpha, "Q_alpha")
            if slopes.shape != (width - 1, size, size):
                raise InputError("the shapes of the reduced problem disagree")
            self._tables["Q_alpha"] = symmetrised_layers(slopes, "Q_alpha")
            self.hessians = Hessians(self._tables["Q"], self._tables["Q_alpha"], _NO_PRODUCT)
        self.theta_size = self.pattern_size = shown
        self.alpha_size = width - 1
        self.arguments = self._tables | {"shown": shown, "signs": self.alpha_signs, "maximize": maximize}
        self.arguments["min_norm"] = bool(min_norm)
        is_constraint = self._tables["infinite"].any(axis=1)
        self.may_be_infeasible = bool(self._tables["e"][is_constraint, 1:].any())
        has_moving_terms = self._tables["e"][:, 1:].any() or self._tables["offset"][1:, 1:].any()
        self.only_weighs_terms = not (has_moving_terms or maximize)
        self.set_validation(A_val, b_val)

    def __repr__(self) -> str:
        return f"CvxpyProblem(d={self.theta_size}, p={self.alpha_size})"

    def known_arguments(self) -> Iterator[dict[str, object]]:
        yield self.arguments
        if self._facts.earlier_tables is not None:
            tables = self._facts.earlier_tables()._asdict()
            yield self.arguments | {name: exact_array(table, name) for name, table in tables.items()}

    @cached_property
    def _distinct_kinks(self) -> RationalArray:
        """The differences of the two slopes, each once."""
        upper, lower = (self._tables[name].tolist() for name in ("upper", "lower"))
        distinct = fractions(np.array(list(set(zip(map(tuple, upper), map(tuple, lower), strict=True))), dtype=object))
        return np.subtract(*distinct.reshape(-1, 2, self.alpha_size + 1).swapaxes(0, 1))

    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        Q, D = self._tables["Q"], self._tables["D"]
        infinite = self._tables["infinite"] != 0
        c, e, upper, lower = (self.over(alphas, self._tables[name]) for name in ("c", "e", "upper", "lower"))
        least_kink, _ = extremes(self.over(alphas, self._distinct_kinks).T, lo, hi)
        if (least_kink < 0).any():
            raise InputError("the program is unbounded: a variable with only two bounds has a cost of the wrong sign")
        offset = self.over(alphas, self.over(alphas, self._tables["offset"]).T)
        box = self._facts.boxing.over(upper, lo, hi) if self._facts.boxing and len(lo) else None
        norm = self.norm(len(Q))
        flat = GeneralProgram(Q, c, D, e, upper, lower, infinite, lo, hi, self.theta_size, None, norm, offset, box=box)
        program = self.weighted(flat, alphas)
        if isinstance(program, RationalProgram) and self._net_terms is not None:
            return as_elastic_net(program) or program
        return program

    @cached_property
    def _net_terms(self) -> SeparableTerms | None:
        """Those of a model that may be an elastic net, in which α moves no constant and no linear cost."""
        tables = self._tables
        has_others = any(table.any() for table in (tables["infinite"], tables["e"], tables["offset"][1:]))
        if has_others or len(tables["Q"]) > self.theta_size:
            return None
        return SeparableTerms.of(tables["c"], tables["D"], tables["upper"], tables["lower"])

    def alpha_scales(self) -> RationalArray | None:
        """A weight on a kink matches the linear costs, or the pull of the quadratic term from that kink."""
        c, e, upper = (self._tables[name] for name in ("c", "e", "upper"))
        pull = np.zeros((1, c.shape[1]), dtype=object)
        pull[0, 0] = abs(fractions(self._tables["Q"])).max() * abs(fractions(e[:, 0])).max(initial=0)
        return balancing_scale([fractions(np.vstack([c, upper, pull])), e])

    def dual_of(self, solution: Solution) -> NoReturn:
        raise InputError("a CVXPY problem's dual depends on how it is rewritten: state it as a QP to get multipliers")

    def objective_of(self, solution: Solution) -> Numbers:
        if isinstance(solution, GeneralSolution):
            value = solution.value
        else:  # In the box form, θᵀQθ + costsᵀθ + the penalty is 0.
            assert self._net_terms is not None
            linear = (solution.z * solution.of(self._net_terms.costs)).sum() + solution.penalty
            value = (linear + solution.of(self._tables["offset"][0, :1])) * solution.of([0.5])
        return -value if self.arguments["maximize"] else value
