"""The demo: US employment growth by industry, and the recessions to compare it with."""

from pathlib import Path

import pandas as pd

FILE = Path(__file__).with_name("us_employment_growth.csv")
CREDIT = (
    "Source: US Bureau of Labor Statistics, Current Employment Statistics (public domain), "
    "as collected in the R package fpp3."
)
# Peak and trough months, as dated by the National Bureau of Economic Research.
RECESSIONS = (("1990-07", "1991-03"), ("2001-03", "2001-11"), ("2007-12", "2009-06"))


def employment() -> pd.DataFrame:
    """Year-on-year growth of employment, in per cent, in 17 US industries from 1985-01 to 2019-09.

    The industries do not overlap, and add up to all non-farm employment.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> biarch.datasets.employment().shape
    (17, 417)
    """
    panel = pd.read_csv(FILE, index_col=0).T
    return panel.set_axis(pd.PeriodIndex(panel.columns, freq="M"), axis=1)


def beside_recessions(spells: pd.DataFrame) -> pd.DataFrame:
    """Each recession, the first of these spells that begins in it or within a year after, and the lags."""
    lines = {}
    for peak, trough in ((pd.Period(start), pd.Period(end)) for start, end in RECESSIONS):
        near = spells[(spells["end"] >= peak) & (spells["start"] <= trough + 12)]
        line = ["none", "", ""]
        if len(near):
            start, end = near["start"].iloc[0], near["end"].iloc[0]
            line = [f"{start} to {end}", f"{(start - peak).n} months", f"{(end - trough).n} months"]
        lines[f"{peak} to {trough}"] = line
    table = pd.DataFrame(lines, index=["slump spell", "starts later by", "ends later by"]).T
    return table.rename_axis("NBER recession")
