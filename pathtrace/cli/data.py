"""The flags that say which problem to solve, on which data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import pathtrace as pt
from pathtrace.arithmetic.arrays import IntArray
from pathtrace.arithmetic.rationals import Data
from pathtrace.cli.columns import l1_weights_of, listed_places, named_groups
from pathtrace.cli.flags import data_option
from pathtrace.cli.groups import refuse
from pathtrace.cli.penalty import PenaltyFlags
from pathtrace.cli.problems import RECIPES, Recipe
from pathtrace.errors import InputError, naming
from pathtrace.io.arrays import read_arrays, read_json
from pathtrace.io.fields import Choice, Column
from pathtrace.io.observations import Observations
from pathtrace.io.table_headers import positions
from pathtrace.io.tables import TableFormat, read_table
from pathtrace.limits import MAX_FILE_BYTES, MAX_SIGNAL_POINTS

_MOST_DRAWN = math.isqrt(MAX_FILE_BYTES // (6 * 8))  # an instance has up to 6d rows, which must fit as a file would
_SWITCHES = "intercept", "standardize", "positive", "min_norm"
_ARRAY_READERS = {".npz": read_arrays, ".json": read_json}

ProblemName = StrEnum("ProblemName", {name: name for name in RECIPES})  # type: ignore[misc]

_table_option = partial(typer.Option, rich_help_panel="Reading tables")


@dataclass(frozen=True)
class Dataset:
    """A problem's arguments, by the names that its class gives them, and the names of the columns of A, if any.

    `origins` are the table's columns behind those, and `folds` the label of each row's fold. A signal that has
    lost points has the `positions` of the others.
    """

    recipe: Recipe
    arguments: Mapping[str, Data | None]
    names: list[str] | None = None
    origins: list[str] | None = None
    folds: Column | None = None
    positions: IntArray | None = None

    def problem(self) -> "pt.Problem":
        constructor = getattr(pt, self.recipe.constructor)
        defaults = {"A": None} if self.recipe.takes("signal") else {}
        with naming(self.names):
            problem = constructor(**{**defaults, **self.arguments})
        problem.names = None if self.names is None else tuple(self.names)
        return problem


@dataclass(frozen=True)
class TableFlags(TableFormat):
    sep: Annotated[
        str | None, _table_option("--sep", metavar="CHAR", help="What separates cells: a character, tab or space.")
    ] = None
    decimal: Annotated[str | None, _table_option("--decimal", metavar="CHAR", help="The decimal mark: . or ,")] = None
    encoding: Annotated[
        str, _table_option("--encoding", metavar="NAME", help="The file's encoding, such as cp1252.")
    ] = "utf-8"
    names: Annotated[
        str | None, _table_option("--names", metavar="A,B,...", help="The columns of a table that has no header.")
    ] = None
    skip_rows: Annotated[int, _table_option("--skip-rows", metavar="N", min=0, help="Leave out the first N lines.")] = 0
    skip_blank_rows: Annotated[
        bool, _table_option("--skip-blank-rows", help="In a table of one column, a blank row is no gap.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class DataFlags:
    """`load` gives the data that these flags describe."""

    kind: Annotated[ProblemName, typer.Argument(metavar="PROBLEM", help="One of " + ", ".join(RECIPES) + ".")]
    file: Annotated[Path | None, typer.Argument(help="A table with a header, or an .npz or .json file of arrays.")] = (
        None
    )
    target: Annotated[
        str | None, data_option("--target", metavar="COLUMN", help="The response b. The other columns are A.")
    ] = None
    signal: Annotated[
        str | None,
        data_option("--signal", metavar="COLUMN", help="Fused lasso: this column is b, and A is the identity."),
    ] = None
    columns: Annotated[
        list[str] | None, data_option("--columns", metavar="A,B,...", help="The columns of A, in this order.")
    ] = None
    exclude: Annotated[
        list[str] | None, data_option("--exclude", metavar="A,B,...", help="Columns to leave out of A.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        data_option("--categorical", metavar="A,B,...", help="Columns of codes that become indicators, as text does."),
    ] = None
    drop_missing: Annotated[
        bool, data_option("--drop-missing", help="Leave out the rows that have a missing value.")
    ] = False
    validation: Annotated[
        Path | None, data_option("--validation", metavar="FILE", help="Validation data, with the same columns.")
    ] = None
    sample_weight: Annotated[
        str | None, data_option("--sample-weight", metavar="COLUMN", help="The weight of each training row.")
    ] = None
    l1_weights: Annotated[
        str | None,
        data_option("--l1-weights", metavar="W", help="Elastic net: l1 factors, as 1,0,2 or as age=0,bmi=2."),
    ] = None
    groups: Annotated[
        str | None,
        data_option("--groups", metavar="LABELS", help="Group lasso: a label for each column of A, as 1,1,2,2,2."),
    ] = None
    group: Annotated[
        list[str] | None,
        data_option(
            "--group",
            metavar="COLUMNS",
            help="Group lasso: one group, as age1,age2 or 'age*' or age=age1,age2. Repeat it for the next.",
        ),
    ] = None
    intercept: Annotated[bool, data_option("--intercept", help="Fit an unpenalised constant.")] = False
    standardize: Annotated[
        bool, data_option("--standardize", help="Fit a constant, and penalise each column as if it had variance 1.")
    ] = False
    positive: Annotated[bool, data_option("--positive", help="Elastic net: allow no negative coefficient.")] = False
    min_norm: Annotated[bool, data_option("--min-norm", help="Of several minimisers, take the one of least norm.")] = (
        False
    )
    synthetic: Annotated[
        int | None,
        data_option(
            "--synthetic",
            metavar="D",
            min=1,
            max=_MOST_DRAWN,
            help="In place of a file, draw a Gaussian instance with D columns.",
        ),
    ] = None
    seed: Annotated[int, data_option("--seed", metavar="N", min=0, help="The seed of what is drawn at random.")] = 0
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
        arguments = dict(loaded.arguments) | {name: True for name in _SWITCHES if getattr(self, name)}
        if self.l1_weights is not None:
            arguments["l1_weights"] = l1_weights_of(self.l1_weights, loaded.names, loaded.origins)
        if self.recipe.takes("groups"):
            arguments["groups"] = self._groups(loaded)
        if self.penalty != PenaltyFlags():
            plain = {name: value for name, value in arguments.items() if name != "D"}
            size = replace(loaded, arguments=plain).problem().theta_size
            arguments |= self.penalty.arguments(size, arguments.get("D"), loaded.positions)
        return replace(loaded, arguments=arguments)

    def _groups(self, loaded: Dataset) -> Data:
        if self.groups is not None:
            refuse(self, "group", "does not go with --groups")
            labels = [label.strip() for label in self.groups.split(",")]
            return list(map(int, labels)) if all(map(str.isdecimal, labels)) else labels
        if self.group or loaded.origins not in (None, loaded.names):
            return named_groups(self.group or [], loaded.names, loaded.origins)
        stored = loaded.arguments.get("groups")
        if stored is None:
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
            more = ", or --synthetic D" if self.recipe.generator else ""
            raise InputError(f"give a file of data{more}")
        if self.file.suffix.lower() in _ARRAY_READERS:
            return self._read_arrays(self.file)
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

    def _read_arrays(self, file: Path) -> Dataset:
        self._refuse_table_flags(f"is for tables: an {file.suffix} file names its arrays A, b, A_val and so on")
        read = _ARRAY_READERS[file.suffix.lower()]
        arrays = read(file, self.recipe.needed.split(), self.recipe.optional.split())
        names = arrays.pop("names", None)
        return Dataset(self.recipe, arrays, None if names is None else np.asarray(names, dtype=str).tolist())

    def _refuse_table_flags(self, reason: str) -> None:
        refuse(self, "target signal columns exclude categorical drop_missing validation sample_weight", reason)
        refuse(self.table, None, reason)

    def _read_tables(self, file: Path, response: str, folds_column: str | None) -> Dataset:
        roles = [name for name in (response, self.sample_weight, folds_column) if name is not None]
        has_folds = folds_column is not None
        limit = None if self.signal is None else MAX_SIGNAL_POINTS
        seen = Observations.of(
            read_table(file, response, partial(self._choose, roles, has_folds), self.table, limit),
            has_weights=self.sample_weight is not None,
            has_folds=has_folds,
            has_intercept=self.intercept or self.standardize,
            is_chain=self.penalty.is_chain,
        )
        arguments: dict[str, Data | None] = {"A": seen.A, "b": seen.b}
        if seen.weights is not None:
            arguments["sample_weight"] = seen.weights
        if self.validation is not None:
            held = seen.read_validation(self.validation, response, self.table, drops_missing=self.drop_missing)
            arguments |= {"A_val": held.A, "b_val": held.b}
        coding = seen.coding
        return Dataset(self.recipe, arguments, coding.names or None, coding.origins or None, seen.folds, seen.positions)

    def _choose(self, roles: list[str], has_folds: bool, header: list[str]) -> Choice:
        """The columns of A, and then those with the `roles` of response, weights and folds."""
        taken = positions(header, roles)
        if len(set(taken)) < len(taken):
            flags = "--folds-column or --sample-weight" if has_folds else "--sample-weight"
            raise InputError(f"{flags} names the response's own column, or the other's")
        chosen = [] if self.signal is not None else self._predictors(header, taken)
        codes = listed_places(self.categorical, header)
        strays = set(codes) - set(chosen)
        if strays:
            raise InputError(f"--categorical names {header[strays.pop()]!r}, which is no column of A")
        text = [*codes, taken[-1]] if has_folds else codes
        return Choice(chosen + taken, text, either=chosen, keeps_gaps=self.drop_missing)

    def _predictors(self, header: list[str], taken: list[int]) -> list[int]:
        if self.columns:
            chosen = listed_places(self.columns, header)
            both = set(chosen) & set(taken)
            if both:
                raise InputError(f"--columns names {header[both.pop()]!r}, which is the response or the weights")
        else:
            chosen = [place for place, name in enumerate(header) if name and place not in taken]
        excluded = set(listed_places(self.exclude, header))
        chosen = [place for place in chosen if place not in excluded]
        if not chosen:
            more = ": for a signal, use --signal in place of --target" if self.recipe.takes("signal") else ""
            raise InputError(f"no column is left for A{more}")
        return chosen
