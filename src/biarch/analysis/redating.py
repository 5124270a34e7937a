"""Which spells and episodes began, ended or were redated between two fits."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.dates import Dates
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


def redated(
    old: Result, new: Result, before: Dates, after: Dates, renamed: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each change, by time. `renamed` gives the old time archetypes their new names."""
    if old.arrays.positions is None or new.arrays.positions is None:
        return pd.DataFrame(columns=COLUMNS)
    old_at = elapsed(old.times)
    new_at = elapsed(times_like(new.times, old.times))
    tables = {
        "spell": (before.spells, after.spells),
        # All of them, since a summary leaves out those that happen to peak within another.
        "episode": (before.all_episodes, after.all_episodes),
    }
    found = []
    for what, (old_table, new_table) in tables.items():
        earlier = _stretches(old_table, old, old_at, renamed)
        later = _stretches(new_table, new, new_at, {})
        found += [(what, change) for change in _changes(earlier, later, old_at, new_at)]
    found.sort(key=lambda each: each[1].subject.end)
    rows = [(what, change.subject.kind, change.name, *change.texts) for what, change in found]
    return pd.DataFrame(rows, columns=COLUMNS)


def _stretches(
    table: pd.DataFrame | None, result: Result, at: np.ndarray, renamed: Mapping[str, str]
) -> list[_Stretch]:
    if table is None:
        return []
    texts = format_times(result.times)
    stretches = []
    for row in table.rename(columns={"archetype": "kind"}).to_dict("records"):
        start = result.times.get_loc(row["start"])
        end = result.times.get_loc(row["end"])
        kind = f"{renamed.get(row['kind'], row['kind'])} {row.get('indicator', '')}".strip()
        stretches.append(_Stretch(kind, at[start], at[end], (texts[start], texts[end])))
    return stretches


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
