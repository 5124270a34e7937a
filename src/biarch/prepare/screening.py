"""Finding the cells that are faults and not data. They are set aside as gaps.

The *range* of some values is here always their 5 to 95% range.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from biarch.panel.labelled import Panel
from biarch.panel.times import format_times
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import patched
from biarch.parallel.matrices import fetch, sample_of
from biarch.prepare.steps import Context, Step

TAIL = 0.05
QUARTILE = 0.25
LEAST_TRIMMED = 2  # values beyond each end of a range, so that two faults cannot widen it
LEAST_VALUES = 5  # a curve with fewer has no range of its own
SAMPLED_CELLS = 100_000  # enough to settle the panel's range, and quick to sort

# A gross cell is far out both in the panel and in its own curve, and its neighbours are ordinary.
FENCE = 3  # panel ranges beyond the panel's range
GROSS = 10  # curve ranges from its curve's median
ORDINARY = 1.5  # ranges from the median, within which a neighbour is ordinary
DWARFED = 50  # a neighbour is ordinary too if the cell lies this many times as far out

# With `robust`, a lesser fault is one that jumps out of its curve and straight back.
FAULTY = 1.5  # ranges from the median
JUMP = 8  # usual steps from its neighbours
SHOULDER = 0.25  # a real peak lifts a neighbour by at least this share of its height
REACH = 5  # neighbours on each side
# Several faults can widen a short curve's range, but not its quartiles. In normal data the range
# is about 2.4 times the distance between those.
RANGE_IN_QUARTILES = 3
LEAST_RANGE_KEPT = 1e-3  # where the quartiles coincide

# Many curves that jump at once show an event.
COMMON = 0.2  # of the curves
LEAST_IN_EVENT = 3
ABOVE_CHANCE = 6  # times the faults that the other times have on average

REASONS = ("gross, isolated value", "isolated jump", "curve unlike all others")
GROSS_VALUE, ISOLATED_JUMP, FAULTY_CURVE = range(len(REASONS))
WHOLE_CURVE = -1  # in the place of a column
MOST_LISTED = 5  # cells in a note


class SetAside(NamedTuple):
    """Cells, and whole curves, that are left out of a fit."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    reasons: np.ndarray  # positions in REASONS

    def only(self, kept: np.ndarray) -> "SetAside":
        return SetAside(*(part[kept] for part in self))

    def with_curves(self, rows: np.ndarray) -> "SetAside":
        return SetAside(
            np.append(self.rows, rows),
            np.append(self.columns, np.full(len(rows), WHOLE_CURVE)),
            np.append(self.values, np.full(len(rows), np.nan)),
            np.append(self.reasons, np.full(len(rows), FAULTY_CURVE)),
        )

    @property
    def are_curves(self) -> np.ndarray:
        return self.columns == WHOLE_CURVE

    def removed_from(self, panel: Panel) -> Panel:
        """The panel with gaps in these cells, and a note that says so."""
        if not len(self.rows):
            return panel
        values = patched(panel.values, self.rows, self.columns, np.full(len(self.rows), np.nan))
        return replace(panel, values=values, notes=(*panel.notes, self._note(panel)))

    def _note(self, panel: Panel) -> str:
        times = format_times(panel.times)
        total = len(self.rows)
        places = [
            f"{panel.curves[self.rows[i]]} at {times[self.columns[i]]} ({self.values[i]:g})"
            for i in range(min(total, MOST_LISTED))
        ]
        if total > MOST_LISTED:
            places.append(f"and {total - MOST_LISTED:,} more")
        subject = f"{total:,} cells were set aside as gaps"
        if total == 1:
            subject = "1 cell was set aside as a gap"
        return f"{subject}, being isolated and far from all others: {'; '.join(places)}."


NOTHING_SET_ASIDE = SetAside(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))


class Range(NamedTuple):
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray, tail: float = TAIL) -> "Range":
        """Of the observed values in each row. It never leaves out more than a quarter at an end."""
        ordered = np.sort(lines, axis=1)
        last = np.maximum((~np.isnan(lines)).sum(axis=1) - 1, 0)
        trimmed = np.maximum(np.ceil(tail * last), LEAST_TRIMMED)
        trimmed = np.minimum(trimmed, QUARTILE * last).astype(int)
        return cls(*ordered[np.arange(len(lines)), [trimmed, last // 2, last - trimmed]])

    @property
    def width(self) -> np.ndarray:
        return self.high - self.low


@dataclass(frozen=True)
class Screen(Step):
    """The range of a panel's values. `robust` looks for lesser faults too."""

    low: float
    high: float
    robust: bool

    @classmethod
    def of(cls, values: Any, weights: np.ndarray, robust: bool) -> "Screen":
        found = Range.of(sample_of(values, weights, SAMPLED_CELLS).reshape(1, -1))
        return cls(found.low.item(), found.high.item(), robust)

    def apply(self, panel: Panel, context: Context) -> Panel:
        faults, _ = self.scan(panel.values, np.ones(len(panel.curves)))
        return faults.removed_from(panel)

    def for_fold(self, panel: Panel, context: Context) -> Step:
        """A fold has the gaps of the whole panel, whose events a few curves could not show."""
        return Step()

    def scan(self, values: Any, weights: np.ndarray) -> tuple[SetAside, bool]:
        """The faulty cells, and whether any cell may be far out."""
        tally = Rows(values).reduce(self._scan_chunk)
        found = SetAside(*tally.per_row)
        counted = found.only(weights[found.rows] > 0)
        is_event = _events(counted, int(np.count_nonzero(weights)), values.shape[1])
        [far_out_chunks] = tally.sums
        return found.only(~is_event[found.columns]), bool(far_out_chunks)

    @property
    def _width(self) -> float:
        return self.high - self.low

    def _beyond_fences(self, values: Any) -> Any:
        reach = FENCE * self._width
        return (values < self.low - reach) | (values > self.high + reach)

    def _scan_chunk(self, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
        lines = np.arange(len(chunk))
        if not self.robust:  # only a cell beyond the fences can be a fault, and few chunks have one
            extremes = np.fmin.reduce(chunk, axis=None), np.fmax.reduce(chunk, axis=None)
            if not any(map(self._beyond_fences, extremes)):
                return Tally((np.array(0),), NOTHING_SET_ASIDE)
            lines = np.flatnonzero(self._beyond_fences(chunk).any(axis=1))
        found = self._faults_in(fetch(chunk, lines))
        return Tally((np.array(1),), found._replace(rows=first + lines[found.rows]))

    def _faults_in(self, curves: np.ndarray) -> SetAside:
        medians, widths = self._medians_and_widths(curves)
        if self.robust:
            least_height = FAULTY * np.minimum(widths, self._width)
        else:
            least_height = GROSS * widths
        rows, columns = np.nonzero(np.abs(curves - medians[:, None]) > least_height[:, None])
        values = curves[rows, columns]
        neighbours = _neighbours(curves, rows, columns)
        faulty = gross = self._are_gross(values, neighbours, medians[rows], widths[rows])
        if self.robust:
            varies = widths[rows] > 0
            faulty = gross | (varies & _are_jumps(curves, rows, values, neighbours))
        reasons = np.where(gross, GROSS_VALUE, ISOLATED_JUMP)
        return SetAside(rows, columns, values, reasons).only(faulty)

    def _medians_and_widths(self, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each curve's range. A curve with very few values is measured against the panel."""
        own = Range.of(curves)
        too_few = (~np.isnan(curves)).sum(axis=1) < LEAST_VALUES
        medians = np.where(too_few, (self.low + self.high) / 2, own.median)
        widths = np.where(too_few, FENCE * self._width / GROSS, own.width)
        if self.robust:
            from_quartiles = RANGE_IN_QUARTILES * Range.of(curves, QUARTILE).width
            widths = np.minimum(widths, from_quartiles + LEAST_RANGE_KEPT * widths)
        return medians, widths

    def _are_gross(
        self, values: np.ndarray, neighbours: np.ndarray, medians: np.ndarray, widths: np.ndarray
    ) -> np.ndarray:
        heights = np.abs(values - medians)
        far_in_panel = self._beyond_fences(values) & (self._width > 0)
        far_in_curve = heights > GROSS * widths

        adjacent = _adjacent(neighbours)
        ordinary_height = np.maximum(ORDINARY * np.minimum(widths, self._width), heights / DWARFED)
        is_raised = np.abs(adjacent - medians[:, None]) > ordinary_height[:, None]
        # A neighbour that holds the very same value is the same fault, and no sign of a real peak.
        is_repeat = adjacent == values[:, None]
        isolated = (~is_raised | is_repeat).all(axis=1)
        return far_in_panel & far_in_curve & isolated


def _events(found: SetAside, n_curves: int, n_times: int) -> np.ndarray:
    """For each time, whether so many curves are far out at once that something really happened."""
    counts = np.bincount(found.columns, minlength=n_times)
    by_chance = ABOVE_CHANCE * (len(found.columns) - counts) / n_times
    many = counts >= max(LEAST_IN_EVENT, COMMON * n_curves) + by_chance
    lowest = np.full(n_times, np.inf)
    highest = np.full(n_times, -np.inf)
    np.minimum.at(lowest, found.columns, found.values)
    np.maximum.at(highest, found.columns, found.values)
    # Curves that all show the very same far value show a code, not an event.
    return many & (highest > lowest)


def _neighbours(curves: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The REACH cells on each side, with NaN beyond the ends."""
    offsets = np.delete(np.arange(-REACH, REACH + 1), REACH)
    places = columns[:, None] + offsets
    inside = (places >= 0) & (places < curves.shape[1])
    return np.where(inside, curves[rows[:, None], np.where(inside, places, 0)], np.nan)


def _adjacent(neighbours: np.ndarray) -> np.ndarray:
    return neighbours[:, REACH - 1 : REACH + 1]


def _are_jumps(
    curves: np.ndarray, rows: np.ndarray, values: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """Whether each value is far from most of its neighbours, with none of them on the way there."""
    if curves.shape[1] < 2:
        return np.zeros(len(rows), bool)
    # Their quartiles and not their median, from which the first value of a new level is far too.
    low, _, high = Range.of(neighbours, QUARTILE)
    usual_steps = Range.of(np.abs(np.diff(curves, axis=1))).median
    is_far = np.abs(values - values.clip(low, high)) > JUMP * usual_steps[rows]

    foot = np.where(values > high, low, high)[:, None]
    with np.errstate(all="ignore"):
        lifts = (_adjacent(neighbours) - foot) / (values[:, None] - foot)
    on_a_slope = ((lifts > SHOULDER) & (lifts < 1 - SHOULDER)).any(axis=1)
    on_a_plateau = (lifts > SHOULDER).all(axis=1)
    return is_far & ~on_a_slope & ~on_a_plateau
