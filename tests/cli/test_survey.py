import json

import pandas as pd
import pytest

import pathtrace as pt
from pathtrace.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(line.split()), *capsys.readouterr())


def test_json_rows_and_plot(run, tmp_path):
    status, text, _ = run("survey elastic-net --d 2:3,5 --m 4,9 --repeats 2 --seed 3 --rows rows.csv --json")
    expected = pt.survey("elastic-net", d=[2, 3, 5], m=[4, 9], repeats=2, seed=3)
    report = json.loads(text)
    assert status == 0 and (tmp_path / "survey-elastic-net.png").read_bytes().startswith(b"\x89PNG")
    assert [line["T_path_max"] for line in report["summary"]] == expected.summary.T_path_max.tolist()
    assert [row["M_path"] for row in report["rows"]] == expected.rows.M_path.tolist()
    assert pd.read_csv("rows.csv").M_path.tolist() == expected.rows.M_path.tolist()


def test_the_table_marks_lower_bounds(run):
    status, text, _ = run("survey fused-lasso --family worst-case --d 3:5 --max-regions 20 --plot counts.svg")
    regions = [line.split() for line in text.split("T_path\n")[1].splitlines()[1:4]]
    assert status == 0 and "domain orthant" in text and "are lower bounds" in text
    assert regions[1] == ["4", "14", "14", "14", "14", "27", "14"]
    assert regions[2].count(">=") == 4


def test_search(run):
    report = json.loads(run("search fused-lasso --d 3 --target T_path --steps 60 --json")[1])
    assert len(pt.trace(pt.FusedLasso(report["A"], report["b"]))) == report["T_path"] == report["sharp"]["T_path"]
    assert "verified" in run("search elastic-net --d 2 --steps 3")[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--d 5:3", "rising ranges"),
        ("--d 2.5", "whole numbers"),
        ("--family wide", "choose from"),
        ("--alpha 3:1", "is empty"),
        ("--plot counts.txt", ".png"),
        ("--rows a.png --plot a.png", "overwrite"),
    ],
)
def test_bad_input(run, flags, message):
    status, text, error = run(f"survey fused-lasso {flags}")
    assert (status, text) == (1, "") and message in error and error.count("\n") == 1
