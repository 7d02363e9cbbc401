import numpy as np
import pytest

import pathtrace as pt
from pathtrace.tuning.branching.bounding import bounded
from pathtrace.tuning.branching.boxes import Boxes
from pathtrace.tuning.gathering import gather
from pathtrace.tuning.patches.estimates import Tilt
from pathtrace.tuning.routes.squares.model import SquaresModel


def test_the_worked_example_of_the_architecture():
    """The domain is 0 ≤ α ≤ 4, so v = α / 4. The box is 1 ≤ α ≤ 2."""
    problems = [pt.ElasticNet([[1]], [4], [[1]], [3]), pt.ElasticNet([[1]], [1.75], [[1]], [-0.75])]
    domain = pt.Segment((0, 0), (4, 0))
    with np.errstate(all="ignore"):
        model = SquaresModel.over(gather(problems, domain))
        box = Boxes.whole_zones(model)._replace(lows=np.array([[0.25, 0]]), highs=np.array([[0.5, 0]]))
        found = bounded(model, box)

    def bounds(owner, slope):
        items = found.boxes.members[model.patches.owners[found.boxes.members] == owner]
        each = np.zeros(len(items), dtype=int)
        tilt = Tilt(np.array([[4.0 * slope, 0]])[each], box.centres[each])
        return sorted(model.estimate(items, box.lows[each], box.highs[each], tilt).bounds)

    assert bounds(0, 0.5) == pytest.approx([0.125])
    assert bounds(1, -1) == pytest.approx([0.4609375, 0.53125])
    assert bounds(1, -0.5) == pytest.approx([0.3359375, 0.40625])
    assert bounds(0, 0) == pytest.approx([-0.125])
    assert bounds(1, 0)[0] == pytest.approx(0.2109375)
    assert found.losses == pytest.approx([0.3125])
    assert 0 < 0.23046875 - found.boxes.bounds[0] < 1e-12
    best = pt.tune(problems, pt.Segment((1, 0), (2, 0)))
    assert (best.alpha[0], best.loss) == pytest.approx((1.75, 0.28125))
