"""The solution and the slacks of one pattern, in integers.

At fixed ρ they are affine in t. In the elastic net's plane each is (P(ρ) + w R(ρ)) / det(ρ), for the common weight w.
"""

from fractions import Fraction
from functools import cmp_to_key, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.algebraic import composed, rational
from pathtrace.arithmetic.arrays import Array, IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.arithmetic.rationals import integers
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.slacks import slacks_of

Pair = tuple[fmpz_poly, fmpz_poly]


class Law(NamedTuple):
    """z, `unit` times u, and positive multiples of the slacks, as columns over one positive denominator."""

    z: Array
    u: Array
    slacks: Array
    denominator: int


class AffineLaws:
    """Laws at fixed ρ, with one column for each of the given homogeneous points: by default 1, t₁, t₂, …"""

    def __init__(self, program: BoxProgram, points: Array | None = None) -> None:
        if points is None:
            constant, weights, self.rho = np.eye(program.dimension + 1, 1, dtype=int), program.weights, program.rho[0]
        else:
            constant, weights, self.rho = points[:, 0], points @ program.weights, points[0] @ program.rho
        loads, self._scale = integers(np.column_stack([constant, weights]))
        self._program, exact = program, program.form.exact
        self._c, self._w = np.outer(exact.c, loads[:, 0]), (loads[:, 1:] * exact.profile).T
        self._cached = lru_cache(maxsize=8)(self._law)

    def __call__(self, pattern: IntArray) -> Law:
        return self._cached(pattern.tobytes())

    def boundary(self, pattern: IntArray, slack: int) -> tuple[int, ...]:
        """The hyperplane on which a slack vanishes, in lowest terms and with a positive last coefficient."""
        row = self(pattern).slacks[slack]
        return primitive(row if row[np.flatnonzero(row)[-1]] > 0 else -row)

    def _law(self, key: bytes) -> Law:
        pattern = np.frombuffer(key, dtype=np.int8)
        support = self._program.support(pattern)
        pull = pattern[support, None].astype(object) * self._w[support]
        solved, pushed, denominator = self._program.form.exact.respond(support, self._c[support] - pull, self.rho)
        z, u = np.zeros_like(self._c), self._c * denominator - pushed
        z[support], u[support] = solved, pull * denominator
        slacks = _slacks(pattern, self._program, z, u, self._w * denominator)
        return Law(z, u, slacks, denominator * self._scale)


def _slacks(pattern: IntArray, program: BoxProgram, z: Array, u: Array, w: Array) -> Array:
    slacks = np.zeros((2 * len(z), *z.shape[1:]), dtype=object)
    slacks.reshape(len(slacks), -1)[:, 0] = 1
    idle, (plus, minus) = (pattern == 0) & ~program.free, slacks_of(np.arange(len(z)))
    slacks[plus[idle]] = w[idle] - u[idle]
    if not program.form.positive:
        slacks[minus[idle]] = w[idle] + u[idle]
    slacks[plus[pattern > 0]], slacks[plus[pattern < 0]] = z[pattern > 0], -z[pattern < 0]
    return slacks


def leading_signs(rows: Array) -> IntArray:
    """The sign of the first non-zero entry of each row: its sign at p₀ + εp₁ + ε²p₂ + …"""
    return np.sign(rows[np.arange(len(rows)), (rows != 0).argmax(axis=1)]).astype(int)


class CurvedLaw(NamedTuple):
    """As `Law`, with a pair (P, R) of polynomials in ρ for each entry. The denominator is positive for ρ > 0."""

    z: list[Pair]
    u: list[Pair]
    slacks: list[Pair]
    denominator: fmpz_poly


class CurvedLaws:
    """Laws of a program with one common weight, as polynomials in ρ."""

    def __init__(self, program: BoxProgram) -> None:
        self._program = program
        self._cached = lru_cache(maxsize=64)(self._law)

    def __call__(self, pattern: IntArray) -> CurvedLaw:
        return self._cached(pattern.tobytes())

    def boundary(self, pattern: IntArray, slack: int) -> tuple[tuple[int, ...], ...]:
        """The coefficients of P and R, for the graph on which a slack vanishes."""
        return tuple(tuple(map(int, part.coeffs())) for part in graph_of(*self(pattern).slacks[slack]))

    def _law(self, key: bytes) -> CurvedLaw:
        pattern, exact = np.frombuffer(key, dtype=np.int8), self._program.form.exact
        support = self._program.support(pattern)
        rows, ridge = exact.rows(support), exact.ridge[support]
        determinant = pencil_determinant(rows[:, support], ridge)
        zero = np.zeros_like(exact.c)
        c, w = np.column_stack([exact.c, zero]), np.column_stack([zero, exact.profile])
        pull = pattern[support, None].astype(object) * w[support]
        # Match powers of ρ, from the highest down, in (Q + ρ ridge) z = determinant · (c − pull).
        z, u = np.zeros((2, len(pattern), 2, len(support) + 1), dtype=object)
        for power in range(len(support), -1, -1):
            u[..., power] = c * determinant[power] - rows.T @ z[support, :, power]
            if power:
                z[support, :, power - 1] = (u[support, :, power] - pull * determinant[power]) // ridge[:, None]
        u[support] = pull[..., None] * determinant
        slacks = _slacks(pattern, self._program, z, u, w[..., None] * determinant)
        z_pairs, u_pairs, slack_pairs = ([(fmpz_poly(p), fmpz_poly(r)) for p, r in v.tolist()] for v in (z, u, slacks))
        return CurvedLaw(z_pairs, u_pairs, slack_pairs, fmpz_poly(determinant.tolist()))


def laws_of(program: BoxProgram) -> AffineLaws | CurvedLaws:
    """A program's exact laws, of whichever kind it has."""
    return CurvedLaws(program) if program.is_curved else AffineLaws(program)


def graph_of(constant: fmpz_poly, slope: fmpz_poly) -> Pair:
    """The irreducible factor of P + wR that involves w, with a positive leading coefficient."""
    common = constant.gcd(slope) * (1 if slope.leading_coefficient() > 0 else -1)
    return constant // common, slope // common


def pencil_determinant(block: Array, ridge: Array) -> Array:
    """The coefficients of det(block + ρ diag(ridge)), by Newton's interpolation at ρ = 0, 1, 2, …"""
    values = [matrices.to_flint(block + np.diag(ridge * rho)).det() for rho in range(len(ridge) + 1)]
    total, basis = fmpq_poly([]), fmpq_poly([1])
    for order in range(len(values)):
        total += basis * values[0]
        basis *= fmpq_poly([-order, 1]) / (order + 1)
        values = [after - before for before, after in pairwise(values)]
    return np.array([int(term) for term in total.numer().coeffs()], dtype=object)


def on_line(pair: Pair, line: BoxProgram) -> fmpq_poly:
    """P(ρ) + w R(ρ) as a polynomial in the coordinate of a one-dimensional program."""
    rho, weight = [rational(v) for v in line.rho], fmpq_poly([rational(v) for v in line.weights[:, 0]])
    return composed(pair[0], *rho) + weight * composed(pair[1], *rho)


def zero_of(row: Array) -> Fraction:
    """Where an affine function of one variable vanishes."""
    return Fraction(-row[0], row[1])


def _compare_zeros(left: Array, right: Array) -> int:
    return right[0] * left[1] - left[0] * right[1]


# Orders affine functions whose slopes have one sign by where they vanish, without reducing any fraction.
by_zero = cmp_to_key(_compare_zeros)
