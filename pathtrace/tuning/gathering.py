"""From the problems and partitions that a user gives to instances over one domain."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TypeVar, cast

import numpy as np

from pathtrace.domains import Box, Domain, Segment
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import SQUARED, Loss
from pathtrace.results.partition import Partition
from pathtrace.tuning.instances import Instance, TuningMethod, are_same
from pathtrace.tuning.jobs import for_each

Tunable = Problem | Partition
_Item = TypeVar("_Item")


def listed(items: _Item | Iterable[_Item], what: str) -> list[_Item]:
    """The items of an iterable, or the one item that was given."""
    is_several = isinstance(items, Iterable) and not isinstance(items, Partition)
    found = list(cast(Iterable[_Item], items if is_several else [items]))
    if not found:
        raise InputError(f"give at least one {what}")
    return found


def gather(
    items: Tunable | Iterable[Tunable], domain: Domain | None, loss: Loss = SQUARED, method: TuningMethod = "global"
) -> list[Instance]:
    """An instance over one domain for each problem or partition."""
    given: list[Tunable] = listed(items, "problem or partition")
    problems = [item.problem if isinstance(item, Partition) else item for item in given]
    for problem in problems:
        if not isinstance(problem, Problem) or not problem.takes_validation:
            raise InputError(f"tuning takes problems with validation data, not a {type(problem).__name__}")
        loss.check(problem)
    require_alike(problems)
    parts = [item if isinstance(item, Partition) else None for item in given]
    if domain is None:
        traced = [part for part in parts if part is not None]
        domain = shared_domain(traced) if traced else default_domain(problems, method)
    pairs = list(zip(problems, parts, strict=True))
    instances = for_each(lambda pair: Instance(pair[0], domain, None, pair[1], loss, method), pairs, "Preparing")
    if len({instance.chart_kind for instance in instances}) > 1:
        raise InputError("alpha must enter the Hessian of every instance in the same way, or of none")
    return instances


def require_alike(problems: Sequence[Problem]) -> None:
    first = problems[0]
    for place, problem in enumerate(problems):
        if (problem.kind, problem.alpha_size) != (first.kind, first.alpha_size):
            raise InputError(
                f"instances must share their hyperparameters, but 0 is {first!r} and {place} is {problem!r}"
            )


def shared_domain(parts: Sequence[Partition]) -> Domain:
    for part in parts:
        if not are_same(part.frame, parts[0].frame):
            raise InputError(f"the partitions must share a domain, but have {parts[0].domain!r} and {part.domain!r}")
    return parts[0].domain


def default_domain(problems: Sequence[Problem], method: TuningMethod = "global") -> Domain:
    """The least box, or the longest ray, that holds each problem's default. A descent frees every weight of a ray."""
    if method == "local" and problems[0].is_penalised and problems[0].has_common_weight:
        return Box(0, 2 * max(problem.ray().start.max() for problem in problems))
    domains = [problem.default_domain() for problem in problems]
    if isinstance(domains[0], Segment):
        return max(cast(list[Segment], domains), key=lambda ray: ray.start.max())
    boxes = cast(list[Box], domains)
    return Box(reduce(np.minimum, [box.lo for box in boxes]), reduce(np.maximum, [box.hi for box in boxes]))
