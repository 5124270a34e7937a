"""The first step: cells that cannot be data become gaps. It judges the values as they are given."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.panel.labelled import Panel
from biarch.panel.matching import places_among_texts
from biarch.panel.times import format_times
from biarch.parallel.blocks import Rows, Tally, first_cell
from biarch.parallel.matrices import ALL, SparseMatrix, sample_of
from biarch.prepare.plausible import Plausible
from biarch.prepare.set_aside import CODE, GROSS_VALUE, NOTHING_SET_ASIDE, SetAside
from biarch.prepare.steps import Context, Step

SAMPLED_CELLS = 100_000  # enough to settle a range, and quick to sort
MOST_JUDGED_APART = 1000  # columns of a table. A wider one holds like values, such as counts.
MOST_NAMED = 5  # far values in a note
MOST_LONE = 5  # cells of a panel. In one column of a table, two are a group already.


class Screened(NamedTuple):
    screen: "Screen"
    faults: SetAside
    far: list[str]  # real values that stand alone, in words
    any_far_out: bool  # whether a sample of the cells could miss some that matter


@dataclass(frozen=True)
class Screen(Step):
    """One rule for all cells or, in a table, one for each of the `columns`."""

    rules: tuple[Plausible, ...]
    columns: tuple[str, ...] = ()

    def apply(self, panel: Panel, context: Context) -> Panel:
        screen = self._for(panel)
        return screen.faults_among(screen.doubtful(panel.values)).removed_from(panel)

    def _for(self, panel: Panel) -> "Screen":
        """In the panel's own order. Nothing is known of a new column."""
        if not self.columns:
            return self
        texts = tuple(format_times(panel.times))
        rules = (*self.rules, Plausible())
        return Screen(
            tuple(rules[place] for place in places_among_texts(texts, self.columns)), texts
        )

    def doubtful(self, values: Any) -> SetAside:
        """In one pass, the few cells that lie apart or may be codes."""
        lows, highs = np.array([rule.fences for rule in self.rules]).T
        inner_codes = np.unique(np.concatenate([rule.inner_codes for rule in self.rules]))
        return SetAside(*Rows(values).reduce(partial(_chunk, lows, highs, inner_codes)).per_row)

    def faults_among(self, doubtful: SetAside) -> SetAside:
        is_code = np.zeros(len(doubtful.rows), bool)
        is_absurd = is_code.copy()
        for rule, own in zip(self.rules, self.owners(doubtful), strict=True):
            is_code[own] = np.isin(doubtful.values[own], rule.codes)
            is_absurd[own] = rule.is_absurd(doubtful.values[own])
        found = doubtful._replace(reasons=np.where(is_code, CODE, GROSS_VALUE))
        return found.only(is_code | is_absurd)

    def owners(self, cells: SetAside) -> list[np.ndarray]:
        """For each rule, the positions of the cells that it judges."""
        if not self.columns:
            return [np.arange(len(cells.rows))]
        order = np.argsort(cells.columns, kind="stable")
        return np.split(order, np.searchsorted(cells.columns[order], range(1, len(self.rules))))


def screened(panel: Panel, weights: np.ndarray) -> Screened:
    """The rules are drafted on a sample, and settled with all the cells that it leaves in doubt."""
    sample = sample_of(panel.values, weights, SAMPLED_CELLS)
    is_narrow_table = panel.positions is None and len(panel.times) <= MOST_JUDGED_APART
    by_column = is_narrow_table and not isinstance(panel.values, SparseMatrix)
    samples = list(sample.T) if by_column else [sample.ravel()]
    columns = tuple(format_times(panel.times)) if by_column else ()
    most_lone = 1 if panel.positions is None else MOST_LONE

    draft = Screen(tuple(Plausible.of(cells, most_lone) for cells in samples), columns)
    doubtful = draft.doubtful(panel.values)
    counted = doubtful.only(weights[doubtful.rows] > 0)
    is_partial = sample.size < np.count_nonzero(weights) * len(panel.times)
    screen = draft
    if is_partial and len(counted.rows):
        each = zip(draft.rules, samples, draft.owners(counted), strict=True)
        samples = [_with_doubtful(rule, cells, counted.values[own]) for rule, cells, own in each]
        screen = Screen(tuple(Plausible.of(cells, most_lone) for cells in samples), columns)
    if not by_column and _are_related(screen.faults_among(counted)):
        screen = Screen((Plausible.of(samples[0], most_lone=0),))

    faults = screen.faults_among(doubtful)
    far = _far_but_kept(panel, screen, samples)
    return Screened(screen, faults, far, any_far_out=len(doubtful.rows) > len(faults.rows))


def _with_doubtful(rule: Plausible, sample: np.ndarray, doubtful: np.ndarray) -> np.ndarray:
    """The sample, in which all the cells that this rule doubts take the place of those sampled.

    A cell that only another column's rule doubts stays out, or it would seem to make a heap.
    """
    return np.append(sample[~rule.doubts(sample)], doubtful[rule.doubts(doubtful)])


def _are_related(faults: SetAside) -> bool:
    """Far values in one curve, or at one time, are not lone: something may well have happened."""
    lone = faults.only(faults.reasons == GROSS_VALUE)
    return min(len(set(lone.rows)), len(set(lone.columns))) < len(lone.rows)


def _far_but_kept(panel: Panel, screen: Screen, samples: list[np.ndarray]) -> list[str]:
    """Each real value that lies further from all the others than those do from each other."""
    found: list[str] = []
    for place, (rule, cells) in enumerate(zip(screen.rules, samples, strict=True)):
        if not rule.has_tails:
            continue
        real = cells[~(np.isnan(cells) | np.isin(cells, rule.codes) | rule.is_absurd(cells))]
        ends = [0, 1, -2, -1]
        lowest, second_lowest, second_highest, highest = np.partition(real, ends)[ends]
        columns = slice(place, place + 1) if screen.columns else ALL
        for value, nearest in ((lowest, second_lowest), (highest, second_highest)):
            if abs(value - nearest) > (highest - lowest) / 2 and len(found) < MOST_NAMED:
                found.append(_named(panel.with_columns(columns), value, nearest))
    return found


def _named(panel: Panel, value: float, nearest: float) -> str:
    cell = first_cell(panel.values, partial(np.equal, value))
    assert cell is not None
    row, column = cell
    [curve] = format_times(panel.curves[[row]])
    time = format_times(panel.times)[column]
    return f"{curve} at {time} ({value:.6g}, where the next is {nearest:.6g})"


def _chunk(
    lows: np.ndarray,
    highs: np.ndarray,
    codes: np.ndarray,
    chunk: np.ndarray,
    _: np.ndarray,
    first: int,
) -> Tally:
    axis = 0 if len(lows) > 1 else None
    least = np.fmin.reduce(chunk, axis=axis)
    most = np.fmax.reduce(chunk, axis=axis)
    possible = [code for code in codes if np.any((least <= code) & (code <= most))]
    if not (possible or np.any(least < lows) or np.any(most > highs)):
        return Tally(per_row=NOTHING_SET_ASIDE)
    is_doubtful = (chunk < lows) | (chunk > highs)
    for code in possible:
        is_doubtful |= chunk == code
    return Tally(per_row=SetAside.of(chunk, is_doubtful, GROSS_VALUE, first))
