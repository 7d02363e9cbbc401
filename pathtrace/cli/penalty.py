"""The flags that say what the fused lasso penalises."""

import math
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import pathtrace as pt
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import Data, exact_array, floats
from pathtrace.errors import InputError
from pathtrace.io.fields import Choice
from pathtrace.io.table_headers import positions
from pathtrace.io.tables import TableFormat, read_table

_option = partial(typer.Option, rich_help_panel="Penalty of the fused lasso (by default, differences of neighbours)")


@dataclass(frozen=True)
class PenaltyFlags:
    """`arguments` gives the D and the blocks that these flags describe."""

    order: Annotated[
        int | None,
        _option("--order", metavar="K", help="Differences of this order: 2 fits a broken line, 3 parabolas."),
    ] = None
    image: Annotated[
        str | None,
        _option("--image", metavar="ROWSxCOLUMNS", help="The coefficients are an image of this shape, row by row."),
    ] = None
    edges: Annotated[
        Path | None,
        _option("--edges", metavar="FILE", help="A CSV table of pairs, in columns 'from' and 'to', counted from 0."),
    ] = None
    add_l1: Annotated[
        bool, _option("--add-l1", help="Add an l1 term. There are then two weights: the differences', and its own.")
    ] = False

    @property
    def is_chain(self) -> bool:
        """Whether the points lie along a line, so that a missing one can be left out and its neighbours joined."""
        return self == PenaltyFlags(order=self.order)

    def arguments(self, size: int, stored: Data | None, points: IntArray | None) -> dict[str, Data]:
        """For so many coefficients. `stored` is a D from the data's file, and `points` the positions of a signal's."""
        if sum(way is not None for way in (self.order, self.image, self.edges, stored)) > 1:
            raise InputError("give only one of --order, --image, --edges and a D in the file")
        D = self._differences(size, points) if stored is None else stored
        if self.add_l1:
            return _with_l1(pt.penalties.differences(size) if D is None else D, size)
        return {} if D is None else {"D": D}

    def _differences(self, size: int, points: IntArray | None) -> Data | None:
        """None stands for the differences of neighbours."""
        if self.image is not None:
            return pt.penalties.grid(_shape(self.image, size))
        if self.edges is not None:
            table = read_table(self.edges, "from", _ends, TableFormat())
            return pt.penalties.graph(np.column_stack(table.columns), size)
        if self.order is None or self.order == 1:
            return None
        if points is None:
            return pt.penalties.differences(size, self.order)
        return pt.penalties.divided_differences(points, self.order)


def _with_l1(D: Data, size: int) -> dict[str, Data]:
    """D above the identity, with one weight for each of the two."""
    from scipy import sparse

    matrix = D if isinstance(D, sparse.csr_array) else floats(exact_array(D, "D"))
    if matrix.ndim != 2 or matrix.shape[1] != size:
        raise InputError(f"D needs {size} columns, but has shape {matrix.shape}")
    stacked = sparse.vstack([sparse.csr_array(matrix), sparse.eye_array(size)])
    return {"D": stacked, "blocks": [0] * matrix.shape[0] + [1] * size}


def _shape(text: str, size: int) -> list[int]:
    if not re.fullmatch(r"\d{1,9}([x×]\d{1,9})+", text):
        raise InputError(f"--image takes a shape such as 16x16, not {text!r}")
    shape = list(map(int, re.split("[x×]", text)))
    if math.prod(shape) != size:
        raise InputError(f"--image {text} has {math.prod(shape):,} pixels, but there are {size:,} coefficients")
    return shape


def _ends(header: list[str]) -> Choice:
    return Choice(positions(header, ["from", "to"]))
