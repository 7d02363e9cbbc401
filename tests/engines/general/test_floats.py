"""The float steps of general programs take what has no tie, and agree with the exact step."""

import pickle

import cvxpy as cp
import numpy as np
import pytest

import pathtrace as pt
from pathtrace.certify.shadow import Disagreement, shadowed
from pathtrace.engines.general import floats, following
from pathtrace.programs.active_sets import ActiveLaw
from tests.oracle.thresholds import as_if_large

PLANE, LINE = pt.Box(-1, 1), pt.Segment((-1, -0.9), (0.9, 1))


def draw(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def program(curvatures, G, room=1.0, **more):
    h = np.random.default_rng(0).uniform(1, 2, len(G)) * room
    slopes = {"q_alpha": 4 * draw(len(curvatures), 2), "h_alpha": draw(len(G), 2, seed=1) / 2}
    return pt.QP(np.diag(curvatures), draw(len(curvatures)), G, h, **slopes, **more)


BOUNDED = np.vstack([draw(5, 3), np.eye(3), -np.eye(3)])
SPARSE = np.vstack([draw(7, 4) * (draw(7, 4, seed=1) > 0.2), np.eye(4)])
GENERIC = {
    "definite": program([1, 2, 3], BOUNDED),
    "semidefinite": program([1, 0, 0], BOUNDED),
    "linear": program([0, 0, 0], BOUNDED),
    "walls": program([1, 2, 3], BOUNDED, room=0.3),
    "sparse": program([1, 2, 3, 4], SPARSE, room=0.4),
    "equality": program([1, 0, 3], BOUNDED, E=[[1, 2, 3]], f=[0.1]),
    "badly scaled": pt.QP(
        **{
            name: value * (10.0 ** np.linspace(-90, 90, 11)).reshape(-1, *[1] * (value.ndim - 1))
            if name in ("G", "h", "h_alpha")
            else value
            for name, value in program([1, 0, 3], BOUNDED).arguments.items()
        }
    ),
}


def assert_as_exact(problem, domain):
    with shadowed(), as_if_large():
        part = pt.trace(problem, domain)
        points = [region.exact_point for region in part]
        assert [part.locate(point) for point in points] == list(range(len(part)))
        thetas = [part.theta(point) for point in points]
    exact = pt.trace(problem, domain, exact=True)
    assert part.complexity() == exact.complexity() and part.verify()
    assert np.allclose(thetas, [exact.theta(point) for point in points], rtol=1e-9, atol=0)
    return part


@pytest.mark.parametrize("domain", [PLANE, LINE])
@pytest.mark.parametrize("name", GENERIC)
def test_a_program_without_ties_takes_no_exact_step(name, domain):
    """On a line, the exact step proves the one wall at which it may stop."""
    part = assert_as_exact(GENERIC[name], domain)
    assert len(part) > 2 and part.fallbacks <= (part.dimension == 1 and part.geometry.wall_count > 0)


def test_rows_that_depend_on_each_other_by_their_values_need_no_exact_law(monkeypatch):
    G = draw(4, 4)
    problem = program([1, 2, 3, 4], np.vstack([G, -G]), room=0.2)
    part = assert_as_exact(problem, PLANE)
    assert part.fallbacks == 0 and part.geometry.wall_count


def test_rows_that_nearly_depend_on_each_other_are_not_taken_to():
    G = np.array([[1, 1, 1], [-1, -1, -1 + 2.0**-53]])
    part = assert_as_exact(program([1, 2, 3], G, room=0.01), PLANE)
    assert part.fallbacks and not part.geometry.wall_count


def test_shared_hyperplanes_are_known_without_exact_laws(monkeypatch):
    """Each of three separate bounds has one hyperplane, however the other two stand."""
    problem, laws = program([1, 2, 3], np.eye(3), room=0.1), []
    solve = ActiveLaw.__init__
    monkeypatch.setattr(
        ActiveLaw, "__init__", lambda law, sets, states: laws.append(states) or solve(law, sets, states)
    )
    pt.trace(problem, pt.Box(-9, 9))
    seeding = len(laws)
    monkeypatch.setattr(floats.FloatCells, "footprints", lambda _, cells, slacks: (cells, slacks < 0))
    counts = pt.trace(problem, pt.Box(-9, 9)).complexity()
    assert (counts.M_path, counts.T_path) == (3, 7) and len(laws) > 2 * seeding


def machine(costs):
    y = np.repeat([1.0, -1.0], [7, 5])
    X, w = draw(12, 2) + y[:, None] / 2, cp.Variable(2)
    hinge = cp.pos(1 - cp.multiply(y, X @ w))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + costs[0] * cp.sum(hinge[:7]) + costs[1] * cp.sum(hinge[7:])))


@pytest.mark.parametrize("domain", [pt.Box(0.01, 9), pt.Segment((0.01, 0.02), (9, 7))])
def test_formulas_are_told_apart_by_floats(domain):
    part = assert_as_exact(pt.from_cvxpy(machine(cp.Parameter(2, nonneg=True))), domain)
    assert len(part) > 9 and part.fallbacks == 0


def test_cells_that_share_a_formula_are_one_region():
    """The second variable is hidden, and changes its law where θ does not."""
    x, alpha = cp.Variable(), cp.Parameter(2)
    hidden = cp.Variable()
    model = cp.Problem(cp.Minimize(cp.square(x - alpha[0]) + cp.square(hidden - alpha[1])), [x >= 0.1, hidden >= 0.4])
    for domain, cells in (PLANE, 4), (LINE, 3):
        part = assert_as_exact(pt.from_cvxpy(model, variables=[x]), domain)
        assert (len(part), part.geometry.cell_count, part.fallbacks) == (2, cells, 0)
        assert len(pt.trace(part.problem, domain, max_regions=2)) == 2


def test_a_frontier_with_a_tie_at_its_start(tmp_path):
    """Four shares of a quarter use up the budget, so one bound more is tight than there are assets."""
    size = 60
    returns = draw(200, size) / 100 + draw(200, 1) / 100
    G, h = np.vstack([-np.eye(size), np.eye(size)]), np.repeat([0, 0.25], size)
    options = {"q_alpha": -returns.mean(axis=0)[:, None], "E": np.ones((1, size)), "f": [1]}
    part = pt.trace(pt.QP(np.cov(returns.T), np.zeros(size), G, h, **options), pt.Segment(100, 0))
    assert not part.geometry.laws.are_quick and 0 < part.fallbacks < part.steps / 4
    part.save(tmp_path / "frontier")
    loaded, t = pt.load(tmp_path / "frontier"), np.append(part.knots, 1) - 1e-6
    assert np.allclose(loaded.knots, part.knots, rtol=1e-9, atol=0)
    assert np.array_equal(loaded.theta(t=t), part.theta(t=t))
    assert np.allclose(part.theta(t=t[-1]), part.problem.solve(part.domain.at(t[-1])), rtol=1e-9, atol=0)


def test_a_partition_whose_walls_were_never_worked_out_pickles():
    assert pickle.loads(pickle.dumps(pt.trace(GENERIC["walls"], PLANE))).verify()


def test_a_path_stops_at_its_budget_and_gives_the_part_before():
    whole = pt.trace(GENERIC["definite"], LINE)
    with pytest.raises(pt.BudgetError) as caught:
        pt.trace(GENERIC["definite"], LINE, max_regions=2)
    assert len(whole) > 3 and len(caught.value.partition) == 2


def test_shadow_mode_catches_a_false_knot(monkeypatch):
    follow = following.FloatLine.follow

    def shifted(line, states):
        return (leg._replace(knots=leg.knots.over(1 + 1e-9)) for leg in follow(line, states))

    monkeypatch.setattr(following.FloatLine, "follow", shifted)
    with shadowed(), pytest.raises(Disagreement):
        pt.trace(GENERIC["definite"], LINE)


@pytest.mark.parametrize(("name", "jumps"), [("definite", False), ("semidefinite", True), ("linear", True)])
def test_floats_find_the_jumps_of_a_path(name, jumps):
    expected = pt.trace(GENERIC[name], LINE).geometry.jumps
    with as_if_large():
        assert pt.trace(GENERIC[name], LINE).geometry.jumps == expected
    assert bool(expected) == jumps


def test_knots_that_crowd_at_either_end_are_told_apart():
    problem = GENERIC["definite"]
    for ends in [(1e15, 1e15), (0, 0)], [(0, 0), (1e15, 1e15)]:
        only_costs = pt.QP(**problem.arguments | {"h_alpha": None})
        part = pt.trace(only_costs, pt.Segment(*ends))
        assert len(part) > 2 and part.fallbacks == 0 and part.verify()


LIMITS = {
    "sizes": lambda x, a: (0, [cp.abs(x) <= 1, cp.abs(x[0] - 3 * x[1]) <= 2.3 + a[0] / 8]),
    "largest": lambda x, a: (0, [cp.norm_inf(x - 0.1) <= 1, cp.max(x[:2]) <= 0.7]),
    "nested": lambda x, a: (0, [cp.pos(cp.abs(x) - 0.3) <= 1]),
    "tube": lambda x, a: (cp.sum(cp.pos(cp.abs(draw(4, 3) @ x - draw(4)) - 0.3)), []),
}


@pytest.mark.parametrize("name", LIMITS)
def test_variables_that_cvxpy_adds_at_no_cost_make_no_ties(name):
    x, alpha = cp.Variable(3), cp.Parameter(2)
    cost, limits = LIMITS[name](x, alpha)
    problem = pt.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(x - 3 * draw(3, 2) @ alpha) + cost), limits))
    part = assert_as_exact(problem, PLANE)
    _, earlier = problem.known_arguments()
    with_them = pt.trace(type(problem)(**earlier), PLANE)
    assert part.complexity() == with_them.complexity() and part.fallbacks == 0 < with_them.fallbacks
