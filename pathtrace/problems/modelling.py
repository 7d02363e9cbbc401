"""Reading a CVXPY problem. CVXPY rewrites it as a QP whose data are linear in the parameters."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from pathtrace.arithmetic.rationals import Data
from pathtrace.errors import InputError
from pathtrace.limits import MAX_DENSE_ENTRIES, MAX_MODEL_VARIABLES
from pathtrace.problems.quadratic_terms import is_clearly_semidefinite, symmetric_part
from pathtrace.problems.reduced import CvxpyProblem, ModelFacts
from pathtrace.problems.reduction import Reduction
from pathtrace.problems.squares import boxing, general_tables, weighted_tables
from pathtrace.problems.tensors import Tensors

if TYPE_CHECKING:
    import cvxpy
    from cvxpy.expressions.leaf import Leaf
    from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ParamConeProg
    from cvxpy.utilities.canonical import Canonical

_NOT_POLYHEDRAL = "needs a cone that is not polyhedral, so the problem is not a QP"


def from_cvxpy(
    problem: "cvxpy.Problem",
    parameters: "Sequence[cvxpy.Parameter] | None" = None,
    variables: "Sequence[cvxpy.Variable] | None" = None,
    *,
    A_val: Data | None = None,
    b_val: Data | None = None,
    min_norm: bool = False,
) -> CvxpyProblem:
    """A CVXPY problem that reduces to a `QP`, ready to be traced.

    Parameters
    ----------
    problem : cvxpy.Problem
        Quadratic or piecewise linear, with parameters that weigh its terms, or are in the constraints' constants.
    parameters : list of cvxpy.Parameter, optional
        α is these, in this order, each flattened as by `numpy.ravel`. By default `problem.parameters()`. Any other
        parameter is held at its value.
    variables : list of cvxpy.Variable, optional
        θ is these, in the same way. By default `problem.variables()`. No other variable needs to be unique.
    A_val, b_val : arrays, optional
        For the loss ½‖b_val − A_val θ‖².
    min_norm : bool
        Of all minimisers, take the θ of least Euclidean norm. Other variables do not count towards it.
    """
    try:
        import cvxpy as cp
    except ImportError:
        raise InputError("from_cvxpy needs CVXPY: pip install 'pathtrace[cvxpy]'") from None
    from pathtrace.problems.rewriting import rewritten

    if not isinstance(problem, cp.Problem):
        raise InputError(f"from_cvxpy takes a cvxpy.Problem, not a {type(problem).__name__}")
    free = _chosen(parameters, problem.parameters(), "parameter")
    shown = _chosen(variables, problem.variables(), "variable")
    problem = rewritten(problem, free)
    _require_size(_least_variables(problem, shown))
    _require_convex(problem)
    _require_plain_constraints(problem)
    # A plain variable keeps its place through CVXPY's rewriting, which one with attributes does not.
    theta = cp.Variable(sum(variable.size for variable in shown))
    naming = theta == cp.hstack([cp.vec(variable, order="C") for variable in shown])
    stuffed = _stuffed(cp.Problem(problem.objective, [*problem.constraints, naming]))
    tensors = Tensors(stuffed, free)
    places = stuffed.var_id_to_col[theta.id] + np.arange(theta.size)
    (squared, (constant, *weighted)), equalities = tensors.quadratic(), stuffed.cone_dims.zero
    P = symmetric_part(constant.toarray())
    reduce = partial(Reduction, tensors.constraints(), equalities, tensors.costs(), squared, places)
    entries = sum(map(abs, weighted), abs(constant)).tocoo()
    coupled = np.union1d(*(places[entries.row != entries.col] for places in entries.coords))
    model = reduce(alone=np.setdiff1d(np.arange(len(squared)), coupled).tolist()).reduced()
    if any(layer.nnz for layer in weighted):
        tables, Q_alpha = weighted_tables(model, P, weighted)
        facts = ModelFacts()
    else:
        tables, Q_alpha = general_tables(model, P), None
        facts = ModelFacts(
            is_clearly_semidefinite(P),
            boxing(model, P, theta.size),
            lambda: general_tables(reduce(keeps_free=True).reduced(), P),
        )
    signs = [int(part.is_nonneg()) - int(part.is_nonpos()) for part in free for _ in range(part.size)]
    is_maximum = isinstance(problem.objective, cp.Maximize)
    reduced = CvxpyProblem(*tables, theta.size, signs, is_maximum, A_val, b_val, min_norm, facts, Q_alpha)
    reduced.alpha_names = tuple(name for parameter in free for name in _entry_names(parameter))
    return reduced


def _entry_names(parameter: "cvxpy.Parameter") -> list[str]:
    """Such as "cost[0]". The name that CVXPY makes up for a parameter says nothing, and becomes empty."""
    if parameter.name() == f"param{parameter.id}":
        return [""] * parameter.size
    if parameter.size == 1:
        return [parameter.name()]
    return [f"{parameter.name()}{list(index)}" for index in np.ndindex(parameter.shape)]


def _chosen(given: object, present: "list[Leaf]", noun: str) -> "list[Leaf]":
    """The parameters or the variables that the user means."""
    chosen = present if given is None else given
    leaves = list(chosen) if isinstance(chosen, list | tuple) else [chosen]
    if not leaves:
        raise InputError(f"there is no {noun}: alpha is made of cvxpy.Parameters, and theta of cvxpy.Variables")
    for place, leaf in enumerate(leaves):
        if not any(leaf is other for other in present):
            raise InputError(f"{leaf!s:.60} is not a {noun} of the problem")
        if any(leaf is other for other in leaves[:place]):
            raise InputError(f"the {noun} {leaf} is listed twice")
    return leaves


def _least_variables(problem: "cvxpy.Problem", shown: "list[cvxpy.Variable]") -> int:
    """A quick lower bound on the variables that CVXPY will use. It adds one for each entry under a kink or a square."""
    from cvxpy import Variable, atoms
    from cvxpy.atoms.elementwise.elementwise import Elementwise

    plain = [variable for variable in problem.variables() if variable.num_attributes == 0]
    added = [0]
    for term in _terms(problem):
        if isinstance(term, Elementwise | atoms.norm1 | atoms.quad_over_lin) and term.args[0].variables():
            added.append(0 if term.is_affine() or isinstance(term.args[0], Variable) else term.args[0].size)
    return max(sum(variable.size for variable in shown), *added, *(variable.size for variable in plain))


def _require_size(variables: int) -> None:
    if variables > MAX_MODEL_VARIABLES:
        raise InputError(
            f"CVXPY rewrites this in {variables:,} variables or more, past the limit of {MAX_MODEL_VARIABLES:,}"
        )


def _terms(problem: "cvxpy.Problem") -> "Iterator[Canonical]":
    """Every expression and constraint of a problem, each after those inside it."""

    def within(node: "Canonical") -> "Iterator[Canonical]":
        for argument in node.args:
            yield from within(argument)
        yield node

    for root in (problem.objective, *problem.constraints):
        yield from within(root)


def _named(term: "Canonical") -> str:
    text = " ".join(str(term).split())
    return text if len(text) <= 80 else f"{text[:50]} … {text[-25:]}"


def _require_convex(problem: "cvxpy.Problem") -> None:
    for leaf in (*problem.variables(), *problem.parameters()):
        if leaf.is_complex():
            raise InputError(f"{leaf} is complex, and only real problems are traced")
    for variable in problem.variables():
        if variable.attributes["integer"] or variable.attributes["boolean"]:
            raise InputError(f"the variable {variable} is an integer, so the problem is not convex")
    if not problem.is_dcp():
        term = next(term for term in _terms(problem) if not term.is_dcp())
        hint = ": a parameter that is a weight needs nonneg=True" if term.parameters() else ""
        raise InputError(f"CVXPY cannot show that {_named(term)} is convex (DCP){hint}")
    if not problem.is_dcp(dpp=True):
        term = next((term for term in _terms(problem) if not term.is_dcp(dpp=True)), problem)
        names = ", ".join(map(str, term.parameters()))
        raise InputError(f"{_named(term)} is not affine in the parameters {names} (DPP), so it is not of a QP's form")


def _require_plain_constraints(problem: "cvxpy.Problem") -> None:
    """CVXPY itself can lose another kind on its way to a QP, as it does a FiniteSet inside an indicator."""
    from cvxpy import constraints

    plain = constraints.Equality, constraints.Inequality, constraints.Zero, constraints.NonNeg, constraints.NonPos
    for term in _terms(problem):
        if isinstance(term, constraints.FiniteSet):
            raise InputError("a FiniteSet needs integer variables, so the problem is not convex")
        if isinstance(term, constraints.constraint.Constraint) and not isinstance(term, plain):
            raise InputError(f"the constraint {_named(term)} {_NOT_POLYHEDRAL}")


def _stuffed(problem: "cvxpy.Problem") -> "ParamConeProg":
    """CVXPY's tensors from the parameters to the QP's data."""
    import cvxpy as cp

    # CVXPY wants a value for each parameter, though the tensors do not depend on them.
    unset = [parameter for parameter in problem.parameters() if parameter.value is None]
    try:
        for parameter in unset:
            parameter.save_value(np.zeros(parameter.shape))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            data, _chain, _inverse = problem.get_problem_data(cp.OSQP, enforce_dpp=True)
    except cp.SolverError:
        raise InputError(f"{_curved_part(problem)} {_NOT_POLYHEDRAL}") from None
    except (ValueError, NotImplementedError, cp.error.DPPError, cp.error.DCPError) as error:
        raise InputError(f"CVXPY cannot rewrite the problem: {error}") from None
    finally:
        for parameter in unset:
            parameter.save_value(None)
    stuffed = data[cp.settings.PARAM_PROB]
    _require_size(stuffed.x.size)
    _require_understood(stuffed)
    return stuffed


def _require_understood(stuffed: "ParamConeProg") -> None:
    """`Tensors` reads an objective, equalities and inequalities. Anything else would be dropped in silence."""
    attributes, cones = stuffed.x.attributes, stuffed.cone_dims
    if attributes["boolean"] or attributes["integer"]:
        raise InputError("CVXPY rewrites this with integer variables, so it is not convex")
    apart = [getattr(stuffed, name, None) for name in ("lower_bounds", "upper_bounds", "lb_tensor", "ub_tensor")]
    if stuffed.x.num_attributes or any(bounds is not None for bounds in apart):
        raise InputError("CVXPY keeps a variable's bounds apart from the constraints: write them as constraints")
    if cones.zero + cones.nonneg != stuffed.constr_size:
        raise InputError("CVXPY rewrites this with a cone that is not polyhedral, so it is not a QP")
    entries = stuffed.constr_size * stuffed.x.size
    if entries > MAX_DENSE_ENTRIES:
        raise InputError(f"the constraints would take {entries:,} entries, past the limit of {MAX_DENSE_ENTRIES:,}")


def _curved_part(problem: "cvxpy.Problem") -> str:
    """Words for what makes the problem more than a QP."""
    from cvxpy import Expression

    for variable in problem.variables():
        if variable.attributes["PSD"] or variable.attributes["NSD"]:
            return f"the semidefinite variable {variable}"
    for constraint in problem.constraints:
        if not constraint.expr.is_pwl():
            return f"the constraint {_named(constraint)}"
    curved = (term for term in _terms(problem) if isinstance(term, Expression) and not term.is_qpwa())
    return f"the term {_named(next(curved, problem.objective))}"
