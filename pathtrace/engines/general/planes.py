"""Which facets lie on one hyperplane.

Facets that face each other do. Among the rest, floats tell nearly all hyperplanes apart by their fingerprints
(Lemma 7.3), and the few that they cannot are compared exactly. A hyperplane is turned so as to be positive at a probe.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.cubes import HalfSpace, negated
from pathtrace.arithmetic.rationals import integers
from pathtrace.certify import shadow
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import rounding_error
from pathtrace.enumeration.coincidence import fingerprint_range, overlapping


class PlaneBook:
    """The facets met so far, and what each faces. `side_of(cell, place)` gives a slack exactly."""

    def __init__(self, dimension: int, side_of: Callable[[int, int], HalfSpace]) -> None:
        self._side_of, self._count = side_of, 0
        self._probes = np.random.default_rng(0).uniform(0.5, 1, (dimension + 1, 2))
        self._probes[0] = 1.5, 0
        self._exact: dict[int, HalfSpace] = {}
        # Facets as (cell, place), their values at the probe and along a direction, and contacts as (facet, other).
        self._facets: list[Array] = [np.zeros((0, 2), dtype=int)]
        self._values: list[Ball] = [Ball.of(np.zeros((0, 2)))]
        self._contacts: list[Array] = [np.zeros((0, 2), dtype=int)]
        self._settled: list[tuple[int, HalfSpace, list[int]]] = []

    def add_rounded(self, cells: IntArray, places: IntArray, sides: Ball, chosen: IntArray, others: IntArray) -> None:
        """Some facets. Those numbered `chosen` among them face the `others`."""
        self._facets.append(np.column_stack([cells, places]))
        self._values.append(sides @ Ball.of(self._probes))
        self._contacts.append(np.column_stack([self._count + chosen, others]))
        self._count += len(cells)

    def add_exact(self, cell: int, side: HalfSpace, others: list[int]) -> None:
        self._settled.append((cell, side, others))

    def planes_and_contacts(self) -> tuple[Callable[[], Array], IntArray]:
        """What finds the exact planes, and the contacts as `Tesserae` has them."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        with np.errstate(all="ignore"):
            self._enter_settled()
            facets, (owners, others) = np.concatenate(self._facets), np.concatenate(self._contacts).T
            values = Ball(
                *(np.concatenate([getattr(one, part) for one in self._values]) for part in ("centre", "radius"))
            )
            cells, inner = facets[owners, 0], np.flatnonzero(others >= 0)
            # Two cells meet on one hyperplane, and each contact is seen from both.
            pairs = inner[np.lexsort(np.sort([cells[inner], others[inner]], axis=0))].reshape(-1, 2)
            links = coo_array((np.ones(len(pairs)), tuple(owners[pairs].T)), shape=(len(facets),) * 2)
            _, leaders, classes = np.unique(connected_components(links, directed=False)[1], True, True)
            a, b = np.abs(values.centre[leaders]).T
            lows, highs = fingerprint_range(a, b, values.radius[leaders].sum(axis=1))
            below, above = values[:, 0].ends

        def side(facet: int) -> HalfSpace:
            return self._exact.get(facet) or self._side_of(*facets[facet])

        firsts: dict[HalfSpace, int] = {}
        merged, signs = np.arange(len(leaders)), np.sign(values.centre[:, 0]).astype(int)
        for suspect in overlapping(lows, highs).tolist():
            merged[suspect] = firsts.setdefault(self._turned(side(leaders[suspect])), suspect)
        for facet in np.flatnonzero((below <= 0) & (above >= 0)).tolist():
            signs[facet] = 1 if self._turned(side(facet)) == side(facet) else -1
        kept, numbers = np.unique(merged, return_inverse=True)

        def planes() -> Array:
            return np.array([self._turned(side(facet)) for facet in leaders[kept].tolist()], dtype=object).reshape(
                len(kept), len(self._probes)
            )

        shadow.check("M_path", lambda: len({self._turned(side(facet)) for facet in range(len(facets))}) == len(kept))
        return planes, np.column_stack([cells, numbers[classes[owners]], signs[owners], others])

    def _enter_settled(self) -> None:
        if self._settled:
            cells, sides, others = zip(*self._settled, strict=True)
            rows, counts = np.array(sides, dtype=object), list(map(len, others))
            self._exact = dict(enumerate(sides, self._count))
            rounded = (rows / abs(rows).max(axis=1, keepdims=True)).astype(float)
            chosen, ball = (
                np.repeat(np.arange(len(rows)), counts),
                Ball(rounded, np.where(rows == 0, 0, rounding_error(rounded, 1))),
            )
            self.add_rounded(np.array(cells), np.zeros(len(cells), dtype=int), ball, chosen, np.concatenate(others))

    def _turned(self, side: HalfSpace) -> HalfSpace:
        return max(side, negated(side), key=lambda row: (np.dot(np.array(row, dtype=object), self._exact_probe), row))

    @cached_property
    def _exact_probe(self) -> Array:
        return integers(self._probes[:, 0])[0]
