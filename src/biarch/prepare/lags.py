"""Which column lies a given number of periods before another."""

import numpy as np
import pandas as pd

from biarch.panel.labelled import Panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import time_positions

ROUNDING = 0.01  # of a period, since labels are printed to a few digits


def earlier_columns(panel: Panel, lag: int, model_times: pd.Index | None) -> np.ndarray:
    """For each column, or below 0 if there is none. An absent time does not shift the rest.

    A period is the usual step of the model's times. Where the steps are not multiples of that,
    columns are counted.
    """
    if isinstance(panel.times, pd.PeriodIndex):
        return panel.times.get_indexer(panel.times - lag)
    positions, model_positions = _in_one_unit(panel, model_times)
    steps = np.diff(model_positions)
    period = np.sort(steps)[(len(steps) - 1) // 2] if len(steps) else 1.0
    multiples = np.maximum(np.round(steps / period), 1)
    if (np.abs(steps / period - multiples) > ROUNDING).any():
        return np.arange(len(positions)) - lag
    places = np.searchsorted(positions, positions - (lag + ROUNDING) * period)
    periods_back = (positions - positions[places]) / period
    return np.where(np.abs(periods_back - lag) <= ROUNDING, places, -1)


def _in_one_unit(panel: Panel, model_times: pd.Index | None) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the panel's times, and of the model's."""
    positions = np.asarray(panel.positions)
    if model_times is None or is_numbering(panel.times):
        return positions, positions
    on_even_grid = not np.array_equal(positions, np.asarray(time_positions(panel.times)))
    if on_even_grid:
        return positions, positions
    # Together, since the unit of a position depends on all the times.
    both = panel.times.append(model_times).unique().sort_values()
    together = np.asarray(time_positions(both))
    return together[both.get_indexer(panel.times)], together[both.get_indexer(model_times)]
