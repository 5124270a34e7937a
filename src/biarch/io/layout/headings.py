"""What a column's name suggests about its role."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from biarch.errors import InputError, listing, option, unknown_name


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    r"""Lower-case words, without a unit in brackets, the `\TIME_PERIOD` of a corner cell or SDMX's `: label`."""
    name = re.sub(r"\(.*?\)|\[.*?\]|\\.*", "", code_of(name[:200]))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def code_of(text: str) -> str:
    """The first part of `CODE: label`, or else the whole text."""
    found = re.match(r"([\w.-]+):(?: |[^\W\d])", text)
    return found[1] if found else text


def _rule(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern)
    return lambda name: compiled.fullmatch(plain(name)) is not None


_CALENDAR = (
    "time|date|datetime|timestamp|period|year|month|quarter|week|day|hour|datum|jahr|monat|quartal|woche|zeit"
    "|zeitraum|année|annee|période|periode|perioden|mois|trimestre|semaine|fecha|año|ano|anno|mes|mese|semana"
    "|periodo|período|tid|dato|år|kvartal|jaar|maand|rok"
)
_TIME = f"{_CALENDAR}|age|wavelength|maturity|tenor"
_PLACE = (
    "geo|country|countries|area|location|entity|economy|region|state|nation|province|city|land|pays|país"
    "|iso[23]?c?|jurisdiction"
)
_CURVE = (
    "id|curve|subject|sample|station|ticker|symbol|name|meter|sensor|patient|child|site|firm|label"
)
_UNIT = (
    r"units?( of)?( measure(ment)?| code| name| label)?|uom|(maß|mass)?einheit|unités?|unidad(es)?"
)
_SCALE = r"(units? )?(mult|multiplier|multiplicateur)|scale|scaling|scalar factor|magnitude|power ?code( code)?"
_FREQUENCY = "(time )?freq(uency)?( code| name)?"
_INDICATOR = r"(indicator|indic|measure|na item)( \w+)?"

names_time = _rule(rf"t|x|ds|yr|argvals|visit|step|({_TIME})s?( \w+)?|[^\W\d]+ ({_TIME})")
# These mean nothing else, unlike "age" or "reaction time".
names_calendar = _rule(rf"(time |ref |reference |obs |observation )?({_CALENDAR})")
names_unit = _rule(_UNIT)
names_scale = _rule(_SCALE)
names_value = _rule(r"(obs |observation |data )?value|values|val|y|wert|valeur|valor|valore")
names_place = _rule(rf"(\w+ )?({_PLACE})( \w+){{0,2}}")
names_curve = _rule(rf"(\w+ )?({_CURVE})( id| no| number| code)?|(\w+ )?code|lclid|no|nr")
names_row_number = _rule(r"|unnamed 0|index|row|rownames?|row names|x")
names_frequency = _rule(_FREQUENCY)
# Curves that differ in one of these cannot be compared.
names_measure = _rule(f"{_UNIT}|{_SCALE}|currency|{_FREQUENCY}|{_INDICATOR}")
# These may name the curves, but one curve must not be spliced from several of their values.
names_breakdown = _rule(
    r"(series|variable|item|element|sex|gender|age|s adj|adjustment|price base|maturity|tenor)( \w+)?"
)
# Remarks on a value, which never tell curves apart.
names_remark = _rule(
    r"(.* )?(flags?|status|notes?|footnotes?|comments?|remarks?|annotations?|decimals|updated?|quality)( .*)?"
    r"|obs (?!value).*|action|estimates start after|(.* )?(released?|published|publication|vintage|realtime)( .*)?"
)
names_total = _rule(r"(grand )?(totals?|sum|average|mean|gesamt|summe|insgesamt)")


_UNIT_SIGN = re.compile(
    r"[%‰$€£¥°]|= ?100|\b(per ?cent|prozent|pc|eur|euros?|usd|dollars?|gbp|ths|thousands?|mio|mill|millions?|mrd|bn"
    r"|billions?|tonnes?|kg|[kmg]wh?|persons|anzahl)\b"
)


def reads_as_unit(text: str) -> bool:
    """Whether a cell is a unit, such as "2015=100" or "EUR million", and not a title that mentions one."""
    return len(text.split()) < 5 and bool(_UNIT_SIGN.search(text.casefold().replace("_", " ")))


def find_all(kind: str, wanted: str, names: Sequence[str]) -> list[int]:
    """The positions of a name given by the user: exactly, or else in any case, or else by a part of it."""
    loose = _loosely(wanted)
    attempts: list[tuple[Callable[[str], str], str]] = [
        (str, wanted.strip()),
        (str.casefold, wanted.strip().casefold()),
        (_loosely, loose),
        (lambda name: _loosely(code_of(name)), loose),
        (lambda name: _loosely(name.partition(":")[2]), loose),
        (plain, loose),
    ]
    for spelling, text in attempts:
        if text and (
            found := [index for index, name in enumerate(names) if spelling(name) == text]
        ):
            return found
    raise unknown_name(kind, wanted, filter(None, names))


def _loosely(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def find_name(kind: str, wanted: str, names: Sequence[str]) -> int:
    found = find_all(kind, wanted, names)
    if len(found) > 1:
        raise ambiguous_name(kind, wanted, [names[index] for index in found])
    return found[0]


def ambiguous_name(kind: str, wanted: str, matches: list[str]) -> InputError:
    advice = "Write one of them in full" if len(set(matches)) > 1 else "Give each a name of its own"
    return InputError(
        f"More than one {kind} answers to {wanted!r}: {listing(map(repr, matches))}. {advice}."
    )


def find_column(wanted: str, names: Sequence[str], keyword: str) -> int:
    """A column by its name, or by its number from 1."""
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    found = find_all("column", wanted, names)
    if len(found) > 1:
        raise InputError(
            f"The columns {listing(index + 1 for index in found)} are all named {wanted!r}. "
            f"Choose one by its number, for example with {option(keyword, str(found[0] + 1))}."
        )
    return found[0]
