"""Every engine against brute force, on small integer data that are full of ties. scripts/fuzz.py runs many more."""

import pytest
from hypothesis import HealthCheck, given, note, settings, strategies as st

from tests.oracle import FAMILIES, Instance, draw
from tests.oracle.comparison import assert_agreement


@pytest.mark.parametrize("examples", [3, pytest.param(12, marks=pytest.mark.slow)])
@pytest.mark.parametrize("family", FAMILIES)
def test_tied_data(family, examples):
    @settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )
    @given(random=st.randoms(use_true_random=False))
    def agrees(random):
        instance = draw(family, random, hard=random.random() < 0.3)
        note(str(instance))
        assert_agreement(instance)

    agrees()


TWINS = {"A": [[1, 1, 0], [2, 2, 1]], "b": [2, 1]}


@pytest.mark.parametrize(
    "instance",
    [
        Instance("elastic_net", TWINS, "Segment", ([4, 0], [0, 0])),
        Instance("elastic_net", {**TWINS, "l1_weights": [0, 0, 1]}, "Segment", ([9, 0], [8, 0])),
        Instance("elastic_net", {"A": [[2, 2, 2], [0, 1, -1]], "b": [3, 0]}, "Segment", ([4, 0], [0, 0])),
        Instance("elastic_net", {"A": [[1, 0], [0, 1]], "b": [2, 1], "intercept": True}, "Segment", ([4, 0], [0, 0])),
        Instance("fused_lasso", {**TWINS, "D": [[1, 0, 0], [0, 1, 0]]}, "Segment", (4, 0)),
    ],
    ids=["twins", "unpenalised twins", "mean of two columns", "centred one-hot", "twins under one weight"],
)
def test_several_minimisers_are_refused(instance):
    assert not assert_agreement(instance)


@pytest.mark.parametrize(
    "instance",
    [
        Instance("elastic_net", TWINS, "Segment", ([4, 0], [2, 0])),
        Instance("elastic_net", {**TWINS, "l1_weights": [1, 2, 1]}, "Segment", ([4, 0], [0, 0])),
        Instance("elastic_net", {**TWINS, "l1_weights": [0, 0, 1]}, "Box", (0, 4)),
        Instance("elastic_net", {"A": [[2, 2, 2], [0, 1, 2]], "b": [3, 0]}, "Segment", ([4, 0], [0, 0])),
        Instance(
            "elastic_net",
            {"A": [[1, 5], [2, 5]], "b": [3, 0], "standardize": True, "l1_weights": [0, 0]},
            "Box",
            (0, 4),
        ),
        Instance("fused_lasso", TWINS, "Box", (0, 4)),
        Instance("fused_lasso", {"A": None, "b": [1, 2, 4], "D": [[1, -1, 0], [-2, 2, 0]]}, "Box", (0, 4)),
    ],
    ids=[
        "twins that never enter",
        "twins of unequal weight",
        "twins with a ridge",
        "tight but blocked",
        "constant",
        "rank of A",
        "rank of D",
    ],
)
def test_dependent_columns_with_one_minimiser_are_traced(instance):
    assert assert_agreement(instance)


def test_a_constant_column_adds_no_degree_to_a_ridge_path():
    arguments = {"A": [[1, 5], [2, 5]], "b": [3, 0], "standardize": True}
    assert assert_agreement(Instance("elastic_net", arguments, "Segment", ([0, 2], [0, 0])))
