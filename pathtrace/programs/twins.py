"""Twin columns, as one column.

Let column k be s times column j, with |s| times its weight. Under a ridge, zₖ is then a fixed multiple of zⱼ, and the
two act as the one entry zⱼ + s zₖ, whose ridge is the harmonic sum of theirs. So no tie between them is left to prove.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form, RoundedForm, rounded_penalties

# Floats only propose twins: columns whose correlations with the target are so close.
_ALIKE = 1e-9


class Twins(NamedTuple):
    """Entry j of the whole program has signs[j] times the sign of entry places[j] of the smaller one."""

    program: BoxProgram
    places: IntArray
    signs: IntArray

    @property
    def leaders(self) -> IntArray:
        """The first column of each set of twins."""
        _, firsts = np.unique(self.places, return_index=True)
        return firsts


def twins_of(program: BoxProgram) -> Twins | None:
    """For a program with one common weight. None if no twins are found."""
    form = program.form
    leaders = np.arange(form.size)
    ratios: dict[int, Fraction] = {}  # of each column to its leader, where that is another column
    for suspects in _suspects(form):
        for j, k, ratio in _proved_twins(form, suspects):
            if leaders[j] == j and leaders[k] == k:
                leaders[k] = j
                ratios[k] = ratio
    if not ratios:
        return None
    kept, places = np.unique(leaders, return_inverse=True)
    signs = np.array([-1 if ratios.get(k, 1) < 0 else 1 for k in range(form.size)], dtype=np.int8)
    merged = _merged(form.exact, kept, places, ratios)
    rank = min(form.rank, len(kept))
    smaller = Form(
        lambda: merged,
        partial(_rounded, form.rounded, merged, kept),
        form.penalised[kept],
        rank,
        positive=form.positive,
    )
    return Twins(replace(program, form=smaller), places, signs)


def _proved_twins(form: Form, suspects: IntArray) -> Iterator[tuple[int, int, Fraction]]:
    """Each (j, k, s) with j < k among the suspects, in order, for which column k is a twin of s times column j.

    Q is a Gram matrix, so two columns are parallel just when Cauchy and Schwarz's Qⱼₖ² ≤ Qⱼⱼ Qₖₖ is an equality.
    Under z ≥ 0 a column's negative is no twin of it.
    """
    exact = form.exact
    block = exact.rows(suspects)[:, suspects]
    is_parallel = block * block == np.outer(block.diagonal(), block.diagonal())
    for a, b in np.argwhere(np.triu(is_parallel, 1)):
        j, k = int(suspects[a]), int(suspects[b])
        ratio = Fraction(block[a, b], block[a, a] or 1)
        is_allowed = ratio > 0 if form.positive else ratio != 0
        if is_allowed and exact.c[k] == ratio * exact.c[j] and exact.profile[k] == abs(ratio) * exact.profile[j]:
            yield j, k, ratio


def _suspects(form: Form) -> list[IntArray]:
    """Sets of columns that floats cannot tell apart by their correlations with the target."""
    rounded = form.rounded
    with np.errstate(all="ignore"):
        keys = np.abs(rounded.c) / np.sqrt(rounded.diagonal)
    order = np.argsort(keys)[: np.isfinite(keys).sum()]
    runs = np.split(order, np.flatnonzero(np.diff(keys[order]) > _ALIKE) + 1)
    return [np.sort(run) for run in runs if len(run) > 1]


def _merged(exact: ExactForm, kept: IntArray, places: IntArray, ratios: dict[int, Fraction]) -> ExactForm:
    """The form in the leaders alone. A set of twins has 1/ridge = Σ sₖ²/ridgeₖ, which a scale makes whole."""
    reciprocals = np.zeros(len(kept), dtype=object)
    np.add.at(reciprocals, places, [ratios.get(k, Fraction(1)) ** 2 / ridge for k, ridge in enumerate(exact.ridge)])
    scale = math.lcm(*(value.numerator for value in reciprocals))
    ridge = np.array([int(scale / value) for value in reciprocals], dtype=object)
    diagonal, c, profile = (values[kept] * scale for values in (exact.diagonal, exact.c, exact.profile))
    return ExactForm(
        lambda rows: exact.rows(kept[rows])[:, kept] * scale, diagonal, c, ridge, profile, exact.unit * scale
    )


def _rounded(whole: RoundedForm, merged: ExactForm, kept: IntArray) -> RoundedForm:
    """The leaders keep their floats, but for the ridge."""
    exponents = whole.exponents[kept]
    return RoundedForm(
        lambda rows: whole.block(kept[rows], kept),
        whole.diagonal[kept],
        whole.c[kept],
        rounded_penalties(merged.ridge, merged.unit, -2 * exponents),
        whole.profile[kept],
        exponents,
        whole.level,
        whole.error,
    )
