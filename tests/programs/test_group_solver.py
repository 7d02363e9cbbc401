import numpy as np
import pytest

from pathtrace.programs.group_solver import GroupForm, interchangeable, minimise


def form_of(A, b, group):
    return GroupForm(2 * A.T @ A, 2 * A.T @ b, np.array(group))


def test_slopes_are_derivatives():
    rng = np.random.default_rng(0)
    form = form_of(rng.standard_normal((9, 7)), rng.standard_normal(9), [0, 0, 1, 2, 2, 2, 3])
    alpha, change, h = np.array([1.0, 30.0, 0.5, 0.0]), np.array([1.0, -2.0, 0.3, 0.0]), 1e-5
    before, here, after = (minimise(form, alpha + step * change) for step in (-h, 0, h))
    assert here.active.tolist() == [True, False, True, False]
    radii, v = here.slopes(change)
    assert radii == pytest.approx((after.radii - before.radii) / (2 * h), rel=1e-6)
    assert v == pytest.approx((after.v - before.v) / (2 * h), rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("alpha", "groups"),
    [([1, 1, 1], [0, 1]), ([1, 2, 1], []), ([4, 4, 1], []), ([9, 9, 9], [])],
    ids=["twins share their weight", "one twin is cheaper", "both are tight but must stay zero", "nothing is active"],
)
def test_twin_columns(alpha, groups):
    form = form_of(np.array([[1.0, 1, 0], [0, 0, 1]]), np.array([2.0, 3]), [0, 1, 2])
    assert interchangeable(minimise(form, np.array(alpha, dtype=float))) == groups


def test_an_idle_twin_could_take_over():
    form = form_of(np.array([[1.0, 1]]), np.array([2.0]), [0, 1])
    point = minimise(form, np.ones(2), np.array([1.5, 0]))
    assert point.active.tolist() == [True, False]
    assert interchangeable(point) == [0, 1]
