"""M_path, T_path and Δ_path over a seeded family of instances.

Instances are drawn here, each from a generator seeded by (seed, d, repeat), and only traced by the workers. So a row
depends on neither the workers nor the other rows, and settings that differ in noise alone share their A and θ.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, cast

from pandas import DataFrame

from pathtrace.bounds.arguments import count, probability
from pathtrace.errors import InputError
from pathtrace.experiments import workers
from pathtrace.experiments.columns import require_column
from pathtrace.experiments.families import Source, find_families
from pathtrace.experiments.fits import fit_growth, split_series
from pathtrace.experiments.jobs import Domains, Jobs
from pathtrace.experiments.journal import Journal
from pathtrace.experiments.plans import plan, require_options
from pathtrace.experiments.rows import Job, Label, Measured, Plain, Row
from pathtrace.experiments.summary import summarise
from pathtrace.progress import reporter
from pathtrace.results.partition import Partition

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from pathtrace.plotting.growth import SurveyDisplay


@dataclass(frozen=True, repr=False)
class Survey:
    """The counts of sampled instances. They are no supremum over all instances."""

    records: tuple[Row, ...]
    _kept: tuple[Partition | None, ...] | None = field(default=None, compare=False)

    @property
    def rows(self) -> DataFrame:
        """One row an instance. Where `complete` is False, T_path is a lower bound and the other counts are missing."""
        optional = ("m", "M_path", "Delta_path", "adjacent_pairs")
        return DataFrame(map(Row.fields, self.records)).astype(dict.fromkeys(optional, "Int64"))

    @property
    def summary(self) -> DataFrame:
        """One row for each setting: the spread of each count, its ceilings, and Theorem 7.2 on both."""
        # Left to itself, pandas fails on integers past the range of floats, which the ceilings soon are.
        table = DataFrame(summarise(self.records), dtype=object)
        ceilings = table.filter(regex="_path_(paper|sharp)$").columns
        return table.drop(columns=ceilings).convert_dtypes().join(table[ceilings])[table.columns]

    def partitions(self, **columns: Plain) -> list[Partition]:
        """Those that `keep_partitions` kept, in the order of `rows`: all, or of the rows that have these values."""
        if self._kept is None:
            raise InputError("this survey has only counts: run it with keep_partitions=True")
        name = columns.get("family")
        if isinstance(name, str) and all(row.family != name for row in self.records):
            columns["family"] = f"{name}:gaussian"
        pairs = zip(self.records, self._kept, strict=True)
        chosen = [part for row, part in pairs if columns.items() <= row.fields().items()]
        if not chosen:
            raise InputError(f"no row of this survey has {columns}")
        over = sum(part is None for part in chosen)
        if over:
            raise InputError(f"{over} of these instances are over budget, and the rest are no fair sample")
        return [part for part in chosen if part is not None]

    def growth(
        self, count: str = "T_path", against: str = "d", *, start: float | None = None, confidence: float = 0.95
    ) -> DataFrame:
        """Fit count ≈ factor · x^rate and count ≈ factor · rate^x, where x is the argument `against`, from `start` up.

        `count` is any column of `rows` or `summary`.
        Each series has a row for each model, the closer one first. `low` and `high` bound the rate with this
        confidence. They allow for the sampling of instances, and say nothing of other values of x.
        """
        require_column(self.records, count)
        level = float(probability(confidence, "confidence"))
        lines = [
            setting | asdict(fit)
            for setting, rows in split_series(self.records, against)
            for fit in fit_growth(rows, count, against, start, level)
        ]
        if not lines:
            raise InputError(
                f"a fit needs three values of {against} at which no instance is over budget or has {count} = 0"
            )
        return DataFrame(lines)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        count: str = "T_path",
        against: str = "d",
        scale: Literal["auto", "log-log", "log", "linear"] = "auto",
        start: float | None = None,
        label: str | None = None,
    ) -> "SurveyDisplay":
        """Draw a column of `rows` or `summary`, with its ceilings and its fit, on axes that make the closer fit a line.

        Several surveys can share one `ax`. A `label` takes the place of the family's name in the legend.
        """
        from pathtrace.experiments.survey_display import draw_survey

        return draw_survey(ax, self.records, count, against, None if scale == "auto" else scale, start, label)

    def __repr__(self) -> str:
        partial = sum(not row.complete for row in self.records)
        note = f", {partial} of them over budget" if partial else ""
        families = ", ".join(dict.fromkeys(row.family for row in self.records))
        return f"<Survey of {families}: {len(self.records)} instances{note}>"


def survey(
    family: Source | Iterable[Source] | Mapping[str, Source],
    d: int | Iterable[int] | Mapping[Source, int | Iterable[int]],
    repeats: int | None = None,
    domain: Domains | Mapping[Source, Domains] = None,
    seed: int = 0,
    *,
    m: int | Iterable[int] | None = None,
    noise: float | Iterable[float] | None = None,
    max_regions: int = 200_000,
    n_jobs: int = 1,
    scheduler: str | None = None,
    path: str | PathLike[str] | None = None,
    progress: bool = False,
    keep_partitions: bool = False,
    **options: object,
) -> Survey:
    """Trace instances of a family at every combination of d and its options, and count their regions and boundaries.

    Parameters
    ----------
    family : a name such as "fused-lasso" or "elastic-net:wide", or a function (d, rng) -> problem, which gets `m`,
        `noise` and any other `options` by keyword. Each of those is one value, or an iterable of values to sweep.
        Several families are a list, or a dict from their labels. Each gets the options that it takes, and `d` and
        `domain` may then be dicts with an entry for each.
    repeats : instances at each combination: by default 20, or 1 of a worst case.
    domain : or a function of d. By default the whole orthant for the fused lasso, and [1e-3, 10]² for the elastic net.
    max_regions : an instance with more regions is kept, as a lower bound.
    n_jobs, scheduler : a number of processes (−1 for all cores), or the address of a Dask scheduler.
    path : a CSV file that gets each row as it finishes. Rows already there are not traced again.
    keep_partitions : keep them for the result's `partitions`. Those of one family and one d share a domain.
    """
    families = find_families(family)
    run = _runner(n_jobs, scheduler)
    given = {name: values for name, values in (("m", m), ("noise", noise)) if values is not None} | options
    require_options(list(families.values()), given)
    # Each family goes through these in turn, so an iterator would be used up by the first.
    sizes = _repeatable(d)
    given = {name: _repeatable(values) for name, values in given.items()}
    seed = count(seed, "seed", least=0)
    budget = count(max_regions, "max_regions")
    jobs = Jobs()
    for key, source in families.items():
        instances = plan(source, _entry_for(key, sizes, "d"), given, repeats, seed)
        jobs.add(source, instances, cast(Domains, _entry_for(key, domain, "domain")), budget)
    journal = None if path is None else Journal(Path(path), sorted(options))
    saved = {} if journal is None else _finished(journal, jobs)
    found = {label: Measured(row) for label, row in saved.items() if _is_enough(row, keep_partitions)}
    waiting = [label for label in jobs if label not in found]
    with reporter(progress, "Surveying", f"of {len(jobs):,} instances") as report:
        report(len(found), len(found) / len(jobs))
        for measured in run(iter(jobs.keeping(waiting)) if keep_partitions else map(jobs.draw, waiting)):
            if journal is not None and measured.row.label not in saved:
                journal.append(measured.row)
            found[measured.row.label] = measured
            report(len(found), len(found) / len(jobs))
    rows, parts = zip(*(found[label] for label in jobs), strict=True)
    return Survey(rows, parts if keep_partitions else None)


def _repeatable(values: object) -> object:
    return list(values) if isinstance(values, Iterator) else values


def _entry_for(key: Source, given: object, name: str) -> object:
    """An argument for one of several families. A family that a dict of domains leaves out has its default."""
    if key == "" or not isinstance(given, Mapping):
        return given
    if name == "d" and key not in given:
        raise InputError(f"d has no entry for the family {key!r}")
    return given.get(key)


def _is_enough(row: Row, keep_partitions: bool) -> bool:
    """Whether a journal's row says all that tracing the instance again would."""
    return not row.complete or not (keep_partitions or row.M_walls is None)


def _runner(n_jobs: int, scheduler: str | None) -> Callable[[Iterator[Job]], Iterator[Measured]]:
    if scheduler is None:
        processes = -1 if n_jobs == -1 else count(n_jobs, "n_jobs, unless it is -1,")
        return lambda jobs: workers.on_joblib(jobs, processes)
    if n_jobs != 1:
        raise InputError("give n_jobs or a scheduler, not both: a cluster brings its own workers")
    return lambda jobs: workers.on_dask(jobs, scheduler)


def _finished(journal: Journal, jobs: Jobs) -> dict[Label, Row]:
    """The journal's rows of these jobs, with what it does not store."""
    saved = {row.label: row for row in journal.rows}
    rows = {}
    for label in (label for label in jobs if label in saved):
        row, job = saved[label], jobs.draw(label)
        if row.digest not in job.digests():
            raise InputError(
                f"{journal.path} holds d = {label.d}, repeat {label.repeat} of this family and seed with other data, "
                "another domain or another max_regions: choose another file"
            )
        walls = row.M_walls if row.complete and job.problem.may_be_infeasible else 0
        rows[label] = replace(row, M_walls=walls, ceilings=job.problem.ceilings(job.alphas()))
    return rows
