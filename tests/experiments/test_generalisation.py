import numpy as np
import pytest

import pathtrace as pt
from pathtrace.experiments.generalisation import Setting, measure_gaps


def test_gaps_are_those_of_the_clipped_loss_at_the_tuned_alpha():
    drawn = []

    def draw(rng):
        drawn.append(pt.datasets.fused_gaussian(3, rng))
        return drawn[-1]

    table = measure_gaps(Setting(draw, pt.Box(0, 20), 5.0), [1, 3], repeats=2, held_out=10)
    assert len({problem.alpha_max for problem in drawn}) == 16
    for row in table.itertuples():
        sample, alpha = drawn[3 * row.repeat :][: row.N], (row.t1, row.t2)
        seen, unseen = (np.array([problem.loss(alpha) for problem in some]) for some in (sample, drawn[6:]))
        assert seen.mean() == pytest.approx(pt.tune(sample, pt.Box(0, 20)).loss)
        assert unseen.max() > 5
        assert row.gap == pytest.approx(unseen.clip(max=5).mean() - seen.clip(max=5).mean())
