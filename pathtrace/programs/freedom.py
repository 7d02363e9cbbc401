"""The degrees of freedom of a pattern's fit: tr Q(Q + ρ ridge)⁻¹ on its support (Zou, Hastie and Tibshirani, 2007)."""

from fractions import Fraction
from itertools import count

import numpy as np
from flint import arb_mat, ctx, fmpq_poly

from pathtrace.arithmetic.algebraic import composed, rational
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.matrices import to_flint
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import pencil_determinant

_BITS = 60


def freedom_at(program: BoxProgram, support: IntArray, rho: Fraction) -> float:
    """At a point where the ridge is ρ. FLINT's balls prove it to more digits than a float has.

    A program with no ridge anywhere has an invertible block on each support. One that only reaches ρ = 0 need not, and
    the limit there is the block's rank.
    """
    if not len(support) or not any(program.rho):
        return float(len(support))
    exact = program.form.exact
    block = exact.rows(support)[:, support] * rho.denominator
    if not rho or not block.any():
        return float(to_flint(block).rank())
    shifted = to_flint(block + np.diag(exact.ridge[support] * rho.numerator))
    for doublings in count(1):
        with ctx.workprec(_BITS << doublings):
            trace = arb_mat(shifted).solve(arb_mat(to_flint(block)), nonstop=True).trace()
        if trace.rel_accuracy_bits() >= _BITS:
            break
    return float(trace)


def freedom_along(line: BoxProgram, support: IntArray) -> tuple[fmpq_poly, fmpq_poly]:
    """As a quotient of polynomials in t. For q = det(Q + ρ ridge), it is the support's size less ρq′/q."""
    if not any(line.rho):
        return fmpq_poly([len(support)]), fmpq_poly([1])
    exact = line.form.exact
    below = pencil_determinant(exact.rows(support)[:, support], exact.ridge[support])
    above = below * (len(support) - np.arange(len(below), dtype=object))
    start, slope = map(rational, line.rho)
    return composed(above.tolist(), start, slope), composed(below.tolist(), start, slope)
