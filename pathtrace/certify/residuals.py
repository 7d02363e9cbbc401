"""How nearly a computed z solves its pattern's equations, however it was found.

Row and column j are measured in units of nⱼ, the root of the diagonal. The *mass* of z is Σ nᵢ|zᵢ|, plus 1 if the
equations hold the load c.
"""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import gamma, upward

# More than all underflows can lose, even after division by the least nⱼ. Times a gain, it does not underflow itself.
_FLOOR = 2.0**-600


@step
def term_error(error: float, penalty_error: float, count: int) -> float:
    """Lemma 3.1. The relative error of each term in a residual or a dual, for a support of so many entries."""
    data, penalties, arithmetic = error, 3 * penalty_error, gamma(count + 12)
    return upward(data + penalties + arithmetic)


@step
def residual_error(computed: float, relative: float, mass: float) -> float:
    """Lemma 3.1. A bound on the true residual's entries, from the largest computed one."""
    terms, underflow = relative * mass, _FLOOR
    return upward(computed + terms + underflow)


@step
def dual_error(moved: float, relative: float, mass: float, norm: float, weight: float) -> float:
    """Lemma 3.1. The error of a slack w ± u, given how far the error in z has moved u."""
    terms, own = relative * mass * norm, relative * abs(weight)
    return upward(moved + terms + own)


def sag_energy(squares: FloatArray, masses: FloatArray, relative: float) -> FloatArray:
    """Lemma 3.6. At least √(dᵀQd), from that square as computed, and the mass of d times that of its sources."""
    computed, terms, underflow = np.sqrt(np.abs(squares)), np.sqrt(3 * relative * masses), _FLOOR**0.5
    return upward(computed + terms + underflow)
