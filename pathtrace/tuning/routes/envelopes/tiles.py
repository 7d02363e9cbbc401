"""The model of the losses where weights are in the Hessian. Each cell's law is expanded afresh on each box."""

from collections.abc import Sequence

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import upward
from pathtrace.certify.tuning import evaluation_error, half_width
from pathtrace.programs.charts import TileChart
from pathtrace.programs.tiles import Tiles
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.patches.table import Patches
from pathtrace.tuning.routes.envelopes.envelope import Envelope, envelope_of
from pathtrace.tuning.routes.envelopes.model import BY_WIDTH, Enveloped, EnvelopeModel

# These only steer. A tile is at least this share of its distance from 0 wide, so that it has a gradient even where the
# box is a point. Widths count by their share of their distance from 0, or from this share of the domain before it.
_NARROWEST, _BEFORE_ZERO = 2.0**-26, 1e-6


class TileModel(EnvelopeModel):
    """There is one zone, and each cell has a patch that fills it. `enclose` gives the patch its slacks."""

    expense = 10

    def __init__(self, instances: Sequence[Instance]) -> None:
        self._instances, chart = instances, TileChart(instances[0].program.cube)
        counts = [instance.part.geometry.cell_count for instance in instances]
        owners, cells = np.repeat(np.arange(len(counts)), counts), np.concatenate(list(map(np.arange, counts)))
        lows, highs = (np.tile(end, (len(cells), 1)) for end in (chart.low, chart.high))
        no_slacks = np.zeros((0, len(chart.low), 1))
        patches = Patches(owners, cells, 0 * cells, lows, highs, 0 * cells, no_slacks, no_slacks[..., 0])
        super().__init__(instances[0].loss, len(instances), chart, chart.zones, patches)
        lo, hi = instances[0].program.lo, instances[0].program.hi
        self._offsets = np.where(lo < 0, 1, floats(lo / (hi - lo)) + _BEFORE_ZERO)

    def enclose(self, items: IntArray, lows: FloatArray, highs: FloatArray) -> Enveloped:
        centres = (lows + highs) / 2
        halves, order = half_width(lows, centres, highs), np.argsort(items, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(items[order])) + 1)
        parts = (self._on_boxes(items[some].max(initial=0), centres[some], halves[some]) for some in groups)
        (envelopes, patches, rates), places = zip(*parts, strict=True), np.argsort(order)
        envelope = Envelope._make(np.concatenate(field)[places] for field in zip(*envelopes, strict=True))
        return Enveloped(
            places, lows, highs, centres, halves, envelope, Patches.joined(patches), np.vstack(rates)[places]
        )

    def _on_boxes(self, item: int, centres: FloatArray, halves: FloatArray) -> tuple[Envelope, Patches, FloatArray]:
        """One cell's envelope on each box, its patch there, and its rates. The last axis, x, has no width."""
        instance, v = self._instances[self.patches.owners[item]], centres[:, :-1]
        widths, geometry = np.maximum(halves[:, :-1], _NARROWEST * (v + _NARROWEST)), instance.part.geometry
        slacks, theta = geometry.laws.on_tiles(
            geometry.cell_pattern(int(self.patches.sources[item])), Tiles(Ball.of(v), Ball.of(widths))
        )

        count, width, size = theta.centre.shape
        loads = Ball.of(np.tile(np.eye(width, 1), (count, 1)))
        by_term = instance.loss.margins(
            instance.problem, theta.arranged(lambda values: values.reshape(-1, size)), loads
        )
        margins = _per_unit(by_term.arranged(lambda values: values.reshape(count, width, len(instance.shares))), widths)
        rows = np.concatenate([margins.centre, 0 * margins.centre[..., :1], margins.radius[..., :1]], axis=2)
        envelope = envelope_of(self.loss, rows, np.tile(floats(instance.shares), (count, 1)), halves)
        rates, scales = np.nan_to_num(np.abs(rows[..., 1:-1]).mean(axis=1)), centres + np.append(self._offsets, 1)
        movement = (rates * scales).sum(axis=1, keepdims=True)
        rates += np.where(movement > 0, BY_WIDTH * movement, 1) / scales
        return envelope, self._patches(item, _per_unit(slacks, widths), v, widths), rates

    def _patches(self, item: int, slacks: Ball, v: FloatArray, widths: FloatArray) -> Patches:
        """With the slacks that may bind, as rows on (1, v). One of which nothing is known is left out."""
        swings = upward((np.abs(slacks.centre[..., 1:]) @ widths[..., None])[..., 0] + slacks.radius[..., 0])
        boxes, binding = np.nonzero(slacks.centre[..., 0] <= swings)
        rows = slacks[boxes, binding]
        rows = (rows[:, :1] - (rows[:, 1:] * Ball.of(v[boxes])).sum()).beside(rows[:, 1:])
        rows = rows.shifted(-np.frexp(rows.size.max(axis=1, keepdims=True, initial=0))[1])
        is_known = np.isfinite(rows.size).all(axis=1)
        terms, errors = rows.centre[is_known, :, None], rows.radius[is_known]
        own = self.patches.subset(np.full(len(v), item))
        counts = np.bincount(boxes[is_known], minlength=len(v))
        return Patches(
            own.owners, own.sources, own.zones, own.lows, own.highs, counts, terms, evaluation_error(terms, errors)
        )

    def noise_limit(self, gaps: FloatArray) -> float:
        """A box on which a series fails only needs cutting."""
        return np.inf


def _per_unit(linear: Ball, widths: FloatArray) -> Ball:
    """From columns on (1, δ) to rows on (1, v − centre), whose constants hold all the error."""
    slopes = linear[:, 1:].over(widths[..., None])
    radii = np.zeros(linear.centre.shape)
    radii[:, 0] = upward(linear.radius[:, 0] + (slopes.radius * widths[..., None]).sum(axis=1))
    return Ball(np.concatenate([linear.centre[:, :1], slopes.centre], axis=1), radii).arranged(np.matrix_transpose)
