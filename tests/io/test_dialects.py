"""A random panel, written in a random dialect, reads back as it was."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from biarch.io.panel import load_panel

NAMES = ["AT", "NA", "Côte d'Ivoire", "Korea, Rep.", "United States", "Türkiye", "X1", "St. Lucia", "BE"]
SPELLINGS = {
    "Y": ["%Y", "%Y-01-01", "31/12/%Y", "X%Y"],
    "Q": ["%Y-Q%q", "%YQ%q", "Q%q %Y", "%Y Q%q"],
    "M": ["%Y-%m", "%YM%m", "%b %Y", "%Y%b", "%m/%Y", "%Y-%m-%d", "%B %Y", "%b-%y", "%Y%m"],
    "D": ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%Y%m%d", "%d-%b-%y"],
}


def random_panel(rng):
    frequency = str(rng.choice(list(SPELLINGS)))
    times = pd.period_range("1998-11-25", periods=rng.integers(4, 40), freq=frequency)
    names = rng.permutation(NAMES)[: rng.integers(2, len(NAMES))].tolist()
    values = (rng.normal(size=(len(names), len(times))) * 10.0 ** rng.integers(0, 6)).round(2)
    values[:, 1:-1][rng.random((len(names), len(times) - 2)) < rng.choice([0, 0.2])] = np.nan
    return pd.DataFrame(values, names, times), str(rng.choice(SPELLINGS[frequency]))


def number_writer(rng):
    point, group = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")][rng.integers(6)]
    gap, suffix = rng.choice(["", "NA", ":", "..", "n/a", "-"]), rng.choice(["", "", "%", " e", " "])
    marks = str.maketrans({".": point, ",": group})
    return lambda value: gap if np.isnan(value) else f"{value:,.2f}".translate(marks) + suffix


def rows_of(panel, spelling, rng):
    write = number_writer(rng)
    panel = panel.iloc[:, ::-1] if rng.random() < 0.3 else panel
    times = [time.strftime(spelling) for time in panel.columns]
    rows = [["country", *times], *([name, *map(write, row)] for name, row in panel.iterrows())]
    layout = rng.integers(3)
    if layout == 1:
        rows = [list(row) for row in zip(["date", *times], *rows[1:], strict=True)]
    if layout == 2:
        cells = [[row[0], time, text] for row in rows[1:] for time, text in zip(times, row[1:], strict=True)]
        rows = [["country", "date", "value"], *(cells[i] for i in rng.permutation(len(cells)))]
    return rows


def dress(rows, rng):
    if rng.random() < 0.2:
        rows = [row[:-1] if row[-1] == "" else row for row in rows]
    if rng.random() < 0.2:
        rows = [["", *row, ""] for row in rows]
    if rng.random() < 0.3:
        rows.insert(rng.integers(1, len(rows)), [])
    if rng.random() < 0.4:
        rows = [["Prices, by country"], ["Last update", "2024-05-06"], [], *rows]
    if rng.random() < 0.4:
        rows += [[], ["Source: the office, 2024"], [":", "not available"]]
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=rng.choice(list(",;\t|")),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(rows)
    return text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(200))
def test_a_panel_survives_any_dialect(tmp_path, seed):
    rng = np.random.default_rng(seed)
    panel, spelling = random_panel(rng)
    path = tmp_path / "panel.csv"
    path.write_bytes(dress(rows_of(panel, spelling, rng), rng))
    read = load_panel(path).panel
    assert sorted(read.index) == sorted(panel.index)
    assert list(read.columns) == list(
        panel.columns.to_timestamp() if "D" in panel.columns.freqstr[0] else panel.columns
    )
    np.testing.assert_array_equal(read.loc[panel.index], panel)
