"""Tangents of the group lasso. Each point starts from the radii of the one before."""

import numpy as np

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import NotUniqueError
from pathtrace.programs.group_solver import minimise
from pathtrace.programs.groups import GroupProgram


class GroupTangents:
    """The solution is θ. On its support, Qθ − c + Σ α_g d_g = 0 is differentiated, where d_g = θ_g/‖θ_g‖."""

    def __init__(self, program: GroupProgram) -> None:
        self._program, self._radii = program, np.zeros(program.weights.shape[1])

    def __call__(self, t: FloatArray) -> FloatArray:
        program, form, alpha = self._program, self._program.form, self._program.alpha(t)
        point = minimise(form, alpha, self._radii)
        self._radii, lengths = point.radii, form.norms(point.theta)
        support = np.flatnonzero(lengths[form.group])
        groups = form.group[support]
        directions = point.theta[support] / lengths[groups]
        across = np.eye(len(support)) - np.equal.outer(groups, groups) * np.outer(directions, directions)
        hessian = form.Q[np.ix_(support, support)] + across * (alpha[groups] / lengths[groups])
        tangent = np.zeros((len(t) + 1, len(form.c)))
        tangent[0] = point.theta
        try:
            tangent[1:, support] = -np.linalg.solve(hessian, (program.weights[1:, groups] * directions).T).T
        except np.linalg.LinAlgError:
            raise NotUniqueError("the groups in use can stand in for one another") from None
        return tangent / program.deviations
