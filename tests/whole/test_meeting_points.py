"""Each kind of problem, on each kind of domain, with each query, loss, rule and file.

Every combination gives an answer that agrees with an independent one, or else the error that `REFUSALS` says is true of
it. A new kind of problem is a function in kinds.py, and a new feature is a function here. The quick tier takes a third
of the cheap combinations and one in 18 of the others, spread over problems and domains. The slow tier has the rest.
"""

import pickle
import runpy
from functools import cache, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.experiments import uniform_gap
from pathtrace.plotting.style import new_figure
from tests.whole import kinds
from tests.whole.kinds import KINDS, NETS, PROGRAMS, box_qp, group_lasso

DOMAINS = {
    "box": pt.Box(0.125, (2, 1)),
    "held box": pt.Box((0.125, 0), (2, 0)),
    "segment": pt.Segment((2, 1), (0.125, 0.25)),
    "slice": pt.Slice((0.125, 0.25), [[1, 0.5], [0, 1]], 0, (2, 1)),
}
LOSSES = "squared", "absolute", "hinge", "zero-one", "objective"


class Meeting(NamedTuple):
    """Two instances of a kind, their partitions, a grid of feasible alphas, and Clarabel's answers at a few."""

    kind: object
    domain: object
    stated: list
    parts: list
    grid: np.ndarray
    answers: dict


@cache
def meeting(kind, name):
    domain, stated = DOMAINS[name], [kind(np.random.default_rng([seed, 1])) for seed in range(2)]
    parts = [pt.trace(one.problem, domain) for one in stated]
    lo, hi = (end.astype(float) for end in (parts[0].frame.lo, parts[0].frame.hi))
    grid = domain.at(np.random.default_rng(0).uniform(lo, hi, (60, len(lo))))
    answers = {tuple(alpha): stated[0].solve(alpha) for alpha in grid[:5]}
    return Meeting(kind, domain, stated, parts, grid[grid @ [7, 1] < 9.1] if kind in PROGRAMS else grid, answers)


def close(expected):
    return pytest.approx(expected, abs=2e-4)


def feasible(met):
    return [(alpha, *answer) for alpha, answer in met.answers.items() if answer]


def queries(met, folder):
    part, problem = met.parts[0], met.stated[0].problem
    for alpha, theta, intercept, objective in feasible(met):
        assert part.theta(alpha) == close(theta) and problem.solve(alpha) == close(theta)
        assert part.intercept(alpha) == close(intercept) and part.objective(alpha) == close(
            -objective if met.kind is box_qp else objective
        )
        assert part.predict(np.eye(len(theta)), alpha) == close(theta + intercept)
    for alpha in (alpha for alpha, answer in met.answers.items() if not answer):
        for ask in (part.theta, part.locate, problem.solve):
            with pytest.raises(pt.InputError, match="infeasible"):
                ask(alpha)
    assert [part.locate(region.point) for region in part] == list(range(len(part)))
    with pytest.raises(pt.InputError, match="outside"):
        part.theta((0.12, 0.25))


def formulas(met, folder):
    part = met.parts[0]
    for alpha, theta, *_ in feasible(met):
        t = part.frame.place(alpha, None)[0].exact(0)
        assert list(map(float, part.regions[part.locate(alpha)].formula()(t))) == close(theta)


def losses(met, folder):
    for (alpha, theta, intercept, _), name in product(feasible(met), LOSSES[:3]):
        found = met.parts[0].loss(alpha, loss=name), met.parts[0].problem.loss(alpha, name, clip=0.5)
        expected = met.stated[0].loss(name, theta, intercept)
        assert found == pytest.approx((expected, min(expected, 0.5)), abs=2e-3)


def counts(met, folder):
    part = met.parts[0]
    found = [pt.count(part.problem, met.domain, checkpoint=folder / "count.json") for _ in ("counted", "resumed")]
    assert found == [part.complexity()] * 2 and part.verify()


def surveys(met, folder):
    for _ in ("traced", "resumed"):
        result = pt.survey(lambda d, rng: met.stated[0].problem, 3, 1, met.domain, path=folder / "rows.csv")
        [line], part = result.summary.to_dict("records"), met.parts[0]
        assert (line["T_path_max"], line["pdim_measured"]) == (len(part), part.bound().pdim)
        assert all(line[f"{name}_max"] <= (line[f"{name}_sharp"] or np.inf) for name in ("T_path", "M_path"))


def files(met, folder):
    met.parts[0].save(folder / "part")
    for part in (pt.load(folder / "part"), pickle.loads(pickle.dumps(met.parts[0]))):
        assert [region.signs for region in part] == [region.signs for region in met.parts[0]]
        assert all(part.theta(alpha) == close(theta) for alpha, theta, *_ in feasible(met))


def exports(met, folder):
    met.parts[0].export(folder / "law.py")
    solve = runpy.run_path(folder / "law.py")["theta"]
    assert all(solve(alpha) == close(theta) for alpha, theta, *_ in feasible(met))
    for alpha in [(0.12, 0.25), *(alpha for alpha, answer in met.answers.items() if not answer)]:
        with pytest.raises(ValueError, match=r"outside|infeasible"):
            solve(alpha)


def selection(met, folder):
    part = met.parts[0]
    chosen, sample = part.select("aic", sigma=0.5), part.problem.sample

    def criterion(alpha):
        fitted = part.predict(np.eye(sample.size) if sample.A is None else sample.A, alpha)
        weights = np.ones(len(sample.b)) if sample.sample_weight is None else sample.sample_weight
        return (sample.b - fitted) ** 2 @ weights / 0.25 + 2 * part.df(alpha)

    assert chosen.value == pytest.approx(criterion(chosen.alpha)) and chosen.value <= criterion(met.grid).min() + 1e-9


def overlays(met, folder):
    cells = set(map(tuple, pt.overlay(met.parts).cells.tolist()))
    assert set(zip(*(part.locate(met.grid).tolist() for part in met.parts), strict=True)) <= cells


def guarantee(met, folder):
    """With one draw of signs, the Rademacher average is a supremum that a grid can check."""
    found, signs = uniform_gap(met.parts, H=2, draws=1), np.random.default_rng(0).choice([-1.0, 1.0], 2)
    seen = signs @ (np.minimum(by_hand(met, "squared", met.grid), 2) - 1) / 2
    assert seen.max() <= found.rademacher <= 1


def plots(met, folder):
    display = met.parts[0].plot(new_figure(2, 2).add_subplot(), color="support")
    display.figure.draw_without_rendering()
    assert display.ax.has_data()


def by_hand(met, loss, alphas):
    """Each instance's loss at each alpha. `queries` holds θ and the objective against Clarabel."""
    if loss == "objective":
        return np.array([part.objective(alphas) for part in met.parts])
    pairs = zip(met.stated, met.parts, strict=True)
    return np.array([one.loss(loss, part.theta(alphas), part.intercept(alphas)) for one, part in pairs])


def tuning(loss, rule, clip, met, folder):
    found = pt.tune(met.parts, loss=loss, clip=clip, rule=rule, tol=1e-4, budget=30_000)
    best, on_grid = found.minimum or found, np.minimum(by_hand(met, loss, met.grid), clip or np.inf).mean(axis=0)
    slack = 2e-4 * abs(on_grid.min()) + 1e-12
    assert found.lower_bound <= min(best.loss, on_grid.min() + 1e-9)
    assert best.loss <= on_grid.min() + slack or not best.converged
    own = [part.loss(found.alpha, loss=loss, clip=clip) for part in met.parts]
    assert found.loss == pytest.approx(np.mean(own), abs=1e-7)
    if loss != "zero-one":  # which rounding θ can change, as its best alpha may lie beside a jump
        assert own == pytest.approx(np.minimum(by_hand(met, loss, found.alpha), clip or np.inf), abs=1e-7)
    if met.kind is kinds.walled_program:
        assert met.parts[0].problem.solve(found.alpha) == close(met.parts[0].theta(found.alpha))
    if rule == "1se":
        level = best.loss + found.standard_error
        assert found.loss <= level + 1e-9 and found.alpha.sum() >= best.alpha.sum()
        is_heavier = met.grid.sum(axis=1) > found.alpha.sum() + 1e-6
        assert met.parts[0].dimension > 1 or found.numerical or (on_grid[is_heavier] > level - 1e-9).all()


CHEAP = {one.__name__: one for one in (queries, formulas, losses, files, exports, selection)}
COSTLY = {one.__name__: one for one in (counts, surveys, overlays, guarantee, plots)}
for loss, rule, clip in product(LOSSES, ("min", "1se"), (None, 0.75)):
    COSTLY[f"tune {loss} {rule}" + " clipped" * bool(clip)] = partial(tuning, loss, rule, clip)
FEATURES = CHEAP | COSTLY

# The first row that applies is the error: its words, and the kinds, domains and features that it is true of.
ANY = None
WEIGHTED, CURVED = [kinds.weighted_model, kinds.modelled_net, kinds.weighted_program], ["box", "segment", "slice"]
REFUSALS = [
    ("plane is traced over a Box", NETS, ["slice"], ANY),
    ("no validation data|takes problems with validation data", [box_qp], ANY, ["losses", "guarantee", "tune"]),
    ("numerical|exact|has no|needs a θ that is affine", [group_lasso], ANY, ["formulas", "counts", "surveys"]),
    ("numerical|exact|needs a θ that is affine", [group_lasso], ANY, ["exports", "overlays", "guarantee"]),
    ("needs a θ that is affine", NETS, ["box", "segment"], ["exports"]),
    (
        "are for the elastic net and the fused lasso",
        [box_qp, *PROGRAMS, *kinds.MODELS, group_lasso],
        ANY,
        ["selection"],
    ),
    ("needs a θ that is affine", WEIGHTED, CURVED, ["exports"]),
    ("only paths can be overlaid", [kinds.weighted_model, kinds.weighted_program], ["box"], ["overlays"]),
    ("only paths can be overlaid", WEIGHTED, ["slice"], ["overlays"]),
    ("minimised along a path", ANY, ["box", "slice"], ["selection"]),
    ("feasible on the whole domain", PROGRAMS, ANY, ["guarantee"]),
    ("needs a path along which all weights fall or rise, or a box", ANY, ["slice"], ["1se"]),
    ("rule needs a validation loss", WEIGHTED, CURVED, ["objective 1se"]),
    ("a minimum of terms that alpha weighs", [kinds.weighted_program], CURVED, ["objective"]),
]


def refusal(kind, domain, feature):
    for words, some_kinds, domains, features in REFUSALS:
        is_asked = features is ANY or any(set(one.split()) <= set(feature.split()) for one in features)
        if is_asked and kind in (some_kinds or KINDS) and domain in (domains or DOMAINS):
            return words
    return None


def combinations():
    for (i, kind), (j, domain), (k, feature) in product(enumerate(KINDS), enumerate(DOMAINS), enumerate(FEATURES)):
        is_long = kind is group_lasso and feature.startswith("tune") and domain in ("box", "slice")
        is_quick = (i + j + k) % 3 == 0 if feature in CHEAP else (i + 3 * j + k) % 18 == 0 and not is_long
        marks = [] if is_quick else pytest.mark.slow
        yield pytest.param(kind, domain, feature, id=f"{kind.__name__}, {domain}, {feature}", marks=marks)


@pytest.mark.filterwarnings("ignore:tune has not converged", "ignore:Solution may be inaccurate")
@pytest.mark.parametrize(("kind", "domain", "feature"), list(combinations()))
def test_an_answer_that_agrees_or_an_error_that_is_true(kind, domain, feature, tmp_path):
    if words := refusal(kind, domain, feature):
        with pytest.raises(pt.PathtraceError, match=words):
            FEATURES[feature](meeting(kind, domain), tmp_path)
    else:
        FEATURES[feature](meeting(kind, domain), tmp_path)
