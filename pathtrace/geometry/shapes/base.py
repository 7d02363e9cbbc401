"""What a cell geometry asks about where its cells lie."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from pathtrace.arithmetic.arrays import FloatArray, IntArray, RationalArray
from pathtrace.geometry.answers import Equation, Facets, Interval
from pathtrace.programs.points import Batch, Points


class Shapes(ABC):
    """The cells and the contacts of one `Cells` record, by their numbers there."""

    @abstractmethod
    def cells_at(self, points: Points) -> IntArray:
        """For each point, a cell whose closure holds it, or −1 if it is infeasible."""

    @abstractmethod
    def batches(self, points: Points) -> Iterable[Batch]:
        """The points with their optimal patterns."""

    @abstractmethod
    def interior(self, cell: int) -> RationalArray:
        """Coordinates strictly inside a cell."""

    @abstractmethod
    def equation(self, contact: int) -> Equation:
        """That of the hyperplane or curve on which a contact lies."""

    def level(self, contact: int) -> Interval | None:
        """Where the record says that the last coordinate lies, on a contact that just fixes it."""
        return None

    def facets(self, cell: int) -> Facets:
        """The facets that the record states for a cell. Only cells whose laws do not give their sides are asked."""
        raise NotImplementedError

    @abstractmethod
    def polygons(self, cells: Sequence[int]) -> list[FloatArray]:
        """In a plane, an anticlockwise outline of each part of the region that these cells make up."""

    @abstractmethod
    def polylines(self, contacts: Sequence[int]) -> list[FloatArray]:
        """In a plane, lines along these contacts, which lie on one boundary."""
