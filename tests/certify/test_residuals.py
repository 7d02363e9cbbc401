"""Lemma 3.1 of docs/error-analysis.md, through the homotopy's kernel."""

from dataclasses import replace

import numpy as np
import pytest

from pathtrace.certify.residuals import dual_error, sag_energy
from tests.certify.enclosure import assert_encloses, homotopy_state, trials, true_slacks


@pytest.mark.parametrize("z", [None, 0.0, 3.0], ids=["solved", "zero", "wrong"])
def test_slacks_lie_within_their_errors(z):
    for line, rough, pattern, penalty_error in trials(120):
        state, (true, used) = homotopy_state(rough, pattern, penalty_error, z)[0], true_slacks(line, pattern)
        assert_encloses(true, state.slacks[:2, used].T, state.slacks[2:, used].T)


def test_a_residual_that_underflows():
    line, pattern = next(trials(1)).line, np.array([1, 0], dtype=np.int8)
    line = replace(line, weights=line.weights * [[1], [0]])
    state = homotopy_state(line, pattern, z=2.0**-1074)[0]
    assert_encloses(0, state.slacks[1, 0], state.slacks[3, 0])


def test_the_dual_of_a_zero_column_is_exact():
    assert dual_error(0.0, 1e-15, 1.0, 0.0, 0.0) == 0


@pytest.mark.parametrize(("sag", "pushed", "relative"), [(1, 1, 0), (2.0**-30, 0, 2.0**-30), (2.0**-600, 2.0**-600, 0)])
def test_the_energy_of_a_sag(sag, pushed, relative):
    """Q is 1, and the sources have a mass of 1. `pushed` is Q times the sag, as computed."""
    assert_encloses(sag, 0, sag_energy(np.array([sag * pushed]), np.array([sag]), relative))
