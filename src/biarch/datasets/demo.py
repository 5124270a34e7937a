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
MOST_LAG = 12  # months after the trough: growth on the year shows a slump for up to a year more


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


def beside_recessions(lows: pd.DataFrame) -> pd.DataFrame:
    """Each recession, the first of these lows that reaches it or soon follows, and the lags."""
    lines = {}
    for peak, trough in RECESSIONS:
        lines[f"{peak} to {trough}"] = _low_and_lags(lows, pd.Period(peak), pd.Period(trough))
    table = pd.DataFrame(lines, index=["low", "starts later by", "ends later by"]).T
    return table.rename_axis("NBER recession")


def _low_and_lags(lows: pd.DataFrame, peak: pd.Period, trough: pd.Period) -> list[str]:
    is_near = (lows["end"] >= peak) & (lows["start"] <= trough + MOST_LAG)
    if not is_near.any():
        return ["none", "", ""]
    first = lows[is_near].iloc[0]
    start_lag = first["start"] - peak
    end_lag = first["end"] - trough
    return [f"{first['start']} to {first['end']}", f"{start_lag.n} months", f"{end_lag.n} months"]
