"""Scales agree with matplotlib's, and bent edges stay on the true ones."""

import numpy as np
import pytest

from pathtrace.errors import InputError
from pathtrace.plotting.scales import Scale, bend, units
from pathtrace.plotting.style import new_figure

SCALES = [Scale(-1, 5), Scale(1e-4, 10, 1e-4), Scale(0, 300, 0.01)]


@pytest.mark.parametrize(
    ("lo", "hi", "features", "decade"),
    [
        (0.01, 50, [], 0.01),
        (1, 10, [], None),
        (-1, 1000, [0.1], None),
        (0, 10, [2, 5, 7], None),
        (0, 10, [], None),
        (0, 1000, [0, 0.03, 2, 500], 0.01),
    ],
)
def test_axis_is_logarithmic_where_it_spans_decades(lo, hi, features, decade):
    assert Scale.fitting(lo, hi, np.array(features)).decade == decade


def test_scale_may_be_chosen():
    assert Scale.fitting(0.01, 50, np.array([]), "linear").decade is None
    assert Scale.fitting(1, 10, np.array([]), "log").decade == 1
    with pytest.raises(InputError, match="cannot be logarithmic"):
        Scale.fitting(-1, 10, np.array([]), "log")


@pytest.mark.parametrize("scale", SCALES)
def test_unit_is_where_matplotlib_draws(scale):
    ax = new_figure().add_subplot()
    scale.apply(ax, "x")
    values = scale.grid(50)
    drawn = (ax.transData - ax.transAxes).transform(np.column_stack([values, values]))[:, 0]
    assert drawn == pytest.approx(np.linspace(0, 1, 50), abs=1e-9)
    assert scale.unit(values) == pytest.approx(drawn, abs=1e-9)


@pytest.mark.parametrize("x", SCALES)
@pytest.mark.parametrize("y", SCALES[1:])
def test_straight_edges_stay_true(x, y):
    rng = np.random.default_rng(0)
    edges = [np.column_stack([x.value(rng.random(2)), y.value(rng.random(2))]) for _ in range(10)]
    edges.append(np.array([[x.lo, y.hi], [x.hi, y.lo]]))
    shares = np.geomspace(1e-9, 1, 300)[:, None]
    for (start, end), bent in zip(edges, bend(edges, (x, y)), strict=True):
        assert np.array_equal(bent[[0, -1]], [start, end])
        truth = units(np.vstack([start + shares * (end - start), end + shares * (start - end)]), (x, y))
        drawn = units(bent, (x, y))
        chords, offsets = np.diff(drawn, axis=0), truth[:, None] - drawn[:-1]
        along = np.clip((offsets * chords).sum(axis=2) / (chords**2).sum(axis=1), 0, 1)
        assert np.linalg.norm(offsets - along[..., None] * chords, axis=2).min(axis=1).max() < 5e-4
