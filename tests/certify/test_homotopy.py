"""Lemmas 3.2 to 3.5 of docs/error-analysis.md."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.homotopy import affine_error, root_error
from pathtrace.engines.line import kernels
from pathtrace.programs.box import BoxProgram
from tests.certify.enclosure import U, assert_encloses, form_of, homotopy_state, trials, true_slacks


def is_trusted(Q, rounded_Q, error):
    """Whether floats accept the factor of a block of unpenalised entries, which have no slack to fail."""
    zeros = np.zeros(len(Q))
    line = BoxProgram(form_of(Q, zeros, rounded_Q, zeros, error), *map(fractions, ([[0], [0]], [0, 0], [0], [1])))
    return homotopy_state(line, zeros.astype(np.int8))[1]


def test_a_singular_block_is_not_hidden_by_its_errors():
    Q, error = np.ones((2, 2)), 2.0**-20
    assert not is_trusted(Q, Q + error * np.array([[1, -1], [-1, 1]]), error)
    assert is_trusted(np.eye(2), np.eye(2), error)


def test_a_singular_block_is_not_hidden_by_a_pivot_of_either_sign():
    for A in np.random.default_rng(0).integers(-9, 10, (30, 2, 3)) / 16:
        assert not is_trusted(A.T @ A, A.T @ A, 0.0)


@pytest.mark.parametrize("z", [None, 0.0], ids=["solved", "zero"])
def test_slacks_lie_within_their_errors_before_and_after_sharpening(z):
    sharpened = 0
    for line, rough, pattern, penalty_error in trials(150):
        state, (true, used) = homotopy_state(rough, pattern, penalty_error, z)[0], true_slacks(line, pattern)
        assert_encloses(true, state.slacks[:2, used].T, state.slacks[2:, used].T)
        crude, form = state.slacks.copy(), line.form.rounded
        with np.errstate(all="ignore"):
            outcome = kernels.advance(state, form.whole(), -1, np.empty((1, 4)), kernels.trail_for(0, 0))
        if outcome != kernels.PAUSED:
            sharpened += (state.slacks[2:] < crude[2:]).any()
            assert_encloses(true, state.slacks[:2, used].T, state.slacks[2:, used].T)
    assert sharpened or z is None


@pytest.mark.parametrize(("a_error", "b_error"), [(0, 0), (1e-3, 0), (0, 1e-3)])
def test_an_affine_function(a_error, b_error):
    a, b, tau = -1.0, 1 / 3, 3 * (1 + Fraction(U) / 2)
    true = Fraction(a) + Fraction(a_error) + tau * (Fraction(b) + Fraction(b_error))
    assert_encloses(true, a + float(tau) * b, affine_error(a, b, a_error, b_error, float(tau)))


@pytest.mark.parametrize(("a", "a_error", "b_error"), [(-1, 0, 0), (-1, 0.5, 0), (-1, 0, 1.4), (-(2.0**-1070), 0, 0)])
def test_a_root(a, a_error, b_error):
    for up, over in product((-1, 1), repeat=2):
        true = -(Fraction(a) + up * Fraction(a_error)) / (3 + over * Fraction(b_error))
        assert_encloses(true, -a / 3, root_error(-a / 3, 3.0, a_error, b_error))
