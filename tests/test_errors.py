"""Errors carry their facts as data, and word them for Python or for the command line."""

import pickle
import re
from pathlib import Path

import pytest

import pathtrace as pt
from pathtrace.errors import naming

TWINS = pt.ElasticNet([[1, 0, 1], [0, 1, 0]], [3, 1])


def test_columns_go_by_number_or_by_name():
    with pytest.raises(pt.InputError, match=r"columns \[0, 2\] of A") as plain:
        TWINS.solve((0.5, 0))
    with pytest.raises(pt.InputError) as named, naming(["{a}", "b", "problem.ray()"]):
        TWINS.solve((0.5, 0))
    assert plain.value.columns == named.value.columns == [0, 2]
    error = pickle.loads(pickle.dumps(named.value.within("in fold 1, ")))
    assert str(error).startswith("in fold 1, the minimiser is not unique")
    assert "columns '{a}', 'problem.ray()' of A" in error.worded(as_flags=True)


def test_a_budget_keeps_its_numbers_and_its_option():
    with pytest.raises(pt.BudgetError) as caught:
        pt.trace(pt.FusedLasso(None, [0, 3, 1]), pt.Segment(9, 0), max_regions=1)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.count, error.limit, error.options[0].python) == (caught.value.count, 1, "max_regions")
    assert error.count > 1
    assert "raise max_regions" in str(error)
    assert "raise --max-regions" in error.worded(as_flags=True)


def test_the_readers_of_tables_know_no_flags():
    names = "fields", "gaps", "indicators", "observations", "table_headers", "tables"
    sources = [Path(pt.__file__).parent / "io" / f"{name}.py" for name in names]
    assert [path.name for path in sources if re.search(r"--[a-z]", path.read_text(encoding="utf-8"))] == []
