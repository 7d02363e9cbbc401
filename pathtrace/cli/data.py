"""The flags that say which problem to solve, on which data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import pathtrace as pt
from pathtrace.arithmetic.arrays import Array
from pathtrace.cli import output
from pathtrace.cli.columns import items_of, l1_weights_of, named_groups, places_of
from pathtrace.cli.flags import Flag, refuse
from pathtrace.cli.penalty import PenaltyFlags
from pathtrace.cli.problems import RECIPES, Recipe
from pathtrace.errors import InputError, listing, naming
from pathtrace.io.arrays import read_arrays, read_json
from pathtrace.io.indicators import Coding
from pathtrace.io.tables import Choice, Table, TableFormat, read_table
from pathtrace.limits import MAX_FILE_BYTES, MAX_SIGNAL_POINTS

_MOST_DRAWN = math.isqrt(MAX_FILE_BYTES // (6 * 8))  # an instance has up to 6d rows, which must fit as a file would
_SWITCHES = "intercept", "standardize", "positive", "min_norm"
_ARRAY_READERS = {".npz": read_arrays, ".json": read_json}
_ROWS_NAMED = 12

ProblemName = StrEnum("ProblemName", {name: name for name in RECIPES})  # type: ignore[misc]


@dataclass(frozen=True)
class Dataset:
    """A problem's arguments, by the names that its class gives them, and the names of the columns of A, if any.

    `origins` are the table's columns behind those, and `folds` the label of each row's fold. A signal that has
    lost points has the `positions` of the others.
    """

    recipe: Recipe
    arguments: dict[str, Any]
    names: list[str] | None = None
    origins: list[str] | None = None
    folds: Array | None = None
    positions: Array | None = None

    def problem(self) -> "pt.Problem":
        with naming(self.names):
            problem = getattr(pt, self.recipe.constructor)(
                **({"A": None} if self.recipe.takes("signal") else {}) | self.arguments
            )
        problem.names = None if self.names is None else tuple(self.names)
        return problem


@dataclass(frozen=True)
class TableFlags(TableFormat):
    panel = "Reading tables"
    sep: Annotated[str | None, Flag("What separates cells: a character, tab or space.", "CHAR")] = None
    decimal: Annotated[str | None, Flag("The decimal mark: . or ,", "CHAR")] = None
    encoding: Annotated[str, Flag("The file's encoding, such as cp1252.", "NAME")] = "utf-8"
    names: Annotated[str | None, Flag("The columns of a table that has no header.", "A,B,...")] = None
    skip_rows: Annotated[int, Flag("Leave out the first N lines.", "N", min=0)] = 0
    skip_blank_rows: Annotated[bool, Flag("In a table of one column, a blank row is no gap.")] = False


@dataclass(frozen=True, kw_only=True)
class DataFlags:
    """`load` gives the data that these flags describe."""

    panel = "Data"
    kind: Annotated[ProblemName, typer.Argument(metavar="PROBLEM", help="One of " + ", ".join(RECIPES) + ".")]
    file: Annotated[Path | None, typer.Argument(help="A table with a header, or an .npz or .json file of arrays.")] = (
        None
    )
    target: Annotated[str | None, Flag("The response b. The other columns are A.", "COLUMN")] = None
    signal: Annotated[str | None, Flag("Fused lasso: this column is b, and A is the identity.", "COLUMN")] = None
    columns: Annotated[list[str] | None, Flag("The columns of A, in this order.", "A,B,...")] = None
    exclude: Annotated[list[str] | None, Flag("Columns to leave out of A.", "A,B,...")] = None
    categorical: Annotated[
        list[str] | None, Flag("Columns of codes that become indicators, as text does.", "A,B,...")
    ] = None
    drop_missing: Annotated[bool, Flag("Leave out the rows that have a missing value.")] = False
    validation: Annotated[Path | None, Flag("Validation data, with the same columns.", "FILE")] = None
    sample_weight: Annotated[str | None, Flag("The weight of each training row.", "COLUMN")] = None
    l1_weights: Annotated[str | None, Flag("Elastic net: l1 factors, as 1,0,2 or as age=0,bmi=2.", "W")] = None
    groups: Annotated[str | None, Flag("Group lasso: a label for each column of A, as 1,1,2,2,2.", "LABELS")] = None
    group: Annotated[
        list[str] | None,
        Flag("Group lasso: one group, as age1,age2 or 'age*' or age=age1,age2. Repeat it for the next.", "COLUMNS"),
    ] = None
    intercept: Annotated[bool, Flag("Fit an unpenalised constant.")] = False
    standardize: Annotated[bool, Flag("Fit a constant, and penalise each column as if it had variance 1.")] = False
    positive: Annotated[bool, Flag("Elastic net: allow no negative coefficient.")] = False
    min_norm: Annotated[bool, Flag("Elastic net: of several lasso solutions, take the one of least norm.")] = False
    synthetic: Annotated[
        int | None, Flag("In place of a file, draw a Gaussian instance with D columns.", "D", min=1, max=_MOST_DRAWN)
    ] = None
    seed: Annotated[int, Flag("The seed of what is drawn at random.", "N", min=0)] = 0
    penalty: PenaltyFlags = field(default_factory=PenaltyFlags)
    table: TableFlags

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.kind]

    @property
    def files(self) -> tuple[Path | None, ...]:
        """All that is read."""
        return self.file, self.validation, self.penalty.edges

    def load(self, folds_column: str | None = None) -> Dataset:
        """Read or draw the data, and apply the options."""
        for group in self, self.penalty:
            self.recipe.refuse_foreign(group)
        if self.recipe.generator is None:
            refuse(self, "synthetic intercept", f"is not for {self.recipe.title}")
        loaded = self._draw(self.synthetic) if self.synthetic is not None else self._read(folds_column)
        if folds_column is not None and loaded.folds is None:
            raise InputError("--folds-column is for a table")
        arguments = loaded.arguments | {name: True for name in _SWITCHES if getattr(self, name)}
        if self.l1_weights is not None:
            arguments["l1_weights"] = l1_weights_of(self.l1_weights, loaded.names, loaded.origins)
        if self.recipe.takes("groups"):
            arguments["groups"] = self._groups(loaded)
        if self.penalty != PenaltyFlags():
            plain = {name: value for name, value in arguments.items() if name != "D"}
            arguments |= self.penalty.arguments(
                replace(loaded, arguments=plain).problem().theta_size, arguments.get("D"), loaded.positions
            )
        return replace(loaded, arguments=arguments)

    def _groups(self, loaded: Dataset) -> Sequence[object]:
        if self.groups is not None:
            refuse(self, "group", "does not go with --groups")
            labels = [label.strip() for label in self.groups.split(",")]
            return list(map(int, labels)) if all(map(str.isdecimal, labels)) else labels
        if self.group or loaded.origins not in (None, loaded.names):
            return named_groups(self.group or [], loaded.names, loaded.origins)
        if (stored := loaded.arguments.get("groups")) is None:
            raise InputError("say which columns belong together, with --groups 1,1,2,... or with --group A,B")
        return np.asarray(stored).tolist()

    def _draw(self, d: int) -> Dataset:
        if self.file is not None:
            raise InputError("give a file or --synthetic, not both")
        self._refuse_table_flags("needs a file, not --synthetic")
        drawn = getattr(pt.datasets, str(self.recipe.generator))(d, self.seed).arguments
        return Dataset(self.recipe, {name: drawn[name] for name in ("A", "b", "A_val", "b_val")})

    def _read(self, folds_column: str | None) -> Dataset:
        if self.file is None:
            raise InputError("give a file of data" + ", or --synthetic D" * bool(self.recipe.generator))
        if read := _ARRAY_READERS.get(self.file.suffix.lower()):
            self._refuse_table_flags(
                f"is for tables: an {self.file.suffix} file names its arrays A, b, A_val and so on"
            )
            arrays = read(self.file, self.recipe.needed.split(), self.recipe.optional.split())
            names = arrays.pop("names", None)
            return Dataset(self.recipe, arrays, None if names is None else np.asarray(names, dtype=str).tolist())
        if self.recipe.generator is None:
            raise InputError(
                f"{self.recipe.title} is read from an .npz or a .json file, with the arrays P, q and so on"
            )
        if self.signal is not None:
            refuse(
                self,
                "target columns exclude categorical intercept",
                "does not go with --signal, for which A is the identity",
            )
        response = self.target if self.signal is None else self.signal
        if response is None:
            more = ", or a signal with --signal COLUMN" if self.recipe.takes("signal") else ""
            raise InputError(f"name the response with --target COLUMN{more}")
        return self._read_tables(self.file, response, folds_column)

    def _refuse_table_flags(self, reason: str) -> None:
        refuse(self, "target signal columns exclude categorical drop_missing validation sample_weight", reason)
        refuse(self.table, None, reason)

    def _read_tables(self, file: Path, response: str, folds_column: str | None) -> Dataset:
        """Columns are read in the order: those of A, the response, the weights, the folds."""
        roles = [name for name in (response, self.sample_weight, folds_column) if name is not None]
        limit = None if self.signal is None else MAX_SIGNAL_POINTS
        table = read_table(file, response, partial(self._choose, roles, folds_column is not None), self.table, limit)
        d, is_gap = len(table.names) - len(roles), table.is_incomplete
        keeps_places = not d and is_gap.any() and not self.penalty.is_chain
        positions = np.flatnonzero(~is_gap) if not d and is_gap.any() and not keeps_places else None
        columns = [np.nan_to_num(column) for column in table.columns] if keeps_places else _complete(file, table)
        coding = Coding.of(table.names[:d], columns[:d], has_intercept=self.intercept or self.standardize)
        arguments: dict[str, Array | None] = {"A": coding.matrix(columns[:d]) if d else None, "b": columns[d]}
        if self.sample_weight is not None:
            arguments["sample_weight"] = columns[d + 1]
        if keeps_places:
            arguments["sample_weight"] = ~is_gap * (1 if self.sample_weight is None else columns[d + 1])
            output.note(f"{file}: missing points have weight 0, and there are {is_gap.sum():,}")
        if self.validation is not None:
            held = _complete(
                self.validation, read_table(self.validation, response, partial(self._same, table, d), self.table, limit)
            )
            if positions is not None and len(held[0]) == len(is_gap):
                held = [held[0][positions]]
            arguments |= {"A_val": coding.matrix(held[:d]) if d else None, "b_val": held[d]}
        folds = None if folds_column is None else columns[-1]
        return Dataset(self.recipe, arguments, coding.names or None, coding.origins or None, folds, positions)

    def _same(self, table: Table, d: int, header: list[str]) -> Choice:
        """The training table's columns, in another table. A signal's gaps cannot be dropped from just one of them."""
        places = places_of(header, table.names[: d + 1])
        text = [place for place, column in zip(places, table.columns, strict=False) if column.dtype == object]
        return Choice(places, text, keeps_gaps=self.drop_missing and d > 0)

    def _choose(self, roles: list[str], has_folds: bool, header: list[str]) -> Choice:
        taken = places_of(header, roles)
        if len(set(taken)) < len(taken):
            raise InputError(
                f"{'--folds-column or ' * has_folds}--sample-weight names the response's own column, or the other's"
            )
        chosen = [] if self.signal is not None else self._predictors(header, taken)
        codes = places_of(header, items_of(self.categorical or [], header))
        if strays := set(codes) - set(chosen):
            raise InputError(f"--categorical names {header[strays.pop()]!r}, which is no column of A")
        return Choice(chosen + taken, codes + taken[-1:] * has_folds, chosen, self.drop_missing)

    def _predictors(self, header: list[str], taken: list[int]) -> list[int]:
        if self.columns:
            chosen = places_of(header, items_of(self.columns, header))
            if both := set(chosen) & set(taken):
                raise InputError(f"--columns names {header[both.pop()]!r}, which is the response or the weights")
        else:
            chosen = [place for place, name in enumerate(header) if name and place not in taken]
        excluded = set(places_of(header, items_of(self.exclude or [], header)))
        chosen = [place for place in chosen if place not in excluded]
        if not chosen:
            more = ": for a signal, use --signal in place of --target" if self.recipe.takes("signal") else ""
            raise InputError(f"no column is left for A{more}")
        return chosen


def _complete(file: Path, table: Table) -> list[Array]:
    """The columns without the rows that have a gap."""
    if (is_gap := table.is_incomplete).all():
        gaps = table.gaps.sum(axis=0)
        name, count = table.names[gaps.argmax()], gaps.max()
        raise InputError(f"{file}: every row has a missing value, and column {name!r} has {count:,}: --exclude it")
    if is_gap.any():
        where = listing([name for name, gaps in zip(table.names, table.gaps.T, strict=True) if gaps.any()])
        rows = ", ".join(map(str, table.rows[is_gap][:_ROWS_NAMED])) + ", ..." * bool(is_gap.sum() > _ROWS_NAMED)
        output.note(f"{file}: left out {is_gap.sum():,} of {len(is_gap):,} rows for gaps in {where} (rows {rows})")
    return [column[~is_gap] for column in table.columns]
