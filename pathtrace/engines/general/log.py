"""The cells that have been found, and the regions that they make up."""

from collections.abc import Callable

import numpy as np

from pathtrace.arithmetic.arrays import Array
from pathtrace.arithmetic.cubes import primitive
from pathtrace.engines.general.pivots import Infeasible
from pathtrace.engines.general.uniqueness import require_unique
from pathtrace.enumeration.mosaic import Tesserae
from pathtrace.enumeration.records import Run
from pathtrace.programs.bases import IDLE, Bases


class CellLog:
    """The cells found so far."""

    def __init__(self, bases: Bases, run: Run) -> None:
        self.bases, self.run = bases, run
        self.states: list[Array] = []
        self.regions: list[int] = []
        self.walls: list[Array] = []
        self._names: dict[tuple[int, ...], int] = {}

    def cell(self, states: Array, bases: Bases, done: float, before: Array | None = None) -> int:
        """Add the cell of a basis. One of least norm comes with the basis `before` it, which chose the minimisers."""
        program, law = self.bases.program, bases.law(states)
        if before is None:
            require_unique(bases, states)
        if program.signed is None:
            x, denominator = bases.primal(law)
            name = primitive(np.append(x[: program.shown], denominator))
        else:
            # A row that is not 0 throughout has the sign of its state.
            is_signed = (law.r[:, : program.dimension + 1] != 0).any(axis=1) & (states != IDLE)
            name = tuple((states * is_signed)[: program.signed].tolist())
        self.states.append(states if before is None else np.append(before, states[: len(program.D)]))
        self.regions.append(self._names.setdefault(name, len(self._names)))
        self.run.steps += 1
        self.run.fallbacks += not self.run.exact
        self.run.found(len(self._names), done)
        return len(self.states) - 1

    def strict_cells(self, states: Array, done: float) -> None:
        """Add the cells of bases with no slack that vanishes throughout, where Q is definite and regions are signs."""
        self.states.extend(states)
        names = (states * (states != IDLE))[:, : self.bases.program.signed].tolist()
        self.regions += [self._names.setdefault(tuple(name), len(self._names)) for name in names]
        self.run.steps += len(states)
        self.run.found(len(self._names), done)

    def wall(self, proof: Infeasible) -> int:
        self.walls.append(np.array(primitive(proof.multipliers[: len(self.bases.program.D)]), dtype=object))
        return -len(self.walls)

    def reverse(self) -> None:
        self.states.reverse()
        self.regions.reverse()

    def tesserae(self, planes: Callable[[], Array], contacts: Array) -> Tesserae:
        """Regions are numbered by first appearance along a line, and otherwise in order of their names."""
        program = self.bases.program
        names = list(self._names)
        names = [names[region] for region in dict.fromkeys(self.regions)] if program.dimension == 1 else sorted(names)
        numbers = np.argsort([self._names[name] for name in names])
        return Tesserae(
            np.array(self.states),
            numbers[self.regions],
            np.array([name[: program.signed or 0] for name in names], dtype=np.int8),
            planes,
            contacts[np.lexsort(contacts.T[::-1])],
            np.array(self.walls, dtype=object).reshape(len(self.walls), len(program.D)),
        )
