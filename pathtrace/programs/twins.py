"""Twin columns, as one column.

Let column k be s times column j, with |s| times its weight. Under a ridge, zₖ is then a fixed multiple of zⱼ, and the
two act as the one entry zⱼ + s zₖ, whose ridge is the harmonic sum of theirs. So no tie between them is left to prove.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form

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
        return np.unique(self.places, return_index=True)[1]


def twins_of(program: BoxProgram) -> Twins | None:
    """For a program with one common weight. None if no twins are found."""
    form = program.form
    leaders, ratios = np.arange(form.size), dict[int, Fraction]()
    for suspects in _suspects(form):
        exact = form.exact
        block = exact.rows(suspects)[:, suspects]
        for a, b in zip(
            *np.nonzero(np.triu(block * block == np.outer(block.diagonal(), block.diagonal()), 1)), strict=True
        ):
            j, k, ratio = suspects[a], int(suspects[b]), Fraction(block[a, b], block[a, a] or 1)
            is_alike = exact.c[k] == ratio * exact.c[j] and exact.profile[k] == abs(ratio) * exact.profile[j]
            if is_alike and (ratio > 0 if form.positive else ratio != 0) and leaders[j] == j and leaders[k] == k:
                leaders[k], ratios[k] = j, ratio
    if not ratios:
        return None
    kept, places = np.unique(leaders, return_inverse=True)
    signs = np.array([-1 if ratios.get(k, 1) < 0 else 1 for k in range(form.size)], dtype=np.int8)
    merged = _merged(form.exact, kept, places, ratios)
    smaller = Form(
        lambda: merged, lambda: None, form.penalised[kept], min(form.rank, len(kept)), positive=form.positive
    )
    return Twins(replace(program, form=smaller), places, signs)


def _suspects(form: Form) -> list[IntArray]:
    rounded = form.rounded
    with np.errstate(all="ignore"):
        keys = np.abs(rounded.c) / np.sqrt(rounded.diagonal)
    order = np.argsort(keys)[: np.isfinite(keys).sum()]
    runs = np.split(order, np.flatnonzero(np.diff(keys[order]) > _ALIKE) + 1)
    return [np.sort(run) for run in runs if len(run) > 1]


def _merged(exact: ExactForm, kept: IntArray, places: IntArray, ratios: dict[int, Fraction]) -> ExactForm:
    give = np.zeros(len(kept), dtype=object)
    np.add.at(give, places, [ratios.get(k, Fraction(1)) ** 2 / ridge for k, ridge in enumerate(exact.ridge)])
    scale = math.lcm(*(value.numerator for value in give))
    ridge = np.array([int(scale / value) for value in give], dtype=object)
    diagonal, c, profile = (values[kept] * scale for values in (exact.diagonal, exact.c, exact.profile))
    return ExactForm(
        lambda rows: exact.rows(kept[rows])[:, kept] * scale, diagonal, c, ridge, profile, exact.unit * scale
    )
