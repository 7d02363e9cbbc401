"""Least-squares change points, against a dynamic programme in fractions."""

import warnings
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.segmentation import changes, least_squares
from pathtrace.segmentation.cuts.passes import Effort

SIGNALS = {
    "noise": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(0, 3, n),
    "tenths": lambda rng, n: rng.integers(0, 6, n) / 10,
    "a saw": lambda rng, n: np.arange(n) % rng.integers(2, 30),
    "a huge step": lambda rng, n: 1e16 * rng.integers(0, 2, n) + rng.integers(0, 4, n),
    "any size": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-200, 200, n),
    "thirds far from 0": lambda rng, n: np.array([Fraction(int(k), 3) + 10**20 for k in rng.integers(0, 4, n)]),
}


def cut(signal, **options):
    return pt.change_points(signal, method="least-squares", **options)


class Errors:
    """The exact error of each segment, and in `least` that of the best segmentation with each number of changes."""

    def __init__(self, signal):
        values, n = list(map(Fraction, signal)), len(signal)
        sums, squares = [0, *accumulate(values)], [0, *accumulate(value**2 for value in values)]
        spans = [(s, t) for t in range(n + 1) for s in range(t)]
        self.of = {(s, t): squares[t] - squares[s] - (sums[t] - sums[s]) ** 2 / (t - s) for s, t in spans}
        row, self.least = {t: self.of[0, t] for t in range(1, n + 1)}, []
        for count in range(1, n + 1):
            self.least.append(row[n])
            row = {t: min(row[s] + self.of[s, t] for s in range(count, t)) for t in range(count + 1, n + 1)}

    def total(self, found):
        return sum(self.of[span] for span in pairwise([0, *found.table["points"].cumsum()]))


@pytest.mark.parametrize("seeds", [range(4), pytest.param(range(4, 200), marks=pytest.mark.slow)], ids=["few", "many"])
@pytest.mark.parametrize("kind", SIGNALS)
def test_every_count_and_criterion_has_the_least_error(kind, seeds):
    for rng in map(np.random.default_rng, seeds):
        signal = SIGNALS[kind](rng, rng.integers(2, 22)).tolist()
        errors = Errors(signal)
        for count in range(1 + sum(left != right for left, right in pairwise(signal))):
            found = cut(signal, count=count)
            assert (len(found), errors.total(found)) == (count, errors.least[count])
        for sigma in (0.5, 0.25, None):
            found = cut(signal, criterion="aic", sigma=sigma)
            price = 4 * Fraction(found.selection.sigma) ** 2
            best = min((error + price * count, count) for count, error in enumerate(errors.least))
            assert (errors.total(found) + price * len(found), len(found)) == best


def test_steps_that_mislead_the_fused_lasso():
    assert cut([0, 0, 0, 10, 11, 12, 13, 23, 23, 23], count=3).after == [2, 4, 6]
    for rng in map(np.random.default_rng, range(40)):
        assert cut(np.repeat([0, 5, 10, 15], 50) + rng.normal(size=200), count=3).after == pytest.approx(
            [49, 99, 149], abs=1
        )
    for rng in map(np.random.default_rng, range(60)):
        assert len(cut(np.repeat([0, 5, 0], [333, 334, 333]) + rng.normal(size=1000))) == 2


@pytest.mark.parametrize(
    ("signal", "after"),
    [
        ([1] * 6 + [4] * 6, [5]),
        ([7] * 5, []),
        ([0] * 500 + [100] * 500 + [100.1] * 500, [499, 999]),
        (np.random.default_rng(0).poisson(np.repeat([2.3, 9], 500)), [499]),
        ((np.repeat([0, 3], 500) + np.random.default_rng(0).normal(0, 0.4, 1000)).round(), [499]),
    ],
    ids=["one step", "constant", "a large step and a small one", "counts", "rounded"],
)
def test_tied_readings(signal, after):
    assert cut(signal).after == after


@pytest.mark.parametrize(("criterion", "value"), [("bic", 1 + 3 * np.log(4)), ("aic", 7), ("cp", 3)])
def test_a_change_costs_two_degrees_of_freedom(criterion, value):
    found = cut([0, 1, 8, 9], criterion=criterion, sigma=1)
    assert (found.selection.value, found.selection.df, found.alpha) == (pytest.approx(value), 3, None)
    assert found.fit.tolist() == [0.5, 0.5, 8.5, 8.5] and "by least squares" in repr(found)


@pytest.mark.parametrize("n", [10**4, pytest.param(10**5, marks=pytest.mark.slow)])
def test_the_work_on_a_long_signal_does_not_grow_with_its_changes(n):
    """An odd count of bumps is one that no price gives."""
    rng = np.random.default_rng(0)
    bumps = np.tile(np.repeat([0, 12], 50), n // 100) + rng.normal(size=n)
    for signal in (bumps, bumps.round(), np.repeat([0, 5, 0, 2], n // 4) + rng.normal(size=n)):
        for count in (1, 3, n // 100 + 1, n // 5):
            effort = Effort(updates=3000 * n)
            assert len(least_squares.by_count(signal, count, effort)) == count + 1
    assert cut(bumps, count=n // 50 - 1).after == list(range(49, n - 1, 50))


def test_too_many_ties_are_an_error_and_not_a_guess(monkeypatch):
    with pytest.raises(pt.BudgetError, match="tied"):
        least_squares.by_count(np.arange(100.0), 30, Effort(segments=10))
    monkeypatch.setattr(changes, "_UPDATES_A_POINT", 0)
    with pytest.warns(UserWarning, match="could not be compared"):
        pt.change_points([0, 1, 5, 6], count=1)


def test_the_default_keeps_its_result_and_warns_where_least_squares_differs():
    stairs, noisy = (
        [0, 0, 0, 10, 11, 12, 13, 23, 23, 23],
        np.repeat([0, 5, 0], 99) + np.random.default_rng(0).normal(size=297),
    )
    with pytest.warns(UserWarning, match='would choose others: pass method="least-squares"'):
        found = pt.change_points(stairs, count=3)
    with pytest.warns(UserWarning, match="would choose others"):
        assert pt.change_points(stairs, alpha=found.alpha).after == found.after == [3, 4, 5]
    with pytest.warns(UserWarning, match="least squares finds 2, not"):
        pt.change_points(noisy)
    with warnings.catch_warnings(action="error"):
        assert pt.change_points(stairs, count=3, method="fused-lasso").after == [3, 4, 5]
        assert pt.change_points([1] * 6 + [4] * 6).after == [5]
