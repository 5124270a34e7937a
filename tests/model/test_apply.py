import numpy as np
import pandas as pd
import pytest

import biarch
from tests import reference
from tests.helpers import fit, monthly

TRUTH = biarch.datasets.planted(30, 60, 3, 3, noise=0.02, seed=3)
PANEL = monthly(TRUTH.values + 10)


def test_new_curves_and_new_times_are_found_by_label():
    model = fit(PANEL.iloc[:25, ::2], (3, 3))
    placed = biarch.apply(model.result_, PANEL.iloc[::-1])
    assert list(placed.curves.summary["status"]) == ["new"] * 5 + ["known"] * 25
    assert list(placed.times.summary["status"]) == ["known", "new"] * 30
    np.testing.assert_allclose(placed.curves.weights, model.transform(PANEL.iloc[::-1, ::2]))
    np.testing.assert_allclose(placed.times.weights, TRUTH.gamma.T, atol=0.1)


@pytest.mark.parametrize("stored", [False, True])
def test_a_revision_is_marked_and_placed(stored, tmp_path):
    result, revised = fit(PANEL, (3, 3)).result_, PANEL.copy()
    revised.iloc[:10, 20] = PANEL.iloc[:10, 55]
    biarch.save_model(result, tmp_path / "m")
    placed = biarch.apply(biarch.load_model(tmp_path / "m") if stored else result, revised)
    assert list(np.flatnonzero(placed.times.summary["status"] == "revised")) == [20]
    assert list(placed.curves.summary["status"]) == ["revised"] * 10 + ["known"] * 20
    expected = reference.mixtures(revised.to_numpy().T[[20]], result.time_profiles)
    np.testing.assert_allclose(placed.times.weights.iloc[[20]], expected, atol=1e-6)


@pytest.mark.parametrize("steps", [[], ["standardise"], ["share"]])
def test_numbered_rows_are_new_curves_unless_their_values_are_the_models(steps):
    x = PANEL.to_numpy() * np.linspace(1, 3, 30)[:, None]
    model = fit(x[:15], (3, 3), transforms=steps)
    placed, twin = biarch.apply(model, x[15:]), biarch.apply(model, x[14::-1])
    assert set(placed.curves.summary["status"]) == {"new"}
    assert placed.times is None
    np.testing.assert_allclose(twin.curves.weights, model.alpha_[::-1], atol=1e-6)
    np.testing.assert_allclose(model.transform(x[14::-1]), model.alpha_[::-1], atol=1e-6)
    assert list(biarch.apply(model, x[:16]).curves.summary["status"]) == ["known"] * 15 + ["new"]


def test_times_match_as_instants():
    hours = pd.date_range(
        "2024-11-02 12:00", periods=60, freq="h", tz="America/New_York"
    )  # one hour comes twice
    panel = PANEL.set_axis(hours, axis=1)
    model = fit(panel, (3, 3), transforms=["spread:c1"])
    for table in (
        panel.tz_convert("UTC", axis=1),
        panel.tz_localize(None, axis=1),
        panel.drop("c1"),
    ):
        placed = biarch.apply(model, table)
        assert list(placed.times.summary["status"]) == ["known"] * 60
        np.testing.assert_allclose(
            placed.curves.weights, model.result_.alpha.loc[table.index], atol=1e-6
        )


@pytest.mark.parametrize("frequency", ["MS", "ME", "D"])
def test_some_of_the_models_own_dates_are_known(frequency):
    dates = pd.date_range("2001-01-01", periods=60 if frequency != "D" else 400, freq=frequency)
    panel = pd.DataFrame(
        biarch.datasets.planted(12, len(dates), 3, 3).values, list("abcdefghijkl"), dates
    )
    kept = np.flatnonzero(dates.day == 1) if frequency == "D" else np.arange(0, 60, 3)
    model = fit(panel, (3, 3))
    for table in (
        panel.iloc[:, kept],
        panel.iloc[:, kept].rename(columns=lambda day: f"{day:%Y-%m-%d}"),
    ):
        placed = biarch.apply(model, table).times
        assert set(placed.summary["status"]) == {"known"}
        np.testing.assert_allclose(placed.weights, model.gamma_.T[kept], atol=1e-4)


@pytest.mark.parametrize("times", [PANEL.columns, pd.date_range("2020-03-05", periods=60)])
def test_new_times_in_a_long_table_keep_their_dates(times):
    panel = PANEL.set_axis(times, axis=1)
    model = fit(panel.iloc[:, :-2].drop(columns=times[30]), (3, 3))
    placed = biarch.apply(
        model, panel.stack().rename_axis(["curve", "time"]).reset_index(name="value")
    ).times
    assert list(placed.summary.index[placed.summary["status"] == "new"]) == list(
        times[[30, 58, 59]]
    )


@pytest.mark.parametrize("monthly_times", [PANEL.columns, PANEL.columns.to_timestamp()])
def test_an_annual_model_refuses_monthly_data(monthly_times):
    annual = PANEL.set_axis(pd.period_range("1950", periods=60, freq="Y"), axis=1)
    with pytest.raises(biarch.InputError, match=r"model's times are annual.* are monthly"):
        biarch.apply(fit(annual, (2, 2), transforms=["pct"]), PANEL.set_axis(monthly_times, axis=1))


def test_a_smoothed_model_places_each_time_whatever_comes_with_it():
    model = fit(PANEL.iloc[:, :50], (3, 3), smoothing="bspline")
    together = model.transform_times(PANEL)
    np.testing.assert_allclose(together[:, :50], model.gamma_, atol=1e-9)
    for column in (7, 55):
        np.testing.assert_allclose(
            model.transform_times(PANEL.iloc[:, [column]]), together[:, [column]], atol=1e-9
        )


def test_values_are_counted_and_not_their_widths():
    panel = PANEL.set_axis(np.append(np.arange(57) / 100, [1, 2, 3]), axis=1)
    new = panel.iloc[:3].set_axis(["narrow", "wide", "none"])
    new.iloc[0, 5:] = new.iloc[1, :-1] = new.iloc[2] = np.nan
    placed = biarch.apply(fit(panel, 3), new).curves
    assert [flag if flag != "open" else "" for flag in placed.summary["flag"]] == [
        "",
        "too few values",
        "no values",
    ]
    assert placed.weights.loc["none"].isna().all()


def test_what_fits_badly_is_flagged():
    result, new = fit(PANEL, (3, 3)).result_, PANEL.iloc[5:8].set_axis(["usual", "odd", "short"])
    new.iloc[1] += np.resize([1, -1], 60)
    new.iloc[2, 1:] = np.nan
    assert list(biarch.apply(result, new).curves.summary["flag"]) == [
        "",
        "fitted badly",
        "too few values",
    ]


@pytest.mark.parametrize(
    "steps",
    [["log", "diff:2"], ["spread:c1"], ["standardise"], ["share", "pct"], ["winsorise:5", "asinh"]],
)
def test_transforms_are_repeated_on_new_data(steps):
    result = fit(PANEL, (3, 3), transforms=steps).result_
    twin = biarch.apply(result, PANEL.loc[["c7"]].set_axis(["twin"])).curves.weights
    np.testing.assert_allclose(twin, result.alpha.loc[["c7"]], atol=1e-6)
    later = biarch.apply(result, monthly(PANEL.to_numpy()[:, 10:20], "2020-01")).times.weights
    np.testing.assert_allclose(later.iloc[-1], result.gamma[PANEL.columns[19]], atol=1e-3)


def test_an_unrelated_table_is_refused():
    with pytest.raises(biarch.InputError, match="Nothing here can be placed"):
        biarch.apply(
            fit(PANEL, (2, 2)).result_, monthly(np.ones((1, 3)), "1990-01").set_axis(["x"])
        )
