"""The group lasso at one α, in floats: minimise ½θᵀQθ − cᵀθ + Σ α_g ‖θ_g‖.

Since ‖θ_g‖ is the least value of (‖θ_g‖²/r_g + r_g)/2, it suffices to find the radii r ≥ 0. Given them, θ solves the
ridge system (Q + diag(α/r)) θ = c on the groups with r_g > 0. What remains is a convex function φ(r) that is smooth
even at r_g = 0, with gradient α_g (1 − ‖u_g‖²)/2, where α_g u_g = (c − Qθ)_g. Newton's method minimises it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, FloatArray, IntArray
from pathtrace.errors import PathtraceError

# Shares of the terms that make up a correlation: where Newton's method stops, and what is taken for zero.
_CONVERGED = 2.0**-49
_NOISE = 2.0**-42
# An eigenvalue this small, of a matrix with a unit diagonal, is taken for zero.
_SINGULAR = 2.0**-44
_MAX_STEPS = 500


@dataclass(frozen=True, eq=False)
class GroupForm:
    """Q, c, and the group of each column, numbered from 0."""

    Q: FloatArray
    c: FloatArray
    group: IntArray

    @cached_property
    def members(self) -> FloatArray:
        """The (d, p) matrix that marks each column's group."""
        return np.equal.outer(self.group, np.arange(self.group.max() + 1)).astype(float)

    @cached_property
    def curvatures(self) -> FloatArray:
        """For each group, a factor that turns a radius into the units of a correlation."""
        return np.diag(self.Q) @ self.members

    def norms(self, vector: FloatArray) -> FloatArray:
        """The length of each group's part of a vector."""
        return np.sqrt(vector**2 @ self.members)


class Iterate:
    """Given radii, the θ that they imply and its correlations v = c − Qθ. Groups with α_g = 0 are left free."""

    def __init__(self, form: GroupForm, alpha: FloatArray, radii: FloatArray) -> None:
        self.form = form
        self.alpha = alpha
        self.penalised = alpha > 0
        radii = np.where(self.penalised, radii, 1.0)
        support = np.flatnonzero(radii[form.group])
        self._support = support
        self._ridge = (alpha / np.where(radii > 0, radii, 1.0))[form.group[support]]
        self._columns = form.Q[:, support]
        self._factor = _cholesky(self._columns[support] + np.diag(self._ridge))
        self.theta = np.zeros(len(form.c))
        self.theta[support] = self._ridge_solve(form.c[support])
        self.v = form.c - self._columns @ self.theta[support]
        self.v[support] = self._ridge * self.theta[support]  # the same number, without the cancellation
        self.lengths = form.norms(self.v)
        self.radii = np.where(self.lengths > 0, radii, 0.0)
        self.active = self.radii > 0
        self.scale = form.norms(np.abs(form.c) + np.abs(self._columns) @ np.abs(self.theta[support]))

    @property
    def noise(self) -> FloatArray:
        """For each group, the size below which a correlation is rounding error."""
        return _NOISE * self.scale

    def is_optimal(self, share: float) -> bool:
        """Whether ‖v_g‖ = α_g on the active groups and ‖v_g‖ ≤ α_g on the others, up to a share of v's terms."""
        excess = self.lengths - self.alpha
        return bool(np.all(np.where(self.active, np.abs(excess), excess) <= share * self.scale))

    def directions(self, groups: IntArray) -> FloatArray:
        """One column for each of the groups: the unit vector along v_g."""
        return self.form.members[:, groups] * self.v[:, None] / self.lengths[groups]

    def hessian(self, groups: IntArray) -> FloatArray:
        """The Hessian of φ in those groups' radii, with row and column g divided by ‖u_g‖."""
        W = self.directions(groups)
        QW = self.form.Q @ W
        response = self._ridge_solve(QW[self._support])
        QW -= self._columns @ response
        QW[self._support] = self._ridge[:, None] * response
        return W.T @ QW

    def slopes(self, change: FloatArray) -> tuple[FloatArray, FloatArray]:
        """At a minimiser, the derivatives of the radii and of v when α moves by `change` and no group turns."""
        groups = np.flatnonzero(self.active)
        radii, theta = np.zeros(len(change)), np.zeros(len(self.v))
        if len(groups):
            W = self.directions(groups)[self._support]
            response = self._ridge_solve(W)
            ridge = self.alpha[groups] / self.radii[groups]
            radii[groups] = _Quadratic(self.hessian(groups)).solve(-ridge * (W.T @ response @ change[groups]))
            theta[self._support] = response @ (ridge * radii[groups] - change[groups])
        return radii, -self.form.Q @ theta

    def _ridge_solve(self, right: FloatArray) -> FloatArray:
        return _solve_with(self._factor, right)


def minimise(form: GroupForm, alpha: FloatArray, radii: FloatArray | None = None) -> Iterate:
    """The minimiser, to rounding error, starting from the given radii. The columns of free groups are independent."""
    point = Iterate(form, alpha, np.zeros(len(alpha)) if radii is None else radii)
    for _ in range(_MAX_STEPS):
        better = None if point.is_optimal(_CONVERGED) else _newton_step(point)
        if better is None:
            break
        point = better
    if not point.is_optimal(_NOISE):
        raise _ill_conditioned()
    spurious = point.active & (form.curvatures * point.radii <= point.noise)
    return Iterate(form, alpha, np.where(spurious, 0.0, point.radii)) if spurious.any() else point


def _newton_step(point: Iterate) -> Iterate | None:
    """Radii at which φ falls by a fair share of what its slope promises, or None if rounding hides any fall."""
    groups = np.flatnonzero(point.active | (point.penalised & (point.lengths > point.alpha)))
    alpha, radii = point.alpha[groups], point.radii[groups]
    u = point.lengths[groups] / alpha
    model = _Quadratic(point.hessian(groups) * np.outer(u, u))

    def moved(step: FloatArray) -> Iterate:
        trial = point.radii.copy()
        trial[groups] = np.maximum(radii + step, 0.0)
        return Iterate(point.form, point.alpha, trial)

    descent = alpha * (u - 1) * (u + 1) / 2
    step = model.step(descent, radii)
    gain = descent @ step
    # 1/‖u_g‖ is nearly linear in r_g, so Newton's step for 1/‖u_g‖ = 1 goes much further than that for φ' = 0.
    trial = moved(model.step(alpha * u**2 * (u - 1), radii))
    if _decrease(point, trial) > gain / 4 > 0:
        return trial
    for length in 0.5 ** np.arange(40):
        trial = moved(length * step)
        if _decrease(point, trial) > length * gain / 4 > 0:
            return trial
    return None


def _decrease(old: Iterate, new: Iterate) -> float:
    """φ(old) − φ(new), by an identity that stays accurate when the two are close."""
    groups = old.penalised
    alpha = old.alpha[groups]
    products = ((old.v * new.v) @ old.form.members)[groups]
    return float((new.radii - old.radii)[groups] @ (products / alpha - alpha)) / 2


class _Quadratic:
    """½δᵀHδ − gᵀδ, for a positive semidefinite H whose null directions are given a slight curvature."""

    def __init__(self, H: FloatArray) -> None:
        spectrum = _balanced_spectrum(H)
        roots = np.sqrt(np.maximum(spectrum.values, _SINGULAR))[:, None]
        self._unit = spectrum.unit
        self._root = roots * spectrum.vectors.T
        self._inverse_root = spectrum.vectors.T / roots

    def solve(self, g: FloatArray) -> FloatArray:
        """The minimiser."""
        return self._inverse_root.T @ (self._inverse_root @ (g / self._unit)) / self._unit

    def step(self, g: FloatArray, radii: FloatArray) -> FloatArray:
        """The minimiser subject to radii + δ ≥ 0."""
        step = self.solve(g)
        if np.all(radii + step >= 0):
            return step
        target = self._inverse_root @ (g / self._unit) + self._root @ (radii * self._unit)
        moved, _ = _nnls(self._root, target)
        return moved / self._unit - radii


def duality_gap(form: GroupForm, alpha: FloatArray, theta: FloatArray, squares: float, *, full_rank: bool) -> float:
    """The objective at θ, whose squared residuals sum to `squares`, less the dual objective at a feasible point.

    With full rank, that point is v projected onto the balls ‖v_g‖ ≤ α_g. Otherwise it must come from a residual: the
    free groups are refitted, and the residual is shrunk until it is feasible.
    """
    v = form.c - form.Q @ theta
    penalty = alpha @ form.norms(theta)
    if full_rank:
        feasible = v * _shrinkage(alpha, form.norms(v))[form.group]
        return max(0.0, float(penalty - feasible @ theta + _refit(form.Q, v - feasible) @ (v - feasible) / 2))
    free = alpha[form.group] == 0
    move = _refit(form.Q[np.ix_(free, free)], v[free])
    gain = v[free] @ move / 2
    v = np.where(free, 0.0, v - form.Q[:, free] @ move)
    share = _shrinkage(alpha, form.norms(v)).min()
    return max(0.0, float(gain + (1 - share) ** 2 * (squares - gain) + penalty - share * v @ theta))


def _shrinkage(alpha: FloatArray, lengths: FloatArray) -> FloatArray:
    """For each group, the factor that brings a vector of this length into its ball."""
    return np.divide(alpha, lengths, out=np.ones(len(alpha)), where=lengths > alpha)


def _refit(Q: FloatArray, v: FloatArray) -> FloatArray:
    return _solve_with(_cholesky(Q), v)


def interchangeable(point: Iterate) -> list[int]:
    """Groups between which weight can be moved at no cost, so that the minimiser is not unique. Empty if it is.

    Every minimiser has the same v, and so θ_g = r_g v_g/α_g, with r_g ≥ 0 and r_g = 0 unless ‖v_g‖ = α_g.
    """
    form = point.form
    tight = np.flatnonzero(point.penalised & (point.lengths > 0) & (point.lengths >= point.alpha - point.noise))
    if not len(tight):
        return []
    W = np.hstack([point.directions(tight), np.eye(len(form.c))[:, ~point.penalised[form.group]]])
    spectrum = _balanced_spectrum(W.T @ form.Q @ W)
    moves = spectrum.vectors[: len(tight), spectrum.values <= _SINGULAR]
    move = _feasible_move(moves, ~point.active[tight]) if moves.size else np.zeros(len(tight))
    return tight[np.abs(move) > np.sqrt(_SINGULAR) * np.abs(move).max()].tolist()


def _feasible_move(moves: FloatArray, at_zero: BoolArray) -> FloatArray:
    """A non-zero combination of the columns that is not negative on the rows `at_zero`, or else zeros."""
    if not at_zero.any():
        return moves[:, 0]
    left, values, right = np.linalg.svd(moves[at_zero])
    rank = np.count_nonzero(values > np.sqrt(_SINGULAR))
    if rank < moves.shape[1]:
        return moves @ right[-1]
    # Look for shares ≥ 0 on those rows that add up to 1, and have no part outside the range of the moves.
    system = np.vstack([left[:, rank:].T, np.ones(len(left))])
    shares, miss = _nnls(system, np.eye(len(system))[-1])
    if not miss <= np.sqrt(_SINGULAR):
        return np.zeros(len(moves))
    combination, *_ = np.linalg.lstsq(moves[at_zero], shares)
    return moves @ combination


class _Spectrum(NamedTuple):
    """The scales that give a matrix a unit diagonal, and its eigenvalues and eigenvectors then."""

    unit: FloatArray
    values: FloatArray
    vectors: FloatArray


def _balanced_spectrum(matrix: FloatArray) -> _Spectrum:
    diagonal = np.abs(np.diag(matrix))
    unit = np.sqrt(np.where(diagonal > 0, diagonal, diagonal.max() or 1.0))
    values, vectors = np.linalg.eigh(matrix / np.outer(unit, unit))
    return _Spectrum(unit, values, vectors)


def _nnls(matrix: FloatArray, target: FloatArray) -> tuple[FloatArray, float]:
    """The x ≥ 0 that brings matrix @ x nearest to the target, and the distance that is left."""
    from scipy.optimize import nnls

    return nnls(matrix, target, maxiter=50 * matrix.shape[1])


def _cholesky(matrix: FloatArray) -> FloatArray:
    from scipy.linalg import lapack

    factor, failed = lapack.dpotrf(matrix) if len(matrix) else (matrix, 0)
    if failed:
        raise _ill_conditioned()
    return factor


def _solve_with(factor: FloatArray, right: FloatArray) -> FloatArray:
    from scipy.linalg import lapack

    if not len(right):
        return right
    solution, _ = lapack.dpotrs(factor, right)
    return solution


def _ill_conditioned() -> PathtraceError:
    return PathtraceError(
        "the group lasso cannot be solved in floats at these weights, because its columns are nearly dependent: "
        "use larger weights, or standardize"
    )
