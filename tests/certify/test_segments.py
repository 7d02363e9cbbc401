"""The bounds behind least-squares change points, each on sums that are built to need one of its terms."""

from fractions import Fraction

import numpy as np
import pytest

from pathtrace.arithmetic.rationals import fractions
from pathtrace.certify.segments import level_error
from pathtrace.segmentation.cuts import kernels
from pathtrace.segmentation.cuts.blocks import Blocks
from pathtrace.segmentation.cuts.passes import Effort
from pathtrace.segmentation.cuts.priced import Priced
from tests.certify.enclosure import assert_encloses

DRIFTING = [0.0, *[0.1] * 3000]
CANCELLING = [0.0, *[0.1] * 1000, *[-0.1] * 1000]


def sums_of(points):
    """As the kernels add them up."""
    distances = np.array(points) - points[0]
    return float(len(points)), np.cumsum(distances)[-1], np.cumsum(distances * distances)[-1]


@pytest.mark.parametrize(
    ("base", "points"), [(0.0, DRIFTING), (1.0, [0, 1e-10]), (0.0, [0, 1e-170])], ids=["sums", "base", "underflow"]
)
def test_a_cost_lies_between_its_bounds(base, points):
    exact = fractions(points)
    least, most = kernels._bounds(base, *sums_of(points), len(points))
    assert least <= Fraction(base) + ((exact - exact.mean()) ** 2).sum() <= most


@pytest.mark.parametrize(
    "points", [CANCELLING, [0.3, 0.3, 0.3 + 1e-16], np.multiply(CANCELLING, 1e-170)], ids=["sums", "ends", "underflow"]
)
def test_a_level_lies_within_its_error(points):
    mass, total, squares = sums_of(points)
    mean = points[0] + total / mass
    assert_encloses(fractions(points).mean(), mean, level_error(mean, 0.0, squares, mass, len(points)))


@pytest.mark.parametrize("cost", [Fraction(1, 3), Fraction(1, 2**1100)], ids=["additions", "underflow"])
def test_a_limit_is_not_below_its_cost(cost):
    rounded = Blocks.of(np.array([0, 0.5])).rounded
    assert rounded.moved == 0 and rounded.limit(cost) >= cost * rounded.scale


def test_a_limit_allows_for_points_that_were_rounded_apart():
    """No shift makes both pairs floats. Each has a point to either side of halfway between two of them."""
    halfway, hair = Fraction(1, 2) + Fraction(1, 2**54), Fraction(1, 2**90)
    values = [halfway - hair, halfway + hair, 0, 0, -halfway + hair, -halfway - hair, hair / 4]
    priced = Priced(Blocks.of(np.array(values, dtype=object)), Fraction(1, 2**150), Effort())
    path = np.array([0, 2, 3, 5, 6])
    points = fractions(priced.blocks.rounded.points)
    assert (points[0] - points[1]) ** 2 / 2 > 0
    assert (points[0] - points[1]) ** 2 / 2 <= priced.blocks.rounded.limit(priced.cost(path))
    assert priced.best().tolist() == path.tolist()
