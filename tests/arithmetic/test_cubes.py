import numpy as np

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
