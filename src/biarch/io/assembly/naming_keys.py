"""Which of a table's keys name its curves."""

import re
from typing import NamedTuple

from biarch.io.assembly.where import are_one_to_one, find_key, split_names
from biarch.io.layout import headings
from biarch.io.layout.codes import count_distinct
from biarch.io.layout.records import Key, Records
from biarch.panel.time_parsing import time_kind

_CODE = re.compile(r"[A-Z0-9_.-]+")
_SAMPLE_VALUES = 20  # of a key, from which it is taken for dates without parsing them all


class _Merit(NamedTuple):
    """How well a key would name the curves. Each field counts only where those above it tie."""

    is_not_aside: bool  # neither a unit nor a breakdown of places, such as sex
    is_not_incidental: bool  # neither a covariate nor an id of each record
    suffices: bool  # it alone tells the curves apart
    is_place: bool
    is_named: bool  # its heading is that of a place or an identifier
    is_complete: bool
    is_worded: bool
    n_distinct: int  # 0 if it suffices, so that the first such key wins


def can_name_curves(key: Key) -> bool:
    return key.role != "alias" and not key.is_remark


def asked_keys(keys: list[Key], label: str) -> list[Key]:
    """The keys that `label` lists, each by its name or by its number from 1."""
    known = [key.name for key in keys]
    asked = []
    for name in split_names(label, known):
        is_position = name.isdecimal() and 1 <= int(name) <= len(keys)
        if is_position and name not in known:
            asked.append(keys[int(name) - 1])
        else:
            asked.append(find_key(keys, name))
    return asked


def guess_key(records: Records, varying: list[Key]) -> Key | None:
    """The key that names the curves: a place or an identifier if any, or else the most varied."""
    # Beside names, dates are those of a release or a revision.
    has_names = any(not _is_dated(key) and not key.is_numeric() for key in varying)
    if has_names:
        varying = [key for key in varying if not _is_dated(key)]
    if not varying:
        return _constant_key(records)
    if len(varying) == 1:
        return varying[0]

    has_place = any(key.is_place for key in varying)
    best = max(varying, key=lambda key: _merit(key, records, has_place))
    # The same curves may have codes in another column, which make shorter labels.
    twins = [key for key in varying if are_one_to_one(best, key)]
    coded = [key for key in twins if _is_coded(key) and not key.is_measure]
    return min([best, *coded], key=_total_length)


def _constant_key(records: Records) -> Key | None:
    """Where no key varies, the one whose value best names the only curve."""
    filled = [key for key in records.keys if can_name_curves(key) and key.text_of(0)]
    # A date or a single letter, such as a status flag, is a last resort.
    telling = [key for key in filled if not _is_dated(key) and len(key.text_of(0)) > 1]
    candidates = telling or filled
    named = [key for key in candidates if key.role == "title" or _is_named(key)]

    has_several_curves = records.time_codes is None and len(records.values) > 1
    if has_several_curves:
        return next(iter(named), None)
    if named:
        return max(named, key=_is_coded)
    if records.value_heading:  # a better name than a unit
        candidates = [key for key in candidates if not key.is_measure]
    return next(reversed(candidates), None)


def _merit(key: Key, records: Records, has_place: bool) -> _Merit:
    n_records = len(records.values)
    n_distinct = count_distinct(key.codes)
    is_named = _is_named(key)
    is_numeric = key.is_numeric()

    breaks_down_places = has_place and headings.names_breakdown(key.name)
    # In a long table, such a key would make a curve of each value.
    is_record_id = records.time_codes is not None and n_distinct == n_records
    separates_records = count_distinct(records.cells(key.codes)) == n_records
    # Beside a place, a key with an unknown heading may do so by chance.
    suffices = separates_records and (is_named or not has_place)
    is_aside = key.is_measure or breaks_down_places
    is_incidental = not is_named and (is_numeric or is_record_id)
    return _Merit(
        is_not_aside=not is_aside,
        is_not_incidental=not is_incidental,
        suffices=suffices,
        is_place=key.is_place,
        is_named=is_named,
        is_complete="" not in key.present(),
        is_worded=not is_numeric,
        n_distinct=0 if suffices else n_distinct,
    )


def _is_named(key: Key) -> bool:
    return key.is_place or headings.names_curve(key.name)


def _is_dated(key: Key) -> bool:
    sample = [value for value in key.values[:_SAMPLE_VALUES] if value]
    return all(time_kind(value) == "D" for value in sample) and any(key.values)


def _is_coded(key: Key) -> bool:
    """Whether the key holds codes such as AT or EU27_2020, which are better labels than names."""
    return not key.is_numeric() and all(map(_CODE.fullmatch, key.present()))


def _total_length(key: Key) -> int:
    return sum(map(len, key.present()))
