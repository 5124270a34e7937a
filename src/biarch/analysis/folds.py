"""Folds for validation. Each hides a corner: a quarter of the curves, in stretches of time.

The columns of a table are hidden at random, in a way that does not depend on their order.

An anchor is part of the model's specification, so it is never hidden.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.model.misfit import measure_unfitted
from biarch.panel.labelled import Panel
from biarch.panel.matching import places_in
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.anchors import Anchors
from biarch.prepare.factors import persistence_of
from biarch.prepare.filling import Smoothing
from biarch.prepare.gaps import Gaps
from biarch.prepare.prepared import Indicator, Prepared
from biarch.prepare.screening import Screen
from biarch.prepare.steps import Context, Holdout, Steps
from biarch.solver.column_order import canonical_order
from biarch.solver.data import Data, positions_among
from biarch.solver.sampling import draw_luck, priority_sample

FOLDS = 4
NO_FOLD = -1
# In each fold. With one, a whole regime can go missing, and with many, persistence leaks into them.
STRETCHES = 2
MOST_ITEMS = 400  # curves, and times: more are sampled
MOST_LEVEL_TIMES = 2000  # from which a curve's level is taken
TIE_DECIMALS = 9  # standardised columns vary alike but for rounding
LEAST_CURVES = 3
LEAST_TIMES = 4

# Times beside a hidden stretch share its noise, so they must not help to place a held curve.
GUARD = 5  # correlation lengths
# The noise is what these principal components leave, though never more than a quarter of them all.
COMMON = 5
COMMON_SHARE = 1 / 4
# Enough must be left to place a curve by: a guard is at most this part of the times,
LONGEST_GUARD = 12
# or a little more, up to a few times, in a short panel.
LONGEST_SHORT_GUARD = 7
SHORT_GUARD = 9


class Fold(NamedTuple):
    """Three complete blocks, none of which depends on the fourth, the corner."""

    train: Data  # the kept curves at the kept times
    curves: Data  # the held curves at the kept times
    ahead: Data  # the kept curves at the held times
    corner: np.ndarray  # as observed
    by_means: np.ndarray  # the corner, as the means of its curves and of its times predict it
    is_table: bool

    @property
    def times(self) -> Data:
        """The held times, in rows."""
        return self.ahead.transposed()

    def error(self, predicted: np.ndarray) -> float:
        """The weighted sum of squares over the corner."""
        squares = np.nan_to_num((self.corner - predicted) ** 2)
        return float(self.curves.row_weights @ squares @ self.ahead.column_weights)

    def has_one_mean(self, two_sided: bool) -> bool:
        """The columns of a table have levels of their own, which it is no feat to predict."""
        return two_sided and not self.is_table

    def mean(self, two_sided: bool) -> np.ndarray:
        """What is predicted without a model: the grand mean, which is 0 here, or the mean curve."""
        if self.has_one_mean(two_sided):
            return np.zeros(self.ahead.shape[1])
        return self.ahead.centre(per_column=True)


def make_folds(prepared: Prepared) -> list[Fold]:
    """The same for any seed and any order of the curves. None at all for a tiny panel."""
    indicators = list(prepared.indicators.values())
    weights = prepared.data.row_weights
    n_times = min(np.count_nonzero(each.data.column_weights) for each in indicators)
    if np.count_nonzero(weights) < LEAST_CURVES or n_times < LEAST_TIMES:
        return []
    anchors = prepared.anchors
    rows, counts = _sample(weights, anchors.rows, seed=0)
    orders = [_column_order(indicators[0], anchors)] * len(indicators)
    if not prepared.settings.two_sided:  # each indicator has columns of its own
        orders[1:] = (_column_order(each, anchors) for each in indicators[1:])
    samples = [
        _Sample(each, rows, weights[rows] * counts, anchors, order)
        for each, order in zip(indicators, orders, strict=True)
    ]
    n_folds = min(FOLDS, len(rows))
    curve_folds = _ranks_by_level(prepared, rows, orders[0]) % n_folds
    curve_folds[list(samples[0].anchors.rows)] = NO_FOLD
    folds = []
    for shifted, number in product((False, True), range(n_folds)):
        held = curve_folds == number
        found = [each.fold(held, each.time_folds(n_folds, shifted) == number) for each in samples]
        parts = [part for part in found if part]
        has_corner = any(not np.isnan(part.corner).all() for part in parts)
        if len(parts) == len(samples) and has_corner:
            folds.append(_side_by_side(parts, prepared.data.blocks))
    return folds


def _sample(
    weights: np.ndarray, anchors: tuple[int, ...], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Some of the items that have weight, and how many each stands for."""
    luck = draw_luck(len(weights), np.random.default_rng(seed))
    return priority_sample(weights, MOST_ITEMS, luck, certain=anchors)


def _column_order(indicator: Indicator, anchors: Anchors) -> np.ndarray:
    """Of a wide table only those that vary most: the others, such as rare words, show little."""
    data = indicator.data
    _, n_columns = data.shape
    if indicator.panel.positions is not None:
        return np.arange(n_columns)
    order = np.random.default_rng(0).permutation(canonical_order(data))
    if n_columns <= MOST_ITEMS:
        return order
    weights = data.row_weights, data.column_weights
    squares = measure_unfitted(data.values, *weights).columns.squares
    sizes = (squares / (squares.max() or 1)).round(TIE_DECIMALS)
    sizes[list(anchors.columns)] = np.inf
    return order[np.sort(np.argsort(-sizes[order], kind="stable")[:MOST_ITEMS])]


def _ranks_by_level(prepared: Prepared, rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Curves are dealt out by level, so that each fold holds out some of every kind."""
    first = next(iter(prepared.indicators.values()))
    if first.panel.positions is None:  # the order in which its columns came must not tip a tie
        values = fetch(first.panel.values, rows, order)
    else:
        step = len(first.given.times) // MOST_LEVEL_TIMES + 1
        given = _in_memory(first.given, rows, np.arange(0, len(first.given.times), step))
        values = Steps(tuple(first.steps.of_kind(Screen))).apply(given, Context()).values
        values = fetch(values, ALL)
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    levels = np.nansum(values, axis=1) / np.maximum(counts, 1)
    return np.argsort(np.argsort(levels, kind="stable"))


def _side_by_side(parts: list[Fold], blocks: int) -> Fold:
    def joined(datas: Sequence[Data]) -> Data:
        values = np.hstack([data.values for data in datas])
        column_weights = np.hstack([data.column_weights for data in datas])
        return replace(datas[0], values=values, column_weights=column_weights, blocks=blocks)

    train, curves, ahead, corners, by_means, are_tables = zip(*parts, strict=True)
    return Fold(
        joined(train),
        joined(curves),
        joined(ahead),
        np.hstack(corners),
        np.hstack(by_means),
        all(are_tables),
    )


class _Sample:
    """Some curves of one indicator, at all of its times that have weight or at a sample of them."""

    def __init__(
        self,
        indicator: Indicator,
        rows: np.ndarray,
        weights: np.ndarray,
        anchors: Anchors,
        order: np.ndarray,
    ) -> None:
        all_time_weights = indicator.data.column_weights
        places, counts = _sample(
            all_time_weights[order], positions_among(order, anchors.columns), seed=1
        )
        self.columns = order[places]
        self.anchors = _among(rows, self.columns, anchors)
        self.indicator = indicator
        self.rows = rows
        self.curve_weights = weights
        self.time_weights = all_time_weights[self.columns] * counts
        self.observed = _in_memory(indicator.panel, rows, self.columns)
        self.steps = indicator.steps
        if len(self.columns) < np.count_nonzero(all_time_weights):
            # Between sampled times there is nothing to smooth.
            self.steps = self.steps.without(Smoothing)

    def time_folds(self, n_folds: int, shifted: bool) -> np.ndarray:
        """Shifted stretches begin in the middle of the others, and meet other curves."""
        n_times = len(self.columns)
        n_stretches = STRETCHES * n_folds
        folds = np.arange(n_times) * min(n_stretches, n_times) // n_times % n_folds
        if shifted:
            folds = (np.roll(folds, n_times // (2 * n_stretches)) + n_folds // 2) % n_folds
        folds[list(self.anchors.columns)] = NO_FOLD
        return folds

    def fold(self, held: np.ndarray, hidden: np.ndarray) -> Fold | None:
        """With the `held` curves unknown at the `hidden` times. None if that leaves no test."""
        holdout = Holdout(
            self._hidden_times(hidden), training_curves=np.where(held, 0, self.curve_weights)
        )
        observed = self._scaled(holdout)
        known = np.where(np.outer(held, hidden), np.nan, observed)
        training = ~held & ~np.isnan(known).all(axis=1)
        if not (training.any() and held.any() and hidden.any()):
            return None
        # The corner itself is not used, and is filled only for the sake of the rest.
        if self.steps.of_kind(Smoothing) or np.isnan(observed).any():
            known = self._filled(known, holdout._replace(training_curves=training.astype(float)))

        def block(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Data:
            cells = values[np.ix_(rows, columns)]
            return Data(cells, self.curve_weights[rows], self.time_weights[columns])

        train = block(known, ~held, ~hidden)
        grand_mean = train.centre(per_column=False)[0]
        known = (known - grand_mean) * self.indicator.standing.scale
        observed = (observed - grand_mean) * self.indicator.standing.scale
        curves = block(known, held, ~hidden)
        clear = self._clear_of(hidden, train.values)[~hidden]
        anchors = _among(np.flatnonzero(~held), np.flatnonzero(~hidden), self.anchors)
        train = block(known, ~held, ~hidden)
        curves = replace(curves, column_weights=np.where(clear, curves.column_weights, 0))
        ahead = block(known, ~held, hidden)
        departures = curves.values - train.centre(per_column=True)
        levels = np.average(departures, axis=1, weights=curves.column_weights)
        return Fold(
            train=replace(train, anchor_rows=anchors.rows, anchor_columns=anchors.columns),
            curves=curves,
            ahead=ahead,
            corner=observed[np.ix_(held, hidden)],
            by_means=levels[:, None] + ahead.centre(per_column=True),
            is_table=self.observed.positions is None,
        )

    def _hidden_times(self, hidden: np.ndarray) -> pd.Index:
        """A time that was not sampled is hidden with the next one that was."""
        times = self.indicator.panel.times
        if self.observed.positions is None:
            return times[self.columns[hidden]]
        next_sampled = np.searchsorted(self.columns, np.arange(len(times)))
        return times[hidden[next_sampled.clip(max=len(hidden) - 1)]]

    def _scaled(self, holdout: Holdout) -> np.ndarray:
        """The observed values, had no step learnt from the hidden times."""
        scaling = self.steps.scaling
        if not any(step.uses_other_cells for step in scaling.in_order):
            return self.observed.values
        given = self.indicator.given
        panel = replace(
            given, values=selected(given.values, self.rows), curves=self.observed.curves
        )
        panel = scaling.apply(panel.with_columns(panel.time_order()), Context(holdout=holdout))
        values = fetch(panel.values, ALL, places_in(self.observed.times, panel.times, "time"))
        return np.where(np.isnan(self.observed.values), np.nan, values)

    def _filled(self, known: np.ndarray, holdout: Holdout) -> np.ndarray:
        missing = np.isnan(known)
        context = Context(gaps=Gaps(missing.sum(axis=1), missing.sum(axis=0)), holdout=holdout)
        return self.steps.filling.apply(replace(self.observed, values=known), context).values

    def _clear_of(self, hidden: np.ndarray, train: np.ndarray) -> np.ndarray:
        """The times that are not near a hidden one or, if there are none, all."""
        guard = 0 if self.observed.positions is None else _guard(train, len(hidden))
        clear = np.convolve(np.pad(hidden, guard), np.ones(2 * guard + 1), "valid") == 0
        return clear if clear.any() else ~clear


def _among(rows: np.ndarray, columns: np.ndarray, anchors: Anchors) -> Anchors:
    return Anchors(positions_among(rows, anchors.rows), positions_among(columns, anchors.columns))


def _in_memory(panel: Panel, rows: np.ndarray, columns: np.ndarray) -> Panel:
    positions = None if panel.positions is None else panel.positions[columns]
    values = fetch(panel.values, rows, columns)
    return Panel(values, panel.curves[rows], panel.times[columns], positions)


def _guard(train: np.ndarray, n_times: int) -> int:
    """How many times on each side of a stretch share much of its noise."""
    left, spreads, right = np.linalg.svd(train - train.mean(), full_matrices=False)
    common = min(COMMON, int(COMMON_SHARE * min(train.shape)))
    persistence = persistence_of((left[:, common:] * spreads[common:]) @ right[common:])
    longest = max(n_times / LONGEST_GUARD, min(n_times / LONGEST_SHORT_GUARD, SHORT_GUARD))
    return int(min(GUARD * persistence / (1 - persistence), longest))
