"""Telling apart the real components of a polynomial that is irreducible over the rationals, as those of x² − 2y².

Let f = f₁f₂… over the complex numbers. The closed forms Σ gₖ dtₖ / f in which each gₖ has a lower degree than f are
just the combinations Σ λᵢ dfᵢ/fᵢ (Ruppert, 1986; Gao, 2003). Finding them is linear algebra. At a point of fᵢ = 0 where
∂ₖf is not 0, gₖ/∂ₖf is λᵢ. So that number tells which component a point is on, if the λᵢ are distinct.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import combinations, count, pairwise

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpz_poly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots, sign
from pathtrace.arithmetic.arrays import BigIntArray
from pathtrace.arithmetic.matrices import null_space
from pathtrace.arithmetic.polynomials import AxisLine, Exponents, Irreducible, exponents_within, ring, terms_of

_PRIME = 2**61 - 1


class Components:
    """Those of one factor."""

    @staticmethod
    @lru_cache(2**10)
    def of(factor: Irreducible) -> "Components":
        return Components(factor)

    def __init__(self, factor: Irreducible) -> None:
        self._f = factor.polynomial
        # Each is a variable k, and the exponents of a term of gₖ.
        self._unknowns: list[tuple[int, Exponents]] = []
        self._forms: BigIntArray = np.zeros((1, 0), dtype=object)
        self._separators: tuple[list[fmpq_mpoly], list[fmpq]] | None = None
        # Conjugate components have the same degree in each variable, so their number divides each of f's.
        if np.gcd.reduce([factor.degree, *factor.degrees]) > 1:
            self._find_forms(factor)

    @property
    def is_single(self) -> bool:
        """Whether the factor is irreducible over the complex numbers."""
        return len(self._forms) == 1

    def _find_forms(self, factor: Irreducible) -> None:
        """tₖgₖ has its terms within the Newton polytope of f, and so within these bounds."""
        size, least = len(factor.degrees), min(map(sum, factor.terms))
        within = [powers for powers in exponents_within(factor.degrees, factor.degree) if sum(powers) >= least]
        self._unknowns = [
            (k, (*powers[:k], powers[k] - 1, *powers[k + 1 :])) for k in range(size) for powers in within if powers[k]
        ]
        rows: dict[tuple[int, int, Exponents], BigIntArray] = defaultdict(
            lambda: np.zeros(len(self._unknowns), dtype=object)
        )
        for column, (k, powers) in enumerate(self._unknowns):
            g = ring(size).from_dict({powers: 1})
            for pair in (pair for pair in combinations(range(size), 2) if k in pair):
                other = sum(pair) - k
                change = self._f * g.derivative(other) - g * self._f.derivative(other)
                for monomial, term in terms_of(change).items():
                    rows[(*pair, monomial)][column] = int(term.p) * sign(k - other)
        equations = np.array(list(rows.values()), dtype=object).reshape(-1, len(self._unknowns))
        if len(null_space(equations, _PRIME)) > 1:
            self._forms = null_space(equations)

    def at(self, line: AxisLine, root: Root) -> int:
        """A number for the component through a simple root of the factor on a line."""
        if self.is_single:
            return 0
        self._separators = self._separators or self._separating_form(line)
        form, levels = self._separators
        g, slope = form[line.axis], self._f.derivative(line.axis)
        way = root.sign_of(line.restricted(slope))
        return sum(root.sign_of(line.restricted(g - level * slope)) == way for level in levels)

    def _separating_form(self, line: AxisLine) -> tuple[list[fmpq_mpoly], list[fmpq]]:
        """A form whose λᵢ are distinct, and a number between each two real ones."""
        size = len(line.point)
        for base in count(2):
            terms = [base**place for place in range(len(self._forms))] @ self._forms
            form = [
                ring(size).from_dict(
                    {powers: term for (k, powers), term in zip(self._unknowns, terms, strict=True) if k == axis}
                )
                for axis in range(size)
            ]
            # Any line that meets every component at simple roots would do. These move, so that one of them does.
            moved = AxisLine(tuple(value + (base - 2) ** (k + 1) for k, value in enumerate(line.point)), line.axis)
            residues = self._residues(form[line.axis], moved)
            if residues.degree() == len(self._forms):
                reach = fmpq(1 + max(map(abs, residues.coeffs())))
                return form, [rational(between(*gap)) for gap in pairwise(roots(residues, -reach, reach))]
        raise AssertionError

    def _residues(self, g: fmpq_mpoly, line: AxisLine) -> fmpz_poly:
        """The polynomial without repeated roots that vanishes at g/∂f, for the roots of f on a line."""
        plane = ring(2)
        tau, level = plane.gens()
        along = [tau if k == line.axis else plane.constant(value) for k, value in enumerate(line.point)]
        f, top = self._f.compose(*along, ctx=plane), g.compose(*along, ctx=plane)
        found = AxisLine((fmpq(), fmpq()), 1).restricted(f.resultant(top - level * f.derivative(0), 0))
        return found // found.gcd(found.derivative()) if found else found
