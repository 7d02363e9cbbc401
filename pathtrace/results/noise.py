"""Estimates of the noise's standard deviation σ, for the criteria that need one."""

from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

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
from pathtrace.problems.sample import Sample

_PLAUSIBLE = 3.5
# The median size of normal noise with σ = 1.
_MEDIAN_SIZE = NormalDist().inv_cdf(3 / 4)


class Noise(NamedTuple):
    """σ, and words for how it was estimated."""

    sigma: float
    source: str


def estimate_noise(problem: Problem) -> Noise:
    """From the residuals of least squares, or for a signal from its differences."""
    assert problem.sample is not None
    if problem.sample.design is not None:
        return _from_least_squares(problem.sample)
    contrasts = problem.contrasts()
    if not len(contrasts):
        raise _unknown("the fit can follow every point")
    sigma = float(np.median(np.abs(contrasts))) / _MEDIAN_SIZE
    return _required(sigma, "the median size of the penalised differences of the signal")


def _required(sigma: float, source: str) -> Noise:
    if not 0 < sigma < np.inf:
        raise _unknown(f"{source} gives {sigma:g}")
    return Noise(sigma, source)


def tied_noise(problem: Problem) -> Noise:
    """For a signal whose readings may be tied."""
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
    sigma = float(np.median(sizes)) / _MEDIAN_SIZE
    if sigma == 0:
        sigma = float(sizes[np.searchsorted(sizes, 0, "right")])
    count = 0
    while True:
        within = int(np.searchsorted(sizes, _PLAUSIBLE * sigma, "right"))
        if within <= count:
            return sigma
        count = within
        sigma = _root_mean_square(sizes[:count])


def _root_mean_square(sizes: FloatArray) -> float:
    """Of sizes in rising order. Dividing by the largest keeps the squares from overflowing."""
    largest = float(sizes[-1])
    return largest * float(np.sqrt(np.mean((sizes / largest) ** 2))) if largest < np.inf else largest


def _from_least_squares(sample: Sample) -> Noise:
    """A column that depends on others changes no residual, and is left out."""
    assert sample.design is not None
    A = sample.design.toarray()
    while A.size:
        full = ElasticNet(A, sample.b, intercept=sample.intercept, sample_weight=sample.sample_weight)
        try:
            squares = _least_squares(full)
        except NotUniqueError as error:
            A = np.delete(A, error.columns[-1], axis=1)
            continue
        freedom = sample.mass - A.shape[1] - sample.intercept
        if freedom <= 0:
            break
        total = Fraction(squares.item()) if is_moderate(squares).all() else _exact_least_squares(full)
        sigma = nearest_float(rounded_root(total / freedom))
        return _required(sigma, f"the least-squares residuals, on {float(freedom):g} degrees of freedom")
    raise _unknown("least squares leaves no degree of freedom")


def _least_squares(problem: ElasticNet) -> FloatArray:
    """The sum of the squared residuals with no penalty, as a vector of one entry.

    It may have overflowed, or lost its digits.
    """
    return problem.answer((0, 0), lambda solution: problem.residuals.training_squares(solution.z), OF_NUMBER)


def _exact_least_squares(problem: ElasticNet) -> Fraction:
    theta = Quotient.of(problem.exact_theta((0, 0))[None])
    squares = problem.residuals.training_squares(theta)
    return Fraction(squares.numerators[0, 0], squares.denominator)


def _unknown(reason: str) -> InputError:
    return InputError(f"the noise cannot be estimated, because {reason}: give ", Option("sigma=", "--sigma"))
