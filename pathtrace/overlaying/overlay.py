"""The common refinement of partitions of one domain. On each of its cells, the mean loss has one formula."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from pathtrace import limits
from pathtrace.arithmetic.arrays import ExactArray, FloatArray, IntArray
from pathtrace.arithmetic.rationals import Data
from pathtrace.enumeration.records import Run
from pathtrace.errors import BudgetError, InputError
from pathtrace.methods import overlay_planes
from pathtrace.overlays.knots import merge_knots
from pathtrace.problems.losses import GivenLoss
from pathtrace.results.partition import Partition
from pathtrace.tuning.gathering import listed, require_alike, shared_domain
from pathtrace.tuning.instances import is_exact

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.maps import MapDisplay
    from pathtrace.plotting.paths import PathDisplay
    from pathtrace.plotting.scales import Kind


class Overlay:
    """The cells in which no partition changes its region. `pathtrace.overlay` makes these.

    Like a region, a cell has interior and may have several parts. `len` is their number.

    Attributes
    ----------
    parts : tuple of Partition
    cells : (len, N) array
        The region of each partition in each cell: along a segment by first appearance, and otherwise sorted.
    domain, dimension
    """

    def __init__(self, parts: tuple[Partition, ...], cells: IntArray, knots: FloatArray | None) -> None:
        self.parts = parts
        self._knots = knots
        self.cells = cells.astype(np.int32)
        self.domain, self.dimension = parts[0].domain, parts[0].dimension
        self.cells.flags.writeable = False

    def __len__(self) -> int:
        return len(self.cells)

    def __repr__(self) -> str:
        return f"<Overlay of {len(self.parts):,} partitions over {self.domain!r}: {len(self):,} cells>"

    @property
    def knots(self) -> FloatArray:
        """Along a segment, the distinct values of t at which any partition has a knot."""
        if self._knots is None:
            raise InputError(f"knots belong to one dimension, and this domain has {self.dimension}")
        return self._knots.copy()

    @cached_property
    def _indices(self) -> dict[tuple[int, ...], int]:
        return {tuple(cell): index for index, cell in enumerate(self.cells.tolist())}

    def locate(self, alpha: Data | None = None, *, t: Data | None = None) -> int | IntArray:
        """The index of the cell that holds each alpha. On a boundary, either side."""
        regions = np.array([part.locate(alpha, t=t) for part in self.parts])
        indices = [self._indices[tuple(cell)] for cell in regions.reshape(len(self.parts), -1).T.tolist()]
        return indices[0] if regions.ndim == 1 else np.array(indices, dtype=int)

    def loss(
        self,
        alpha: Data | None = None,
        *,
        t: Data | None = None,
        loss: GivenLoss = "squared",
        clip: float | None = None,
    ) -> FloatArray:
        """The mean validation loss."""
        return np.mean([part.loss(alpha, t=t, loss=loss, clip=clip) for part in self.parts], axis=0)

    def feasible_loss(self, t: ExactArray) -> FloatArray:
        return np.mean([part.where_feasible(part.loss, t) for part in self.parts], axis=0)

    def plot(
        self, ax: "Axes | None" = None, color: str | None = "instance", *, scale: "Kind" = "auto"
    ) -> "MapDisplay | PathDisplay":
        """Draw every partition's boundaries or knots. Returns a display with `.ax` and the artists.

        `color` is "instance", "loss" for the mean loss, or None for line art.
        """
        from pathtrace.overlaying.display import draw_overlay

        return draw_overlay(self.parts, self.feasible_loss, ax, color, scale)


def overlay(parts: Partition | Iterable[Partition], *, max_cells: int = limits.MAX_REGIONS) -> Overlay:
    """Lay partitions of one line or plane over each other. The cells are found exactly, as regions are.

    Parameters
    ----------
    parts : iterable of Partition
        Of one kind of problem, over one domain.
    max_cells : int
        Raise `BudgetError` past so many cells. In a plane their number grows as the square of that of the partitions.

    Examples
    --------
    >>> from pathtrace import FusedLasso, Segment, trace
    >>> overlay(trace(FusedLasso(None, [0, top]), Segment(0, 4)) for top in (2, 4, 4)).knots
    array([0.25, 0.5 ])
    """
    parts = tuple(listed(parts, "partition"))
    for part in parts:
        if not isinstance(part, Partition) or not is_exact(part.problem):
            raise InputError(f"overlay takes the exact partitions that trace returns, not a {type(part).__name__}")
    require_alike([part.problem for part in parts])
    shared_domain(parts)
    if (dimension := parts[0].dimension) > 2:
        raise InputError(f"overlay works in one or two dimensions, not {dimension}: trace a Slice or a Segment")
    geometries = [part.geometry for part in parts]
    try:
        if dimension == 2:
            return Overlay(parts, overlay_planes(geometries, Run(max_regions=max_cells)), None)
        knots, pieces = merge_knots([geometry.path for geometry in geometries], Run(max_regions=max_cells))
    except BudgetError as error:
        message = f"there are at least {error.count:,} cells, more than max_cells = {max_cells:,}: overlay fewer"
        raise BudgetError(f"{message} partitions, or raise max_cells", count=error.count, limit=max_cells) from None
    _, first_pieces = np.unique(pieces, axis=0, return_index=True)
    return Overlay(parts, pieces[np.sort(first_pieces)], knots)
