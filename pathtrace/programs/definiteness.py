"""Proving a symmetric matrix positive definite in floats. A failure proves nothing."""

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.forms import definite_margin, nearest_error
from pathtrace.certify.model import is_moderate


def survives_cholesky(matrix: FloatArray, error: float) -> bool:
    """Whether Cholesky's method succeeds once all errors are taken off the diagonal. `error` is Lemma 2.4's."""
    margin = definite_margin(error, len(matrix))
    try:
        factor = np.linalg.cholesky(matrix - np.diag(margin * matrix.diagonal()))
    except np.linalg.LinAlgError:
        return False
    return bool(np.isfinite(factor).all())


def is_clearly_definite(matrix: ExactArray) -> bool:
    """The same for exact entries. Beside a moderate diagonal, underflow in the others is negligible."""
    rounded = floats(matrix)
    return bool(is_moderate(rounded.diagonal()).all()) and survives_cholesky(rounded, nearest_error())
