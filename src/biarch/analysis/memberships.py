"""From a user's table of groups to each curve's group in each grouping."""

import pandas as pd

from biarch.errors import InputError, listing
from biarch.panel.matching import places_in
from biarch.panel.time_parsing import read_times, time_kind
from biarch.panel.times import MONTHS, WEEKDAYS

MOST = 0.5  # of the curves must be in a column, for it to name them
EXAMPLES = 3
SAMPLED_LABELS = 20  # are looked at, before all are parsed as dates


def by_label(table: pd.DataFrame, curves: pd.Index) -> pd.DataFrame:
    """The table with the curves' labels for its index, so that it serves newer data too."""
    if curves.isin(table.index).any():
        return table
    if curves.dtype.kind not in "iuf":  # a column of numbers could match by accident
        for name, column in table.items():
            if curves.isin(column).mean() > MOST:
                return table.reset_index(drop=table.index.name is None).set_index(name)
    if isinstance(table.index, pd.RangeIndex) and len(table) == len(curves):
        return table.set_axis(curves)
    return table


def by_curve(curves: pd.Index, table: pd.DataFrame | str) -> dict[str, pd.Index]:
    """The table's columns, in the order of the curves. A text stands for the curves' own dates."""
    if isinstance(table, str):
        if as_dates(curves) is None:
            raise InputError(
                "The curves' labels are not dates, "
                "so a table must say which group each curve is in."
            )
        return {"": curves}
    table = by_label(table, curves)
    places = places_in(curves, table.index, "curve")
    if (places < 0).all():
        raise InputError(
            "The table of groups names none of the curves: "
            f"it has {listing(table.index, EXAMPLES)}, "
            f"and the curves are {listing(curves, EXAMPLES)}."
        )
    return {
        str(name): pd.Index(column.iloc[places].where(places >= 0))
        for name, column in table.items()
    }


def groupings_of(columns: dict[str, pd.Index]) -> dict[str, pd.Categorical]:
    """A column of dates gives two groupings, and any other gives one."""
    groupings = {}
    for name, column in columns.items():
        dates = as_dates(column)
        if dates is None:
            groupings[name] = pd.Categorical(column).rename_categories(str)
            continue
        prefix = f"{name} " if len(columns) > 1 else ""
        groupings[f"{prefix}month"] = _named(dates.month - 1, MONTHS)
        groupings[f"{prefix}weekday"] = _named(dates.day_of_week, WEEKDAYS)
    return groupings


def _named(numbers: pd.Index, names: list[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(numbers.fillna(-1).astype(int), names)


def as_dates(labels: pd.Index) -> pd.DatetimeIndex | None:
    if isinstance(labels, pd.DatetimeIndex):
        return labels
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp()
    known = labels.dropna()
    kinds = {time_kind(str(label)) for label in known[:SAMPLED_LABELS]}
    if kinds != {"D"}:
        return None
    distinct = known.unique()
    times = read_times(distinct)
    if not isinstance(times, pd.DatetimeIndex | pd.PeriodIndex):
        return None
    return as_dates(times.take(distinct.get_indexer(labels), allow_fill=True, fill_value=pd.NaT))
