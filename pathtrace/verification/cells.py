"""The optimality conditions of one pattern, as inequalities in the coordinates of the cube.

With E the entries that are non-zero or unpenalised, and g = c − Qz, a pattern s has z = 0 off E and g = s·w on E,
which fixes z. That z is the minimiser on the *cell* where these *slacks* are non-negative:

    sᵢzᵢ for sᵢ ≠ 0,        wⱼ − gⱼ and wⱼ + gⱼ for j outside E.

Where the slacks that are not identically zero are positive, the pattern is exactly s, unless some zᵢ with sᵢ ≠ 0 is
identically zero. Under z ≥ 0 there is no slack wⱼ + gⱼ. Slacks are kept as integers, up to a positive factor each.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.matrices import null_space, product, solve
from pathtrace.arithmetic.rationals import fractions, integers
from pathtrace.errors import VerificationError
from pathtrace.verification.census import no_interior
from pathtrace.verification.feasibility import has_solution
from pathtrace.verification.programs import IntegerProgram, SignalStatement


class Minimiser(NamedTuple):
    """z, or for a signal θ, with one row an entry, in the form that slacks have.

    Where α₂ varies the denominator is a polynomial in y. Otherwise it is one number, or a column of them.
    """

    numerators: Array
    denominators: Array


@dataclass(frozen=True)
class Cell:
    """Slacks, one a row. Where slack r vanishes, entry `entries[r]` of the pattern may become `signs[r]`.

    An affine slack is its constant and its slopes. Where α₂ varies, a slack is P(y) + x₁·Q(y), and its row holds
    the coefficients of P and of Q.
    """

    slacks: Array
    entries: Array
    signs: Array
    solution: Minimiser

    @property
    def vanishing(self) -> Array:
        """Which slacks are identically zero."""
        return np.all(self.slacks == 0, axis=tuple(range(1, self.slacks.ndim)))


def unpenalised(program: IntegerProgram | SignalStatement) -> Array:
    """Which entries have no weight anywhere on the domain, and no bound."""
    return np.all(program.w == 0, axis=1) & (not program.positive)


def cell_of(program: IntegerProgram | SignalStatement, pattern: Array, region: int) -> Cell:
    """The cell of a pattern, which is called `region` in errors."""
    free = (pattern != 0) | unpenalised(program)
    if isinstance(program, SignalStatement):
        values, weights, solution = _solve_signal(program, pattern, free)
    elif program.ridge is None:
        values, weights, solution = _solve_affine(program, pattern, free, region)
    else:
        values, weights, solution = _solve_rational(program, program.ridge, pattern, free)
    up, down, zero, unbounded = pattern > 0, pattern < 0, ~free, ~free & (not program.positive)
    if program.positive and down.any():
        raise VerificationError(f"region {region} has a negative entry")
    slacks = [values[up], -values[down], weights[zero] - values[zero], weights[unbounded] + values[unbounded]]
    entries = [np.flatnonzero(mask) for mask in (up, down, zero, unbounded)]
    signs = np.repeat([0, 0, 1, -1], list(map(len, entries)))
    cell = Cell(np.concatenate(slacks), np.concatenate(entries), signs, solution)
    tight = cell.vanishing
    if np.any(cell.signs[tight] == 0):
        raise no_interior(region)
    if isinstance(program, IntegerProgram) and program.ridge is None and tight.any():
        _require_unique(program.Q, np.flatnonzero(free), cell.entries[tight], cell.signs[tight], region)
    return cell


def _load(program: IntegerProgram, pattern: Array) -> Array:
    """c − s·w, which is Qz on E."""
    load = -pattern.astype(object)[:, None] * program.w
    load[:, 0] += program.c
    return load


def _solve_affine(program: IntegerProgram, pattern: Array, free: Array, region: int) -> tuple[Array, Array, Minimiser]:
    """z on E and g off it, w on the same scale, and the solution."""
    load = _load(program, pattern)
    try:
        z, scale = solve(program.Q[np.ix_(free, free)], load[free])
    except ZeroDivisionError:
        columns = np.flatnonzero(free).tolist()
        raise VerificationError(f"region {region} has no unique minimiser: columns {columns} are dependent") from None
    values = np.empty_like(load)
    values[free], values[~free] = z, scale * load[~free] - product(program.Q[np.ix_(~free, free)], z)
    return values, scale * program.w, Minimiser(np.where(free[:, None], values, 0), np.array([scale], dtype=object))


def _solve_rational(
    program: IntegerProgram, ridge: Array, pattern: Array, free: Array
) -> tuple[Array, Array, Minimiser]:
    """The same as polynomials in y, over a denominator that is positive for 0 < y < 1."""
    load = _load(program, pattern)[:, :2]
    z, scale = _resolvent(program.Q[np.ix_(free, free)], ridge[free], load[free])
    values = np.multiply.outer(load, scale)
    values[free] = z
    coupling = product(program.Q[np.ix_(~free, free)], z.reshape(len(z), 2 * len(scale)))
    values[~free] -= coupling.reshape(-1, 2, len(scale))
    return (
        values,
        np.multiply.outer(program.w[:, :2], scale),
        Minimiser(np.where(free[:, None, None], values, 0), scale),
    )


def _resolvent(Q: Array, ridge: Array, right: Array) -> tuple[Array, Array]:
    """The coefficients of the numerators and the denominator of (Q + y·diag(ridge))⁻¹ right.

    With B = −Q/ridge and det(y − B) = Σ aᵢyⁱ, the adjugate gives adj(y − B)v = Σ vᵢyⁱ, where vᵢ₋₁ = Bvᵢ + aᵢv.
    """
    size = len(Q)
    B, v = (
        fmpq_mat(*matrix.shape, [fmpq(entry, ridge[i]) for (i, _), entry in np.ndenumerate(matrix)])
        for matrix in (-Q, right)
    )
    determinant = B.charpoly()
    terms = [0 * v]
    for power in range(size, 0, -1):
        terms.append(B * terms[-1] + determinant[power] * v)
    coefficients = [entry for term in reversed(terms) for entry in term.entries()] + determinant.coeffs()
    whole = integers(fractions(np.array(coefficients, dtype=object)))[0] * (1 if determinant(fmpq(1, 2)) > 0 else -1)
    return whole[: -size - 1].reshape(size + 1, size, 2).transpose(1, 2, 0), whole[-size - 1 :]


def _solve_signal(signal: SignalStatement, pattern: Array, free: Array) -> tuple[Array, Array, Minimiser]:
    """The same for a signal, in linear time: θ is level between entries of E, and gᵢ = Σ_{j ≤ i} massⱼ(θⱼ − bⱼ)."""
    cuts = np.concatenate([[0], np.flatnonzero(free) + 1, [len(signal.b)]])
    masses = np.concatenate([[0], np.cumsum(signal.mass)])
    # sums[i] is Σ_{j < i} massⱼθⱼ at a cut, where g is known, and Σ_{j < i} massⱼbⱼ between cuts.
    sums = np.zeros((len(masses), signal.w.shape[1]), dtype=object)
    sums[1:, 0] = np.cumsum(signal.mass * signal.b)
    sums[1:-1] += pattern.astype(object)[:, None] * signal.w
    widths, rises = np.diff(masses[cuts])[:, None], np.diff(sums[cuts], axis=0)
    run = np.cumsum(free)
    depths = (masses[1:-1] - masses[cuts[run]])[:, None]
    values = depths * rises[run] - widths[run] * (sums[1:-1] - sums[cuts[run]])
    values[free] = rises[1:] * widths[:-1] - rises[:-1] * widths[1:]
    points = np.append(0, run)
    return values, widths[run] * signal.w, Minimiser(rises[points], widths[points])


def _require_unique(Q: Array, free: Array, tight: Array, signs: Array, region: int) -> None:
    """Another minimiser differs by a null vector of Q that moves tight entries only in the direction of their signs.

    By Stiemke's lemma there is none just when a positive vector is orthogonal to all such moves.
    """
    columns = np.concatenate([tight, free])
    moves = null_space(Q[np.ix_(columns, columns)])[:, : len(tight)] * signs.astype(object)
    if len(moves) and not has_solution(null_space(moves).T):
        raise VerificationError(
            f"region {region} has no unique minimiser: columns {sorted(columns.tolist())} are dependent"
        )
