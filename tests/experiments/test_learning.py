"""The guarantee from Rademacher averages: its suprema against a grid, and its coverage by simulation."""

from functools import partial
from itertools import cycle

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.bounds.guarantees import rademacher_gap
from pathtrace.experiments import learning_curve, uniform_gap
from pathtrace.experiments.averages import suprema
from pathtrace.problems.losses import loss_from
from pathtrace.tuning.gathering import gather
from tests.tuning.loss_instances import by_hand, draw, grid


@pytest.mark.parametrize("loss", ["squared", "hinge", "zero-one"])
@pytest.mark.parametrize("shape", ["curve", "plane", "fused plane", "graph path"])
def test_the_suprema_are_just_above_those_of_a_grid(shape, loss):
    rng, H = np.random.default_rng(0), 0.9
    problems, domain = draw(shape, rng, count=7)
    parts, signs = [pt.trace(problem, domain) for problem in problems], rng.choice([-1.0, 1.0], (20, 7))
    sums, spread = suprema(gather(parts, None, loss_from(loss, H)), signs)
    losses = np.array([by_hand(part, grid(part, 2500), loss, H) for part in parts]) / H
    seen = (signs @ (losses - 0.5)).max(axis=1)
    assert (seen <= sums).all() and (sums - seen).mean() < (0.6 if loss == "zero-one" else 0.15)
    assert ((losses[0:6:2] - losses[1:7:2]) ** 2).sum(axis=0).max() <= spread


def test_the_formula():
    x, N = np.log(20), 1001
    rate, s, t = np.sqrt(2 * x / np.array([N / 10 + 2 * N**0.5, N**0.5, N / 10]))
    curve = np.expm1(rate) - rate
    a, c = (rate + 2 * curve) / -np.expm1(-s), curve * N / 1000 / -np.expm1(-t)
    total = a * s * 16 + c * t * 60 + (1 + a + c) * x + (a * s) ** 2 * N / (1000 * (1 + a + c))
    assert rademacher_gap(3, N, 0.05, [7.0, 9.0] * 250, 60) == pytest.approx(3 * total / (rate * N), rel=1e-12)
    assert rademacher_gap(3, 1, 0.05, [0.0], 0) == 3


@pytest.mark.parametrize(("chance", "size"), [(0.5, 1), (0.02, 1), (0.98, 1), (0.5, 30), (0.97, 300)])
def test_coverage_on_independent_coins(chance, size):
    """Each α is a coin of its own, which is the richest class of its size."""
    rng, N, failures = np.random.default_rng(0), 200, 0
    for _ in range(100):
        losses, signs = 1.0 * (rng.random((N, size)) < chance), rng.choice([-1.0, 1.0], (20, N))
        sums, spread = (signs @ (losses - 0.5)).max(axis=1), ((losses[::2] - losses[1::2]) ** 2).sum(axis=0).max()
        failures += chance - losses.mean(axis=0).min() > rademacher_gap(1, N, 0.3, sums.tolist(), spread)
    assert failures <= 30


@pytest.mark.slow
def test_coverage():
    """The distribution is a finite one, so that the risk is known."""
    rng, H, N = np.random.default_rng(0), 12, 150
    pool = [pt.trace(pt.datasets.fused_gaussian(2, seed), pt.Segment(15, 0)) for seed in range(40)]
    losses = np.array([part.loss(t=np.linspace(0, 1, 200), clip=H) for part in pool])
    samples = rng.integers(len(pool), size=(12, N))
    gaps = np.array([(losses.mean(axis=0) - losses[sample].mean(axis=0)).max() for sample in samples])
    bounds = [uniform_gap([pool[k] for k in sample], H, 0.2, draws=100, seed=int(sample[0])).gap for sample in samples]
    assert np.mean(gaps > bounds) <= 0.2 and max(bounds) < H / 3


@pytest.mark.slow
def test_the_learning_curve():
    curve = learning_curve(partial(pt.datasets.fused_gaussian, 2), pt.Segment(15, 0), 12, [60, 80], held_out=100)
    table = curve.table
    assert (table["measured"] < table["rademacher"]).all() and (table["rademacher"] < table["theorem"]).all()
    assert table["hoeffding"][1] == pytest.approx(12 * np.sqrt(np.log(2000) / 160))
    assert [line.get_ydata()[1] * 12 for line in curve.plot().ax.lines] == pytest.approx(
        table.iloc[1, [3, 4, 2, 1]].tolist()
    )


def test_bad_input():
    problem = pt.datasets.fused_gaussian(2, 0)
    with pytest.raises(pt.InputError, match="exact partitions"):
        uniform_gap([problem], 1)
    with pytest.raises(pt.InputError, match="validation loss"):
        uniform_gap([pt.trace(problem)], 1, loss="objective")


@pytest.mark.parametrize("unit", [1, 2.0**-200])
def test_a_loss_that_is_exactly_zero_on_a_region(unit):
    signals = [pt.FusedLasso(None, [0, b * unit], b_val=[unit, unit]) for b in (2, 3)]
    parts = [pt.trace(signal, pt.Segment(5 * unit, 0)) for signal in signals] * 200
    plain = uniform_gap(parts, H=unit**2, draws=50)
    assert 0 < plain.rademacher < plain.gap < 0.3 * unit**2


@pytest.mark.slow
def test_the_theorem_takes_the_largest_count_and_allows_for_jumps():
    def family(rng):
        rows = next(sizes)
        drawn.append(pt.FusedLasso(None, rng.normal(size=2), rng.normal(size=(rows, 2)), rng.choice([-1, 1], rows)))
        return drawn[-1]

    for loss, pieces, degree in [("absolute", 1 + 40 + 780, 1), ("zero-one", 41, 2)]:
        sizes, drawn = cycle([1, 40]), []
        curve = learning_curve(family, pt.Segment(50, 0), H=1, sizes=[128], loss=loss, held_out=2)
        expected = pt.bounds.measured_gap(
            1, 128, 0.05, 1, degree, Lambda=1 + 2 * (40 + 2 * pieces + 1)
        )  # with the clip
        assert curve.table["theorem"].tolist() == [expected] and expected < 1
