"""The reference cases with weights in the Hessian."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

import pathtrace as pt
from tests.oracle.rational_instances import RATIONAL_FAMILIES, compare_rational, modelled
from tests.oracle.thresholds import as_if_large

CASES = json.loads((Path(__file__).parents[1] / "cases" / "rational.json").read_text(encoding="utf-8"))


def build(case, **options):
    ((kind, limits),) = case["domain"].items()
    return modelled(case["terms"], **options), {"box": pt.Box, "segment": pt.Segment}[kind](*limits)


def assert_counts(part, case):
    counts = asdict(part.complexity())
    assert case["degree"] <= counts.pop("Delta_path") <= part.problem.theta_size + 1
    assert counts == {name: case[name] for name in counts}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_exact_step(case, tmp_path):
    problem, domain = build(case)
    pt.trace(problem, domain, exact=True).save(tmp_path / "case")
    part = pt.load(tmp_path / "case")
    assert_counts(part, case)
    for region in part:
        assert part.locate(region.exact_point) == region.index
        np.testing.assert_allclose(part.theta(region.exact_point), problem.solve(region.exact_point), rtol=1e-6)
    if part.dimension <= 2:
        assert part.verify()
    else:
        with pytest.raises(pt.InputError, match="one or two dimensions"):
            part.verify()


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_float_step(case):
    with as_if_large():
        part = pt.trace(*build(case), n_jobs=2)
    assert_counts(part, case)
    assert part.fallbacks <= part.steps / 4 or case["name"] in ("twins", "wide")


@pytest.mark.parametrize("family", RATIONAL_FAMILIES)
@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 30))])
def test_small_tied_instances(family, seed):
    with as_if_large():
        assert compare_rational(family, seed) in ("traced", "chosen", "infeasible", "unbounded")
