"""A CVXPY problem, once it is reduced to the general form. It needs no CVXPY, and so can be saved and loaded."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import Data, exact_array, fractions
from pathtrace.domains import extremes
from pathtrace.errors import InputError
from pathtrace.problems.parametric import ParametricProblem, balancing_scale
from pathtrace.problems.quadratic_terms import require_semidefinite, symmetrised
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.solutions import Numbers, Solution


class CvxpyProblem(ParametricProblem, kind="cvxpy"):
    """What `pathtrace.from_cvxpy` returns. The tables are a `GeneralProgram`'s, with columns for (1, α).

    The objective also has the term ½(1, α)ᵀ offset (1, α), and is negated where CVXPY's was to be maximised.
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
    ) -> None:
        given = {"Q": Q, "c": c, "D": D, "e": e, "upper": upper, "lower": lower, "infinite": infinite, "offset": offset}
        self._tables = {name: exact_array(table, name, ndim=2) for name, table in given.items()}
        self.alpha_signs = exact_array(signs, "signs", ndim=1)
        (rows, size), width = self._tables["D"].shape, len(self.alpha_signs) + 1
        shapes = [(size, size), (size, width), (rows, size), *[(rows, width)] * 3, (rows, 2), (width, width)]
        if (
            [table.shape for table in self._tables.values()] != shapes
            or type(shown) is not int
            or not 0 < shown <= size
        ):
            raise InputError("the shapes of the reduced problem disagree")
        self._tables["Q"] = symmetrised(self._tables["Q"], "P")
        require_semidefinite(self._tables["Q"], "Write the term as sum_squares(X @ x), which forms no product")
        self.theta_size, self.pattern_size, self.alpha_size = shown, shown, width - 1
        self.arguments = self._tables | {"shown": shown, "signs": self.alpha_signs, "maximize": maximize}
        self.may_be_infeasible = bool(self._tables["e"][self._tables["infinite"].any(axis=1), 1:].any())
        self.set_validation(A_val, b_val)

    def __repr__(self) -> str:
        return f"CvxpyProblem(d={self.theta_size}, p={self.alpha_size})"

    def program(self, alphas: Array, lo: Array, hi: Array) -> GeneralProgram:
        Q, D, infinite = self._tables["Q"], self._tables["D"], self._tables["infinite"] != 0
        c, e, upper, lower = (self.over(alphas, self._tables[name]) for name in ("c", "e", "upper", "lower"))
        if (extremes((upper - lower).T, lo, hi)[0] < 0).any():
            raise InputError("the program is unbounded: a variable with only two bounds has a cost of the wrong sign")
        offset = self.over(alphas, self.over(alphas, self._tables["offset"]).T)
        return GeneralProgram(Q, c, D, e, upper, lower, infinite, lo, hi, self.theta_size, offset=offset)

    def alpha_scales(self) -> Array | None:
        """A weight on a kink matches the linear costs, or the pull of the quadratic term from that kink."""
        c, e, upper = (self._tables[name] for name in ("c", "e", "upper"))
        pull = np.zeros((1, c.shape[1]), dtype=object)
        pull[0, 0] = abs(fractions(self._tables["Q"])).max() * abs(fractions(e[:, 0])).max(initial=0)
        return balancing_scale([np.vstack([c, upper, pull]), e])

    def dual_of(self, solution: Solution) -> NoReturn:
        raise InputError("a CVXPY problem's dual depends on how it is rewritten: state it as a QP to get multipliers")

    def objective_of(self, solution: Solution) -> Numbers:
        value = super().objective_of(solution)
        return -value if self.arguments["maximize"] else value
