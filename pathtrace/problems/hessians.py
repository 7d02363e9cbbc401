"""A Hessian that is affine in α: its values over a domain, and the check that they are semidefinite."""

import math
from dataclasses import replace
from itertools import product

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, ExactArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import floats
from pathtrace.errors import InputError
from pathtrace.limits import MAX_INDEFINITE_WEIGHTS
from pathtrace.problems.quadratic_terms import is_semidefinite, require_semidefinite
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.rational import RationalProgram, hessian_at


class Hessians:
    """P + Σ αₖ slopes[k], for symmetric matrices. `remedy` says what to do about one that is indefinite by rounding."""

    def __init__(self, P: ExactArray, slopes: ExactArray, remedy: str) -> None:
        self._layers, self._remedy = Quotient.of(np.concatenate([P[None], slopes])), remedy

    def over(self, alphas: RationalArray) -> Quotient:
        """The layers for (1, t), where α = (1, t) @ alphas."""
        count, size, _ = self._layers.numerators.shape
        lift = Quotient.of(
            np.column_stack([np.eye(len(alphas), 1, dtype=object), np.broadcast_to(alphas, (len(alphas), count - 1))])
        )
        layers = np.zeros((len(alphas), size, size), dtype=object)
        for row, column in zip(*np.nonzero(lift.numerators), strict=True):
            layers[row] += lift.numerators[row, column] * self._layers.numerators[column]
        divisor = math.gcd(lift.denominator * self._layers.denominator, *layers.flat)
        return Quotient(layers // divisor, lift.denominator * self._layers.denominator // divisor)

    def program(self, flat: GeneralProgram, alphas: RationalArray) -> GeneralProgram | RationalProgram:
        """That program with these Hessians in place of its own. It stays flat if they do not vary on its domain."""
        layers, lo, hi = self.over(alphas), flat.lo, flat.hi
        trends = np.array(list(map(_trend, layers.numerators[1:])), dtype=int)
        if np.count_nonzero(trends == 0) > MAX_INDEFINITE_WEIGHTS:
            raise InputError(
                f"more than {MAX_INDEFINITE_WEIGHTS} weights move the Hessian both ways: it has too many corners"
            )
        # Along an axis on which the Hessian only rises or only falls, its least end decides.
        ends = (
            [low, high] if trend == 0 else [low if trend > 0 else high]
            for low, high, trend in zip(lo, hi, trends, strict=True)
        )
        for corner in map(np.array, product(*ends)):
            if not is_semidefinite((there := hessian_at(layers, corner)).numerators):
                alpha = floats(np.broadcast_to(np.append(1, corner) @ alphas, len(self._layers.numerators) - 1))
                name = f"the Hessian at {'the corner ' * bool(len(lo))}alpha = {alpha}"
                require_semidefinite(there.fractions(), self._remedy, name)
        central = replace(flat, Q=hessian_at(layers, (lo + hi) / 2).fractions())
        return RationalProgram(central, layers, trends, lo, hi) if layers.numerators[1:].any() else central


def _trend(slope: BigIntArray) -> int:
    return 1 if is_semidefinite(slope) else -int(is_semidefinite(-slope))
