"""Keeping and dropping curves by name, and recognising aggregates."""

from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from biarch.errors import InputError, listing, option, unknown_name
from biarch.io.assembly.curve_names import Curves
from biarch.io.assembly.where import split_names
from biarch.io.overrides import Names

AGGREGATES = "aggregates"

# Eurostat's and the OECD's groups, and Our World in Data's world.
_CODES = r"(EU|EA|EEA|EFTA|OECD)\d\d(_\w+)?|EFTA|OECDE?|EU_V|OWID_WRL"
# Among tickers or sample numbers these are nobody's aggregate. U2, I8 and their like are the ECB's.
_CODES_AMONG_COUNTRIES = r"EU|EA|EEA|EMU|WLD|G7|G20|U[2-4]|I[6-9]|I10|B[56]"
_COUNTRIES = {"AT", "BE", "DE", "ES", "FR", "IT", "AUT", "DEU", "FRA", "USA"}
_TOTALS = (
    r"(grand )?total|world|arab world|(euro ?(area|zone)|european (union|economic area|free trade)|oecd)\b.*"
    r"|.*\b((low|middle|high)[ -]income|ida (total|only|blend)|ibrd|small states|demographic dividend"
    r"|economies|countries|fragile and)\b.*"
)
_CONTINENTS = (
    r"((north|south|east|west|central|latin) )?(asia|america|europe|oceania)( [&(].*)?|middle east([ ,].*)?"
    r"|(sub-saharan )?africa( \(.*| (eastern|western) and .*)?|central europe and .*"
)


def find_aggregates(curves: Curves) -> np.ndarray:
    """Which curves are sums or averages of others, judging by their names."""
    found = _matching(curves.labels, _CODES)
    if not _COUNTRIES.isdisjoint(curves.labels):
        found |= _matching(curves.labels, _CODES_AMONG_COUNTRIES)
    continents = np.zeros_like(found)
    for names in identifying(curves):
        found |= _matching(names, f"(?i:{_TOTALS})")
        continents |= _matching(names, f"(?i:{_CONTINENTS})")
    # Where most curves are continents, they are what the table is about.
    if 2 * continents.sum() <= (~found).sum():
        found |= continents
    return found if not found.all() else ~found


def _matching(names: list[str], pattern: str) -> np.ndarray:
    found = pc.match_substring_regex(pa.array(names, pa.string()), f"^(?:{pattern})$")
    return found.to_numpy(zero_copy_only=False, writable=True)


def identifying(curves: Curves) -> list[list[str]]:
    """The labels and other names of single curves, but not the classes that curves belong to."""
    return [curves.labels, *(names for names in curves.aliases if _is_distinct(names))]


def _is_distinct(names: list[str]) -> bool:
    given = [name for name in names if name]
    return len(set(given)) > 0.9 * len(given)


def select_curves(
    curves: Curves, only: Names | None, drop: Names | None, notes: list[str]
) -> np.ndarray:
    keep = np.ones(len(curves.labels), dtype=bool) if only is None else _named(curves, only, notes)
    if drop is not None:
        keep &= ~_named(curves, drop, notes)
    if not keep.any():
        asked = " with ".join(
            option(name, given)
            for name, given in [("only", only), ("drop", drop)]
            if given is not None
        )
        raise InputError(f"{asked} leaves no curve. The file has {listing(curves.labels)}.")
    return keep


def _named(curves: Curves, given: Names, notes: list[str]) -> np.ndarray:
    lists = identifying(curves)
    known = [name for names in lists for name in names if name]
    # A label wins over another curve's alias, and an exact spelling over one in another case.
    tables: list[dict[str, list[int]]] = []
    for fold in (str, str.casefold):
        for names in lists:
            tables.append(defaultdict(list))
            for curve, name in enumerate(names):
                tables[-1][fold(name)].append(curve)
    found = np.zeros(len(curves.labels), dtype=bool)
    for name in split_names(given, known):
        spellings = [name] * len(lists) + [name.casefold()] * len(lists)
        matches = [
            table[spelling]
            for table, spelling in zip(tables, spellings, strict=True)
            if spelling in table
        ]
        if matches:
            found[matches[0]] = True
        elif name.casefold() == AGGREGATES:
            aggregates = find_aggregates(curves)
            names = [
                label for label, is_one in zip(curves.labels, aggregates, strict=True) if is_one
            ]
            notes.append(f"Taken for aggregates: {listing(names, 60) or 'no curve'}.")
            found |= aggregates
        else:
            raise unknown_name("curve", name, known)
    return found
