"""Time labels: from text to a pandas index, and back."""

import pandas as pd


def parse_times(labels: pd.Index) -> pd.Index | None:
    """The labels as periods, time stamps or numbers, in the order given; None if they are not times."""
    if isinstance(labels, pd.PeriodIndex | pd.DatetimeIndex) or pd.api.types.is_numeric_dtype(labels):
        return labels
    return None


def format_times(times: pd.Index) -> list[str]:
    """Short, distinct texts for time labels."""
    return [str(time) for time in times]
