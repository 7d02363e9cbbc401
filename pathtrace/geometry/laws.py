"""What the geometries of the box form share: θ is affine in t where ρ is fixed, and rational where it varies."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import chain, product

import numpy as np
from flint import fmpq_poly, fmpz_poly

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.cubes import cutting
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fraction, integers
from pathtrace.geometry.base import AffineCell, Geometry
from pathtrace.geometry.formulas import Formula, Polynomial, affine_monomials, formula_of
from pathtrace.problems.forms import FormProblem
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import AffineLaws, CurvedLaws, on_line
from pathtrace.programs.freedom import freedom_along, freedom_at


class FormGeometry(Geometry):
    program: BoxProgram
    problem: FormProblem

    def freedom(self, region: int, t: Array) -> float:
        rho = np.append(1, t) @ self.program.rho
        return freedom_at(self.program, self.without_held.support(self.pattern(region)), Fraction(rho))

    def freedom_along(self, region: int) -> tuple[fmpq_poly, fmpq_poly]:
        return freedom_along(self.program, self.without_held.support(self.pattern(region)))

    @cached_property
    def without_held(self) -> BoxProgram:
        """Entries that are held at 0 add nothing to a formula, even where they are unpenalised."""
        return self.program.pinning(self.problem.held)


class AffineGeometry(FormGeometry):
    def affine_cells(self, chosen: Iterable[int] | None = None) -> Iterator[AffineCell]:
        laws = AffineLaws(self.program, self.program.cube)
        for region in range(self.region_count) if chosen is None else chosen:
            law = laws(self.pattern(region))
            theta, unit = self.problem.basis.exact_theta(law.z.T)
            yield AffineCell(region, region, law.slacks[cutting(law.slacks)], Quotient(theta, unit * law.denominator))

    def formula(self, region: int) -> Formula:
        law = AffineLaws(self.program)(self.pattern(region))
        theta, unit = self.problem.basis.exact_theta(law.z.T)
        rows = [*zip(*theta.tolist(), strict=True), (law.denominator * unit,)]
        return formula_of(affine_monomials(self.program.dimension), rows, self.frame.names)


class RationalGeometry(FormGeometry):
    is_curved = True

    def formula(self, region: int) -> Formula:
        law = CurvedLaws(self.without_held)(self.pattern(region))
        pairs = [*law.z, (law.denominator, fmpz_poly())]
        if self.program.dimension == 2:
            monomials = list(product(range(2), range(max(map(len, chain.from_iterable(pairs))))))
            rows = [tuple(int(pair[first][power]) for first, power in monomials) for pair in pairs]
            return formula_of(list(monomials), rows, self.frame.names)
        curves = [on_line(pair, self.program) for pair in pairs]
        powers = range(max(map(len, curves)))
        terms = integers(np.array([[fraction(curve[power]) for power in powers] for curve in curves]))[0]
        return formula_of([(power,) for power in powers], list(map(tuple, terms.tolist())), self.frame.names)

    def leading(self, terms: Polynomial) -> tuple[int, ...]:
        return max(terms)

    def degree(self) -> int:
        widest = max(np.count_nonzero(self.pattern(region)) for region in range(self.region_count))
        return max(1, int(widest + np.count_nonzero(self.without_held.free)))
