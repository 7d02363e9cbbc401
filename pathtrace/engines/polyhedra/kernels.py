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
# The number of the question whether a region of a box has a point at all.
_HAS_POINT = -1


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
    table: FloatArray  # table[j, i] is the slope of variable basic[i] in variable nonbasic[j]
    basic: IntArray
    nonbasic: IntArray
    values: FloatArray
    rows: FloatArray  # r at the last point checked
    work: FloatArray


def inequalities(height: int, width: int) -> Inequalities:
    """Room for so many rows and variables x."""
    offset, errors, growth, rows, work = np.empty((5, height))
    matrix, table = np.empty((2, width, height))
    lower, upper, margins, values = np.empty((4, height + width))
    reach = np.empty(width)
    basic, nonbasic = np.empty(height, np.uint32), np.empty(width, np.uint32)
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
    """rows = offset + matrix @ x."""
    for i in range(len(rows)):
        rows[i] = offset[i]
    for j in range(width):
        for i in range(len(rows)):
            rows[i] += matrix[j, i] * x[j]


@summation
def _pivot(table: FloatArray, work: FloatArray, width: int, row: int, column: int, reciprocal: float) -> None:
    """Exchange the variables of a row and a column, given the reciprocal of the entry that they share."""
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
    """Make the first tableau, with each x just above its lower bound."""
    for j in range(width):
        lp.nonbasic[j] = j
        lp.values[j] = lp.lower[j] + lp.margins[j]
        for i in range(len(lp.offset)):
            lp.table[j, i] = lp.matrix[j, i]
    _evaluate(lp.offset, lp.matrix, lp.values, width, lp.rows)
    for i in range(len(lp.offset)):
        lp.basic[i] = width + i
        lp.values[width + i] = lp.rows[i]


@step
def _is_inside(lp: Inequalities, width: int) -> bool:
    """Whether the present x is strictly within all true bounds, by Lemma 5.1. It leaves r in `rows`."""
    _evaluate(lp.offset, lp.matrix, lp.values, width, lp.rows)
    inside = True
    mass = 0.0
    for j in range(width):
        inside &= lp.lower[j] < lp.values[j] < lp.upper[j]
        mass += lp.values[j]
    for i in range(len(lp.rows)):
        error = row_error(lp.errors[i], lp.growth[i], mass)
        inside &= lp.lower[width + i] < lp.rows[i] - error and lp.rows[i] + error < lp.upper[width + i]
    return inside


@step
def _is_refuted(lp: Inequalities, width: int, row: int, side: float, noise: float) -> bool:
    """Whether y, read off a row of the tableau, has yᵀ(r − offset − matrix @ x) > 0 for all x and r within bounds.

    That sum is 0 at any solution, so then there is none, whatever y is. Its least value is taken term by term, and must
    exceed the errors of Lemma 5.2. `side` is 1 if the row's variable is stuck below its bounds, and −1 if above.
    """
    y = lp.work
    height = len(y)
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
def _move(lp: Inequalities, column: int, change: float) -> None:
    """Change the variable of one column, and with it those of the rows."""
    lp.values[lp.nonbasic[column]] += change
    for i in range(len(lp.work)):
        lp.values[lp.basic[i]] += lp.table[column, i] * change


@step
def _violated_row(lp: Inequalities, by_index: bool) -> tuple[int, float]:
    """The row whose variable is furthest out of bounds, or has the least index, and the change that it needs.

    The row is −1 if all are within their bounds.
    """
    row, best, need = -1, 0.0, 0.0
    for i in range(len(lp.work)):
        v = lp.basic[i]
        short = lp.lower[v] + lp.margins[v] - lp.values[v]
        over = lp.values[v] - lp.upper[v] + lp.margins[v]
        if max(short, over) > 0.25 * lp.margins[v]:
            merit = 1.0 / (v + 1) if by_index else max(short, over)
            if merit > best:
                row, best = i, merit
                need = short if short > over else -over
    return row, need


@step
def _helping_column(lp: Inequalities, width: int, row: int, need: float, noise: float, by_index: bool) -> int:
    """Of the columns with room to move a row as it needs, that with the largest entry or the least index; or −1."""
    column, best = -1, 0.0
    for j in range(width):
        v = lp.nonbasic[j]
        entry = lp.table[j, row]
        room = lp.upper[v] - lp.values[v] if (entry > 0) == (need > 0) else lp.values[v] - lp.lower[v]
        if room > 1.5 * lp.margins[v] and abs(entry) > noise:
            merit = 1.0 / (v + 1) if by_index else abs(entry)
            if merit > best:
                column, best = j, merit
    return column


@step
def _search(lp: Inequalities, width: int) -> int:
    """YES if a point lies strictly within all bounds, NO if none lies even on them, and otherwise DOUBT.

    It starts from the tableau that the last question left, whose bounds were a little different.
    """
    for j in range(width):
        v = lp.nonbasic[j]
        within = min(max(lp.values[v], lp.lower[v] + lp.margins[v]), lp.upper[v] - lp.margins[v])
        change = within - lp.values[v]
        if change != 0:
            _move(lp, j, change)
    variables = len(lp.work) + width
    for attempt in range(12 * variables):
        by_index = attempt >= 2 * variables  # Bland's rule, which cannot cycle
        row, need = _violated_row(lp, by_index)
        if row < 0:
            return YES if _is_inside(lp, width) else DOUBT
        noise = 0.0
        for j in range(width):
            noise = max(noise, _NOISE * abs(lp.table[j, row]))
        column = _helping_column(lp, width, row, need, noise, by_index)
        if column < 0:
            return NO if _is_refuted(lp, width, row, 1.0 if need > 0 else -1.0, noise) else DOUBT
        _move(lp, column, need / lp.table[column, row])
        _pivot(lp.table, lp.work, width, row, column, 1.0 / lp.table[column, row])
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
    size = len(box.c)
    width = 0
    mass = 1.0
    for j in range(size):
        if node[j] != 0:
            lp.reach[width] = box.reach[j]
            mass += box.reach[j]
            for i in range(size):
                lp.matrix[width, i] = -node[j] * box.Q[j, i]
            width += 1
    negligible = _DRIFT * mass
    growth = coefficient_error(0.0, size)
    constant = coefficient_error(negligible, size)
    error = row_error(constant, growth, mass)
    for j in range(width):
        lp.lower[j], lp.upper[j] = 0.0, np.inf
        lp.margins[j] = negligible / 2
    for i in range(size):
        lp.offset[i] = box.c[i]
        lp.errors[i], lp.growth[i] = constant, growth
        lp.margins[width + i] = 2 * error
        lp.lower[width + i] = box.lo[i] if node[i] > 0 else -box.hi[i]
        lp.upper[width + i] = -box.lo[i] if node[i] < 0 else box.hi[i]
    _start(lp, width)
    return width, error, negligible


@step
def _read_point(
    lp: Inequalities, box: RoundedBox, node: IntArray, error: float, negligible: float, verdicts: IntArray
) -> int:
    """Note each entry that can join at the point just found, and return the first that can leave there.

    If none can leave, that is the number of entries. One point often answers many questions, and saves their searches.
    """
    size = len(box.c)
    is_tree = len(node) > size
    leaver = size
    place = 0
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


@step
def _pose(lp: Inequalities, box: RoundedBox, question: int, variable: int, negligible: float) -> None:
    """Narrow the bounds of one variable, so that there is a point just if the answer to the question is yes."""
    if question < _HAS_POINT:
        lp.upper[variable] = negligible
    elif question > _HAS_POINT:
        j = entry_of(question)
        if side_of(question) > 0:
            lp.lower[variable], lp.upper[variable] = box.lo[j], box.hi[j]
        else:
            lp.lower[variable], lp.upper[variable] = -box.hi[j], -box.lo[j]


@kernel(work=lambda lp, box, nodes, verdicts, exists: 2 * verdicts.size * lp.matrix.size)
def judge_box(lp: Inequalities, box: RoundedBox, nodes: IntArray, verdicts: IntArray, exists: IntArray) -> None:
    """Judge patterns over a box of weights, where x is |z| on the support and r is the dual u.

    The region is x > 0, with sign · u in (lo, hi) on the support and |u| < hi off it. Entry j can join it with
    sign σ just if σuⱼ can also exceed loⱼ, and can leave just if its x can be 0. A node of a tree is refused if an
    entry before the one that has joined can leave.

    The questions are numbered, so that the search is compiled into one loop and not three. Those below `_HAS_POINT`
    ask whether each earlier entry can leave, and question s ≥ 0 whether an entry can join across slack s.
    """
    size = len(box.c)
    for item in range(len(nodes)):
        node, verdict = nodes[item], verdicts[item]
        joined = int(node[size]) & 255 if len(node) > size else 0  # an unsigned byte
        earlier = 0
        for i in range(joined):
            earlier += node[i] != 0
        for s in range(2 * size):
            if node[entry_of(s)] == 0:
                verdict[s] = DOUBT
            else:
                verdict[s] = VISIT if side_of(s) > 0 else NO
        width, error, negligible = _load_region(lp, box, node)
        exists[item] = YES
        first_question = _HAS_POINT - earlier
        for question in range(first_question, 2 * size):
            is_slack = question > _HAS_POINT
            if is_slack and verdict[question] != DOUBT:
                continue
            variable = width + entry_of(question) if is_slack else question - first_question
            bounds = lp.lower[variable], lp.upper[variable]
            _pose(lp, box, question, variable, negligible)
            outcome = _decide(lp, width)
            lp.lower[variable], lp.upper[variable] = bounds
            leaver = _read_point(lp, box, node, error, negligible, verdict) if outcome == YES else size
            if leaver < joined or (question == _HAS_POINT and outcome == NO):
                exists[item] = NO
            elif not is_slack and outcome == DOUBT:
                exists[item] = DOUBT
            elif is_slack and verdict[question] == DOUBT:
                verdict[question] = outcome
            if exists[item] != YES:
                for s in range(2 * size):
                    verdict[s] = exists[item]
                break
