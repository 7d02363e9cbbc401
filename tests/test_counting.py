"""`count` gives the counts of `trace`, however its work is shared out or interrupted."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress

import joblib
import numpy as np
import pytest

import pathtrace as pt
from pathtrace import counting, limits
from pathtrace.io.checkpoints import Checkpoint
from tests.reference import CASES, COUNTS, GENERAL_CASES, build, named

ALL = [case for case in CASES + GENERAL_CASES if "error" not in case]


def assert_counts(**options):
    for case in ALL:
        counts = pt.count(*build(case), **options)
        assert vars(counts) == {name: case[name] for name in COUNTS}, case["name"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_reference_cases(n_jobs):
    assert_counts(n_jobs=n_jobs)


@pytest.mark.slow
def test_reference_cases_on_a_dask_cluster():
    from distributed import Client

    cluster = {"processes": False, "n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        assert_counts(n_jobs=-1)


@pytest.mark.slow
def test_reference_cases_when_stopped_after_every_round(tmp_path, monkeypatch):
    update, stops = Checkpoint.update, []

    def stop(self, *state):
        update(self, *state)
        stops.append(state)
        raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "update", stop)
    monkeypatch.setattr(counting, "_FIRST_STEPS", 2)
    monkeypatch.setattr(limits, "MAX_WALKED_PATTERNS", 1)
    for case in ALL:
        counts = None
        while counts is None:
            with suppress(KeyboardInterrupt):
                counts = pt.count(*build(case), checkpoint=tmp_path / case["name"])
        assert vars(counts) == {name: case[name] for name in COUNTS}, case["name"]
        assert pt.count(*build(case), checkpoint=tmp_path / case["name"]) == counts
    assert len(stops) > 50


@pytest.mark.slow
def test_a_killed_count_resumes(tmp_path):
    path, words = tmp_path / "count.json", "count fused-lasso --synthetic 15 --seed 14 --alpha 0.01:1000 --checkpoint"
    with subprocess.Popen([sys.executable, "-m", "pathtrace", *words.split(), path]) as process:
        while not path.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "stack" in json.loads(path.read_text())["state"]
    counts = pt.count(pt.datasets.fused_gaussian(15, 14), pt.Box(0.01, 1000), checkpoint=path)
    assert (counts.T_path, counts.M_path) == (226_621, 1_627_441)


@pytest.mark.parametrize("top", [0.3, 2, 1000])
@pytest.mark.parametrize("patience", [1, 10**6])
def test_boxes_of_any_height(top, patience, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WALKED_PATTERNS", patience)
    for problem in pt.datasets.fused_gaussian(7, 0), pt.FusedLasso(None, [1, 3, 3, 0, 2, 1, 4]):
        assert pt.count(problem, pt.Box(0.1, top)) == pt.trace(problem, pt.Box(0.1, top)).complexity()


def test_a_file_that_is_not_this_counts_is_refused_and_kept(tmp_path):
    path, (problem, domain) = tmp_path / "count.json", build(named("signal-zigzag"))
    pt.count(problem, domain, checkpoint=path)
    saved = json.loads(path.read_text())
    for content, arguments, message in [
        (saved, (problem, pt.Box(0, 77)), "another problem or another domain"),
        (saved, (pt.FusedLasso(None, problem.sample.b + 1), domain), "another problem"),
        (saved | {"state": {"result": [1, 2, 1, 1, 0]}}, (problem, domain), "damaged"),
        (saved | {"version": 2}, (problem, domain), "newer version"),
        ([1, 2], (problem, domain), "not the checkpoint"),
    ]:
        path.write_text(json.dumps(content))
        with pytest.raises(pt.InputError, match=message):
            pt.count(*arguments, checkpoint=path)
        assert json.loads(path.read_text()) == content


def test_a_numerical_problem_has_no_counts():
    with pytest.raises(pt.InputError, match="no exact counts"):
        pt.count(pt.GroupLasso(None, [1, 2], groups=[0, 1]))


def paths():
    net, signal = pt.datasets.elastic_net_gaussian(8, 0), np.random.default_rng(0).standard_normal(12)
    trend, image = (
        pt.FusedLasso(None, signal, D=D) for D in (pt.penalties.differences(12, 2), pt.penalties.grid((3, 4)))
    )
    yield from ((net, net.ray(ratio)) for ratio in (1, 0.5))
    for problem in pt.FusedLasso(None, signal), trend, image:
        yield from ((problem, problem.ray()), (problem, pt.Segment(0, problem.ray().start)))


@pytest.mark.parametrize(("problem", "domain"), list(paths()))
def test_a_path_over_budget_keeps_the_part_within_it(problem, domain):
    with pytest.raises(pt.BudgetError, match=r"pathtrace\.count") as caught:
        pt.trace(problem, domain, max_regions=4)
    part, whole = caught.value.partition, [region.signs for region in pt.trace(problem, domain)]
    assert [region.signs for region in part] in (whole[:4], whole[-4:])
    assert part.verify()


def test_a_box_over_budget_keeps_nothing():
    with pytest.raises(pt.BudgetError) as caught:
        pt.trace(pt.datasets.fused_gaussian(6, 0), max_regions=4)
    assert caught.value.partition is None
