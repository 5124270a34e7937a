"""Containers, encodings, limits and damage."""

import bz2
import contextlib
import gzip
import io
import json
import lzma
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from biarch.errors import InputError
from biarch.io import limits
from biarch.io.panel import read_panel

CSV = "geo,2001,2002\nTürkiye,1.5,2\nEspaña,3,\n"
CELLS = {"Türkiye": {"2001": 1.5, "2002": 2}, "España": {"2001": 3}}
JSONSTAT = {
    "class": "dataset",
    "id": ["time", "geo"],
    "size": [2, 2],
    "dimension": {
        "time": {"category": {"index": {"2002": 1, "2001": 0}}},
        "geo": {"category": {"index": ["TR", "ES"], "label": {"ES": "Spain", "TR": "Türkiye"}}},
    },
    "value": {"2": 2, "0": 1.5, "1": 3},
}


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.csv"), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


ROWS = [["geo", 2001, 2002], ["Türkiye", 1.5, 2], ["España", 3]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(cells, encoding):
    assert cells(CSV.encode(encoding)) == CELLS


def test_a_named_encoding(cells):
    assert list(cells("geo,2001,2002\nРоссия,1,2\n".encode("cp1251"), encoding="cp1251")) == ["Россия"]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(cells, module):
    assert cells(module.compress(CSV.encode())) == CELLS


def test_archives(cells):
    assert cells(zipped(Metadata_Country="a,b\n1,2\n", API_data=CSV)) == CELLS
    with pytest.raises(InputError, match=r"a\.csv, b\.csv.*sheet='a.csv'"):
        cells(zipped(a="x", b=CSV))
    assert cells(zipped(a="x", b=CSV), sheet="b.csv") == CELLS
    assert cells(gzip.compress(workbook(Data=ROWS))) == CELLS


def test_the_sheet_of_numbers_is_found(cells):
    assert cells(workbook(Cover=[["Prices"], ["Version", 2]], Data=[["Title"], [], *ROWS])) == CELLS
    with pytest.raises(InputError, match="2 sheets of numbers: A, B"):
        cells(workbook(A=ROWS, B=ROWS))
    assert cells(workbook(A=[[1, 2]], B=ROWS), sheet="b") == CELLS
    with pytest.raises(InputError, match="Did you mean Data"):
        cells(workbook(Data=ROWS), sheet="Date")


def test_dates_and_errors_in_a_workbook(cells):
    rows = [["day", "A", "B"], [date(2020, 1, 2), 1.234, 2], [date(2020, 1, 3), "#N/A", 4]]
    assert cells(workbook(Data=rows)) == {"A": {"2020-01-02": 1.234}, "B": {"2020-01-02": 2, "2020-01-03": 4}}
    with pytest.raises(InputError, match="'#DIV/0!' in row 4, column 3"):
        cells(workbook(Data=[*rows, [date(2020, 1, 6), 1, "#DIV/0!"]]))


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2001Q1", periods=4, freq="Q"),
        pd.period_range("2001-01-01", periods=4, freq="W"),
        pd.date_range("2020-03-29", periods=4, freq="h", tz="UTC"),
    ],
)
def test_parquet_in_every_layout(load, times):
    panel = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 4)), ["AT", "NA", "BE"], times)
    panel.iloc[1, 2] = np.nan
    long = panel.rename_axis(index="geo", columns="time").stack().rename("value").reset_index()
    for table in (panel.T, long, panel.set_axis(times.astype(str), axis=1)):
        read = load(table.to_parquet()).panel
        np.testing.assert_array_equal(read, panel)
        assert list(read.index) == ["AT", "NA", "BE"]
        if table.shape != panel.shape:
            assert list(read.columns) == list(times)


def test_jsonstat_sparse_dense_and_bundled(cells):
    expected = {"TR": {"2001": 1.5, "2002": 2}, "ES": {"2001": 3}}
    assert cells(json.dumps(JSONSTAT)) == expected
    assert cells(json.dumps(JSONSTAT | {"value": [1.5, 3, 2, None]})) == expected
    dimension = JSONSTAT["dimension"] | {"id": JSONSTAT["id"], "size": JSONSTAT["size"]}
    assert cells(json.dumps({"dataset": {"dimension": dimension, "value": JSONSTAT["value"]}})) == expected
    assert list(cells(json.dumps(JSONSTAT), only="Spain")) == ["ES"]
    with pytest.raises(InputError, match="3 values for 4 cells"):
        cells(json.dumps(JSONSTAT | {"value": [1, 2, 3]}))


def test_limits(load, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    for content in (b"1," * 6000, gzip.compress(b"1," * 6000), zipped(a="1," * 6000)):
        with pytest.raises(InputError, match=r"larger than the limit of 0\.01 MB"):
            load(content)
    monkeypatch.setattr(limits, "MAX_CELLS", 1000)
    with pytest.raises(InputError, match="limit of 1,000 cells"):
        load("1,2\n" * 100 + "1," * 100)


def test_a_far_cell_does_not_fill_memory(load):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(buffer)
    with pytest.raises(InputError, match="beyond the limit"):
        load(buffer.getvalue())


def test_paths_that_are_no_file(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_panel(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Cannot read"):
        read_panel(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        CSV.encode(),
        b"geo;date;value\nAT;31.01.2020;1,5\nAT;01.02.2020;2\nBE;31.01.2020;3\n",
        b"date\tA\tB\n2020-01\t1 e\t:\n2020-02\t3\t4\n",
        gzip.compress(CSV.encode(), mtime=0),
        zipped(a=CSV),
        workbook(Data=ROWS),
        json.dumps(JSONSTAT).encode(),
        pd.read_csv(io.StringIO(CSV)).to_parquet(),
    ],
    ids=["wide", "long", "columns", "gzip", "zip", "xlsx", "jsonstat", "parquet"],
)
def test_damage_gives_a_panel_or_a_message(load, content):
    rng = np.random.default_rng(0)
    for _ in range(60):
        start = rng.integers(len(content))
        noise = bytes(rng.choice(list(b'\0\xff\n",;-19a '), rng.integers(3)).tolist())
        rest = content[start + len(noise) :] if rng.random() < 0.8 else b""
        with contextlib.suppress(InputError):
            assert load(content[:start] + noise + rest).panel.size
