"""What a column's name suggests about its role."""

import re
from collections.abc import Callable, Sequence

from biarch.errors import unknown_name


def plain(name: str) -> str:
    r"""Lower-case words, without a unit in brackets or the `\TIME_PERIOD` of a corner cell."""
    name = re.sub(r"\(.*?\)|\[.*?\]|\\.*", "", name[:200])
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _rule(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern)
    return lambda name: compiled.fullmatch(plain(name)) is not None


_TIME = (
    "time|date|datetime|timestamp|period|year|month|quarter|week|day|hour|age|wavelength|datum|jahr|monat"
    "|zeit|zeitraum|année|annee|période|mois|fecha|año|ano|anno|periodo|tid"
)
_PLACE = (
    "geo|country|countries|area|location|entity|economy|region|state|nation|province|city|land|pays|país"
    "|iso[23]?c?|jurisdiction"
)
_CURVE = "id|curve|subject|sample|station|ticker|symbol|name|meter|sensor|patient|child|site|firm|label"
_UNIT = "units?( of)?( measure| mult| multiplier| code| name)?|uom|currency|scale|scalar factor|einheit"
_FREQUENCY = "(time )?freq(uency)?( code| name)?"
_INDICATOR = r"(indicator|indic|measure|na item)( \w+)?"

names_time = _rule(rf"t|x|ds|yr|argvals|visit|step|({_TIME})s?( \w+)?|[^\W\d]+ ({_TIME})")
names_value = _rule(r"(obs |observation |data )?value|values|val|y|wert|valeur|valor|valore")
names_place = _rule(rf"(\w+ )?({_PLACE})( \w+){{0,2}}")
names_curve = _rule(rf"(\w+ )?({_CURVE})( id| no| number| code)?|(\w+ )?code|lclid|no|nr")
names_row_number = _rule(r"|unnamed 0|index|row|rownames?|row names|x")
names_frequency = _rule(_FREQUENCY)
# Curves that differ in one of these cannot be compared.
names_measure = _rule(f"{_UNIT}|{_FREQUENCY}|{_INDICATOR}")
# These may name the curves, but one curve must not be spliced from several of their values.
names_breakdown = _rule(r"(series|variable|item|element|sex|gender|age|s adj|adjustment|price base)( \w+)?")
# Remarks on a value, which never tell curves apart.
names_remark = _rule(
    r"(.* )?(flags?|status|notes?|footnotes?|comments?|remarks?|annotations?|decimals|updated?|quality)( .*)?"
    r"|obs (?!value).*|action|estimates start after"
)
names_total = _rule(r"(grand )?(totals?|sum|average|mean|gesamt|summe|insgesamt)")


def find_name(kind: str, wanted: str, names: Sequence[str]) -> int:
    """The position of a name given by the user: exactly, or else in any case."""
    for spelling in (str, str.casefold, lambda name: name.casefold().replace("_", " "), plain):
        spelled = [spelling(name) for name in names]
        if spelling(wanted.strip()) in spelled and wanted.strip():
            return spelled.index(spelling(wanted.strip()))
    raise unknown_name(kind, wanted, filter(None, names))


def find_column(wanted: str, names: Sequence[str]) -> int:
    """A column by its name, or by its number from 1."""
    if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return find_name("column", wanted, names)
