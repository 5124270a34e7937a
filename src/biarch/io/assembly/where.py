"""Choosing records by their keys, and saying so when a choice is needed."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from biarch.errors import InputError, listing, option
from biarch.io.layout.codes import determines
from biarch.io.layout.headings import ambiguous_name, find_all, names_frequency
from biarch.io.layout.records import Key, Records
from biarch.io.overrides import Names, Options
from biarch.io.text import shown


def split_names(given: Names, known: Sequence[str]) -> list[str]:
    """Names from a list or from text with commas, where a known name may itself contain commas."""
    texts = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
    pieces = [
        piece for text in texts for piece in unicodedata.normalize("NFC", str(text)).split(",")
    ]
    whole = {name.casefold().replace(", ", ",") for name in known if "," in name}
    longest = max((name.count(",") + 1 for name in whole), default=1)
    by_spelling = {name.casefold().replace(", ", ","): name for name in known if "," in name}
    found = []
    while pieces:
        joined = {
            n: ",".join(piece.strip() for piece in pieces[:n]).casefold()
            for n in range(2, longest + 1)
        }
        count = max((n for n, name in joined.items() if name in whole), default=1)
        found.append(by_spelling[joined[count]] if count > 1 else pieces[0].strip())
        pieces = pieces[count:]
    return [name for name in found if name]


def find_key(keys: Sequence[Key], name: str) -> Key:
    if not keys:
        raise InputError(
            f"There is no dimension named {name!r}: the table has only times and values."
        )
    first, *others = (
        keys[index] for index in find_all("dimension", name, [key.name for key in keys])
    )
    if not all(
        determines(first.codes, key.codes) and determines(key.codes, first.codes) for key in others
    ):
        raise ambiguous_name("dimension", name, [key.name for key in (first, *others)])
    return first


def apply_where(records: Records, options: Options) -> tuple[Records, set[str], str | None]:
    """The matching records, the keys that were used, and a frequency that only the times can show."""
    keep, used, frequency = np.ones(len(records.values), dtype=bool), set(), None
    for name, wanted in options.where.items():
        frequencies = [key for key in records.keys if names_frequency(key.name)]
        if names_frequency(name) and not frequencies:
            frequency = ",".join(split_names(wanted, []))
            continue
        key = frequencies[0] if names_frequency(name) else find_key(records.keys, name)
        keep &= _matches(key, wanted, records.keys)
        used.add(key.name)
    records = records.where(keep)
    if not records.valued.any():
        raise InputError(
            f"No values match {option('where', options.where_texts)}."
            if options.where
            else "The table holds no values."
        )
    return records, used, frequency


def _matches(key: Key, wanted: Names, keys: Sequence[Key]) -> np.ndarray:
    # A code's label, in the column beside it, will do as well as the code.
    twins = [key, *(other for other in keys if other is not key and _are_twins(key, other))]
    known = [(twin, code) for twin in twins for code in range(len(twin.values))]
    spellings = [twin.values[code] for twin, code in known]
    found = key.codes == (key.values.index("") if wanted in ("", [""]) and "" in key.values else -1)
    for value in split_names(wanted, spellings):
        # The key's own values come before those of its twins.
        matches = [known[index] for index in find_all(key.name, value, spellings)]
        twin, code = matches[0]
        if len(rivals := [twin.values[other] for owner, other in matches if owner is twin]) > 1:
            raise ambiguous_name(key.name, value, rivals)
        found |= twin.codes == code
    return found


def _are_twins(key: Key, other: Key) -> bool:
    if len(key.values) == 1:
        return other.name == f"{key.name} label"
    return len(key.values) == len(other.values) and determines(key.codes, other.codes)


def mixture_error(key: Key, options: Options, before: str = "", after: str = "") -> InputError:
    """`before` and `after` are other ways out, around the advice to choose one value."""
    values = key.present()
    commonest = key.values[int(np.bincount(key.codes).argmax())]
    separator = "; " if any("," in value for value in values) else ", "
    shortened = [shown(value) or "(empty)" for value in values]
    listed = separator.join(
        [*shortened[:11], listing(shortened[11:], 1)] if len(values) > 11 else shortened
    )
    if (
        not key.is_remark
        and not names_frequency(key.name)
        and not (options.indicator or options.values[1:])
    ):
        after += f". To fit them together as indicators, each in its own units, use {option('indicator', key.name)}"
    return InputError(
        f"The file mixes {len(values)} values of {key.name}: {listed}. "
        f"{before or 'Choose'} one, for example with {options.where_also(key.name, commonest)}{after}."
    )
