"""Seeded families of synthetic instances. Each draws b = Aθ + noise · N(0, I), or is a worst case.

A random family draws as many rows again, with the same θ, to validate on.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Concatenate

import numpy as np
from numpy.random import Generator

from pathtrace import datasets
from pathtrace.arithmetic.arrays import BigIntArray, FloatArray, RationalArray
from pathtrace.arithmetic.rationals import fractions
from pathtrace.bounds.arguments import real
from pathtrace.domains import Domain, Segment
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem
from pathtrace.problems.elastic_net import ElasticNet
from pathtrace.problems.fused_lasso import FusedLasso

_CORRELATION = 0.9

Draw = Callable[Concatenate[int, Generator, ...], Problem]
"""A function of d and a generator of random numbers, and of any options of its own by keyword."""


@dataclass(frozen=True)
class Family:
    """`draw(d, rng, **options)` makes an instance. `defaults(d)` has its `m` and `noise`, if it needs them."""

    name: str
    draw: Draw
    defaults: Callable[[int], dict[str, float]] = lambda d: {}
    is_random: bool = True
    domain: Domain | None = None

    @property
    def is_built_in(self) -> bool:
        return any(self.draw is known.draw for known in _FAMILIES)


Source = str | Draw


def find_families(given: Source | Iterable[Source] | Mapping[str, Source]) -> dict[Source, Family]:
    """Each family, by what the user calls it. A function is numbered if its name does not tell it from the others."""
    if isinstance(given, Mapping):
        found = {name: replace(find_family(source), name=str(name)) for name, source in given.items()}
    elif isinstance(given, str) or callable(given) or not isinstance(given, Iterable):
        return {"": find_family(given)}
    else:
        sources = list(given)
        families = list(map(find_family, sources))
        names = Counter(family.name for family in families)
        found = {}
        for number, (source, family) in enumerate(zip(sources, families, strict=True), start=1):
            is_vague = callable(source) and (names[family.name] > 1 or family.name in ("<lambda>", "partial"))
            found.setdefault(source, replace(family, name=f"family {number}") if is_vague else family)
    if not found:
        raise InputError("give at least one family")
    return found


def plain_name(family: str) -> str:
    """What a legend calls a family."""
    if any(known.name == family for known in _FAMILIES):
        return family.removesuffix(":gaussian").replace("-", " ").replace(":", ", ")
    return "your family" if family in ("<lambda>", "partial") else family.replace("_", " ").strip() or family


def find_family(family: Source) -> Family:
    """The family of a name, in which ":gaussian" may be left out, or of a user's generator."""
    if callable(family):
        return Family(getattr(family, "__name__", type(family).__name__), family)
    for known in _FAMILIES:
        if known.name in (family, f"{family}:gaussian"):
            return known
    raise InputError(f"there is no family {family!r}: choose from {', '.join(known.name for known in _FAMILIES)}")


def _regression(theta: FloatArray, rng: Generator, m: int, noise: float, correlation: float) -> list[FloatArray]:
    """A, b, A_val and b_val."""
    if not 0 <= real(correlation, "correlation") < 1:
        raise InputError(f"correlation must be at least 0 and below 1, but is {correlation}")
    correlation = float(correlation)
    arrays = []
    for _ in range(2):
        own, shared = rng.standard_normal((m, len(theta))), rng.standard_normal((m, 1))
        A = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared
        arrays += [A, A @ theta + noise * rng.standard_normal(m)]
    return arrays


def _steps(d: int, rng: Generator) -> FloatArray:
    return np.repeat(rng.standard_normal((d + 2) // 3), 3)[:d]


def _elastic_net(d: int, rng: Generator, *, m: int, noise: float, correlation: float = 0.0) -> ElasticNet:
    return ElasticNet(*_regression(rng.standard_normal(d), rng, m, noise, correlation))


def _fused_lasso(d: int, rng: Generator, *, m: int, noise: float, correlation: float = 0.0) -> FusedLasso:
    return FusedLasso(*_regression(_steps(d, rng), rng, m, noise, correlation))


def _signal(d: int, rng: Generator, *, noise: float) -> FusedLasso:
    b, b_val = _steps(d, rng) + noise * rng.standard_normal((2, d))
    return FusedLasso(None, b, None, b_val)


def _worst_elastic_net(d: int, rng: Generator) -> ElasticNet:
    return datasets.worst_case(d)


def _worst_fused_lasso(d: int, rng: Generator) -> FusedLasso:
    return FusedLasso(*in_differences(*worst_lasso(d - 1)))


def worst_lasso(n: int) -> tuple[RationalArray, RationalArray]:
    """X and y, as Fractions, for which the path of ½‖y − Xw‖² + λ‖w‖₁ has (3^n + 1)/2 pieces."""
    sample = datasets.worst_case(n).sample
    assert sample.design is not None
    return fractions(sample.design.toarray()), fractions(sample.b)


def differences(d: int) -> BigIntArray:
    """The matrix D of first differences, in Python's integers."""
    return np.diff(np.eye(d, dtype=int), axis=0).astype(object)


def in_differences(X: RationalArray, y: RationalArray) -> tuple[RationalArray, RationalArray]:
    """A and b whose fused lasso is the weighted lasso of (X, y) in z = Dθ. One more residual pins θ₁ to 0."""
    d = X.shape[1] + 1
    return np.vstack([X @ differences(d), np.eye(1, d, dtype=int).astype(object)]), np.append(y, 0)


def _rows(per_column: float) -> Callable[[int], dict[str, float]]:
    return lambda d: {"m": max(1, int(per_column * d)), "noise": 1.0}


_FAMILIES = (
    Family("elastic-net:gaussian", _elastic_net, _rows(2)),
    Family("elastic-net:correlated", partial(_elastic_net, correlation=_CORRELATION), _rows(2)),
    Family("elastic-net:wide", _elastic_net, _rows(0.5)),
    # Its pieces crowd towards α = 0, where the usual box does not reach.
    Family("elastic-net:worst-case", _worst_elastic_net, is_random=False, domain=Segment((2, 0), (0, 0))),
    Family("fused-lasso:gaussian", _fused_lasso, _rows(3)),
    Family("fused-lasso:correlated", partial(_fused_lasso, correlation=_CORRELATION), _rows(3)),
    Family("fused-lasso:signal", _signal, lambda d: {"noise": 1.0}),
    Family("fused-lasso:worst-case", _worst_fused_lasso, is_random=False),
)
