"""Strict linear inequalities in floats, with certificates.

The variables are x and r = offset + matrix @ x, each between bounds. One small tableau serves all the questions
about a region, each of which changes the bounds of one row. It pivots a violated variable to its bound until none
is left, or one cannot move. The tableau itself is never trusted: a point is checked against the original data,
and so is the combination of rows that proves that there is none (Farkas).
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step, summation
from pathtrace.certify.inequalities import coefficient_error, refutation_error, row_error
from pathtrace.enumeration.verdicts import CONTACT, DOUBT, NO, VISIT, YES
from pathtrace.programs.slacks import entry_of, side_of, slacks_of

# These two only steer the search. It stays _DRIFT inside the bounds, beyond their errors, so that its own rounding
# rarely spoils a certificate, and it takes no pivot that is less than _NOISE times its row.
_DRIFT, _NOISE = 2.0**-38, 2.0**-40


class Inequalities(NamedTuple):
    """Variable j < width is xⱼ, and variable width + i is rᵢ. Matrices are stored a column to a row."""

    offset: FloatArray
    matrix: FloatArray
    errors: FloatArray  # row i, as evaluated, is off by at most errors[i] + growth[i] · Σx
    growth: FloatArray
    reach: FloatArray  # bounds on x, which is never negative
    lower: FloatArray
    upper: FloatArray
    margins: FloatArray  # how far inside its bounds the search keeps each variable
    table: FloatArray
    basic: IntArray
    nonbasic: IntArray
    values: FloatArray
    rows: FloatArray  # r at the last point checked
    work: FloatArray


def inequalities(height: int, width: int) -> Inequalities:
    """Room for so many rows and variables x."""
    (offset, errors, growth, rows, work), (matrix, table) = np.empty((5, height)), np.empty((2, width, height))
    lower, upper, margins, values = np.empty((4, height + width))
    reach, basic, nonbasic = np.empty(width), np.empty(height, np.uint32), np.empty(width, np.uint32)
    return Inequalities(
        offset, matrix, errors, growth, reach, lower, upper, margins, table, basic, nonbasic, values, rows, work
    )


class RoundedBox(NamedTuple):
    """Correctly rounded data over a box of weights, and bounds on |z| at every optimum."""

    Q: FloatArray
    c: FloatArray
    lo: FloatArray
    hi: FloatArray
    reach: FloatArray


@summation
def _evaluate(offset: FloatArray, matrix: FloatArray, x: FloatArray, width: int, rows: FloatArray) -> None:
    for i in range(len(rows)):
        rows[i] = offset[i]
    for j in range(width):
        for i in range(len(rows)):
            rows[i] += matrix[j, i] * x[j]


@summation
def _pivot(table: FloatArray, work: FloatArray, width: int, row: int, column: int, reciprocal: float) -> None:
    for i in range(len(work)):
        work[i] = table[column, i] * reciprocal
    for j in range(width):
        factor = table[j, row]
        for i in range(len(work)):
            table[j, i] -= factor * work[i]
        table[j, row] = -factor * reciprocal
    for i in range(len(work)):
        table[column, i] = work[i]
    table[column, row] = reciprocal


@step
def _start(lp: Inequalities, width: int) -> None:
    for j in range(width):
        lp.nonbasic[j], lp.values[j] = j, lp.lower[j] + lp.margins[j]
        for i in range(len(lp.offset)):
            lp.table[j, i] = lp.matrix[j, i]
    _evaluate(lp.offset, lp.matrix, lp.values, width, lp.rows)
    for i in range(len(lp.offset)):
        lp.basic[i], lp.values[width + i] = width + i, lp.rows[i]


@step
def _is_inside(lp: Inequalities, width: int) -> bool:
    _evaluate(lp.offset, lp.matrix, lp.values, width, lp.rows)
    inside, mass = True, 0.0
    for j in range(width):
        inside &= lp.lower[j] < lp.values[j] < lp.upper[j]
        mass += lp.values[j]
    for i in range(len(lp.rows)):
        error = row_error(lp.errors[i], lp.growth[i], mass)
        inside &= lp.lower[width + i] < lp.rows[i] - error and lp.rows[i] + error < lp.upper[width + i]
    return inside


@step
def _is_refuted(lp: Inequalities, width: int, row: int, side: float, noise: float) -> bool:
    """Whether y, read off a row of the tableau, has yᵀ(r − offset − matrix @ x) > 0 for all x and r within bounds."""
    y, height = lp.work, len(lp.work)
    for i in range(height):
        y[i] = 0.0
    if lp.basic[row] >= width:
        y[lp.basic[row] - width] = side
    for j in range(width):
        if lp.nonbasic[j] >= width and abs(lp.table[j, row]) > noise:
            y[lp.nonbasic[j] - width] = -side * lp.table[j, row]
    least, doubt, growth = 0.0, 0.0, 0.0
    for i in range(height):
        if y[i] != 0:
            bound = lp.lower[width + i] if y[i] > 0 else lp.upper[width + i]
            least += y[i] * (bound - lp.offset[i])
            doubt += refutation_error(y[i], lp.errors[i], bound, height + width)
            growth += refutation_error(y[i], lp.growth[i], 0.0, height)
    for j in range(width):
        slope = growth
        for i in range(height):
            slope += y[i] * lp.matrix[j, i]
        least -= slope * (min(lp.upper[j], lp.reach[j]) if slope > 0 else lp.lower[j])
    return least > doubt


@step
def _search(lp: Inequalities, width: int) -> int:
    """YES if a point lies strictly within all bounds, NO if none lies even on them, and otherwise DOUBT."""
    table, values, lower, upper, margins, height = lp.table, lp.values, lp.lower, lp.upper, lp.margins, len(lp.work)
    for j in range(width):
        v = lp.nonbasic[j]
        change = min(max(values[v], lower[v] + margins[v]), upper[v] - margins[v]) - values[v]
        if change != 0:
            values[v] += change
            for i in range(height):
                values[lp.basic[i]] += table[j, i] * change
    for attempt in range(12 * (height + width)):
        by_index = attempt >= 2 * (height + width)  # Bland's rule, which cannot cycle
        row, best, need = -1, 0.0, 0.0
        for i in range(height):
            v = lp.basic[i]
            short, over = lower[v] + margins[v] - values[v], values[v] - upper[v] + margins[v]
            if max(short, over) > 0.25 * margins[v]:
                merit = 1.0 / (v + 1) if by_index else max(short, over)
                if merit > best:
                    row, best, need = i, merit, short if short > over else -over
        if row < 0:
            return YES if _is_inside(lp, width) else DOUBT
        column, best, noise = -1, 0.0, 0.0
        for j in range(width):
            noise = max(noise, _NOISE * abs(table[j, row]))
        for j in range(width):
            v, entry = lp.nonbasic[j], table[j, row]
            room = upper[v] - values[v] if (entry > 0) == (need > 0) else values[v] - lower[v]
            if room > 1.5 * margins[v] and abs(entry) > noise:
                merit = 1.0 / (v + 1) if by_index else abs(entry)
                if merit > best:
                    column, best = j, merit
        if column < 0:
            return NO if _is_refuted(lp, width, row, 1.0 if need > 0 else -1.0, noise) else DOUBT
        change = need / table[column, row]
        values[lp.nonbasic[column]] += change
        for i in range(height):
            values[lp.basic[i]] += table[column, i] * change
        _pivot(table, lp.work, width, row, column, 1.0 / table[column, row])
        lp.basic[row], lp.nonbasic[column] = lp.nonbasic[column], lp.basic[row]
    return DOUBT


@step
def _decide(lp: Inequalities, width: int) -> int:
    """Search, and when in doubt search again with margins that suit the errors at the point reached."""
    outcome = DOUBT
    for _ in range(3):
        outcome = _search(lp, width)
        if outcome != DOUBT:
            break
        mass = 0.0
        for j in range(width):
            mass += min(abs(lp.values[j]), lp.reach[j])
        for i in range(len(lp.rows)):
            lp.margins[width + i] = 3 * row_error(lp.errors[i], lp.growth[i], mass) + _DRIFT * (1 + mass)
    return outcome


@step
def _load_region(lp: Inequalities, box: RoundedBox, node: IntArray) -> tuple[int, float, float]:
    """Set up a region of a box. Returns the number of variables x, the error of a row, and a negligible x.

    The error covers that of setting any one negligible x to 0, as no entry of Q is above 1.
    """
    size, width, mass = len(box.c), 0, 1.0
    for j in range(size):
        if node[j] != 0:
            lp.reach[width], mass = box.reach[j], mass + box.reach[j]
            for i in range(size):
                lp.matrix[width, i] = -node[j] * box.Q[j, i]
            width += 1
    growth, negligible = coefficient_error(0.0, size), _DRIFT * mass
    constant = coefficient_error(negligible, size)
    error = row_error(constant, growth, mass)
    for j in range(width):
        lp.lower[j], lp.upper[j], lp.margins[j] = 0.0, np.inf, negligible / 2
    for i in range(size):
        lp.offset[i], lp.errors[i], lp.growth[i], lp.margins[width + i] = box.c[i], constant, growth, 2 * error
        lp.lower[width + i] = box.lo[i] if node[i] > 0 else -box.hi[i]
        lp.upper[width + i] = -box.lo[i] if node[i] < 0 else box.hi[i]
    _start(lp, width)
    return width, error, negligible


@step
def _read_point(
    lp: Inequalities, box: RoundedBox, node: IntArray, error: float, negligible: float, verdicts: IntArray
) -> int:
    """Note each entry that can join at the point just found, and return the first that can leave there."""
    size, place = len(box.c), 0
    leaver, is_tree = size, len(node) > size
    for i in range(size):
        if node[i] != 0:
            if leaver == size and lp.values[place] <= negligible:
                leaver = i
            place += 1
        elif abs(lp.rows[i]) - error > box.lo[i]:
            plus, minus = slacks_of(i)
            slack = minus if lp.rows[i] < 0 else plus
            # An earlier entry that can leave at this point can also leave the pattern beyond.
            verdicts[slack] = CONTACT if is_tree and (leaver < i or verdicts[slack] == CONTACT) else YES
    return leaver


@kernel(work=lambda lp, box, nodes, verdicts, exists: 2 * verdicts.size * lp.matrix.size)
def judge_box(lp: Inequalities, box: RoundedBox, nodes: IntArray, verdicts: IntArray, exists: IntArray) -> None:
    """Judge patterns over a box of weights, where x is |z| on the support and r is the dual u.

    The region is x > 0, with sign · u in (lo, hi) on the support and |u| < hi off it. Entry j can join it with
    sign σ just if σuⱼ can also exceed loⱼ, and can leave just if its x can be 0. A node of a tree is refused if an
    entry before the one that has joined can leave.
    """
    size = len(box.c)
    for item in range(len(nodes)):
        node, verdict, earlier = nodes[item], verdicts[item], 0
        joined = int(node[size]) & 255 if len(node) > size else 0
        for i in range(joined):
            earlier += node[i] != 0
        for s in range(2 * size):
            verdict[s] = DOUBT if node[entry_of(s)] == 0 else VISIT * (side_of(s) > 0)
        width, error, negligible = _load_region(lp, box, node)
        exists[item] = YES
        # The questions are whether each earlier entry can leave, whether there is a point at all, and each slack.
        for question in range(-earlier - 1, 2 * size):
            if question >= 0 and verdict[question] != DOUBT:
                continue
            j = max(entry_of(question), 0)
            v = question + earlier + 1 if question < -1 else width + j
            limits = lp.lower[v], lp.upper[v]
            if question < -1:
                lp.upper[v] = negligible
            elif question >= 0:
                lp.lower[v], lp.upper[v] = (-box.hi[j], -box.lo[j]) if side_of(question) < 0 else (box.lo[j], box.hi[j])
            outcome = _decide(lp, width)
            lp.lower[v], lp.upper[v] = limits
            leaver = _read_point(lp, box, node, error, negligible, verdict) if outcome == YES else size
            if leaver < joined or (question == -1 and outcome == NO):
                exists[item] = NO
            elif question < 0 and outcome == DOUBT:
                exists[item] = DOUBT
            elif question >= 0 and verdict[question] == DOUBT:
                verdict[question] = outcome
            if exists[item] != YES:
                for s in range(2 * size):
                    verdict[s] = exists[item]
                break


@kernel(work=lambda lp, slacks, errors, verdicts, exists: 10 * verdicts.size * lp.matrix.size)
def judge_slice(lp: Inequalities, slacks: FloatArray, errors: FloatArray, verdicts: IntArray, exists: IntArray) -> None:
    """Judge regions of the unit cube, where x is the position and r the slacks.

    A slack carries a facet by itself if it can be negative while all the others are positive.
    """
    height, width = slacks.shape[1], slacks.shape[2] - 1
    for item in range(len(slacks)):
        for j in range(width):
            lp.lower[j], lp.upper[j], lp.reach[j], lp.margins[j] = 0.0, 1.0, 1.0, _DRIFT
        for i in range(height):
            size, growth = abs(slacks[item, i, 0]) + errors[item, i, 0], 0.0
            for j in range(1, width + 1):
                size, growth = size + abs(slacks[item, i, j]), max(growth, errors[item, i, j])
            scale = 1.0 / (size + growth)
            lp.offset[i], lp.lower[width + i], lp.upper[width + i] = slacks[item, i, 0] * scale, 0.0, np.inf
            for j in range(width):
                lp.matrix[j, i] = slacks[item, i, j + 1] * scale + 0 * errors[item, i, j + 1]  # keeps a NaN
            lp.errors[i] = coefficient_error(errors[item, i, 0] * scale, width)
            lp.growth[i] = coefficient_error(growth * scale, width)
            lp.margins[width + i] = 2 * lp.errors[i] + _DRIFT
        _start(lp, width)
        exists[item] = YES if _decide(lp, width) == YES else DOUBT
        for s in range(height):
            verdicts[item, s] = DOUBT
            if exists[item] == YES:
                lp.lower[width + s], lp.upper[width + s] = -np.inf, 0.0
                verdicts[item, s] = _decide(lp, width)
                lp.lower[width + s], lp.upper[width + s] = 0.0, np.inf
