"""`pathtrace changes`: the change points and levels of a signal."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import typer

import pathtrace as pt
from pathtrace.arithmetic.arrays import Array
from pathtrace.cli import figures, models, output
from pathtrace.cli.columns import places_of
from pathtrace.cli.data import TableFlags
from pathtrace.cli.flags import Flag, JsonFlag
from pathtrace.errors import InputError
from pathtrace.io.paths import check_output
from pathtrace.io.tables import Choice, read_table
from pathtrace.limits import MAX_SIGNAL_POINTS

_HOW = "Choosing a model"
_MOST_ROWS = 200


def command(
    *,
    file: Annotated[Path, typer.Argument(help="A table with a header.")],
    signal: Annotated[str, Flag("The column of values. A missing one has weight 0.", "COLUMN", panel="Data")],
    index: Annotated[
        str | None, Flag("A column of years, dates or names. By default, 1, 2, ...", "COLUMN", panel="Data")
    ] = None,
    method: Annotated[
        Literal["least-squares", "fused-lasso"] | None,
        Flag("least-squares, which is the one to use, or fused-lasso, the default.", "NAME", panel=_HOW),
    ] = None,
    criterion: Annotated[
        Literal["bic", "aic", "cp"] | None, Flag("bic (the default), aic or cp.", "BY", panel=_HOW)
    ] = None,
    sigma: models.SigmaFlag = None,
    count: Annotated[int | None, Flag("In place of a criterion, so many change points.", "N", panel=_HOW)] = None,
    alpha: Annotated[
        float | None, Flag("In place of a criterion, this weight of the fused lasso.", "A", panel=_HOW)
    ] = None,
    plot: Annotated[
        Path | None, Flag("The fit over the data, as .png, .pdf or .svg.", "FILE", panel="Files to write")
    ] = None,
    table: TableFlags,
    json: JsonFlag = False,
) -> None:
    """Find where a signal changes its level."""
    import pandas as pd

    check_output(plot, "--plot", file)
    if plot is not None:
        from pathtrace.plotting.style import check_format

        check_format(plot)

    def choose(header: list[str]) -> Choice:
        places = places_of(header, [signal] if index is None else [signal, index])
        if len(set(places)) < len(places):
            raise InputError("--index names the signal's own column")
        return Choice(places, places[1:], keeps_gaps=True)

    read = read_table(file, signal, choose, table, MAX_SIGNAL_POINTS)
    if len(unlabelled := read.rows[read.gaps[:, 1:].any(axis=1) & ~read.gaps[:, 0]]):
        raise InputError(f"{file}: row {unlabelled[0]} has a value, but nothing in column {read.names[1]!r}")
    if missing := int(read.gaps[:, 0].sum()):
        output.note(f"{file}: missing points have weight 0, and there are {missing:,}")
    present = ~read.gaps[:, 0]
    labels = np.flatnonzero(present) + 1 if index is None else _labels(read.columns[1][present])
    series = pd.Series(
        read.columns[0][present], pd.Index(labels, name=read.names[-1] if index else None), name=read.names[0]
    )
    with output.noting_warnings():
        found = pt.change_points(series, method=method, alpha=alpha, count=count, criterion=criterion, sigma=sigma)
    runs, stops = found.table.copy(), found.table["points"].cumsum().to_numpy()
    if index is not None and labels.dtype.kind != "i":  # labels are shown as the file has them
        runs["first"], runs["last"] = (
            read.columns[1][present][places] for places in (stops - runs["points"], stops - 1)
        )
    after = runs["last"].iloc[:-1].tolist()
    if json:
        chosen = found.selection and models.selection_fields(found.selection, found.alpha)
        output.print_json({"after": after, "alpha": found.alpha, "runs": runs.to_dict("records"), "selection": chosen})
    else:
        _show(found, runs, after)
    if plot is not None:
        with figures.writing(plot, 5.2, 3.0) as figure:
            found.plot(figure.add_subplot())


def _labels(texts: Array) -> Array:
    """Whole numbers, other numbers or ISO dates, if all are. That is what the plot's axis needs."""
    import pandas as pd

    numbers = pd.to_numeric(texts, errors="coerce")
    if np.isfinite(numbers).all():
        is_plain = numbers.dtype.kind != "i" or (numbers.astype(str) == texts).all()
        return numbers if is_plain else texts
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    return texts if dates.hasnans else dates.tz_localize(None).to_numpy()


def _show(found: Any, runs: Any, after: list[Any]) -> None:
    where = f", after {', '.join(map(str, after))}" if 0 < len(after) <= 12 else ""
    output.say(f"{len(after):,} change point{'s' * (len(after) != 1)}{where}")
    output.say()
    rows = ((str(first), str(last), *rest) for first, last, *rest in runs.head(_MOST_ROWS).itertuples(index=False))
    output.table(rows, header=list(runs.columns))
    if len(runs) > _MOST_ROWS:
        output.say(f"--json lists all {len(runs):,} runs.")
    weights = [] if found.alpha is None else models.weight_rows(np.array([found.alpha]), True)
    where = "the least of all segmentations" if found.alpha is None else "the least on the path"
    if lines := weights + ([] if found.selection is None else models.selection_rows(found.selection, where)):
        output.say()
        output.table(lines)
