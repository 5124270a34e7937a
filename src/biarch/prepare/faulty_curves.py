"""Curves that are in other units than the rest, or are loud noise. A deep crisis is neither."""

from functools import partial
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.matrices import fetch
from biarch.prepare.row_quantiles import row_quantiles

# Fewer do not show what is usual.
LEAST_CURVES = 8
LEAST_TIMES = 5
# Medians over this many times, and this many curves, are close enough to those over all.
SAMPLED_TIMES = 256
SAMPLED_CURVES = 100
MOST = 0.75  # of the curves lie within the usual distance, and within the usual step
FAR = 20  # usual distances from the median curve
APART = 4  # times the distance of the next furthest, so that a long tail is not cut off
NOISY = 8  # usual steps


def faulty_curves(values: Any, weights: np.ndarray, are_times: bool) -> np.ndarray:
    """Whether each curve that has weight is faulty. The row of a table takes no steps."""
    rows = np.flatnonzero(weights)
    n_times = values.shape[1]
    if len(rows) < LEAST_CURVES or n_times < LEAST_TIMES:
        return np.zeros(len(weights), bool)
    columns = np.unique(np.linspace(0, n_times - 1, SAMPLED_TIMES).astype(int))
    some_rows = rows[:: len(rows) // SAMPLED_CURVES + 1]
    median_curve = row_quantiles(fetch(values, some_rows, columns).T)
    distance, step, spread = Rows(values).reduce(partial(_chunk, columns, median_curve)).per_row
    usual_distance = np.quantile(distance[rows], MOST)
    usual_step = np.quantile(step[rows], MOST)

    jitters = (step > NOISY * usual_step) & (step > spread) & (usual_step > 0) & are_times
    is_loud = spread > 2 * usual_distance

    ranked = np.sort(distance[rows])
    after_a_leap = (ranked[1:] > APART * ranked[:-1]) & (ranked[1:] > FAR * usual_distance)
    least_far = ranked[1:][after_a_leap].min(initial=np.inf)
    is_far = (distance >= least_far) & (usual_distance > 0)
    return (is_far | (jitters & is_loud)) & (weights > 0)


def _chunk(columns: np.ndarray, median_curve: np.ndarray, chunk: np.ndarray, *_: Any) -> Tally:
    """Each curve's median distance from the median curve, its next value and its own median."""
    values = chunk[:, columns].astype(float)
    distances = values - median_curve
    steps = chunk[:, columns[:-1] + 1] - values[:, :-1]
    deviations = values - row_quantiles(values)[:, None]
    medians = (row_quantiles(np.abs(each)) for each in (distances, steps, deviations))
    return Tally(per_row=tuple(map(np.nan_to_num, medians)))
