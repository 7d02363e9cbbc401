"""Small programs with weights in the Hessian, in tied integers.

Floats are held against the exact step, and both against the verifier and the oracle's minimiser at single points.
"""

from fractions import Fraction
from itertools import product

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.errors import NotUniqueError, NowhereFeasibleError
from tests.oracle.general import Model, minimiser, truth
from tests.oracle.general_instances import draw_domain, tied, with_repeats


def modelled(terms, **options):
    """The problem of some terms, as tests/cases/rational.json states them."""
    alpha, theta = cp.Parameter(len(terms[0]["weight"]) - 1, nonneg=True), cp.Variable(len(terms[0]["A"][0]))
    penalties = {"squares": lambda r: cp.sum_squares(r) / 2, "abs": cp.norm1, "pos": lambda r: cp.sum(cp.pos(r))}
    objective, constraints = 0 * cp.sum(alpha), []
    for term in terms:
        constant, *factors = term["weight"]
        weight = constant + sum(factor * alpha[k] for k, factor in enumerate(factors) if factor)
        residual = np.array(term["A"], dtype=float) @ theta - np.array(term["b"], dtype=float)
        if term["kind"] == "at_most":
            constraints.append(residual <= weight)
        else:
            objective += weight * penalties[term["kind"]](residual)
    return pt.from_cvxpy(cp.Problem(cp.Minimize(objective), constraints), [alpha], [theta], **options)


def _oracle_model(terms, alphas, lo, hi):
    """The oracle's model of the same terms, as a function of the t at which its Hessian is held."""
    lift = np.vstack([np.eye(1, len(alphas), dtype=int), alphas.T])
    one, size = lift[0], len(terms[0]["A"][0])
    layers, c, D, e, slopes = np.zeros((len(one), size, size), dtype=object), np.outer([0] * size, one), [], [], []
    for term in terms:
        A, b, w = term["A"], term["b"], np.array(term["weight"], dtype=object) @ lift
        if term["kind"] == "squares":
            layers, c = layers + np.multiply.outer(w, A.T @ A), c - np.outer(A.T @ b, w)
        else:
            D += list(A)
            e += [value * one + w * (term["kind"] == "at_most") for value in b]
            slopes += [{"abs": (w, -w), "pos": (w, 0 * w), "at_most": (None, 0 * w)}[term["kind"]]] * len(A)
    return lambda t: Model(np.tensordot(_one_and(t, lo, hi), layers, 1), c, np.array(D), np.array(e), slopes, lo, hi)


def _one_and(t, lo, hi):
    """None stands for the centre."""
    return [1, *(Fraction(1, 2) * np.add(lo, hi).astype(object) if t is None else t)]


def _weight(rng, count, constant=0.3):
    weight = np.zeros(count + 1, dtype=int)
    weight[0 if rng.random() < constant else rng.integers(count) + 1] = rng.integers(1, 3)
    return weight + (rng.random(count + 1) < 0.1)


def _terms(rng, count, constant):
    size, most = int(rng.integers(1, 4)), int(rng.choice([1, 2, 5]))
    identity = np.eye(size, dtype=int).astype(object)

    def term(kind, weight, rows):
        shapes = [identity[rng.random(size) < 0.7], np.diff(identity, axis=0)]
        A = shapes[rng.integers(2)] if rng.random() < 0.45 else []
        A = A if len(A) else with_repeats(rng, tied(rng, int(rows), size, most=most))
        return {
            "kind": kind,
            "weight": weight.tolist(),
            "A": A,
            "b": tied(rng, len(A), most=2 * most) * int(rng.random() < 0.7),
        }

    terms = [term("squares", _weight(rng, count, share * constant), rng.integers(1, 5)) for share in (2, 0, 1)]
    kinds = rng.choice(["abs", "abs", "pos", "at_most"], rng.integers(1, 3))
    return terms + [term(kind, _weight(rng, count, constant), rng.integers(1, 3)) for kind in kinds]


def _positive_domain(rng, count):
    """It starts at 0, where the Hessian may be singular, or else just after."""
    if rng.random() < 0.5:
        return draw_domain(rng, count, 0)
    lo, hi = [Fraction(1, int(rng.choice([1, 3, 16])))] * count, rng.choice([2, 4, 64], count).tolist()
    return pt.Box(lo, hi), np.eye(count + 1, count, -1, dtype=int).astype(object), lo, hi


def weighted_model(rng, constant=0.3):
    count = int(rng.choice([1, 2, 2, 2, 3]))
    terms, (domain, *geometry) = _terms(rng, count, constant), _positive_domain(rng, count)
    return lambda **options: modelled(terms, **options), domain, _oracle_model(terms, *geometry)


def homogeneous_model(rng):
    """Scaling α changes nothing, so boundaries are cones. In a plane they are lines, whose slopes are algebraic."""
    return weighted_model(rng, constant=0)


def weighted_program(rng):
    """Some slopes of the Hessian are indefinite, and α may move the constraints out of reach."""
    size, count, rows = int(rng.integers(1, 4)), int(rng.choice([1, 2, 2, 2, 3])), int(rng.integers(1, 6))
    domain, alphas, lo, hi = _positive_domain(rng, count)
    lift = np.vstack([np.eye(1, len(alphas), dtype=int), alphas.T])
    roots = [
        tied(rng, size, int(rng.integers(k == 1, size + 2)), most=int(rng.integers(1, 3))) for k in range(count + 1)
    ]
    layers = np.array([root @ root.T for root in roots])
    if rng.random() < 0.3:  # the first weight also takes one term away, just by the end of its range
        reach = max((lift @ [1, *corner])[1] for corner in product(*zip(lo, hi, strict=True)))
        layers[:2] = layers[0] * reach, layers[1] - layers[0]
    costs = tied(rng, size, 1 + count, most=4) * (rng.random(1 + count) < 0.7)
    G, ties = with_repeats(rng, tied(rng, rows + 1, size + 1 + count, most=1)), int(rng.random() < 0.2)
    G[:, size] += int(rng.integers(3))
    G[:, size + 1 :] *= int(rng.random() < 0.5)
    G, E = G[:rows], G[rows : rows + ties]
    data = {"P_alpha": layers[1:], "q_alpha": costs[:, 1:], "h_alpha": G[:, size + 1 :]}
    if ties:
        data |= {"E": E[:, :size], "f": E[:, size], "f_alpha": E[:, size + 1 :]}
    both, slopes = np.vstack([G, E]), [(0 * lift[0], None)] * rows + [(None, None)] * ties

    def model(t):
        Q = np.tensordot(lift @ _one_and(t, lo, hi), layers, 1)
        return Model(Q, costs @ lift, -both[:, :size], -both[:, size:] @ lift, slopes, lo, hi)

    return lambda **options: pt.QP(layers[0], costs[:, 0], G[:, :size], G[:, size], **data, **options), domain, model


RATIONAL_FAMILIES = {family.__name__: family for family in (weighted_model, homogeneous_model, weighted_program)}


def compare_rational(family, seed):
    """Trace one instance, and raise `AssertionError` unless all agree. Returns the kind of outcome."""
    rng = np.random.default_rng(seed)
    problem, domain, model = RATIONAL_FAMILIES[family](rng)
    try:
        return _compare(pt.trace(problem(), domain), model, 0, rng)
    except NotUniqueError:
        pass
    except pt.InputError as error:
        return _compare_refusal(error, model)
    try:
        part = pt.trace(problem(min_norm=True), domain)
    except pt.InputError as error:
        return _compare_refusal(error, model)
    _compare(part, model, Fraction(1, 2**120), rng)
    # Regions are formulas for the least norm, and there may be a choice on just a part of one.
    with pytest.raises(NotUniqueError):
        pt.trace(problem(), domain, exact=True)
    return "chosen"


def _compare_refusal(error, model):
    """Whether a program is infeasible or unbounded is the same for each Hessian from inside the domain."""
    expected = truth(model(None))
    assert expected in ("infeasible", "unbounded") and expected in str(error), (error, expected)
    return expected


def _compare_section(part, rng):
    """A plane through a box can be verified. Regions that are adjacent in it are so in the box."""
    lo, hi, axis = part.frame.lo.copy(), part.frame.hi.copy(), rng.integers(3)
    lo[axis] = hi[axis] = lo[axis] + (hi[axis] - lo[axis]) * Fraction(int(rng.integers(1, 1009)), 1009) ** 2
    try:
        plane = pt.trace(part.problem, pt.Box(lo, hi))
    except NowhereFeasibleError:
        assert part.geometry.wall_count
        return
    regions = [part.locate(region.exact_point) for region in plane]
    assert plane.verify() and len(set(regions)) == len(regions)
    assert all(regions[other] in part.regions[regions[one.index]].neighbors for one in plane for other in one.neighbors)


def _compare(part, model, ridge, rng):
    exactly = pt.trace(part.problem, part.domain, exact=True)
    assert part.complexity() == exactly.complexity() and part.geometry.wall_count == exactly.geometry.wall_count
    assert part.dimension > 2 or (part.verify() and exactly.verify())
    assert sorted(part.locate(region.exact_point) for region in exactly) == list(range(len(part)))
    lo, hi = part.frame.lo, part.frame.hi
    if part.dimension == 3:
        _compare_section(part, rng)
    points = [part.geometry.interior(region.index) for region in part]
    points += list(lo + (hi - lo) * rng.integers(1, 1009, (4, len(lo))).astype(object) ** 2 / 1009**2)
    for t in points:
        there = model(t)
        there = there._replace(Q=there.Q + np.eye(len(there.Q), dtype=object) * ridge)
        if not part.geometry.covers(t[None])[0]:
            with pytest.raises(AssertionError, match="no pattern is optimal"):
                minimiser(there, t)
            continue
        true = minimiser(there, t)
        formula = part.regions[np.ravel(part.locate(t=t))[0]].formula()(t)
        assert ridge or formula == list(true)
        promised = 1e-9 * float(max(abs(true))) + 2.0**-50 * bool(ridge)
        assert abs(np.ravel(part.theta(t=t)) - true.astype(float)).max() <= promised
    return "traced"
