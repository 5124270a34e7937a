"""Which records make up which curve, and what each curve is called."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.assembly.pooling import refuse_pooling
from biarch.io.assembly.where import find_key, split_names
from biarch.io.layout import headings
from biarch.io.layout.codes import combine, count_distinct, determines
from biarch.io.layout.records import Key, Records
from biarch.io.overrides import Options
from biarch.panel.time_parsing import time_kind

_LONG_LABEL = 30


@dataclass(frozen=True)
class Curves:
    codes: np.ndarray  # the curve of each record
    labels: list[str]
    aliases: list[list[str]]  # lists of other names, each in the order of the labels


def name_curves(records: Records, times: pd.Index, filtered: set[str], options: Options) -> Curves:
    """Group the records into curves. Records that would share a cell are an error, never an average."""
    valued = records.where(records.valued)
    if options.label == "none":
        if records.time_codes is not None:
            raise InputError(
                f"A long table needs a column that names the curves, so {option('label', 'none')} cannot be used."
            )
        return _numbered(records, None)
    varying = [
        key for key in valued.keys if key.role != "alias" and not key.is_remark and _varies(key)
    ]
    if options.label is not None:
        known = [key.name for key in valued.keys]
        chosen = [_label_key(valued.keys, name) for name in split_names(options.label, known)]
    else:
        chosen = _guess_keys(valued, varying)
    if not chosen:
        if records.time_codes is None:
            return _numbered(records, None)
        refuse_pooling(valued, np.zeros(len(valued.values), dtype=int), [], [], times, options)
        return Curves(np.zeros(len(records.values), dtype=int), [records.value_heading or "1"], [])
    # Several values asked for by `where` become curves of their own.
    for key in varying:
        if key.name in filtered and not determines(_joint(chosen), key.codes):
            chosen.append(key)
    codes = _joint(chosen)
    positions = [next(i for i, key in enumerate(valued.keys) if key is pick) for pick in chosen]
    is_matrix = not records.has_times or not records.has_header
    if is_matrix and options.label is None and count_distinct(codes) < len(codes):
        return _numbered(
            records, records.keys[positions[0]]
        )  # classes of a data matrix, such as species
    refuse_pooling(
        valued, codes, chosen, [key for key in varying if key.name not in filtered], times, options
    )
    return _curves(records, [records.keys[position] for position in positions], options)


def _varies(key: Key) -> bool:
    return bool(key.codes.min() != key.codes.max())


def _label_key(keys: list[Key], name: str) -> Key:
    by_number = (
        name.isdecimal() and 1 <= int(name) <= len(keys) and all(key.name != name for key in keys)
    )
    return keys[int(name) - 1] if by_number else find_key(keys, name)


def _numbered(records: Records, classes: Key | None) -> Curves:
    rows = np.arange(len(records.values))
    prefixes = (
        [""] * len(rows) if classes is None else [classes.values[code] for code in classes.codes]
    )
    return Curves(rows, [f"{prefix} {row + 1}".strip() for row, prefix in enumerate(prefixes)], [])


def _joint(keys: list[Key]) -> np.ndarray:
    codes = keys[0].codes
    for key in keys[1:]:
        codes = pd.factorize(combine(codes, key.codes))[0]
    return codes


def _guess_keys(records: Records, varying: list[Key]) -> list[Key]:
    """The key that names the curves: a place or an identifier if there is one, else the most varied."""
    # Beside names, dates are those of a release or a revision.
    if any(not _is_dated(key) and not key.is_numeric() for key in varying):
        varying = [key for key in varying if not _is_dated(key)]
    if not varying:
        filled = [
            key
            for key in records.keys
            if key.role != "alias" and not key.is_remark and key.values[key.codes[0]]
        ]
        filled = [
            key for key in filled if not _is_dated(key) and len(key.values[key.codes[0]]) > 1
        ] or filled
        named = [
            key
            for key in filled
            if key.is_place or key.role == "title" or headings.names_curve(key.name)
        ]
        if records.time_codes is None and len(records.values) > 1:
            return named[:1]
        return (
            sorted(named, key=_is_coded, reverse=True)[:1]
            or [key for key in filled if not key.is_measure or not records.value_heading][-1:]
        )
    if len(varying) == 1:
        return varying
    count = len(records.values)
    has_place = any(key.is_place for key in varying)

    def merit(key: Key) -> tuple[int, ...]:
        distinct, place = count_distinct(key.codes), key.is_place
        named = place or headings.names_curve(key.name)
        aside = key.is_measure or (has_place and headings.names_breakdown(key.name))
        incidental = not named and (
            key.is_numeric() or (records.time_codes is not None and distinct == count)
        )
        complete = "" not in key.present()
        suffices = count_distinct(records.cells(key.codes)) == count and (named or not has_place)
        worded = not key.is_numeric()
        return (
            not aside,
            not incidental,
            suffices,
            place,
            named,
            complete,
            worded,
            0 if suffices else distinct,
        )

    best = max(varying, key=merit)
    twins = [
        key
        for key in varying
        if determines(best.codes, key.codes) and determines(key.codes, best.codes)
    ]
    coded = [key for key in twins if _is_coded(key) and not key.is_measure]
    return [min([best, *coded], key=lambda key: sum(map(len, key.present())))]


def _is_dated(key: Key) -> bool:
    return all(time_kind(value) == "D" for value in key.values[:20] if value) and any(key.values)


def _is_coded(key: Key) -> bool:
    """Whether the key holds codes such as AT or EU27_2020, which make better labels than long names."""
    return not key.is_numeric() and all(
        re.fullmatch(r"[A-Z0-9_.-]+", value) for value in key.present()
    )


def _curves(records: Records, chosen: list[Key], options: Options) -> Curves:
    codes, valued = _joint(chosen), records.valued
    highest = np.maximum.accumulate(codes)
    if (
        codes[0] or count_distinct(highest) <= highest[-1]
    ):  # curves are numbered as they first appear
        codes = pd.factorize(codes)[0]
        highest = np.maximum.accumulate(codes)
    # A record of each curve, with a value if possible.
    example = np.searchsorted(highest, np.arange(highest[-1] + 1, dtype=highest.dtype))
    if len(records.keys) > len(chosen):
        example[codes[valued]] = np.flatnonzero(valued)

    def texts(key: Key) -> list[str]:
        return [key.values[code] for code in key.codes[example].tolist()]

    labels = texts(chosen[0])
    for key in chosen[1:]:
        labels = [f"{label} {text}".strip() for label, text in zip(labels, texts(key), strict=True)]
    if "" in labels and (unnamed := valued & (codes == labels.index(""))).any():
        record = int(unnamed.argmax())
        raise InputError(
            f"The curve has no name in {records.place(record)}. Name it, or choose {option('label')}."
        )
    if len(set(labels)) < len(labels):
        labels = [" | ".join(parts) for parts in zip(*map(texts, chosen), strict=True)]
    others = [
        key
        for key in records.keys
        if len(key.values) > 1 and all(key is not pick for pick in chosen)
    ]
    aliases = [texts(key) for key in others if determines(codes[valued], key.codes[valued])]
    short = labels if options.label else _shorten(labels)
    return Curves(codes, short, aliases if short is labels else [labels, *aliases])


def _shorten(labels: list[str]) -> list[str]:
    """The codes in "AT: Austria", or long titles without the words that they all begin and end with."""
    if all(re.match(r"[A-Z0-9_]+: ", label) for label in labels):
        codes = [label.partition(":")[0] for label in labels]
        if len(set(codes)) == len(codes):
            return codes
    if len(labels) < 2 or min(map(len, labels)) < _LONG_LABEL:
        return labels
    words = [re.findall(r"\w+|\W", label) for label in labels]
    head = _shared_start(words)
    tail = _shared_start([parts[head:][::-1] for parts in words])
    short = ["".join(parts[head : len(parts) - tail]).strip(" ,;:-–/|") for parts in words]
    return short if all(short) and len(set(short)) == len(short) else labels


def _shared_start(lists: list[list[str]]) -> int:
    differing = (
        index for index, words in enumerate(zip(*lists, strict=False)) if len(set(words)) > 1
    )
    return next(differing, min(map(len, lists)))
