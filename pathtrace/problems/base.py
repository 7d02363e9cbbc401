"""The interface of a problem. Nothing outside this package asks which problem it has."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from pathtrace import methods
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Data, exact_array, floats, fractions
from pathtrace.bounds.counts import KnownCeilings
from pathtrace.certify.balls import OF_NUMBER, OF_VECTOR
from pathtrace.domains import Domain, Segment
from pathtrace.errors import InputError, naming
from pathtrace.problems.basis import Basis
from pathtrace.problems.losses import GivenLoss, loss_from
from pathtrace.problems.residuals import Residuals
from pathtrace.problems.sample import Sample, Validation
from pathtrace.programs.base import Program
from pathtrace.programs.solutions import Numbers, Reader, Solution


@dataclass(frozen=True)
class Notation:
    """What plots call things."""

    support: str = r"non-zero entries of $\theta$"
    curves: str = r"coefficients $\theta_j$"
    tightness: str = r"dual $u_j / \alpha_j$"
    curve_names: Sequence[str] | None = None
    """Set where the curves are not the entries of θ."""
    is_ordered: bool = False
    """Whether the entries have an order, as a signal's do, so that colour can show their place."""
    dual_is_by_column: bool = True


class Problem(ABC):
    """A family of minimisations with a parameter α. `class Mine(Problem, kind="mine")` gives one its name in files."""

    kinds: ClassVar[dict[str, type["Problem"]]] = {}
    kind: ClassVar[str]
    numerical: ClassVar[bool] = False
    """Whether it is solved in floats, with no proof."""
    survey_domain: ClassVar[Domain | None] = None
    """Where a survey counts it, unless told otherwise. None is each instance's default domain."""
    has_common_weight: ClassVar[bool] = True
    """Whether one number may stand for all of α."""
    is_penalised: ClassVar[bool] = True
    """Whether it is least squares plus penalties that α weighs. Its least objective is then concave, and rises."""

    may_be_infeasible = False
    """Whether it has constraints that some α could make impossible."""
    only_weighs_terms = False
    """Whether α is known only to multiply terms of the objective. The least objective is then concave."""
    alpha_signs: ExactArray | int = 1
    """1 where an entry of α cannot be negative, −1 where it cannot be positive, and otherwise 0."""
    arguments: dict[str, object]
    """What the constructor needs to make it again: exact arrays, None, and what JSON can hold."""
    alpha_size: int
    theta_size: int
    pattern_size: int
    """The number of signs that users see. They are the first entries of the program's pattern."""
    sample: Sample | None = None
    """The training data, for a problem that fits any."""
    alpha_names: tuple[str, ...] | None = None
    """What the user calls each entry of α, for the axes of plots. An entry without a name has an empty one."""
    notation = Notation()
    basis = Basis()
    """How θ comes from the program's variables."""

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls.kind, Problem.kinds[kind] = kind, cls

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """Those of θ's entries, where the data came with any."""
        return None if self.sample is None else self.sample.names

    def known_arguments(self) -> Iterator[dict[str, object]]:
        """Its `arguments`, and then any that it had in earlier releases, by which their journals know it."""
        yield self.arguments

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), **self.arguments), (), {"names": self.names, "alpha_names": self.alpha_names}

    @abstractmethod
    def program(self, alphas: RationalArray, lo: RationalArray, hi: RationalArray) -> Program:
        """What an engine takes, for α = (1, t) @ alphas and lo ≤ t ≤ hi. A single column is a common weight."""

    def checked_alpha(self, alpha: Data) -> ExactArray:
        """One alpha as an exact vector, with a single entry for a common weight."""
        values = exact_array(alpha, "alpha")
        if values.shape not in ((), (self.alpha_size,)):
            raise InputError(f"alpha needs {self.alpha_size} entries, but has shape {values.shape}")
        self.require_signs(values, values)
        return values.reshape(-1)

    def program_at(self, alpha: Data) -> Program:
        """The program at one alpha, which has no coordinates."""
        return self.program(fractions(self.checked_alpha(alpha))[None], fractions([]), fractions([]))

    def require_signs(self, least: ExactArray, most: ExactArray) -> None:
        """Refuse an α whose entries range so far."""
        if np.any((self.alpha_signs > 0) & (least < 0)):
            raise InputError(f"weights cannot be negative, but alpha reaches {floats(least)}")
        if np.any((self.alpha_signs < 0) & (most > 0)):
            raise InputError(
                f"a parameter that is declared nonpos cannot be positive, but alpha reaches {floats(most)}"
            )

    def default_domain(self) -> Domain:
        return self.ray()

    def require_box(self) -> None:  # noqa: B027
        """Refuse a box whose map could not be held in memory."""

    def require_dimension(self, dimension: int) -> None:  # noqa: B027
        """Refuse to map a domain of so many dimensions."""

    def require_common_weight(self) -> None:
        if not self.has_common_weight:
            names = ", ".join(f"alpha{k + 1}" for k in range(self.alpha_size))
            wanted = f"pairs ({names})" if self.alpha_size == 2 else f"all {self.alpha_size} entries of alpha"
            raise InputError(f"the {self.kind.replace('_', ' ')} needs {wanted}, not one common weight")

    @property
    def alpha_max(self) -> float:
        """The least common weight that gives the null model."""
        raise InputError(f"a {type(self).__name__} has no null model")

    def alpha_scales(self) -> RationalArray | None:
        """About how large each entry of α must be to change the solution, if the data say. One may stand for all."""
        return None

    def ceilings(self, alphas: RationalArray) -> KnownCeilings:
        """What bounds the counts of every instance like this one, for α = (1, t) @ alphas. By default, nothing."""
        return KnownCeilings({}, {})

    def is_null_at(self, alpha: ExactArray) -> bool:
        """Whether the null model is known to hold at an exact alpha."""
        return False

    @abstractmethod
    def ray(self) -> Segment:
        """The usual path: one common weight, from above `alpha_max` down to 0."""

    def solve(self, alpha: Data) -> FloatArray:
        """θ* at one alpha, without tracing."""
        with naming(self.names):
            return self.answer(alpha, self.theta_of, OF_VECTOR)

    def loss(self, alpha: Data, loss: GivenLoss = "squared", clip: float | None = None) -> float:
        """The validation loss at one alpha, without tracing. `loss` and `clip` are as for `tune`."""
        chosen = loss_from(loss, clip)
        with naming(self.names):
            return float(chosen.clipped(self.answer(alpha, chosen.reader(self), OF_NUMBER))[0])

    def answer(self, alpha: Data, read: Reader, tolerance: float) -> FloatArray:
        """What is read from the solution at one alpha."""
        return methods.answer_alone(self.program_at(alpha), read, tolerance)

    def exact_theta(self, alpha: Data) -> RationalArray:
        """θ* at one alpha, as `Fraction`s."""
        return methods.theta_alone(self.program_at(alpha))

    def loss_share(self, rows: Fraction) -> Fraction:
        """The validation loss over its sum of squares, for so many rows."""
        return Fraction(1, 2)

    @cached_property
    def residuals(self) -> Residuals:
        return Residuals(self.sample)

    @property
    def has_intercept(self) -> bool:
        return self.sample is not None and self.sample.intercept

    @property
    def takes_validation(self) -> bool:
        """Whether this kind of problem can be given validation data."""
        return self.sample is not None

    def find_validation(self) -> Validation | None:
        """The validation data, if any were given."""
        return None if self.sample is None else self.sample.validation

    @property
    def validation(self) -> Validation:
        """The validation data, which a loss needs."""
        if not self.takes_validation:
            raise InputError(f"a {type(self).__name__} has no validation data, and so no loss")
        if (found := self.find_validation()) is None:
            raise InputError("the loss needs validation data: give A_val and b_val")
        return found

    # Each of these is a `Reader`. It is written once, for balls of floats and for exact numbers.

    def theta_of(self, solution: Solution) -> Numbers:
        return solution.theta(self.basis.theta)

    def dual_of(self, solution: Solution) -> Numbers:
        return solution.u

    def intercept_of(self, solution: Solution) -> Numbers:
        return self.residuals.intercept(self.theta_of(solution))

    def loss_of(self, solution: Solution) -> Numbers:
        share = self.loss_share(Fraction(len(self.validation.b)))
        residuals = self.residuals.validation_residuals(self.validation, self.theta_of(solution))
        return (residuals * residuals).sum() * solution.of([share])

    def objective_of(self, solution: Solution) -> Numbers:
        return self.residuals.training_squares(self.theta_of(solution)) * solution.of([0.5]) + solution.penalty

    def intercept_at(self, theta: ExactArray) -> float:
        """The intercept that goes with one θ."""
        return float(self.residuals.intercept(Quotient.of(theta[None])).nearest()[0, 0])

    def contrasts(self) -> FloatArray:
        """For a signal, combinations of its points that have the noise's variance, and little of the signal."""
        return np.zeros(0)

    def statement(self) -> tuple[str, Mapping[str, object]]:
        """The raw data from which the verifier starts, and the name of the way in which it is to read them."""
        sparse = {name: value for name, value in self.arguments.items() if hasattr(value, "toarray")}
        return self.kind, self.arguments | {name: exact_array(value, name) for name, value in sparse.items()}

    def curves(self, theta: FloatArray) -> FloatArray:
        """What a path's plot draws, for each row of θ."""
        return theta

    def tightness(self, dual: FloatArray, alphas: FloatArray) -> tuple[FloatArray, FloatArray]:
        """What the dual's plot draws, and the bounds that it is divided by."""
        return dual, alphas

    @property
    def query_cost(self) -> int:
        """About how many operations θ takes at one point, which tells a plot how many points it can afford."""
        return self.theta_size**3 // 64
