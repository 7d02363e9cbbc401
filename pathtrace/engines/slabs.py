"""Bands of ρ, in each of which one short power series gives a pattern's slacks to full precision."""

from fractions import Fraction
from itertools import pairwise

import numpy as np

from pathtrace.arithmetic.algebraic import short_between
from pathtrace.arithmetic.rationals import nearest_float
from pathtrace.engines.family import Family

TERMS = 15
# Each term is at most (_GROWTH − 1) / (_GROWTH + 1), an eighth, of the last.
_GROWTH = 9 / 7
_MOST_SLABS = 240


def cut(family: Family, lo: Fraction, hi: Fraction, *, exact: bool) -> list[tuple[Fraction, Fraction]]:
    """Slabs that cover [lo, hi]. They affect only speed: a kernel bounds the series' tail by itself."""
    if exact or not np.isfinite(family.form.rounded.ridge).all():
        return [(lo, hi)]
    form, edges = family.form.rounded, [hi]
    scales = form.ridge**-0.5
    spectrum = np.linalg.eigvalsh(form.whole() * np.outer(scales, scales)) if family.form.rank >= len(scales) else [0]
    # The series converge as far as ρ = −λ for the least eigenvalue λ. The kernel's estimate of that is cruder.
    shift = max(spectrum[0] / 3, 0 if lo else 1e-7 * np.mean(form.diagonal / form.ridge))
    top, bottom = nearest_float(hi) + shift, nearest_float(lo) + shift
    while len(edges) < _MOST_SLABS and bottom * 1.02 < (top := top / _GROWTH) < np.inf:
        edges.append(short_between(Fraction(top - shift), Fraction(1.01 * top - shift)))
    return list(pairwise([lo, *reversed(edges)]))
