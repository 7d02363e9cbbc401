"""What commit eeeba15 saved still opens, whole."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pathtrace as pt
from pathtrace import counting
from pathtrace.enumeration import reverse
from tests.saved_instances import CHECKPOINTS, PARTITIONS, blocks

SAVED = Path(__file__).parents[1] / "saved"


def test_every_saved_partition_has_its_instance():
    assert {path.name.split(".")[0] for path in SAVED.glob("*.v2.pathtrace")} == set(PARTITIONS)


@pytest.mark.parametrize("name", PARTITIONS)
def test_version_2_opens_for_ever(name, tmp_path):
    problem, domain = PARTITIONS[name]()
    first, traced = pt.load(SAVED / f"{name}.v2.pathtrace"), pt.trace(problem, domain)
    first.save(tmp_path / "again")
    for loaded in (first, pt.load(tmp_path / "again")):
        assert sorted(region.signs for region in loaded) == sorted(region.signs for region in traced)
        assert loaded.names == (("$x_1", "[β]", "=z") if name == "lasso-path" else None)
        for region in loaded:
            assert_allclose(loaded.theta(region.point), problem.solve(region.point), rtol=1e-6, atol=1e-9)
        assert loaded.numerical or (loaded.verify() and loaded.complexity() == traced.complexity())


@pytest.mark.parametrize("name", ["elastic-net", "qp", "cvxpy", "cvxpy-limits"])
def test_a_finished_checkpoint_answers_without_counting(name, tmp_path, monkeypatch):
    expected = pt.count(*CHECKPOINTS[name]())
    monkeypatch.setattr(counting, "_totals", None)
    assert pt.count(*CHECKPOINTS[name](), checkpoint=shutil.copy(SAVED / f"count-{name}.v1.json", tmp_path)) == expected


def test_an_unfinished_checkpoint_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(reverse, "root", lambda size: np.zeros((0, size + 1), dtype=np.int8))  # no fresh start
    path = shutil.copy(SAVED / "count-unfinished.v1.json", tmp_path)
    assert vars(pt.count(*CHECKPOINTS["unfinished"](), checkpoint=path)) == {
        "M_path": 128,
        "T_path": 290,
        "Delta_path": 1,
        "adjacent_pairs": 1063,
    }


def test_a_journal_with_an_option_resumes(tmp_path):
    path = Path(shutil.copy(SAVED / "survey-options.v1.csv", tmp_path))
    before = path.read_bytes()
    resumed = pt.survey(blocks, [2, 3], 2, pt.Segment(40, 0), norm=["l1", "max"], path=path)
    assert path.read_bytes() == before
    assert resumed.rows.equals(pt.survey(blocks, [2, 3], 2, pt.Segment(40, 0), norm=["l1", "max"]).rows)
