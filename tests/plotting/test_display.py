"""What is drawn agrees with the problem solved at single points."""

from functools import cache

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.path import Path

import pathtrace as pt
from pathtrace.plotting.style import new_figure, save

NET, FUSED = pt.datasets.elastic_net_gaussian(4, 1), pt.datasets.fused_gaussian(3, 0)
PLANES = {
    "curved": (NET, pt.Box(0.003, 10)),
    "curved from zero": (NET, pt.Box(0, 100)),
    "straight on log axes": (FUSED, pt.Box(0.001, 100)),
    "straight from zero": (FUSED, pt.Box(0, 100)),
    "linear": (FUSED, None),
}


@cache
def plane(name):
    return pt.trace(*PLANES[name])


def drawn(part, *arguments, **options):
    return part.plot(new_figure().add_subplot(), *arguments, **options)


def pattern_at(problem, alpha):
    theta = problem.exact_theta(alpha)
    return tuple(np.sign(theta if problem is NET else np.diff(theta)).astype(int).tolist())


def random_places(ax, count):
    """Points that are uniform on the page, and their alphas."""
    pixels = ax.transAxes.transform(np.random.default_rng(0).random((count, 2)))
    return pixels, ax.transData.inverted().transform(pixels)


def curves_of(line):
    x, y = line.get_data()
    count = np.isnan(x).sum()
    return x.reshape(count, -1)[0, :-1], y.reshape(count, -1)[:, :-1]


@pytest.mark.parametrize("name", PLANES)
def test_each_point_of_the_page_lies_in_its_true_region(name):
    problem, _ = PLANES[name]
    part = plane(name)
    display = drawn(part, "support")
    owners = [region for region in part.regions for _ in region.polygons()]
    outlines = [Path(display.ax.transData.transform(path.vertices)) for path in display.regions.get_paths()]
    for pixel, alpha in zip(*random_places(display.ax, 150), strict=True):
        [holder] = [k for k, outline in enumerate(outlines) if outline.contains_point(pixel)]
        pattern = pattern_at(problem, alpha)
        assert owners[holder].signs == pattern
        assert display.regions.get_array()[holder] == np.count_nonzero(pattern)


def test_axes_suit_the_box():
    scales = [drawn(plane(name)).ax.get_xscale() for name in ("curved", "curved from zero", "linear")]
    assert scales == ["log", "asinh", "linear"]
    assert drawn(plane("curved"), scale="linear").ax.get_yscale() == "linear"


def test_neighbours_differ_in_colour():
    part = pt.trace(pt.datasets.elastic_net_gaussian(8, 1), pt.Box(0.001, 10))
    owners = [region.index for region in part.regions for _ in region.polygons()]
    colors = dict(zip(owners, map(tuple, drawn(part).regions.get_facecolor()), strict=True))
    assert all(colors[i] != colors[j] for boundary in part.boundaries for i, j in boundary.pairs)


@pytest.mark.parametrize("name", ["curved", "straight from zero"])
def test_labels_name_the_region_that_they_lie_in(name):
    problem, _ = PLANES[name]
    display = drawn(plane(name), None, True)
    assert display.regions is None
    assert len(display.labels) >= 4
    for label in display.labels:
        signs = tuple({"+": 1, "0": 0, "−": -1}[letter] for letter in label.get_text() if letter in "+0−")
        assert signs == pattern_at(problem, label.get_position())


def test_numbers_of_equations_lie_on_their_boundaries():
    part = plane("straight on log axes")
    display = drawn(part, equations=True)
    entries = [text.get_text() for text in display.legend.get_texts()]
    for number, (tag, entry, boundary) in enumerate(zip(display.labels, entries, part.boundaries, strict=True), 1):
        assert (tag.get_text(), entry) == (str(number), f"({number})  ${boundary.latex()}$")
        terms = [c * np.prod(np.power(tag.get_position(), powers)) for powers, c in boundary.polynomial.items()]
        assert abs(sum(terms)) < 0.01 * max(map(abs, terms))


def test_slice_is_lettered_by_its_weights():
    part = pt.trace(pt.datasets.fused_gaussian(4, 0), pt.Slice([0, 1, 0], [[0, 0, 1], [1, 0, 0]], 0, 9))
    display = drawn(part, equations=True)
    assert (display.ax.get_xlabel(), display.ax.get_ylabel()) == (r"$\alpha_{3}$", r"$\alpha_{1}$")
    assert not any("t_" in text.get_text() for text in display.legend.get_texts())


def test_contours_hold_the_loss():
    display = drawn(plane("curved"), "loss")
    _, alphas = random_places(display.ax, 60)
    levels = display.regions.levels
    shades = [[Path(ring) for ring in shade.to_polygons()] for shade in display.regions.get_paths()]
    for alpha in alphas:
        crossings = [sum(ring.contains_point(alpha) for ring in rings) for rings in shades]
        [shade] = np.flatnonzero(np.array(crossings) % 2)
        assert levels[shade] * 0.999 < NET.loss(alpha) < levels[shade + 1] * 1.001


def test_path_passes_through_the_solutions_and_the_knots():
    part = pt.trace(NET, NET.ray(0.5))
    display = drawn(part, names=list("abcd"))
    x = curves_of(display.lines[0])[0]
    values = np.array([curves_of(line)[1][0] for line in display.lines]).T
    assert values[::7] == pytest.approx(np.array([NET.solve((a, a / 2)) for a in x[::7]]), abs=1e-12)
    knots = [rule[0, 0] for rule in display.knots.get_segments()]
    assert knots == pytest.approx(part.domain.at(part.knots)[:, 0])
    assert set(knots) < set(x)
    assert display.ax.get_xlim() == (x[0], 0)
    assert [(label.get_text(), label.xy[1]) for label in display.labels] == list(zip("abcd", values[-1], strict=True))


def test_standardised_path_is_that_of_standardised_columns():
    A, b = NET.arguments["A"] * [1, 10, 100, 1000], NET.arguments["b"]
    problem, scaled = pt.ElasticNet(A, b, standardize=True), pt.ElasticNet(A / A.std(axis=0), b, intercept=True)
    display = drawn(pt.trace(problem, problem.ray()))
    x = curves_of(display.lines[0])[0][200]
    assert [curves_of(line)[1][0, 200] for line in display.lines] == pytest.approx(scaled.solve((x, 0)))


@pytest.mark.parametrize("problem", [NET, FUSED])
def test_dual_is_at_its_bound_where_the_pattern_is_not_zero(problem):
    display = drawn(pt.trace(problem, problem.ray()), dual=True)
    x = curves_of(display.lines[0])[0]
    values = np.array([curves_of(line)[1][0] for line in display.lines]).T
    assert np.abs(values).max() == pytest.approx(1)
    for weight, row in zip(x[:-1:9], values[:-1:9], strict=True):
        signs = np.array(pattern_at(problem, (weight, 0) if problem is NET else weight))
        assert row[signs != 0] == pytest.approx(signs[signs != 0])


def test_loss_and_support_along_a_path():
    part = pt.trace(NET, pt.Segment((0.1, 0), (0.1, 50)))
    x, [loss] = curves_of(drawn(part, "loss", True).lines[0])
    assert loss[::20] == pytest.approx([NET.loss((0.1, a)) for a in x[::20]])
    x, [sizes] = curves_of(drawn(part, "support").lines[0])
    middles = x.reshape(-1, 2).mean(axis=1)
    assert sizes[::20].tolist() == [np.count_nonzero(NET.solve((0.1, a))) for a in middles[::10]]


def test_knots_too_near_the_end_for_floats_of_t_are_kept_apart():
    problem = pt.ElasticNet(np.eye(3), [1, 1e-20, 1e-40])
    rules = drawn(pt.trace(problem, problem.ray())).knots.get_segments()
    assert [3 * rule[0, 0] for rule in rules] == pytest.approx([1, 1e-20, 1e-40], rel=1e-9, abs=0)


@pytest.mark.slow
def test_long_paths_stay_small(tmp_path):
    rng = np.random.default_rng(0)
    signal = pt.FusedLasso(None, rng.standard_normal(5000))
    display = drawn(pt.trace(signal, signal.ray()))
    assert sum(len(curves_of(line)[1]) for line in display.lines) == 1000
    assert "1,000 of 5,000" in display.ax.get_ylabel()
    wide = pt.ElasticNet(rng.standard_normal((20, 1000)), rng.standard_normal(20))
    display = drawn(pt.trace(wide, wide.ray()))
    assert len(display.labels) == 7
    save(display.figure, tmp_path / "wide.pdf")
    assert (tmp_path / "wide.pdf").stat().st_size < 200_000


@pytest.mark.filterwarnings("error", "ignore:.* deprecated.* use ")  # which older matplotlibs get from pyparsing
@pytest.mark.parametrize("color", ["pattern", "support", "loss", None])
def test_one_region_can_be_drawn(color):
    problem = pt.ElasticNet([[1]], [0], [[1]], [0])
    for domain in (None, problem.ray()):
        assert drawn(pt.trace(problem, domain), color, True).labels[-1].get_text() == "(0)"


def test_pyplot_gets_the_figure_and_keeps_its_settings():
    plt.switch_backend("agg")
    before = mpl.rcParams.copy()
    display = pt.trace(FUSED).plot()
    assert display.figure is plt.gcf()
    assert dict.items(mpl.rcParams) == dict.items(before)
    plt.close(display.figure)


@pytest.mark.parametrize(
    ("problem", "ray", "options", "message"),
    [
        (pt.datasets.fused_gaussian(4, 0), False, {}, "pt.Slice"),
        (FUSED, False, {"color": "red"}, "color must be"),
        (FUSED, False, {"scale": "cubic"}, "scale must be"),
        (FUSED, False, {"dual": True}, "along a path"),
        (FUSED, True, {"equations": True}, "this is a path"),
        (FUSED, True, {"names": ["a"]}, "3 coefficients, but 1 names"),
        (pt.FusedLasso(None, [1, 2, 4]), False, {"color": "loss"}, "validation"),
    ],
)
def test_what_cannot_be_drawn_is_refused(problem, ray, options, message):
    with pytest.raises(pt.InputError, match=message):
        drawn(pt.trace(problem, problem.ray() if ray else None), **options)
