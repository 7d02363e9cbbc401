"""The facets of a polytope in the unit cube, in floats with certificates (Lemma 5.4).

A simplex method goes from vertex to vertex of the polytope, which it shrinks by a margin. To ask about a row, it lowers
that row. If the row reaches 0 it is a facet, and a point just beyond it proves so. If it cannot fall, it is a
combination of the rows that meet at the vertex, which proves it positive. The tableau itself is never trusted.

The cube's walls are the first rows, the lower ones before the upper ones. A row's coefficients act on (1, v).
"""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel, step
from pathtrace.arithmetic.lanes import (
    LANES,
    add_product,
    at_most,
    counting_from,
    filled,
    least,
    load,
    pad,
    padded,
    store,
    total,
    where_less,
    with_entry,
)
from pathtrace.certify.inequalities import cube_radius, row_error
from pathtrace.enumeration.verdicts import DOUBT, NO, YES

# These only steer. Each attempt has a margin beyond the rows' radii, so that its own rounding rarely spoils a
# certificate, and later ones look closer. A slope that is less than _NOISE times the largest in its row counts as 0.
_DRIFTS, _NOISE = (2.0**-36, 2.0**-44, 2.0**-52), 2.0**-50
_PIVOTS_FOR_A_ROW = 32
# Stands for a row where there is none.
NO_ROW = -1


class Polytope(NamedTuple):
    height: IntArray  # one number: how many rows there are
    rows: FloatArray  # each scaled so that its sizes add up to about 1
    columns: FloatArray  # the same, a column to a row
    radii: FloatArray  # a row, as evaluated, is off by at most its radius plus its growth times the largest vⱼ
    growths: FloatArray
    margins: FloatArray
    table: FloatArray  # table[0] is the rows less their margins, and table[j] their slopes in row basis[j]
    basis: IntArray
    is_idle: FloatArray  # 0 for a row that is yet to be asked about, and otherwise infinite
    verdicts: IntArray
    point: FloatArray
    values: FloatArray  # the rows at that point


def polytope(most_rows: int, dimension: int) -> Polytope:
    """Room for so many rows, besides the walls."""
    width, walls = dimension + 1, 2 * dimension
    radii, growths, margins, is_idle, values = padded(5, walls + most_rows)
    rows, (columns, table) = padded(len(radii), width), padded(2, width, len(radii))
    identity = np.eye(width)
    rows[:walls, :width] = np.vstack([identity[1:], identity[0] - identity[1:]])
    columns[:, :walls], radii[:walls] = rows[:walls, :width].T, cube_radius(2.0, 0.0, width)
    basis, verdicts = np.zeros(width, np.uint32), np.full(len(radii), NO, np.int8)
    height, point = np.array([walls]), np.ones(width)
    return Polytope(height, rows, columns, radii, growths, margins, table, basis, is_idle, verdicts, point, values)


@step
def clear(shape: Polytope) -> None:
    """Drop all rows but the walls."""
    shape.height[0] = 2 * (len(shape.basis) - 1)


@step
def add_row(shape: Polytope, centres: FloatArray, radii: FloatArray, is_asked: bool) -> int:
    """Add a row of balls, which is padded with zeros. Returns its number, or NO_ROW if it is positive on the cube."""
    sizes, errors, falls, width = filled(0.0), filled(0.0), filled(0.0), len(shape.basis)
    for start in range(0, width, LANES):
        sizes += abs(load(centres, start))
        errors += with_entry(load(radii, start), -start, 0.0)
        falls += at_most(load(centres, start), 0.0)
    radius, growth = cube_radius(total(sizes), radii[0], width), total(errors)
    if max(centres[0], 0.0) + total(falls) > row_error(radius, growth, 1.0):
        return NO_ROW
    row, scale = shape.height[0], 1.0 / (total(sizes) + radius + growth)
    for start in range(0, width, LANES):
        store(shape.rows[row], start, load(centres, start) * scale)
    for j in range(width):
        shape.columns[j, row] = centres[j] * scale
    shape.radii[row], shape.growths[row] = radius * scale, growth * scale
    shape.verdicts[row] = DOUBT if is_asked else NO
    shape.height[0] = row + 1
    return row


# The simplex method


@step
def _restart(shape: Polytope, drift: float, reach: float) -> None:
    """Go to the corner of the lower walls. Margins suit coordinates up to `reach`, and differ, so that no rows tie."""
    height, width, table = shape.height[0], len(shape.basis), shape.table
    for row in range(height):
        shape.is_idle[row] = 0.0 if shape.verdicts[row] == DOUBT else np.inf
    for start in range(0, height, LANES):
        is_row = where_less(counting_from(start), height, 1.0, 0.0)
        errors = row_error(load(shape.radii, start), load(shape.growths, start), reach)
        margins = (1.25 * errors + drift) * (1 + counting_from(start) * (0.25 / height))
        store(shape.margins, start, margins)
        values = where_less(0.0, is_row, load(shape.columns[0], start) - margins, 1.0)
        for j in range(1, width):
            slopes = where_less(0.0, is_row, load(shape.columns[j], start), 0.0)
            store(table[j], start, slopes)
            values = add_product(values, slopes, shape.margins[j - 1])
        store(table[0], start, values)
        store(shape.is_idle, start, where_less(0.0, is_row, load(shape.is_idle, start), np.inf))
    for j in range(1, width):
        shape.basis[j] = j - 1


@step
def _pivot(shape: Polytope, row: int, column: int) -> None:
    """Move to the vertex at which this row is 0, in place of the column's."""
    height, table = shape.height[0], shape.table
    reciprocal, edge = 1.0 / table[column, row], table[column]
    for start in range(0, height, LANES):
        store(edge, start, with_entry(load(edge, start) * reciprocal, row - start, 1.0))
    for j in range(len(shape.basis)):
        factor, other = -table[j, row], table[j]
        if j != column and factor != 0:
            for start in range(0, height, LANES):
                store(other, start, add_product(load(other, start), factor, load(edge, start)))
    shape.basis[column] = row


@step
def _place_of_least(scores: FloatArray, places: FloatArray) -> tuple[int, float]:
    """Of eight scores with their places, the place of the least, or NO_ROW if none is finite; and that score."""
    best = least(scores)
    return int(least(where_less(best, scores, np.inf, places))) if best < np.inf else NO_ROW, best


@step
def _first_to_vanish(shape: Polytope, column: int) -> tuple[int, float]:
    """Along a column's edge, of the rows that are not violated: the one that first reaches 0, and how far that is."""
    nearest, places = filled(np.inf), filled(0.0)
    for start in range(0, shape.height[0], LANES):
        values, falls = load(shape.table[0], start), -load(shape.table[column], start)
        falls = where_less(values, -0.125 * load(shape.margins, start), 0.0, falls)
        lengths = where_less(0.0, falls, abs(values) / falls, np.inf)
        places = where_less(lengths, nearest, counting_from(start), places)
        nearest = at_most(nearest, lengths)
    return _place_of_least(nearest, places)


@step
def _most_violated(shape: Polytope) -> int:
    lowest, places = filled(np.inf), filled(0.0)
    for start in range(0, shape.height[0], LANES):
        values = load(shape.table[0], start)
        values = where_less(values, -0.125 * load(shape.margins, start), values, np.inf)
        places = where_less(values, lowest, counting_from(start), places)
        lowest = at_most(lowest, values)
    return _place_of_least(lowest, places)[0]


@step
def _nearest_question(shape: Polytope, plane: int) -> int:
    """Of the rows that are yet to be asked about, one that falls along the fewest edges of this vertex."""
    fewest, places = filled(np.inf), filled(0.0)
    for start in range(0, shape.height[0], LANES):
        counts = load(shape.is_idle, start)
        for j in range(1, len(shape.basis)):
            counts += where_less(load(shape.table[j], start), 0.0, 1.0 * (shape.basis[j] != plane), 0.0)
        places = where_less(counts, fewest, counting_from(start), places)
        fewest = at_most(fewest, counts)
    return _place_of_least(fewest, places)[0]


@step
def _advance(shape: Polytope, target: int, side: float, plane: int) -> int:
    """Take one pivot that lowers a row if side is 1, or raises it if −1, and leaves the plane's row at 0.

    Returns the column that has changed, or 0 if there is none.
    """
    column, steepest, largest = 0, 0.0, 0.0
    for j in range(1, len(shape.basis)):
        fall = -side * shape.table[j, target] * (shape.basis[j] != plane)
        largest = max(largest, abs(fall))
        column, steepest = (j, fall) if fall > steepest else (column, steepest)
    if not steepest > _NOISE * largest:
        return 0
    row, length = _first_to_vanish(shape, column)
    _pivot(shape, row if length * steepest < side * shape.table[0, target] else target, column)
    return column


# Certificates


@step
def _reach(shape: Polytope) -> float:
    """The largest coordinate of the point that was last checked."""
    reach = 0.0
    for j in range(1, len(shape.basis)):
        reach = max(reach, abs(shape.point[j]))
    return reach


@step
def _has_signs(shape: Polytope, first: int, second: int) -> bool:
    """Whether all rows are proved positive at the point, but for two columns', which are negative. Column 0 is none."""
    height, width = shape.height[0], len(shape.basis)
    first_row = int(shape.basis[first]) if first else NO_ROW
    second_row = int(shape.basis[second]) if second else NO_ROW
    failures, reach = filled(0.0), _reach(shape)
    for start in range(0, height, LANES):
        values, numbers = load(shape.columns[0], start), counting_from(start)
        for j in range(1, width):
            values = add_product(values, load(shape.columns[j], start), shape.point[j])
        store(shape.values, start, values)
        values = where_less(abs((numbers - first_row) * (numbers - second_row)), 0.5, -values, values)
        errors = row_error(load(shape.radii, start), load(shape.growths, start), reach)
        failures += where_less(errors, values, 0.0, where_less(numbers, height, 1.0, 0.0))
    return total(failures) == 0


@step
def _correct(shape: Polytope) -> None:
    """Take the vertex's values from the point that was last checked, since rounding builds up in the tableau."""
    for start in range(0, shape.height[0], LANES):
        values = add_product(load(shape.values, start), -1.0, load(shape.margins, start))
        for j in range(1, len(shape.basis)):
            excess = shape.values[shape.basis[j]] - shape.margins[shape.basis[j]]
            values = add_product(values, -excess, load(shape.table[j], start))
        store(shape.table[0], start, where_less(counting_from(start), shape.height[0], values, 1.0))


@step
def _move_point(shape: Polytope, column: int, length: float) -> None:
    """Along a column's edge. The first rows are the coordinates."""
    for j in range(1, len(shape.basis)):
        shape.point[j] += length * shape.table[column, j - 1]


@step
def _is_crossed(shape: Polytope, column: int, plane_column: int) -> bool:
    """Whether the column's row can be negative with all others positive, and if there is a plane, on both its sides.

    The point is taken just beyond the vertex. Another row may pass close by, so a second try starts inside the facet.
    """
    width = len(shape.basis)
    for is_retry in (False, True):
        for j in range(1, width):
            shape.point[j] = shape.table[0, j - 1] + shape.margins[j - 1]
        for j in range(1, width if is_retry else 0):
            if j != column and j != plane_column:
                _move_point(shape, j, _first_to_vanish(shape, j)[1] / width)
        is_proved = True
        for side in range(2 if plane_column else 1):
            crossed = plane_column if side else column
            if crossed:
                _move_point(shape, crossed, -2 * shape.margins[shape.basis[crossed]])
            is_proved = is_proved and _has_signs(shape, column, plane_column * side)
        if is_proved:
            return True
        _correct(shape)
    return False


@step
def _is_implied(shape: Polytope, row: int, plane: int) -> bool:
    """Whether a row, less a combination of the vertex's rows, is positive on the cube. The plane's share is free."""
    width = len(shape.basis)
    falls, constant, radius, growth = filled(0.0), shape.rows[row, 0], shape.radii[row], shape.growths[row]
    for start in range(0, width, LANES):
        rest = load(shape.rows[row], start)
        for j in range(1, width):
            other = shape.basis[j]
            share = shape.table[j, row] if other == plane else max(shape.table[j, row], 0.0)
            rest = add_product(rest, -share, load(shape.rows[other], start))
            if start == 0:
                constant -= share * shape.rows[other, 0]
                radius += abs(share) * shape.radii[other]
                growth += abs(share) * shape.growths[other]
        falls += with_entry(at_most(rest, 0.0), -start, 0.0)
    return constant + total(falls) > row_error(radius, growth, 1.0)


# The questions


@step
def _go_inside(shape: Polytope, plane: int) -> bool:
    """Raise each violated row in turn, and then lower the plane's. Returns whether a vertex is reached."""
    target, side = NO_ROW, -1.0
    for _ in range(_PIVOTS_FOR_A_ROW * shape.height[0]):
        if side < 0 and (target == NO_ROW or shape.table[0, target] >= 0):
            target = _most_violated(shape)
        if target == NO_ROW:
            target, side = plane, 1.0
        if side > 0 and (plane == NO_ROW or _column_of(shape, plane)):
            return True
        if not _advance(shape, target, side, NO_ROW):
            return False
    return False


@step
def _column_of(shape: Polytope, row: int) -> int:
    """0 unless the row is one of the vertex's."""
    column = 0
    for j in range(1, len(shape.basis)):
        column = j if shape.basis[j] == row else column
    return column


@step
def _ask_all(shape: Polytope, plane: int) -> None:
    """Lower each row in turn. Every row that comes to the vertex on the way is a facet."""
    plane_column, target, width = _column_of(shape, plane), NO_ROW, len(shape.basis)
    for turn in range(1, width + _PIVOTS_FOR_A_ROW * shape.height[0]):
        column = turn
        if turn >= width:
            if target == NO_ROW or shape.is_idle[target] > 0:
                target = _nearest_question(shape, plane)
            if target == NO_ROW:
                return
            column = _advance(shape, target, 1.0, plane)
        row = int(shape.basis[column]) if column else target
        if shape.is_idle[row] == 0:
            shape.is_idle[row] = np.inf
            if column and _is_crossed(shape, column, plane_column):
                shape.verdicts[row] = YES
            elif not column and _is_implied(shape, row, plane):
                shape.verdicts[row] = NO


@step
def judge(shape: Polytope, plane: int) -> bool:
    """Give a verdict on each row that is asked about. Returns whether some point is proved to make all rows positive.

    YES says that the row can be negative while all others are positive, and NO that it is positive wherever they are
    not negative. With a plane, which is one of the rows, both are said of the points at which that is 0.
    """
    has_interior, reach = False, 1.0
    for drift in _DRIFTS:
        _restart(shape, drift, reach)
        if _go_inside(shape, plane):
            has_interior = has_interior or _is_crossed(shape, 0, 0)
            _ask_all(shape, plane)
        is_settled = has_interior
        for row in range(shape.height[0]):
            is_settled &= shape.verdicts[row] != DOUBT
        if is_settled:
            break
        reach = min(1.0, 2 * _reach(shape)) if has_interior else reach / 1024
    return has_interior


@step
def verdict_on(shape: Polytope, row: int) -> int:
    """For a row as `add_row` has numbered it."""
    return NO if row == NO_ROW else int(shape.verdicts[row])


@kernel(
    work=lambda shape, places, centres, *_: 10 * centres.size * len(shape.basis),
    batch=("centres", "radii", "verdicts", "exists"),
)
def _judge_all(
    shape: Polytope, places: IntArray, centres: FloatArray, radii: FloatArray, verdicts: IntArray, exists: IntArray
) -> None:
    for item in range(len(centres)):
        clear(shape)
        for k in range(len(places)):
            places[k] = add_row(shape, centres[item, k], radii[item, k], True)
        exists[item] = YES if judge(shape, NO_ROW) else DOUBT
        for k in range(len(places)):
            verdicts[item, k] = verdict_on(shape, places[k]) if exists[item] == YES else DOUBT


def judge_polytopes(centres: FloatArray, radii: FloatArray) -> tuple[IntArray, IntArray]:
    """For a stack of polytopes, given by rows of balls: a verdict on each row, and whether each has interior."""
    count, height, width = centres.shape
    verdicts, exists = np.empty((count, height), np.int8), np.empty(count, np.int8)
    _judge_all(polytope(height, width - 1), np.empty(height, int), pad(centres), pad(radii), verdicts, exists)
    return verdicts, exists
