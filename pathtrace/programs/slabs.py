"""Slabs: ranges of ρ, in each of which one short power series gives a pattern's slacks to full precision."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.algebraic import short_between
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import RoundedForm

Slab = tuple[Fraction, Fraction]
"""The least and the greatest ρ."""

TERMS = 15
# Each term is at most (_GROWTH − 1) / (_GROWTH + 1), an eighth, of the last.
_GROWTH = 9 / 7
# An edge may be moved by this factor, to a number with few bits.
_LEEWAY = 1.01
_MOST_SLABS = 240


def cut(program: BoxProgram, lo: Fraction, hi: Fraction, *, exact: bool) -> list[Slab]:
    """Slabs that cover [lo, hi]. They affect only speed: a kernel bounds the series' tail by itself.

    The series converge up to a pole at ρ = −shift. So from the top down, each edge is `_GROWTH` times nearer to it.
    """
    if exact or not np.isfinite(program.form.rounded.ridge).all():
        return [(lo, hi)]
    form = program.form.rounded
    # With Q singular, floats fail near ρ = 0 however thin the slabs, so one slab takes all of that.
    shift = 0.0
    bottom = nearest_float(lo) or 1e-5 * min(np.mean(form.diagonal / form.ridge) or np.inf, nearest_float(hi))
    if program.form.is_clearly_definite():
        shift = _distance_to_poles(form)
        bottom = nearest_float(lo) + shift
    edges = [hi]
    distance = (nearest_float(hi) + shift) / _GROWTH
    while len(edges) < _MOST_SLABS and bottom * _LEEWAY**2 < distance < np.inf:
        edges.append(short_between(Fraction(distance - shift), Fraction(_LEEWAY * distance - shift)))
        distance /= _GROWTH
    return list(pairwise([lo, *reversed(edges)]))


def _distance_to_poles(form: RoundedForm) -> float:
    """How far beyond ρ = 0 the series converge, for a definite Q. It is the kernel's own estimate, at full support."""
    scales = form.diagonal**-0.5
    spreads = np.abs(np.linalg.inv(form.whole() * np.outer(scales, scales))).sum(axis=1)
    return 0.8 / np.max(form.ridge * scales**2 * spreads)
