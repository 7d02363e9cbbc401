"""Validation losses for `loss=`. Each is the mean, over the validation rows, of a piecewise quadratic."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np

from pathtrace.arithmetic.piecewise import PiecewiseQuadratic
from pathtrace.arithmetic.rationals import Data, exact_array, fraction, fractions
from pathtrace.certify.model import guarded
from pathtrace.errors import InputError
from pathtrace.problems.losses import Classification, Loss

__all__ = ["huber", "piecewise", "pinball"]

_KINDS = {"residual": Loss, "margin": Classification}


def pinball(tau: float | Fraction) -> Loss:
    """The loss of quantile regression: max(τr, (τ − 1)r), for the residual r = b_val − A_val θ.

    Examples
    --------
    >>> from pathtrace import FusedLasso
    >>> FusedLasso(None, [0, 4], b_val=[1, 2]).loss(0, loss=pinball(0.75))
    0.625
    """
    level = _number(tau, "tau")
    if not 0 <= level <= 1:
        raise InputError(f"tau must be between 0 and 1, not {tau!r}")
    return Loss("pinball", _checked(PiecewiseQuadratic.of([0], (0, level - 1), (0, level)), "tau"))


def huber(delta: float | Fraction) -> Loss:
    """Huber's loss: r²/2 while the residual r is within ±δ, and δ(|r| − δ/2) beyond."""
    width = _number(delta, "delta")
    if width <= 0:
        raise InputError(f"delta must be positive, not {delta!r}")
    offset = -(width**2) / 2
    phi = PiecewiseQuadratic.of([-width, width], (offset, -width), (0, 0, Fraction(1, 2)), (offset, width))
    return Loss("Huber", _checked(phi, "delta"))


def piecewise(knots: Data, pieces: Iterable[Data], of: Literal["residual", "margin"] = "residual") -> Loss:
    """Any piecewise quadratic. It need not be convex, continuous or positive.

    Parameters
    ----------
    knots : increasing numbers
        Where one piece gives way to the next. If the loss jumps there, the greater value counts.
    pieces : one more than there are knots, from left to right
        Each is (c₀, c₁, c₂) for c₀ + c₁r + c₂r². Zeros at the end may be left out.
    of : "residual" or "margin"
        Whether r is b_val − A_val θ, or b_val · A_val θ for labels b_val of ±1.

    Examples
    --------
    >>> squared_hinge = piecewise([1], [(1, -2, 1), (0,)], of="margin")
    >>> insensitive = piecewise([-0.5, 0.5], [(-0.5, -1), (0,), (-0.5, 1)])
    """
    if not isinstance(of, str) or of not in _KINDS:
        raise InputError(f"of must be 'residual' or 'margin', not {of!r}")
    places = list(fractions(exact_array(knots, "knots", ndim=1)))
    if any(left >= right for left, right in pairwise(places)):
        raise InputError("knots must increase")
    if not isinstance(pieces, Iterable):
        raise InputError(f"pieces must be a list with the coefficients of each piece, not {pieces!r}")
    terms = [list(fractions(exact_array(piece, f"pieces[{j}]", ndim=1))) for j, piece in enumerate(pieces)]
    if len(terms) != len(places) + 1:
        raise InputError(f"there must be one more piece than knots: {len(places) + 1}, not {len(terms)}")
    for j, piece in enumerate(terms):
        if not 1 <= len(piece) <= 3:
            raise InputError(f"pieces[{j}] must have 1 to 3 coefficients, of 1, r and r², but has {len(piece)}")
    return _KINDS[of]("piecewise", _checked(PiecewiseQuadratic.of(places, *terms), "the pieces"))


def _number(value: float | Fraction, name: str) -> Fraction:
    return fraction(exact_array(value, name, ndim=0).item())


def _checked(phi: PiecewiseQuadratic, source: str) -> PiecewiseQuadratic:
    """Lemma 10.10 needs the factors of r and r² to be moderate."""
    if np.isnan(guarded(np.array(phi.pieces, dtype=object)[:, 1:])).any():
        raise InputError(f"{source} would give the loss a coefficient that is too large or too small: rescale the data")
    return phi
