"""Finding the cells, and the curves, that are faults and not data. They are set aside as gaps."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.matrices import fetch, sample_of

TAIL = 0.05  # the bulk of some values leaves out this share at each end
FENCE = 3  # a gross cell lies this many times the panel's bulk beyond it,
GROSS = 10  # and this many times its own curve's bulk from that curve's median
ORDINARY = 1.5  # bulks from the median, within which a neighbour is ordinary
FAULTY, JUMP = (
    1.5,
    8,
)  # a lesser fault lies this many bulks from the median, and usual steps from its neighbours
SHOULDER = 0.25  # a real peak lifts a neighbour by at least this share of its height
COMMON = 0.2  # a jump that this share of the curves make at once is an event
REACH = 5  # neighbours on each side
FAR_CURVE, APART = (
    20,
    4,
)  # times the distance of most curves from the median curve, and that of the next furthest
NOISY_CURVE = 8  # times the steps of most curves
JUDGED_TIMES = 256
SAMPLED_CELLS = 100_000
REASONS = ("gross, isolated value", "isolated jump", "curve unlike all others")


class Cells(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    reasons: np.ndarray  # positions in REASONS


@dataclass(frozen=True)
class Screen:
    """The bulk of a panel's values. `robust` looks for lesser faults too."""

    low: float
    high: float
    robust: bool

    @classmethod
    def of(cls, values: Any, weights: np.ndarray, robust: bool) -> "Screen":
        low, _, high = _bulk(sample_of(values, weights, SAMPLED_CELLS).reshape(1, -1))
        return cls(float(low[0]), float(high[0]), robust)

    def scan(self, values: Any, weights: np.ndarray) -> tuple[Cells, bool]:
        """The faulty cells, and whether any cell may be far out. Only curves with weight count towards an event."""
        tally = Rows(values).reduce(self._chunk)
        found = Cells(*tally.per_row)
        m, counted = values.shape[1], weights[found.rows] > 0
        columns, seen = found.columns[counted], found.values[counted]
        lowest, highest = np.full(m, np.inf), np.full(m, -np.inf)
        np.minimum.at(lowest, columns, seen)
        np.maximum.at(highest, columns, seen)
        counts = np.bincount(columns, minlength=m)
        by_chance = 6 * (len(columns) - counts) / m
        # Curves that all show the very same far value show a code, not an event.
        events = (counts >= max(3, COMMON * np.count_nonzero(weights)) + by_chance) & (
            highest > lowest
        )
        return Cells(*(part[~events[found.columns]] for part in found)), bool(tally.sums[0])

    def _chunk(self, chunk: np.ndarray, weights: np.ndarray, first: int) -> Tally:
        reach = FENCE * (self.high - self.low)
        low, high, lines = self.low - reach, self.high + reach, np.arange(len(chunk))
        if not self.robust:
            if not (
                np.fmin.reduce(chunk, axis=None) < low or np.fmax.reduce(chunk, axis=None) > high
            ):
                return Tally((np.array(0),), (lines[:0], lines[:0], np.zeros(0), lines[:0]))
            lines = np.flatnonzero(((chunk < low) | (chunk > high)).any(axis=1))
        curves = fetch(chunk, lines)
        bottom, middle, top = _bulk(curves)
        # A curve with very few values has no bulk of its own.
        few = (~np.isnan(curves)).sum(axis=1) < 5
        middle, bulk = (
            np.where(few, (self.low + self.high) / 2, middle),
            np.where(few, reach / GROSS, top - bottom),
        )
        if self.robust:  # several faults can widen a short curve's bulk, but not its quartiles
            bulk = np.minimum(bulk, 3 * np.ptp(_bulk(curves, 0.25), axis=0) + 1e-3 * bulk)
        least = FAULTY * np.minimum(bulk, self.high - self.low) if self.robust else GROSS * bulk
        rows, columns = np.nonzero(np.abs(curves - middle[:, None]) > least[:, None])
        values, around = curves[rows, columns], _around(curves, rows, columns)
        adjacent = around[:, REACH - 1 : REACH + 1]

        height, beside = np.abs(values - middle[rows]), np.abs(adjacent - middle[rows, None])
        alone = ~(
            beside
            > np.maximum(ORDINARY * np.minimum(bulk[rows], self.high - self.low), height / 50)[
                :, None
            ]
        ) | (adjacent == values[:, None])
        gross = (
            ((values < low) | (values > high))
            & (height > GROSS * bulk[rows])
            & alone.all(axis=1)
            & (reach > 0)
        )
        faulty = (
            gross | _are_jumps(curves, rows, values, around) & (bulk[rows] > 0)
            if self.robust
            else gross
        )
        return Tally(
            (np.array(1),),
            (first + lines[rows[faulty]], columns[faulty], values[faulty], 1 * ~gross[faulty]),
        )


def faulty_curves(values: Any, weights: np.ndarray) -> np.ndarray:
    """Whether each curve is in other units than the rest, or is loud noise. A crisis, however deep, is neither."""
    rows, m = np.flatnonzero(weights), values.shape[1]
    if len(rows) < 8 or m < 5:
        return np.zeros(len(weights), bool)
    columns = np.unique(np.linspace(0, m - 2, JUDGED_TIMES).astype(int))
    median = _bulk(fetch(values, rows[:: len(rows) // 100 + 1], columns).T)[1]
    distance, step, spread = Rows(values).reduce(partial(_curve_chunk, columns, median)).per_row
    usual_distance, usual_step = np.quantile(distance[rows], 0.75), np.quantile(step[rows], 0.75)
    noisy = (
        (step > NOISY_CURVE * usual_step)
        & (step > spread)
        & (spread > 2 * usual_distance)
        & (usual_step > 0)
    )
    ranked = np.sort(distance[rows])
    beyond_a_leap = ranked[1:][
        (ranked[1:] > APART * ranked[:-1]) & (ranked[1:] > FAR_CURVE * usual_distance)
    ]
    far = (distance >= beyond_a_leap.min(initial=np.inf)) & (usual_distance > 0)
    return (far | noisy) & (weights > 0)


def _curve_chunk(columns: np.ndarray, median: np.ndarray, chunk: np.ndarray, *_: Any) -> Tally:
    """Each curve's median distance from the median curve, from its next value, and from its own median."""
    here = chunk[:, columns].astype(float)
    sizes = here - median, chunk[:, columns + 1] - here, here - _bulk(here)[1][:, None]
    return Tally(per_row=tuple(np.nan_to_num(_bulk(np.abs(size))[1]) for size in sizes))


def _bulk(lines: np.ndarray, tail: float = TAIL) -> np.ndarray:
    """The bottom of each line's bulk, its median, and the top. At least two values lie beyond each end."""
    ordered, last = np.sort(lines, axis=1), np.maximum((~np.isnan(lines)).sum(axis=1) - 1, 0)
    trim = np.minimum(np.maximum(np.ceil(tail * last), 2), last // 4).astype(int)
    return ordered[np.arange(len(lines)), [trim, last // 2, last - trim]]


def _around(curves: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The cells on each side, with NaN beyond the ends."""
    places = columns[:, None] + np.delete(np.arange(-REACH, REACH + 1), REACH)
    inside = (places >= 0) & (places < curves.shape[1])
    return np.where(inside, curves[rows[:, None], places * inside], np.nan)


def _are_jumps(
    curves: np.ndarray, rows: np.ndarray, values: np.ndarray, around: np.ndarray
) -> np.ndarray:
    """Whether each value is far from most of its neighbours, with none of them on the way there."""
    if curves.shape[1] < 2:
        return np.zeros(len(rows), bool)
    low, _, high = _bulk(
        around, 0.25
    )  # not their median, from which the first value of a new level is far too
    nearby, usual_step = values.clip(low, high), _bulk(np.abs(np.diff(curves, axis=1)))[1]
    with np.errstate(all="ignore"):
        foot = np.select([values > high], [low], high)[:, None]
        lifted = (around[:, REACH - 1 : REACH + 1] - foot) / (values[:, None] - foot)
    on_the_way = ((lifted > SHOULDER) & (lifted < 1 - SHOULDER)).any(axis=1)
    return (
        (np.abs(values - nearby) > JUMP * usual_step[rows])
        & ~on_the_way
        & ~(lifted > SHOULDER).all(axis=1)
    )
