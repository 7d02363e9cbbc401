"""The ways to a least mean loss, other than that for squares. Each takes the instances, a tolerance and a budget."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.rationals import floats, fraction, rounded_down
from pathtrace.certify.balls import OF_NUMBER, OF_VECTOR
from pathtrace.domains import Box
from pathtrace.errors import InputError, NotUniqueError
from pathtrace.tuning import tiles
from pathtrace.tuning.branching import Candidate, default_budget, search
from pathtrace.tuning.envelopes import Envelopes
from pathtrace.tuning.exact_minimum import exact_minimum
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.least_squares import by_squares
from pathtrace.tuning.numerical import search_numerically
from pathtrace.tuning.result import Found, Minimum
from pathtrace.tuning.signals import minimise_signals
from pathtrace.tuning.sweeping import mean_stretches

Route = Callable[[Sequence[Instance], float, float | None], Minimum]

# A least value may be a limit at a jump. It is then approached by these shares of the way to an inner point.
_APPROACH = Fraction(0), Fraction(1, 2**48), Fraction(1, 2**32), Fraction(1, 2**16), Fraction(1)
_MOST_TRIED = 8
_STEPS_ASIDE, _MOST_DIRECTIONS = (2.0**-44, 2.0**-28), 32
# A loss below this share of the greatest is what rounding alpha can leave of a loss of 0.
_NEGLIGIBLE = 1e-13


def by_corners(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """A penalised objective is concave in α, and so is its clip. It also rises, so a box has just one candidate."""
    frame = instances[0].frame
    corners = map(np.array, product(*zip(frame.lo, frame.hi, strict=True)))
    candidates = [frame.lo] if isinstance(frame.domain, Box) else corners
    found = min((_at_corner(instances, t) for t in candidates), key=lambda one: one.loss)
    return Minimum(found, 0.0 if frame.problem.numerical else found.loss * (1 - 2 * OF_NUMBER))


def _at_corner(instances: Sequence[Instance], t: Array) -> Found:
    exact = instances[0].frame.exact_alpha(t)
    try:
        return Found(float(np.mean([instance.loss_at(exact) for instance in instances])), floats(exact), t)
    except NotUniqueError:
        return Found.at(instances, t)


def by_search(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    return Minimum(Found.at(instances, search_numerically(instances)), 0.0, -1.0)


def by_merges(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    t, bound = minimise_signals(instances)
    found = Found.at(instances, t)
    return Minimum(found, bound) if bound >= found.loss * (1 - tol) else by_squares(instances, tol, budget)


def by_flat_squares(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """Squares are quickest, but work in the domain's own boxes. Where slivers leave a gap, envelopes close it."""
    first = by_squares(instances, tol, budget)
    if first.is_within(tol):
        return first
    second = by_envelopes(instances, tol, budget)
    found = min(first.found, second.found, key=lambda one: one.rank)
    return Minimum(found, max(first.bound, second.bound), first.negligible)


def by_sweep(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    (stretches, excess), frame = mean_stretches(instances), instances[0].frame
    if not stretches:
        raise _nowhere_feasible()
    way = 1 if frame.alphas[1].sum() < 0 else -1  # a tie goes to the larger weights
    minima = sorted(((*one.least(), one) for one in stretches), key=lambda found: (found[0], way * found[1]))

    def position(v: object) -> Array:
        return frame.lo + fraction(v) * (frame.hi - frame.lo)

    bound = rounded_down(fraction(minima[0][0]) - excess)
    pairs = ((position(v), position((one.start + one.stop) / 2)) for _, v, one in minima[:_MOST_TRIED])
    return Minimum(_best_of(instances, _approaching(pairs), bound), bound, _NEGLIGIBLE * abs(float(minima[-1][0])))


def by_cells(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """One instance: a convex program on each cell that an envelope over the cell's box does not rule out."""
    (instance,), atlas, best = instances, Envelopes(instances), None
    patches, geometry = atlas.patches, instance.part.geometry
    floors = atlas.estimate(np.arange(len(patches.owners)), patches.lows, patches.highs).bounds
    order = np.argsort(floors)
    for patch, cell in zip(order, geometry.affine_cells(patches.regions[order].tolist()), strict=True):
        if best is not None and floors[patch] >= best[0]:
            break
        least, t = exact_minimum(instance, cell)
        if best is None or least < best[0]:
            best = least, t, cell.region
    assert best is not None
    bound = float(instance.loss.clipped(np.array(rounded_down(best[0]))))
    found = _best_of(instances, _approaching([(best[1], geometry.interior(best[2]))]), bound)
    return Minimum(
        found,
        bound,
        _NEGLIGIBLE * np.abs(atlas.enclose(order, patches.lows, patches.highs).values).max() * (not best[0]),
    )


def by_envelopes(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    atlas, frame = Envelopes(instances), instances[0].frame
    atlas.separate_slivers()
    start = Candidate(np.inf, -1, atlas.low)
    best, blurred, bound, _ = search(atlas, start, tol / 2, budget or default_budget(atlas, frame.dimension))
    if best.band < 0:
        raise _nowhere_feasible()
    found = _feasible_near(instances, atlas.tiles[best.band], best.point)
    # Centres of cells only approach a wall.
    for axis, wall in product(range(frame.dimension), (frame.lo, frame.hi)):
        moved = Found.at(instances, np.where(np.arange(frame.dimension) == axis, wall, found.t))
        found = moved if moved.rank < found.rank else found
    return Minimum(found, min(bound, blurred.bounds.min(initial=np.inf)))


def _feasible_near(instances: Sequence[Instance], tile: Array, point: Array) -> Found:
    """A cell's centre may be beyond a wall, by less than the patches' errors. A point beside it is then taken."""
    frame, tried = instances[0].frame, []
    directions = np.random.default_rng(0).uniform(-1, 1, (_MOST_DIRECTIONS, len(point)))
    directions[:, -1] *= instances[0].is_curved
    for step in (0 * point, *(size * direction for size in _STEPS_ASIDE for direction in directions)):
        tried.append(Found.at(instances, np.clip(tiles.coordinates(tile, point + step), frame.lo, frame.hi)))
        if tried[-1].is_feasible:
            break
    return min(tried, key=lambda one: one.rank)


def _approaching(pairs: Iterable[tuple[Array, Array]]) -> Iterator[Array]:
    return (t + share * (inner - t) for t, inner in pairs for share in _APPROACH)


def _best_of(instances: Sequence[Instance], points: Iterable[Array], bound: float) -> Found:
    """The best of the points. The first that is as good as the bound ends the search."""
    tried = []
    for t in points:
        tried.append(Found.at(instances, t))
        if tried[-1].is_feasible and tried[-1].loss <= bound + abs(bound) * OF_VECTOR:
            break
    return min(tried, key=lambda one: one.rank)


def _nowhere_feasible() -> InputError:
    return InputError("no alpha was found at which all the instances are feasible")
