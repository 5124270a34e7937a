"""Folds for validation. Each hides a corner: a quarter of the curves, over a quarter of the time, in stretches."""

from dataclasses import replace
from itertools import dropwhile, product
from typing import NamedTuple

import numpy as np

from biarch.parallel.blocks import fetch
from biarch.prepare.completion import is_sparse, learn_completer
from biarch.prepare.course import FittedCells, Steps
from biarch.prepare.factors import persistence_of
from biarch.prepare.gaps import Gaps
from biarch.solver.data import Data
from biarch.solver.sampling import priority_sample

FOLDS = 4
STRETCHES = 2  # in each fold: with one, a whole regime can go missing, and with many, persistence leaks into them
MOST_ITEMS = 400  # curves, and times: more are sampled
COMMON = 5  # principal components that are taken for signal when the persistence of noise is judged
GUARD = 5  # correlation lengths
LEAST_CURVES, LEAST_TIMES = 3, 4


class Fold(NamedTuple):
    """Three complete blocks, none of which depends on the fourth, the corner."""

    train: Data  # the kept curves at the kept times
    curves: Data  # the held curves at the kept times
    times: Data  # the held times, in rows, over the kept curves
    corner: np.ndarray  # as observed

    def error(self, predicted: np.ndarray) -> float:
        """The weighted sum of squares over the corner."""
        return float(self.curves.row_weights @ np.nan_to_num((self.corner - predicted) ** 2) @ self.times.row_weights)

    def mean(self, two_sided: bool) -> np.ndarray:
        """What is predicted without a model: the grand mean, or the mean curve."""
        if two_sided:
            return self.train.centre(per_column=False)[:1]
        return self.times.values @ self.times.column_weights / self.times.column_weights.sum()


def make_folds(cells: FittedCells, steps: Steps) -> list[Fold]:
    """The same for any seed and any order of the curves. None at all for a tiny panel."""
    data, rng = cells.data, np.random.default_rng(0)
    if data.usable[0] < LEAST_CURVES or data.usable[1] < LEAST_TIMES:
        return []
    (rows, row_counts), (columns, column_counts) = (
        priority_sample(weights, MOST_ITEMS, 1 - rng.random(len(weights)))
        for weights in (data.row_weights, data.column_weights)
    )
    observed = fetch(cells.observed.values, rows)[:, columns]
    row_weights, column_weights = data.row_weights[rows] * row_counts, data.column_weights[columns] * column_counts
    positions = None if cells.observed.positions is None else cells.observed.positions[columns]
    if len(columns) < data.usable[1]:  # between sampled times there is nothing to smooth
        steps = replace(steps, smoother=None)
    count, seen = min(FOLDS, len(rows)), ~np.isnan(observed)
    # Curves are dealt out by level, so that each fold holds out some of every kind.
    given = observed if cells.unscaled is None else fetch(cells.unscaled.values, rows)
    levels = np.nansum(given, axis=1) / np.maximum((given == given).sum(axis=1), 1)
    curve_folds = np.argsort(np.argsort(levels, kind="stable")) % count
    folds, m = [], len(columns)
    time_folds = np.arange(m) * min(STRETCHES * count, m) // m % count
    # The second round pairs curves with other stretches, which begin in the middle of the first round's.
    shifted = (np.roll(time_folds, m // (2 * STRETCHES * count)) + count // 2) % count
    for stretches, fold in product((time_folds, shifted), range(count)):
        held, hidden = curve_folds == fold, stretches == fold
        values = (
            observed
            if cells.unscaled is None
            else np.where(seen, _rescaled(cells, steps, rows, columns, hidden), np.nan)
        )
        known = np.where(np.outer(held, hidden), np.nan, values)
        if np.isnan(values[np.ix_(held, hidden)]).all() or np.isnan(known[~held]).all():
            continue
        if steps.smoother or np.isnan(values).any():
            gaps = Gaps(np.isnan(known).sum(axis=1), np.isnan(known).sum(axis=0))
            known = learn_completer(known, positions, 1.0 * ~held, is_sparse(gaps, positions))(known)
            known = steps.smoothed(known, positions)
        guard = _guard(known[np.ix_(~held, ~hidden)], positions, len(columns))
        clear = np.convolve(np.pad(hidden, guard), np.ones(2 * guard + 1), "valid") == 0
        clear = clear if clear.any() else ~hidden
        kept_rows, kept_columns = row_weights[~held], column_weights[~hidden]
        folds.append(
            Fold(
                Data(known[np.ix_(~held, ~hidden)], kept_rows, kept_columns),
                Data(known[np.ix_(held, ~hidden)], row_weights[held], kept_columns * clear[~hidden]),
                Data(known[np.ix_(~held, hidden)].T, column_weights[hidden], kept_rows),
                values[np.ix_(held, hidden)],
            )
        )
    return folds


def _guard(train: np.ndarray, positions: np.ndarray | None, m: int) -> int:
    """How many times on each side of a stretch share so much of its noise that they must not place a held curve."""
    left, spreads, right = np.linalg.svd(train - train.mean(), full_matrices=False)
    common = min(COMMON, min(train.shape) // 4)
    persistence = persistence_of((left[:, common:] * spreads[common:]) @ right[common:])
    # Enough must be left to place a curve by: a twelfth of the times is the most, or a little more in a short panel.
    return 0 if positions is None else int(min(GUARD * persistence / (1 - persistence), max(m / 12, min(m / 7, 9))))


def _rescaled(
    cells: FittedCells, steps: Steps, rows: np.ndarray, columns: np.ndarray, hidden: np.ndarray
) -> np.ndarray:
    """The values, had each curve been scaled by its moments outside the hidden stretches."""
    assert cells.unscaled is not None
    panel = replace(cells.unscaled, values=fetch(cells.unscaled.values, rows), curves=cells.unscaled.curves[rows])
    # A time that was not sampled is hidden with the next one that was.
    beside = np.searchsorted(columns, np.arange(len(cells.observed.times))).clip(max=len(columns) - 1)
    hidden_times = cells.observed.times[hidden[beside]]
    for step in dropwhile(lambda step: not step.by_curve, steps.transforms):
        if step.by_curve:
            panel = step.scaled_over(panel, ~panel.times.isin(hidden_times))
        else:
            panel, _ = step.apply(panel)
    return (steps.taming or np.asarray)(panel.values[:, columns])
