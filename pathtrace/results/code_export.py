"""From a flat partition to the tables of an explicit solution, which `io/programs.py` writes as code."""

from pathlib import Path

import numpy as np

from pathtrace.arithmetic.arrays import BigIntArray, FloatArray
from pathtrace.arithmetic.rationals import integers, ratios
from pathtrace.errors import InputError
from pathtrace.geometry.search_tree import Fork, search_tree
from pathtrace.io.programs import Explicit, check_language, write_program
from pathtrace.limits import MAX_EXPORTED_NUMBERS
from pathtrace.results.solution import SolutionMap


def export_code(part: SolutionMap, path: Path) -> None:
    """Laws and sides are rewritten exactly in the entries of α that tell the coordinates, and only then rounded."""
    check_language(path)
    frame, size = part.frame, part.problem.theta_size
    if (numbers := len(part) * size * (frame.dimension + 1)) > MAX_EXPORTED_NUMBERS:
        raise InputError(f"the code would hold {numbers:,} numbers, past the limit of {MAX_EXPORTED_NUMBERS:,}")
    cells, (chosen, to_t) = list(part.geometry.affine_cells()), frame.from_alpha()
    to_cube, unit = integers(to_t @ frame.program.to_cube.T)
    laws = np.array([ratios(to_cube @ cell.theta.numerators, unit * cell.theta.denominator).T for cell in cells])
    sides = [_scaled(cell.sides @ to_cube.T) for cell in cells]
    if not np.isfinite(laws).all():
        raise InputError("this solution is past the range of floats: rescale the data")
    forks: list[list[int]] = []
    leaves: list[list[int]] = []
    root = _flattened(search_tree([_scaled(cell.sides) for cell in cells]), forks, leaves)
    regions, walls = [cell.region for cell in cells], frame.alpha_limits.as_rows()
    write_program(path, Explicit(chosen, walls, sides, laws, regions, root, forks, leaves))


def _scaled(rows: BigIntArray) -> FloatArray:
    return ratios(rows, 1, -np.array([max(map(abs, row)).bit_length() for row in rows], dtype=int)[:, None])


def _flattened(node: Fork | list[int], forks: list[list[int]], leaves: list[list[int]]) -> int:
    """A node's number: k for fork k, and −1 − k for leaf k."""
    if not isinstance(node, Fork):
        leaves.append(node)
        return -len(leaves)
    forks.append([node.side, _flattened(node.inside, forks, leaves), _flattened(node.outside, forks, leaves)])
    return len(forks) - 1
