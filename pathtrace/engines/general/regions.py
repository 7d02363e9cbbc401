"""Which cells of a general program make up one region.

A cell's *name* is the signs of its r, or its formula for θ where the program asks for that. A region is all the cells
of one name.
"""

import numpy as np

from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.cubes import primitive
from pathtrace.programs.active_sets import IDLE, ActiveSets
from pathtrace.programs.general import GeneralProgram

Name = tuple[int, ...]


def name_of(program: GeneralProgram, sets: ActiveSets, states: IntArray) -> Name:
    """The name of a cell, from its exact law. `sets` are the program's, or those for the least norm in it."""
    law = sets.law(states)
    if program.signed is None:
        x = sets.primal(law)
        return primitive(np.append(x.numerators[: program.shown], x.denominator))
    is_nonzero = (law.r[:, : program.dimension + 1] != 0).any(axis=1)
    return strict_names(program, (states * is_nonzero)[None])[0]


def strict_names(program: GeneralProgram, states: IntArray) -> list[Name]:
    """The names of cells in which only the tight rows have r = 0 throughout. Any other has the sign of its state."""
    return list(map(tuple, (states * (states != IDLE))[:, : program.signed].tolist()))


def regions_of(program: GeneralProgram, names: list[Name]) -> tuple[IntArray, IntArray]:
    """The region of each named cell, and the signs of each region. A formula has none.

    Regions are numbered by first appearance along a line, and otherwise in order of their names.
    """
    distinct = list(dict.fromkeys(names)) if program.dimension == 1 else sorted(set(names))
    numbers = {name: region for region, name in enumerate(distinct)}
    signs = np.array([name[: program.signed or 0] for name in distinct], dtype=np.int8)
    return np.array([numbers[name] for name in names]), signs
