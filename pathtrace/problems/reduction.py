"""Removing the variables that a modelling language adds, in exact arithmetic.

With z = (x, 1, α), the objective is ½zᵀHz + Σ φᵢ(rowsᵢ @ z). Two kinds of hidden variable go:

- One in an equality is solved for, and substituted.
- One with a linear cost w and just two lower bounds, s ≥ a and s ≥ b, is b + max(a − b, 0) at the optimum. So it
  leaves one row a − b with the slopes (0, w). That is how absolute values and hinges get back their kinks.
"""

from fractions import Fraction

import numpy as np

from pathtrace.arithmetic.arrays import Array


class Reduction:
    """Starts from constraints rows @ z ≥ 0, of which the first `equalities` hold with equality."""

    def __init__(self, H: Array, rows: Array, equalities: int, size: int, shown: Array) -> None:
        self.H, self.rows, self.size, self.shown = H, rows, size, shown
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
        candidates = np.flatnonzero(self.rows[row, : self.size].astype(bool) & self.hidden).tolist()
        if candidates:
            self._substitute(min(candidates, key=lambda column: np.count_nonzero(self.rows[:, column])), row)

    def _fold(self, variable: int) -> None:
        bounds = np.flatnonzero(self.rows[:, variable]).tolist()
        are_inequalities = (self.infinite[bounds] == (False, True)).all()
        if len(bounds) != 2 or not are_inequalities or self.H[variable, : self.size].any():
            return
        # With two upper bounds, the same holds for −s.
        (first, second), entries = bounds, self.rows[bounds, variable]
        if entries[0] * entries[1] > 0:
            cost = self.H[variable, self.size :] / Fraction(entries[0])
            self._substitute(variable, second)
            self.rows[first], self.slopes[first], self.infinite[first] = -self.rows[first], cost, False

    def _substitute(self, variable: int, row: int) -> None:
        """Put for the variable the value at which the row is 0."""
        support = np.flatnonzero(self.rows[row])
        change = self.rows[row, support] / Fraction(self.rows[row, variable])
        for matrix in (self.rows, self.H, self.H.T):
            users = np.flatnonzero(matrix[:, variable])
            matrix[np.ix_(users, support)] -= np.outer(matrix[users, variable], change)
        self.hidden[variable], self.kept[row] = False, False

    def form(self) -> dict[str, Array]:
        """The general form, with θ first, and the objective's terms in (1, α) alone as `offset`."""
        x, size, rows = np.append(self.shown, np.flatnonzero(self.hidden)), self.size, self.rows[self.kept]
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
