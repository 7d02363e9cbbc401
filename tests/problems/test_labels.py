"""Labelled arguments are matched by name or refused, and a large sparse argument is refused before it is made dense."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import pathtrace as pt

X = pd.DataFrame({"a": [1, 0, 2], "b": [0, 1, 1]}, index=list("pqr"))
y = pd.Series([1, 2, 3], index=X.index)
by_column = pd.Series({"a": 0, "b": 1})
H = pd.DataFrame([[2, 1], [1, 3]], index=X.columns, columns=X.columns)
NET = {"A": X, "b": y, "A_val": X, "b_val": y, "sample_weight": y, "l1_weights": by_column}
SIGNAL = {"A": None, "b": y, "b_val": y, "sample_weight": y, "D": X.T}

# A problem, its arguments, and the argument and axis whose labels are changed.
CASES = [
    *((pt.ElasticNet, NET, name, 0) for name in ("b", "b_val", "sample_weight", "l1_weights")),
    (pt.ElasticNet, NET, "A_val", 1),
    (pt.ElasticNet, NET | {"b": y.to_frame()}, "b", 0),
    (pt.ElasticNet, NET | {"A": X.to_numpy()}, "sample_weight", 0),
    (pt.FusedLasso, {"A": X, "b": y, "D": H}, "D", 1),
    (pt.FusedLasso, SIGNAL, "D", 1),
    (pt.FusedLasso, SIGNAL, "sample_weight", 0),
    (pt.GroupLasso, {"A": X, "b": y, "groups": by_column}, "groups", 0),
    (pt.BoxQP, {"H": H, "z0": by_column}, "z0", 0),
]


def assert_same_problem(found, expected):
    for name, value in expected.arguments.items():
        assert_array_equal(found.arguments[name], value)


def plain(arguments):
    return {name: None if value is None else np.asarray(value) for name, value in arguments.items()}


def test_the_right_values():
    assert pt.ElasticNet(X, y, X[["b", "a"]], y).loss((0.1, 0.1)) == pytest.approx(0.1212, abs=1e-4)
    assert_allclose(pt.ElasticNet(X, y, l1_weights=by_column[::-1]).solve((0.3, 0)), [0.967, 1.083], atol=1e-3)


@pytest.mark.parametrize(
    ("problem", "arguments", "name", "axis"),
    [*CASES, (pt.FusedLasso, SIGNAL, "b_val", 0), (pt.BoxQP, {"H": H, "z0": by_column}, "H", 0)],
)
def test_another_order_is_aligned(problem, arguments, name, axis):
    value = arguments[name]
    rolled = value.take(np.roll(np.arange(value.shape[axis]), 1), axis=axis)
    assert_same_problem(problem(**arguments | {name: rolled}), problem(**plain(arguments)))


@pytest.mark.parametrize(("problem", "arguments", "name", "axis"), CASES)
def test_other_names_are_refused_and_default_ones_go_by_position(problem, arguments, name, axis):
    value = arguments[name]
    with pytest.raises(pt.InputError, match=rf"of {name} \('x'.* disagree"):
        problem(**arguments | {name: value.set_axis(["x", *value.axes[axis][1:]], axis=axis)})
    unnamed = value.set_axis(range(value.shape[axis]), axis=axis)
    assert_same_problem(problem(**arguments | {name: unnamed}), problem(**plain(arguments)))


def test_an_order_that_could_be_read_two_ways_is_refused():
    with pytest.raises(pt.InputError, match=r"\(2, 1, 0\).*\(0, 1, 2\)"):
        pt.ElasticNet(X.reset_index(drop=True), y.reset_index(drop=True)[::-1])
    with pytest.raises(pt.InputError, match="disagree"):
        pt.ElasticNet(X.set_axis(list("ppq")), y.set_axis(list("pqp")))
    assert_same_problem(pt.ElasticNet(X.set_axis(list("ppq")), y.set_axis(list("ppq"))), pt.ElasticNet(X, y))


def test_a_second_signal_may_have_other_times():
    assert_same_problem(pt.FusedLasso(None, y, b_val=y.set_axis(list("stu"))), pt.FusedLasso(None, y, b_val=y))


def test_the_group_lasso_reads_names_everywhere():
    problem = pt.GroupLasso(X, y, groups={"b": "u", "a": "v"})
    theta = problem.solve(pd.Series({"v": 1, "u": 3}))
    assert_array_equal(theta, pt.GroupLasso(X, y, groups=["v", "u"]).solve([3, 1]))
    assert problem.duality_gap([3, 1], pd.Series(theta, X.columns)[::-1]) == problem.duality_gap([3, 1], theta)


@pytest.mark.parametrize(
    ("problem", "arguments", "name"),
    [
        *((pt.ElasticNet, NET, name) for name in NET if name not in ("A", "A_val")),
        (pt.FusedLasso, SIGNAL, "b"),
        (pt.GroupLasso, {"A": X, "b": y}, "groups"),
        *((pt.BoxQP, {"H": H, "z0": by_column}, name) for name in ("H", "z0")),
    ],
)
def test_a_large_sparse_argument_is_refused(problem, arguments, name):
    with pytest.raises(pt.InputError, match=f"^{name} is sparse.* limit of 268,435,456"):
        problem(**arguments | {name: sparse.eye(10**6, 10**4)})


@pytest.mark.parametrize("problem", [pt.FusedLasso, partial(pt.GroupLasso, groups=range(10**4))])
def test_a_large_sparse_matrix_is_refused_where_it_must_be_dense(problem):
    with pytest.raises(pt.InputError, match=r"^A is sparse.* limit of 268,435,456"):
        problem(sparse.eye(10**5, 10**4), np.ones(10**5)).solve(1)


def test_a_large_sparse_frame_is_refused():
    with pytest.raises(pt.InputError, match="A is sparse"):
        pt.ElasticNet(pd.DataFrame.sparse.from_spmatrix(sparse.eye(10**7, 100, dtype=int)), y)
