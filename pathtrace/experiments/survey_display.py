"""From a survey's rows to the plain arrays that `pathtrace.plotting` draws."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from pathtrace.errors import InputError
from pathtrace.experiments.columns import argument_of, is_by_instance, require_column, values_of
from pathtrace.experiments.families import plain_name
from pathtrace.experiments.fits import MODELS, GrowthFit, fit_growth, split_series
from pathtrace.experiments.rows import Plain, Row
from pathtrace.experiments.summary import COUNTS, by_setting, spread_of
from pathtrace.plotting.growth import PAPER, PROVEN, Scaling, Spread, SurveyDisplay, draw_spreads, scaling_of
from pathtrace.plotting.style import plain

_SYMBOLS = {
    "T_path": r"$T_\mathrm{path}$",
    "M_path": r"$M_\mathrm{path}$",
    "Delta_path": r"$\Delta_\mathrm{path}$",
    "adjacent_pairs": "adjacent pairs",
    "pdim_measured": "pdim bound, measured counts",
    "order_measured": "order, measured counts",
}
_PLAUSIBLE = 2  # a misfit of up to this many times that of chance does not rule a model out


def draw_survey(
    ax: Axes | None,
    rows: Sequence[Row],
    count: str,
    against: str,
    scale: Scaling | None,
    start: float | None,
    label: str | None,
) -> SurveyDisplay:
    """Draw each series with its closer fit.

    With no `scale`, axes that already hold a survey keep theirs, and others make straight lines of the closer model.
    """
    if scale not in (None, "log-log", "log", "linear"):
        raise InputError(f"scale must be 'auto', 'log-log', 'log' or 'linear', not {scale!r}")
    require_column(rows, count)
    series = [(setting, found) for setting, found in split_series(rows, against) if _has_values(found, count)]
    fits = [fit_growth(found, count, against, start) for _, found in series]
    is_one_family = len({row.family for row in rows}) == 1
    spreads = [
        _spread(_name(setting, label, is_one_family) + _rates(models, against), found, count, against, models)
        for (setting, found), models in zip(series, fits, strict=True)
    ]
    is_positive = min(spread.x.min() for spread in spreads) > 0
    scale = scale or scaling_of(ax)
    if scale is None and (count.startswith("Delta_path") or max(spread.most.max() for spread in spreads) <= 0):
        scale = "linear"
    scale = scale or ("log-log" if is_positive and _is_polynomial(fits) else "log")
    if scale == "log-log" and not is_positive:
        raise InputError(f"{against} is not always positive, so its axis cannot be logarithmic")
    return draw_spreads(ax, spreads, (_symbol(against), _SYMBOLS.get(count) or plain(count)), scale)


def _has_values(rows: Sequence[Row], count: str) -> bool:
    return any(values_of(found, count) for found in by_setting(rows))


def _is_polynomial(fits: list[list[GrowthFit]]) -> bool:
    polynomial, exponential = (
        sum(fit.misfit**2 for models in fits for fit in models if fit.model == model) for model in MODELS
    )
    return polynomial < exponential


def _name(setting: dict[str, Plain], label: str | None, is_one_family: bool) -> str:
    """The family, after any label or in its place, and the arguments that tell this series from the others."""
    family = plain_name(str(setting["family"]))
    names = [family] if label is None else [label] if is_one_family else [label, family]
    for name, value in list(setting.items())[1:]:
        names.append(f"{name} = {value:g}" if type(value) is float else f"{name} = {value}")
    return plain(", ".join(names))


def _rates(fits: list[GrowthFit], against: str) -> str:
    rates = [_rate(fit, against) for fit in fits if fit is fits[0] or fit.misfit <= _PLAUSIBLE * fit.chance]
    return f": {' or '.join(rates)}" if rates else ""


def _rate(fit: GrowthFit, against: str) -> str:
    letter = against if against in ("d", "m") else "x"
    return f"${letter}^{{{fit.rate:.2f}}}$" if fit.model == "polynomial" else f"${fit.rate:.2f}^{{{letter}}}$"


def _symbol(against: str) -> str:
    return f"${against}$" if against in ("d", "m") else f"{plain(against)} $x$"


def _spread(name: str, rows: list[Row], count: str, against: str, fits: list[GrowthFit]) -> Spread:
    settings = [found for found in by_setting(rows) if values_of(found, count)]
    settings.sort(key=lambda found: argument_of(found[0], against))
    x = np.array([argument_of(found[0], against) for found in settings], dtype=float)
    median, low, high, most = np.array([list(spread_of(values_of(found, count)).values()) for found in settings]).T
    is_measured = count.startswith((*COUNTS, "adjacent_pairs")) and not count.endswith(("_paper", "_sharp"))
    is_partial = np.array([is_measured and not all(row.complete for row in found) for found in settings])
    trend = None
    if fits:
        closest = fits[0]
        along = np.linspace(closest.first, closest.last, 50)
        trend = along, closest(along)
    ceilings = _ceilings(rows, count) if against == "d" else {}
    return Spread(name, x, median, low, high, most, is_partial, is_by_instance(rows, count), trend, ceilings)


def _ceilings(rows: list[Row], count: str) -> dict[str, dict[float, float]]:
    """Those of a count, of a statistic of one, or of a bound on measured counts, where every instance has them."""
    if count.endswith(("_paper", "_sharp")):
        return {}
    stem = next((name for name in COUNTS if count.startswith(name)), count.removesuffix("_measured"))
    ceilings: dict[str, dict[float, float]] = {}
    for side, name in (("paper", PAPER), ("sharp", PROVEN)):
        heights = {found[0].d: values_of(found, f"{stem}_{side}") for found in by_setting(rows)}
        if all(heights.values()):
            ceilings[name] = {d: height for d, [height] in sorted(heights.items())}
    return ceilings
