"""The equations K z = b of an active set, solved by an approximate inverse R. No entry of Q or D is above 1.

Entry (p, q) of K⁻¹ − R is at most aₚb_q + η. The product is from when R was made afresh, and η from its updates since.
"""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray, Floats
from pathtrace.arithmetic.compiling import step
from pathtrace.arithmetic.lanes import at_most
from pathtrace.certify.model import gamma, upward

# Their product does not underflow, and each is far more than underflow can lose.
_LEAST_ENTRY, _LEAST_RADIUS = 2.0**-300, 2.0**-600
# η starts at this, so that its product with a residual does not underflow.
LEAST_ERROR = 2.0**-100
# Lemma 13.2 holds while the defect is below this.
_MOST_DEFECT = 0.5


@step
def entry_size(entry: Floats) -> Floats:
    """Lemma 13.1. What multiplies a term's radius, for an entry of a matrix that may have underflowed."""
    size, underflow = np.abs(entry), _LEAST_ENTRY
    return size + underflow


@step
def term_radius(centre: Floats, radius: Floats | float, count: int) -> Floats:
    """Lemma 13.1. The share of a ball in the radius of a sum of so many products. An exact 0 has none."""
    rounding = gamma(count + 3) * abs(centre)
    underflow = at_most((abs(centre) + radius) / _LEAST_RADIUS, _LEAST_RADIUS)
    return upward(radius + rounding + underflow)


def kept_from_zero(values: FloatArray, mantissas: FloatArray) -> FloatArray:
    """Scaled loads, in which none has underflowed to 0. The change is within the least radius of `term_radius`."""
    return np.where(values == 0, mantissas * _LEAST_RADIUS**1.5, values)


@step
def row_defect(computed: float, sizes: float, weight: float, size: int) -> float:
    """Lemma 13.2. A row of |I − RK| times positive weights, over its own weight. `sizes` is the same for |R||K|."""
    nominal, unseen = computed / weight, gamma(size + 2) * (sizes / weight)
    return upward(nominal + unseen)


@step
def inverse_excess(defect: float) -> float:
    """Lemma 13.2. The share of R's weighted entries by which K⁻¹ may differ, from the largest defect of a row."""
    return upward(defect / (1.0 - defect)) if defect < _MOST_DEFECT else np.nan


@step
def solution_error(weighted: Floats, fresh: Floats, updated: Floats) -> Floats:
    """Lemma 13.3. The error in an entry of z: the residual's sizes times a row of |R|, of abᵀ, and of η."""
    return upward(weighted + fresh + updated)


@step
def update_error(response: float, radius: float, pivot: float, pivot_radius: float, largest: float) -> float:
    """Lemma 13.4. What R ± wwᵀ/σ adds to the error, from w's largest entry and radius, σ, and the largest result."""
    least = pivot - pivot_radius
    from_response = (2 * response + radius) * radius / least
    from_pivot = response * (response / pivot) * (pivot_radius / least)
    arithmetic = gamma(4) * largest
    return upward(from_response + from_pivot + arithmetic)


@step
def slide_ceiling(value: float, radius: float, rate: float, rate_radius: float) -> float:
    """Lemma 13.5. A length of slide by which a slack has reached 0. Its rate of fall must exceed that rate's radius."""
    least = rate - rate_radius
    nominal, unseen = abs(value) / least, radius / least
    return upward(nominal + unseen)


@step
def fall_ceiling(length: float, rate: float, rate_radius: float) -> float:
    """Lemma 13.5. The most that a slack falls in a slide of this length."""
    nominal, unseen = length * max(rate, 0.0), length * rate_radius
    return upward(nominal + unseen)
