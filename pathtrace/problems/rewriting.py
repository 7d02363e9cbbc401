"""Rewriting a user's CVXPY problem into an equal one whose only parameters are α, in forms that CVXPY can reduce."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cvxpy as cp
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.transforms.partial_optimize import PartialProblem
from cvxpy.utilities.canonical import Canonical

from pathtrace.errors import InputError


def rewritten(problem: cp.Problem, free: Sequence[cp.Parameter]) -> cp.Problem:
    """The problem with each parameter that is not `free` held at its value. The user's own is not changed."""
    rewriter = _Rewriter(free)
    objective = rewriter.copy(problem.objective)
    constraints = list(map(rewriter.copy, problem.constraints))
    return cp.Problem(objective, constraints + rewriter.constraints)


class _Rewriter:
    """Copies expressions, and gathers the `constraints` on the variables that it brings in."""

    def __init__(self, free: Sequence[cp.Parameter]) -> None:
        self._free = free
        self.constraints: list[cp.Constraint] = []

    def copy(self, node: Canonical) -> Canonical:
        """A node in which nothing changes is returned itself."""
        if isinstance(node, cp.Parameter):
            return node if any(node is other for other in self._free) else cp.Constant(self._value_of(node))
        if isinstance(node, PartialProblem):
            return self._inlined(node.args[0])
        arguments = list(map(self.copy, node.args))
        if isinstance(node, QuadForm) and arguments[0].parameters():
            arguments[0] = self._named(arguments[0])
        # Some atoms keep an expression apart from their arguments, as Huber's function does its threshold.
        kept = node.get_data() or []
        data = [self.copy(item) if isinstance(item, cp.Expression) else item for item in kept]
        if not _are_same(data, kept):
            return type(node)(*arguments, *data)
        return node if _are_same(arguments, node.args) else node.copy(arguments)

    def _inlined(self, inner: cp.Problem) -> cp.Expression:
        """In a convex problem, minimising over some variables first is the same as minimising over all at once."""
        constraints = list(map(self.copy, inner.constraints))
        self.constraints += constraints
        return self.copy(inner.objective.expr)

    def _named(self, expression: cp.Expression) -> cp.Variable:
        """CVXPY cannot reduce a quadratic form in an expression that holds a parameter, but can in a variable."""
        variable = cp.Variable(expression.shape)
        self.constraints.append(variable == expression)
        return variable

    def _value_of(self, parameter: cp.Parameter) -> object:
        with _watching(self._free) as read:
            try:
                value = parameter.value
            except Exception:
                if not read:
                    raise
        if read:
            raise InputError(
                f"the callback of {parameter} reads {read[0]}, and so cannot be held at one value: write it as an "
                f"expression in {read[0]}"
            )
        if value is None:
            raise InputError(f"the parameter {parameter} has no value: give it one, or list it in parameters")
        return value


def _are_same(new: Sequence[object], old: Sequence[object]) -> bool:
    """By identity, since CVXPY's == makes a constraint."""
    return all(ours is theirs for ours, theirs in zip(new, old, strict=True))


@contextmanager
def _watching(parameters: Sequence[cp.Parameter]) -> Iterator[list[cp.Parameter]]:
    """A list of those parameters that are used within the block. Comparing values could miss a dependence."""
    read: list[cp.Parameter] = []

    def note(parameter: cp.Parameter, name: str) -> object:
        read.append(parameter)
        return object.__getattribute__(parameter, name)

    classes = list(map(type, parameters))
    for parameter, own in zip(parameters, classes, strict=True):
        parameter.__class__ = type(own.__name__, (own,), {"__getattribute__": note})
    try:
        yield read
    finally:
        for parameter, own in zip(parameters, classes, strict=True):
            parameter.__class__ = own
