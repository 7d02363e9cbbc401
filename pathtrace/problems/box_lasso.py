"""The fused lasso in the box form, whose variables z are Dθ and then a few unpenalised entries."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.matrices import dependent_columns
from pathtrace.problems.basis import Banded, Basis, Differences, General
from pathtrace.problems.gram import least_squares_form
from pathtrace.problems.null_models import BoxNullModel, NullModel, dual_reach
from pathtrace.problems.penalised import without_repeats
from pathtrace.problems.sample import Sample, matrix, require_columns
from pathtrace.problems.signal import SignalForm
from pathtrace.programs.band import Band, BandForm
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.signals import Signal
from pathtrace.programs.trends import Trend

if TYPE_CHECKING:
    from pathtrace.arithmetic.rationals import Sparse


class BoxLasso:
    """It needs independent rows in D and independent columns in A."""

    is_definite = True

    def __init__(self, sample: Sample, basis: Basis, row_count: int, band: Band | None = None) -> None:
        everything = np.arange(sample.size)
        is_signal = sample.design is None and sample.sample_weight is None and not sample.intercept
        form = least_squares_form(sample, basis, everything < row_count)
        if is_signal and isinstance(basis, Differences):
            form = replace(form, build_exact=lambda: SignalForm(sample.b), structure=Signal(sample.b))
        has_full_rank = form.rank == sample.size
        form.definite = is_signal or (has_full_rank and (form.is_clearly_definite() or not form.dependent(everything)))
        self.basis, self.form, self._row_count = basis, form, row_count

        # Only under one common weight can a trend's banded structure be used.
        self._common_form = form
        if is_signal and band is not None:
            self._common_form = replace(
                form, build_exact=lambda: BandForm(band), build_rounded=lambda: form.rounded, structure=Trend(band)
            )

    @staticmethod
    def of(sample: Sample, D: "ExactArray | Sparse | None") -> "BoxLasso | None":
        """None if the box form does not hold the problem. A D of None is first differences."""
        if D is None:
            lasso = BoxLasso(sample, Differences(), sample.size - 1)
        elif band := Band.of(sample.b if sample.design is None else np.zeros(sample.size), D):
            lasso = BoxLasso(sample, Banded(D, band), D.shape[0], band)
        elif D.shape[0] > sample.size or dependent_columns(matrix(D, "D").T):
            return None
        else:
            lasso = BoxLasso(sample, General(D), D.shape[0])
        return lasso if lasso.form.definite else None

    def program(self, weights: RationalArray, lo: RationalArray, hi: RationalArray) -> BoxProgram:
        """`weights` has a column for each row of D, or one for all."""
        weights = without_repeats(weights)
        zeros = weights[:, 0] * 0
        if weights.shape[1] == 1:
            form = self._common_form
        else:
            form = self.form
            require_columns(form.size, "the identity A")
            weights = np.column_stack([weights, *[zeros] * (form.size - self._row_count)])
        return BoxProgram(form, weights, zeros, lo, hi, signed=self._row_count, exact_theta=self.basis.exact_theta)

    @cached_property
    def null_model(self) -> NullModel:
        return BoxNullModel(self._common_form)

    def dual_reach(self) -> Fraction:
        return dual_reach(self.form)

    @property
    def has_quick_queries(self) -> bool:
        return self._common_form.structure is not None
