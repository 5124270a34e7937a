"""The ways in which one time can be spelled, and which of them a label follows."""

import re
from typing import Any, NamedTuple
from unicodedata import normalize

# SDMX's codes for a year, a half-year, a quarter, a month, a week and a day.
CALENDAR_KINDS = ("A", "S", "Q", "M", "W", "D")
LONGEST_LABEL = 79  # characters: longer text is no time, and is not worth matching

# English, German, French, Spanish and Italian.
_MONTH_NAMES = [
    "jan january januar jänner janv janvier ene enero gen gennaio",
    "feb february februar févr février febrero febbraio",
    "mar march mär märz mrz mars marzo",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio",
    "jun june juni juin junio giu giugno",
    "jul july juli juil juillet julio lug luglio",
    "aug august août ago agosto",
    "sep sept september septembre septiembre set settembre",
    "oct october okt oktober octobre octubre ott ottobre",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre dicembre",
]
MONTH_NUMBERS = {
    name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()
}

# Labels are matched in lower case, so a word in capitals can stand for a piece of a pattern.
# The group `part` is the place within the year: the number of a month, a quarter or a week.
_PIECES = {
    "YEAR": r"(?P<year>1[5-9]\d\d|2[01]\d\d|2200)",
    "SHORT": r"(?P<year>\d{4}|\d\d)",  # a year that may lack its century
    "NAME": rf"(?P<part>{'|'.join(MONTH_NUMBERS)})\.?",
    "MONTH": r"(?P<part>0?[1-9]|1[0-2])",
    "DAY": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "CLOCK": r"(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)",
    "MIDNIGHT": r"(?:t00:00:00z?)?",
    "~": r"[-_ ./:']{0,2}",  # any separator, or none
}
_AND_CLOCK = r"(?:(?:t|,? )CLOCK ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
# A footnote mark, or the World Bank's "1960 [YR1960]".
_MARK = r"(?: ?(?:\*+|[(\[]\w{1,9}[)\]]|[pefr]))?"

# The first pattern that matches gives the kind.
_PATTERNS = [
    ("A", r"(?:x|f|y|yr|fy|year)?~YEAR(?:\.0)?" + _MARK),  # X1960
    ("A", r"YEAR-a1"),
    ("A", r"YEAR-01-01MIDNIGHT/p(?:1y|12m)"),  # 2014-01-01/P1Y
    ("M", r"YEAR-MONTH-01MIDNIGHT/p1m"),
    ("M", r"x?YEAR(?:~m|[-_ ./:])MONTH" + _MARK),  # 2015M07
    ("M", r"x?YEAR~NAME" + _MARK),  # 2015Sep
    ("M", r"NAME~YEAR" + _MARK),  # Oct 2015
    ("M", r"m?MONTH[-/. ]YEAR"),  # 11/2015
    ("A", r"(?:fy ?)?YEAR[-/–](?P<until>\d\d|\d{4})"),  # the fiscal year 2012-13
    ("Q", r"x?YEAR~[qkt]0?(?P<part>[1-4])" + _MARK),  # 2016Q1
    ("Q", r"[qt](?P<part>[1-4])(?:~(?=\d{4})|[-/ ']{1,2})SHORT" + _MARK),  # Q2 2016
    ("Q", r"(?P<part>[1-4])q~SHORT"),  # 3Q16
    ("S", r"x?YEAR~[shb]0?(?P<part>[12])"),  # 2016H1
    ("S", r"[sh](?P<part>[12])[-/ ]YEAR"),  # H1 2016
    ("W", r"x?YEAR~w(?P<part>\d\d?)"),  # 2015-W53
    ("D", r"x?(?P<year>\d{4})[-/._m]MONTH[-/._d]DAY" + _AND_CLOCK),  # 2020-01-31
    # In 01/02/2020, only the other labels can tell which number is the day.
    ("D", r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?SHORT" + _AND_CLOCK),
    ("D", r"(?:[a-z]{3,9},? )?DAY~NAME~SHORT" + _AND_CLOCK),  # Fri, 31 Jan 2020
    ("D", r"(?:[a-z]{3,9},? )?NAME~DAY[-, /]+SHORT" + _AND_CLOCK),  # Feb 1, 2020
    ("D", r"YEAR~NAME~DAY"),  # 2020 Jan 31
    ("day of the year", r"YEAR-d?(?P<number>[0-3]\d\d)"),  # 2015-D365
    ("clock", r"CLOCK(?: ?[-–] ?\d\d?:\d\d)?"),  # 00:15, or 00:15 - 00:30
    ("month name", r"NAME"),
    ("month and number", r"NAME~DAY"),  # Jan-05
    ("month and number", r"DAY~NAME"),
    ("weekday", r"(?P<weekday>mon|tue|wed|thu|fri|sat|sun)(?:s|(?:s|nes|rs|ur)?day)?"),
    (
        "step",  # week 1
        r"(?P<word>t|time|age|hour|h|day|week|month|year)[_ .=]?(?P<number>-?\d+(?:\.\d+)?)",
    ),
    (
        "maturity",  # 3 Mo, or 10 years
        r"(?P<number>\d+(?:\.\d+)?)[ -]?(?P<unit>d|day|w|wk|week|m|mo|month|y|yr|year)s?"
        r"(?<!\dms)(?<! ms)",  # but not milliseconds
    ),
    ("number", r"(?P<number>\d+) ?\+"),  # a class without an upper end, such as the age 110+
    ("number", r"(?P<number>[-+]?(?:\d+[.,]?\d*|\.\d+)(?:e[-+]?\d+)?)(?: ?(?:nm|ms|s|min|h))?"),
]
_BETWEEN_ENDS = re.compile(r" ?(?:--|[-–/]) ?| to ")
_DURATION = re.compile(r"p(?=t?\d)[\dymwdths.]+")  # of ISO 8601, such as P3M

# The named groups of a pattern, with None for an optional one that is absent.
Fields = dict[str, Any]


class Spelling(NamedTuple):
    """How one label reads. The kind is "" if it is no time."""

    kind: str
    fields: Fields


def _compiled(pattern: str) -> re.Pattern[str]:
    any_piece = "|".join(_PIECES)
    return re.compile(re.sub(any_piece, lambda piece: _PIECES[piece.group()], pattern))


_COMPILED_PATTERNS = [(kind, _compiled(pattern)) for kind, pattern in _PATTERNS]
_NO_TIME = Spelling(kind="", fields={})


def spelling_of(text: str) -> Spelling:
    """How a label reads: as one time or, failing that, as an interval."""
    if len(text) > LONGEST_LABEL:
        return _NO_TIME
    words = normalize("NFKC", text).casefold().split()
    folded = " ".join(words)
    folded = re.sub(r"^(\d{4}\S*): .+", r"\1", folded)  # SDMX may add a label to the period
    spelling = _as_one_time(folded)
    # Every interval has a year in it, and so two digits together.
    if not spelling.kind and re.search(r"\d\d", folded):
        return _as_interval(folded)
    return spelling


def is_fiscal_year(fields: Fields) -> bool:
    """Whether the year is followed by the next, as in 2012-13, or in 2011-12 read as a month."""
    if "year" not in fields:
        return False
    until = fields.get("until") or fields.get("part") or ""
    next_year = f"{int(fields['year']) + 1:02}"
    return until[-2:] == next_year[-2:]


def _as_one_time(folded: str) -> Spelling:
    for kind, pattern in _COMPILED_PATTERNS:
        match = pattern.fullmatch(folded)
        if match is None:
            continue
        fields = match.groupdict()
        spans_years = "until" in fields and not is_fiscal_year(fields)
        if not spans_years:
            return Spelling(kind, fields)
    return _NO_TIME


def _as_interval(folded: str) -> Spelling:
    """An interval stands for its start.

    2001-2010 is a kind of its own, lest it pass for a year among years.
    """
    folded = re.sub(r" \([a-z/]+\)", "", folded)  # the name of a time zone
    for separator in _BETWEEN_ENDS.finditer(folded):
        start = _as_one_time(folded[: separator.start()])
        if start.kind not in CALENDAR_KINDS:
            continue
        end = folded[separator.end() :]
        if _DURATION.fullmatch(end):
            end_kind = start.kind
        else:
            end_kind = _as_one_time(end).kind
        ends_on_same_day = end_kind == "clock" and start.fields.get("clock")
        if start.kind == "D" and (end_kind == "D" or ends_on_same_day):
            return start
        if end_kind == start.kind:
            return Spelling(f"{start.kind} range", start.fields)
    return _NO_TIME
