import json
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import pytest

from biarch.errors import InputError
from biarch.panel.stored_labels import times_from_json, times_to_json
from biarch.panel.time_parsing import parse_times, read_times
from biarch.panel.times import describe_frequency, format_times, time_positions


def index(text):
    return pd.Index(text.split("|"))


@pytest.mark.parametrize(
    ("labels", "texts", "frequency"),
    [
        ("2002|2001", "2002|2001", "annual"),
        ("X1960|1961 [YR1961]|1962*", "1960|1961|1962", "annual"),
        ("1990|1995|2000", "1990|1995|2000", "every 5 years"),
        ("2011-12|2012-13", "2011|2012", "annual"),
        ("2015-S2|2016H1", "2015-S2|2016-S1", "half-yearly"),
        ("2015-Q4|2016Q1|Q2 2016|3Q16", "2015-Q4|2016-Q1|2016-Q2|2016-Q3", "quarterly"),
        (
            "2015M07|2015-08|2015Sep|Oct 2015|11/2015",
            "2015-07|2015-08|2015-09|2015-10|2015-11",
            "monthly",
        ),
        ("März 2015|avril 2015", "2015-03|2015-04", "monthly"),
        ("Nov-99|Dec-99|Jan-00", "1999-11|1999-12|2000-01", "monthly"),
        ("200112|200201", "2001-12|2002-01", "monthly"),
        ("2001.09|2001.10", "2001-09|2001-10", "monthly"),
        ("2015-W53|2016W01", "2015-W53|2016-W01", "weekly"),
        ("2020-01-01|2020-04-01|2020-07-01", "2020-Q1|2020-Q2|2020-Q3", "quarterly"),
        ("2020-01-31|2020-02-29", "2020-01|2020-02", "monthly"),
        ("2019-12-31|2020-12-31", "2019|2020", "annual"),
        ("01/11/2019|01/12/2019|01/01/2020", "2019-11|2019-12|2020-01", "monthly"),
        ("2020-01-31|2020-02-01", "2020-01-31|2020-02-01", "daily"),
        ("01/02/2020|31/01/2020", "2020-02-01|2020-01-31", "daily"),
        ("1/2/20|1/9/20|1/16/20", "2020-01-02|2020-01-09|2020-01-16", "weekly"),
        ("01.02.2020|02.02.2020", "2020-02-01|2020-02-02", "daily"),
        ("31jan2020|Feb 1, 2020", "2020-01-31|2020-02-01", "daily"),
        (
            "1/13/2020 11:30 PM|1/14/2020 12:00 AM",
            "2020-01-13 23:30|2020-01-14 00:00",
            "every 30 minutes",
        ),
        (
            "2020-10-25T02:00+02:00|2020-10-25T02:00+01:00",
            "2020-10-25 00:00|2020-10-25 01:00",
            "hourly",
        ),
        (
            "2020-01-01 05:30+0530|2019-12-31 22:00 -03|2020-01-01 02:00 GMT",
            "2020-01-01 00:00|2020-01-01 01:00|2020-01-01 02:00",
            "hourly",
        ),
        ("31.01.2020 23:00|31.01.2020 24:00", "2020-01-31 23:00|2020-02-01 00:00", "hourly"),
        ("8:00|16:00|0:00", "08:00|16:00|24:00", "every 8 hours"),
        ("jan30|jan31|feb01", "Jan 30|Jan 31|Feb 01", "daily"),
        ("November|December|January", "Nov|Dec|Jan", "monthly"),
        ("1|1.25|2", "1|1.25|2", "unevenly spaced"),
        ("-18|0|18", "-18|0|18", "evenly spaced"),
        ("850.0|2500.0", "850|2500", "evenly spaced"),
        ("2001.25|2001.5", "2001.25|2001.5", "evenly spaced"),
        ("2015-A1|2016-A1", "2015|2016", "annual"),
        ("2015-Q1: Q1 2015|2015-Q2: Q2 2015", "2015-Q1|2015-Q2", "quarterly"),
        ("2015-D365|2016-D001", "2015-12-31|2016-01-01", "daily"),
        ("2015-T2|2015-T3|2016-T1", "2015-T2|2015-T3|2016-T1", "every four-month period"),
        ("2015-T3|2015-T4|2016-T1", "2015-Q3|2015-Q4|2016-Q1", "quarterly"),
        ("2014-01-01/P1Y|2015-01-01/P1Y", "2014|2015", "annual"),
        ("2014-01-01/P3M|2014-04-01/P3M", "2014-Q1|2014-Q2", "quarterly"),
        (
            "2014-01-01T00:00:00/PT1H|2014-01-01T01:00:00/PT1H",
            "2014-01-01 00:00|2014-01-01 01:00",
            "hourly",
        ),
        ("2020-01-06/2020-01-12|2020-01-13/2020-01-19", "2020-01-06|2020-01-13", "weekly"),
        (
            "14/05/2021 00:00 - 00:15|14/05/2021 00:15 - 00:30",
            "2021-05-14 00:00|2021-05-14 00:15",
            "every 15 minutes",
        ),
        ("1950-1955|1955-1960", "1950|1955", "every 5 years"),
        ("3 Mo|1Y|10 years", "0.25|1|10", "unevenly spaced"),
        ("109|110+", "109|110", "evenly spaced"),
        ("week 1|week 2", "1|2", "evenly spaced"),
    ],
)
def test_spellings(labels, texts, frequency):
    times = parse_times(index(labels))
    assert format_times(times) == texts.split("|")
    assert describe_frequency(times) == frequency
    assert parse_times(times).equals(times)


@pytest.mark.parametrize(
    "labels",
    [
        "height|weight",
        "V1|V2",
        "x1|x2",
        "Q1|Q2",
        "2001|total",
        "2001|2001-Q1",
        "1|nan",
        "t1|h2",
        "2020-02-30",
        "2015-D365|2015-D366",
        "2019|2020|2011-2020",
        "5m|10m",
    ],
)
def test_other_labels_are_not_times(labels):
    assert parse_times(index(labels)) is None
    assert time_positions(index(labels)) is None


def test_numeric_indexes_are_left_alone():
    for labels in (pd.RangeIndex(3), pd.Index([2001, 2002]), pd.Index([0.5, 0.25])):
        assert parse_times(labels) is labels


def test_date_objects_are_times():
    assert format_times(parse_times(pd.Index([date(2020, 1, 1), date(2020, 2, 1)]))) == [
        "2020-01",
        "2020-02",
    ]


def test_ambiguous_dates_are_not_guessed():
    labels = index("01/02/2020|01/03/2020")
    assert parse_times(labels) is None
    with pytest.raises(InputError, match="dayfirst='yes'"):
        read_times(labels)
    assert format_times(read_times(labels, dayfirst=True)) == ["2020-02", "2020-03"]
    assert format_times(read_times(labels, dayfirst=False)) == ["2020-01-02", "2020-01-03"]


@pytest.mark.parametrize(
    ("labels", "steps"),
    [
        ("2020-01|2020-02|2020-03|2020-06", [1, 1, 3]),
        ("2020-S1|2020-S2|2021-S1", [1, 1]),
        ("2020-01-15|2020-02-15|2020-03-15", [1, 1]),
        ("2024-03-27|2024-03-28|2024-04-02|2024-04-03", [1, 1, 1]),  # a weekend and two holidays
        ("2024-03-27|2024-03-28|2024-03-29|2024-04-26", [1, 1, 20]),
        ("2024-03-01|2024-03-04|2024-03-10|2024-03-30", [3, 6, 20]),
        ("2020-01-01 00:00|2020-01-01 06:00|2020-01-02 00:00", [0.25, 0.75]),
        ("00:30|01:00|03:00", [0.5, 2]),
        ("Nov|Dec|Feb", [1, 2]),
        ("1|1.25|3", [0.25, 1.75]),
    ],
)
def test_positions(labels, steps):
    np.testing.assert_allclose(np.diff(time_positions(parse_times(index(labels)))), steps)


def test_close_labels_get_distinct_texts():
    for times in (
        pd.Index([1.0, 1.0 + 1e-13]),
        pd.date_range("2020-10-25", periods=5, freq="h", tz="Europe/Paris"),
    ):
        assert len(set(format_times(times))) == len(times)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2001", periods=3, freq="Q-MAR", name="t"),
        pd.date_range("2020-10-25", periods=5, freq="h", tz="Europe/Paris"),
        pd.DatetimeIndex(["2020-01-01 00:00:00.000000001+05:30"]),
        pd.DatetimeIndex(["2020-01-01"], tz="UTC").as_unit("s"),
        parse_times(index("2015-S1|2015-S2")),
        parse_times(index("2015-T1|2015-T2")),
        parse_times(index("00:30|01:00")),
        parse_times(index("Nov|Dec|Jan")),
        pd.RangeIndex(3),
        pd.Index([0.1, np.inf], dtype="float32"),
        pd.Index(["a", "2001"]),
        pd.Index(["a", 1, 2.5, None, (1, "b"), date(2020, 1, 2), time(3), datetime(2020, 1, 2, 3)]),
        pd.MultiIndex.from_product([["a"], [1, 2]], names=["x", None]),
        pd.interval_range(0, 3),
    ],
)
def test_json_round_trip(times):
    stored = json.dumps(times_to_json(times), allow_nan=False)
    restored = times_from_json(json.loads(stored))
    assert (list(restored), restored.dtype, restored.names) == (
        list(times),
        times.dtype,
        times.names,
    )


@pytest.mark.parametrize(
    "stored",
    [
        None,
        {},
        {"kind": "other", "name": None, "values": []},
        {"kind": "periods", "name": None, "freq": "often", "values": [1]},
        {"kind": "periods", "name": None, "freq": "M", "values": ["a"]},
        {"kind": "ticks", "name": None, "dtype": "M8[s]", "zone": "Moon/Base", "values": [1]},
        {"kind": "labels", "name": None, "dtype": "int64", "values": "abc"},
    ],
)
def test_nonsense_is_refused(stored):
    with pytest.raises(ValueError):
        times_from_json(stored)
