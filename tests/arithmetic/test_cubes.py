import numpy as np
import pytest

from pathtrace.arithmetic.cubes import cube_walls, point_within, search_within

WALLS = np.array(cube_walls(2), dtype=object)


def test_only_violated_rows_join_the_search():
    # 9 + x + y > 0 holds all over the square, and x + y > 19/10 only in a corner.
    others = np.array([[9, 1, 1], [-19, 10, 10]], dtype=object)
    point, joined = search_within(WALLS, others)
    assert joined == [1]
    assert (np.vstack([WALLS, others]) @ point > 0).all()


def test_rows_that_share_only_a_line_have_no_point():
    assert point_within(cube_walls(2), np.array([[0, 1, -1], [0, -1, 1]], dtype=object)) is None


@pytest.mark.parametrize(("gap", "exists"), [(1, True), (0, False), (2**150, True), (-(2**150), False)])
def test_long_rows_that_nearly_meet(gap, exists):
    """v lies between two bounds near a third, which are closer than their shortened rows can tell, or are not."""
    unit = 3**130
    rows = [(-(unit // 3), unit), (unit // 3 + gap, -unit), *cube_walls(1)]
    point = point_within(rows, np.zeros((0, 2), dtype=object))
    assert (point is not None and (np.array(rows, dtype=object) @ point > 0).all()) if exists else point is None
