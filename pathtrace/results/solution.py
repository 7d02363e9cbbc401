"""θ*(α) over a domain: its regions, its counts, and its values at any point."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.designs import sparse_floats
from pathtrace.arithmetic.rationals import Data, exact_array, floats
from pathtrace.certify.balls import OF_NUMBER, OF_VECTOR
from pathtrace.errors import InputError
from pathtrace.frames.frame import Frame
from pathtrace.geometry.base import Geometry
from pathtrace.notebooks import Tabulated
from pathtrace.problems.labels import Labels, aligned, columns
from pathtrace.problems.losses import GivenLoss, Loss, loss_from
from pathtrace.programs.points import Points
from pathtrace.programs.solutions import Reader
from pathtrace.results.regions import Boundary, Lazy, Region


@dataclass(frozen=True)
class Complexity(Tabulated):
    """The counts of Assumption 7.1 for one instance over one domain, and the number of adjacent pairs of regions."""

    M_path: int
    T_path: int
    Delta_path: int
    adjacent_pairs: int

    meanings: ClassVar = {
        "T_path": "regions",
        "M_path": "boundaries",
        "Delta_path": "degree of the formulas and the boundaries",
        "adjacent_pairs": "pairs of regions that share a boundary",
    }


class SolutionMap:
    """The part of a `Partition` that plots, proofs and exports are made from.

    Queries take one alpha or an (n, p) array of them, or the domain's coordinates as `t=`.
    """

    def __init__(self, frame: Frame, geometry: Geometry) -> None:
        self.frame, self.geometry = frame, geometry
        self.problem, self.domain = frame.problem, frame.domain
        self.numerical = self.problem.numerical
        self.names = self.problem.names

    def __len__(self) -> int:
        return self.geometry.region_count

    def __iter__(self) -> Iterator[Region]:
        return iter(self.regions)

    @property
    def dimension(self) -> int:
        """The dimension of the domain."""
        return self.frame.dimension

    @property
    def regions(self) -> Sequence[Region]:
        """The T_path regions: along a segment by first appearance, and otherwise in order of their signs."""
        return Lazy(len(self), lambda index: Region(index, self), "regions")

    @property
    def boundaries(self) -> Sequence[Boundary]:
        """The M_path boundaries."""
        return Lazy(self.geometry.boundary_count, lambda index: Boundary(index, self), "boundaries")

    @property
    def knots(self) -> FloatArray:
        """Along a segment, the values of t at which the pattern changes, as floats. `boundaries` has them exactly."""
        return self.geometry.path.knots

    @property
    def pieces(self) -> Sequence[tuple[tuple[float, float], Region]]:
        """Along a segment, each interval of t with its region, in order."""
        ends = np.insert(floats(np.array(self.geometry.path.extent)), 1, self.knots)
        regions, indices = self.regions, self.geometry.path.piece_regions
        return Lazy(len(indices), lambda i: ((float(ends[i]), float(ends[i + 1])), regions[indices[i]]), "pieces")

    def locate(self, alpha: Data | None = None, *, t: Data | None = None) -> int | IntArray:
        """The index of the region that holds each alpha. On a boundary, either side."""
        points, single = self.frame.place(alpha, t)
        indices = self._locate(points)
        return int(indices[0]) if single else indices

    def theta(self, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """The minimiser θ*."""
        return self._answer(alpha, t, self.problem.theta_of, OF_VECTOR)

    def dual(self, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """u for the fused lasso and the box QP. For the elastic net, the correlations c − (G + 2α₂I)θ."""
        return self._answer(alpha, t, self.problem.dual_of, OF_VECTOR)

    def intercept(self, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """The unpenalised constant, which is 0 unless the problem has one."""
        return self._answer(alpha, t, self.problem.intercept_of, OF_NUMBER).T[0]

    def loss(
        self,
        alpha: Data | None = None,
        *,
        t: Data | None = None,
        loss: GivenLoss = "squared",
        clip: float | None = None,
    ) -> FloatArray:
        """The validation loss. `loss` and `clip` are as for `tune`."""
        return self.value_of(loss_from(loss, clip), alpha, t=t)

    def value_of(
        self, loss: Loss, alpha: Data | None = None, *, t: Data | None = None, counts: ExactArray | None = None
    ) -> FloatArray:
        return loss.clipped(self._answer(alpha, t, loss.reader(self.problem, counts), OF_NUMBER).T[0])

    def where_feasible(self, query: Callable[..., FloatArray], t: ExactArray) -> FloatArray:
        """A query at each row of t, with NaN where the program is infeasible."""
        covered, values = self.geometry.covers(t), np.full(len(t), np.nan)
        values[covered] = query(t=t[covered])
        return values

    def predict(self, X: Data, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """X @ θ plus the intercept, in floats: an entry for each row of X, and a row of those for each alpha."""
        sparse = sparse_floats(X)
        table = exact_array(X, "X") if sparse is None else sparse
        if table.ndim not in (1, 2) or table.shape[-1] != self.problem.theta_size:
            raise InputError(f"X needs {self.problem.theta_size} columns, but has shape {table.shape}")
        if sparse is None:
            table = floats(aligned(table, columns(X, "X"), self.column_labels, axis=1))
        fitted, intercept = self.theta(alpha, t=t) @ table.T, np.asarray(self.intercept(alpha, t=t))
        return fitted + (intercept[..., None] if table.ndim == 2 else intercept)

    @property
    def column_labels(self) -> Labels:
        own = Labels("") if self.problem.sample is None else self.problem.sample.labels
        return own if own.names is not None or self.names is None else Labels.of(self.names, "the columns of A")

    def df(self, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """The unbiased estimate of the fit's degrees of freedom, which is its divergence. An intercept counts."""
        self.require_least_squares("degrees of freedom")
        points, single = self.frame.place(alpha, t)
        signs = map(self.geometry.signs, self._locate(points).tolist())
        values = np.array([self.geometry.laws.freedom(row, points.exact(item)) for item, row in enumerate(signs)])
        return (values[0] if single else values) + float(self.problem.has_intercept)

    def require_least_squares(self, what: str) -> None:
        if self.numerical or not self.problem.is_penalised:
            raise InputError(f"{what} are for the elastic net and the fused lasso, not a {type(self.problem).__name__}")

    def objective(self, alpha: Data | None = None, *, t: Data | None = None) -> FloatArray:
        """The least value of the training objective."""
        return self._answer(alpha, t, self.problem.objective_of, OF_NUMBER).T[0]

    def _locate(self, points: Points) -> IntArray:
        with self.frame.saying_alpha():
            return self.geometry.locate(points)

    def _answer(self, alpha: Data | None, t: Data | None, read: Reader, tolerance: float) -> FloatArray:
        points, single = self.frame.place(alpha, t)
        with self.frame.saying_alpha():
            values = self.geometry.answer(points, read, tolerance)
        return values[0] if single else values

    @property
    def T_path(self) -> int:
        """The number of regions."""
        return self.complexity().T_path

    @property
    def M_path(self) -> int:
        """The number of boundaries."""
        return self.complexity().M_path

    @property
    def Delta_path(self) -> int:
        """The degree of the formulas and the boundaries."""
        return self.complexity().Delta_path

    def complexity(self) -> Complexity:
        """The exact counts."""
        return self._complexity

    @cached_property
    def _complexity(self) -> Complexity:
        return Complexity(
            self.geometry.boundary_count,
            len(self),
            self.geometry.degree(),
            len(self.geometry.pairs),
        )
