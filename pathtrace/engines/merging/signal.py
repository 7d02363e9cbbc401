"""The fused lasso with A = I and one weight λ, in O(n log n) time and O(n) memory.

As λ grows, groups of equal values only merge, so the path is a tree. Its knots are the times at which cuts close.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import fraction, nearest_float
from pathtrace.certify.model import guarded, rounding_error
from pathtrace.certify.signals import knot_error
from pathtrace.engines.line.homotopy import from_light_end
from pathtrace.engines.merging.tree import MergeTree
from pathtrace.enumeration.records import Path, Run
from pathtrace.programs.box import BoxProgram


def trace_signal(signal: ExactArray, program: BoxProgram, run: Run) -> Path:
    """The pieces of a one-dimensional program with a common weight."""
    line, anchor, falls = from_light_end(program)
    low, slope = line.weights[:, 0]
    high = low + slope * line.hi[0]
    tree = MergeTree(signal, run)
    open_at_low = tree.closes_after(low)
    open_at_high = tree.closes_after(high, or_at=True)
    cuts, is_later = tree.in_order(np.flatnonzero(open_at_low & ~open_at_high))
    starts = np.flatnonzero(is_later)  # of each knot's cuts
    knots, radii = _knots(tree, cuts[starts], low, slope)
    entries, signs = tree.starts[1:-1] - 1, tree.signs[1:-1]
    first = _pattern(tree, open_at_low)
    path = Path(first, np.append(starts, len(cuts)), entries[cuts], -signs[cuts], anchor, knots, radii)
    if falls:
        path = path.mirrored()
    run.span = lambda pieces: path.span(pieces, *program.ends, from_lo=True)
    run.found(len(starts) + 1, 1.0)
    return path


def signal_pattern(signal: ExactArray, weight: Fraction) -> IntArray:
    """The pattern at one weight."""
    tree = MergeTree(signal, Run())
    return _pattern(tree, tree.closes_after(weight))


def _pattern(tree: MergeTree, is_open: BoolArray) -> IntArray:
    """An open cut keeps the sign that its step has in the signal."""
    pattern = np.zeros(len(tree.signal), dtype=np.int8)
    pattern[tree.starts[1:-1] - 1] = tree.signs[1:-1] * is_open
    return pattern


def _knots(tree: MergeTree, cuts: IntArray, low: Fraction, slope: Fraction) -> tuple[FloatArray, FloatArray]:
    """The τ at which each cut closes, for λ = low + τ · slope, and its radius. Fractions stand in for NaNs."""
    times = tree.times[cuts]
    knots = (times - guarded(low)) / guarded(slope)
    radii = knot_error(times, tree.radii[cuts], float(guarded(slope)))
    for knot in np.flatnonzero(~np.isfinite(knots + radii)):
        knots[knot] = nearest_float((fraction(tree.exact_time(cuts[knot])) - low) / slope)
        radii[knot] = rounding_error(knots[knot], 1)
    return knots, radii
