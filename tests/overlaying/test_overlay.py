from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import block_diag

import pathtrace as pt
from pathtrace.plotting.style import new_figure

net, fused = pt.datasets.elastic_net_gaussian, pt.datasets.fused_gaussian


def signs(overlay):
    return sorted(
        sum((part.regions[index].signs for part, index in zip(overlay.parts, cell, strict=True)), ())
        for cell in overlay.cells.tolist()
    )


def side_by_side(problems):
    """One problem whose regions are the overlay's cells. Doubling the data makes up for four times the rows."""
    A, b = block_diag(*(p.arguments["A"] for p in problems)), np.concatenate([p.arguments["b"] for p in problems])
    if isinstance(problems[0], pt.ElasticNet):
        assert len(problems) == 4
        return pt.ElasticNet(2 * A, 2 * b)
    return pt.FusedLasso(A, b, D=block_diag(*[np.diff(np.eye(3), axis=0)] * len(problems)))


def tied(seed):
    rng = np.random.default_rng(seed)
    return rng.integers(-1, 2, (3, 3)) + 4 * np.eye(3), rng.integers(-2, 3, 3)


@pytest.mark.parametrize("domain", [pt.Box([0, 0.125], 4), pt.Segment((4, 1), (0, 0)), pt.Segment((0, 1), (4, 1))])
@pytest.mark.parametrize("make", [lambda seed: net(2, seed), lambda seed: pt.ElasticNet(*tied(seed % 3))])
def test_elastic_net_cells_are_the_regions_of_the_joint_problem(make, domain):
    problems = [make(seed) for seed in range(4)]
    overlay, joint = pt.overlay(pt.trace(p, domain) for p in problems), pt.trace(side_by_side(problems), domain)
    assert signs(overlay) == sorted(region.signs for region in joint)
    if joint.dimension == 1:
        assert overlay.knots == pytest.approx(joint.knots)


@pytest.mark.parametrize("make", [lambda seed: fused(3, seed), lambda seed: pt.FusedLasso(*tied(seed % 4))])
def test_fused_cells_are_the_regions_of_the_joint_problem(make):
    problems = [make(seed) for seed in range(5)]
    overlay = pt.overlay([pt.trace(problem, pt.Box(0, 20)) for problem in problems])
    joint = pt.trace(side_by_side(problems), pt.Slice(0, np.tile(np.eye(2), 5), 0, 20))
    assert signs(overlay) == sorted(region.signs for region in joint)


@pytest.mark.parametrize("domain", [pt.Segment(0, 4), pt.Box(0, 4)])
def test_a_cell_thinner_than_floats_is_counted(domain):
    parts = [pt.trace(pt.BoxQP(np.eye(2), [top, 9]), domain) for top in (1, 1 + Fraction(1, 2**90), 1)]
    assert len(pt.overlay(parts)) == 3


def test_queries_and_plots():
    for domain in (pt.Box(0.01, 5), pt.Segment((5, 1), (0, 0))):
        problems = [net(3, seed) for seed in range(3)]
        overlay = pt.overlay([pt.trace(problem, domain) for problem in problems])
        alphas = domain.at(np.random.default_rng(0).uniform(0.01, 1, (20, overlay.dimension)))
        for alpha, cell in zip(alphas, overlay.cells[overlay.locate(alphas)], strict=True):
            for problem, part, region in zip(problems, overlay.parts, cell, strict=True):
                assert part.regions[region].signs == tuple(np.sign(problem.solve(alpha)))
        assert overlay.loss(alphas[0]) == pytest.approx(np.mean([problem.loss(alphas[0]) for problem in problems]))
        for color in ("instance", "loss", None):
            display = overlay.plot(new_figure().add_subplot(), color)
            if overlay.dimension == 2:
                assert len(display.boundaries.get_paths()) >= sum(len(part.boundaries) for part in overlay.parts)
            else:
                assert len(display.knots.get_paths()) == len(overlay.knots)


def test_refusals():
    part = pt.trace(fused(3, 0), pt.Box(0, 20))
    for parts, message in [
        ([], "at least one"),
        ([part.problem], "not a FusedLasso"),
        ([part, pt.trace(part.problem, pt.Box(0, 21))], "share a domain"),
        ([pt.trace(fused(4, 0))], "one or two dimensions"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            pt.overlay(parts)
    with pytest.raises(pt.BudgetError, match="max_cells = 6"):
        pt.overlay([part, pt.trace(fused(3, 1), part.domain)], max_cells=6)
