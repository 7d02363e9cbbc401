from itertools import pairwise

import numpy as np
import pytest

from pathtrace.engines.continuation.path import follow
from pathtrace.programs.group_solver import GroupForm
from pathtrace.programs.groups import rim


def is_optimal_pattern(form, alpha, pattern):
    """Whether a proximal-gradient solve, which shares nothing with the engine, finds just these groups."""
    theta = ahead = np.zeros(len(form.c))
    step = 1 / np.linalg.norm(form.Q, 2)
    for _ in range(20_000):
        moved = ahead + step * (form.c - form.Q @ ahead)
        lengths = np.sqrt(np.bincount(form.group, moved**2))
        new = moved * (np.maximum(lengths - step * alpha, 0) / np.maximum(lengths, 1e-300))[form.group]
        if np.abs(new - ahead).max() <= 1e-13 * np.abs(new).max():
            break
        theta, ahead = new, new + 0.9 * (new - theta) * ((ahead - new) @ (new - theta) <= 0)
    return tuple(np.bincount(form.group, new**2) > 0) == pattern


@pytest.mark.parametrize("seed", range(6))
def test_the_pattern_changes_at_each_knot_and_only_there(seed):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(5), rng.integers(1, 4, 5))
    A = rng.standard_normal((len(group) + (6 if seed % 2 else -2), len(group)))
    form = GroupForm(2 * A.T @ A, 2 * A.T @ rng.standard_normal(len(A)), group)
    start, end = form.norms(form.c) * (rng.random((2, 5)) * [[1], [0.1]] + [[0.5], [0.02]])
    path = follow(form, start, end, rim(seed % 2))
    assert len(path.patterns) > 1
    for (low, high), pattern in zip(pairwise(path.breaks), path.patterns, strict=True):
        for t in np.linspace(low + 1e-7, high - 1e-7, 5):
            assert is_optimal_pattern(form, start + t * (end - start), pattern)


def test_ties_are_one_knot_and_an_end_is_none():
    form = GroupForm(2 * np.eye(5), 2 * np.array([3.0, 4, 5, 0, 10]), np.array([0, 0, 1, 1, 2]))
    path = follow(form, np.full(3, 20.0), np.zeros(3), rim(True))
    assert path.patterns == ((0, 0, 1), (1, 1, 1))
    assert path.breaks == pytest.approx([0, 0.5, 1], rel=1e-12)


def test_a_group_that_is_tight_throughout_stays_idle():
    """With θ₁ = 2 − α/2, the second correlation is 4 − 2θ₁ = α."""
    form = GroupForm(2 * np.array([[1.0, 1], [1, 2]]), np.array([4.0, 4]), np.arange(2))
    path = follow(form, np.full(2, 5.0), np.zeros(2), rim(True))
    assert path.patterns == ((0, 0), (1, 0))


def test_a_brief_exit_is_found():
    """Group 1 is idle only while its weight is above ‖v‖ = √(α₀² + 1), a hyperbola that the segment barely cuts."""
    Q = np.array([[1.0, 1, 0], [1, 2, 0], [0, 0, 1]])
    form, depth = GroupForm(Q, np.array([10.0, 10, 1]), np.array([0, 1, 1])), 1e-8
    start, end = (np.array([a, 0.6 * a + 0.8 + depth]) for a in (0.5, 1.3))
    path = follow(form, start, end, rim(True))
    assert path.patterns == ((1, 1), (1, 0), (1, 1))
    roots = np.sort(np.roots([0.64, -1.2 * (0.8 + depth), 1 - (0.8 + depth) ** 2]))
    # The margin's slope at these knots is 1e-4, and magnifies its rounding error that much.
    assert path.breaks[1:3] == pytest.approx((roots - 0.5) / 0.8, rel=1e-6)


def test_a_tie_among_tiny_weights_is_one_knot():
    """Both groups enter at α = 2⁻²⁰, but the first one's correlation is a difference of large numbers."""
    Q, small = np.array([[2.0, 0, 1], [0, 1, 0], [1, 0, 1]]), 2.0**-20
    form = GroupForm(Q, np.array([1 + small, small, 1]), np.arange(3))
    path = follow(form, np.array([3 * small, 3 * small, 0]), np.zeros(3), rim(True))
    assert path.patterns == ((0, 0, 0), (1, 1, 0))
