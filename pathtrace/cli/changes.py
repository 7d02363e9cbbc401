"""`pathtrace changes`: the change points and levels of a signal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer

import pathtrace as pt
from pathtrace.cli import figures, models, output
from pathtrace.cli.data import TableFlags
from pathtrace.cli.destinations import check_output
from pathtrace.cli.flags import JsonFlag, data_option, file_option, model_option
from pathtrace.errors import InputError
from pathtrace.io.fields import Choice, Column
from pathtrace.io.gaps import present_points
from pathtrace.io.table_headers import positions
from pathtrace.io.tables import read_table
from pathtrace.limits import MAX_SIGNAL_POINTS

if TYPE_CHECKING:
    import pandas as pd

    from pathtrace.segmentation.result import ChangePoints

_MOST_ROWS = 200
_MOST_LISTED = 12


def command(
    *,
    file: Annotated[Path, typer.Argument(help="A table with a header.")],
    signal: Annotated[
        str, data_option("--signal", metavar="COLUMN", help="The column of values. A missing one has weight 0.")
    ],
    index: Annotated[
        str | None,
        data_option("--index", metavar="COLUMN", help="A column of years, dates or names. By default, 1, 2, ..."),
    ] = None,
    method: Annotated[
        Literal["least-squares", "fused-lasso"] | None,
        model_option(
            "--method", metavar="NAME", help="least-squares, which is the one to use, or fused-lasso, the default."
        ),
    ] = None,
    criterion: Annotated[
        Literal["bic", "aic", "cp"] | None,
        model_option("--criterion", metavar="BY", help="bic (the default), aic or cp."),
    ] = None,
    sigma: models.SigmaFlag = None,
    count: Annotated[
        int | None, model_option("--count", metavar="N", help="In place of a criterion, so many change points.")
    ] = None,
    alpha: Annotated[
        float | None,
        model_option("--alpha", metavar="A", help="In place of a criterion, this weight of the fused lasso."),
    ] = None,
    plot: Annotated[
        Path | None, file_option("--plot", metavar="FILE", help="The fit over the data, as .png, .pdf or .svg.")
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
        places = positions(header, [signal] if index is None else [signal, index])
        if len(set(places)) < len(places):
            raise InputError("--index names the signal's own column")
        return Choice(places, places[1:], keeps_gaps=True)

    read = read_table(file, signal, choose, table, MAX_SIGNAL_POINTS)
    present = present_points(read)
    texts = None if index is None else read.columns[1][present]
    labels = pd.Index(np.flatnonzero(present) + 1) if texts is None else _labels(texts).rename(read.names[1])
    series = pd.Series(read.columns[0][present], labels, name=read.names[0])
    with output.noting_warnings():
        found = pt.change_points(series, method=method, alpha=alpha, count=count, criterion=criterion, sigma=sigma)
    runs = found.table if texts is None or labels.dtype.kind == "i" else _as_written(found.table, texts)
    after = runs["last"].iloc[:-1].tolist()
    if json:
        chosen = found.selection and models.selection_fields(found.selection, found.alpha)
        output.print_json({"after": after, "alpha": found.alpha, "runs": runs.to_dict("records"), "selection": chosen})
    else:
        _show(found, runs, after)
    if plot is not None:
        with figures.writing(plot, 5.2, 3.0) as figure:
            found.plot(figure.add_subplot())


def _labels(texts: Column) -> "pd.Index":
    """Whole numbers, other numbers or ISO dates, if all are. That is what the plot's axis needs."""
    import pandas as pd

    numbers = pd.to_numeric(texts, errors="coerce")
    if np.isfinite(numbers).all():
        is_plain = numbers.dtype.kind != "i" or (numbers.astype(str) == texts).all()
        return pd.Index(numbers if is_plain else texts)
    dates = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
    return pd.Index(texts) if dates.hasnans else dates.tz_localize(None)


def _as_written(runs: "pd.DataFrame", texts: Column) -> "pd.DataFrame":
    """The runs, with their first and last labels as the file has them."""
    points = runs["points"].to_numpy()
    stops = points.cumsum()
    return runs.assign(first=texts[stops - points], last=texts[stops - 1])


def _show(found: "ChangePoints", runs: "pd.DataFrame", after: list[object]) -> None:
    where = f", after {', '.join(map(str, after))}" if 0 < len(after) <= _MOST_LISTED else ""
    output.say(output.counted(len(after), "change point") + where)
    output.say()
    rows = ((str(first), str(last), *rest) for first, last, *rest in runs.head(_MOST_ROWS).itertuples(index=False))
    output.table(rows, header=list(runs.columns))
    if len(runs) > _MOST_ROWS:
        output.say(f"--json lists all {len(runs):,} runs.")
    lines = [] if found.alpha is None else models.weight_rows(np.array([found.alpha]), is_common=True)
    if found.selection is not None:
        among = "the least of all segmentations" if found.alpha is None else "the least on the path"
        lines += models.selection_rows(found.selection, among)
    if lines:
        output.say()
        output.table(lines)
