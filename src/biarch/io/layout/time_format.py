"""Times in a form that the caller names, respelled in the usual one."""

import re
from collections.abc import Sequence

import pandas as pd

from biarch.errors import InputError, option
from biarch.io.overrides import Options

NUMBER, SPREADSHEET, UNIX, UNIX_MILLISECONDS = "number", "spreadsheet", "%s", "%s%3N"
# The moment from which each counts, and the milliseconds in its unit.
_COUNTS = {
    SPREADSHEET: ("1899-12-30", 86_400_000),
    UNIX: ("1970-01-01", 1000),
    UNIX_MILLISECONDS: ("1970-01-01", 1),
}


def is_a_count(time_format: str) -> bool:
    """Whether any number fits the format, so that it cannot show where the times are."""
    return time_format == NUMBER or time_format in _COUNTS


def ask_for_format() -> str:
    return f"give its form with {option('time_format')}, in strftime's codes, with %q for a quarter and %V for a week"


def why_unread(options: Options) -> str:
    """The end of a sentence that starts with a label."""
    if options.time_format:
        return f"does not fit {option('time_format', options.time_format)}."
    return f"is not a time in a known form. To read it, {ask_for_format()}."


def respell(labels: Sequence[str], time_format: str) -> list[str]:
    """Each label as `read_times` knows it, or "" if it does not fit the format."""
    texts = pd.Series(labels, dtype=object)
    if is_a_count(time_format):
        numbers = pd.to_numeric(texts.str.replace(",", "."), errors="coerce").astype(float)
        if time_format == NUMBER:
            return numbers.astype(str).where(numbers.notna(), "").tolist()
        return _from_counts(numbers, time_format)
    try:
        return _from_codes(texts, time_format)
    except (ValueError, re.error) as error:
        raise InputError(f"{option('time_format', time_format)} cannot be used: {error}") from None


def _from_counts(numbers: pd.Series, time_format: str) -> list[str]:
    origin, unit = _COUNTS[time_format]
    milliseconds = (numbers * unit).round(-3 if time_format == SPREADSHEET else 0)
    stamps = pd.to_datetime(milliseconds.where(milliseconds.abs() < 9e12), unit="ms", origin=origin)
    return stamps.dt.strftime("%Y-%m-%d %H:%M:%S.%f").fillna("").tolist()


def _from_codes(texts: pd.Series, time_format: str) -> list[str]:
    codes = set(re.findall("%(.)", time_format))
    has_year, has_day = bool(codes & set("YyG")), bool(codes & set("djuwaA"))
    if not has_year and (not codes or not codes <= set("HIMSfp")):
        raise ValueError(
            f"it needs a year (%Y) or a time of day alone, or to be {NUMBER!r} or {SPREADSHEET!r}."
        )
    pattern = time_format.replace("%Y", "%G") if "V" in codes else time_format
    if not has_year:
        usual = "%H:%M:%S.%f"
    elif has_day:
        usual = "%Y-%m-%d %H:%M:%S.%f%z" if codes & set("zZ") else "%Y-%m-%d %H:%M:%S.%f"
    elif codes & set("VWU"):  # strptime takes a week only with a weekday
        texts, pattern, usual = texts + "|1", pattern + "|%u", "%G-W%V"
    elif "q" in codes:  # and knows no quarters, so they pass through as months
        pattern, usual = pattern.replace("%q", "%m"), "%Y-Q%m"
    else:
        usual = "%Y-%m" if codes & set("mbB") else "%Y"
    stamps = pd.to_datetime(texts, format=pattern, errors="coerce", utc=True)
    if "q" in codes:
        stamps = stamps.where(stamps.dt.month <= 4)
    if (
        "V" in codes
    ):  # before version 3, pandas rolls a week 53 that does not exist into the next year
        stamps = stamps.where(
            [str(year) in text for year, text in zip(stamps.dt.strftime("%G"), texts, strict=True)]
        )
    if pattern.endswith("%z"):  # daily data stamped at local midnight are plain days
        local = pd.to_datetime(
            texts, format=pattern.removesuffix("%z"), exact=False, errors="coerce"
        )
        stamps = (
            local.where(stamps.notna())
            if pd.DatetimeIndex(local.dropna()).is_normalized
            else stamps
        )
    return stamps.dt.strftime(usual).fillna("").tolist()
