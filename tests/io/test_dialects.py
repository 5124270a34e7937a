"""A random panel, written in a random dialect, reads back as it was."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from biarch.errors import InputError
from biarch.io.reading import load_panel

NAMES = [
    "AT",
    "NA",
    "Côte d'Ivoire",
    "Korea, Rep.",
    "United States",
    "Türkiye",
    "X1",
    "St. Lucia",
    "BE",
]
SPELLINGS = {
    "Y": ["%Y", "%Y-01-01", "31/12/%Y", "X%Y"],
    "Q": ["%Y-Q%q", "%YQ%q", "Q%q %Y", "%Y Q%q"],
    "M": ["%Y-%m", "%YM%m", "%b %Y", "%Y%b", "%m/%Y", "%Y-%m-%d", "%B %Y", "%b-%y", "%Y%m"],
    "D": [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%b %d, %Y",
        "%Y%m%d",
        "%d-%b-%y",
    ],
}


def random_panel(rng):
    frequency = str(rng.choice(list(SPELLINGS)))
    times = pd.period_range("1998-11-25", periods=rng.integers(4, 40), freq=frequency)
    names = rng.permutation(NAMES)[: rng.integers(2, len(NAMES))].tolist()
    values = (rng.normal(size=(len(names), len(times))) * 10.0 ** rng.integers(0, 6)).round(2)
    values[:, 1:-1][rng.random((len(names), len(times) - 2)) < rng.choice([0, 0.2])] = np.nan
    return pd.DataFrame(values, names, times), str(rng.choice(SPELLINGS[frequency]))


def number_writer(rng):
    point, group = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0"), (".", "'")][
        rng.integers(6)
    ]
    gap, suffix = (
        rng.choice(["", "NA", ":", "..", "n/a", "-"]),
        rng.choice(["", "", "%", " e", " "]),
    )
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
        cells = [
            [row[0], time, text]
            for row in rows[1:]
            for time, text in zip(times, row[1:], strict=True)
        ]
        rows = [["country", "date", "value"], *(cells[i] for i in rng.permutation(len(cells)))]
    return rows


def dress(rows, rng, encodings=("utf-8", "utf-8-sig", "utf-16", "cp1252")):
    if rng.random() < 0.2:
        rows = [row[:-1] if row[-1:] == [""] else row for row in rows]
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
    return text.getvalue().encode(rng.choice(encodings))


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


ODD_NAMES = [
    "East",
    "3M",
    "Q1",
    "May",
    "A",
    "Total",
    "No",
    "Time",
    "St Kitts",
    "#1",
    "2nd",
    "x",
    "Value",
    "Łódź",
]
ODD_SPELLINGS = {
    "Y": ["%Y-A1", "%Y-01-01/P1Y", "%YJJ00", "Y%Y", "%Y estimate"],
    "Q": ["%Y%q", "%YKW0%q", "%Y. %q. kv", "%YK%q"],
    "M": ["%YMM%m", "%Y-M%m", "%m.%Y", "%Y-%m-01/P1M"],
    "D": ["%Y-D%j", "%d_%m_%Y", "%d/%m/%y", "%Y-%m-%d 00:00 - %Y-%m-%d 23:59"],
}


def hard_panel(rng):
    """Small, so that little evidence settles each guess, with awkward names, values and times."""
    frequency = str(rng.choice(list(SPELLINGS)))
    start = pd.Timestamp("1990-01-01") + pd.Timedelta(days=int(rng.integers(12_000)))
    times = pd.period_range(start, periods=rng.integers(3, 9), freq=frequency)
    names = rng.permutation(NAMES + ODD_NAMES)[: rng.integers(2, 6)].tolist()
    shape = (len(names), len(times))
    values = [
        rng.normal(size=shape).round(2),
        rng.integers(0, 13, shape),
        rng.integers(1990, 2030, shape),
    ][rng.integers(3)]
    values = values.astype(float)
    values[:, 1:-1][rng.random((len(names), len(times) - 2)) < rng.choice([0, 0.3])] = np.nan
    return pd.DataFrame(values, names, times), str(
        rng.choice(SPELLINGS[frequency] + ODD_SPELLINGS[frequency])
    )


def in_any_format(rows, rng):
    kind = rng.choice(
        ["delimited", "spaced", "workbook", "parquet", "stacked"], p=[0.5, 0.2, 0.1, 0.1, 0.1]
    )
    if kind == "parquet":
        return pd.DataFrame(rows[1:], columns=rows[0]).to_parquet()
    if kind == "workbook":
        file = io.BytesIO()
        pd.DataFrame(rows).to_excel(file, header=False, index=False)
        return file.getvalue()
    if kind == "spaced":
        lines = [
            "  ".join(f'"{cell}"' if " " in cell or "#" in cell else cell.rjust(8) for cell in row)
            for row in rows
        ]
        return "\n".join(
            [rng.choice(["# 3 sites, 2 years", "Prices, by country\n", ""]), *lines]
        ).encode()
    return dress(
        [*rows, [], ["Other prices"], *rows] if kind == "stacked" else rows,
        rng,
        ["utf-8", "utf-16", "utf-16-le"],
    )


def read_back(path, seed):
    """The panel that was written and the one that was read, which is None if it was refused."""
    rng = np.random.default_rng(seed)
    panel, spelling = hard_panel(rng)
    path.write_bytes(in_any_format(rows_of(panel, spelling, rng), rng))
    try:
        return panel, load_panel(path).panel
    except InputError:
        return panel, None


def is_same(read, panel):
    times = panel.columns.to_timestamp() if panel.columns.freqstr == "D" else panel.columns
    same_labels = sorted(read.index) == sorted(panel.index) and list(read.columns) == list(times)
    return same_labels and np.array_equal(read.loc[panel.index], panel, equal_nan=True)


def test_a_panel_is_read_back_or_refused_and_never_misread(tmp_path):
    results = {seed: read_back(tmp_path / "panel", seed) for seed in range(400)}
    read = {
        seed: is_same(found, panel) for seed, (panel, found) in results.items() if found is not None
    }
    assert [seed for seed, same in read.items() if not same] == []
    assert len(read) > 240  # refusing everything would also be safe
