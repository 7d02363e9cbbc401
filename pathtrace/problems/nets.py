"""Recognising a model that is the elastic net, so that it can take the box form and its engines."""

from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.quotients import Quotient
from pathtrace.arithmetic.rationals import fractions
from pathtrace.problems.quadratic_terms import is_semidefinite
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.form import ExactForm, Form
from pathtrace.programs.general import GeneralProgram
from pathtrace.programs.rational import RationalProgram


class SeparableTerms(NamedTuple):
    """All but the quadratic term, as costs ᵀθ + Σ weightsⱼ|θⱼ|. `weights` has a column for each of 1, t₁, t₂, …"""

    costs: RationalArray
    weights: RationalArray

    @classmethod
    def of(cls, program: GeneralProgram) -> "SeparableTerms | None":
        """None unless each entry of θ has one kink, at 0, and nothing else varies."""
        size, (rows, columns) = program.shown, np.nonzero(program.D)
        has_one_kink_each = program.D.shape == (size, size) and len(set(columns)) == len(set(rows)) == len(rows) == size
        if not has_one_kink_each or program.infinite.any() or program.e.any():
            return None
        order = np.argsort(columns)
        entries, upper, lower = map(
            fractions, (program.D[rows, columns][order, None], program.upper[order], program.lower[order])
        )
        costs = fractions(program.c) + entries * (upper + lower) / 2
        return None if costs[:, 1:].any() else cls(costs[:, 0], abs(entries) * (upper - lower) / 2)


def as_elastic_net(program: RationalProgram) -> BoxProgram | None:
    """Along a line, or over a plane whose coordinates are the ℓ₁ weight and the ridge, in that order."""
    terms, (*_, last), unit = (
        SeparableTerms.of(program.central),
        program.hessians.numerators,
        program.hessians.denominator,
    )
    way, ridge = int(program.trends[-1]), abs(last.diagonal())
    if terms is None or program.dimension > 2 or not way or not ridge.all() or np.count_nonzero(last) > len(last):
        return None
    profile = (
        terms.weights[:, np.flatnonzero(terms.weights[0])[-1:]].ravel()
        if terms.weights[0].any()
        else terms.weights[:, 0]
    )
    if not profile.all() or (np.outer(profile, terms.weights[0]) != terms.weights * profile[0]).any():
        return None
    profile, Q = abs(profile), Quotient(program.hessians.numerators[0], unit)
    weights = terms.weights[:1].T / profile[0]
    if program.dimension == 1:
        lightest = program.ends[way < 0]
        rho, Q = fractions([-way * lightest, way]), Q + Quotient(last, unit) * Quotient.of([lightest])
    else:
        rho, is_plane = fractions([0, 0, 1]), weights[:, 0].tolist() == [0, 1, 0] and way > 0 and program.lo[1] >= 0
        if not is_plane or program.hessians.numerators[1].any() or not is_semidefinite(Q.numerators):
            return None
    vectors = Quotient.of(np.array([-terms.costs, fractions(ridge) / unit, profile]))
    whole, (c, ridge, profile) = Q.numerators * vectors.denominator, vectors.numerators * Q.denominator
    exact = ExactForm(whole.__getitem__, whole.diagonal(), c, ridge, profile, Q.denominator * vectors.denominator)
    form = Form(lambda: exact, lambda: None, np.ones(len(c), dtype=bool), len(c))
    return BoxProgram(form, weights, rho, program.lo, program.hi)
