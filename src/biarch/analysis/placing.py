"""Applying a fitted model to a table: every curve and every time in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.news import News, find_news
from biarch.errors import InputError, listing
from biarch.findings.section import Section, Table, with_labels
from biarch.findings.summary import Block, Displayed, in_brief
from biarch.findings.wording import LEAST_SHOWN, blend, count, number, quoted, series
from biarch.model.estimates import leading_weights
from biarch.model.fit_sections import headed
from biarch.model.misfit import measure
from biarch.model.new_data import NewData
from biarch.model.ranges import Interval, is_open, low_and_high, margins, with_noise
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import PanelLike
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.progress import progress

# An item is fitted badly if its error is over POOR times that which NEARLY_ALL of the model's own
# stay below. The other two keep the rounding of an exact fit from counting as an error.
POOR = 1.5
NEARLY_ALL = 0.99
OF_THE_RANGE = 1e-6
OF_THE_LEVEL = 1e-12
MOST_NAMED = 5
NO_VALUES = "no values"
TOO_FEW = "too few values"
OPEN = "open"
FITTED_BADLY = "fitted badly"


class _Side(NamedTuple):
    """What a model knows of its curves, or of its times."""

    key: str  # "curve" or "time", in the names of files and in the JSON
    noun: str
    names: tuple[str, ...]
    titles: tuple[str, ...]
    is_timeline: bool
    profiles: np.ndarray
    cell_weights: np.ndarray
    own_errors: np.ndarray
    variance: float
    persistence: float


@dataclass(frozen=True, eq=False, repr=False)
class Placed(Displayed):
    """Curves, or times, as mixtures of the archetypes.

    Attributes
    ----------
    weights : DataFrame
        A row for each item.
    range : Interval
        Their 90% intervals, for noise and gaps together.
    summary : DataFrame
        `archetype`, `weight`, `rmse`, `observed`, `flag` and `status`.
    """

    weights: pd.DataFrame
    range: Interval
    summary: pd.DataFrame
    _side: _Side

    def _table(self, rows: np.ndarray) -> Table:
        side = self._side
        leaders = self.summary["archetype"].cat.rename_categories(side.titles)
        summary = self.summary.assign(archetype=leaders)
        shown = pd.concat([self.weights.set_axis(side.titles, axis=1), summary], axis=1).iloc[rows]
        counts = summary["status"].iloc[rows].value_counts()
        counted = ", ".join(f"{total:,} {status}" for status, total in counts.items())
        return Table(
            f"placed_{side.key}s",
            f"Each {side.noun} as a mixture of the {side.noun} archetypes ({counted})",
            headed(shown, side.noun),
            weights=[*side.titles, "weight", "observed"],
        )

    def _blocks(self) -> list[Block]:
        # A long table is cut in the middle, so what has changed goes last.
        is_changed = (self.summary["status"] != "known").to_numpy()
        return [self._table(is_changed.argsort(kind="stable"))]


@dataclass(frozen=True, eq=False, repr=False)
class Applied(Displayed):
    """The curves and the times of a table, placed.

    Attributes
    ----------
    curves, times : Placed or None
        None if the table has none of the model's labels on the other side.
    news : DataFrame or None
        For the latest 12 new times: the time `before`, the share of the weights that `moved` since
        and `towards` which archetype, the curves that were its `drivers`, and any `episode`.
    notes : tuple of str
        What was done to the data, and what the model could not describe.
    """

    curves: Placed | None
    times: Placed | None
    notes: tuple[str, ...]
    _result: Result
    _news: News | None

    @property
    def news(self) -> pd.DataFrame | None:
        return self._news.table if self._news else None

    def _sections(self) -> list[Section]:
        sides = [PlacedSection(placed) for placed in (self.curves, self.times) if placed]
        return [NewsSection(self), *sides]

    def _blocks(self) -> list[Block]:
        return [*self.notes, *in_brief(self._sections())]


def apply(result: Fit, table: PanelLike, *, n_jobs: int | None = None) -> Applied:
    """Prepare the table as the fit's was, and place each of its curves and times.

    Each is marked new, known or revised. Labels are matched, and what the table lacks is a gap.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    table : table, array, or dict of them
        Curves in rows and times in columns, with NaN in the gaps. A dict holds several indicators.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Applied

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> placed = biarch.apply(model, biarch.datasets.employment()).times.summary
    """
    result = as_result(result)
    curves = times = news = None
    with using_threads(n_jobs), progress("Placing"):
        new = NewData.of(result, table)
        if any((part.times >= 0).any() for part in new.parts):
            curves = _placed_curves(result, new)
        if result.c and (new.curves >= 0).any():
            times = _placed_times(result, new)
            news = _news(result, new, times)
    if curves is None and times is None:
        span = format_times(result.times)
        curve, time = result._nouns
        taken = f"new {curve}s at its {time}s ({span[0]} to {span[-1]})"
        if result.c:
            taken += f", or new {time}s for its {curve}s ({listing(result.curves, MOST_NAMED)})"
        raise InputError(f"Nothing here can be placed. The model takes {taken}.")
    notes = (*new.notes, *_flagged(curves), *_flagged(times))
    return Applied(curves, times, notes, result, news)


def _news(result: Result, new: NewData, times: Placed) -> News | None:
    has_new_times = (times.summary["status"] == "new").any()
    if not (times._side.is_timeline and new.panel.positions is not None and has_new_times):
        return None
    flags = times.summary["flag"].to_numpy()
    gamma = np.where(flags[:, None] == "", times.weights, np.nan)
    return find_news(result, new, gamma, too_gappy=np.isin(flags, [NO_VALUES, TOO_FEW, OPEN]))


def _flagged(placed: Placed | None) -> Iterator[str]:
    if placed is None:
        return
    noun = placed._side.noun
    openings = {
        NO_VALUES: f"No value that the model can use in {noun}",
        FITTED_BADLY: f"The model does not describe these {noun}s well:",
    }
    for flag, opening in openings.items():
        labels = placed.summary.index[placed.summary["flag"] == flag]
        if len(labels):
            yield f"{opening} {listing(format_times(labels))}."


def _placed_curves(result: Result, new: NewData) -> Placed:
    side = _Side(
        key="curve",
        noun=result._nouns.curve,
        names=result.curve_archetypes,
        titles=result.curve_titles,
        is_timeline=False,
        profiles=result.profiles,
        cell_weights=result.profile_weights,
        own_errors=result.arrays.curve_rmse,
        variance=result._noise.variance,
        persistence=result._noise.persistence.value,
    )
    statuses = pd.Series(new.curve_statuses(), new.panel.curves)
    return _placed(side, new.curve_values(), new.alpha(), new.curve_gaps(), statuses)


def _placed_times(result: Result, new: NewData) -> Placed:
    side = _Side(
        key="time",
        noun=result._nouns.time,
        names=result.time_archetypes,
        titles=result.time_titles,
        is_timeline=result.arrays.positions is not None,
        profiles=result.time_profiles,
        cell_weights=result._time_profile_weights,
        own_errors=result.arrays.time_rmse,
        variance=result._noise.variance,
        persistence=0,  # curves have no neighbours
    )
    statuses = pd.Series(new.time_statuses(), new.panel.times)
    return _placed(side, new.time_values(), new.gamma(), new.time_gaps(), statuses)


def _placed(
    side: _Side, values: Any, weights: np.ndarray, gaps: np.ndarray, statuses: pd.Series
) -> Placed:
    labels = statuses.index
    n_archetypes, n_cells = side.profiles.shape
    n_values = n_cells - gaps
    errors = measure(values, weights, side.profiles, np.ones(len(labels)), side.cell_weights).rows
    rmse = errors.root_mean(errors.rss)
    empty = errors.mass == 0
    margin = np.zeros(weights.T.shape)
    if gaps.any():
        margin = margins(values, side.profiles, side.cell_weights, side.variance, side.persistence)
    undetermined = is_open(weights.T, margin)
    highest_usual = POOR * np.nanquantile(side.own_errors, NEARLY_ALL)
    rounding = OF_THE_RANGE * np.ptp(side.profiles) + OF_THE_LEVEL * np.abs(side.profiles).max()
    flags = {  # the first that holds is given
        NO_VALUES: empty,
        TOO_FEW: n_values < min(n_archetypes, n_cells),
        OPEN: undetermined,
        FITTED_BADLY: rmse > highest_usual + rounding,
    }
    table = pd.DataFrame(np.where(empty, np.nan, weights).T, labels, pd.Index(side.names))
    # The nearest archetype says nothing of a time that is far from them all.
    has_no_leader = undetermined | empty | (flags[FITTED_BADLY] & side.is_timeline)
    summary = leading_weights(table.to_numpy(), has_no_leader, labels, side.names).assign(
        rmse=rmse,
        observed=n_values / n_cells,
        flag=np.select(list(flags.values()), list(flags), ""),
        status=statuses.to_numpy(),
    )
    margin = with_noise(
        margin, side.profiles, side.cell_weights, rmse**2, side.variance, side.persistence
    )
    return Placed(table, Interval.about(table, margin), summary, side)


@dataclass
class NewsSection(Section):
    """All that a summary says. What the model knew already is left to the files and the JSON."""

    key = "news"
    applied: Applied

    def headline(self) -> str:
        sides = [placed for placed in (self.applied.times, self.applied.curves) if placed]
        parts = []
        for status in ("new", "revised"):
            for placed in sides:
                labels = placed.summary.index[placed.summary["status"] == status]
                if len(labels):
                    parts.append(_counted(status, placed._side, format_times(labels)))
        return f"This table has {series(parts)}." if parts else "Nothing in this table is new."

    def sentences(self) -> list[str]:
        times = self.applied.times
        if not (times and times._side.is_timeline):
            return []
        news = self.applied._news
        return [_of_latest(times), *(news.sentences if news else ())]

    def tables(self) -> list[Table]:
        applied = self.applied
        tables = []
        for placed in (applied.curves, applied.times):
            if placed is None or placed._side.is_timeline:
                continue
            changed = np.flatnonzero(placed.summary["status"] != "known")
            if len(changed):
                tables.append(placed._table(changed))
        if applied.times and applied.news is not None:
            tables.append(self._new_times(applied.times, applied.news))
        return tables

    def _new_times(self, times: Placed, news: pd.DataFrame) -> Table:
        rows = np.flatnonzero(times.summary["status"] == "new")
        latest = rows[-len(news) :]
        flags = times.summary["flag"].iloc[latest]
        weights = times.weights.to_numpy()[latest]
        titles = news["towards"].map(self.applied._result._time_title_of)
        columns = {
            "time": np.array(format_times(times.summary.index))[latest],
            "mixture": [
                flag or blend(times._side.titles, own)
                for flag, own in zip(flags, weights, strict=True)
            ],
            "on the time before": list(map(_move_text, news["moved"], titles)),
            "observed, and who drove it": news["drivers"].to_numpy(),
            "low or high": news["episode"].to_numpy(),
        }
        shown = pd.DataFrame({name: texts for name, texts in columns.items() if any(texts)})
        title = "The new times"
        if len(latest) < len(rows):
            title = f"The latest {len(latest)} of the new times"
        caption = ""
        if not news["drivers"].any():
            caption = "With the time before it in the table, each would name the curves that moved."
        return Table(self.key, title, shown, caption)

    def values(self) -> dict[str, Any]:
        news = self.applied.news
        return {
            "summary": [self.headline(), *self.sentences()],
            self.key: [] if news is None else with_labels(news, "time"),
        }


def _counted(status: str, side: _Side, labels: list[str]) -> str:
    named = listing(labels, MOST_NAMED)
    if side.is_timeline and len(labels) > MOST_NAMED:
        named = f"the first {labels[0]}, the last {labels[-1]}"
    return f"{count(len(labels), f'{status} {side.noun}')} ({named})"


def _move_text(moved: float, towards: str) -> str:
    if np.isnan(moved):
        return ""
    return "the same" if moved < LEAST_SHOWN else f"{moved:.2f} towards {quoted(towards)}"


def _of_latest(times: Placed) -> str:
    latest = times.summary.iloc[-1]
    titles = times._side.titles
    subject = f"The latest time, {format_times(times.summary.index)[-1]},"
    if latest["flag"] == NO_VALUES:
        return f"{subject} has no values."
    if latest["flag"] == FITTED_BADLY:
        usual = np.nanmedian(times._side.own_errors)
        return (
            f"{subject} is unlike any mixture of the archetypes: its typical error is "
            f"{number(latest['rmse'])}, against {number(usual)} at the model's median time."
        )
    if latest["flag"]:
        low, high = (end.iloc[-1] for end in times.range)
        ranges = listing(map("{:.2f} to {:.2f} on {}".format, low, high, map(quoted, titles)))
        return f"{subject} has too few values to tell its mixture: {ranges}."
    return f"{subject} has weights of {blend(titles, times.weights.iloc[-1])}."


@dataclass
class PlacedSection(Section):
    key = "placed"
    placed: Placed

    def files(self) -> dict[str, pd.DataFrame]:
        placed = self.placed
        noun = placed._side.key
        table = pd.concat([placed.weights, placed.summary, low_and_high(*placed.range)], axis=1)
        return {f"placed_{noun}s": headed(table, noun)}

    def values(self) -> dict[str, Any]:
        placed = self.placed
        noun = placed._side.key
        rows = with_labels(placed.summary, noun)
        has_values = rows["flag"] != NO_VALUES
        lists = {"weights": placed.weights, "low": placed.range.low, "high": placed.range.high}
        for name, table in lists.items():
            rows[name] = pd.Series(table.to_numpy().tolist(), dtype=object).where(has_values, None)
        return {f"{noun}s": rows}
