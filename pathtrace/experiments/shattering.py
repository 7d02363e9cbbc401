"""Definition 2.1, decided exactly: whether given witnesses α realise all 2^N labellings of N instances.

Instance i is labelled 1 at α if its validation loss there is at least its threshold.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import exact_array, fractions, integers
from pathtrace.domains import Box
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.problems.base import Problem
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.problems.fused_lasso import FusedLasso
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws


@dataclass(frozen=True)
class Verdict:
    """How many labellings the witnesses realise, and the first that they miss. A miss disproves nothing else."""

    labellings: int
    missing: tuple[int, ...] | None

    @property
    def shattered(self) -> bool:
        return self.missing is None

    def __bool__(self) -> bool:
        return self.shattered


def check_shattering(instances: Iterable[Problem], thresholds: object, witnesses: object) -> Verdict:
    """Label elastic-net or fused-lasso `instances` at each row of `witnesses`, in rational arithmetic."""
    instances = list(instances)
    levels = fractions(exact_array(thresholds, "thresholds", ndim=1))
    if not instances or len(instances) != len(levels):
        raise InputError(f"each instance needs one threshold, but there are {len(instances)} and {len(levels)}")
    labels = exact_losses(instances, fractions(exact_array(witnesses, "witnesses", ndim=2))) >= levels
    seen = set(map(tuple, labels.astype(int).tolist()))
    missing = (labelling for labelling in product((0, 1), repeat=len(levels)) if labelling not in seen)
    return Verdict(len(seen), next(missing, None))


def exact_losses(instances: Sequence[Problem], alphas: RationalArray) -> RationalArray:
    """The validation losses as Fractions, one row an α. Instances with the same training data are solved once."""
    solved: dict[str, RationalArray] = {}
    columns = []
    for problem in instances:
        if not isinstance(problem, ElasticNet | FusedLasso):
            raise InputError(f"only an ElasticNet or a FusedLasso has an exact loss, not {type(problem).__name__}")
        training = {name: np.asarray(value).tolist() for name, value in problem.arguments.items() if "_val" not in name}
        key = repr(training)
        if key not in solved:
            solved[key] = exact_solutions(problem, alphas)
        columns.append(_losses(problem, solved[key]))
    return np.column_stack(columns)


def exact_solutions(
    problem: ElasticNet | FusedLasso, alphas: Iterable[Sequence[Fraction] | RationalArray]
) -> RationalArray:
    """θ* as Fractions, one row an α."""
    rows = fractions(list(alphas))
    if isinstance(problem, FusedLasso) and rows.shape[1:] == (problem.alpha_size,) and np.all(rows >= 0):
        return _by_laws(problem, rows)
    return np.array([problem.exact_theta(alpha) for alpha in rows], dtype=object).reshape(-1, problem.sample.size)


def _by_laws(problem: FusedLasso, alphas: RationalArray) -> RationalArray:
    """One α's pattern gives an affine law, which serves every other α at which none of its slacks is negative."""
    program = Frame(problem, Box(0, 1)).program
    assert isinstance(program, BoxProgram)
    laws = AffineLaws(program)
    points, unit = integers(np.insert(alphas, 0, 1, axis=1))
    thetas = np.empty((len(alphas), problem.sample.size), dtype=object)
    waiting = np.arange(len(alphas))
    while len(waiting):
        first, waiting = waiting[0], waiting[1:]
        theta = problem.exact_theta(alphas[first])
        thetas[first] = theta
        z = np.diff(theta) if problem.D is None else fractions(problem.D) @ theta
        pattern = np.pad(np.sign(z).astype(np.int8), (0, len(theta) - len(z)))  # unpenalised entries have no sign
        law = laws(pattern)
        served = np.all(points[waiting] @ law.slacks.T >= 0, axis=1)
        numerators = points[waiting[served]] @ law.z.T
        thetas[waiting[served]] = problem.basis.rational_theta(numerators) / (unit * law.denominator)
        waiting = waiting[~served]
    return thetas


def _losses(problem: ElasticNet | FusedLasso, thetas: RationalArray) -> RationalArray:
    """Half the squared error on the validation data at each θ. For the elastic net it is a mean over the rows."""
    sample = problem.sample
    b = fractions(problem.validation.b)
    A_val = problem.validation.A
    A = fractions(np.eye(len(b)) if A_val is None else A_val.toarray())
    if sample.intercept:
        rows, targets, weights = sample.training
        shares = fractions(np.ones(len(targets)) if weights is None else weights) / sample.mass
        A, b = A - shares @ fractions(rows.toarray()), b - shares @ fractions(targets)
    system, unit = integers(np.column_stack([A, -b]))
    points = (integers(np.append(theta, 1)) for theta in thetas)
    divisor = 2 * unit**2 * (len(b) if isinstance(problem, ElasticNet) else 1)
    return np.array([Fraction(((system @ point) ** 2).sum(), divisor * scale**2) for point, scale in points])
