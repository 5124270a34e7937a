"""From labels, however they are spelled, to one of the indexes that `times` lists."""

import re
from datetime import date
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from biarch.errors import InputError, option
from biarch.panel.times import MONTHS, WEEKDAYS, is_cycle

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
_MONTH_NUMBER = {
    name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()
}
_PIECES = {
    "YEAR": r"(?P<year>1[5-9]\d\d|2[01]\d\d|2200)",
    "SHORT": r"(?P<year>\d{4}|\d\d)",
    "NAME": rf"(?P<part>{'|'.join(_MONTH_NUMBER)})\.?",
    "MONTH": r"(?P<part>0?[1-9]|1[0-2])",
    "DAY": r"(?P<day>\d\d?)(?:st|nd|rd|th)?",
    "CLOCK": r"(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)",
    "MIDNIGHT": r"(?:t00:00:00z?)?",
    "~": r"[-_ ./:']{0,2}",
}
_AND_CLOCK = r"(?:(?:t|,? )CLOCK ?(?P<zone>z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?"
# A footnote mark, or the World Bank's "1960 [YR1960]".
_MARK = r"(?: ?(?:\*+|[(\[]\w{1,9}[)\]]|[pefr]))?"
_SPELLINGS = [
    (kind, re.compile(re.sub("|".join(_PIECES), lambda piece: _PIECES[piece[0]], pattern)))
    for kind, pattern in [
        ("A", r"(?:x|f|y|yr|fy|year)?~YEAR(?:\.0)?" + _MARK),
        ("A", r"YEAR-a1"),
        ("A", r"YEAR-01-01MIDNIGHT/p(?:1y|12m)"),
        ("M", r"YEAR-MONTH-01MIDNIGHT/p1m"),
        ("M", r"x?YEAR(?:~m|[-_ ./:])MONTH" + _MARK),
        ("M", r"x?YEAR~NAME" + _MARK),
        ("M", r"NAME~YEAR" + _MARK),
        ("M", r"m?MONTH[-/. ]YEAR"),
        ("A", r"(?:fy ?)?YEAR[-/–](?P<until>\d\d|\d{4})"),
        ("Q", r"x?YEAR~[qkt]0?(?P<part>[1-4])" + _MARK),
        ("Q", r"[qt](?P<part>[1-4])(?:~(?=\d{4})|[-/ ']{1,2})SHORT" + _MARK),
        ("Q", r"(?P<part>[1-4])q~SHORT"),
        ("S", r"x?YEAR~[shb]0?(?P<part>[12])"),
        ("S", r"[sh](?P<part>[12])[-/ ]YEAR"),
        ("W", r"x?YEAR~w(?P<part>\d\d?)"),
        ("D", r"x?(?P<year>\d{4})[-/._m]MONTH[-/._d]DAY" + _AND_CLOCK),
        ("D", r"(?P<first>\d\d?)(?P<mark>[-/.]) ?(?P<second>\d\d?)(?P=mark) ?SHORT" + _AND_CLOCK),
        ("D", r"(?:[a-z]{3,9},? )?DAY~NAME~SHORT" + _AND_CLOCK),
        ("D", r"(?:[a-z]{3,9},? )?NAME~DAY[-, /]+SHORT" + _AND_CLOCK),
        ("D", r"YEAR~NAME~DAY"),
        ("day of the year", r"YEAR-d?(?P<number>[0-3]\d\d)"),
        ("clock", r"CLOCK(?: ?[-–] ?\d\d?:\d\d)?"),
        ("month name", r"NAME"),
        ("month and number", r"NAME~DAY"),
        ("month and number", r"DAY~NAME"),
        ("weekday", r"(?P<weekday>mon|tue|wed|thu|fri|sat|sun)(?:s|(?:s|nes|rs|ur)?day)?"),
        (
            "step",
            r"(?P<word>t|time|age|hour|h|day|week|month|year)[_ .=]?(?P<number>-?\d+(?:\.\d+)?)",
        ),
        (
            "maturity",
            r"(?P<number>\d+(?:\.\d+)?)[ -]?(?P<unit>d|day|w|wk|week|m|mo|month|y|yr|year)s?(?<!\dms)(?<! ms)",
        ),
        ("number", r"(?P<number>\d+) ?\+"),  # an open class, such as the age 110+
        ("number", r"(?P<number>[-+]?(?:\d+[.,]?\d*|\.\d+)(?:e[-+]?\d+)?)(?: ?(?:nm|ms|s|min|h))?"),
    ]
]
# The months in each period, and pandas's name for it. T is SDMX's third of a year.
_PERIODS = {"A": (12, "Y"), "S": (6, "2Q"), "Q": (3, "Q"), "M": (1, "M"), "T": (4, "4M")}
_PER_YEAR = {"d": 365, "w": 52, "m": 12, "y": 1}
_BETWEEN_ENDS = re.compile(r" ?(?:--|[-–/]) ?| to ")
_DURATION = re.compile(r"p(?=t?\d)[\dymwdths.]+")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?")
_MIDNIGHT = pd.Timedelta(0)
_Fields = list[dict[str, Any]]


def parse_times(labels: pd.Index) -> pd.Index | None:
    """The labels as periods, time stamps or numbers, in the order given; None if they are not times."""
    try:
        return read_times(labels)
    except InputError:
        return None


def read_times(labels: pd.Index, dayfirst: bool | None = None) -> pd.Index | None:
    """Like `parse_times`, but an ambiguous or impossible date raises InputError."""
    if isinstance(labels, pd.MultiIndex) or len(labels) == 0 or labels.inferred_type == "boolean":
        return None
    if isinstance(labels, pd.DatetimeIndex):
        return None if labels.hasnans else _coarsen(labels)
    if isinstance(labels, pd.PeriodIndex | pd.TimedeltaIndex) or pd.api.types.is_numeric_dtype(
        labels
    ):
        return None if labels.hasnans else labels
    if is_cycle(labels):
        return labels
    if not time_kind(str(labels[0])) or labels.hasnans:
        return None
    texts = [str(label).strip() for label in labels.tolist()]
    try:
        times = _from_texts(texts, dayfirst)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"The times from {texts[0]!r} to {texts[-1]!r} cannot be read: {error}."
        ) from None
    return None if times is None else times.rename(labels.name)


def time_kind(text: str) -> str:
    """How one label reads: A, S, Q, M, W or D, the name of another kind of time, or "" if as none."""
    return _match(text)[0]


def _match(text: str) -> tuple[str, dict[str, Any]]:
    folded = " ".join(normalize("NFKC", text).casefold().split()) if len(text) < 80 else ""
    folded = re.sub(r"^(\d{4}\S*): .+", r"\1", folded)  # SDMX may add a label to the period
    kind, fields = _match_moment(folded)
    return (kind, fields) if kind or not re.search(r"\d\d", folded) else _match_interval(folded)


def _match_moment(folded: str) -> tuple[str, dict[str, Any]]:
    for kind, spelling in _SPELLINGS:
        if found := spelling.fullmatch(folded):
            fields = found.groupdict()
            if "until" not in fields or _is_fiscal_year(fields):
                return kind, fields
    return "", {}


def _match_interval(folded: str) -> tuple[str, dict[str, Any]]:
    """An interval stands for its start. 2001-2010 is a kind of its own, lest it pass for a year among years."""
    folded = re.sub(r" \([a-z/]+\)", "", folded)  # the name of a time zone
    for between in _BETWEEN_ENDS.finditer(folded):
        kind, fields = _match_moment(folded[: between.start()])
        if kind not in ("A", "S", "Q", "M", "W", "D"):
            continue
        end = folded[between.end() :]
        end_kind = kind if _DURATION.fullmatch(end) else _match_moment(end)[0]
        if kind == "D" and (end_kind == "D" or (end_kind == "clock" and fields.get("clock"))):
            return kind, fields
        if end_kind == kind:
            return f"{kind} range", fields
    return "", {}


def _from_texts(texts: list[str], dayfirst: bool | None) -> pd.Index | None:
    if all(map(_ISO_DATE.fullmatch, texts)):
        stamps = pd.to_datetime(texts, format="ISO8601", errors="coerce")
        if not stamps.hasnans:
            return _coarsen(stamps.as_unit("ns" if stamps.nanosecond.any() else "us"))
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?", text) for text in texts):
        texts = [f"{text[:4]}-{text[4:6]}-{text[6:]}".rstrip("-") for text in texts]
    # 2001.5 alone is half way through a year, whereas 2001.05 among its like is May.
    dotted_months = all(
        re.fullmatch(r"(19|20)\d\d\.(0[1-9]|1[0-2])|[01]\d\.(19|20)\d\d", t) for t in texts
    )
    if not dotted_months and (numbers := _from_numbers(texts)) is not None:
        return numbers
    matches = [_match(text) for text in texts]
    kinds, fields = {kind for kind, _ in matches}, [found for _, found in matches]
    if any("until" in found for found in fields):  # 2011-12 is a fiscal year beside 2012-13
        kinds = {"A" if _is_fiscal_year(found) else kind for kind, found in matches}
    if len(kinds) > 1 or kinds == {""}:
        return None
    if all(
        re.fullmatch(r"\d{4}-T[1-3]", text) for text in texts
    ):  # with a T4 they are French or Spanish quarters
        kinds = {"T"}
    return _from_fields(kinds.pop().removesuffix(" range"), fields, texts, dayfirst)


def _is_fiscal_year(found: dict[str, Any]) -> bool:
    until = found.get("until") or found.get("part") or ""
    return "year" in found and until[-2:] == f"{(int(found['year']) + 1) % 100:02}"


def _from_numbers(texts: list[str]) -> pd.Index | None:
    try:
        numbers = np.array([text.replace(",", ".") for text in texts], dtype=float)
    except ValueError:
        return None
    if not np.isfinite(numbers).all() or any("_" in text for text in texts):
        return None
    if (numbers % 1).any() or np.abs(numbers).max() > 2**53:
        return pd.Index(numbers)
    whole = numbers.astype(np.int64)
    return (
        _periods("A", whole * 12)
        if whole.min() >= 1500 and whole.max() <= 2200
        else pd.Index(whole)
    )


def _from_fields(
    kind: str, fields: _Fields, texts: list[str], dayfirst: bool | None
) -> pd.Index | None:
    if kind == "A":
        return _periods(kind, _years(fields) * 12)
    if kind in _PERIODS:
        return _periods(kind, _years(fields) * 12 + (_parts(fields) - 1) * _PERIODS[kind][0])
    if kind == "W":
        mondays = [date.fromisocalendar(int(f["year"]), int(f["part"]), 1) for f in fields]
        return pd.DatetimeIndex(mondays).to_period("W")
    if kind == "D":
        return _from_dates(fields, texts, dayfirst)
    if kind == "clock":
        clock = _clock(fields)
        if (
            len(clock) > 2
            and clock[-1] == _MIDNIGHT
            and clock[0] > _MIDNIGHT
            and clock[:-1].is_monotonic_increasing
        ):
            return clock[:-1].append(
                _clock([{"clock": "24:00"}])
            )  # meters label an interval by its end
        return clock
    if kind == "month name":
        return _cycle(_parts(fields) - 1, MONTHS)
    if kind == "weekday":
        return _cycle(np.array([WEEKDAYS.index(f["weekday"].title()) for f in fields]), WEEKDAYS)
    if kind == "month and number":
        return _days_or_months(fields)
    if kind == "day of the year":
        days = [f"{found['year']}-{found['number']}" for found in fields]
        stamps = pd.to_datetime(days, format="%Y-%j").as_unit("us")
        if (stamps.year != _years(fields)).any():
            raise ValueError("only a leap year has a day 366")
        return _coarsen(stamps)
    if kind == "maturity":
        if all(re.fullmatch(r"[\d. ]+m", text) for text in texts):
            return None  # metres or minutes, just as likely
        return pd.Index([float(found["number"]) / _PER_YEAR[found["unit"][0]] for found in fields])
    if len({found.get("word") for found in fields}) > 1:
        return None
    return _from_numbers([found["number"] for found in fields])


def _parts(fields: _Fields, name: str = "part") -> np.ndarray:
    return np.array([_MONTH_NUMBER.get(found[name]) or int(found[name]) for found in fields])


def _years(fields: _Fields, name: str = "year") -> np.ndarray:
    """Years in full. Those of two digits start after their widest gap, and before 2041."""
    years = _parts(fields, name)
    short = np.unique(years[years < 100])
    if not len(short):
        return years
    first = short[np.diff(short, prepend=short[-1] - 100).argmax()]
    century = 1900 if first > 40 or first != short[0] else 2000
    return np.where(years < 100, century + first + (years - first) % 100, years)


def _clock(fields: _Fields) -> pd.TimedeltaIndex:
    """The time since midnight."""
    codes, texts = pd.factorize(pd.Index([found.get("clock") or "0:00" for found in fields]))
    spans = []
    for text in texts:
        if text.endswith("m"):
            text = pd.Timestamp(f"2000-01-01 {text}").time().isoformat()
        # As a span and not a time of day, since meters write 24:00.
        spans.append(text if text.count(":") == 2 else f"{text}:00")
    return pd.to_timedelta(spans).as_unit("us")[codes]


def _periods(kind: str, months: np.ndarray) -> pd.PeriodIndex:
    """Periods from months counted since the year 0."""
    length, name = _PERIODS[kind]
    ordinals = (months - 1970 * 12) // length
    return pd.PeriodIndex.from_ordinals(ordinals * {"S": 2, "T": 4}.get(kind, 1), freq=name)


def _from_dates(fields: _Fields, texts: list[str], dayfirst: bool | None) -> pd.Index:
    if dayfirst is None and {found.get("mark") for found in fields} - {None} <= {"."}:
        dayfirst = True  # nobody writes month.day.year
    orders = (True, False) if dayfirst is None else (dayfirst,)
    readings = [_stamps(fields, order) for order in orders]
    valid = [_coarsen(stamps) for stamps in readings if not stamps.hasnans]
    if not valid:
        wrong = min((stamps.isna() for stamps in readings), key=np.sum)
        raise InputError(
            f"{texts[wrong.argmax()]!r} is not a date, if it is written like the others."
        )
    if len(valid) == 1 or valid[0].equals(valid[1]):
        return valid[0]
    # The first of every month for years on end is not the first twelve days of every January.
    even = [times for times in valid if _unevenness(times.asi8)[0] == 1]
    if len(even) == 1 and isinstance(even[0], pd.PeriodIndex):
        return even[0]
    example = texts[(readings[0] != readings[1]).argmax()]
    raise InputError(
        f"The date {example!r} could have the day or the month first, and no other date settles it. "
        f"Add {option('dayfirst', 'yes')} or {option('dayfirst', 'no')}."
    )


def _stamps(fields: _Fields, dayfirst: bool) -> pd.DatetimeIndex:
    """Time stamps, with NaT for days that do not exist."""
    day, month = ("first", "second") if dayfirst else ("second", "first")
    fields = [f | {"day": f[day], "part": f[month]} if "first" in f else f for f in fields]
    numbers = zip(_years(fields), _parts(fields), _parts(fields, "day"), strict=True)
    days = pd.to_datetime(
        [f"{y}-{m}-{d}" for y, m, d in numbers], format="%Y-%m-%d", errors="coerce"
    )
    stamps = days.as_unit("us") + _clock(fields)
    zones = [found.get("zone") or "" for found in fields]
    if (
        not any(zones) or stamps.is_normalized
    ):  # daily data stamped at local midnight are plain days
        return stamps
    offsets = {
        zone: pd.Timestamp(f"2000-01-01 00:00 {zone.upper() or 'UTC'}").utcoffset()
        for zone in set(zones)
    }
    return (
        (stamps - pd.to_timedelta([offsets[zone] for zone in zones]))
        .as_unit("us")
        .tz_localize("UTC")
    )


def _coarsen(stamps: pd.DatetimeIndex) -> pd.Index:
    """Periods, if the dates only stand for them: the first or last (working) day of each."""
    if len(stamps) < 2 or not stamps.is_normalized:
        return stamps
    months = stamps.year.to_numpy(np.int64) * 12 + stamps.month.to_numpy() - 1
    slack = 3 if len(stamps) > 5 and (stamps.day_of_week < 5).all() else 0
    starts, ends = (
        (stamps.day <= 1 + slack).all(),
        (stamps.days_in_month - stamps.day <= slack).all(),
    )
    if not (starts or ends) or len(np.unique(months)) < stamps.nunique():
        return stamps
    kind = next(
        kind for kind, (length, _) in _PERIODS.items() if not ((months + ends) % length).any()
    )
    return _periods(kind, months).rename(stamps.name)


def _unevenness(positions: np.ndarray) -> tuple[int, int]:
    steps = np.unique(np.diff(np.unique(positions)))
    return len(steps), int(steps.max(initial=0))


def _days_or_months(fields: _Fields) -> pd.Index:
    """Jan-05 is a day of the year or a month of 2005: whichever makes the labels the more regular."""
    parts, numbers = _parts(fields), _parts(fields, "day")
    months = _years(fields, "day") * 12 + parts - 1
    year = 2000 if ((parts == 2) & (numbers == 29)).any() else 2001
    dates = pd.to_datetime(
        [f"{year}-{m}-{d}" for m, d in zip(parts, numbers, strict=True)],
        format="%Y-%m-%d",
        errors="coerce",
    )
    if dates.hasnans or _unevenness(months) <= _unevenness(dates.day_of_year.to_numpy()):
        return _periods("M", months)
    names = [
        f"{MONTHS[day.month - 1]} {day.day:02}"
        for day in pd.date_range(f"{year}-01-01", f"{year}-12-31")
    ]
    return _cycle(dates.day_of_year.to_numpy() - 1, names)


def _cycle(codes: np.ndarray, names: list[str]) -> pd.CategoricalIndex:
    """Labels within a cycle, which starts at the first one if they run round its end, as July to June do."""
    wraps = len(codes) > 2 and (np.diff(codes) < 0).sum() == 1 and codes[-1] < codes[0]
    first = int(codes[0]) if wraps else 0
    order = pd.CategoricalDtype(names[first:] + names[:first], ordered=True)
    return pd.CategoricalIndex(pd.Categorical.from_codes((codes - first) % len(names), dtype=order))
