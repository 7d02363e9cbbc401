"""Recognising a model that is the elastic net, so that it can take the box form and its engines."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.problems.quadratic_terms import is_semidefinite
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form
from pathtrace.programs.rational import RationalProgram


class SeparableTerms(NamedTuple):
    """All but the quadratic term, as costsᵀθ + Σ weightsⱼ|θⱼ|. `weights` has the columns of the slopes."""

    costs: RationalArray
    weights: RationalArray

    @classmethod
    def of(cls, c: ExactArray, D: ExactArray, upper: ExactArray, lower: ExactArray) -> "SeparableTerms | None":
        """For kinks at 0. None unless each entry of θ has one to itself, and no linear cost varies."""
        rows, columns = np.nonzero(D)
        if not len(set(columns)) == len(set(rows)) == len(rows) == len(D) == len(c):
            return None
        order = np.argsort(columns)
        entries, above, below = (fractions(table[order]) for table in (D[rows, columns, None], upper, lower))
        costs = fractions(c) + entries * (above + below) / 2
        return None if costs[:, 1:].any() else cls(costs[:, 0], abs(entries) * (above - below) / 2)


def as_elastic_net(program: RationalProgram) -> BoxProgram | None:
    """For one with `SeparableTerms`: along a line, or over a plane of the ℓ₁ weight and the ridge, in that order."""
    central, (Q, *others, last) = program.central, program.hessians.numerators
    terms = SeparableTerms.of(central.c, central.D, central.upper, central.lower)
    is_ridge = last.diagonal().all() and np.count_nonzero(last) == len(last) and program.trends[-1] != 0
    if terms is None or not is_ridge or program.dimension > 2 or not terms.weights.any(axis=1).all():
        return None
    # Each entry's weight must be a fixed multiple of the first entry's.
    profile = abs(terms.weights).sum(axis=1)
    weights = terms.weights[0] / profile[0]
    if (np.outer(profile, weights) != terms.weights).any():
        return None

    hessian, ridge = Quotient(Q, program.hessians.denominator), Quotient(last, program.hessians.denominator)
    if program.dimension == 1:
        way = int(program.trends[0])
        lightest = program.ends[way < 0]
        rho, hessian = fractions([-way * lightest, way]), hessian + ridge * Quotient.of([lightest])
    else:
        rho = fractions([0, 0, 1])
        has_own_axes = weights.tolist() == [0, 1, 0] and not np.any(others) and program.trends[1] > 0
        if not (has_own_axes and program.lo[1] >= 0 and is_semidefinite(Q)):
            return None
    form = _form(hessian, -terms.costs, abs(ridge.arranged(np.diagonal).fractions()), profile)
    return BoxProgram(form, weights[:, None], rho, program.lo, program.hi)


def _form(Q: Quotient, c: RationalArray, ridge: RationalArray, profile: RationalArray) -> Form:
    vectors = Quotient.of(np.array([c, ridge, profile]))
    whole, (c, ridge, profile) = Q.numerators * vectors.denominator, vectors.numerators * Q.denominator
    exact = ExactForm(whole.__getitem__, whole.diagonal(), c, ridge, profile, Q.denominator * vectors.denominator)
    return Form(lambda: exact, lambda: None, np.ones(len(c), dtype=bool), len(c))
