"""What is within rounding of a domain, for queries and for exported code alike."""

import numpy as np
import pytest

import pathtrace as pt
from tests.results.test_code_export import in_c, in_python

SPIKE, NET = pt.FusedLasso(None, [0, 3, 0]), pt.ElasticNet([[1, 0], [0, 1]], [3, 1])
RAMP = pt.QP([[1]], [-1], q_alpha=[[-1, 1]])
WIDE = pt.Box(1e-3, 1e12)
POINTS = {
    "below a near wall": (SPIKE, WIDE, (1e-4, 1e-4), False),
    "negative": (SPIKE, WIDE, (-0.05, 1), False),
    "just below a near wall": (SPIKE, WIDE, (1e-3 * (1 - 1e-8), 1), False),
    "a float below a near wall": (SPIKE, WIDE, (np.nextafter(1e-3, 0), 1), True),
    "a float above a far wall": (SPIKE, WIDE, (1, np.nextafter(1e12, np.inf)), True),
    "reached from the far end": (SPIKE, pt.Box(1e-3, 10), (10 + (1e-3 - 10), 1), True),
    "below a wall at 0": (SPIKE, pt.Box(0, 1e12), (-1e-9, 1), False),
    "rounded below a wall at 0": (SPIKE, pt.Box(0, 1e12), (1 - 0.9 - 0.1, 1), True),
    "below 0 in a QP": (RAMP, pt.Box(0, 1e12), (-1e-9, 1), False),
    "rounded below 0 in a QP": (RAMP, pt.Box(0, 1e12), (1 - 0.9 - 0.1, 1), True),
    "below 0 in small units": (pt.FusedLasso(None, [0, 3e-20, 0]), pt.Box(0, 1), (-1e-21, 0), False),
    "past a segment's near end": (SPIKE, pt.Segment((1e12, 2e12), (1e-3, 2e-3)), (1e-4, 2e-4), False),
    "beside a segment's near end": (SPIKE, pt.Segment((1e12, 2e12), (0, 0)), (1e-4, 3e-4), False),
    "beside a lasso's path": (NET, pt.Segment((1e12, 0), (0, 0)), (1, 1e-9), False),
    "beside a held weight": (SPIKE, pt.Box((0, 1e-3), (1e12, 1e-3)), (1, 1e-4), False),
    "beside a slice": (SPIKE, pt.Slice(1e-3, [[1, 1]], 0, 1e12), (1e-3, 2e-3), False),
}


@pytest.mark.parametrize("name", POINTS)
def test_a_point_is_measured_against_the_wall_that_is_near(name, tmp_path):
    problem, domain, alpha, is_within = POINTS[name]
    part = pt.trace(problem, domain)
    if is_within:
        assert part.theta(alpha) == pytest.approx(problem.solve(np.maximum(alpha, 0)))
    else:
        with pytest.raises(pt.InputError, match="outside"):
            part.theta(alpha)
    for language in (in_python, in_c):
        assert (language(part, tmp_path)(np.array(alpha, dtype=float))[0] >= 0) == is_within


def test_a_common_weight_and_coordinates_are_measured_in_the_same_way():
    part = pt.trace(SPIKE, pt.Segment(1e-3, 1e12))
    for arguments in ({"alpha": 1e-4}, {"alpha": (1e-3, 2e-3)}, {"t": -1e-16}):
        with pytest.raises(pt.InputError, match="outside"):
            part.theta(**arguments)
    assert part.theta(t=1 + 1e-15).tolist() == part.theta((5, 5 + 1e-15)).tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("start", "end"), [((10, 3), (0, 0)), ((10, 3), (1e-3, 3e-4)), ((10, 0), (0, 7)), ((-0.1, -0.7), (0.1, 0.7))]
)
def test_the_usual_ways_to_walk_a_segment_stay_on_it(start, end):
    part = pt.trace(RAMP, pt.Segment(start, end))
    t = np.concatenate([near := np.geomspace(1e-18, 0.5, 200), 1 - near, 0.5 + near])
    for alphas in (part.domain.at(t), np.linspace(start, end, 5001), start + t[:, None] * np.subtract(end, start)):
        assert part.theta(alphas)[:, 0] == pytest.approx(1 + alphas[:, 0] - alphas[:, 1])
