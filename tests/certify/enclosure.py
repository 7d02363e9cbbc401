"""What the enclosure tests share: exact comparison, and forms whose errors are as large as they say."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.engines.line import kernels as homotopy_kernels
from pathtrace.engines.line.floats import FloatSteps
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws
from pathtrace.programs.form import ExactForm, Form, RoundedForm

# Half the spacing of floats above 1: the most that one rounding can lose.
U = 2.0**-53


def assert_encloses(true, computed, radius):
    assert np.isfinite(radius).all()
    assert np.all(abs(fractions(true) - fractions(computed)) <= fractions(radius))


def assert_columns_enclose(true, computed, radii):
    assert np.isfinite(radii).all()
    assert np.all(((true - fractions(computed)) ** 2).sum(axis=0) <= fractions(radii) ** 2)


def form_of(Q, c, rounded_Q, rounded_c, error):
    """A form with unit ridge and profile, whose floats are the given ones."""
    size = len(c)
    numerators, unit = integers(np.vstack([Q, c]))
    exact = ExactForm(
        numerators.__getitem__, np.diagonal(numerators), numerators[-1], *np.full((2, size), unit, object), unit
    )
    ones, exponents = np.ones(size), np.zeros(size, dtype=int)
    rounded = RoundedForm(
        rounded_Q.__getitem__, np.diagonal(rounded_Q).copy(), rounded_c, ones, ones, exponents, 0, error
    )
    return Form(lambda: exact, lambda: rounded, np.ones(size, dtype=bool), size)


class Trial(NamedTuple):
    """A line of weights and a pattern. `rough` is the same line with each weight off by `penalty_error`."""

    line: BoxProgram
    rough: BoxProgram
    pattern: np.ndarray
    penalty_error: float


def trials(count, rho=0):
    """Pairs of entries, often nearly dependent, in which every datum is off by all of its error, or by nothing."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        error, penalty_error = rng.choice([0, 2.0**-20], 2)
        cosine = rng.choice([0, 0.3, 1 - 2.0**-14])
        Q, c = np.array([[1, cosine], [cosine, 1]]) / 4, rng.uniform(0, 0.25, 2) * rng.integers(2)
        up, across, load, weight = rng.choice([-1, 1], 4)
        rounded_Q = Q + error / 4 * np.array([[up, across], [across, up]])
        form = form_of(Q, c, rounded_Q, c + error / 2 * load, error)
        weights = fractions(rng.uniform(1, 2, (2, 1)) * rng.choice([2.0**-10, 1, 2.0**10]))
        lines = (
            BoxProgram(form, weights * (1 + Fraction(off)), fractions([rho, 0]), fractions([0]), fractions([1]))
            for off in (0, weight * penalty_error * 0.99)
        )
        yield Trial(*lines, np.array([[0, 0], [1, 0], [1, 1], [1, -1]], dtype=np.int8)[rng.integers(4)], penalty_error)


def true_slacks(line, pattern):
    """The slacks a + τb that the pattern uses, and which those are."""
    law, used = AffineLaws(line)(pattern), np.column_stack([np.ones(len(pattern), bool), pattern == 0]).ravel()
    units = np.repeat(np.where(pattern, 1, np.array(line.form.exact.unit, dtype=object)), 2)
    return (law.slacks * Fraction(1, law.denominator) / units[:, None])[used], used


def homotopy_state(line, pattern, penalty_error=0.0, z=None):
    """The homotopy's state at a pattern, with its slacks measured. The solution can be replaced by any other."""
    state, Q = FloatSteps(line, pattern).state._replace(penalty_error=penalty_error), line.form.rounded.whole()
    with np.errstate(all="ignore"):
        homotopy_kernels.restart(state, Q)
        if z is not None:
            state.z[:] = z
        return state, homotopy_kernels.holds_at(state, Q, 1.0)
