"""An explicit solution as one file of C or Python. Nothing but numbers goes into the templates beside this module."""

from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from string import Template
from textwrap import fill
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import InputError
from pathtrace.io.paths import replacing

LANGUAGES = ".c", ".py"


class Explicit(NamedTuple):
    """With x = (1, α[chosen]), cell k is where sides[k] @ x ≥ 0, and θ = laws[k] @ x there.

    `walls` are rows on (1, α). A fork is a side and two nodes, and node −1 − k is the leaf with the cells leaves[k].
    """

    chosen: list[int]
    walls: FloatArray
    sides: list[FloatArray]
    laws: FloatArray
    regions: list[int]
    root: int
    forks: list[list[int]]
    leaves: list[list[int]]


def check_language(path: Path) -> None:
    if path.suffix not in LANGUAGES:
        raise InputError(f"code is written as .c or .py, and {path.name!r} is neither")


def write_program(path: Path, found: Explicit) -> None:
    tables: dict[str, ArrayLike] = {
        "chosen": found.chosen,
        "walls": found.walls,
        "sides": np.concatenate(found.sides),
        "side_starts": np.cumsum([0, *map(len, found.sides)]),
        "laws": found.laws,
        "regions": found.regions,
        "forks": found.forks,
        "leaves": np.concatenate(found.leaves).astype(int),
        "leaf_starts": np.cumsum([0, *map(len, found.leaves)]),
    }
    cells, size, width = found.laws.shape
    sizes = {"cells": cells, "theta_size": size, "width": width, "root": found.root}
    sizes |= {"wall_count": len(found.walls), "alpha_size": found.walls.shape[1] - 1}
    template = resources.files(__package__).joinpath(f"explicit{path.suffix}.txt").read_text(encoding="utf-8")
    text = Template(template).substitute(
        sizes, **{name: _listed(np.ravel(table).tolist()) for name, table in tables.items()}
    )
    with replacing(path) as file:
        file.write(text.encode())


def _listed(numbers: Iterable[float]) -> str:
    """C has no empty arrays, so an empty table gets one entry that is never read."""
    return fill(
        ", ".join(map(repr, numbers)) or "0",
        120,
        initial_indent="    ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )
