"""Branch and bound on the mean loss, over boxes called *cells*. Each cell lists the patches that may meet it.

Adding up the instances' least losses would miss that they slope in different directions, and be wrong to first order
in the cell's width. So each loss Lᵢ is first tilted by its gradient gᵢ at the centre:

    Σ Lᵢ ≥ min (Lⱼ + Σ gᵢ·δ) + Σ min (Lᵢ − gᵢ·δ),   with both sums over i ≠ j.

With j the instance that is least smooth in the cell, this is right to second order, also along one of its kinks.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.certify.tuning import VAST, half_width, mean_error
from pathtrace.tuning.estimates import Charted, Estimates, holders, overlapping

_BUDGET, _BUDGET_A_PATCH = 1_000_000, 200
_FEWEST_A_ROUND, _MOST_A_ROUND = 4_000, 200_000
# Where noise is no guide, a cell with so small a gap is not cut again.
_HOPELESS = 1e-12


class Candidate(NamedTuple):
    """A point, and about its mean loss."""

    loss: float
    band: int
    point: Array


class Boxes(NamedTuple):
    """Cell i has counts[i] of the members, in order of instance. It is to be cut across axes[i], if that is not −1."""

    bands: Array
    lows: Array
    highs: Array
    bounds: Array
    axes: Array
    counts: Array
    members: Array

    def subset(self, kept: Array) -> "Boxes":
        return Boxes._make([*(field[kept] for field in self[:-1]), self.members[np.repeat(kept, self.counts)]])


class Outcome(NamedTuple):
    """The best point found, the cells that noise kept open, a lower bound on the others, and the budget left."""

    best: Candidate
    blurred: Boxes
    bound: float
    budget: float


def default_budget(atlas: Charted, dimension: int) -> int:
    """It is ample in one or two dimensions, and takes some seconds in more."""
    return _BUDGET + (dimension <= 2) * _BUDGET_A_PATCH * len(atlas.patches.owners)


def search(atlas: Charted, best: Candidate, tol: float, budget: float) -> Outcome:
    """Cut cells until none can beat the best point by the factor 1 − tol, or so many members have been bounded."""
    cells, best = _assess(atlas, whole_bands(atlas), best)
    bound, blurred = np.inf, []
    while True:
        beaten = cells.bounds >= best.loss * (1 - tol * np.sign(best.loss))
        stuck = ~beaten & (cells.axes < 0)
        blurred.append(cells.subset(stuck))
        live = ~beaten & ~stuck & (budget > 0)
        bound = min(bound, cells.bounds[~live & ~stuck].min(initial=np.inf))
        if not live.any():
            return Outcome(best, joined_boxes(*blurred), bound, budget)
        chosen = _lowest(cells, live)
        halves = halved(cells.subset(chosen))
        budget -= len(halves.members)
        halves, best = _assess(atlas, halves, best)
        cells = joined_boxes(cells.subset(live & ~chosen), halves)


def furthest_within(
    atlas: Charted, level: float, height: Callable[[Array, Array], Array], best: Candidate
) -> Candidate:
    """Along a line, the point of greatest `height(bands, points)` at which the mean loss is at most the level.

    `best` is one such point. The answer is exact but for the noise of the patches.
    """
    cells, top = whole_bands(atlas), -np.inf if best.band < 0 else height(np.array([best.band]), best.point[None])[0]
    while len(cells.bands):
        cells, losses = _bounded(atlas, cells)
        centres = (cells.lows + cells.highs) / 2
        heights = np.where(losses <= level, height(cells.bands, centres), -np.inf)
        if heights[winner := heights.argmax()] > top:
            top, best = heights[winner], Candidate(losses[winner], cells.bands[winner], centres[winner])
        reach = np.maximum(height(cells.bands, cells.lows), height(cells.bands, cells.highs))
        live = (cells.bounds <= level) & (cells.axes >= 0) & (reach > top)
        live[np.flatnonzero(live)[np.argsort(-reach[live])[_FEWEST_A_ROUND:]]] = False
        cells = halved(cells.subset(live))
    return best


def joined_boxes(*groups: Boxes) -> Boxes:
    return Boxes(*map(np.concatenate, zip(*groups, strict=True)))


def whole_bands(atlas: Charted) -> Boxes:
    patches, count = atlas.patches, len(atlas.tiles)
    lows, highs = (np.tile(corner, (count, 1)) for corner in (atlas.low, atlas.high))
    members = np.bincount(patches.bands, minlength=count), np.argsort(patches.bands, kind="stable")
    return Boxes(np.arange(count), lows, highs, np.full(count, -np.inf), np.zeros(count, dtype=int), *members)


def _lowest(cells: Boxes, live: Array) -> Array:
    """The live cells with the lowest bounds, as many as make a round."""
    order = np.flatnonzero(live)[np.argsort(cells.bounds[live], kind="stable")]
    work = np.cumsum(cells.counts[order])
    chosen = np.zeros_like(live)
    chosen[order[: 1 + np.searchsorted(work, np.clip(work[-1] // 2, _FEWEST_A_ROUND, _MOST_A_ROUND))]] = True
    return chosen


def halved(cells: Boxes) -> Boxes:
    count = len(cells.axes)
    both, where = joined_boxes(cells, cells), (np.arange(count), cells.axes)
    both.highs[:count][where] = both.lows[count:][where] = _cuts(cells.lows, cells.highs)[where]
    return both


def _cuts(lows: Array, highs: Array) -> Array:
    """Where to cut each axis. Weights matter by their order of magnitude, so a wide range of v is cut low."""
    cuts = (lows + highs) / 2
    low, high = lows[:, :-1], highs[:, :-1]
    cuts[:, :-1] = np.where(high > 4 * low, np.maximum(np.sqrt(low) * np.sqrt(high), high / 8), cuts[:, :-1])
    return cuts


def _assess(atlas: Charted, cells: Boxes, best: Candidate) -> tuple[Boxes, Candidate]:
    """Bound new cells, and look for a better point at their centres."""
    cells, losses = _bounded(atlas, cells)
    if losses[winner := np.fmin(losses, np.inf).argmin()] < best.loss:
        best = Candidate(losses[winner], cells.bands[winner], (cells.lows[winner] + cells.highs[winner]) / 2)
    return cells, best


def _bounded(atlas: Charted, cells: Boxes) -> tuple[Boxes, Array]:
    """The cells with their bounds, and without the members that miss them; and at most the loss at each centre."""
    patches, count, total = atlas.patches, atlas.count, len(cells.counts)
    cell = np.repeat(np.arange(total), cells.counts)
    near = overlapping(patches, cells.members, cells.lows[cell], cells.highs[cell])
    cell, members = cell[near], cells.members[near]
    group, centres = cell * count + patches.owners[members], (cells.lows + cells.highs) / 2
    halves = half_width(cells.lows, centres, cells.highs)
    there = holders(atlas, members, centres[cell], group, total * count)[1]

    def least_of(values: Array, items: Array | slice = slice(None)) -> Array:
        least = np.full(total * count, np.inf)
        np.minimum.at(least, group[items], values)
        return least.reshape(total, count)

    def tilted(items: Array | slice, tilts: Array) -> tuple[Array, Estimates]:
        at = cell[items]
        found = atlas.estimate(members[items], cells.lows[at], cells.highs[at], tilts=tilts, pivots=centres[at])
        return least_of(found.bounds, items), found

    least, found = tilted(slice(None), there.gradients[group])
    meets, gradients = found.bounds < np.inf, there.gradients.reshape(total, count, -1)
    is_infeasible = (least == np.inf).any(axis=1)
    roughest = np.arange(total), (there.values.reshape(total, count) - least).argmax(axis=1)
    others = gradients.sum(axis=1) - gradients[roughest]
    items = np.flatnonzero(meets & (patches.owners[members] == roughest[1][cell]))
    least[roughest] = tilted(items, -others[cell[items]])[0][roughest]
    floors = least_of(np.where(meets, patches.floors[members], np.inf))
    bounds = least.mean(axis=1) - mean_error(least, np.einsum("inc,ic->i", np.abs(gradients), halves))
    bounds = np.fmax(np.fmax(bounds, floors.mean(axis=1) - mean_error(floors)), cells.bounds)
    bounds[is_infeasible] = np.inf

    values, noise = (field.reshape(total, count).mean(axis=1) for field in (there.values, there.noise))
    cell, members, found = cell[meets], members[meets], Estimates(*(field[meets] for field in found))
    swings, cuts = np.zeros_like(halves), _cuts(cells.lows, cells.highs)
    np.add.at(swings, cell, atlas.swings(members, found, halves[cell]) / count)
    swings[(cuts <= cells.lows) | (cuts >= cells.highs)] = 0
    if atlas.is_smooth:
        blurred = ~(np.minimum(values - bounds, swings.sum(axis=1)) > 3 * noise)
    else:
        blurred = ~swings.any(axis=1) | (values + noise - bounds < _HOPELESS * np.abs(bounds))
    # Exact laws are noisy only on a tile that is too large for their series, which no cut mends.
    blurred[cell[found.noise >= ((values - bounds)[cell] * count / 3 if atlas.depth else VAST)]] = True
    axes, counts = np.where(blurred, -1, swings.argmax(axis=1)), np.bincount(cell, minlength=total)
    return Boxes(cells.bands, cells.lows, cells.highs, bounds, axes, counts, members), values + noise
