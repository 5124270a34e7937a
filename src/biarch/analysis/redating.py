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


def redated(
    old: Result, new: Result, before: Dates, after: Dates, renamed: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each change, in the order of time. `renamed` gives the old time archetypes their new names."""
    changes = []
    if old.arrays.positions is not None and new.arrays.positions is not None:
        old_at, new_at = elapsed(old.times), elapsed(times_like(new.times, old.times))
        # All the episodes, since a summary leaves out those that happen to peak within another.
        pairs = {
            "spell": (before.spells, after.spells),
            "episode": (before.all_episodes, after.all_episodes),
        }
        for what, (first, second) in pairs.items():
            earlier, later = (
                _stretches(first, old, old_at, renamed),
                _stretches(second, new, new_at, {}),
            )
            for change, was, now in _changes(earlier, later, old_at, new_at):
                either = now or was
                assert either is not None
                texts = [
                    text for each in (now, was) for text in (each.texts if each else (None, None))
                ]
                changes.append((either.end, (what, either.kind, change, *texts)))
    return pd.DataFrame(
        [row for _, row in sorted(changes, key=lambda pair: pair[0])], columns=COLUMNS
    )


def _stretches(
    table: pd.DataFrame | None, result: Result, at: np.ndarray, renamed: Mapping[str, str]
) -> list[_Stretch]:
    if table is None:
        return []
    texts, kinds = format_times(result.times), table["kind" if "kind" in table else "archetype"]
    starts, ends = (result.times.get_indexer(table[side]) for side in ("start", "end"))
    return [
        _Stretch(
            f"{renamed.get(kind, kind)} {whose}".strip(),
            at[start],
            at[end],
            (texts[start], texts[end]),
        )
        for kind, whose, start, end in zip(
            kinds, table.get("indicator", [""] * len(table)), starts, ends, strict=True
        )
    ]


def _changes(
    earlier: list[_Stretch], later: list[_Stretch], old_at: np.ndarray, new_at: np.ndarray
) -> Iterator[tuple[str, _Stretch | None, _Stretch | None]]:
    """Each later stretch continues the earlier one of its kind that it overlaps most.

    Only the times that both fits have are compared, so a stretch that simply goes on has not changed.
    """
    first, last = max(old_at[0], new_at[0]), min(old_at[-1], new_at[-1])
    left = [was for was in earlier if was.end >= first and was.start <= last]
    for now in later:
        overlaps = {
            was: min(was.end, now.end) - max(was.start, now.start)
            for was in left
            if was.kind == now.kind
        }
        if not overlaps or max(overlaps.values()) < 0:
            is_recent = now.end > old_at[-1] and now.start > new_at[0]
            if is_recent or (now.end >= first and now.start <= last):
                yield "began" if is_recent else "appeared", None, now
            continue
        left.remove(was := max(overlaps, key=overlaps.__getitem__))
        same_start = max(was.start, first) == max(now.start, first)
        if same_start and was.end == old_at[-1] < new_at[-1] and now.end < new_at[-1]:
            yield "ended", was, now
        elif not same_start or min(was.end, last) != min(now.end, last):
            yield "redated", was, now
    yield from (("gone", was, None) for was in left)
