import json

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.panel.times import format_times
from tests.cli.running import biarch_here


def saved(folder, times, **series):
    series = series or {"demand": np.arange(len(times), dtype=float)}
    pd.DataFrame({"time": times, **series}).to_csv(folder / "series.csv", index=False)
    return folder / "series.csv"


def loaded(folder, times, **options):
    return biarch.load_panel(saved(folder, times), **options).panel


@pytest.mark.parametrize(
    ("times", "fold", "shape", "first_curve", "last_column"),
    [
        (
            pd.date_range("2024-01-01", periods=480, freq="30min"),
            "day",
            (10, 48),
            "2024-01-01",
            "23:30",
        ),
        (
            pd.date_range("2024-01-01", periods=504, freq="h"),
            "week",
            (3, 168),
            "2024-01-01",
            "167:00",
        ),
        (pd.date_range("2024-01-01", periods=70), "week", (10, 7), "2024-01-01", "Sun"),
        (pd.period_range("2001-01", periods=60, freq="M"), "year", (5, 12), "2001", "Dec"),
        (pd.period_range("2001Q1", periods=20, freq="Q"), "year", (5, 4), "2001", "4"),
        (pd.date_range("2001-01-01", periods=156, freq="7D"), "year", (3, 52), "2001", "52"),
    ],
)
def test_a_series_is_cut_in_order(tmp_path, times, fold, shape, first_curve, last_column):
    panel = loaded(tmp_path, times, fold=fold)
    np.testing.assert_array_equal(panel, np.arange(len(times)).reshape(shape))
    assert (panel.index[0], format_times(panel.columns)[-1]) == (first_curve, last_column)
    assert biarch.analyse(panel, 2, 2).result.arrays.positions is not None


def test_days_keep_their_date_in_every_year_and_no_value_is_lost(tmp_path):
    days = pd.date_range("2019-03-01", "2021-06-30")
    panel = loaded(tmp_path, days, fold="year")
    first_of_march = [days.get_loc(f"{year}-03-01") for year in (2019, 2020, 2021)]
    assert panel.iloc[:, 60].tolist() == first_of_march
    assert panel.count(axis=1).sum() == len(days)


def test_several_series_are_cut_alike(tmp_path):
    hours = pd.date_range("2024-01-01", periods=48, freq="h")
    file = saved(tmp_path, hours, north=np.arange(48.0), south=-np.arange(48.0))
    panel = biarch.load_panel(file, fold="day").panel
    assert panel.loc["south 2024-01-02"].tolist() == list(range(-24, -48, -1))


@pytest.mark.parametrize(
    ("frequency", "rule"), [("D", "D"), ("w", "W"), ("monthly", "MS"), ("Q", "QS")]
)
def test_frequency_is_the_mean_of_each_period(tmp_path, frequency, rule):
    hours = pd.date_range("2023-01-10", "2023-12-31 18:00", freq="6h")
    expected = pd.Series(np.arange(len(hours)), hours).resample(rule).mean()
    np.testing.assert_allclose(loaded(tmp_path, hours, frequency=frequency).iloc[0], expected)


def test_a_code_is_not_averaged_and_a_partial_period_is_named(tmp_path):
    values = np.arange(1.0, 15)
    values[1] = -9999
    file = saved(tmp_path, pd.period_range("2001-01", periods=14, freq="M"), x=values)
    read = biarch.load_panel(file, frequency="Q")
    assert read.panel.iloc[0].tolist() == [2, 5, 8, 11, 13.5]
    assert "The data cover only part of 2002-Q1." in read.notes


def test_monthly_and_quarterly_indicators_share_time_archetypes(tmp_path):
    values = biarch.datasets.planted(8, 36, 2, 2).values
    names = list("abcdefgh")
    months = pd.DataFrame(values, names, pd.period_range("2001-01", periods=36, freq="M"))
    quarters = months.T.groupby(months.columns.asfreq("Q")).mean().T
    long = pd.concat(
        {"jobs": months.stack(), "output": quarters.stack()}, names=["kind", "name", "time"]
    )
    long.rename("value").to_csv(file := tmp_path / "long.csv")
    assert "--frequency Q" in biarch_here("fit", file, "--indicator", "kind", "--json").stderr
    panels = biarch.load_panel(file, indicator="kind", frequency="Q").panel
    pd.testing.assert_frame_equal(panels["jobs"], panels["output"])
    assert biarch.analyse(panels, 2, 2).result.c == 2


def test_a_single_series_is_pointed_to_fold_and_an_update_repeats_it(tmp_path):
    values = biarch.datasets.planted(30, 24, 2, 2).values.ravel()
    hours = pd.date_range("2024-01-01", periods=len(values), freq="h")
    file = saved(tmp_path, hours, demand=values)
    refused = biarch_here("fit", file, "--json")
    assert refused.returncode
    assert "--fold day" in refused.stderr
    out = tmp_path / "out"
    biarch_here("fit", file, "--fold", "day", "--to", "2024-01-28", "-k2", "-c2", "--out", out)
    assert json.loads(biarch_here("update", out, file, "--json").stdout)["n_curves"] == 30
    assert "2 new curves" in biarch_here("apply", out, file).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fold": "day"}, "several times in each day"),
        ({"fold": "month"}, "must be day, week or year"),
        ({"frequency": "D"}, "finer than the times"),
        ({"frequency": "5min"}, "must be h, D"),
    ],
)
def test_what_cannot_be_done_is_refused(tmp_path, options, cause):
    with pytest.raises(biarch.InputError, match=cause):
        loaded(tmp_path, pd.period_range("2001-01", periods=24, freq="M"), **options)
