"""European bond yields, as in Alcacer, Benítez, Bolós and Epifanio (2026, arXiv:2606.15881)."""

from pathlib import Path

import pandas as pd

from biarch.io.reading import LoadedPanel, load_panel
from biarch.model.result import Result

SOURCE = "eurostat:irt_lt_mcby_m"
COUNTRIES = "AT,BE,CY,CZ,DE,DK,EL,ES,FI,FR,HU,IE,IT,LT,LU,LV,MT,NL,PL,PT,SE,SK,UK"
FIRST = "2001-01"
LAST = "2025-04"
CURVE_CONCLUSIONS = {"Germany": "DE", "Greece": "EL", "Hungary": "HU"}
# The paper names episodes. These are the years that we take them to mean.
TIME_CONCLUSIONS = {
    "2001 (high yields)": (2001, 2001),
    "euro-area debt crisis": (2010, 2013),
    "COVID-19 (low yields)": (2020, 2021),
}


def load_paper_panel(source: str | Path = SOURCE) -> LoadedPanel:
    return load_panel(source, only=COUNTRIES.split(","), start=FIRST, end=LAST)


def paper_panel(source: str | Path = SOURCE) -> pd.DataFrame:
    """Monthly 10-year government bond yields of the paper's 23 countries, from Eurostat.

    Parameters
    ----------
    source : str or Path
        A copy of the dataset `irt_lt_mcby_m`. The default is to download it.

    Returns
    -------
    DataFrame
    """
    return load_paper_panel(source).panel


def beside_conclusions(result: Result) -> pd.DataFrame:
    """Each of the paper's archetypes, and the archetype of this fit that agrees with it."""
    curves = result._curve_title_of.items()
    times = result._time_title_of.items()
    matches = {}
    for country, code in CURVE_CONCLUSIONS.items():
        matches[country] = [title for name, title in curves if name == code]
    for episode, (first, last) in TIME_CONCLUSIONS.items():
        matches[episode] = [title for name, title in times if first <= _year(name) <= last]
    lines = {conclusion: _agreement(names) for conclusion, names in matches.items()}
    return pd.DataFrame(lines, index=["this fit", "agrees"]).T.rename_axis("the paper")


def _year(name: str) -> int:
    """Of a time archetype, whose name begins with it."""
    return int(name[: len("YYYY")])


def _agreement(names: list[str]) -> tuple[str, str]:
    if not names:
        return "none", "no"
    return ", ".join(names), "yes"
