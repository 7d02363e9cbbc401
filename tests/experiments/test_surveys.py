import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import pathtrace as pt
from pathtrace.experiments import workers
from pathtrace.plotting.style import new_figure

SMALL = {"family": "fused-lasso", "d": [3, 4, 5], "repeats": 7}


def own(d, rng):
    return pt.ElasticNet(rng.standard_normal((d + 1, d)), rng.standard_normal(d + 1))


@pytest.fixture(scope="module")
def reference():
    return pt.survey(**SMALL)


def test_rows_are_the_counts_of_seeded_instances():
    rows = pt.survey(own, d=[2, 4], repeats=2, seed=5).rows
    assert len(rows) == 4 and set(rows.domain) == {"Box(0.001, 10)"} and rows.complete.all()
    for row in rows.itertuples():
        counts = pt.trace(own(row.d, np.random.default_rng([5, row.d, row.repeat])), pt.Box(1e-3, 10)).complexity()
        assert (row.M_path, row.T_path, row.Delta_path) == (counts.M_path, counts.T_path, counts.Delta_path)


def test_summary(reference):
    rows, summary = reference.rows, reference.summary.set_index("d")
    for count in ("T_path", "M_path"):
        assert summary[f"{count}_median"].tolist() == rows.groupby("d")[count].median().tolist()
        assert summary[f"{count}_low"].tolist() == rows.groupby("d")[count].min().tolist()
        assert summary[f"{count}_max"].tolist() == rows.groupby("d")[count].max().tolist()
        assert (summary[f"{count}_max"] <= summary[f"{count}_sharp"]).all()
    last, largest = summary.loc[5], (rows.M_path + rows.T_path).max()
    assert (last.domain, last.p, last.T_path_paper, last.T_path_sharp) == ("orthant", 4, 81, 41)
    assert last.pdim_measured == pt.bounds.gj_algorithm(4, 2, largest).pdim <= last.pdim_sharp


@pytest.mark.parametrize(("family", "shift"), [("elastic-net:worst-case", 0), ("fused-lasso:worst-case", 1)])
def test_the_worst_cases_attain_the_sharp_ceiling(family, shift):
    assert pt.survey(family, d=np.arange(1, 6) + shift).rows.T_path.tolist() == [2, 5, 14, 41, 122]


@pytest.mark.parametrize(
    ("family", "rows"),
    [("elastic-net", 8), ("elastic-net:correlated", 8), ("elastic-net:wide", 2), ("fused-lasso:correlated", 12)],
)
def test_families(family, rows):
    (line,) = pt.survey(family, d=4, repeats=2).summary.itertuples()
    assert line.m == rows and 1 < line.T_path_max <= line.T_path_sharp and line.M_path_max <= line.M_path_sharp


def test_a_noiseless_signal_has_few_regions():
    summary = pt.survey("fused-lasso:signal", d=6, repeats=3, noise=[1, 0]).summary
    assert summary.noise.tolist() == [0, 1]
    assert summary.T_path_max[0] < summary.T_path_low[1]


def test_ceilings_past_the_range_of_floats():
    result = pt.survey("fused-lasso:signal", d=700, repeats=1, domain=pt.Segment(1000, 0))
    assert result.summary.T_path_paper[0] == 3**699
    assert (result.summary.p[0], result.summary.T_path_max[0]) == (1, 700)


def test_over_budget_instances_are_kept_as_lower_bounds(reference):
    result, whole = pt.survey(**SMALL, max_regions=15), reference.rows
    rows, summary = result.rows, result.summary
    assert rows.complete.tolist() == (whole.T_path <= 15).tolist()
    assert (rows.T_path <= whole.T_path).all() and (rows.T_path[~rows.complete] > 15).all()
    assert rows.M_path.isna().tolist() == (~rows.complete).tolist()
    assert summary.over_budget.tolist() == [0, 0, 7]
    assert summary.pdim_measured.isna().tolist() == [False, False, True]
    assert "7 of them over budget" in repr(result)
    display = result.plot(new_figure().add_subplot())
    assert np.isnan(display.medians[0].get_ydata()).tolist() == [False, False, True]
    assert display.legend.get_texts()[-1].get_text() == "only a lower bound"


@pytest.mark.slow
def test_processes_give_the_same_rows(reference):
    assert pt.survey(**SMALL, n_jobs=2) == reference


def test_a_dask_cluster_gives_the_same_rows(reference):
    options = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert pt.survey(**SMALL, scheduler=cluster.scheduler_address) == reference
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 21


@pytest.fixture
def traced(monkeypatch):
    labels, measure = [], workers.measure
    monkeypatch.setattr(workers, "measure", lambda job: labels.append(job.label) or measure(job))
    return labels


@pytest.mark.slow
def test_a_killed_survey_resumes(reference, tmp_path, traced):
    path = tmp_path / "rows.csv"
    script = f"""
import os, signal, pathtrace as pt
from pathtrace.experiments import workers
measure = workers.measure
workers.measure = lambda job: os.kill(os.getpid(), signal.SIGKILL) if job.label.d == 5 else measure(job)
pt.survey(**{SMALL}, path={str(path)!r})
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=300).returncode == -signal.SIGKILL
    assert pt.survey(**SMALL, path=path) == reference
    assert {label.d for label in traced} == {5}
    assert pd.read_csv(path).T_path.tolist() == reference.rows.T_path.tolist()


@pytest.mark.parametrize(("keep", "redone"), [(-1, 1), (-3, 1), (10, 21), (0, 21)])
def test_a_torn_line_is_redone(reference, tmp_path, traced, keep, redone):
    path = tmp_path / "rows.csv"
    pt.survey(**SMALL, path=path)
    whole = path.read_bytes()
    path.write_bytes(whole[:keep])
    assert pt.survey(**SMALL, path=path) == reference
    assert path.read_bytes() == whole and len(traced) == 21 + redone


def trend(d, rng):
    return pt.FusedLasso(None, rng.integers(9, size=d), D=np.diff(np.eye(d), 2, axis=0))


def standardised(d, rng):
    return pt.ElasticNet([[1, 0], [-1, 0], [0, 3], [0, -3]], [1, -1, 1, -1], standardize=True)


@pytest.fixture
def first_journal(tmp_path):
    return Path(shutil.copy(Path(__file__).parents[1] / "saved" / "survey.v1.csv", tmp_path))


def test_the_first_journals_resume(first_journal, traced):
    before = first_journal.read_bytes()
    for family, d, options, T_path in [
        ("elastic-net", 3, {}, 4),
        ("fused-lasso:signal", 4, {"noise": 0.5}, 13),
        ("fused-lasso:worst-case", 3, {}, 5),
        (trend, 4, {"domain": pt.Segment(9, 0)}, 3),
    ]:
        resumed = pt.survey(family, d, 2, path=first_journal, **options)
        assert [label.repeat for label in traced] == [1] and resumed.rows.T_path[0] == T_path
        assert resumed == pt.survey(family, d, 2, **options)
        traced.clear()
    assert first_journal.read_bytes().startswith(before)


def test_a_journal_keeps_the_count_of_a_tie_that_rounded_deviations_broke(first_journal):
    assert pt.survey(standardised, 2, 2, path=first_journal).rows.T_path.tolist() == [3, 2]


def test_other_surveys_and_other_files_are_never_mixed_in(tmp_path):
    path = tmp_path / "rows.csv"
    pt.survey(lambda d, rng: own(d, rng), d=2, repeats=1, path=path)
    with pytest.raises(pt.InputError, match="other data"):
        pt.survey(lambda d, rng: own(d + 1, rng), d=2, repeats=1, path=path)
    with pytest.raises(pt.InputError, match="another domain"):
        pt.survey(lambda d, rng: own(d, rng), d=2, repeats=1, domain=pt.Box(1e-3, 10 + 1e-9), path=path)
    path.write_text(path.read_text().replace("True", "?"))
    with pytest.raises(pt.InputError, match="line 2"):
        pt.survey(own, d=2, path=path)
    path.write_text("x,y\n1,2")
    with pytest.raises(pt.InputError, match="does not hold"):
        pt.survey(own, d=2, path=path)
    assert path.read_text() == "x,y\n1,2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "ridge"}, "choose from elastic-net:gaussian"),
        ({"family": lambda d, rng: None}, "not NoneType"),
        ({"family": "fused-lasso:signal", "m": 5}, "no option m"),
        ({"d": []}, "at least one value"),
        ({"d": 1}, "at least two coefficients"),
        ({"repeats": 0}, "repeats must"),
        ({"noise": -1}, "standard deviation"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"domain": (0, 1)}, "must be a Box"),
        ({"domain": lambda d: d}, "at d = 3 it is 3"),
        ({"family": own, "rank": 2}, "own has no option rank"),
        ({"correlation": [0, 1]}, "below 1"),
        ({"family": lambda d, rng, p: None, "p": 1}, "another name"),
        ({"family": lambda d, rng, f: None, "f": [lambda: 0, lambda: 1]}, "both be shown"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.survey(**SMALL | options)
