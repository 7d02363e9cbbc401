"""One pattern's region in the elastic net's plane, exactly.

A slack P(ρ) + wR(ρ) vanishes on the graph w = −P/R, and on a level line at each common root of P and R.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from flint import fmpz_poly

from pathtrace.arithmetic.algebraic import Root, between, rational, roots, split
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import fraction
from pathtrace.engines.pointwise.solutions import leading_form, plane_signs, sign_near
from pathtrace.enumeration.explorer import Crossing
from pathtrace.programs.box import BoxProgram
from pathtrace.programs.exact_laws import CurvedLaw, CurvedLaws, Pair, graph_of
from pathtrace.programs.pivoting import optimal_pattern
from pathtrace.programs.slabs import Slab
from pathtrace.programs.slacks import flipped


class Arcs:
    """The exact step of the sweep, for a program with coordinates (w, ρ)."""

    def __init__(self, program: BoxProgram, laws: Callable[[IntArray], CurvedLaw] | None = None) -> None:
        """`laws` gives the slacks of a pattern, if they are not the program's own."""
        self.program, self.laws = program, laws or CurvedLaws(program)
        lo, hi = rational(program.lo[0]), rational(program.hi[0])
        self.walls = [(fmpz_poly([-lo.p]), fmpz_poly([lo.q])), (fmpz_poly([hi.p]), fmpz_poly([-hi.q]))]

    def crossings(self, pattern: IntArray, slacks: IntArray, slab: Slab) -> list[Crossing]:
        """The boundaries on the given slacks within a slab, edges included."""
        found = [crossing for slack in slacks.tolist() for crossing in self._across_graph(pattern, slack, slab)]
        for line, slack in self.level_lines(pattern, slacks, slab).items():
            for side in (-1, 1):
                found += [Crossing(slack, other, line) for other in self._across_line(pattern, line, side)]
        return found

    def arcs(self, pattern: IntArray, slack: int, slab: Slab) -> tuple[list[tuple[Root, Root]], list[int]]:
        """The intervals of ρ over which a slack's graph bounds the region, and the slacks that vanish along it.

        On the graph w = −constant / slope, another slack p + wr is `along` / slope. The slab is cut at the roots of
        both, so one rational point tells that slack's sign on each interval. An interval is kept if no slack or wall is
        negative on it.
        """
        slacks = self.laws(pattern).slacks
        if not slacks[slack][1]:
            return [], []
        constant, slope = graph_of(*slacks[slack])
        intervals = split([(Root.of(slab[0]), Root.of(slab[1]))], slope)
        tied = []
        for index, (p, r) in enumerate([*self.walls, *slacks], start=-2):
            along = p * slope - r * constant
            if not along:
                if index < 0 or (index < slack and r):  # a wall, or a graph that an earlier slack answers for
                    return [], []
                tied.append(index)
            elif r or p.degree() > 0 or p[0] < 0:
                pieces = [(piece, rational(between(*piece))) for piece in split(intervals, along)]
                intervals = [piece for piece, rho in pieces if along(rho) * slope(rho) > 0]
                if not intervals:
                    return [], []
        return intervals, tied

    def _across_graph(self, pattern: IntArray, slack: int, slab: Slab) -> Iterator[Crossing]:
        intervals, tied = self.arcs(pattern, slack, slab)
        if len(tied) == 1:
            yield Crossing(slack, flipped(pattern, slack))
        if len(tied) <= 1:
            return
        # Where slacks are tied, the patterns on the two sides change only at their own level lines.
        constant, slope = graph_of(*self.laws(pattern).slacks[slack])
        seen: set[bytes] = set()
        beyond: dict[bytes, IntArray] = {}
        pending = [pattern]
        while pending:
            for other in pending:
                seen.add(other.tobytes())
                for p, r in self.laws(other).slacks:
                    intervals = split(intervals, p.gcd(r))
            met = []
            for piece in intervals:
                rho = rational(between(*piece))
                weight = -fraction(constant(rho) / slope(rho))
                signs = [plane_signs(self.laws, weight, across, Root.of(rho), 1) for across in (-1, 1)]
                for here, there in (signs, signs[::-1]):
                    if (here(pattern) >= 0).all():
                        met.append(optimal_pattern(pattern, there))
            beyond |= {other.tobytes(): other for other in met}
            pending = [other for key, other in beyond.items() if key not in seen]
        yield from (Crossing(slack, other) for other in beyond.values())

    def level_lines(self, pattern: IntArray, slacks: IntArray, slab: Slab) -> dict[Root, int]:
        """The values of ρ inside the domain at which one of the slacks vanishes for all w."""
        pairs = self.laws(pattern).slacks
        rim = [Root.of(self.program.lo[1]), Root.of(self.program.hi[1])]
        lines: dict[Root, int] = {}
        for slack in slacks.tolist():
            for line in roots(pairs[slack][0].gcd(pairs[slack][1]), *map(rational, slab)):
                if line not in rim:
                    lines.setdefault(line, slack)
        return lines

    def limits(self, pattern: IntArray, line: Root, side: int) -> tuple[Pair, Pair] | None:
        """The weights between which the region meets a level line from one side, as quotients of polynomials."""
        forms = [leading_form(pair, line, side) for pair in self.laws(pattern).slacks if any(pair)]
        lower, upper = (-self.walls[0][0], self.walls[0][1]), (self.walls[1][0], -self.walls[1][1])
        for constant, slope in forms:
            rising = line.sign_of(slope)
            if rising == 0 and line.sign_of(constant) < 0:
                return None
            if rising > 0 and _is_below(lower, (-constant, slope), line):
                lower = -constant, slope
            if rising < 0 and _is_below((constant, -slope), upper, line):
                upper = constant, -slope
        return (lower, upper) if _is_below(lower, upper, line) else None

    def _across_line(self, pattern: IntArray, line: Root, side: int) -> Iterator[IntArray]:
        """March along the far side of the line, from one region to the next."""
        limits, other = self.limits(pattern, line, side), pattern
        while limits is not None and _is_below(*limits, line):
            other = optimal_pattern(other, partial(self._signs_beside, limits[0], line, -side))
            if not np.array_equal(other, pattern):
                yield other
            reached = self.limits(other, line, -side)
            assert reached is not None
            limits = reached[1], limits[1]

    def _signs_beside(self, weight: Pair, line: Root, side: int, pattern: IntArray) -> IntArray:
        return np.array([sign_near(slack, weight, 1, line, side) for slack in self.laws(pattern).slacks])


def _is_below(left: Pair, right: Pair, line: Root) -> bool:
    return line.sign_of(right[0] * left[1] - left[0] * right[1]) > 0
