"""A calendar of the curves that are days: weeks by weekdays, with a block for each year."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from biarch.analysis.memberships import as_dates
from biarch.errors import InputError
from biarch.model.result import Fit, as_result
from biarch.panel.times import DAYS_PER_WEEK, MONTHS, WEEKDAYS
from biarch.plot.colours import curve_colours
from biarch.plot.dimensions import MOST_ROOMY_YEARS, plot_size
from biarch.plot.lettering import FONT_SIZE
from biarch.plot.style import legend_above, quiet_axes, swatches

WEEKS = 54  # that a year can touch
ROWS_PER_YEAR = DAYS_PER_WEEK + 1  # with a blank one
_NAMED_WEEKDAYS = (0, 2, 4, 6)
_WEEKS_PER_MONTH = 365.25 / DAYS_PER_WEEK / len(MONTHS)
_PALEST = 0.3  # of its colour, for a day that has as much of every archetype
_MOST_NAMED_YEARS = 40


def calendar(result: Fit, ax: Axes | None = None) -> Axes:
    """Where the curves are days: each in the colour of its leading archetype, by week and weekday.

    A day is the paler the more mixed it is. The curves of one day are averaged, and one that stands
    for a week or a month colours all of it.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes
    """
    result = as_result(result)
    dates = as_dates(result.curves)
    if dates is None:
        raise InputError("A calendar needs curves whose labels are dates.")
    ax = quiet_axes(ax, plot_size("calendar", result), spines=[])
    colours = curve_colours(result.k)
    weights = _by_day(result.arrays.alpha, dates)
    days = pd.DatetimeIndex(weights.index)
    blocks, years = pd.factorize(days.year)
    rows = ROWS_PER_YEAR * blocks + days.day_of_week
    # Counted from the Monday on or before the year's first day.
    weeks = (days.day_of_year - 1 - days.day_of_week + DAYS_PER_WEEK - 1) // DAYS_PER_WEEK

    pixels = np.zeros((ROWS_PER_YEAR * len(years) - 1, WEEKS, 4))
    pixels[rows, weeks] = to_rgba_array(colours)[weights.to_numpy().argmax(axis=1)]
    even = 1 / max(result.k, 2)
    pixels[rows, weeks, -1] = np.interp(weights.max(axis=1), [even, 1], [_PALEST, 1])
    ax.imshow(pixels, aspect="auto", interpolation="none", extent=(0, WEEKS, len(pixels), 0))
    if len(years) <= MOST_ROOMY_YEARS:
        ax.hlines(range(len(pixels)), 0, WEEKS, color="white", linewidth=0.7)
        ax.vlines(range(WEEKS), 0, len(pixels), color="white", linewidth=0.7)
    _label(ax, years)
    legend_above(ax, swatches(colours), result.curve_titles)
    return ax


def _by_day(alpha: np.ndarray, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """The weights of each day that has a curve, or lies within the usual step after one."""
    weights = pd.DataFrame(alpha).groupby(dates.tz_localize(None).normalize()).mean()
    steps = np.diff(weights.index) // np.timedelta64(1, "D")
    if not len(steps) or steps.min() < DAYS_PER_WEEK:
        return weights
    length = int(np.quantile(steps, 0.5, method="higher"))
    days = pd.date_range(weights.index[0], weights.index[-1] + pd.Timedelta(days=length - 1))
    return weights.reindex(days, method="ffill", limit=length - 1).dropna()


def _label(ax: Axes, years: pd.Index) -> None:
    tops = ROWS_PER_YEAR * np.arange(len(years))
    step = len(years) // _MOST_NAMED_YEARS + 1
    ax.set_yticks(tops[::step] + DAYS_PER_WEEK / 2, [str(year) for year in years[::step]])
    if len(years) <= MOST_ROOMY_YEARS:
        for top in tops:
            for day in _NAMED_WEEKDAYS:
                ax.text(WEEKS, top + day + 0.5, WEEKDAYS[day], va="center", size=FONT_SIZE - 1)
    ax.set_xticks(_WEEKS_PER_MONTH * (np.arange(len(MONTHS)) + 0.5) + 0.5, MONTHS)
    ax.tick_params(length=0)
