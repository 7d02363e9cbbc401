"""A box that holds some of its weights. tests/whole/test_meeting_points.py crosses it with everything else."""

import pytest

import pathtrace as pt

SIGNAL = pt.FusedLasso(None, [0, 3, 1, 4])


def test_a_held_weight_is_no_coordinate():
    box = pt.Box([0, 0.5, 0], [4, 0.5, 3])
    part, same = pt.trace(SIGNAL, box), pt.trace(SIGNAL, pt.Slice([0, 0.5, 0], [[1, 0, 0], [0, 0, 1]], 0, [4, 3]))
    assert part.dimension == 2 and part.domain is box and part.complexity() == same.complexity() and part.verify()
    assert (
        box.at([1, 2]).tolist() == [1, 0.5, 2] and part.theta(t=[1, 2]).tolist() == SIGNAL.solve([1, 0.5, 2]).tolist()
    )
    assert any(r"\alpha_{3}" in boundary.latex() for boundary in part.boundaries)


@pytest.mark.parametrize(("lo", "hi"), [(1, 1), ([1, 2], [1, 2]), ([0, 2], [1, 1])])
def test_a_box_needs_a_weight_that_varies(lo, hi):
    with pytest.raises(pt.InputError, match="the box is empty"):
        pt.Box(lo, hi)
