"""Times that are not understood are refused, and `time_format` reads them."""

import pytest

from biarch.errors import InputError

FORMATS = [
    ("%YU%V", "2020U53|2021U01", "2020-W53|2021-W01"),
    ("%Y%V", "201952|202001", "2019-W52|2020-W01"),
    ("%YKW%q", "1995KW04|1996KW01", "1995-Q4|1996-Q1"),
    ("%Y%q", "20154|20161", "2015-Q4|2016-Q1"),
    ("%YMM%m", "1995MM12|1996MM01", "1995-12|1996-01"),
    ("%d_%m_%Y %H%z", "05_01_2020 00+0100|06_01_2020 00+0100", "2020-01-05|2020-01-06"),
    ("FY%y", "FY19|FY20", "2019|2020"),
    ("%YJJ00", "1995JJ00|1996JJ00", "1995|1996"),
    ("%d_%m_%Y", "05_01_2020|06_01_2020", "2020-01-05|2020-01-06"),
    ("%Y.%m.%d %Hh", "2020.01.05 23h|2020.01.06 01h", "2020-01-05 23:00|2020-01-06 01:00"),
]


def layouts(labels):
    first, second = labels.split("|")
    return [
        f"geo,{first},{second}\nAT,1,2\nBE,3,4\n",
        f"Periode,AT,BE\n{first},1,3\n{second},2,4\n",
        f"wann,AT,BE\n{first},1,3\n{second},2,4\n",
        f"geo,wann,value\nAT,{first},1\nAT,{second},2\nBE,{first},3\nBE,{second},4\n",
    ]


@pytest.mark.parametrize(("time_format", "labels", "times"), FORMATS)
def test_unknown_forms_are_refused_until_they_are_named(cells, time_format, labels, times):
    first, second = times.split("|")
    for text in layouts(labels):
        with pytest.raises(InputError, match="time_format="):
            cells(text)
        assert cells(text, time_format=time_format) == {
            "AT": {first: 1, second: 2},
            "BE": {first: 3, second: 4},
        }
        assert cells(text, time_format=time_format, start=labels.split("|")[1])["BE"] == {second: 4}


@pytest.mark.parametrize(
    ("time_format", "labels", "times"),
    [
        ("spreadsheet", "45308|45309", ["2024-01-17", "2024-01-18"]),
        ("%s", "1705449600|1705536000", ["2024-01-17", "2024-01-18"]),
        ("number", "20151|20152", ["20151", "20152"]),
        ("%Hh%M", "23h00|23h30", ["23:00", "23:30"]),
    ],
)
def test_counts_and_clocks(cells, time_format, labels, times):
    for text in layouts(labels)[:2]:
        assert list(cells(text, time_format=time_format)["AT"]) == times


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Perioden,A,B\nspring,1,2\nsummer,3,4\n", {}, r"'spring' in row 2, column 1 \(Perioden\)"),
        ("date,101,205\n5.I.2020,1,2\n6.I.2020,3,4\n", {}, r"column 1 \(date\)"),
        (
            "date,hour,A\n5.I.2020,1,2.5\n5.I.2020,2,1\n6.I.2020,3,4.5\n",
            {},
            r"column 1 \(date\).*time='2'",
        ),
        (
            "year,month,value\n2001,styczeń,1\n2001,luty,2\n2002,styczeń,3\n",
            {},
            "'month'.*part of the time",
        ),
        ("year,A,B\n2001,1,2\n2002,3,4\n", {"time_format": "%YU%V"}, "'2001' .* does not fit"),
        (
            "week,A,B\n2021U52,1,2\n2021U53,3,4\n",
            {"time_format": "%YU%V"},
            "'2021U53' .* does not fit",
        ),
        (
            "time,A,B\n20153,0,1\n20154,1,2\n20155,3,4\n",
            {"time_format": "%Y%q"},
            "'20155' .* does not fit",
        ),
        ("year,A,B\n2001,1,2\n2002,3,4\n", {"time_format": "YYYY"}, "needs a year"),
        ("name,a,b\nx,1,2\ny,3,4\n", {"time_format": "%Y"}, "matches nothing"),
    ],
)
def test_the_cause_is_named(load, text, options, message):
    with pytest.raises(InputError, match=message):
        load(text, **options)


def test_a_table_can_be_declared_to_have_no_times(cells):
    assert cells("period,a,b\nearly,1,2\nlate,3,4\n", time="none")["late"] == {"a": 3, "b": 4}


def test_one_frequency_is_chosen_among_unknown_forms(cells):
    text = "Perioden,A\n1995KW03,1\n1995KW04,2\n1995JJ00,3\n"
    assert cells(text, time_format="%YKW%q", where={"freq": "Q"}) == {
        "A": {"1995-Q3": 1, "1995-Q4": 2}
    }


def test_a_heading_says_which_part_of_the_year_a_number_is(cells):
    assert list(cells("year_week,A\n2020-01,1\n2020-02,2\n")["A"]) == ["2020-W01", "2020-W02"]
    assert list(cells("quarter,A\n2020.4,1\n2021.1,2\n")["A"]) == ["2020-Q4", "2021-Q1"]
    with pytest.raises(InputError, match=r"a year and a quarter.*time_format='%Y-%q'"):
        cells("when,A\n2020-3,1\n2020-4,2\n2021-1,3\n")


def test_a_thirteenth_month_is_left_out_on_request(cells):
    text = "when,A\n197311,1\n197312,2\n197313,9\n197401,3\n"
    with pytest.raises(InputError, match=r"'197313' in row 4.*where={'freq': 'M'}"):
        cells(text)
    assert cells(text, where={"freq": "M"}) == {"A": {"1973-11": 1, "1973-12": 2, "1974-01": 3}}
