"""Estimates of the noise's standard deviation σ, for the criteria that need one."""

from fractions import Fraction
from statistics import NormalDist

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.certify.balls import OF_NUMBER
from pathtrace.certify.model import is_moderate
from pathtrace.errors import InputError, NotUniqueError, Option
from pathtrace.problems.base import Problem
from pathtrace.problems.deviations import rounded_root
from pathtrace.problems.elastic_net import ElasticNet

_PLAUSIBLE = 3.5


def estimate_noise(problem: Problem) -> tuple[float, str]:
    """σ, and words for how it was estimated."""
    assert problem.sample is not None
    if problem.sample.A is not None:
        sigma, source = _from_least_squares(problem)
    elif len(contrasts := problem.contrasts()):
        sigma = float(np.median(np.abs(contrasts))) / NormalDist().inv_cdf(0.75)
        source = "the median size of the penalised differences of the signal"
    else:
        raise _unknown("the fit can follow every point")
    return _required(sigma, source)


def _required(sigma: float, source: str) -> tuple[float, str]:
    if not 0 < sigma < np.inf:
        raise _unknown(f"{source} gives {sigma:g}")
    return sigma, source


def tied_noise(problem: Problem) -> tuple[float, str]:
    """σ for a signal whose readings may be tied, and words for how it was estimated."""
    sigma = _trimmed_deviation(problem.contrasts())
    return _required(sigma, "the root mean square of the signal's differences, less those too large for noise")


def _trimmed_deviation(contrasts: FloatArray) -> float:
    """The root mean square of the contrasts that noise can explain. Unlike a median, it suits tied readings.

    It starts from the median size, or if that is 0 from the least size above 0. It takes in what lies within
    `_PLAUSIBLE` deviations, until that adds nothing.
    """
    sizes = np.sort(np.abs(contrasts))
    if not sizes.any():
        return 0.0
    sigma = float(np.median(sizes)) / NormalDist().inv_cdf(0.75) or float(sizes[np.searchsorted(sizes, 0, "right")])
    count = 0
    while (within := int(np.searchsorted(sizes, _PLAUSIBLE * sigma, "right"))) > count:
        count, largest = within, float(sizes[within - 1])
        sigma = largest * float(np.sqrt(np.mean((sizes[:count] / largest) ** 2))) if largest < np.inf else largest
    return sigma


def _from_least_squares(problem: Problem) -> tuple[float, str]:
    """A column that depends on others changes no residual, and is left out."""
    sample = problem.sample
    assert sample is not None and sample.A is not None
    A = sample.A
    while A.size:
        full = ElasticNet(A, sample.b, intercept=sample.intercept, sample_weight=sample.sample_weight)
        left = sample.mass - A.shape[1] - sample.intercept
        try:
            squares = full.answer((0, 0), lambda solution: full.residuals.training_squares(solution.z), OF_NUMBER)  # noqa: B023
        except NotUniqueError as error:
            A = np.delete(A, error.columns[-1], axis=1)
            continue
        if left <= 0:
            break
        if is_moderate(squares[0]):
            total = Fraction(squares[0])
        else:  # it may have overflowed, or lost its digits
            exact = full.residuals.training_squares(Quotient.of(full.exact_theta((0, 0))[None]))
            total = Fraction(exact.numerators[0, 0], exact.denominator)
        return nearest_float(
            rounded_root(total / left)
        ), f"the least-squares residuals, on {float(left):g} degrees of freedom"
    raise _unknown("least squares leaves no degree of freedom")


def _unknown(reason: str) -> InputError:
    return InputError(f"the noise cannot be estimated, because {reason}: give ", Option("sigma=", "--sigma"))
