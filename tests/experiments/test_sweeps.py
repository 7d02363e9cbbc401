"""Sweeping any argument of a family, and fitting how the counts grow."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import pathtrace as pt
from pathtrace.experiments import workers
from pathtrace.experiments.rows import Row
from pathtrace.experiments.surveys import Survey
from pathtrace.plotting.style import new_figure


def signal(d, rng, shape=np.cumsum, levels=None, tag=None):
    b = shape(rng.standard_normal(d))
    return pt.FusedLasso(None, b if levels is None else np.round(b * levels))


def made_up(counts):
    """A survey with these T_path, one list of repeats for each d."""
    return Survey(
        tuple(
            Row(
                "made up", 0, d, None, None, repeat, "fused-lasso", d, "orthant", 1, "", T > 0, abs(T), abs(T) - 1, 1, 0
            )
            for d, repeats in counts.items()
            for repeat, T in enumerate(repeats)
        )
    )


def test_any_argument_is_swept_over_a_domain_that_depends_on_d():
    shapes = {"cumsum": np.cumsum, "sort": np.sort}
    result = pt.survey(signal, [4, 6], 2, lambda d: pt.Segment(d / 4, 0), shape=shapes.values(), levels=[2, None])
    assert len(result.rows) == 16 and len(result.summary) == 8
    for row in result.records:
        options = dict(row.options)
        problem = signal(
            row.d, np.random.default_rng([0, row.d, row.repeat]), shapes[options["shape"]], options["levels"]
        )
        assert row.T_path == len(pt.trace(problem, pt.Segment(row.d / 4, 0)))
    assert set(result.summary["shape"]) == set(shapes) and set(result.rows.domain) == {
        "Segment(1, 0)",
        "Segment(1.5, 0)",
    }


def test_a_swept_correlation_meets_the_named_families():
    swept = pt.survey("fused-lasso", 4, 3, correlation=[0.9, 0]).rows
    named = [pt.survey(name, 4, 3).rows.digest.tolist() for name in ("fused-lasso", "fused-lasso:correlated")]
    assert swept.correlation.tolist() == [0] * 3 + [0.9] * 3 and swept.digest.tolist() == named[0] + named[1]


def test_swept_values_of_any_type_resume(tmp_path, monkeypatch):
    tags = [None, "null", "1", 1, 'a,"b"\n=c', Fraction(1, 3), np.float32(0.1), (2, 3), math.nan, math.inf]
    arguments = {"d": 3, "repeats": 1, "path": tmp_path / "rows.csv"}
    first, plain = pt.survey(signal, tag=tags, levels=3, **arguments), pt.survey(signal, **arguments)
    assert len(first.records) == len(tags)
    monkeypatch.setattr(workers, "measure", None)
    assert pt.survey(signal, levels=3, tag=tags, **arguments) == first and pt.survey(signal, **arguments) == plain
    with pytest.raises(pt.InputError, match="without the option shape"):
        pt.survey(signal, shape=np.sort, **arguments)


@pytest.mark.parametrize(
    ("law", "model", "rate", "x_scale"),
    [(lambda d: 5 * d**3, "polynomial", 3, "log"), (lambda d: 5 * 2**d, "exponential", 2, "linear")],
)
def test_a_law_is_recovered_and_drawn_as_a_line(law, model, rate, x_scale):
    result = made_up({1: [1], **{d: [law(d)] for d in (2, 3, 5, 9)}, 12: [-7]})  # the last is over budget
    closer, other = result.growth(start=2).itertuples()
    assert (closer.model, closer.first, closer.last) == (model, 2, 9) and other.misfit > 0.1
    assert (closer.rate, closer.factor, closer.misfit) == pytest.approx((rate, 5, 0), abs=1e-9)
    assert math.isnan(closer.low) and result.growth("M_path")["first"].tolist() == [2, 2]
    display = result.plot(new_figure().add_subplot(), start=2)
    assert (display.ax.get_xscale(), display.ax.get_yscale()) == (x_scale, "log")
    assert (
        display.fits[0].get_ydata() == pytest.approx(law(np.linspace(2, 9, 50))) and display.figure is display.ax.figure
    )


def test_the_interval_is_students_and_covers_the_rate():
    rng, sizes, covered = np.random.default_rng(0), np.array([2, 4, 8, 32]), 0
    for _ in range(150):
        counts = np.round(
            1e4 * sizes[:, None] ** 2 * np.exp(rng.normal(size=(4, 4)) / sizes[:, None] + rng.normal(size=4))
        )
        fit = (
            made_up(dict(zip(sizes.tolist(), counts.astype(int).tolist(), strict=True))).growth(confidence=0.8).iloc[0]
        )
        covered += fit.low <= 2 <= fit.high
    slopes = [stats.linregress(np.log(sizes), np.log(column)).slope for column in counts.T]
    assert (fit.low, fit.high) == pytest.approx(stats.ttest_1samp(slopes, 0).confidence_interval(0.8))
    assert 105 <= covered <= 135


def test_the_legend_names_both_models_only_where_the_sample_cannot_tell_them_apart():
    rng = np.random.default_rng(1)
    for sizes, ambiguous in [((10, 11, 12), True), ((2, 8, 32), False)]:
        result = made_up({d: (1000 * d**2 * rng.lognormal(0, 0.2, 30)).astype(int).tolist() for d in sizes})
        true = result.growth().set_index("model").loc["polynomial"]
        assert true.chance == pytest.approx(0.2 / math.sqrt(3 * 30), rel=0.3)
        assert (" or " in result.plot(new_figure().add_subplot()).medians[0].get_label()) == ambiguous


def test_series_and_their_errors():
    result = pt.survey("fused-lasso", [3, 4], 2, correlation=[0, 0.3, 0.6])
    assert result.growth(against="correlation")[["d", "model"]].values.tolist() == [
        [3, "exponential"],
        [4, "exponential"],
    ]
    display = result.plot(new_figure().add_subplot(), against="correlation", scale="linear")
    assert [line.get_label().partition(":")[0] for line in display.medians] == [
        "fused lasso, d = 3",
        "fused lasso, d = 4",
    ]
    assert display.ceilings == []
    for call, message in [
        (result.growth, "three values of d"),
        (lambda: result.growth("regions"), "count must"),
        (lambda: result.growth(against="rank"), "d, m, noise, correlation"),
        (lambda: result.growth(confidence=95), "confidence"),
        (lambda: result.plot(against="correlation", scale="log-log"), "not always positive"),
        (lambda: result.plot(scale="wide"), "scale must"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            call()
