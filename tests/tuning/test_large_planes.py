"""Tuning a large plane: bounds between two of its lines, and the precise step."""

from fractions import Fraction

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.builder import PatchBuilder, chart_of
from pathtrace.tuning.routes.squares import pruning, strips
from pathtrace.tuning.routes.squares.model import SquaresModel
from tests.oracle.thresholds import as_if_large

KINDS = {
    "wide": {},
    "tall": {},
    "twins": {},
    "zero": {},
    "badly scaled": {},
    "positive": {"positive": True},
    "unpenalised": {"l1_weights": [0, 3, *[1] * 8]},
    "standardised": {"standardize": True},
}


def net(kind, seed):
    draw, rows = np.random.default_rng(seed).standard_normal, 20 if kind == "tall" else 7
    A = draw((rows + 6, 10)) * (kind != "zero")
    if kind == "twins":
        A[:, 1] = -A[:, 0]
    b = A[:, :3] @ [2, 1, -1] + draw(len(A))
    if kind == "badly scaled":
        A *= np.geomspace(1e-4, 1e4, 10)
    return pt.ElasticNet(A[:rows], b[:rows], A[rows:], b[rows:], **KINDS[kind])


def floors_and_losses(kind, grid, bottom, top):
    """For each rectangle, its floor and the least mean loss at some of its points."""
    problems, box = [net(kind, seed) for seed in range(2)], pt.Box(0, 10)
    with np.errstate(all="ignore"):
        planes = [strips.PlaneBounds(Instance(problem, box)) for problem in problems]
        distances = [plane.distances(*(plane.line(Fraction(rho), grid) for rho in (bottom, top))) for plane in planes]
        floors = strips.mean_floors(distances)
    points = np.stack(np.meshgrid(np.linspace(grid[:-1], grid[1:], 5).T, np.linspace(bottom, top, 4)), axis=-1)
    strip = pt.Box([0, bottom], [10, top])
    losses = np.mean([pt.trace(problem, strip).loss(points.reshape(-1, 2)) for problem in problems], axis=0)
    return floors, losses.reshape(4, -1, 5).min(axis=(0, 2))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("bottom", "top"), [(1e-4, 1e-3), (0.1, 0.3)])
def test_a_floor_is_below_every_loss_of_its_rectangle(kind, bottom, top):
    floors, losses = floors_and_losses(kind, np.append(0, np.geomspace(0.01, 5, 25)), bottom, top)
    assert (floors <= losses).all()
    assert kind == "zero" or np.median(floors / losses) > 0.5


def test_a_floor_is_sharp_with_almost_no_ridge():
    floors, losses = floors_and_losses("wide", np.geomspace(0.1, 2, 100), 1e-6, 1e-5)
    assert (floors <= losses).all() and (floors > 0.9 * losses).all() and np.median(floors / losses) > 0.999


def test_poor_corners_only_weaken_the_floors(monkeypatch):
    exact, draw = strips.estimates_along, np.random.default_rng(0).standard_normal

    def disturbed(line, grid):
        z, pieces = exact(line, grid)
        return z + 0.01 * draw(z.shape) * (draw(z.shape) > 1), pieces

    monkeypatch.setattr(strips, "estimates_along", disturbed)
    floors, losses = floors_and_losses("wide", np.geomspace(0.01, 5, 60), 0.1, 0.101)
    assert (floors <= losses).all() and floors.max() > 0


@pytest.mark.parametrize(
    ("kind", "lo"),
    [
        ("wide", 1e-2),
        ("tall", 0),
        *(pytest.param(kind, lo, marks=pytest.mark.slow) for kind in KINDS for lo in (1e-4, [0, 1e-3], [1e-3, 0])),
    ],
)
def test_pruning_changes_no_result(kind, lo):
    problems, box = [net(kind, seed) for seed in range(2)], pt.Box(lo, 10)
    whole = pt.tune([pt.trace(problem, box) for problem in problems])
    with as_if_large():
        pruned = pt.tune(problems, box, n_jobs=2)
    assert pruned.loss == pytest.approx(whole.loss, rel=1e-6)
    assert pruned.converged and pruned.lower_bound <= whole.loss


def test_most_of_a_plane_is_not_traced():
    box = pt.Box(1e-3, 10)
    instances = [Instance(net("wide", seed), box) for seed in range(2)]
    with as_if_large(), np.errstate(all="ignore"):
        parts, bound = pruning.what_is_left(instances)
    shares = [np.log(np.array(part[0].frame.hi / part[0].frame.lo, dtype=float)).prod() for part in parts]
    assert sum(shares) < np.log(1e4) ** 2 / 2
    assert pt.tune([one.problem for one in instances], box).loss < bound < np.inf


@pytest.mark.parametrize("kind", ["wide", "positive", "unpenalised", "standardised"])
@pytest.mark.parametrize("domain", [pt.Box([0.01, 0.1], [2, 0.3]), pt.Segment((2, 0.1), (0.01, 0.3))])
def test_precise_series_agree_with_floats(kind, domain):
    instance = Instance(net(kind, 0), domain)
    builder = PatchBuilder(0, instance, chart_of([instance]))
    sources, zones = builder.pairings().subset(slice(None, None, 5))
    series, laws = builder.chart.float_series(instance.box_program), []
    for series.is_precise in False, True:
        laws.append(series.laws(builder.patterns[sources], zones))
    for rough, precise in zip(*laws, strict=True):
        assert (abs((rough.terms - precise.terms).sum(axis=-1)) <= rough.errors + precise.errors).all()
        assert precise.errors.max() < 1e-7


def test_the_precise_step_comes_before_the_exact_laws(monkeypatch):
    """With so small a ridge, the noise of floats keeps the gap open."""
    problems, box = [net("wide", seed) for seed in range(2)], pt.Box(1e-8, 2e-8)
    expected = pt.tune(problems, box)
    monkeypatch.setattr(SquaresModel, "zoomed", None)
    with pytest.raises(TypeError):
        pt.tune(problems, box)
    with as_if_large():
        found = pt.tune(problems, box)
    assert found.converged and found.lower_bound <= expected.loss == pytest.approx(found.loss, rel=1e-6)
