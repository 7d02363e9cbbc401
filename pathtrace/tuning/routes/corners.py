"""The least training objective where α weighs its terms, which lies at a corner of the domain.

The objective is the least, over θ, of functions that are affine in α. So it is concave, and so are its clip and the
mean of several. For a penalised problem they all rise with α, too.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from pathtrace.arithmetic.arrays import RationalArray
from pathtrace.arithmetic.rationals import floats
from pathtrace.certify.balls import OF_NUMBER
from pathtrace.domains import Box
from pathtrace.errors import InputError, NotUniqueError
from pathtrace.tuning.instances import Instance
from pathtrace.tuning.result import Found, Minimum


def by_corners(instances: Sequence[Instance], tol: float, budget: float | None) -> Minimum:
    """The bound is the best corner's value, less its error. If it rises, a box needs only its lightest corner."""
    frame = instances[0].frame
    if not all(one.problem.is_penalised or one.problem.only_weighs_terms for one in instances):
        raise InputError(
            "with weights in the Hessian, an objective is tuned only if it is a minimum of terms that alpha weighs"
        )
    corners = map(np.array, product(*zip(frame.lo, frame.hi, strict=True)))
    tried = [frame.lo] if isinstance(frame.domain, Box) and frame.problem.is_penalised else corners
    found = min((_at_corner(instances, t) for t in tried), key=lambda one: one.loss)
    return Minimum(found, found.loss - 2 * OF_NUMBER * abs(found.loss) if instances[0].is_exact else 0.0)


def _at_corner(instances: Sequence[Instance], t: RationalArray) -> Found:
    """Without tracing, unless θ* is not unique there."""
    alpha = instances[0].frame.exact_alpha(t)
    try:
        loss = float(np.mean([instance.loss_at(alpha) for instance in instances]))
    except NotUniqueError:
        return Found.at(instances, t)
    return Found(loss, floats(alpha), t)
