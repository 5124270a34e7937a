"""Folds for validation. Each hides a corner: a quarter of the curves, over a quarter of the time, in stretches."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from biarch.panel.matching import places_in
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.completion import is_sparse, learn_completer
from biarch.prepare.factors import persistence_of
from biarch.prepare.gaps import Gaps
from biarch.prepare.prepared import Prepared
from biarch.solver.data import Data
from biarch.solver.sampling import priority_sample

FOLDS = 4
STRETCHES = 2  # in each fold: with one, a whole regime can go missing, and with many, persistence leaks into them
MOST_ITEMS = 400  # curves, and times: more are sampled
MOST_LEVEL_TIMES = 2000  # from which a curve's level is judged
COMMON = 5  # principal components that are taken for signal when the persistence of noise is judged
GUARD = 5  # correlation lengths
LEAST_CURVES, LEAST_TIMES = 3, 4


class Fold(NamedTuple):
    """Three complete blocks, none of which depends on the fourth, the corner."""

    train: Data  # the kept curves at the kept times
    curves: Data  # the held curves at the kept times
    ahead: Data  # the kept curves at the held times
    corner: np.ndarray  # as observed

    @property
    def times(self) -> Data:
        """The held times, in rows."""
        return self.ahead.transposed()

    def error(self, predicted: np.ndarray) -> float:
        """The weighted sum of squares over the corner."""
        return float(
            self.curves.row_weights
            @ np.nan_to_num((self.corner - predicted) ** 2)
            @ self.ahead.column_weights
        )

    def mean(self, two_sided: bool) -> np.ndarray:
        """What is predicted without a model: the grand mean, which is 0 here, or the mean curve."""
        return self.ahead.centre(per_column=True) * (not two_sided)


def make_folds(prepared: Prepared) -> list[Fold]:
    """The same for any seed and any order of the curves. None at all for a tiny panel."""
    weights = prepared.data.row_weights
    if (
        prepared.data.usable[0] < LEAST_CURVES
        or min(part.data.usable[1] for part in prepared.parts) < LEAST_TIMES
    ):
        return []
    rows, counts = priority_sample(
        weights, MOST_ITEMS, 1 - np.random.default_rng(0).random(len(weights))
    )
    samples, count = (
        [_Sample(part, rows, weights[rows] * counts) for part in prepared.parts],
        min(FOLDS, len(rows)),
    )
    # Curves are dealt out by level, so that each fold holds out some of every kind.
    given = fetch(
        prepared.given.values,
        rows,
        slice(None, None, len(prepared.given.times) // MOST_LEVEL_TIMES + 1),
    )
    levels = np.nansum(given, axis=1) / np.maximum((given == given).sum(axis=1), 1)
    curve_folds, folds = np.argsort(np.argsort(levels, kind="stable")) % count, []
    for shifted, fold in product((False, True), range(count)):
        parts = [
            sample.fold(curve_folds == fold, sample.stretches(count, shifted) == fold)
            for sample in samples
        ]
        if None not in parts and not all(np.isnan(part.corner).all() for part in parts if part):
            folds.append(_side_by_side([part for part in parts if part], prepared.data.blocks))
    return folds


def _side_by_side(parts: list[Fold], blocks: int) -> Fold:
    def joined(datas: Sequence[Data]) -> Data:
        values, widths = (
            np.hstack([data.values for data in datas]),
            np.hstack([data.column_weights for data in datas]),
        )
        return Data(values, datas[0].row_weights, widths, blocks)

    train, curves, ahead, corners = zip(*parts, strict=True)
    return Fold(joined(train), joined(curves), joined(ahead), np.hstack(corners))


class _Sample:
    """Some curves of one indicator, at all of its times that have weight or at a sample of them."""

    def __init__(self, part: Prepared, rows: np.ndarray, weights: np.ndarray) -> None:
        widths, luck = (
            part.data.column_weights,
            1 - np.random.default_rng(1).random(part.data.shape[1]),
        )
        self.columns, counts = priority_sample(widths, MOST_ITEMS, luck)
        self.part, self.rows, self.weights, self.widths = (
            part,
            rows,
            weights,
            widths[self.columns] * counts,
        )
        self.observed = fetch(part.panel.values, rows, self.columns)
        self.positions = (
            None if part.panel.positions is None else part.panel.positions[self.columns]
        )
        # Between sampled times there is nothing to smooth.
        self.steps = (
            part.steps
            if len(self.columns) == part.data.usable[1]
            else replace(part.steps, smoother=None)
        )

    def stretches(self, count: int, shifted: bool) -> np.ndarray:
        """The fold of each time. Shifted stretches begin in the middle of the others, and meet other curves."""
        m = len(self.columns)
        folds = np.arange(m) * min(STRETCHES * count, m) // m % count
        return (
            (np.roll(folds, m // (2 * STRETCHES * count)) + count // 2) % count
            if shifted
            else folds
        )

    def fold(self, held: np.ndarray, hidden: np.ndarray) -> Fold | None:
        values, steps, positions = self._scaled_without(hidden), self.steps, self.positions
        known = np.where(np.outer(held, hidden), np.nan, values)
        if not (teaching := ~held & ~np.isnan(known).all(axis=1)).any():
            return None
        if steps.smoother or np.isnan(values).any():
            gaps = Gaps(np.isnan(known).sum(axis=1), np.isnan(known).sum(axis=0))
            known = learn_completer(known, positions, 1.0 * teaching, is_sparse(gaps, positions))(
                known
            )
            known = steps.smoothed(known, positions)
        train = Data(known[np.ix_(~held, ~hidden)], self.weights[~held], self.widths[~hidden])
        guard = _guard(train.values, positions, len(hidden))
        clear = np.convolve(np.pad(hidden, guard), np.ones(2 * guard + 1), "valid") == 0
        known, values = (
            (each - train.centre(per_column=False)[0]) * steps.standing.scale
            for each in (known, values)
        )
        return Fold(
            replace(train, values=known[np.ix_(~held, ~hidden)]),
            Data(
                known[np.ix_(held, ~hidden)],
                self.weights[held],
                (self.widths * (clear | ~clear.any()))[~hidden],
            ),
            Data(known[np.ix_(~held, hidden)], self.weights[~held], self.widths[hidden]),
            values[np.ix_(held, hidden)],
        )

    def _scaled_without(self, hidden: np.ndarray) -> np.ndarray:
        """The values, had each curve been scaled by its moments outside the hidden stretches."""
        given, times = self.part.given, self.part.panel.times
        if not any(step.by_curve for step in self.steps.transforms):
            return self.observed
        panel = replace(
            given, values=selected(given.values, self.rows), curves=given.curves[self.rows]
        )
        panel = panel.with_columns(panel.time_order())
        # A time that was not sampled is hidden with the next one that was.
        hidden_times = times[
            hidden[np.searchsorted(self.columns, np.arange(len(times))).clip(max=len(hidden) - 1)]
        ]
        for step in self.steps.transforms:
            panel = (
                step.scaled_over(panel, ~panel.times.isin(hidden_times))
                if step.by_curve
                else step.apply(panel)[0]
            )
        values = fetch(panel.values, ALL, places_in(times[self.columns], panel.times, "time"))
        return np.where(np.isnan(self.observed), np.nan, (self.steps.taming or np.asarray)(values))


def _guard(train: np.ndarray, positions: np.ndarray | None, m: int) -> int:
    """How many times on each side of a stretch share so much of its noise that they must not place a held curve."""
    left, spreads, right = np.linalg.svd(train - train.mean(), full_matrices=False)
    common = min(COMMON, min(train.shape) // 4)
    persistence = persistence_of((left[:, common:] * spreads[common:]) @ right[common:])
    # Enough must be left to place a curve by: a twelfth of the times is the most, or a little more in a short panel.
    return (
        0
        if positions is None
        else int(min(GUARD * persistence / (1 - persistence), max(m / 12, min(m / 7, 9))))
    )
