"""Which regimes and episodes began, ended or were redated between two fits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.dates import Dates
from biarch.analysis.regimes import Regimes
from biarch.model.result import Result
from biarch.panel.matching import times_like
from biarch.panel.times import elapsed, format_times

COLUMNS = ["what", "kind", "change", "start", "end", "old_start", "old_end"]


class _Stretch(NamedTuple):
    kind: str
    start: float
    end: float
    texts: tuple[str, str]

    def overlap(self, other: "_Stretch") -> float:
        """Below 0 if they share no time."""
        return min(self.end, other.end) - max(self.start, other.start)


class _Change(NamedTuple):
    name: str
    subject: _Stretch  # as it is now or, if it is gone, as it was
    texts: tuple[str | None, ...]  # its start and end now, and then before


def redated(old: Result, new: Result, before: Dates, after: Dates) -> pd.DataFrame:
    """A row for each change, by time."""
    if old.arrays.positions is None or new.arrays.positions is None:
        return pd.DataFrame(columns=COLUMNS)
    old_at = elapsed(old.times)
    new_at = elapsed(times_like(new.times, old.times))
    episodes = _episodes(before.episodes, old, old_at), _episodes(after.episodes, new, new_at)
    found = [("episode", change) for change in _changes(*episodes, old_at, new_at)]
    regimes = _regimes(before.regimes, old, old_at), _regimes(after.regimes, new, new_at)
    if max(map(len, regimes)) > 1:  # a lone regime is only the whole period
        found += [("regime", change) for change in _changes(*regimes, old_at, new_at)]
    found.sort(key=lambda each: each[1].subject.end)
    rows = [(what, change.subject.kind, change.name, *change.texts) for what, change in found]
    return pd.DataFrame(rows, columns=COLUMNS)


def _episodes(table: pd.DataFrame | None, result: Result, at: np.ndarray) -> list[_Stretch]:
    if table is None:
        return []
    kinds = [
        f"{row['kind']} {row.get('indicator', '')}".strip() for row in table.to_dict("records")
    ]
    starts, ends = (result.times.get_indexer_for(table[name]) for name in ("start", "end"))
    return _stretches(kinds, starts, ends, result, at)


def _regimes(found: Regimes | None, result: Result, at: np.ndarray) -> list[_Stretch]:
    """They are all of one kind, since a regime may gain or lose its name and stay the same."""
    if found is None or not result.c:
        return []
    starts = found.bounds[:-1]
    return _stretches([""] * len(starts), starts, found.bounds[1:] - 1, result, at)


def _stretches(
    kinds: list[str], starts: np.ndarray, ends: np.ndarray, result: Result, at: np.ndarray
) -> list[_Stretch]:
    texts = format_times(result.times)
    return [
        _Stretch(kind, at[start], at[end], (texts[start], texts[end]))
        for kind, start, end in zip(kinds, starts, ends, strict=True)
    ]


def _changes(
    earlier: list[_Stretch], later: list[_Stretch], old_at: np.ndarray, new_at: np.ndarray
) -> Iterator[_Change]:
    """Each later stretch continues the earlier one of its kind that it overlaps most.

    Only the times that both fits have are compared, so a stretch that goes on has not changed.
    """
    old_end = old_at[-1]
    common = _Stretch("", max(old_at[0], new_at[0]), min(old_end, new_at[-1]), ("", ""))

    def is_comparable(stretch: _Stretch) -> bool:
        return stretch.end >= common.start and stretch.start <= common.end

    unmatched = list(filter(is_comparable, earlier))
    for now in later:
        candidates = [was for was in unmatched if was.kind == now.kind and was.overlap(now) >= 0]
        if not candidates:
            if now.end > old_end and now.start > new_at[0]:
                yield _Change("began", now, (*now.texts, None, None))
            elif is_comparable(now):
                yield _Change("appeared", now, (*now.texts, None, None))
            continue
        was = max(candidates, key=now.overlap)
        unmatched.remove(was)
        same_start = max(was.start, common.start) == max(now.start, common.start)
        same_end = min(was.end, common.end) == min(now.end, common.end)
        was_running = was.end == old_end < new_at[-1]
        if same_start and was_running and now.end < new_at[-1]:
            yield _Change("ended", now, (*now.texts, *was.texts))
        elif not (same_start and same_end):
            yield _Change("redated", now, (*now.texts, *was.texts))
    for was in unmatched:
        yield _Change("gone", was, (None, None, *was.texts))
