import numpy as np
import pandas as pd
import pytest

import pathtrace as pt

pytestmark = pytest.mark.filterwarnings("ignore:these change points are the fused lasso")

LEVELS = np.repeat([0.0, 4, 1], [30, 20, 25])
SIGNAL = pd.Series(LEVELS + np.random.default_rng(4).standard_normal(75) / 4, pd.date_range("2020-01-01", periods=75))


def test_by_number_by_weight_and_by_criterion():
    found = pt.change_points(SIGNAL, count=2)
    assert found.after == [SIGNAL.index[29], SIGNAL.index[49]] and found.table["points"].tolist() == [30, 20, 25]
    assert found.table["mean"].tolist() == pytest.approx([0, 4, 1], abs=0.15)
    assert found.fit.to_numpy() == pytest.approx(pt.FusedLasso(None, SIGNAL).solve(found.alpha))
    assert pt.change_points(SIGNAL, alpha=found.alpha).after == found.after
    assert len(pt.change_points(SIGNAL, alpha=np.nextafter(found.alpha, 0))) == 3
    chosen = pt.change_points(SIGNAL)
    assert set(found.after) <= set(chosen.after) and len(chosen) == chosen.selection.df - 1


def test_a_knot_leaves_no_dust():
    for count in range(1, 30):
        assert len(pt.change_points(SIGNAL / 3, count=count)) == count
    assert len(pt.change_points([0, 2], alpha=1)) == 0 and len(pt.change_points([0, 2, 2], alpha=0)) == 1


def test_missing_points_have_no_weight():
    gaps = SIGNAL.where(np.arange(75) % 10 != 9)
    found = pt.change_points(gaps, count=2)
    assert found.after == [SIGNAL.index[28], SIGNAL.index[48]] and found.fit.isna().equals(gaps.isna())
    assert found.table.equals(pt.change_points(gaps.dropna(), count=2).table)


@pytest.mark.parametrize("index", [None, SIGNAL.index, [f"$x_{k}" for k in range(75)], range(75, 0, -1)])
def test_the_plot_shows_the_fit_over_the_data(index):
    found = pt.change_points(SIGNAL.to_numpy(), index, count=2)
    ax = found.plot().ax
    ax.figure.draw_without_rendering()
    assert ax.lines[0].get_ydata().tolist() == SIGNAL.tolist()
    assert ax.patches[0].get_data().values.tolist() == found.table["level"].tolist()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[0, 1, 1, 0]], {"count": 1}, "there are 0, and then 2"),
        ([[0, 1]], {"count": 2}, "at most 1"),
        ([[0, 1]], {"count": 1, "alpha": 1}, "only one of"),
        ([[0, 1]], {"count": 1, "sigma": 1}, "for a criterion"),
        ([[0, None]], {}, "two points"),
        ([[0, "a"]], {}, r"signal\[1\] is 'a'"),
        ([[0, 1], [1]], {}, "1 labels"),
        ([[[0, 1]]], {}, "vector"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.change_points(*arguments, **options)


@pytest.mark.parametrize("method", ["fused-lasso", "least-squares"])
@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[[1, 2], [3]]], {}, "must be a vector, but holds lists of different lengths"),
        ([[0, 1], 5], {}, "index must be a list"),
        ([[0, 1], "ab"], {}, "index must be a list"),
        ([[0, 1]], {"alpha": -1}, "alpha cannot be negative|alpha is the fused lasso's weight"),
        ([[0, 1, 1]], {"count": 2}, "at most 1"),
        ([[0, 1]], {"count": -1}, "count must"),
        ([[0, 1]], {"criterion": "gcv"}, "criterion must"),
        ([[0, 1]], {"sigma": 10**400}, "sigma must"),
        ([[0, np.inf]], {}, r"signal\[1\] is inf"),
        ([[0, 1]], {"method": "pelt"}, "method must"),
    ],
)
def test_bad_input_to_each_method(method, arguments, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.change_points(*arguments, **{"method": method} | options)


def test_a_piece_that_holds_no_float_is_answered_from_inside():
    signal = [0.8, 1.5, 2.2, 2.6, 1.3, 2.1, 0.6, 1.3]
    found = pt.change_points(signal, count=3, method="fused-lasso")
    assert len(found) == 3 and found.fit.tolist() == pytest.approx(pt.FusedLasso(None, signal).solve(found.alpha))


@pytest.mark.parametrize("options", [{"alpha": 1e17}, {"count": 0, "method": "least-squares"}])
def test_a_mean_is_exact(options):
    assert pt.change_points([1e16, 1, -1e16, 1], **options).table["mean"].tolist() == [0.5]
    assert pt.change_points([1.5e308, 1.5e308], **options).table["mean"].tolist() == [1.5e308]


@pytest.mark.parametrize("method", ["fused-lasso", "least-squares"])
def test_a_multiindex_labels_the_points(method):
    index = pd.MultiIndex.from_product([[2020, 2021], ["a", "b"]], names=["year", "half"])
    for found in (
        pt.change_points(pd.Series([0, None, 5, 5], index), count=1, method=method),
        pt.change_points([0, None, 5, 5], index, count=1, method=method),
    ):
        ax = found.plot().ax
        ax.figure.draw_without_rendering()
        assert found.after == [(2020, "a")] and ax.get_xlabel() == "year, half"
        assert "2021, a" in [label.get_text() for label in ax.get_xticklabels()]
