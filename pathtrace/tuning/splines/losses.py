"""The spline of one instance's squared loss, from the merges of a signal or from the laws of a path's pieces.

Its variable x grows with the weights. It is the weight itself if there is only one, and otherwise the distance from the
lighter end. So knots that crowd there keep their digits.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.balls import Ball
from pathtrace.certify.homotopy import root_error
from pathtrace.certify.knots import stored_radius
from pathtrace.certify.model import upward
from pathtrace.enumeration.records import Path
from pathtrace.methods import laws_along, loss_changes, thinner_laws
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.enclosures import EnclosedLaws
from pathtrace.programs.signals import Signal
from pathtrace.tuning.splines.spline import Spline, knots_within, value_at
from pathtrace.tuning.squares import Squares

# These only steer: the pieces whose laws are worked out together, and the relative error at which refinement stops.
_RUN = 32
_SHARP = 2.0**-34


class LineLoss:
    """The loss along a flat line of the box form, on which t = origin + rate · x."""

    def __init__(self, program: BoxProgram, knots: Ball, terms: Ball) -> None:
        """The knots are in rising order, and the terms in 1, x and x² are those of the pieces around them."""
        self._program, self._knots, self._terms = program, knots, terms
        self._origin, self._rate = axis_of(program)

    def spline(self) -> Spline:
        lows, highs = Ball.of((np.array(self._program.ends) - self._origin) / self._rate).ends
        return Spline.through(self._knots, self._terms, max(lows.min(), 0), highs.max())

    def sharpen(self, starts: FloatArray, stops: FloatArray) -> bool:
        """Narrow the spline's errors on these intervals, which are in order. Returns whether anything was done."""
        return False

    def at(self, t: RationalArray) -> Ball:
        """The loss at each value of t. Beside one knot it is that of either piece, and beside more it is unknown."""
        with np.errstate(all="ignore"):
            x = Ball.of((t - self._origin) / self._rate)
            first, last = knots_within(self._knots, *x.ends)
            below, above = value_at(self._terms[:, first], x), value_at(self._terms[:, last], x)
            radius = np.maximum(below.radius, (above - Ball.of(below.centre)).size)
        return Ball(below.centre, np.where(last - first < 2, radius, np.inf))

    def coordinates(self, x: float) -> RationalArray:
        """The t of the domain that is nearest to x."""
        return np.clip(fractions([self._origin + self._rate * Fraction(x)]), self._program.lo, self._program.hi)


def axis_of(program: BoxProgram) -> tuple[Fraction, Fraction]:
    """The origin and the rate."""
    start, slope = program.weights[:, 0]
    if program.weights.shape[1] == 1 and slope:
        return -start / slope, 1 / slope
    return program.lighter_end, Fraction(1 if program.lighter_end == program.lo[0] else -1)


def signal_loss(program: BoxProgram, signal: Signal, target: ExactArray) -> LineLoss:
    """The squared distance from a denoised signal to another, in O(n log n) time and O(n) memory.

    Each merge of two groups changes the loss's formula by a quadratic. So in order of falling weight, the running sums
    of those changes are the loss on each piece.
    """
    weights, changes = loss_changes(signal, target)
    falling = np.argsort(-weights.centre, kind="stable")
    return LineLoss(program, weights[falling[:0:-1]], changes[:, falling].cumsum()[:, ::-1])


class PathLoss(LineLoss):
    """From the law of each cell of a traced path. The pieces are those cells, in the order in which x rises."""

    def __init__(self, program: BoxProgram, path: Path, squares: Squares) -> None:
        origin, rate = axis_of(program)
        self._line, self._path, self._squares = program.along([origin], [rate]), path, squares
        self._cells = np.arange(len(path.knots) + 1)[:: 1 if rate > 0 else -1]
        self._is_sharp = np.full(len(self._cells), program.structure is not None)  # whose laws are in double-doubles

        offsets = Ball(path.knots, stored_radius(path.knots, path.radii))[:: 1 if rate > 0 else -1]
        knots = (offsets + Ball.of(path.anchor - origin)) * Ball.of(1 / rate)
        found = [terms for patterns in path.runs_of_patterns(_RUN) for terms in self._losses_of(patterns)]
        terms = Ball(np.hstack([one.centre for one in found]), np.hstack([one.radius for one in found]))
        super().__init__(program, knots, terms[:, self._cells])
        self._sharpen(~np.isfinite(self._terms.radius.sum(axis=0)))

    def _losses_of(self, patterns: IntArray) -> Iterator[Ball]:
        if (structure := self._line.structure) is not None:
            yield self._squares.along(structure.laws(patterns))
        else:
            yield from (next(self._squares.enclosures(laws)) for laws in laws_along(self._line, patterns))

    def sharpen(self, starts: FloatArray, stops: FloatArray) -> bool:
        """Those pieces are wanted that may meet an interval, or that lie beside a knot which may."""
        lows, highs = self._knots.ends
        lows, highs = np.append(-np.inf, lows), np.append(highs, np.inf)
        return self._sharpen(np.searchsorted(stops, lows) < np.searchsorted(starts, highs, side="right"))

    def _sharpen(self, wanted: BoolArray) -> bool:
        """Work out again, by refinement, the laws and the knots of those pieces that are not sharp yet."""
        pieces, tops = np.flatnonzero(wanted & ~self._is_sharp), np.append(self._knots.centre, 0)
        self._is_sharp[pieces] = True
        for piece in pieces.tolist():
            for laws in thinner_laws(self._line, self._path.pattern(self._cells[piece]), tops[piece]):
                terms = self._squares.of_laws(laws)[:, 0]
                if np.isfinite(terms.radius).all():
                    self._terms.centre[:, piece], self._terms.radius[:, piece] = terms.centre, terms.radius
                    self._sharpen_knots(piece, laws)
                if (terms.radius[::2] <= _SHARP * terms.centre[::2]).all():
                    break
        return bool(len(pieces))

    def _sharpen_knots(self, piece: int, laws: EnclosedLaws) -> None:
        """Where an entry of the piece's support is 0 beyond one of its knots, that knot is the entry's root."""
        path, knots = self._path, self._knots
        for knot in {piece - 1, piece} & set(range(len(knots.centre))):
            changed = path.entries[path.starts[min(self._cells[knot : knot + 2])]]
            for place in np.flatnonzero(laws.entries == changed):
                (a, b), (a_error, b_error) = laws.terms[0, :, place], upward(laws.reach[0] * laws.units[place])
                root = -a / b
                radius = root_error(root, abs(b), a_error, b_error)
                if root > 0 and abs(b) > 2 * b_error and radius < knots.radius[knot]:
                    knots.centre[knot], knots.radius[knot] = root, radius
