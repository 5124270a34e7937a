"""Which records make up which curve, and what each curve is called."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.assembly.where import find_key, mixture_error, split_names
from biarch.io.layout import headings
from biarch.io.layout.numbers import is_number
from biarch.io.layout.records import Key, Records, combine, count_distinct, determines
from biarch.io.options import Options
from biarch.panel.times import format_times

_LONG_LABEL = 30


@dataclass(frozen=True)
class Curves:
    codes: np.ndarray  # the curve of each record
    labels: list[str]
    aliases: list[list[str]]  # lists of other names, each in the order of the labels


def name_curves(records: Records, times: pd.Index, filtered: set[str], options: Options) -> Curves:
    """Group the records into curves. Records that would share a cell are an error, never an average."""
    valued = records.where(records.valued())
    if options.label == "none":
        if records.time_codes is not None:
            raise InputError(
                f"A long table needs a column that names the curves, so {option('label', 'none')} cannot be used."
            )
        return _numbered(records, None)
    varying = [key for key in valued.keys if not key.only_alias and count_distinct(key.codes) > 1]
    varying = [key for key in varying if not headings.names_remark(key.name)]
    if options.label is not None:
        known = [key.name for key in valued.keys]
        chosen = [_label_key(valued.keys, name) for name in split_names(options.label, known)]
    else:
        chosen = _guess_keys(valued, varying)
    if not chosen:
        if records.time_codes is None:
            return _numbered(records, None)
        _check_duplicates(valued, np.zeros(len(valued.values), dtype=int), [], varying, times, options)
        return Curves(np.zeros(len(records.values), dtype=int), ["1"], [])
    # Several values asked for by `where` become curves of their own.
    for key in varying:
        if key.name in filtered and not determines(_joint(chosen), key.codes):
            chosen.append(key)
    codes = _joint(chosen)
    positions = [next(i for i, key in enumerate(valued.keys) if key is pick) for pick in chosen]
    if not records.has_times and options.label is None and count_distinct(codes) < len(codes):
        return _numbered(records, records.keys[positions[0]])  # classes of a data matrix, such as species
    _check_mixture(valued, codes, chosen, varying, filtered, options)
    _check_duplicates(valued, codes, chosen, varying, times, options)
    return _curves(records, [records.keys[position] for position in positions], options)


def _label_key(keys: list[Key], name: str) -> Key:
    by_number = name.isdecimal() and 1 <= int(name) <= len(keys) and all(key.name != name for key in keys)
    return keys[int(name) - 1] if by_number else find_key(keys, name)


def _numbered(records: Records, classes: Key | None) -> Curves:
    rows = np.arange(len(records.values))
    prefixes = [""] * len(rows) if classes is None else [classes.values[code] for code in classes.codes]
    return Curves(rows, [f"{prefix} {row + 1}".strip() for row, prefix in enumerate(prefixes)], [])


def _joint(keys: list[Key]) -> np.ndarray:
    codes = keys[0].codes
    for key in keys[1:]:
        codes = pd.factorize(combine(codes, key.codes))[0]
    return codes


def _cells(records: Records, codes: np.ndarray) -> np.ndarray:
    return codes if records.time_codes is None else combine(codes, records.time_codes)


def _is_numeric(key: Key) -> bool:
    return all(is_number(value) for value in key.present()[:20] if value)


def _guess_keys(records: Records, varying: list[Key]) -> list[Key]:
    """The key that names the curves: a place or an identifier if there is one, else the most varied."""
    if not varying:
        filled = [key for key in records.keys if not key.only_alias and key.values[key.codes[0]]]
        named = [key for key in filled if headings.names_place(key.name) or headings.names_curve(key.name)]
        if records.time_codes is None and len(records.values) > 1:
            return named[:1]
        return sorted(named, key=_is_coded, reverse=True)[:1] or filled[-1:]
    if len(varying) == 1:
        return varying
    count = len(records.values)
    has_place = any(headings.names_place(key.name) for key in varying)

    def merit(key: Key) -> tuple[int, ...]:
        distinct, place = count_distinct(key.codes), headings.names_place(key.name)
        named = place or headings.names_curve(key.name)
        aside = headings.names_measure(key.name) or (has_place and headings.names_breakdown(key.name))
        incidental = not named and (_is_numeric(key) or (records.time_codes is not None and distinct == count))
        complete = "" not in key.present()
        suffices = count_distinct(_cells(records, key.codes)) == count and (named or not has_place)
        worded = not _is_numeric(key)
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
    twins = [key for key in varying if determines(best.codes, key.codes) and determines(key.codes, best.codes)]
    coded = [key for key in twins if _is_coded(key) and not headings.names_measure(key.name)]
    return [min([best, *coded], key=lambda key: sum(map(len, key.present())))]


def _is_coded(key: Key) -> bool:
    """Whether the key holds codes such as AT or EU27_2020, which make better labels than long names."""
    return not _is_numeric(key) and all(re.fullmatch(r"[A-Z0-9_.-]+", value) for value in key.present())


def _check_mixture(
    records: Records,
    codes: np.ndarray,
    chosen: list[Key],
    varying: list[Key],
    filtered: set[str],
    options: Options,
) -> None:
    """Refuse curves spliced from several series, and curves that measure different things."""
    others = [key for key in varying if key.name not in filtered]
    spliced = [key for key in others if not determines(codes, key.codes)]
    for key in spliced:
        if headings.names_measure(key.name) or headings.names_breakdown(key.name) or headings.names_place(key.name):
            raise mixture_error(key, options, _both(chosen, key))
    if options.label is not None:
        return
    has_owner = any(headings.names_place(key.name) for key in records.keys)
    for key in others:
        is_label = any(pick is key for pick in chosen)
        # A column called "unit" may simply number the curves, as it does in econometrics.
        if headings.names_measure(key.name) and (has_owner or not is_label or headings.names_frequency(key.name)):
            raise mixture_error(key, options, f", or compare them anyway with {_as_label(chosen)}")


def _both(chosen: list[Key], key: Key) -> str:
    if headings.names_measure(key.name) or not chosen or not chosen[0].name:
        return ""
    return f", or make a curve of each with {_as_label([*chosen, key])}"


def _as_label(keys: list[Key]) -> str:
    return option("label", ",".join(key.name for key in keys))


def _check_duplicates(
    records: Records, codes: np.ndarray, chosen: list[Key], varying: list[Key], times: pd.Index, options: Options
) -> None:
    cells = _cells(records, codes)
    distinct = count_distinct(cells)
    if distinct == len(cells):
        return
    cells = pd.factorize(cells)[0]
    # A key with a value for nearly every row tells rows apart, but is no dimension to choose from.
    dimensions = [key for key in varying if key.name and not headings.names_row_number(key.name)]
    dimensions = [key for key in dimensions if count_distinct(combine(cells, key.codes)) > distinct]
    if dimensions:
        key = min(dimensions, key=lambda key: (_is_numeric(key), count_distinct(key.codes) == len(cells)))
        raise mixture_error(key, options, _both(chosen, key))
    second = int(pd.Series(cells).duplicated().argmax())
    first = int((cells == cells[second]).argmax())
    curve = " ".join(key.values[key.codes[first]] for key in chosen)
    places = f"{records.place(first)} and {records.place(second)}"
    if records.time_codes is None:
        raise InputError(
            f"The curve {curve!r} appears twice, in {places}. Values are never averaged: remove one of the "
            f"duplicates, or number the curves with {option('label', 'none')}."
        )
    time = format_times(times)[records.time_codes[first]]
    raise InputError(
        f"{f'The curve {curve!r}' if chosen else 'The table'} has two values at {time}, in {places}. "
        "Values are never averaged: remove one of the duplicates"
        + ("." if chosen else ", or add a column of curve names.")
    )


def _curves(records: Records, chosen: list[Key], options: Options) -> Curves:
    codes, valued = _joint(chosen), records.valued()
    order = pd.unique(codes)
    if (order != np.arange(len(order))).any():  # curves are numbered as they first appear
        codes = pd.factorize(codes)[0]
    example = np.empty(len(order), dtype=np.intp)  # a record of each curve, with a value if possible
    for places in (np.flatnonzero(~valued), np.flatnonzero(valued).astype(np.int32)):
        example[codes[places]] = places

    def texts(key: Key) -> list[str]:
        return [key.values[code] for code in key.codes[example].tolist()]

    labels = texts(chosen[0])
    for key in chosen[1:]:
        labels = [f"{label} {text}".strip() for label, text in zip(labels, texts(key), strict=True)]
    if "" in labels and valued[record := example[labels.index("")]]:
        raise InputError(f"The curve has no name in {records.place(record)}. Name it, or choose {option('label')}.")
    if len(set(labels)) < len(labels):
        labels = [" | ".join(parts) for parts in zip(*map(texts, chosen), strict=True)]
    others = [key for key in records.keys if len(key.values) > 1 and all(key is not pick for pick in chosen)]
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
    differing = (index for index, words in enumerate(zip(*lists, strict=False)) if len(set(words)) > 1)
    return next(differing, min(map(len, lists)))
