import numpy as np
import pytest

import pathtrace as pt
from pathtrace.experiments import search


@pytest.mark.slow
def test_the_search_finds_more_boundaries_than_the_paper_allows():
    found = search("fused-lasso", 5, steps=1000)
    assert found.partition.complexity().M_path > 3**4
    assert np.abs(np.column_stack([found.A, found.b])).max() <= 9
    assert pt.trace(pt.FusedLasso(found.A, found.b), exact=True).complexity() == found.partition.complexity()


@pytest.mark.slow
def test_the_sharp_ceiling_on_regions_is_attained():
    for problem, d in (("fused-lasso", 3), ("elastic-net", 2)):
        counts = search(problem, d, target="T_path", steps=150).partition.complexity()
        assert counts.T_path == pt.bounds.ceilings(problem, d).sharp.T_path == 5


def test_dependent_columns_are_passed_over_and_the_seed_decides():
    first, again = (search("fused-lasso", 3, largest_entry=1, steps=40, seed=3) for _ in range(2))
    assert (first.A, first.b) == (again.A, again.b)
    assert np.linalg.matrix_rank(first.A) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"target": "loss"}, "target must"), ({"m": 2}, "at least 3"), ({"domain": pt.Box(0, [1] * 5)}, "2 entries")],
)
def test_bad_input(options, message):
    with pytest.raises(pt.InputError, match=message):
        search("fused-lasso", 3, **options)
