"""Alpha by groups of curves, and whether the groups differ by more than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biarch.display import Displayed
from biarch.errors import InputError, listing
from biarch.model.fit import generator
from biarch.model.result import Result, as_result
from biarch.panel.matching import places_in
from biarch.panel.time_parsing import read_times, time_kind
from biarch.panel.times import format_times

PERMUTATIONS = 999
MOST_TESTED = 5_000  # curves
MOST_GROUPS = 60
_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_WEEKDAYS = "Mon Tue Wed Thu Fri Sat Sun"


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Displayed):
    """A grouping is one way to divide the curves, such as by region.

    Attributes
    ----------
    members : DataFrame
        Each curve's group in each grouping.
    alpha, sizes : DataFrame and Series
        The mean weights and the number of curves of each group.
    tests : DataFrame
        For each grouping, the share of alpha's variation that it `explained`, and `p`.
    """

    result: Result
    members: pd.DataFrame  # each curve's group in each grouping, or NaN
    alpha: pd.DataFrame  # the mean weights, with a row for each grouping and group
    sizes: pd.Series
    tests: (
        pd.DataFrame
    )  # for each grouping: `explained`, the share of alpha's variation between groups, and `p`
    notes: tuple[str, ...] = ()

    @property
    def verdicts(self) -> list[str]:
        return [
            f"The groups by {name} account for {share:.0%} of the differences in the weights, which is "
            f"{'more than' if p <= 0.05 else 'no more than'} chance would give (p = {p:.3f})."
            for name, share, p in self.tests.itertuples()
        ]

    def _display(self) -> tuple[Any, ...]:
        return [*self.notes, *self.verdicts], self.alpha


def groups(result: Any, table: Any = None, *, random_state: Any = 0) -> Groups:
    """Summarise alpha by group, and test each grouping by permuting its labels.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    table : dict, Series or DataFrame, optional
        Each curve's group, with a column for each grouping. Dates are grouped by month and by weekday. Without a
        table, the curves' own labels must be dates.
    random_state : int, Generator or None
        The seed. None takes a fresh one.

    Returns
    -------
    Groups

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> halves = {name: "first" if row < 8 else "second" for row, name in enumerate(model.result_.curves)}
    >>> by_half = biarch.groups(model, halves).alpha
    """
    result, rng = as_result(result), generator(random_state)
    columns, notes = _by_curve(result.curves, table), []
    dates = next(
        (
            dates
            for column in [result.curves, *columns.values()]
            if (dates := as_dates(column)) is not None
        ),
        None,
    )
    members, means, sizes, tests = {}, {}, {}, {}
    for name, column in _groupings(columns).items():
        codes = np.where(result.arrays.sample_weights > 0, column.codes, -1)
        counts = np.bincount(codes[codes >= 0])
        if not 1 < np.count_nonzero(counts) <= min(MOST_GROUPS, counts.sum() - 1):
            notes.append(
                f"The column {name} was passed over: it has {np.count_nonzero(counts):,} distinct values."
            )
            continue
        if (column.codes < 0).any():
            notes.append(
                f"No {name} is given for {listing(format_times(result.curves[column.codes < 0]))}."
            )
        rows = np.flatnonzero(codes >= 0)
        grouped = result.alpha.iloc[rows].groupby(column[rows], observed=True)
        members[name], means[name], sizes[name] = column, grouped.mean(), grouped.size()
        rows = rows if dates is None else rows[np.argsort(dates.to_numpy()[rows], kind="stable")]
        tests[name] = _tested(result.arrays.alpha[rows], codes[rows], dates is not None, rng)
    if not tests:
        raise InputError(
            f"No column divides the curves into 2 to {MOST_GROUPS} groups. {' '.join(notes)}"
        )
    alpha, size = (pd.concat(each, names=["grouping", "group"]) for each in (means, sizes))
    tested = pd.DataFrame(tests, ["explained", "p"]).T.rename_axis("grouping")
    return Groups(result, pd.DataFrame(members, result.curves), alpha, size, tested, tuple(notes))


def _by_curve(curves: pd.Index, table: Any) -> dict[str, pd.Index]:
    """The table's columns, in the order of the curves."""
    if table is None:
        if as_dates(curves) is None:
            raise InputError(
                "The curves' labels are not dates, so a table must say which group each curve is in."
            )
        return {"": curves}
    table = (
        table
        if isinstance(table, pd.DataFrame)
        else pd.Series(table).to_frame(getattr(table, "name", None) or "group")
    )
    if not curves.isin(table.index).any():  # another column may name the curves
        naming = next(
            (name for name, column in table.items() if curves.isin(column).mean() > 0.5), None
        )
        if naming is not None and curves.dtype.kind not in "iuf":
            table = table.reset_index(drop=table.index.name is None).set_index(naming)
    if (
        isinstance(table.index, pd.RangeIndex)
        and len(table) == len(curves)
        and not curves.isin(table.index).any()
    ):
        places = np.arange(len(curves))
    elif ((places := places_in(curves, table.index, "curve")) < 0).all():
        raise InputError(
            f"The table of groups names none of the curves: it has {listing(table.index, 3)}, "
            f"and the curves are {listing(curves, 3)}."
        )
    return {
        str(name): pd.Index(column.iloc[places].where(places >= 0))
        for name, column in table.items()
    }


def as_dates(labels: pd.Index) -> pd.DatetimeIndex | None:
    known = labels.dropna()
    if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex):
        return labels.to_timestamp() if isinstance(labels, pd.PeriodIndex) else labels
    if not len(known) or not all(time_kind(str(label)) == "D" for label in known[:20]):
        return None
    distinct = known.unique()
    times = read_times(distinct)
    if not isinstance(times, pd.DatetimeIndex | pd.PeriodIndex):
        return None
    return as_dates(times.take(distinct.get_indexer(labels), allow_fill=True, fill_value=pd.NaT))


def _groupings(columns: dict[str, pd.Index]) -> dict[str, pd.Categorical]:
    groupings = {}
    for name, column in columns.items():
        if (dates := as_dates(column)) is None:
            groupings[name] = pd.Categorical(column).rename_categories(str)
            continue
        prefix = f"{name} " * (len(columns) > 1)
        for unit, numbers, names in (
            ("month", dates.month - 1, _MONTHS),
            ("weekday", dates.day_of_week, _WEEKDAYS),
        ):
            groupings[prefix + unit] = pd.Categorical.from_codes(
                numbers.fillna(-1).astype(int), names.split()
            )
    return groupings


def _tested(
    alpha: np.ndarray, codes: np.ndarray, in_time: bool, rng: np.random.Generator
) -> tuple[float, float]:
    """Neighbouring days resemble each other, so dated groups must also stand out when whole runs are permuted."""
    centred = alpha - alpha.mean(axis=0)
    units = [np.arange(len(codes)), *[np.flatnonzero(np.diff(codes, prepend=-1))] * in_time]
    explained = _between(centred, np.ones(len(codes)), codes) / (np.square(centred).sum() or 1)
    return explained, max(_p_value(centred, codes, starts, rng) for starts in units)


def _p_value(
    centred: np.ndarray, codes: np.ndarray, starts: np.ndarray, rng: np.random.Generator
) -> float:
    sums, counts, labels = (
        np.add.reduceat(centred, starts),
        np.diff(starts, append=len(codes)),
        codes[starts],
    )
    if len(labels) > MOST_TESTED:
        some = rng.choice(len(labels), MOST_TESTED, replace=False)
        sums, counts, labels = sums[some], counts[some], labels[some]
    seen = _between(sums, counts, labels)
    as_large = sum(
        _between(sums, counts, rng.permutation(labels)) >= seen * (1 - 1e-9)
        for _ in range(PERMUTATIONS)
    )
    return (1 + as_large) / (1 + PERMUTATIONS)


def _between(sums: np.ndarray, counts: np.ndarray, labels: np.ndarray) -> float:
    totals = np.array([np.bincount(labels, column) for column in sums.T])
    return float(np.sum(totals**2 / np.maximum(np.bincount(labels, counts), 1)))
