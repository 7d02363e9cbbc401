"""The data of the box form, in integers and in floats. What does not fit it takes the general form of `general.py`.

    minimise ½ zᵀ(Q + ρ diag(ridge)) z − cᵀz + Σ wⱼ profileⱼ |zⱼ|

Q is positive semidefinite, and the ridge is positive unless ρ is always 0. The dual is u = c − (Q + ρ diag(ridge)) z.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from threading import Lock
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic import matrices
from pathtrace.arithmetic.arrays import BigIntArray, BoolArray, FloatArray, IntArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import magnitude, ratios
from pathtrace.certify import shadow
from pathtrace.certify.forms import factored_error, nearest_error
from pathtrace.certify.model import guarded
from pathtrace.programs.definiteness import survives_cholesky
from pathtrace.programs.factors import GramFactor
from pathtrace.programs.structures import Structure


class Response(NamedTuple):
    """The solution on a support, and Q times it in the entries off the support, over one positive denominator.

    `z` has a row for each entry of the support. `Qz` has one for every entry, but those of the support mean nothing.
    """

    z: BigIntArray
    Qz: BigIntArray
    denominator: int


@dataclass(eq=False)
class ExactForm:
    """`unit` times the problem's data, all integers. Rows of Q are computed when they are first needed."""

    compute_rows: Callable[[IntArray], BigIntArray]
    diagonal: BigIntArray
    c: BigIntArray
    ridge: BigIntArray
    profile: BigIntArray
    unit: int
    _known: dict[int, BigIntArray] = field(default_factory=dict, init=False, repr=False)

    def rows(self, indices: IntArray) -> BigIntArray:
        missing = [j for j in indices.tolist() if j not in self._known]
        if missing:
            self._known.update(zip(missing, self.compute_rows(np.array(missing)), strict=True))
        return np.array([self._known[j] for j in indices.tolist()], dtype=object).reshape(len(indices), len(self.c))

    def respond(self, support: IntArray, right: BigIntArray, rho: Fraction) -> Response:
        """Solve (Q + ρ diag(ridge)) z = right on the support, for each column of `right`."""
        rows = self.rows(support)
        block = rows[:, support] * rho.denominator + np.diag(self.ridge[support] * rho.numerator)
        z, denominator = matrices.solve(block, right * rho.denominator)
        return Response(z, rows.T @ z, denominator)

    def without(self, free: BoolArray) -> "ExactForm":
        """The problem in the other entries, once the unpenalised ones are minimised out at ρ = 0.

        Its Q and c are the Schur complement of the free entries' block in the matrix (Q, c).
        """
        gone, kept = np.flatnonzero(free), np.flatnonzero(~free)
        table = np.column_stack([self.rows(np.arange(len(free))), self.c])
        columns = np.append(kept, len(free))
        solved, scale = matrices.solve(table[np.ix_(gone, gone)], table[np.ix_(gone, columns)])
        schur = table[np.ix_(kept, columns)] * scale - table[np.ix_(kept, gone)] @ solved
        return dense_form(schur[:, :-1], schur[:, -1], self.profile[kept] * scale, self.unit * scale)


def dense_form(Q: BigIntArray, c: BigIntArray, profile: BigIntArray, unit: int) -> ExactForm:
    """The form of a matrix that is given whole, and is used at ρ = 0."""
    return ExactForm(Q.__getitem__, np.diagonal(Q), c, np.zeros(len(c), dtype=object), profile, unit)


@dataclass(eq=False)
class RoundedForm:
    """The problem in floats, for y = z · 2^(exponents − level), whose Q has a diagonal of at most 1.

    Entry (i, j) of Q is within error · √(Qᵢᵢ Qⱼⱼ) of the truth, and cⱼ, at most √Qⱼⱼ, within error · √Qⱼⱼ.
    Row j of Q is rows[slots[j]] once `fetch` has been asked for it.
    """

    compute_rows: Callable[[IntArray], FloatArray]
    diagonal: FloatArray
    c: FloatArray
    ridge: FloatArray
    profile: FloatArray
    exponents: IntArray
    level: int
    error: float
    factor: GramFactor | None = None

    def __post_init__(self) -> None:
        self.slots = np.full(len(self.c), -1)
        self.rows: FloatArray = np.empty((0, len(self.c)))
        self._filled = 0
        self._lock = Lock()
        self.ridge, self.profile = guarded(self.ridge), guarded(self.profile)

    def fetch(self, indices: IntArray) -> None:
        with self._lock:
            missing = indices[self.slots[indices] < 0]
            if len(missing):
                self._store(missing)

    def _store(self, missing: IntArray) -> None:
        """Append rows. Their slots are set last, so that another thread never reads a row that is not there yet."""
        first, last = self._filled, self._filled + len(missing)
        if last - first == len(self.c):
            missing = np.arange(last)
            self.rows = np.ascontiguousarray(self.compute_rows(missing))
        else:
            if last > len(self.rows):
                grown = np.empty((min(len(self.c), max(4 * last, 2**24 // len(self.c))), len(self.c)))
                grown[:first] = self.rows[:first]
                self.rows = grown
            self.rows[first:last] = self.compute_rows(missing)
        self.slots[missing] = np.arange(first, last)
        self._filled = last

    def whole(self) -> FloatArray:
        """All of Q, which must not be written in."""
        entries = np.arange(len(self.c))
        self.fetch(entries)
        return self.rows if np.array_equal(self.slots, entries) else self.rows[self.slots]

    def block(self, rows: IntArray, columns: IntArray) -> FloatArray:
        """Some entries of Q."""
        if self.factor is not None:
            return self.factor.block(rows, columns)
        self.fetch(rows)
        return self.rows[self.slots[rows]].take(columns, axis=1)

    def times(
        self, values: FloatArray, entries: IntArray, columns: IntArray | slice = slice(None)
    ) -> tuple[FloatArray, float]:
        """values @ Q[entries, columns], and the error that Q is to be given for it."""
        if self.factor is not None:
            error = factored_error(self.error, self.factor.inflation, len(entries))
            return self.factor.times(values, entries, columns), error
        self.fetch(entries)
        return values @ self.rows[self.slots[entries]][:, columns], self.error


def rounded_penalties(values: BigIntArray, unit: int, shifts: IntArray) -> FloatArray:
    """NaN where one underflows to 0."""
    rounded = ratios(values, unit, shifts)
    return np.where((rounded == 0) & (values != 0), np.nan, rounded)


def rounded_from(exact: ExactForm) -> RoundedForm:
    """Round each entry once. This is slower than a product of floats, but takes numbers of any size."""
    unit = exact.unit
    # The exponents bring each diagonal entry to at most 1, and the level each cⱼ to at most √Qⱼⱼ.
    exponents = np.array([(magnitude(Fraction(q, unit)) + 1) // 2 if q else 0 for q in exact.diagonal], dtype=int)
    sizes = [magnitude(Fraction(c, unit)) - e for c, e in zip(exact.c, exponents.tolist(), strict=True) if c]
    level = max(sizes, default=0) + 2

    return RoundedForm(
        lambda indices: ratios(exact.rows(indices), unit, -np.add.outer(exponents[indices], exponents)),
        ratios(exact.diagonal, unit, -2 * exponents),
        ratios(exact.c, unit, -exponents - level),
        rounded_penalties(exact.ridge, unit, -2 * exponents),
        rounded_penalties(exact.profile, unit, -exponents - level),
        exponents,
        level,
        nearest_error(),
    )


@dataclass(eq=False)
class Form:
    """A problem's data. Neither arithmetic is set up until it is needed.

    `penalised` is profile > 0, and `rank` an upper bound on the rank of Q. `definite` says that Q is known to be
    positive definite. With `positive`, z is also held to z ≥ 0.
    """

    build_exact: Callable[[], ExactForm]
    build_rounded: Callable[[], RoundedForm | None]
    penalised: BoolArray
    rank: int
    definite: bool = False
    positive: bool = False
    structure: Structure | None = None
    quick_excess: Callable[[Quotient, Quotient, Quotient, IntArray | None], Quotient] | None = None
    held_count: int = 0
    """So many columns are 0, and add to the rank only by a 1 that is put on their diagonal."""

    @property
    def size(self) -> int:
        return len(self.penalised)

    @cached_property
    def exact(self) -> ExactForm:
        return self.build_exact()

    @cached_property
    def rounded(self) -> RoundedForm:
        return self.build_rounded() or rounded_from(self.exact)

    def excess(self, z: Quotient, pull: Quotient, rho: Quotient, entries: IntArray | None = None) -> Quotient:
        """c − (Q + ρ diag(ridge)) z − profile · pull. A problem's `quick_excess` gets it without Q.

        It may be asked for only some `entries`, outside which z is 0.
        """
        if self.quick_excess is not None:
            return self.quick_excess(z, pull, rho, entries)
        exact = self.exact
        support = np.flatnonzero(z.numerators)
        c, rows, ridge, profile = (
            Quotient(values, exact.unit) for values in (exact.c, exact.rows(support), exact.ridge, exact.profile)
        )
        whole = c - z[support] @ rows - ridge * z * rho - profile * pull
        return whole if entries is None else whole[entries]

    def is_clearly_definite(self) -> bool:
        """Whether floats prove Q positive definite: Cholesky's method succeeds with all errors taken off it."""
        if self.rank < self.size:
            return False
        if not survives_cholesky(self.rounded.whole(), self.rounded.error):
            return False
        shadow.check("the rank of Q", lambda: not self.dependent(np.arange(self.size)))
        return True

    def dependent(self, indices: IntArray) -> list[int]:
        """A minimal set among `indices` whose columns of Q are dependent; empty where there is none."""
        indices = indices[: self.rank + 1]
        return indices[matrices.dependent_columns(self.exact.rows(indices)[:, indices])].tolist()
