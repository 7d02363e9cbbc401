"""The flags that say what the fused lasso penalises."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

import pathtrace as pt
from pathtrace.arithmetic.arrays import Array
from pathtrace.cli.flags import Flag
from pathtrace.errors import InputError
from pathtrace.io.table_headers import position
from pathtrace.io.tables import Choice, TableFormat, read_table


@dataclass(frozen=True)
class PenaltyFlags:
    """`arguments` gives the D and the blocks that these flags describe."""

    panel = "Penalty of the fused lasso (by default, differences of neighbours)"
    order: Annotated[int | None, Flag("Differences of this order: 2 fits a broken line, 3 parabolas.", "K")] = None
    image: Annotated[str | None, Flag("The coefficients are an image of this shape, row by row.", "ROWSxCOLUMNS")] = (
        None
    )
    edges: Annotated[Path | None, Flag("A CSV table of pairs, in columns 'from' and 'to', counted from 0.", "FILE")] = (
        None
    )
    add_l1: Annotated[bool, Flag("Add an l1 term. There are then two weights: the differences', and its own.")] = False

    @property
    def is_chain(self) -> bool:
        """Whether the points lie along a line, so that a missing one can be left out and its neighbours joined."""
        return self == PenaltyFlags(order=self.order)

    def arguments(self, size: int, D: Any, positions: Array | None) -> dict[str, Any]:
        if sum(way is not None for way in (self.order, self.image, self.edges, D)) > 1:
            raise InputError("give only one of --order, --image, --edges and a D in the file")
        if self.order is not None and self.order != 1:
            order = self.order
            D = (
                pt.penalties.differences(size, order)
                if positions is None
                else pt.penalties.divided_differences(positions, order)
            )
        if self.image is not None:
            D = pt.penalties.grid(_shape(self.image, size))
        if self.edges is not None:
            table = read_table(self.edges, "from", _ends, TableFormat())
            D = pt.penalties.graph(np.column_stack(table.columns), size)
        if not self.add_l1:
            return {} if D is None else {"D": D}
        from scipy import sparse

        D = pt.penalties.differences(size) if D is None else D
        if D.ndim != 2 or D.shape[1] != size:
            raise InputError(f"D needs {size} columns, but has shape {D.shape}")
        return {
            "D": sparse.vstack([sparse.csr_array(D), sparse.eye_array(size)]),
            "blocks": [0] * D.shape[0] + [1] * size,
        }


def _shape(text: str, size: int) -> list[int]:
    if not re.fullmatch(r"\d{1,9}([x×]\d{1,9})+", text):
        raise InputError(f"--image takes a shape such as 16x16, not {text!r}")
    if math.prod(shape := list(map(int, re.split("[x×]", text)))) != size:
        raise InputError(f"--image {text} has {math.prod(shape):,} pixels, but there are {size:,} coefficients")
    return shape


def _ends(header: list[str]) -> Choice:
    return Choice([position(header, "from"), position(header, "to")])
