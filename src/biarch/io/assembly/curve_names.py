"""Which records make up which curve, and what each curve is called."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.io.assembly.naming_keys import asked_keys, can_name_curves, guess_key
from biarch.io.assembly.pooling import refuse_pooling
from biarch.io.assembly.where import is_among
from biarch.io.layout.codes import combine, count_distinct, determines
from biarch.io.layout.records import Key, Records
from biarch.io.overrides import Options

_LONG_LABEL = 30  # characters, from which labels are taken for titles that can be shortened
_CODE_AND_NAME = re.compile(r"[A-Z0-9_]+: ")
_WORD_OR_SIGN = re.compile(r"\w+|\W")


@dataclass(frozen=True)
class Curves:
    codes: np.ndarray  # the curve of each record
    labels: list[str]
    aliases: list[list[str]]  # lists of other names, each in the order of the labels

    def labels_of(self, marked: np.ndarray) -> list[str]:
        return [self.labels[curve] for curve in np.flatnonzero(marked)]


def name_curves(records: Records, times: pd.Index, filtered: set[str], options: Options) -> Curves:
    """Group the records into curves. Two values for one cell are an error, never an average.

    `filtered` holds the names of the keys in which `where` has chosen.
    """
    is_long = records.time_codes is not None
    if options.label == "none":
        if is_long:
            raise InputError(
                "A long table needs a column that names the curves, "
                f"so {option('label', 'none')} cannot be used."
            )
        return _numbered(records)

    # Records without values have no part in the choice, since they cannot clash.
    valued = records.where(records.valued)
    varying = [key for key in valued.keys if can_name_curves(key) and _varies(key)]
    naming = _naming_keys(valued, varying, filtered, options)
    if not naming:
        if is_long:
            return _single_curve(records, valued, times, options)
        return _numbered(records)

    codes = _joint_codes(naming)
    # The same keys, but of all the records.
    naming_all = [records.keys[_position(key, valued.keys)] for key in naming]
    is_matrix = not records.has_times or not records.has_header
    if is_matrix and options.label is None and count_distinct(codes) < len(codes):
        # Names that repeat in a data matrix are classes, such as species.
        return _numbered(records, classes=naming_all[0])

    free = [key for key in varying if key.name not in filtered]
    refuse_pooling(valued, codes, naming=naming, free=free, times=times, options=options)
    return _labelled(records, naming_all, options)


def _varies(key: Key) -> bool:
    return bool(key.codes.min() != key.codes.max())


def _position(key: Key, keys: list[Key]) -> int:
    return next(position for position, other in enumerate(keys) if other is key)


def _naming_keys(
    records: Records, varying: list[Key], filtered: set[str], options: Options
) -> list[Key]:
    """The keys whose values together make a curve's label. There may be none."""
    if options.label is not None:
        naming = asked_keys(records.keys, options.label)
    else:
        guess = guess_key(records, varying)
        naming = [] if guess is None else [guess]
    if not naming:
        return []
    # Several values asked for by `where` become curves of their own.
    for key in varying:
        if key.name in filtered and not determines(_joint_codes(naming), key.codes):
            naming.append(key)
    return naming


def _joint_codes(keys: list[Key]) -> np.ndarray:
    """One code for each combination of the keys' values."""
    first, *others = keys
    codes = first.codes
    for key in others:
        codes, _ = pd.factorize(combine(codes, key.codes))
    return codes


def _numbered(records: Records, classes: Key | None = None) -> Curves:
    """A curve for each record, named by its number after any class, as in "setosa 3"."""
    rows = np.arange(len(records.values))
    if classes is None:
        prefixes = [""] * len(rows)
    else:
        prefixes = [classes.values[code] for code in classes.codes]
    labels = [f"{prefix} {number}".strip() for number, prefix in enumerate(prefixes, start=1)]
    return Curves(codes=rows, labels=labels, aliases=[])


def _single_curve(records: Records, valued: Records, times: pd.Index, options: Options) -> Curves:
    """A long table in which nothing names a curve holds one, named for its column of values."""
    valued_codes = np.zeros(len(valued.values), dtype=int)
    refuse_pooling(valued, valued_codes, naming=[], free=[], times=times, options=options)
    codes = np.zeros(len(records.values), dtype=int)
    return Curves(codes=codes, labels=[records.value_heading or "1"], aliases=[])


def _labelled(records: Records, naming: list[Key], options: Options) -> Curves:
    """The curves that the keys in `naming` define, with their labels and other names."""
    valued = records.valued
    codes, examples = _in_order_of_appearance(_joint_codes(naming))
    if len(records.keys) > len(naming):
        # Other names are only known to agree among a curve's records that have a value.
        examples[codes[valued]] = np.flatnonzero(valued)

    parts = [_texts(key, examples) for key in naming]
    labels = parts[0]
    for part in parts[1:]:
        labels = [f"{label} {text}".strip() for label, text in zip(labels, part, strict=True)]
    _refuse_unnamed(records, codes, labels)
    if len(set(labels)) < len(labels):  # "a b" and "c" have run together with "a" and "b c"
        labels = [" | ".join(texts) for texts in zip(*parts, strict=True)]

    others = [key for key in records.keys if len(key.values) > 1 and not is_among(key, naming)]
    aliases = [
        _texts(key, examples) for key in others if determines(codes[valued], key.codes[valued])
    ]
    if not options.label:  # labels that were asked for stay as they are
        short = _leading_codes(labels) or _distinctive_words(labels)
        if short:
            return Curves(codes, labels=short, aliases=[labels, *aliases])
    return Curves(codes, labels, aliases)


def _in_order_of_appearance(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The codes, numbered as they first appear, and the first record that has each."""
    # They are so already if their running maximum starts at 0 and skips no number.
    highest = np.maximum.accumulate(codes)
    in_order = codes[0] == 0 and count_distinct(highest) > highest[-1]
    if not in_order:
        codes, _ = pd.factorize(codes)
        highest = np.maximum.accumulate(codes)
    all_codes = np.arange(highest[-1] + 1, dtype=highest.dtype)
    return codes, np.searchsorted(highest, all_codes)


def _texts(key: Key, records: np.ndarray) -> list[str]:
    return [key.values[code] for code in key.codes[records].tolist()]


def _refuse_unnamed(records: Records, codes: np.ndarray, labels: list[str]) -> None:
    """A record may lack a name only if it also lacks a value."""
    if "" not in labels:
        return
    unnamed = records.valued & (codes == labels.index(""))
    if unnamed.any():
        place = records.place(int(unnamed.argmax()))
        raise InputError(f"The curve has no name in {place}. Name it, or choose {option('label')}.")


def _leading_codes(labels: list[str]) -> list[str] | None:
    """The codes in labels such as "AT: Austria", if they tell the curves apart."""
    if not all(map(_CODE_AND_NAME.match, labels)):
        return None
    codes = [label.partition(":")[0] for label in labels]
    if len(set(codes)) < len(codes):
        return None
    return codes


def _distinctive_words(labels: list[str]) -> list[str] | None:
    """Long titles without the words that they all begin and end with, if that leaves names."""
    if len(labels) < 2 or min(map(len, labels)) < _LONG_LABEL:
        return None
    titles = [_WORD_OR_SIGN.findall(label) for label in labels]
    n_leading = _shared_start(titles)
    n_trailing = _shared_start([words[n_leading:][::-1] for words in titles])
    middles = [words[n_leading : len(words) - n_trailing] for words in titles]
    short = ["".join(words).strip(" ,;:-–/|") for words in middles]
    if not all(short) or len(set(short)) < len(short):
        return None
    return short


def _shared_start(titles: list[list[str]]) -> int:
    """The number of words with which all the titles begin."""
    for position, words in enumerate(zip(*titles, strict=False)):
        if len(set(words)) > 1:
            return position
    return min(map(len, titles))
