"""The slacks of one pattern, from any approximate inverse K of its block M, which is scaled to a unit diagonal.

A *gain* says how far a residual with entries at most 1 can move an entry of z, or of the dual.
"""

import numpy as np

from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import upward

# The lemmas hold while the defect and the contraction are below this.
MOST_DEFECT = 0.5


@step
def inverse_defect(computed: float, relative: float, total: float) -> float:
    """Lemma 4.1. A bound on the rows of I − MK in the 1-norm, from the computed one and the sum of |K|."""
    unseen = relative * total
    return upward(computed + unseen)


@step
def inverse_row(computed: float, defect: float) -> float:
    """Lemma 4.1. The 1-norm of vᵀM⁻¹, from that of vᵀK."""
    beyond = computed * defect / (1.0 - defect)
    return upward(computed + beyond)


@step
def contraction(half: float, rho: float, stiffness: float) -> float:
    """Lemma 4.2. The share of itself by which the block can change while ρ moves by ± half."""
    return upward(abs(half) * min(1.0 / rho, stiffness))


@step
def energy_gain(total: float, change: float) -> float:
    """Lemma 4.3. The gain in the block's own norm, from the sum of |M⁻¹| and the contraction."""
    nominal = np.sqrt(total)
    weakened = nominal * change / (1.0 - change)
    return upward(nominal + weakened)


@step
def inverse_entry(computed: float, defect: float, row: float) -> float:
    """Lemma 4.3. A diagonal entry of M⁻¹, from that of K and the 1-norm of its row."""
    unseen = defect * row
    return upward(computed + unseen)


@step
def dual_gain(response: float, relative: float, total: float, norm: float) -> float:
    """Lemma 4.3. The gain of one dual at fixed ρ, from the 1-norm of its column's computed response."""
    unseen = relative * total * norm
    return upward(response + unseen)


@step
def series_residual(solved: float, tail: float) -> float:
    """Lemma 4.4. The computed residual of a series, from those of its terms and the term that it leaves out."""
    return solved + tail
