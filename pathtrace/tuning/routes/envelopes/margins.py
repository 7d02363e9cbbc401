"""Patches with the margins of their loss, as polynomials in floats with proven errors."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import Ball
from pathtrace.certify.model import upward
from pathtrace.certify.tuning import evaluation_error
from pathtrace.programs.series import Polynomials
from pathtrace.tuning.instances import CellLoss, Instance
from pathtrace.tuning.patches.builder import PatchBuilder
from pathtrace.tuning.patches.table import Patches


class MarginTable(NamedTuple):
    """On patch i, the loss is Σ shares[i, k] · φ(margin k). The margins' errors include those of Lemma 10.6."""

    patches: Patches
    margins: Polynomials
    shares: FloatArray

    @classmethod
    def joined(cls, tables: Sequence["MarginTable"]) -> "MarginTable":
        """A patch that has fewer margins than others gets more, with shares of 0."""
        width = max(table.shares.shape[1] for table in tables)
        # In one layout, so that the kernel that reads them is compiled only once.
        terms = np.ascontiguousarray(np.concatenate([_widened(table.margins.terms, width) for table in tables]))
        errors = np.concatenate([_widened(table.margins.errors, width) for table in tables])
        shares = np.concatenate([_widened(table.shares, width) for table in tables])
        return cls(Patches.joined([table.patches for table in tables]), Polynomials(terms, errors), shares)

    def subset(self, items: IntArray) -> "MarginTable":
        return MarginTable(self.patches.subset(items), self.margins.subset(items), self.shares[items])


def on_cell(builder: PatchBuilder, cell: CellLoss, zone: int) -> MarginTable:
    """A flat cell's patch, or none if it misses the zone. Its margins are exact, and are rounded once."""
    patches = builder.from_cell(cell.number, zone, cell.sides)
    copies = np.zeros(len(patches), dtype=int)
    rounded = Ball.around(cell.margins.arranged(np.transpose))
    margins = Polynomials(rounded.centre[None, ..., None], rounded.radius[None]).subset(copies)
    if builder.instance.loss.is_level_where_wrong:
        is_zero = (cell.margins.numerators == 0).all(axis=0)
        _count_as_wrong(margins, _wrong_by_signs(builder, patches.sources) | is_zero)
    return _table(patches, margins, floats(cell.shares))


def on_slabs(builder: PatchBuilder, most_terms: int | None) -> Iterator[MarginTable]:
    """The patches of an instance whose ridge varies, from its laws in floats. A margin keeps at most so many terms."""
    instance = builder.instance
    for batch in builder.from_floats(builder.pairings(), keep_failures=True):
        margins = _margins_of(instance, batch.z, most_terms)
        if instance.loss.is_level_where_wrong:
            _count_as_wrong(margins, _wrong_by_signs(builder, batch.patches.sources))
        yield _table(batch.patches, margins, floats(instance.shares))


def _margins_of(instance: Instance, z: Polynomials, most_terms: int | None) -> Polynomials:
    """The margins' series, from those of z.

    The margins are linear in z and the data together. So each term of z gives one term of theirs, and the data go with
    the constant term alone. The error of z goes through as one more term, a ball around 0. As |x| ≤ 1, a margin's error
    is then at most the sum of all its terms' radii, and of the sizes of the terms that are dropped.
    """
    patches, size, columns, count = z.terms.shape
    shape = patches, columns, count + 1
    centres, radii = np.zeros((2, *shape, size))
    centres[:, :, :count] = np.moveaxis(z.terms, 1, -1)
    radii[:, :, count] = np.moveaxis(z.errors, 1, -1)
    loads = np.zeros(shape)
    loads[:, 0, 0] = 1

    theta = instance.problem.basis.theta(Ball(centres.reshape(-1, size), radii.reshape(-1, size)))
    assert isinstance(theta, Ball)
    by_term = instance.loss.margins(instance.problem, theta, Ball.of(loads.reshape(-1, 1)))
    margins = by_term.arranged(lambda values: np.moveaxis(values.reshape(*shape, len(instance.shares)), -1, 1))

    kept = count if most_terms is None else min(most_terms, count)
    dropped = np.abs(margins.centre[..., kept:]).sum(axis=-1)
    return Polynomials(margins.centre[..., :kept], upward(margins.radius.sum(axis=-1) + dropped))


def _wrong_by_signs(builder: PatchBuilder, sources: IntArray) -> BoolArray:
    """For each source, the validation rows that its pattern's signs alone misclassify.

    Where θ is z and there is no intercept, a row is right only if Σ label · aⱼ zⱼ > 0. That cannot be if the pattern
    makes no term of the sum positive, and the row has no free entry. Beside the null model, no float could show it.
    """
    instance = builder.instance
    problem = instance.problem
    A_val, b_val = problem.validation
    if not instance.has_box_form or not problem.basis.is_identity or problem.has_intercept or A_val is None:
        return np.zeros((len(sources), len(b_val)), dtype=bool)
    helpful_signs = np.sign(A_val.toarray() * b_val[:, None]).astype(int)
    helps = helpful_signs * builder.patterns[sources, None] > 0
    may_help = (helpful_signs != 0) & instance.box_program.free
    return ~(helps | may_help).any(axis=2)


def _count_as_wrong(margins: Polynomials, is_wrong: BoolArray) -> None:
    """Put the constant −1 for these margins. It has the same loss, and leaves its sign in no doubt."""
    margins.terms[is_wrong] = 0
    margins.terms[is_wrong, 0, 0] = -1
    margins.errors[is_wrong] = 0


def _table(patches: Patches, margins: Polynomials, shares: FloatArray) -> MarginTable:
    errors = evaluation_error(margins.terms, margins.errors)
    return MarginTable(patches, Polynomials(margins.terms, errors), np.tile(shares, (len(patches), 1)))


def _widened(values: FloatArray, width: int) -> FloatArray:
    """With zeros added along the second axis."""
    if values.shape[1] == width:
        return values
    wide = np.zeros((len(values), width, *values.shape[2:]))
    wide[:, : values.shape[1]] = values
    return wide
