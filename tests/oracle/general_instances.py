"""Small general programs in tied integers, and their comparison with the oracle."""

from fractions import Fraction

import numpy as np

import pathtrace as pt
from tests.oracle.conditions import exact
from tests.oracle.general import Model, minimiser, truth
from tests.oracle.instances import Instance
from tests.oracle.pointwise import answers_at
from tests.oracle.truth import brute_force


def tied(rng, *shape, most=2):
    return rng.integers(-most, most + 1, shape).astype(object)


def with_repeats(rng, matrix):
    """Often, one row becomes a multiple of another, or the sum of two."""
    if len(matrix) > 1 and rng.random() < 0.4:
        first, second, third = rng.integers(len(matrix), size=3)
        matrix[first] = matrix[second] * int(rng.choice([-1, 1, 2])) + matrix[third] * int(rng.integers(2))
    return matrix


def draw_domain(rng, size, least):
    """A domain, the rows that give α from (1, t), and the ends of t."""
    shape = rng.choice(["segment", "slice", "box"] if size <= 3 else ["segment", "slice"])
    if shape == "box":
        lo, hi = rng.integers(least, 1, size).tolist(), rng.integers(1, 7, size).tolist()
        return pt.Box(lo, hi), np.eye(size + 1, size, -1, dtype=int).astype(object), lo, hi
    while True:
        count = 1 if shape == "segment" else min(2, size)
        origin, directions = rng.integers(least, 2, size), rng.integers(least // 2, 3, (count, size))
        if np.linalg.matrix_rank(directions) == count:
            break
    if shape == "slice":
        return (
            pt.Slice(origin, directions, 0, 4),
            np.vstack([origin, directions]).astype(object),
            [0] * count,
            [4] * count,
        )
    start, end = rng.permutation([origin, origin + 4 * directions[0]])
    return pt.Segment(start, end), np.array([start, end - start]).astype(object), [0], [1]


def fused_lasso(rng, **options):
    size, rows = int(rng.integers(2, 5)), int(rng.integers(1, 5))
    A = np.eye(size, dtype=int).astype(object)
    if rng.random() < 0.6:
        A = with_repeats(rng, tied(rng, size, int(rng.integers(1, 6)))).T
    b, D, shares = tied(rng, len(A), most=5), with_repeats(rng, tied(rng, rows, size, most=1)), None
    if rng.random() < 0.2:
        shares = np.append(1, rng.integers(0, 3, len(A) - 1)).astype(object)
    blocks = rng.integers(3, size=rows) if rng.random() < 0.4 else None
    places = np.arange(rows) if blocks is None else np.unique(blocks, return_inverse=True)[1]
    domain, alphas, lo, hi = draw_domain(rng, places.max() + 1, 0)
    weighted, w = A.T * (1 if shares is None else shares), alphas[:, places].T
    c = np.outer(-weighted @ b, np.eye(1, len(alphas), dtype=int))
    model = Model(weighted @ A, c, D, 0 * w, [(row, -row) for row in w], lo, hi)
    return pt.FusedLasso(A, b, D=D, blocks=blocks, sample_weight=shares, **options), domain, model


def _program(rng, rank, scales=None, **options):
    size, count, rows = int(rng.integers(1, 4)), int(rng.integers(1, 4)), int(rng.integers(1, 6))
    root, ties = tied(rng, size, rank(size)), int(rng.choice([0, 0, 0, 1, 2]))
    costs, G = tied(rng, size, 1 + count), with_repeats(rng, tied(rng, rows, size + 1 + count, most=1))
    E = with_repeats(rng, tied(rng, ties, size + 1 + count, most=1))
    G[:, size] += int(rng.integers(3))
    G[:, size + 1 :] *= int(rng.random() < 0.7)
    if rng.random() < 0.3:  # costs that a constraint or the curvature balances exactly
        costs = np.outer(G[0, :size], tied(rng, 1 + count)) + root @ tied(rng, root.shape[1], 1 + count)
    domain, alphas, lo, hi = draw_domain(rng, count, -3)
    if scales is not None:
        G, E = G * rng.choice(scales, (rows, 1)), E * rng.choice(scales, (ties, 1))
    data = {"q_alpha": costs[:, 1:], "h_alpha": G[:, size + 1 :]}
    if ties:
        data |= {"E": E[:, :size], "f": E[:, size], "f_alpha": E[:, size + 1 :]}
    lift, both = np.vstack([np.eye(1, len(alphas), dtype=int), alphas.T]), np.vstack([G, E])
    slopes = [(0 * lift[0], None)] * rows + [(None, None)] * ties
    model = Model(root @ root.T, costs @ lift, -both[:, :size], -both[:, size:] @ lift, slopes, lo, hi)
    return pt.QP(model.Q, costs[:, 0], G[:, :size], G[:, size], **data, **options), domain, model


def quadratic_program(rng):
    return _program(rng, lambda size: size + 1)


def singular_program(rng):
    return _program(rng, lambda size: int(rng.integers(size)))


def scaled_program(rng):
    """Its rows are multiplied by numbers from 10⁻⁴⁰⁰ to 10⁴⁰⁰, which changes nothing."""
    scales = [Fraction(base) ** power for base in (2, 10) for power in (-400, -40, -9, 0, 9, 40, 400)]
    return _program(rng, lambda size: int(rng.integers(size + 2)), np.array(scales, dtype=object))


def _least_norm_model(rng):
    if rng.random() < 0.4:
        return fused_lasso(rng, min_norm=True)
    problem, domain, model = _program(rng, lambda size: int(rng.integers(size)), min_norm=True)
    if rng.random() < 0.3:
        return problem, domain, model
    # Costs that the rows balance leave the program bounded, and often with many minimisers.
    arguments, rows = dict(problem.arguments), problem.pattern_size
    pulls = rng.integers(2, size=rows) * (rng.random(rows) < 0.5)
    slopes = model.Q @ tied(rng, len(model.Q), problem.alpha_size)
    arguments |= {"q": pulls @ model.D[:rows], "q_alpha": slopes}
    problem = pt.QP(**arguments)
    c = np.column_stack([arguments["q"], slopes]) @ _lift(domain, problem, model)
    return problem, domain, model._replace(c=c)


def _lift(domain, problem, model):
    """From (1, t) to (1, α)."""
    corners = np.eye(len(model.lo) + 1, len(model.lo), -1)
    origin, *ends = (np.broadcast_to(domain.at(t.squeeze()), problem.alpha_size).astype(int) for t in corners)
    alphas = np.column_stack([origin, *(end - origin for end in ends)])
    return np.vstack([np.eye(1, len(corners), dtype=int), alphas]).astype(object)


def _compare_least_norm_program(rng):
    """θ against brute force with a ridge of 2^-75. Without the option, only the choice of θ may be refused."""
    problem, domain, model = _least_norm_model(rng)
    expected = truth(model)
    try:
        part = pt.trace(problem, domain)
    except pt.InputError as error:
        assert expected in ("infeasible", "unbounded") and expected in str(error), (error, expected)
        return expected
    assert expected not in ("infeasible", "unbounded"), expected
    assert expected == "not unique" or sorted(_signs(part, model)) == sorted(expected.regions)
    ridged = model._replace(Q=model.Q + np.eye(len(model.Q), dtype=object) * Fraction(1, 2**75))
    for region in part:
        t = part.geometry.interior(region.index)
        true = list(map(float, minimiser(ridged, t)))
        for theta in part.theta(t=t), problem.solve(region.exact_point):
            assert np.allclose(theta, true, rtol=1e-9, atol=2.0**-50)
    _assert_as_exact(part)
    return "chosen" if expected == "not unique" else "traced"


def _compare_sparse_program(rng):
    """It is too large for the oracle, so the exact step and the verifier judge it. Some rows are not tied at all."""
    size, count, rows = int(rng.integers(2, 6)), int(rng.integers(1, 4)), int(rng.integers(3, 9))
    most = int(rng.choice([2, 1000]))

    def sparse(*shape):
        return tied(rng, *shape, most=most) * (rng.random(shape) < 0.45)

    bounds = np.vstack([np.eye(size, dtype=int), -np.eye(size, dtype=int)])
    G, h = np.vstack([sparse(rows, size), bounds]), rng.integers(0, 3 * most, rows + 2 * size)
    P = np.diag(rng.integers(rng.integers(2), 4, size) * (rng.random() < 0.8))
    slopes = {"q_alpha": sparse(size, count), "h_alpha": np.vstack([sparse(rows, count), np.zeros((2 * size, count))])}
    problem = pt.QP(P, sparse(size), G, h, **slopes, min_norm=True)
    try:
        part = pt.trace(problem, draw_domain(rng, count, -3)[0])
    except pt.InputError as error:
        assert "infeasible" in str(error)
        return "infeasible"
    _assert_as_exact(part)
    return "traced"


def _assert_as_exact(part):
    exactly = pt.trace(part.problem, part.domain, exact=True)
    assert part.complexity() == exactly.complexity() and part.verify()
    assert [region.signs for region in part] == [region.signs for region in exactly]
    assert [part.locate(region.exact_point) for region in exactly] == list(range(len(part)))


def _signs(part, model):
    return [region.signs + (0,) * (len(model.D) - len(region.signs)) for region in part]


def _compare_least_norm(rng):
    """θ against the oracle's elastic net at a ridge of 2^-75, which is nearer to the limit than floats can tell."""
    size = int(rng.integers(2, 5))
    A = with_repeats(rng, with_repeats(rng, tied(rng, size, int(rng.integers(1, 5)), most=1))).T
    arguments = {"A": A.tolist(), "b": tied(rng, len(A), most=4).tolist(), "intercept": bool(rng.integers(2))}
    arguments |= {"positive": rng.random() < 0.3, "l1_weights": rng.choice([0, 1, 1, 1, 1, 1, 2], size).tolist()}
    part, ridge = pt.trace(pt.ElasticNet(**arguments, min_norm=True), pt.Segment((4, 0), (0, 0))), Fraction(1, 2**75)
    expected = brute_force(Instance("elastic_net", arguments, "Segment", ([4, ridge], [0, ridge])))
    for region in part:
        alpha = region.exact_point[0], ridge
        pattern = next(pattern for pattern in expected.patterns if expected.holds(pattern, alpha))
        true = answers_at(
            arguments | {"A_val": arguments["A"], "b_val": arguments["b"]}, expected, pattern, exact(alpha)
        )
        for theta in part.theta(region.exact_point), part.problem.solve(region.exact_point):
            assert np.allclose(theta, list(map(float, true["theta"])), rtol=1e-9, atol=2.0**-55)
    assert part.verify()
    return "traced"


_MODELS = {family.__name__: family for family in (fused_lasso, quadratic_program, singular_program, scaled_program)}
_OTHERS = {
    "least_norm": _compare_least_norm,
    "least_norm_program": _compare_least_norm_program,
    "sparse_program": _compare_sparse_program,
}
GENERAL_FAMILIES = [*_MODELS, *_OTHERS]


def compare_general(family, seed):
    """Trace one instance, and raise `AssertionError` unless all agrees with the oracle. Returns the kind of outcome."""
    rng = np.random.default_rng(seed)
    if family in _OTHERS:
        return _OTHERS[family](rng)
    return compare_with_model(*_MODELS[family](rng), exact=seed % 4 == 0)


def compare_with_model(problem, domain, model, exact):
    expected = truth(model)
    try:
        part = pt.trace(problem, domain, exact=exact)
    except pt.InputError as error:
        # A program may be unbounded in one place and not unique in another, and either may be met first.
        causes = (expected, "not unique") if expected == "unbounded" else (expected,)
        assert isinstance(expected, str) and any(cause in str(error) for cause in causes), (error, expected)
        return expected
    assert not isinstance(expected, str), expected
    signs = _signs(part, model)
    assert sorted(signs) == sorted(expected.regions)
    assert {frozenset([signs[region.index], signs[k]]) for region in part for k in region.neighbors} == expected.pairs
    assert (part.complexity().M_path, part.geometry.wall_count) == (len(expected.hyperplanes), expected.walls)
    corners = np.eye(part.dimension + 1, part.dimension, -1, dtype=int).tolist()
    for region in part:
        law, formula = np.array(expected.regions[signs[region.index]]), region.formula()
        assert all(formula(t) == list(law @ [Fraction(1), *t]) for t in corners)
        assert part.locate(region.exact_point) == region.index
    assert part.verify()
    return "traced"
