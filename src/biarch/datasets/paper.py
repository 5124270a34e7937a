"""The case of Alcacer, Benítez, Bolós and Epifanio (2026, arXiv:2606.15881): European bond yields."""

from pathlib import Path

import pandas as pd

from biarch.io.reading import LoadedPanel, load_panel
from biarch.model.result import Result

SOURCE = "eurostat:irt_lt_mcby_m"
COUNTRIES = "AT,BE,CY,CZ,DE,DK,EL,ES,FI,FR,HU,IE,IT,LT,LU,LV,MT,NL,PL,PT,SE,SK,UK"
FIRST, LAST = "2001-01", "2025-04"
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
    """Monthly 10-year government bond yields of the paper's 23 countries, from Eurostat or a copy of its file.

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
    found = {
        name: code if code in result.curve_archetypes else ""
        for name, code in CURVE_CONCLUSIONS.items()
    }
    for episode, (first, last) in TIME_CONCLUSIONS.items():
        found[episode] = ", ".join(
            name for name in result.time_archetypes if first <= int(name[:4]) <= last
        )
    lines = {name: (match or "none", "yes" if match else "no") for name, match in found.items()}
    return pd.DataFrame(lines, index=["this fit", "agrees"]).T.rename_axis("the paper")
