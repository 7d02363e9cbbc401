"""Strict linear inequalities, against Fourier–Motzkin elimination."""

from itertools import product

import numpy as np
import pytest

from pathtrace.verification import feasibility


def eliminate(rows):
    while len(rows) and len(rows[0]):
        above, below = [row for row in rows if row[0] > 0], [row for row in rows if row[0] < 0]
        combined = [a[0] * b - b[0] * a for a, b in product(above, below)]
        rows = [row[1:] for row in [*combined, *(row for row in rows if row[0] == 0)]]
    return not len(rows)


@pytest.fixture(scope="module")
def systems():
    """Rows, and whether they can all be positive."""
    rng = np.random.default_rng(0)
    found = []
    for trial in range(400):
        rows = rng.integers(-2, 3, size=(rng.integers(2, 8), rng.integers(1, 5))).astype(object)
        if trial % 2:  # break the ties, far beyond what floats can see or hold
            rows = rows * 2**1500 + rng.integers(-1, 2, size=rows.shape).astype(object)
        found.append((rows, eliminate(rows)))
    assert 100 < sum(answer for _, answer in found) < 300
    return found


@pytest.mark.parametrize("guess", ["floats", "useless"])
def test_floats_never_decide(guess, systems, monkeypatch):
    rng = np.random.default_rng(1)
    if guess == "useless":
        monkeypatch.setattr(
            feasibility, "_guess", lambda rows: (rng.normal(size=rows.shape[1]), rng.random(len(rows)) < 0.5)
        )
    for rows, answer in systems:
        assert feasibility.has_solution(rows) == answer, rows
