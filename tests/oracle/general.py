"""General programs by brute force: every pattern's region, by Fourier–Motzkin elimination in Python's integers.

For one pattern, the optimality conditions are linear in (1, t, x, u). Eliminating x and u leaves its region. Nothing
here pivots, and nothing is imported from pathtrace.
"""

import math
from fractions import Fraction
from itertools import combinations, product
from typing import NamedTuple

import numpy as np


class Model(NamedTuple):
    """Minimise ½xᵀQx + cᵀx + Σ φᵢ((Dx − e)ᵢ) over lo ≤ t ≤ hi. A slope is a row on (1, t), or None if infinite."""

    Q: np.ndarray
    c: np.ndarray
    D: np.ndarray
    e: np.ndarray
    slopes: list
    lo: list
    hi: list


class Truth(NamedTuple):
    regions: dict
    """From the signs of all rows to x, as rows of Fractions on (1, t)."""
    pairs: set
    hyperplanes: set
    walls: int


def _short(row):
    common = math.lcm(*(entry.denominator for entry in row))
    row = [int(entry * common) for entry in row]
    divisor = math.gcd(*row) or 1
    return tuple(entry // divisor for entry in row)


def _cancel(row, by, column):
    """A positive multiple of the row, less the multiple of another that clears a column."""
    if not row[column]:
        return row
    left, right = abs(by[column]), row[column] if by[column] > 0 else -row[column]
    return _short([left * a - right * b for a, b in zip(row, by, strict=True)])


def _solve(equations, rows, columns):
    """Use equations to clear columns. Returns the pivots, the equations that are left, and the rows."""
    pivots = {}
    for column in columns:
        if by := next((equation for equation in equations if equation[column]), None):
            equations = [_cancel(equation, by, column) for equation in equations]
            pivots = {place: _cancel(equation, by, column) for place, equation in pivots.items()} | {column: by}
            rows = [(_cancel(row, by, column), strict) for row, strict in rows]
    return pivots, [equation for equation in equations if any(equation)], rows


def _project(rows, columns):
    """Inequalities are pairs: a row, and whether it must be positive and not merely not negative.

    After k steps, one that is made of more than k + 1 of the first ones follows from the others (Chernikov's rule).
    """
    rows = [(*item, 1 << place) for place, item in enumerate(set(rows))]
    for steps, column in enumerate(columns, 1):
        above, below = ([item for item in rows if side * item[0][column] > 0] for side in (1, -1))
        mixed = {
            (_cancel(a, b, column), s or t, of_a | of_b)
            for (a, s, of_a), (b, t, of_b) in product(above, below)
            if (of_a | of_b).bit_count() <= steps + 1
        }
        rows = [item for item in {*rows, *mixed} if not item[0][column] and (item[1] or any(item[0]))]
    return [(row, strict) for row, strict, _ in rows]


def _is_open(sides, plane=None):
    """Whether some t makes all sides positive: on a hyperplane, all those that do not vanish on it."""
    rows, columns = [(side, True) for side in sides], range(1, len(sides[0]))
    if plane:
        rows = [item for item in _solve([plane], rows, columns)[2] if any(item[0])]
    return all(row[0] > 0 for row, _ in _project(rows, columns))


def _shadow(equations, rows, width, walls):
    """The sides of the set of t at which there is a solution, with the pivots; None if that has no interior."""
    hidden = range(len((equations or [rows[0][0]])[0]) - 1, width - 1, -1) if equations or rows else ()
    pivots, left, rows = _solve(equations, rows, hidden)
    sides = [*walls, *{_short(row[:width]) for row, _ in _project(rows, hidden)} - set(walls)] if not left else None
    return (sides, pivots) if sides and _is_open(sides) else None


def _opposite(row):
    return tuple(-entry for entry in row)


def truth(model):
    """The partition, or else "infeasible", "unbounded" or "not unique"."""
    (rows, size), width = model.D.shape, len(model.lo) + 1
    unit = np.eye(width + size + rows, dtype=int).astype(object)
    t, x, u = np.split(unit, [width, width + size])
    walls = [
        tuple(row[:width])
        for k in range(1, width)
        for row in (t[k] - model.lo[k - 1] * t[0], model.hi[k - 1] * t[0] - t[k])
    ]
    r, balance = model.D @ x - model.e @ t, list(map(tuple, model.Q @ x + model.c @ t + model.D.T @ u))
    # For each row and each side that has a finite slope, how far the dual is from that slope.
    gaps = [
        {side: tuple(side * (slope @ t - u[i])) for side, slope in zip((1, -1), both, strict=True) if slope is not None}
        for i, both in enumerate(model.slopes)
    ]
    limits = [(tuple(-side * r[i]), False) for i in range(rows) for side in (1, -1) if side not in gaps[i]]
    if (feasible := _shadow([], limits, width, walls)) is None:
        return "infeasible"
    bounded = _shadow(balance, [(gap, False) for both in gaps for gap in both.values()], width, walls)
    if bounded is None or any(_is_open([*feasible[0], _opposite(side)]) for side in bounded[0]):
        return "unbounded"

    # A row whose slopes are equal has no say: its sign is 0, and it is not held at 0.
    is_idle = [len(both) == 2 and both[1] == _opposite(both[-1]) for both in gaps]
    regions, outlines = {}, {}
    for signs in product(*([0] if idle else [0, *both] for both, idle in zip(gaps, is_idle, strict=True))):
        equations = [gaps[i][sign or 1] if sign or is_idle[i] else tuple(r[i]) for i, sign in enumerate(signs)]
        conditions = [(tuple(sign * r[i]), True) for i, sign in enumerate(signs) if sign]
        conditions += [(gap, False) for i, sign in enumerate(signs) if not sign for gap in gaps[i].values()]
        if found := _shadow(balance + equations, conditions, width, walls):
            laws = [found[1].get(width + j) for j in range(size)]
            if not all(law and np.count_nonzero(law[width:]) == 1 for law in laws):
                return "not unique"
            regions[signs] = [[Fraction(-term, law[width + j]) for term in law[:width]] for j, law in enumerate(laws)]
            outlines[signs] = found[0]
    pairs, hyperplanes = set(), set()
    for one, other in combinations(outlines, 2):
        for plane in set(outlines[one]) & set(map(_opposite, outlines[other])):
            if _is_open(outlines[one] + outlines[other], plane):
                pairs.add(frozenset([one, other]))
                hyperplanes.add(max(plane, _opposite(plane)))
    borders = [side for side in feasible[0] if side not in walls and any(side[1:]) and _is_open(feasible[0], side)]
    return Truth(regions, pairs, hyperplanes, len(borders))


def minimiser(model, t):
    """x at one point, for a definite Q. It tries each set of independent rows at their kinks, with all sides."""
    (rows, size), point = model.D.shape, np.array([1, *t], dtype=object)
    unit = np.eye(1 + size + rows, dtype=int).astype(object)
    one, x, u = unit[0], unit[1 : 1 + size], unit[1 + size :]
    r, balance = (
        model.D @ x - np.outer(model.e @ point, one),
        model.Q @ x + np.outer(model.c @ point, one) + model.D.T @ u,
    )
    slopes = [
        {side: row @ point for side, row in zip((1, -1), both, strict=True) if row is not None} for both in model.slopes
    ]
    # An equality that others imply gets a dual of 0, as if on a side of its own.
    for signs in product(*([0, *(both or [None])] for both in slopes)):
        own = [r[i] if sign == 0 else u[i] - slopes[i].get(sign, 0) * one for i, sign in enumerate(signs)]
        pivots, left, _ = _solve([_short(row) for row in [*balance, *own]], [], range(1, len(unit)))
        if left or len(pivots) < size + rows:
            continue
        z = np.array([1, *(Fraction(-pivots[k][0], pivots[k][k]) for k in range(1, len(unit)))], dtype=object)
        on_sides = all(
            row @ z == 0 if sign is None else sign * (row @ z) >= 0 for row, sign in zip(r, signs, strict=True)
        )
        if on_sides and all(side * (slope - u[i] @ z) >= 0 for i in range(rows) for side, slope in slopes[i].items()):
            return x @ z
    raise AssertionError("no pattern is optimal")
