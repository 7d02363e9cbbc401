"""How a count grows with an argument x of a survey: as c·x^rate, or as c·rate^x.

Both are straight lines in the count's logarithm, against ln x or against x. Each repeat has one instance at every x,
drawn independently of the other repeats, and so gives a least-squares slope of its own. The rate is the mean of those
slopes, and its interval is Student's. That needs no common variance at all x, and lets a repeat's instances share data.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from pathtrace.arithmetic.arrays import FloatArray
from pathtrace.errors import InputError
from pathtrace.experiments.columns import argument_of, values_of
from pathtrace.experiments.rows import Plain, Row

Model = Literal["polynomial", "exponential"]
MODELS: tuple[Model, ...] = ("polynomial", "exponential")


@dataclass(frozen=True)
class GrowthFit:
    """One model of one series, over the values of x from `first` to `last`.

    `low` and `high` bound the rate, and are NaN for a single repeat. `misfit` is the root mean square, over x, of the
    mean logarithm's distance from the line, and `chance` the misfit that sampling alone would give a true model.
    """

    model: Model
    rate: float
    low: float
    high: float
    factor: float
    misfit: float
    chance: float
    first: float
    last: float

    def __call__(self, x: FloatArray) -> FloatArray:
        return self.factor * (x**self.rate if self.model == "polynomial" else self.rate**x)


def split_series(rows: Sequence[Row], against: str) -> list[tuple[dict[str, Plain], list[Row]]]:
    """The rows in series, each with its family and those of its arguments that tell it from the others.

    An argument does so only if it varies at one x, since m by default grows with d.
    """
    lines = [row.fields() for row in rows]
    arguments = list(dict.fromkeys(["d", "m", "noise", *(name for row in rows for name, _ in row.options)]))
    numeric = [name for name in arguments if all(isinstance(line.get(name), Real) for line in lines)]
    if against not in numeric:
        raise InputError(
            f"against must be an argument whose values are numbers ({', '.join(numeric)}), not {against!r}"
        )
    series = defaultdict(list)
    for family in dict.fromkeys(row.family for row in rows):
        own = [(row, line) for row, line in zip(rows, lines, strict=True) if row.family == family]
        names = _telling([line for _, line in own], arguments, against)
        for row, line in own:
            series[tuple((name, line.get(name)) for name in names)].append(row)
    return [(dict(setting), found) for setting, found in series.items()]


def _telling(lines: list[dict[str, Plain]], arguments: list[str], against: str) -> list[str]:
    """The family, and each argument in which two lines differ that agree in `against` and in those before it."""
    names = ["family"]
    for name in arguments:
        places = {tuple(line.get(key) for key in (against, *names, name)) for line in lines}
        if len(places) > len({place[:-1] for place in places}):
            names.append(name)
    return names


def fit_growth(
    rows: Sequence[Row], count: str, against: str, start: float | None = None, confidence: float = 0.95
) -> list[GrowthFit]:
    """The models of one series, the closer one first. There are none unless three values of x can be used.

    A value of x cannot if it is below `start`, or if an instance there is over budget or has a count of 0.
    """
    groups: dict[float, list[Row]] = defaultdict(list)
    for row in rows:
        groups[argument_of(row, against)].append(row)
    places = {x: values_of(found, count) for x, found in groups.items() if all(row.complete for row in found)}
    usable = {x: counts for x, counts in places.items() if min(counts, default=0) > 0 and (start is None or x >= start)}
    if len(usable) < 3:
        return []
    x, logarithms = np.array(list(usable), dtype=float), np.log(list(usable.values()))
    fits = [_fit(model, x, logarithms, confidence) for model in MODELS if model == "exponential" or x.min() > 0]
    return sorted(fits, key=lambda fit: fit.misfit)


def _fit(model: Model, x: FloatArray, logarithms: FloatArray, confidence: float) -> GrowthFit:
    """`logarithms` has a row for each x, and a column for each repeat."""
    abscissa = np.log(x) if model == "polynomial" else x
    slopes, heights = np.polyfit(abscissa, logarithms, 1)
    slope, height = slopes.mean(), heights.mean()
    repeats = len(slopes)
    error = slopes.std(ddof=1) / math.sqrt(repeats) if repeats > 1 else math.nan
    margin = stdtrit(repeats - 1, (1 + confidence) / 2) * error
    rates = np.array([slope, slope - margin, slope + margin])
    rate, low, high = (rates if model == "polynomial" else np.exp(rates)).tolist()
    residuals = logarithms - heights - np.outer(abscissa, slopes)
    misfit = math.sqrt(np.mean(residuals.mean(axis=1) ** 2))
    chance = math.sqrt(residuals.var(axis=1, ddof=1).mean() / repeats) if repeats > 1 else math.nan
    return GrowthFit(model, rate, low, high, math.exp(height), misfit, chance, float(x.min()), float(x.max()))
