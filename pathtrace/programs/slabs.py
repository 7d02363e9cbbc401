"""Bands of ρ, in each of which one short power series gives a pattern's slacks to full precision."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.algebraic import short_between
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.programs.box import BoxProgram

TERMS = 15
# Each term is at most (_GROWTH − 1) / (_GROWTH + 1), an eighth, of the last.
_GROWTH = 9 / 7
# An edge may be moved by this factor, to a number with few bits.
_LEEWAY = 1.01
_MOST_SLABS = 240


def cut(program: BoxProgram, lo: Fraction, hi: Fraction, *, exact: bool) -> list[tuple[Fraction, Fraction]]:
    """Slabs that cover [lo, hi]. They affect only speed: a kernel bounds the series' tail by itself."""
    if exact or not np.isfinite(program.form.rounded.ridge).all():
        return [(lo, hi)]
    form, edges = program.form.rounded, [hi]
    # With Q singular, floats fail near ρ = 0 however thin the slabs, so one slab takes all of that.
    shift = 0.0
    bottom = nearest_float(lo) or 1e-5 * min(np.mean(form.diagonal / form.ridge) or np.inf, nearest_float(hi))
    if program.form.is_clearly_definite():
        # The series converge beyond ρ = 0, by at least this much. It is the kernel's own estimate, at full support.
        scales = form.diagonal**-0.5
        spreads = np.abs(np.linalg.inv(form.whole() * np.outer(scales, scales))).sum(axis=1)
        shift = 0.8 / np.max(form.ridge * scales**2 * spreads)
        bottom = nearest_float(lo) + shift
    top = nearest_float(hi) + shift
    while len(edges) < _MOST_SLABS and bottom * _LEEWAY**2 < (top := top / _GROWTH) < np.inf:
        edges.append(short_between(Fraction(top - shift), Fraction(_LEEWAY * top - shift)))
    return list(pairwise([lo, *reversed(edges)]))
