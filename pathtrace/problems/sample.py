"""Training and validation data, checked and held exactly."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from operator import length_hint
from typing import NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray
from pathtrace.arithmetic.designs import Design, Matrix, sparse_floats
from pathtrace.arithmetic.rationals import Data, exact_array, integers
from pathtrace.errors import InputError, Option
from pathtrace.limits import MAX_COLUMNS, MAX_SIGNAL_POINTS
from pathtrace.problems.labels import Labels, aligned, columns, rows

# This only steers: a matrix with no more entries is quicker to use dense.
_FEW_ENTRIES = 4096


class Training(NamedTuple):
    """The rows to which θ is fitted. Weights that are None are all 1."""

    A: Design
    b: ExactArray
    weights: ExactArray | None


class Validation(NamedTuple):
    """The rows on which θ is judged. A matrix that is None is the identity."""

    A: Design | None
    b: ExactArray


def validation_of(A_val: Data | None, b_val: Data | None, size: int, labels: Labels) -> Validation | None:
    """The validation data for a θ of so many entries, in the order of its labels. None if there are none."""
    if b_val is None:
        if A_val is not None:
            raise InputError("A_val was given without b_val")
        return None
    A, b = _pair(A_val, b_val, "A_val", "b_val")
    if A is None:
        if len(b) != size:
            raise InputError(f"A_val=None is the identity, so b_val needs {size} entries, not {len(b)}")
        # A second signal may well have been measured at other times.
        return Validation(None, aligned(b, rows(b_val, "b_val"), labels, may_differ=True))
    if A.shape[1] != size:
        raise InputError(f"A_val has {A.shape[1]} columns, but A has {size}")
    if isinstance(A.stored, np.ndarray):
        A = replace(A, stored=aligned(A.stored, columns(A_val, "A_val"), labels, axis=1))
    return Validation(A, b)


class Sample:
    """An instance (A, b, A_val, b_val) in exact numbers. A matrix that is None is the identity.

    Labelled arguments are put in the order of A's rows and columns.
    """

    def __init__(
        self,
        A: Data | None,
        b: Data,
        A_val: Data | None = None,
        b_val: Data | None = None,
        *,
        intercept: bool = False,
        sample_weight: Data | None = None,
    ) -> None:
        self.design, self.b = _pair(A, b, "A", "b")
        self.size = len(self.b) if self.design is None else self.design.shape[1]
        self.labels = rows(b, "b") if A is None else columns(A, "A")
        self.validation = validation_of(A_val, b_val, self.size, self.labels)
        self.b_val = None if self.validation is None else self.validation.b
        self.intercept = bool(intercept)
        self.sample_weight: ExactArray | None = None
        if sample_weight is not None:
            given = weights(sample_weight, "sample_weight", len(self.b))
            if not given.any():
                raise InputError("sample_weight is zero for every row")
            order = rows(A, "A").otherwise(rows(b, "b"))
            self.sample_weight = aligned(given, rows(sample_weight, "sample_weight"), order)

    @property
    def names(self) -> tuple[str, ...] | None:
        """Those of A's columns, if it came as a data frame that names them."""
        if self.design is None or self.labels.names is None or self.labels.is_positional:
            return None
        return tuple(map(str, self.labels.names))

    @property
    def A(self) -> "Matrix | None":
        return None if self.design is None else self.design.values()

    @property
    def A_val(self) -> "Matrix | None":
        return None if self.validation is None or self.validation.A is None else self.validation.A.values()

    def arguments(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("A", "b", "A_val", "b_val", "intercept", "sample_weight")}

    @cached_property
    def training(self) -> Training:
        """A, b and the weights, without the rows of weight zero."""
        if self.design is None:
            require_columns(self.size, "the identity A")
        A = Design(np.eye(self.size), "A") if self.design is None else self.design
        if self.sample_weight is None:
            return Training(A, self.b, None)
        return Training(A[self.kept], self.b[self.kept], self.sample_weight[self.kept])

    @cached_property
    def kept(self) -> BoolArray:
        """Which rows have weight."""
        return np.ones(len(self.b), dtype=bool) if self.sample_weight is None else self.sample_weight != 0

    @cached_property
    def mass(self) -> Fraction:
        """m: the number of rows, or the sum of their weights."""
        if self.sample_weight is None:
            return Fraction(len(self.b))
        numerators, denominator = integers(self.sample_weight)
        return Fraction(numerators.sum(), denominator)


def weights(values: Data, name: str, count: int) -> ExactArray:
    """A vector of so many weights, none of them negative."""
    array = exact_array(values, name, ndim=1)
    if len(array) != count:
        raise InputError(f"{name} needs {count} entries, but has {len(array)}")
    if np.any(array < 0):
        first = int(np.argmax(array < 0))
        raise InputError(f"weights cannot be negative, but {name}[{first}] is {array[first]}")
    return array


def design_of(values: Data, name: str) -> Design:
    """A matrix of data, which stays sparse if it is large. One that has been checked already is not copied."""
    if isinstance(values, Design):
        return replace(values, name=name)
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2:
        require_columns(shape[1], name)
    kept = sparse_floats(values) if math.prod(shape) > _FEW_ENTRIES else None
    return Design(matrix(values, name) if kept is None else kept, name)


def matrix(values: Data, name: str) -> ExactArray:
    """A matrix that is not empty. Its width is checked before it is copied."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    if len(shape) == 2:
        require_columns(shape[1], name)
    array = exact_array(values, name, ndim=2)
    if array.size == 0:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    require_columns(array.shape[1], name)
    return array


def require_columns(count: int, name: str) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{name} has {count:,} columns, more than the limit of {MAX_COLUMNS:,}. "
            "Only a signal with one common weight may be longer: use ",
            Option("A=None and problem.ray()", "--signal and --uniform"),
        )


def _pair(A: Data | None, b: Data, A_name: str, b_name: str) -> tuple[Design | None, ExactArray]:
    points = length_hint(b) if A is None else 0
    if points > MAX_SIGNAL_POINTS:
        raise InputError(f"{b_name} has {points:,} points, more than the limit of {MAX_SIGNAL_POINTS:,}")
    design = None if A is None else design_of(A, A_name)
    target = exact_array(b, b_name)
    if target.shape[1:] == (1,):
        target = target[:, 0]
    if target.ndim != 1 or not len(target):
        raise InputError(f"{b_name} must be a vector with at least one entry, but has shape {target.shape}")
    if design is not None and len(design) != len(target):
        raise InputError(f"{A_name} has {len(design)} rows, but {b_name} has {len(target)} entries")
    return design, aligned(target, rows(b, b_name), rows(A, A_name))
