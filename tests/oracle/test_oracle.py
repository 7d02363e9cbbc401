"""The oracle itself, against the reference cases."""

import pytest

from tests.oracle import Instance, NotUnique, brute_force, reference_cases

SMALL = [
    pytest.param(case, instance, id=case["name"])
    for name in ("degenerate", "generic")
    for case, instance in reference_cases(name)
    if len(case["patterns"][0]) <= 4 or name == "degenerate"
]


@pytest.mark.parametrize(("case", "instance"), SMALL)
def test_reference_case(case, instance):
    truth = brute_force(instance)
    assert sorted("".join("0+-"[sign] for sign in pattern) for pattern in truth.patterns) == case["patterns"]
    assert (truth.M_path, truth.Delta_path, len(truth.pairs)) == tuple(
        case[count] for count in ("M_path", "Delta_path", "adjacent_pairs")
    )


def test_twin_columns_are_refused_only_where_they_enter():
    twins = {"A": [[1, 1], [2, 2]], "b": [2, 1]}
    assert brute_force(Instance("elastic_net", twins, "Segment", ([4, 0], [2, 0]))).patterns == [(0, 0)]
    with pytest.raises(NotUnique):
        brute_force(Instance("elastic_net", twins, "Segment", ([4, 0], [1, 0])))
