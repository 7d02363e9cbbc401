"""Removing the variables that a modelling language adds, in exact arithmetic.

With z = (x, 1, α), the objective is ½zᵀHz + Σ φᵢ(rowsᵢ @ z). Two kinds of hidden variable go:

- One in an equality is solved for, and substituted.
- One with a linear cost w and just two lower bounds, s ≥ a and s ≥ b, is b + max(a − b, 0) at the optimum. So it
  leaves one row a − b with the slopes (0, w). That is how absolute values and hinges get back their kinks.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, IntArray, RationalArray


class Reduction:
    """Starts from constraints rows @ z ≥ 0, of which the first `equalities` hold with equality.

    x has `size` entries, of which θ is those that are `shown`. H and the rows are changed in place.
    """

    def __init__(self, H: RationalArray, rows: RationalArray, equalities: int, size: int, shown: IntArray) -> None:
        self.H, self.rows = H, rows
        self.size, self.shown = size, shown
        self.slopes = np.zeros((len(rows), len(H) - size), dtype=object)
        self.infinite = np.column_stack([np.arange(len(rows)) < equalities, np.ones(len(rows), dtype=bool)])
        self.hidden = np.ones(size, dtype=bool)
        self.hidden[shown] = False
        self.kept = np.ones(len(rows), dtype=bool)
        # The last equalities name θ, and are the shortest.
        for row in reversed(range(equalities)):
            self._solve(row)
        for variable in np.flatnonzero(self.hidden).tolist():
            self._fold(variable)

    def _solve(self, row: int) -> None:
        """Remove an equality, by solving it for the hidden variable that is in the fewest rows."""
        candidates = np.flatnonzero(self.rows[row, : self.size].astype(bool) & self.hidden).tolist()
        if candidates:
            self._substitute(min(candidates, key=lambda column: np.count_nonzero(self.rows[:, column])), row)

    def _fold(self, variable: int) -> None:
        """Remove a hidden variable that has just two bounds, both on one side, and a linear cost."""
        bounds = np.flatnonzero(self.rows[:, variable]).tolist()
        are_inequalities = (self.infinite[bounds] == (False, True)).all()
        if len(bounds) != 2 or not are_inequalities or self.H[variable, : self.size].any():
            return
        first, second = bounds
        # With two upper bounds, the same holds for −s.
        if self.rows[first, variable] * self.rows[second, variable] > 0:
            cost = self.H[variable, self.size :] / Fraction(self.rows[first, variable])
            # Putting s = b turns the first row from s − a into b − a. Negated, it is the kink's row.
            self._substitute(variable, second)
            self.rows[first] = -self.rows[first]
            self.slopes[first] = cost
            self.infinite[first] = False

    def _substitute(self, variable: int, row: int) -> None:
        """Put for the variable the value at which the row is 0."""
        support = np.flatnonzero(self.rows[row])
        change = self.rows[row, support] / Fraction(self.rows[row, variable])
        for matrix in (self.rows, self.H, self.H.T):
            users = np.flatnonzero(matrix[:, variable])
            matrix[np.ix_(users, support)] -= np.outer(matrix[users, variable], change)
        self.hidden[variable] = False
        self.kept[row] = False

    def form(self) -> dict[str, RationalArray | BoolArray]:
        """The general form, with θ first, and the objective's terms in (1, α) alone as `offset`."""
        size = self.size
        x = np.append(self.shown, np.flatnonzero(self.hidden))
        rows = self.rows[self.kept]
        return {
            "Q": self.H[np.ix_(x, x)],
            "c": self.H[x, size:],
            "D": rows[:, x],
            "e": -rows[:, size:],
            "upper": self.slopes[self.kept],
            "lower": 0 * self.slopes[self.kept],
            "infinite": self.infinite[self.kept],
            "offset": self.H[size:, size:],
        }
