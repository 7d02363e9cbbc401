"""From a table as people have it to a chosen model."""

import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pathtrace as pt
from pathtrace.estimators import ExactElasticNetCV

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"x": rng.standard_normal(40).round(2), "kind": np.resize(["b", "a", "=c"], 40), "z": rng.integers(3, size=40)}
)
TABLE["y"] = (2 * TABLE["x"] + 3 * (TABLE["kind"] == "a") + rng.standard_normal(40)).round(2)
CODED = pd.DataFrame({"x": TABLE["x"], "kind=a": TABLE["kind"] == "a", "kind=b": TABLE["kind"] == "b", "z": TABLE["z"]})
NET = "elastic-net t.csv --target y --standardize"


def write(table=TABLE, name="t.csv", **options):
    table.to_csv(name, **{"index": False} | options)


def test_text_gaps_folds_and_the_one_standard_error_rule(pathtrace):
    table = TABLE.assign(fold=np.resize(["u", "v", "w", "x"], 40))
    table.loc[3, "x"], table.loc[8, "kind"], table.loc[9, "y"] = np.nan, None, np.nan
    write(table, na_rep="NA")
    command = f"tune {NET} --l1-ratio 0.5 --rule 1se --folds-column fold --coefficients c.csv --json"
    assert "row 5, column 'x' holds 'NA'" in pathtrace(command).error
    run, kept = pathtrace(f"{command} --drop-missing"), table.dropna().index
    assert "left out 3 of 40 rows" in run.err and "(rows 5, 10, 11)" in run.err
    assert "'kind' is text: it becomes an indicator column for 'a', 'b', against the baseline '=c'" in run.err
    labels = table["fold"][kept].to_numpy()
    splits = [(np.flatnonzero(labels != one), np.flatnonzero(labels == one)) for one in "uvwx"]
    model = ExactElasticNetCV(l1_ratio=0.5, standardize=True, rule="1se", cv=splits).fit(
        CODED.loc[kept], TABLE["y"][kept]
    )
    assert run.json["coefficients"] == pytest.approx(model.coef_, rel=1e-3) and run.json["columns"] == list(CODED)
    assert run.json["loss"] == pytest.approx(run.json["minimum"]["loss"] + run.json["standard_error"])
    written = pd.read_csv("c.csv", converters={"coefficient": float})
    assert written.to_numpy().tolist() == [
        ["(intercept)", run.json["intercept"]],
        *map(list, zip(CODED, run.json["coefficients"], strict=True)),
    ]


def test_a_row_is_refused_by_its_label(pathtrace):
    write(TABLE.assign(x=TABLE["x"].where(TABLE.index != 1)).rename(lambda k: f"player {k}"), index=True)
    assert "row 3 ('player 1'), column 'x' is empty" in pathtrace(f"trace {NET}").error


def test_without_an_intercept_the_first_text_has_no_baseline(pathtrace):
    write()
    found = pathtrace("trace elastic-net t.csv --target y --categorical z --l1-ratio 1 --json").json
    assert found["columns"] == ["x", "kind==c", "kind=a", "kind=b", "z=1", "z=2"]


def test_a_text_is_one_group_and_one_weight(pathtrace):
    write()
    assert pathtrace("trace group-lasso t.csv --target y --standardize --json").json["groups"] == ["kind", "x", "z"]
    run = pathtrace("tune group-lasso t.csv --target y --standardize --group numbers=x,z --folds 2")
    assert "no certified lower bound" in run.out and "lower_bound" not in run.out
    assert pathtrace(f"trace {NET} --l1-weights kind=0 --l1-ratio 1 --json").json["T_path"] == 3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"name {k}" for k in range(40)], "looks like labels"),
        (["same"] * 40, "predicts nothing"),
        (["$5", "$7"] * 20, "not a finite number"),
        (["5 kg", "7 kg"] * 20, "not a finite number"),
        (["2020-01-01", "2020-01-02"] * 20, "not a finite number"),
        (["5", "7"] * 19 + ["5", "seven"], "row 41, column 'w' holds 'seven'"),
    ],
)
def test_text_that_is_no_category_is_refused(pathtrace, values, message):
    write(TABLE.assign(w=values))
    assert message in pathtrace(f"trace {NET}").err


def test_a_level_that_training_lacks_is_refused(pathtrace):
    write(), write(TABLE.assign(kind="d"), "v.csv")
    assert "'d', which the training data do not have" in pathtrace(f"trace {NET} --validation v.csv").err


def test_two_spellings_of_an_accent_are_one_level(pathtrace):
    write(TABLE.assign(kind=np.resize(["a", "caf\u00e9", "cafe\u0301"], 40)))
    assert pathtrace(f"trace {NET} --l1-ratio 1 --json").json["columns"] == ["x", "kind=caf\u00e9", "z"]


def test_an_empty_column_is_named(pathtrace):
    write(TABLE.assign(notes=np.nan))
    assert "column 'notes' has 40" in pathtrace(f"trace {NET} --drop-missing").error


def test_names_stay_text(pathtrace):
    write(TABLE[["x", "z", "y"]].set_axis(['=HYPERLINK("a,b")', "007", "y"], axis=1))
    assert pathtrace(f"trace {NET} --select aic --coefficients c.csv").status == 0
    with open("c.csv", newline="") as file:
        names = [row[0] for row in csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)]
    assert names == ["column", "(intercept)", """'=HYPERLINK("a,b")""", "007"]


def test_a_trend_with_gaps_is_chosen_by_cp(pathtrace):
    values = np.abs(np.arange(30) - 12) + rng.standard_normal(30) / 2
    write(pd.DataFrame({"t": range(30), "v": np.where(np.arange(30) == 20, np.nan, values)}))
    found = pathtrace(
        "trace fused-lasso t.csv --signal v --order 2 --select cp --drop-missing --json --plot p.png"
    ).json
    kept = np.delete(np.arange(30), 20)
    problem = pt.FusedLasso(None, values[kept], D=pt.penalties.divided_differences(kept, 2))
    assert found["coefficients"] == pytest.approx(pt.trace(problem, problem.ray()).select("cp").theta)
    assert "median" in found["selection"]["sigma_source"]


def test_images_graphs_and_an_added_l1_term(pathtrace):
    write(pd.DataFrame({"v": [0, 4, 4, 0]}))
    write(pd.DataFrame({"from": [0, 0, 1, 2], "to": [1, 2, 3, 3]}), "e.csv")
    image, graph = (
        pathtrace(f"trace fused-lasso t.csv --signal v {flag} --json").json for flag in ("--image 2x2", "--edges e.csv")
    )
    assert (
        image["T_path"]
        == graph["T_path"]
        == len(pt.trace(pt.FusedLasso(None, [0, 4, 4, 0], D=pt.penalties.grid((2, 2)))))
    )
    assert pathtrace("trace fused-lasso t.csv --signal v --add-l1 --alpha 0:5 --export law.py").status == 0
    assert runpy.run_path("law.py")["theta"]([1, 1.5]) == [0, 1.5, 1.5, 0]
    assert "6 pixels" in pathtrace("trace fused-lasso t.csv --signal v --image 2x3").error


def test_positive_and_min_norm(pathtrace):
    write(TABLE[["x", "y"]].assign(twin=TABLE["x"], minus=-TABLE["x"]))
    assert "--min-norm" in pathtrace(f"trace {NET} --l1-ratio 1").error
    found = pathtrace(f"trace {NET} --positive --min-norm --select bic --json").json["coefficients"]
    assert found[0] == found[1] > found[2] == 0


@pytest.mark.parametrize("name", ["p.json", "p.npz"])
@pytest.mark.slow
def test_a_quadratic_program(pathtrace, name):
    data = {"P": [[1]], "q": [0], "G": [[1], [-1]], "h": [2, 0], "q_alpha": [[-1, 0]], "h_alpha": [[0, 0], [0, 1]]}
    data |= {"A_val": [[1]], "b_val": [1]}
    Path(name).write_text(json.dumps(data)) if name == "p.json" else np.savez(name, **data)
    flags, part = f"qp {name} --alpha -3:3,-4:1 --json", pt.trace(pt.QP(**data), pt.Box([-3, -4], [3, 1]))
    for found in pathtrace(f"trace {flags} --verify --plot p.png").json, pathtrace(f"count {flags}").json:
        assert (found["T_path"], found["bound"]["pdim"]) == (len(part), part.bound().pdim)
    assert pathtrace(f"tune {flags} --loss absolute --plot t.png").json["coefficients"] == pytest.approx([1])
    assert "--alpha" in pathtrace(f"trace qp {name}").error


def test_a_loss_reaches_the_bound_and_the_plot(pathtrace):
    found = pathtrace("trace fused-lasso --synthetic 3 --loss absolute --clip 2 --json --color loss --plot p.png").json
    assert found["bound"]["pdim"] == pt.trace(pt.datasets.fused_gaussian(3, 0)).bound(loss="absolute", clip=2).pdim
    assert "±1" in pathtrace("trace fused-lasso --synthetic 3 --loss hinge").error


@pytest.mark.parametrize(
    "labels", [range(1901, 1921), [f"2020-01-{k:02}" for k in range(1, 21)], [f"{k:03}" for k in range(20)]]
)
def test_change_points(pathtrace, labels):
    write(pd.DataFrame({"when": labels, "v": [*[1, 1.2] * 4, None, *[5.1, 5] * 5, 5]}))
    found = pathtrace("changes t.csv --signal v --index when --count 1 --json --plot p.png").json
    assert found["after"] == [labels[7]] and [run["points"] for run in found["runs"]] == [8, 11]
    assert f"after {labels[7]}" in pathtrace("changes t.csv --signal v --index when --sigma 1").out


def test_a_blank_row_of_a_lone_signal_is_a_missing_point(pathtrace):
    Path("t.csv").write_text("v\n1\n\n1\n5\n5\n")
    assert pathtrace("changes t.csv --signal v --count 1 --json").json["after"] == [3]


def test_count_on_a_cluster(pathtrace):
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, dashboard_address=None) as cluster:
        flags = f"--synthetic 9 --seed 8 --alpha 0.01:1000 --scheduler {cluster.scheduler_address}"
        assert pathtrace(f"count fused-lasso {flags} --json").json["M_path"] == 4378


@pytest.mark.parametrize(
    "command", ["", "trace", "tune", "changes", "count", "verify", "plot", "bound", "survey", "search"]
)
def test_help_shows_no_types(pathtrace, command):
    page = pathtrace(f"{command} --help").out
    assert page.startswith("Usage: pathtrace") and "<" not in page and "None" not in page


def test_least_squares_change_points_and_the_defaults_warning(pathtrace):
    Path("stairs.csv").write_text("y\n" + "\n".join(map(str, [0, 0, 0, 10, 11, 12, 13, 23, 23, 23])))
    best = pathtrace("changes stairs.csv --signal y --count 3 --method least-squares --json")
    assert (best.json["after"], best.json["alpha"], best.err) == ([3, 5, 7], None, "")
    default = pathtrace("changes stairs.csv --signal y --count 3 --json")
    assert default.json["after"] == [4, 5, 6] and "would choose others: pass --method least-squares" in default.err
    assert (
        pathtrace("changes stairs.csv --signal y --method least-squares --json").json["selection"]["criterion"] == "bic"
    )
    assert "the least of all segmentations" in pathtrace("changes stairs.csv --signal y --method least-squares").out
    assert "--alpha is the fused" in pathtrace("changes stairs.csv --signal y --method least-squares --alpha 1").error


def test_names_that_clash_are_told_apart(pathtrace):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"s": list("AB") * 6, "s=B": rng.normal(size=12), "(intercept)": rng.normal(size=12)})
    table.assign(y=1 + 2 * (table["s"] == "B") + 3 * table["s=B"] + 4 * table["(intercept)"]).to_csv(
        "t.csv", index=False
    )
    line = "trace elastic-net t.csv --target y --intercept --alpha2 0 --select aic --sigma 1e-9 --coefficients c.csv"
    assert pathtrace(line).status == 0
    found = dict(pd.read_csv("c.csv").to_numpy().tolist())
    assert found == pytest.approx({"(intercept)": 1, "s=B (2)": 2, "s=B": 3, "(intercept) (2)": 4})


@pytest.mark.parametrize("flags", ["", "--intercept"])
def test_a_text_column_with_one_value_is_left_out(pathtrace, flags):
    table = pd.DataFrame({"site": "X", "kind": list("AB") * 3, "x": [1, 4, 2, 8, 5, 7], "y": [1, 5, 1, 9, 4, 9]})
    table.to_csv("t.csv", index=False)
    table.assign(site="Y").to_csv("v.csv", index=False)
    line = f"trace elastic-net t.csv --target y --validation v.csv --alpha2 0 --select bic --json {flags}"
    found, without = pathtrace(line), pathtrace(f"{line} --exclude site")
    assert "'site' holds just 'X', and so predicts nothing: it is left out" in found.err
    assert found.json["selection"] == without.json["selection"]
    assert "no column is left" in pathtrace(f"{line} --columns site").err


def test_a_range_with_equal_ends_holds_its_weight(pathtrace):
    found = pathtrace("trace fused-lasso --synthetic 5 --alpha 0:9,1:1,0:9,0:9 --plot map.png --verify --json").json
    assert found["T_path"] == pt.count(pt.datasets.fused_gaussian(5, 0), pt.Box([0, 1, 0, 0], [9, 1, 9, 9])).T_path
