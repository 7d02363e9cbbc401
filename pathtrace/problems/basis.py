"""Changes of variable θ = Tz, after which the penalty is on entries of z.

For a penalty on Dθ, z is Dθ followed by enough entries of θ to make the map invertible. Those are unpenalised.
"""

from fractions import Fraction
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, FloatArray, RationalArray
from pathtrace.arithmetic.numbers import Numbers
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import Sparse, exact_array, integers
from pathtrace.certify.balls import Ball
from pathtrace.certify.forms import lengths, product_error, suffix_sum_error
from pathtrace.certify.model import is_moderate
from pathtrace.programs.band import Band
from pathtrace.programs.diagonals import as_rationals, substitute, whole

_Scalar = TypeVar("_Scalar", bound=np.generic)


class Basis:
    """θ = z."""

    @property
    def is_identity(self) -> bool:
        return type(self) is Basis

    def theta(self, z: Numbers) -> Numbers:
        """Tz for each row."""
        return z

    def exact_theta(self, z: RationalArray) -> tuple[RationalArray, int]:
        """Tz for each row of exact numbers, with a denominator."""
        return z, 1

    def quotient_theta(self, z: Quotient) -> Quotient:
        numerators, unit = self.exact_theta(z.numerators)
        return Quotient(numerators, unit * z.denominator)

    def rational_theta(self, z: RationalArray) -> RationalArray:
        numerators, denominator = self.exact_theta(z)
        return numerators * Fraction(1, denominator)

    def exact_design(self, A: BigIntArray) -> tuple[BigIntArray, int]:
        """AT for a matrix of integers, with a denominator."""
        return A, 1

    def rounded_design(self, A: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
        """AT in floats, and the norms of its columns' errors, given those of A."""
        return A, errors


class Differences(Basis):
    """z = (θ₂ − θ₁, …, θ_d − θ_(d−1), θ₁)."""

    def theta(self, z: Numbers) -> Numbers:
        return z.arranged(lambda values: np.roll(values, 1, axis=-1)).cumsum()

    def exact_theta(self, z: RationalArray) -> tuple[RationalArray, int]:
        return np.cumsum(np.roll(z, 1, axis=-1), axis=-1), 1

    def exact_design(self, A: BigIntArray) -> tuple[BigIntArray, int]:
        return _suffix_sums(A), 1

    def rounded_design(self, A: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
        X = _suffix_sums(A)
        # The bound takes the sums in order of their first columns, in which θ₁'s comes first.
        in_order = suffix_sum_error(errors, np.roll(lengths(X), 1))
        return X, np.roll(in_order, -1)


def _suffix_sums(values: NDArray[_Scalar]) -> NDArray[_Scalar]:
    """The columns of AT: each step moves all later entries of θ, and θ₁, which comes last, moves all."""
    return np.roll(np.cumsum(values[..., ::-1], axis=-1)[..., ::-1], -1, axis=-1)


class General(Basis):
    """z = (Dθ, the entries of θ at the columns of D without a pivot), for a D with independent rows."""

    def __init__(self, D: "ExactArray | Sparse") -> None:
        self._D = D

    @cached_property
    def _T(self) -> Quotient:
        """The inverse of D above those rows of the identity that complete it."""
        numerators, unit = integers(exact_array(self._D, "D"))
        echelon, *_ = matrices.to_flint(numerators).rref()
        pivots = (matrices.from_flint(echelon) != 0).argmax(axis=1)
        identity = np.eye(numerators.shape[1], dtype=object) * unit
        others = np.delete(identity, pivots, axis=0)
        return Quotient(*matrices.solve(np.vstack([numerators, others]), identity))

    def theta(self, z: Numbers) -> Numbers:
        if isinstance(z, Ball):
            return z @ self._enclosed
        assert isinstance(z, Quotient)
        return self.quotient_theta(z)

    @cached_property
    def _enclosed(self) -> Ball:
        return Ball.around(self._T.arranged(np.transpose))

    def exact_theta(self, z: RationalArray) -> tuple[RationalArray, int]:
        return z @ self._T.numerators.T, self._T.denominator

    def exact_design(self, A: BigIntArray) -> tuple[BigIntArray, int]:
        return matrices.product(A, self._T.numerators), self._T.denominator

    def rounded_design(self, A: FloatArray, errors: FloatArray) -> tuple[FloatArray, FloatArray]:
        rounded = self._enclosed.centre.T
        # An entry that has lost digits to underflow or overflow spoils the bound.
        T = np.where(is_moderate(rounded) | (self._T.numerators == 0), rounded, np.nan)
        return A @ T, product_error(errors, lengths(A), T)


class Banded(General):
    """The same, where θ can be had from z by substitution."""

    def __init__(self, D: "ExactArray | Sparse", band: Band) -> None:
        super().__init__(D)
        self._band = band

    def exact_theta(self, z: RationalArray) -> tuple[RationalArray, int]:
        by_place = as_rationals(np.atleast_2d(z)[:, np.argsort(self._band.places)])
        numerators, unit = whole(substitute(self._band.M, by_place))
        return numerators.reshape(z.shape), unit
