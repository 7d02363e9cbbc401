"""The block of Q + ρ diag(ridge) on one support: its factor, and a proven bound on its inverse (Lemma 9.5)."""

import numpy as np
from scipy.linalg import lapack

from pathtrace.arithmetic.arrays import FloatArray, IntArray
from pathtrace.certify import queries
from pathtrace.certify.forms import penalty_error
from pathtrace.programs.box import BoxProgram

# These only steer: the shares of the estimated least eigenvalue that are offered for proof.
_SHARES = (1 / 2, 1 / 100)


class ScaledBlock:
    """A support's block, scaled to a unit diagonal: its factor, and a bound on the norm of its inverse, or NaN."""

    def __init__(self, program: BoxProgram, support: IntArray, rho: float) -> None:
        form = program.form.rounded
        self._support = support
        self.condition = 1.0
        self.Q = form.block(support, support)
        self.norms = np.sqrt(form.diagonal + rho * form.ridge)[support]
        if not len(support):
            return
        matrix = self.Q / self.norms / self.norms[:, None]
        np.fill_diagonal(matrix, 1)
        self._factor, failed = lapack.dpotrf(matrix.T, clean=False)
        usable = not failed and np.isfinite(self.norms + 1 / self.norms).all()
        margin = queries.eigenvalue_margin(len(support), form.error, penalty_error(program.dimension))
        self.condition = self._prove(matrix, margin) if usable else np.nan

    def _prove(self, matrix: FloatArray, margin: float) -> float:
        """A bound on the norm of the true block's inverse, or NaN. It overwrites the matrix's diagonal.

        Inverse iteration guesses the least eigenvalue. If Cholesky's method succeeds with a share of that taken off the
        diagonal, the true eigenvalue is at least that shift less the `margin`, which covers all rounding.
        """
        vector = np.cos(np.arange(len(matrix)) ** 2.0)
        for _ in range(4):
            vector, _status = lapack.dpotrs(self._factor, vector / np.linalg.norm(vector))
        for shift in np.divide(_SHARES, np.linalg.norm(vector)):
            np.fill_diagonal(matrix, 1 - shift)
            if 2 * margin < shift < 1:
                factor, failed = lapack.dpotrf(matrix.T, clean=False)
                if not failed and np.isfinite(factor.diagonal()).all():
                    return 1 / (shift - margin)
        return np.nan

    def solve(self, right: FloatArray) -> FloatArray:
        """Roughly, for each row. The entries off the support are 0."""
        y = np.zeros(right.shape)
        y[:, self._support] = self.solve_within(right[:, self._support])
        return y

    def solve_within(self, right: FloatArray) -> FloatArray:
        """The same, for rows that have only the entries of the support."""
        if np.isnan(self.condition) or not len(self._support):
            return np.nan * right
        scaled, _status = lapack.dpotrs(self._factor, (right / self.norms).T)
        return scaled.T / self.norms
