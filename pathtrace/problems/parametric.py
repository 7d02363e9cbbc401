"""Problems that are stated as general programs, with data affine in an α of any sign."""

from collections.abc import Iterable
from typing import NoReturn

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Data, fractions
from pathtrace.errors import LOCAL, InputError, Option
from pathtrace.limits import MAX_BOX_WEIGHTS
from pathtrace.problems.base import Problem
from pathtrace.problems.hessians import Hessians
from pathtrace.problems.labels import Labels
from pathtrace.problems.sample import Validation, matrix, validation_of
from pathtrace.programs.base import Program
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.general_solutions import GeneralSolution
from pathtrace.programs.solutions import Numbers, Solution


class ParametricProblem(Problem):
    alpha_signs: ExactArray | int = 0
    is_penalised = False
    takes_validation = True
    hessians: Hessians | None = None
    """Set where α weighs a quadratic term."""

    def weighted(self, flat: GeneralProgram, alphas: RationalArray) -> Program:
        """That program, with whatever α adds to its Hessian."""
        return flat if self.hessians is None else self.hessians.program(flat, alphas)

    def set_validation(self, A_val: Data | None, b_val: Data | None) -> None:
        if A_val is not None and (width := matrix(A_val, "A_val").shape[1]) != self.theta_size:
            raise InputError(f"A_val has {width} columns, but theta has {self.theta_size} entries")
        self._validation = validation_of(A_val, b_val, self.theta_size, Labels(""))
        dense = None if self._validation is None or self._validation.A is None else self._validation.A.toarray()
        self.arguments |= {"A_val": dense, "b_val": None if self._validation is None else self._validation.b}

    def find_validation(self) -> Validation | None:
        return self._validation

    def over(self, alphas: RationalArray, table: ExactArray) -> RationalArray:
        """A table with columns for (1, α), as one with columns for (1, t)."""
        slopes = np.broadcast_to(alphas, (len(alphas), self.alpha_size)).T
        lift = np.vstack([np.eye(1, len(alphas), dtype=object), slopes])
        return (Quotient.of(table) @ Quotient.of(lift)).fractions()

    def norm(self, size: int) -> FloatArray | None:
        """With `min_norm`, the weights in the norm of so many variables. Only θ counts."""
        return 1.0 * (np.arange(size) < self.theta_size) if self.arguments["min_norm"] else None

    def require_box(self) -> None:
        if self.alpha_size > MAX_BOX_WEIGHTS:
            fault = f"a box of {self.alpha_size:,} parameters is past the limit of {MAX_BOX_WEIGHTS}"
            raise InputError(fault, ". To tune them, use ", LOCAL)

    def ray(self) -> NoReturn:
        raise InputError(
            "this problem has no ray and no default domain: give ", Option("a Box, a Segment or a Slice", "--alpha")
        )

    def objective_of(self, solution: Solution) -> Numbers:
        assert isinstance(solution, GeneralSolution)
        return solution.value


def balancing_scale(tables: Iterable[ExactArray]) -> RationalArray | None:
    """For tables with columns for (1, α): the least size of α at which its terms in one of them match the constants."""
    sizes = [abs(fractions(table)) for table in tables]
    ratios = [size[:, 0].max() / size[:, 1:].max() for size in sizes if size[:, 0].any() and size[:, 1:].any()]
    return np.array([min(ratios)]) if ratios else None
