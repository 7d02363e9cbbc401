"""The homotopy's slacks a + τb, from a Cholesky factor that is updated at each knot, and their roots."""

from pathtrace.arithmetic.compiling import step
from pathtrace.certify.model import UNDERFLOW, gamma, upward

# The lemmas hold while the factor's drift is below this.
MOST_DRIFT = 0.125


@step
def factor_drift(error: float, appends: float, rotations: float, trace: float) -> float:
    """Lemma 3.2. The factor's relative error, from its history and all that was added to the inverse's diagonal."""
    condition = appends * trace
    data, solves, removals = condition * error, condition * gamma(3 * appends + 3), condition * gamma(18 * rotations)
    return upward(data + solves + removals)


@step
def energy_error(residual: float, spread: float, drift: float) -> float:
    """Lemma 3.3. The error of z in the block's own norm. `spread` sums the roots of the inverse's diagonal."""
    nominal = spread * residual
    drifted = 5 * drift * nominal
    return upward(nominal + drifted)


@step
def sharp_error(residual: float, reach: float, norm: float, drift: float) -> float:
    """Lemma 3.4. How far a residual moves one entry, from the 1-norm of its computed response to the support."""
    nominal, drifted = reach * residual, 2 * drift * (reach + norm) * residual
    return upward(nominal + drifted)


@step
def affine_error(a: float, b: float, a_error: float, b_error: float, tau: float) -> float:
    """Lemma 3.5. The error of a + τb, for a τ ≥ 0 that may have been rounded."""
    constant, slope, arithmetic = a_error, tau * b_error, gamma(3) * (abs(a) + tau * abs(b))
    return upward(constant + slope + arithmetic)


@step
def root_error(root: float, b: float, a_error: float, b_error: float) -> float:
    """Lemma 3.5. How far the true root is from a computed one, −a/b > 0, where b is more than twice its error."""
    least = b - b_error
    constant, slope, arithmetic = a_error / least, root * (b_error / least), gamma(2) * root
    underflow = UNDERFLOW
    return upward(constant + slope + arithmetic + underflow)
