"""Screening: the homotopy runs on a few entries of a wide form, and all the others are then proved to have stayed at 0.

The *working set* holds the support and the entries that seem nearest to joining it. A run of steps on it is the true
path if every other entry's slacks were positive all along. One product with Q shows that for the whole run (Lemma
3.6). Which entries are chosen affects only how often a run has to be made again.
"""

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.compiling import kernel
from pathtrace.certify.residuals import dual_error, term_error
from pathtrace.engines.line.kernels import ENERGY, MASS, HomotopyState, Trail
from pathtrace.programs.form import RoundedForm

# These only steer: the steps in a run, and how many entries off the support are given a place.
RUN, _SPARE = 48, 128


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
            self.entries, self.block = np.pad(self.entries, (0, more)), np.pad(self.block, (0, more))
        if len(arriving):
            self.entries[vacant] = arriving
            rows = self._form.block(arriving, self.entries)
            self.block[vacant], self.block[:, vacant] = rows, rows.T

    def unproved(self, trail: Trail) -> BoolArray:
        """The entries without a place whose slacks are not proved positive all along a trail.

        The same product gives the duals of the trail's last law, by which the next working set is chosen.
        """
        whole = self._whole
        used = np.flatnonzero(trail.z.any(axis=(0, 1)))
        laws = trail.z[:, :, used]
        z, bounds = (np.einsum("kp,kpj->kj", trail.loads, terms) for terms in (laws, trail.residuals))
        products, error = self._form.times(np.vstack([z, laws[-1]]), self.entries[used])
        self._distances = self._distances_from(products[-2:])

        relative = term_error(error, whole.penalty_error, len(used) + 2)
        is_unproved = np.zeros(len(whole.c), dtype=bool)
        _mark_unproved(whole, trail.loads, products, bounds, relative, is_unproved)
        is_unproved[self.entries] = False
        return is_unproved

    def _distances_from(self, products: FloatArray) -> FloatArray:
        """From Qz₀ and Qz₁, each entry's least slack while that law would meet a run of knots. It proves nothing."""
        whole = self._whole
        u = np.array([whole.c - products[0], -products[1]])
        sides = np.array([[1], [-1]])[: 1 if whole.positive else 2]
        a, b = whole.weights[:, None] - u[:, None] * sides
        roots = np.where(b > 0, -a / b, 0).max(axis=0)
        roots[whole.pattern != 0] = 0
        soonest = np.sort(roots)[-RUN:].clip(0)
        slacks = np.minimum(a + soonest[-1] * b, a + soonest[0] * b).min(axis=0)
        return np.nan_to_num(slacks / whole.norms, nan=np.inf, neginf=0)


@kernel(work=lambda _whole, _loads, products, *_: 10 * products.size)
def _mark_unproved(
    whole: HomotopyState, loads: FloatArray, products: FloatArray, bounds: FloatArray, relative: float, out: BoolArray
) -> None:
    """Lemma 3.6. Each row of `loads` is a point (1, τ), or (0, 1) for the slope.

    `products` is Qz there, and `bounds` has the mass and the energy of that z.
    """
    c, norms, constants, slopes = whole.c, whole.norms, whole.weights[0], whole.weights[1]
    other_side = 1.0 if whole.positive else -1.0
    for row in range(len(loads)):
        load, tau, product = loads[row, 0], loads[row, 1], products[row]
        energy, mass = bounds[row, ENERGY], bounds[row, MASS]
        for j in range(len(c)):
            dual, weight = load * c[j] - product[j], load * constants[j] + tau * slopes[j]
            size = load * abs(constants[j]) + tau * abs(slopes[j])
            error = dual_error(energy * norms[j], relative, mass, norms[j], size)
            out[j] |= not ((weight - dual > error) & (weight - other_side * dual > error))
