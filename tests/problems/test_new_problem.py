"""A problem that is defined in one file, outside the package, gets all that the built-in ones have."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from pathtrace.plotting.style import new_figure
from pathtrace.problems.base import Problem
from tests.block_lasso import BlockLasso

BLOCKS = [0, 1, 1, 0]
DOMAINS = {"ray": None, "box": pt.Box(0, 30), "slice": pt.Slice([1, 0], [[1, 1], [0, 2]], 0, 9)}


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((2, 9, 4))
    b = A @ [2, 0, -1, 0.3] + rng.standard_normal((2, 9))
    return A[0], b[0], A[1], b[1]


@pytest.fixture(scope="module", params=DOMAINS)
def part(request, data):
    return pt.trace(BlockLasso(*data, blocks=BLOCKS), DOMAINS[request.param])


def test_it_has_the_regions_of_the_same_problem_written_with_a_built_in_one(data):
    ours = pt.trace(BlockLasso(*data, blocks=BLOCKS), pt.Box(0, 30))
    theirs = pt.trace(pt.FusedLasso(*data, D=np.eye(4)), pt.Slice(0, np.eye(2)[:, BLOCKS], 0, 30))
    assert len(ours) > 5 and ours.complexity() == theirs.complexity()
    assert [region.signs for region in ours] == [region.signs for region in theirs]


def test_queries_meet_the_optimality_conditions(part, data):
    A, b, A_val, b_val = data
    for region in part:
        theta, weights = part.theta(region.point), region.point[BLOCKS]
        dual = A.T @ (b - A @ theta)
        assert tuple(np.sign(theta)) == region.signs and part.locate(region.point) == region.index
        assert_allclose(dual[theta != 0], (weights * region.signs)[theta != 0])
        assert np.all(np.abs(dual[theta == 0]) < weights[theta == 0])
        assert_allclose(part.dual(region.point), dual)
        assert_allclose(part.loss(region.point), np.sum((b_val - A_val @ theta) ** 2) / 2)
        assert_allclose(part.objective(region.point), np.sum((b - A @ theta) ** 2) / 2 + weights @ np.abs(theta))


def test_it_is_plotted(part):
    display = part.plot(new_figure().add_subplot(), labels=True)
    assert len(display.ax.texts) >= len(part) // 2 and display.ax.get_xlabel()


def test_it_is_tuned(part):
    best = pt.tune(part)
    assert best.lower_bound <= best.loss <= min(part.loss(region.point) for region in part)
    assert best.loss - best.lower_bound < 1e-6 * best.loss


def test_it_is_saved_and_verified(part, tmp_path):
    part.save(tmp_path / "part")
    for copy in (pt.load(tmp_path / "part"), pickle.loads(pickle.dumps(part))):
        assert isinstance(copy.problem, BlockLasso) and copy.complexity() == part.complexity() and copy.verify()


def test_a_false_partition_of_it_fails_the_proof(data):
    part = pt.trace(BlockLasso(*data, blocks=BLOCKS), pt.Box(0, 30))
    part.geometry.record.patterns[:] *= -1
    with pytest.raises(pt.VerificationError, match="region"):
        part.verify()


def test_loading_imports_nothing(part, tmp_path, monkeypatch):
    (tmp_path / "block_lasso.py").write_text("raise AssertionError('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(Problem.kinds, "block_lasso")
    part.save(tmp_path / "part")
    with pytest.raises(pt.InputError, match="first import the module that defines 'block_lasso'"):
        pt.load(tmp_path / "part")
    assert "block_lasso" not in sys.modules
