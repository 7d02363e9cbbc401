"""Cross-validation as tuning: each fold is an instance."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, IntArray
from pathtrace.domains import Domain
from pathtrace.errors import InputError
from pathtrace.problems.base import Problem
from pathtrace.problems.losses import SQUARED, Loss
from pathtrace.tuning.instances import Instance, TuningMethod
from pathtrace.tuning.jobs import for_each

Split = tuple[IntArray, IntArray]
"""The rows to train on, and those to validate on."""


class Fold(NamedTuple):
    """A problem on some rows that is validated on others, and the weights of those."""

    problem: Problem
    weights: ExactArray | None


def shuffled_splits(rows: int, count: int, seed: int) -> list[Split]:
    """So many folds of nearly equal size."""
    if not 2 <= count <= rows:
        raise InputError(f"the number of folds must be from 2 to the number of rows, {rows:,}, not {count:,}")
    held_out = np.array_split(np.random.default_rng(seed).permutation(rows), count)
    return [(np.setdiff1d(np.arange(rows), held), np.sort(held)) for held in held_out]


def labelled_splits(labels: Sequence[object]) -> list[Split]:
    """From one label a row: each fold is validated on the rows of one label."""
    names, folds = np.unique(np.asarray(labels), return_inverse=True)
    if len(names) < 2:
        raise InputError("cross-validation needs at least two folds, but every row has the same label")
    return [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(len(names))]


def folds_of(problem: Problem, splits: Iterable[Split]) -> list[Fold]:
    """The problem on each split of its rows. Centring and scaling see only the fold's training rows."""
    assert problem.sample is not None and problem.sample.design is not None
    A, b, weights = problem.sample.design, problem.sample.b, problem.sample.sample_weight
    folds: list[Fold] = []
    for train, test in splits:
        shares = np.ones(len(b)) if weights is None else weights
        for rows, use in ((train, "train"), (test, "validate")):
            if not shares[rows].any():
                raise InputError(f"fold {len(folds) + 1} has no row of positive weight to {use} on: use fewer folds")
        data: dict[str, object] = {"A": A[train], "b": b[train], "A_val": A[test], "b_val": b[test]}
        data["sample_weight"] = None if weights is None else weights[train]
        try:
            folds.append(Fold(type(problem)(**problem.arguments | data), None if weights is None else weights[test]))
        except InputError as error:
            raise error.within(f"in fold {len(folds) + 1}, ") from None
        folds[-1].problem.names = problem.names
    if not folds:
        raise InputError("cross-validation needs at least one fold")
    return folds


def instances_of(
    folds: Sequence[Fold], domain: Domain, loss: Loss = SQUARED, method: TuningMethod = "global"
) -> list[Instance]:
    """A wide lasso is traced as soon as it is given a domain, to learn whether its minimiser is unique."""
    return for_each(lambda fold: Instance(fold.problem, domain, fold.weights, None, loss, method), folds, "Preparing")
