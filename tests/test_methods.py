"""The choice of an engine."""

import numpy as np
import pytest

import pathtrace as pt
from pathtrace import methods

draw = np.random.default_rng(0).standard_normal
A, b = draw((4, 9)), draw(4)


@pytest.fixture
def traces(monkeypatch):
    """Whether each call of the line's engine was exact."""
    calls, engine = [], methods.trace_line
    monkeypatch.setattr(methods, "trace_line", lambda program, run: calls.append(run.exact) or engine(program, run))
    return calls


def wide_path(min_norm, **options):
    problem = pt.ElasticNet(A, b, min_norm=min_norm)
    return pt.trace(problem, problem.ray(), **options)


def test_a_path_that_showed_the_minimiser_unique_is_not_traced_again(traces):
    part = wide_path(min_norm=True)
    assert traces == [False]
    plain = wide_path(min_norm=False)
    assert (part.knots.tolist(), part.steps) == (plain.knots.tolist(), plain.steps)


def test_that_path_does_not_stand_in_for_an_exact_one(traces):
    wide_path(min_norm=True, exact=True)
    assert traces == [False, True]


def test_that_path_keeps_to_the_budget():
    count = len(wide_path(min_norm=True))
    assert len(wide_path(min_norm=True, max_regions=count)) == count
    with pytest.raises(pt.BudgetError) as caught:
        wide_path(min_norm=True, max_regions=count - 1)
    assert len(caught.value.partition) == count - 1
