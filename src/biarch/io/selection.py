"""Keeping and dropping curves by name, and recognising aggregates."""

import re
from collections import defaultdict

import numpy as np

from biarch.errors import InputError, listing, unknown_name
from biarch.io.filters import split_names
from biarch.io.labels import Curves
from biarch.io.options import Names

AGGREGATES = "aggregates"

# Eurostat's and the OECD's groups, the ECB's euro areas, and Our World in Data's regions.
_CODES = re.compile(
    r"(EU|EA|EEA|EFTA|OECD|G)\d\d?(_\w+)?|EU|EA|EEA|EFTA|EMU|OECDE?|WLD|EU_V|U[2-4]|I[6-9]|I10|B[56]|OWID_WRL"
)
_NAMES = re.compile(
    r"(grand )?total|all countries|world|(euro ?(area|zone)|european (union|economic area|free trade)|oecd)\b.*"
    r"|.*\b(income|ida|ibrd|small states|dividend|economies|countries|arab world|fragile)\b.*"
    r"|((north|south|east|west|central|latin|middle|sub-saharan) )?(asia|america|europe|east|oceania)( [&(].*)?"
    r"|(sub-saharan )?africa( \(.*| (eastern|western) and .*)?|central europe and .*|middle east, .*",
    re.IGNORECASE,
)


def find_aggregates(curves: Curves) -> np.ndarray:
    """Which curves are sums or averages of others, judging by their names."""
    found = np.array([bool(_CODES.fullmatch(label)) for label in curves.labels])
    # Among tickers or sample numbers, EA and B6 are nobody's aggregate.
    countries = sum(
        label in {"DE", "FR", "IT", "AT", "BE", "ES", "DEU", "FRA", "USA"} for label in curves.labels
    )
    if not countries:
        found &= [len(label) > 3 for label in curves.labels]
    for names in _identifying(curves):
        found |= [len(name) < 100 and bool(_NAMES.fullmatch(name)) for name in names]
    return found if not found.all() else ~found


def _identifying(curves: Curves) -> list[list[str]]:
    """The labels and other names of single curves, but not the classes that curves belong to."""
    return [curves.labels, *(names for names in curves.aliases if _is_distinct(names))]


def _is_distinct(names: list[str]) -> bool:
    given = [name for name in names if name]
    return len(set(given)) > 0.9 * len(given)


def select_curves(curves: Curves, only: Names | None, drop: Names | None) -> np.ndarray:
    keep = np.ones(len(curves.labels), dtype=bool) if only is None else _named(curves, only)
    if drop is not None:
        keep &= ~_named(curves, drop)
    if not keep.any():
        raise InputError(f"--only and --drop leave no curve. The file has {listing(curves.labels)}.")
    return keep


def _named(curves: Curves, given: Names) -> np.ndarray:
    lists = _identifying(curves)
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
            table[spelling] for table, spelling in zip(tables, spellings, strict=True) if spelling in table
        ]
        if matches:
            found[matches[0]] = True
        elif name.casefold() == AGGREGATES:
            found |= find_aggregates(curves)
        else:
            raise unknown_name("curve", name, known)
    return found
