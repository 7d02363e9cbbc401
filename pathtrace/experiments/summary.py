"""The spread of a survey's counts at each setting, beside the ceilings and the bounds that follow from each."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import cast

import numpy as np

from pathtrace import bounds
from pathtrace.experiments.rows import Plain, Row

SummaryLine = dict[str, Plain]  # by the names of its columns

COUNTS = ("T_path", "M_path", "Delta_path")
_SETTING = ("family", "problem", "domain", "d", "m", "noise")
_INTERVAL = (0.05, 0.95)
# Fits and plots ask for a summary again and again, and a bound takes a search in interval arithmetic.
_bound = lru_cache(maxsize=4096)(bounds.solution_path)


def summarise(rows: Sequence[Row]) -> list[SummaryLine]:
    """One line a setting. Where `over_budget` is not 0 every statistic is a lower bound, and no bound is measured."""
    return [_setting(found[0]) | _statistics(found) for found in by_setting(rows)]


def by_setting(rows: Sequence[Row]) -> list[list[Row]]:
    """The rows in groups that differ only in their repeat and seed."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(_setting(row).items())].append(row)
    return list(groups.values())


def _setting(row: Row) -> SummaryLine:
    return {name: getattr(row, name) for name in _SETTING} | dict(row.options)


def spread_of(values: Sequence[float]) -> dict[str, float]:
    low, high = np.quantile(values, _INTERVAL, method="inverted_cdf").tolist()
    return {"median": float(np.median(values)), "low": low, "high": high, "max": max(values)}


def _statistics(rows: list[Row]) -> SummaryLine:
    paper = _largest([row.ceilings.paper for row in rows])
    sharp = _largest([row.ceilings.sharp for row in rows])
    over_budget = sum(not row.complete for row in rows)
    line: SummaryLine = {"instances": len(rows), "over_budget": over_budget}
    for name in COUNTS:
        counts = [getattr(row, name) for row in rows]
        # An instance over budget has two regions at least, and so a boundary.
        spread = spread_of([1 if count is None else count for count in counts])
        ceilings = {"paper": paper.get(name), "sharp": sharp.get(name)}
        line |= {f"{name}_{key}": value for key, value in (spread | ceilings).items()}
    p = max(row.p for row in rows)
    measured = None if over_budget else _measured_bound(p, rows)
    on_sharp, on_paper = (_bound(p, **one) if len(one) == len(COUNTS) else None for one in (sharp, paper))
    return line | {
        "p": p,
        "order_measured": measured.order if measured else None,
        "order_sharp": on_sharp.order if on_sharp else None,
        "order_paper": on_paper.order if on_paper else None,
        "pdim_measured": measured.pdim if measured else None,
        "pdim_sharp": on_sharp.pdim if on_sharp else None,
    }


def _largest(ceilings: list[dict[str, int]]) -> dict[str, int]:
    """For each count that has a ceiling in every instance, the largest."""
    return {name: max(one[name] for one in ceilings) for name in COUNTS if all(name in one for one in ceilings)}


def _measured_bound(p: int, rows: list[Row]) -> bounds.Bound:
    """From complete rows, which have all their counts. As for one partition, the walls count as boundaries."""
    M_path, T_path = max(((cast(int, row.M_path) + cast(int, row.M_walls), row.T_path) for row in rows), key=sum)
    return _bound(p, M_path, T_path, max(cast(int, row.Delta_path) for row in rows))
