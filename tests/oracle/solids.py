"""Polytopes as lists of their vertices, cut down from a box one half-space at a time."""

from itertools import combinations, product

from flint import fmpq, fmpq_mat

from tests.oracle.conditions import dot


def survey_solids(cells, lo, hi):
    """The regions, the adjacent pairs and the number of hyperplanes, for cells given as rows of coefficients."""
    corners = [([fmpq(1), *corner], frozenset(enumerate(corner))) for corner in product(*zip(lo, hi, strict=True))]
    solids = {pattern: _clip(corners, rows) for pattern, rows in cells.items()}
    solids = {pattern: vertices for pattern, vertices in solids.items() if _rank(vertices) == len(lo) + 1}
    sides = {pattern: {_scaled(row) for row in cells[pattern] if any(row)} for pattern in solids}
    opposite = {
        pattern: {_scaled([-entry for entry in row]) for row in cells[pattern] if any(row)} for pattern in solids
    }
    pairs, hyperplanes = set(), set()
    for first, second in combinations(solids, 2):
        if sides[first] & opposite[second]:
            shared = _clip(solids[first], cells[second], name="other")
            if _rank(shared) == len(lo):
                pairs.add(frozenset((first, second)))
                hyperplanes.add(str(fmpq_mat([point for point, _ in shared]).rref()[0].tolist()[: len(lo)]))
    return list(solids), pairs, len(hyperplanes)


def _scaled(row):
    unit = abs(next(entry for entry in row if entry))
    return str([entry / unit for entry in row])


def _rank(vertices):
    return fmpq_mat([point for point, _ in vertices]).rank() if vertices else 0


def _clip(vertices, rows, name="own"):
    for number, row in enumerate(rows):
        vertices = _cut(vertices, row, (name, number))
    return vertices


def _cut(vertices, row, label):
    """A vertex carries the labels of its faces. Two span an edge if no third lies on all the faces that they share."""
    valued = [(dot(row, point), point, faces) for point, faces in vertices]
    kept = [(point, faces if value else faces | {label}) for value, point, faces in valued if value >= 0]
    inside, outside = [entry for entry in valued if entry[0] > 0], [entry for entry in valued if entry[0] < 0]
    for (above, start, faces), (below, end, other_faces) in product(inside, outside):
        shared = faces & other_faces
        if len(shared) >= len(row) - 2 and sum(shared <= third for _, third in vertices) == 2:
            crossing = [(above * b - below * a) / (above - below) for a, b in zip(start, end, strict=True)]
            kept.append((crossing, shared | {label}))
    return kept
