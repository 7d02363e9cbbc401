"""Removing the variables that a modelling language adds, in exact arithmetic and without making anything dense.

A row is a linear function of z = (x, 1, α). The objective is ½yᵀPy + Σ (1, α)ₖ costₖ + Σ φᵢ(constraintᵢ), where each
entry of y, each cost and each constraint is a row. Three kinds of hidden variable go:

- One in an equality is solved for, and substituted.
- One with no cost, and just one bound on some side, may as well be at that bound. Left in, it would not be unique,
  and every step would be a tie. That is how |u| ≤ 1 becomes two bounds on u.
- One with a linear cost w and just two lower bounds, s ≥ a and s ≥ b, is b + max(a − b, 0) at the optimum. So it
  leaves one row a − b with the slopes (0, w). That is how absolute values and hinges get back their kinks.

A bound s ≥ 0 goes too, if s is only squared and nothing holds it from above. That is a squared hinge, whose bound would
have a dual of 0 wherever it is tight.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pathtrace.arithmetic.arrays import BoolArray, ExactArray, IntArray
from pathtrace.arithmetic.rationals import exact_array

if TYPE_CHECKING:
    from scipy.sparse import coo_array

# A float stands for its exact value. It stays one for as long as no operation would round.
Number = float | Fraction
Row = dict[int, Number]


class Reduced(NamedTuple):
    """What is left, with θ first. Each of the three tables has a column for each entry of (x, 1, α)."""

    terms: ExactArray
    """The entries of y."""
    costs: ExactArray
    constraints: ExactArray
    slopes: ExactArray
    """For each constraint that has become a kink, its upper slope on (1, α). Its lower one is 0."""
    infinite: BoolArray


class Reduction:
    """Starts from constraints ≥ 0, of which the first `equalities` hold with equality.

    θ is the entries of x that are `shown`, and y starts as those that are `squared`. The costs have a row for each
    entry of (1, α). With `keeps_free`, variables that have no cost stay, as they did in earlier releases. The
    entries of y that are `alone`, by their places in it, have no term in P but their own square.
    """

    def __init__(
        self,
        constraints: "coo_array",
        equalities: int,
        costs: "coo_array",
        squared: IntArray,
        shown: IntArray,
        *,
        keeps_free: bool = False,
        alone: Iterable[int] = (),
    ) -> None:
        self._count, self._width = constraints.shape
        self._size, self._shown, self._cost_count = self._width - costs.shape[0], shown, costs.shape[0]
        self._is_hidden, self._is_kept = np.ones(self._size, dtype=bool), np.ones(self._count, dtype=bool)
        self._is_hidden[shown] = False
        self._infinite = np.column_stack([np.arange(self._count) < equalities, np.ones(self._count, dtype=bool)])
        self._slopes: dict[int, Row] = {}

        names = self._names(constraints, equalities)
        # The rows are the constraints, then the costs, and then y.
        terms: list[Row] = [{j: 1.0} for j in names[squared].tolist()]
        self._rows = _rows_of(constraints, names) + _rows_of(costs, names) + terms
        self._users: dict[int, set[int]] = defaultdict(set)
        for index, row in enumerate(self._rows):
            for column in row:
                self._users[column].add(index)
        for index in reversed(range(equalities)):
            self._solve(index)
        while not keeps_free and sum(map(self._settle, np.flatnonzero(self._is_hidden).tolist())):
            pass
        for variable in np.flatnonzero(self._is_hidden).tolist():
            self._fold(variable)
        for place in alone:
            self._drop_idle_bound(self._count + self._cost_count + place)

    def _names(self, constraints: "coo_array", equalities: int) -> IntArray:
        """The new column of each old one. The last equalities name θ, and most of them only rename a variable."""
        names, table = np.arange(self._width), constraints.tocsr()
        for index in reversed(range(max(0, equalities - len(self._shown)), equalities)):
            stretch = slice(*table.indptr[index : index + 2])
            columns, values = table.indices[stretch], table.data[stretch]
            if len(columns) != 2 or values.sum() != 0 or columns.max() >= self._size:
                break
            new, old = columns[np.argsort(self._is_hidden[columns])]
            if not self._is_hidden[old] or names[new] != new:
                break
            names[old], self._is_hidden[old], self._is_kept[index] = new, False, False
        return names

    def _constraints_with(self, variable: int) -> list[int]:
        return sorted(index for index in self._users[variable] if index < self._count)

    def _solve(self, index: int) -> None:
        """Remove an equality, by solving it for the hidden variable that is in the fewest constraints."""
        if candidates := self._hidden_in(index):
            self._substitute(min(candidates, key=lambda j: len(self._constraints_with(j))), index)

    def _settle(self, variable: int) -> bool:
        """Remove a hidden variable that is only in inequalities, and has one short bound against all the others."""
        bounds = self._constraints_with(variable)
        if len(bounds) != len(self._users[variable]) or self._infinite[bounds, 0].any():
            return False
        lower = [index for index in bounds if self._rows[index][variable] > 0]
        upper = [index for index in bounds if self._rows[index][variable] < 0]
        for own, others in (upper, lower), (lower, upper):
            if len(own) == 1 and others and len(self._hidden_in(own[0])) <= 2:
                self._substitute(variable, own[0])
                return True
        return False

    def _drop_idle_bound(self, square: int) -> None:
        """Remove the bound s ≥ 0 of an entry of y that is a hidden variable, and is otherwise only in lower bounds."""
        if len(self._rows[square]) != 1 or not (hidden := self._hidden_in(square)):
            return
        bounds = self._constraints_with(variable := hidden[0])
        are_lower = all(self._rows[index][variable] > 0 for index in bounds)
        if are_lower and self._users[variable] == {square, *bounds} and (self._infinite[bounds] == (False, True)).all():
            for index in (index for index in bounds if len(self._rows[index]) == 1):
                self._users[variable].remove(index)
                self._is_kept[index] = False

    def _hidden_in(self, index: int) -> list[int]:
        return sorted(j for j in self._rows[index] if j < self._size and self._is_hidden[j])

    def _fold(self, variable: int) -> None:
        """Remove a hidden variable that has just two bounds, both on one side, and a linear cost."""
        bounds = self._constraints_with(variable)
        is_squared = any(index >= self._count + self._cost_count for index in self._users[variable])
        if len(bounds) != 2 or is_squared or (self._infinite[bounds] != (False, True)).any():
            return
        first, second = bounds
        entry, costs = self._rows[first][variable], self._rows[self._count : self._count + self._cost_count]
        # With two upper bounds, the same holds for −s.
        if (entry > 0) == (self._rows[second][variable] > 0):
            inverse = _inverse(entry)
            self._slopes[first] = {
                k: _product(inverse, cost[variable]) for k, cost in enumerate(costs) if variable in cost
            }
            # Putting s = b turns the first row from s − a into b − a. Negated, it is the kink's row.
            self._substitute(variable, second)
            self._rows[first] = {column: -value for column, value in self._rows[first].items()}
            self._infinite[first] = False

    def _substitute(self, variable: int, index: int) -> None:
        """Put for the variable the value at which this constraint is 0."""
        source, self._rows[index] = self._rows[index], {}
        for column in source:
            self._users[column].remove(index)
        inverse = -_inverse(source.pop(variable))
        for user in self._users.pop(variable):
            row = self._rows[user]
            factor = _product(inverse, row.pop(variable))
            for column, value in source.items():
                _add(row, column, _product(factor, value))
                (self._users[column].add if column in row else self._users[column].remove)(user)
        self._is_hidden[variable], self._is_kept[index] = False, False

    def reduced(self) -> Reduced:
        columns = np.concatenate([self._shown, np.flatnonzero(self._is_hidden), np.arange(self._size, self._width)])
        places = np.empty(self._width, dtype=int)
        places[columns] = np.arange(len(columns))
        kept, first_term = np.flatnonzero(self._is_kept).tolist(), self._count + self._cost_count
        groups = self._rows[first_term:], self._rows[self._count : first_term], [self._rows[index] for index in kept]
        slopes = _table([self._slopes.get(index, {}) for index in kept], np.arange(self._cost_count), self._cost_count)
        terms, costs, constraints = (_table(rows, places, len(columns)) for rows in groups)
        return Reduced(terms, costs, constraints, slopes, self._infinite[kept])


def _rows_of(table: "coo_array", names: IntArray) -> list[Row]:
    rows: list[Row] = [{} for _ in range(table.shape[0])]
    for index, column, value in zip(table.row.tolist(), names[table.col].tolist(), table.data.tolist(), strict=True):
        _add(rows[index], column, value)
    return rows


def _table(rows: list[Row], places: IntArray, width: int) -> ExactArray:
    owners = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    values = exact_array(np.array([value for row in rows for value in row.values()]), "the problem")
    table: ExactArray = np.zeros((len(rows), width), dtype=values.dtype.name)
    table[owners, places[[column for row in rows for column in row]]] = values
    return table


def _add(row: Row, column: int, term: Number) -> None:
    """Add to an entry. A row holds no zeros."""
    if column not in row:
        row[column] = term
    elif row[column] == -term:
        del row[column]
    else:
        row[column] = _product(2.0, term) if row[column] == term else Fraction(row[column]) + Fraction(term)


def _is_power_of_two(number: Number) -> bool:
    return isinstance(number, float) and abs(math.frexp(number)[0]) == 0.5


def _product(left: Number, right: Number) -> Number:
    """Multiplying a float by a power of two is exact, if it can be undone."""
    if left in (1, -1):
        return right if left == 1 else -right
    if _is_power_of_two(left) and isinstance(right, float) and left * right / left == right:
        return left * right
    return Fraction(left) * Fraction(right)


def _inverse(number: Number) -> Number:
    return 1 / number if _is_power_of_two(number) and math.isfinite(1 / number) else 1 / Fraction(number)
