"""The reference cases with dependent rows, singular Hessians, constraints and jumps."""

import numpy as np
import pytest

import pathtrace as pt
from pathtrace.certify.shadow import shadowed
from tests.reference import COUNTS, GENERAL_CASES, build


@pytest.mark.parametrize("case", GENERAL_CASES, ids=lambda case: case["name"])
def test_case(case, tmp_path):
    problem, domain = build(case)
    if "error" in case:
        for exact in (False, True):
            with pytest.raises(pt.InputError, match=case["error"]):
                pt.trace(problem, domain, exact=exact)
        return
    with shadowed():
        part = pt.trace(problem, domain)
    part.save(tmp_path / "case.pathtrace")
    loaded = pt.load(tmp_path / "case.pathtrace")
    for found in (part, loaded, pt.trace(problem, domain, exact=True)):
        assert vars(found.complexity()) == {name: case[name] for name in COUNTS}
        assert sorted("".join("0+-"[sign] for sign in region.signs) for region in found) == sorted(case["patterns"])
    assert loaded.verify()
    for region in loaded:
        assert loaded.locate(region.exact_point) == region.index
        np.testing.assert_allclose(loaded.theta(region.exact_point), problem.solve(region.exact_point), rtol=1e-9)
