"""Several families in one survey, the ceilings of each, any column as the count, and the partitions that it keeps."""

import csv
import warnings

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.experiments import uniform_gap
from pathtrace.plotting.style import PAGE_WIDTH, new_figure
from pathtrace.tuning import instances


def quantile_regression(d, rng):
    theta, tau = cp.Variable(d), cp.Parameter()
    residuals = rng.normal(size=30) - rng.normal(size=(30, d)) @ theta
    return pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum(cp.pos(-residuals) + tau * residuals))))


def walled(d, rng):
    """θ is nearest to a point within the cube of side α₁, and there is none unless α₁ ≥ 0."""
    G, h_alpha = np.vstack([np.eye(d), -np.eye(d)]), np.ones((2 * d, 1))
    return pt.QP(np.eye(d), rng.uniform(-1, 1, d), G, np.zeros(2 * d), h_alpha=h_alpha)


def net(**options):
    return lambda d, rng: pt.ElasticNet(rng.normal(size=(4, d)), rng.normal(size=4), **options)


def fused(rows=5, **options):
    return lambda d, rng: pt.FusedLasso(rng.normal(size=(rows, d)), rng.normal(size=rows), **options)


PLANE, RING = pt.Box(0.01, 3), pt.penalties.graph([(0, 1), (1, 2), (2, 0)], 3)


@pytest.mark.parametrize(
    ("family", "domain", "paper", "sharp"),
    [
        (quantile_regression, pt.Segment(0.05, 0.95), [None] * 3, [None] * 3),
        (walled, pt.Box(-1, 1), [None] * 3, [None] * 3),
        (net(intercept=True), PLANE, [27, 81, 6], [14, 27, 3]),
        (net(positive=True), PLANE, [None] * 3, [14, 27, 3]),
        (net(l1_weights=[0, 1, 1]), PLANE, [None] * 3, [14, 27, 3]),
        (net(), pt.Segment((3, 3), (0, 0)), [27, None, 6], [14, 81, 3]),
        (fused(), PLANE, [9, 9, 1], [5, 6, 1]),
        (fused(D=RING), PLANE, [None] * 3, [14, 27, 1]),
        (fused(rows=2), PLANE, [None] * 3, [5, None, 1]),
    ],
    ids=["CVXPY", "QP", "net", "positive", "unpenalised", "curve", "fused", "graph", "wide"],
)
def test_a_ceiling_is_given_only_where_it_is_proved(family, domain, paper, sharp, tmp_path):
    for _ in ("traced", "resumed"):
        result = pt.survey(family, 3, 2, domain, path=tmp_path / "rows.csv")
        [line] = result.summary.to_dict("records")
        for side, expected in (("paper", paper), ("sharp", sharp)):
            assert [line[f"{count}_{side}"] for count in ("T_path", "M_path", "Delta_path")] == expected
        assert (line["pdim_sharp"] is None) == (None in sharp)
    labels = {roof.get_label() for roof in result.plot(new_figure().add_subplot()).ceilings}
    assert ("proven ceiling" in labels, "the paper's ceiling" in labels) == (bool(sharp[0]), bool(paper[0]))


def test_the_measured_bound_counts_the_walls_also_from_a_journal_without_them(tmp_path):
    def order(**options):
        return pt.survey(walled, 2, 1, pt.Box(-1, 1), **options).summary["order_measured"][0]

    [part] = pt.survey(walled, 2, 1, pt.Box(-1, 1), keep_partitions=True).partitions()
    path, expected = tmp_path / "rows.csv", part.bound().order
    assert order(path=path) == order(path=path) == expected
    assert expected > pt.bounds.solution_path(1, part.M_path, part.T_path, 1).order
    lines = [",".join(f'"{cell}"' if "," in cell else cell for cell in line[:-1]) for line in csv.reader(path.open())]
    path.write_text(earlier := "\n".join([*lines, ""]))
    assert order(path=path) == expected and path.read_text() == earlier


@pytest.fixture(scope="module")
def several():
    sizes = {"elastic-net": [2, 4, 8], "fused-lasso:signal": range(3, 7), quantile_regression: [1, 2, 3]}
    return pt.survey(list(sizes), sizes, 3, {quantile_regression: pt.Segment(0.05, 0.95)}, noise=0.5)


def test_several_families_are_each_familys_own_survey(several, tmp_path):
    alone = pt.survey("fused-lasso:signal", range(3, 7), 3, noise=0.5)
    assert [row for row in several.records if row.family == "fused-lasso:signal"] == list(alone.records)
    assert several.growth()["family"].unique().tolist() == [
        "elastic-net:gaussian",
        "fused-lasso:signal",
        "quantile_regression",
    ]
    for families, names in [
        ([net(), net(positive=True)], ["family 1", "family 2"]),
        ({"$a": net(), "b": "fused-lasso"}, ["$a", "b"]),
    ]:
        for _ in ("traced", "resumed"):
            assert pt.survey(families, iter([2]), 1, path=tmp_path / "rows.csv").rows["family"].tolist() == names
    for arguments, message in [([[], 2], "at least one family"), ([["elastic-net"], {"other": 2}], "d has no entry")]:
        with pytest.raises(pt.InputError, match=message):
            pt.survey(*arguments)


def test_each_family_has_a_colour_a_plain_label_and_its_own_ceilings(several):
    display = several.plot(new_figure().add_subplot())
    names = [line.get_label().partition(":")[0] for line in display.medians]
    colours = [line.get_color() for line in display.medians]
    assert names == ["elastic net", "fused lasso, signal", "quantile regression"] and len(set(colours)) == 3
    assert [line.get_color() for line in display.ceilings] == [colours[0]] * 2 + [colours[1]] * 2


@pytest.mark.parametrize("count", ["pdim_measured", "order_measured", "T_path_max", "adjacent_pairs"])
def test_any_column_is_drawn_and_fitted(several, count):
    table = several.summary.set_index(["family", "d"])
    expected = table[count] if count in table else several.rows.groupby(["family", "d"], sort=False)[count].median()
    drawn = several.plot(new_figure().add_subplot(), count=count).medians
    assert np.concatenate([line.get_ydata() for line in drawn]).tolist() == expected.tolist()
    assert len(several.growth(count)) == 6


def test_a_column_without_numbers_is_refused_or_left_out(several):
    assert len(several.plot(new_figure().add_subplot(), count="pdim_sharp").medians) == 2
    with pytest.raises(pt.InputError, match="domain holds no number"):
        several.plot(count="domain")


@pytest.mark.slow
def test_surveys_share_the_axes_of_a_grid_at_page_size(several):
    other, figure = pt.survey("elastic-net:wide", [4, 8, 16], 2), new_figure(PAGE_WIDTH, 5)
    counts = ["T_path", "M_path", "Delta_path", "pdim_measured"]
    pairs = [
        (several.plot(ax, count=count), other.plot(ax, count=count, label="_wide"))
        for ax, count in zip(figure.subplots(2, 2).flat, counts, strict=True)
    ]
    with warnings.catch_warnings(action="error"):
        figure.draw_without_rendering()
    for first, second in pairs:
        medians, legend, frame = first.medians + second.medians, second.legend.get_window_extent(), second.ax.bbox
        points = second.ax.transData.transform(np.concatenate([line.get_xydata() for line in medians]))
        assert len({line.get_color() for line in medians}) == 4
        assert {text.get_text() for text in second.legend.get_texts()} >= {line.get_label() for line in medians}
        assert all(frame.contains(*point) and not legend.contains(*point) for point in points)
        assert all(frame.contains(*corner) for corner in legend.corners()) and frame.height > 1.5 * figure.dpi


@pytest.mark.parametrize("family", ["fused-lasso", "fused-lasso:signal", "elastic-net"])
def test_kept_partitions_are_tuned_without_tracing_again(family, tmp_path, monkeypatch):
    counted = pt.survey(family, [2, 3], 3, path=(path := tmp_path / "rows.csv"))
    before, kept = path.read_bytes(), pt.survey(family, [2, 3], 3, path=path, keep_partitions=True)
    parts = kept.partitions(d=3, family=family)
    assert kept == counted and path.read_bytes() == before
    assert [part.T_path for part in kept.partitions()] == counted.rows["T_path"].tolist() and len(parts) == 3
    monkeypatch.setattr(instances, "partition_over", None)
    best = pt.tune(parts)
    assert best.loss == pytest.approx(np.mean([part.problem.loss(best.alpha) for part in parts]))
    assert 0 < uniform_gap(parts, H=10, draws=4).gap <= 10


def test_partitions_that_were_not_kept_are_an_error():
    for options, columns, message in [
        ({}, {}, "keep_partitions=True"),
        ({"keep_partitions": True}, {"d": 9}, "no row"),
        ({"keep_partitions": True, "max_regions": 1}, {}, "over budget"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            pt.survey("fused-lasso", 3, 2, **options).partitions(**columns)
