"""Screening: the homotopy runs on a few entries of a wide form, and all the others are then proved to have stayed at 0.

The *working set* holds the support and the entries that seem nearest to joining it. A run of steps on it is the true
path if every other entry's slacks were positive all along. Two products with Q show that for the whole run (Lemma
3.6). Which entries are chosen affects only how often a run has to be made again.
"""

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel
from pathtrace.certify.residuals import dual_error, sag_energy, term_error
from pathtrace.engines.line.kernels import COUNT, ENERGY, MASS, HomotopyState, Trail
from pathtrace.programs.form import RoundedForm

# These only steer: the steps in a run, the places for entries off the support, and the steps along a chord.
RUN, _SPARE, _STRIDE = 48, 128, 24


class WorkingSet:
    """Entries of a form, each in a place, and the block of Q that they have. `whole` has the data of all entries."""

    def __init__(self, form: RoundedForm, whole: HomotopyState) -> None:
        self._form, self._whole = form, whole
        self.entries: IntArray = np.zeros(0, dtype=int)
        self.block: FloatArray = np.zeros((0, 0))
        self._distances = self._distances_from(np.zeros((2, len(form.c))))

    def choose(self, wanted: BoolArray) -> None:
        """Give a place to each wanted entry, and the rest to those that may join soon. One that stays keeps its own."""
        size = len(wanted)
        needed = int(wanted.sum()) + _SPARE
        count = len(self.entries) if needed <= len(self.entries) else min(size, needed + _SPARE // 4)
        is_chosen = np.zeros(size, dtype=bool)
        is_chosen[np.argpartition(np.where(wanted, -np.inf, self._distances), count - 1)[:count]] = True

        more = count - len(self.entries)
        vacant = np.flatnonzero(np.append(~is_chosen[self.entries], np.ones(more, dtype=bool)))
        is_chosen[self.entries] = False
        arriving = np.flatnonzero(is_chosen)
        if more:
            old, self.block = self.block, np.empty((count, count))
            self.block[:-more, :-more] = old
            self.entries = np.append(self.entries, np.zeros(more, dtype=int))
        if len(arriving):
            self.entries[vacant] = arriving
            rows = self._form.block(arriving, self.entries)
            self.block[vacant], self.block[:, vacant] = rows, rows.T

    def unproved(self, trail: Trail, state: HomotopyState) -> BoolArray:
        """The entries without a place whose slacks are not proved positive all along the trail that led to a state.

        All are first tried on a broken line through a few of its steps. Those that fail are tried at every step.
        The first product also gives the duals of the state's law, by which the next working set is chosen.
        """
        z, bounds, count = trail.z, trail.residuals, state.tally[COUNT]
        vertices, shares = _interpolation(trail.loads)
        law = np.zeros((2, len(self.entries)))
        law[:, state.support[:count]] = state.z[:, :count]
        used = np.flatnonzero(z.any(axis=0) | law.any(axis=0))
        products, error = self._form.times(np.vstack([z[vertices], law])[:, used], self.entries[used])
        self._distances = self._distances_from(products[-2:])
        relative = term_error(error, self._whole.penalty_error, len(self.entries) + 2 * len(vertices) + 6)

        sags, pushed = (rows - shares @ rows[vertices] for rows in (z, trail.pushed))
        widened = bounds.copy()
        widened[:, MASS] += np.abs(shares) @ bounds[vertices, MASS]
        doubts = (np.abs(sags) @ state.norms) * widened[:, MASS]
        widened[:, ENERGY] += sag_energy(np.einsum("kj,kj->k", sags, pushed), doubts, relative)
        is_unproved = _unproved(self._whole, trail.loads, shares, products[:-2], widened, relative)
        is_unproved[self.entries] = False
        if len(doubtful := np.flatnonzero(is_unproved)):
            products, _ = self._form.times(z[:, used], self.entries[used], doubtful)
            part = restricted(self._whole, doubtful)
            is_unproved[doubtful] = _unproved(part, trail.loads, np.eye(len(z)), products, bounds, relative)
        return is_unproved

    def _distances_from(self, products: FloatArray) -> FloatArray:
        """From Qz₀ and Qz₁, each entry's least slack while that law would meet a run of knots. It proves nothing."""
        roots, distances = np.empty((2, products.shape[1]))
        _fill_roots(self._whole, products, roots)
        soonest = np.sort(roots)[-RUN:]
        _fill_distances(self._whole, products, soonest[0], soonest[-1], distances)
        return distances


def restricted(whole: HomotopyState, entries: IntArray) -> HomotopyState:
    """A state with the data of some entries, which shares the support and its factor with the whole."""
    return whole._replace(
        c=whole.c[entries],
        shift=whole.shift[entries],
        norms=whole.norms[entries],
        weights=whole.weights.take(entries, axis=1),
        free=whole.free[entries],
        pattern=whole.pattern[entries],
        u=np.empty((2, len(entries))),
        slacks=np.empty((4, 2 * len(entries))),
    )


def _interpolation(loads: FloatArray) -> tuple[IntArray, FloatArray]:
    """Some steps of a trail, and the share of each in every step. Any would do, as the sag is paid for.

    The points between two vertices are interpolated in τ. A slope is a vertex, as is a point at which τ has halved.
    """
    shares = np.zeros((len(loads), len(loads)))
    _fill_shares(loads, _STRIDE, shares)
    vertices = np.flatnonzero(shares.diagonal())
    return vertices, shares.take(vertices, axis=1)


@kernel(work=lambda loads, *_: 10 * len(loads))
def _fill_shares(loads: FloatArray, stride: int, shares: FloatArray) -> None:
    last = 0
    for step in range(len(loads)):
        high, low = loads[last, 1], loads[step, 1]
        is_inner = 0 < step < len(loads) - 1 and loads[last, 0] == loads[step, 0] == loads[step + 1, 0] == 1
        if is_inner and step < last + stride and 2 * low > high:
            continue
        shares[step, step] = 1.0
        for between in range(last + 1, step):
            shares[between, last] = (loads[between, 1] - low) / (high - low) if high > low else 1.0
            shares[between, step] = 1 - shares[between, last]
        last = step


@kernel(work=lambda _whole, products, _roots: 5 * products.size)
def _fill_roots(whole: HomotopyState, products: FloatArray, roots: FloatArray) -> None:
    """The τ at which each entry off the support would join it, or 0."""
    other_side = 1.0 if whole.positive else -1.0
    for j in range(len(roots)):
        roots[j] = 0.0
        for side in (1.0, other_side):
            a, b = (
                whole.weights[0, j] - side * (whole.c[j] - products[0, j]),
                whole.weights[1, j] + side * products[1, j],
            )
            if whole.pattern[j] == 0 and b > 0 and -a > roots[j] * b:
                roots[j] = -a / b


@kernel(work=lambda _whole, products, *_: 5 * products.size)
def _fill_distances(whole: HomotopyState, products: FloatArray, low: float, high: float, out: FloatArray) -> None:
    """Each entry's least slack between two values of τ, over its norm."""
    for j in range(len(out)):
        out[j] = np.inf
        for tau in (low, high):
            dual = whole.c[j] - products[0, j] - tau * products[1, j]
            slack = whole.weights[0, j] + tau * whole.weights[1, j] - (dual if whole.positive else abs(dual))
            if whole.norms[j] > 0 and slack < out[j] * whole.norms[j]:
                out[j] = slack / whole.norms[j]


def _unproved(
    state: HomotopyState,
    loads: FloatArray,
    shares: FloatArray,
    products: FloatArray,
    bounds: FloatArray,
    relative: float,
) -> BoolArray:
    is_unproved = np.zeros(len(state.c), dtype=bool)
    _mark_unproved(state, loads, shares, products, bounds, relative, np.empty(len(state.c)), is_unproved)
    return is_unproved


@kernel(work=lambda whole, loads, *_: 15 * len(loads) * len(whole.c))
def _mark_unproved(
    whole: HomotopyState,
    loads: FloatArray,
    shares: FloatArray,
    products: FloatArray,
    bounds: FloatArray,
    relative: float,
    product: FloatArray,
    out: BoolArray,
) -> None:
    """Lemma 3.6. Each row of `loads` is a point (1, τ), or (0, 1) for the slope.

    Qz there is that row of shares @ products, and `bounds` has the mass and the energy of that z.
    """
    c, norms, constants, slopes = whole.c, whole.norms, whole.weights[0], whole.weights[1]
    other_side = 1.0 if whole.positive else -1.0
    for row in range(len(loads)):
        for j in range(len(c)):
            product[j] = 0.0
        for vertex in range(len(products)):
            share, known = shares[row, vertex], products[vertex]
            for j in range(len(c) if share != 0 else 0):
                product[j] += share * known[j]
        load, tau, energy, mass = loads[row, 0], loads[row, 1], bounds[row, ENERGY], bounds[row, MASS]
        for j in range(len(c)):
            dual, weight = load * c[j] - product[j], load * constants[j] + tau * slopes[j]
            size = load * abs(constants[j]) + tau * abs(slopes[j])
            error = dual_error(energy * norms[j], relative, mass, norms[j], size)
            out[j] |= not ((weight - dual > error) & (weight - other_side * dual > error))
