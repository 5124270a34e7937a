import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import curves_file, fit, fitted, monthly, walks, yields_file

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")
READINGS = monthly(1500 + 200 * biarch.datasets.planted(30, 48, 3, 3).values)


@pytest.mark.parametrize("code", [-9999, 99999, 1e20])
@pytest.mark.parametrize("columns", [[0], [20], [20, 21]])
def test_a_gross_cell_is_a_gap_and_is_listed(code, columns):
    faulty, blank = READINGS.copy(), READINGS.copy()
    faulty.iloc[4, columns], blank.iloc[4, columns] = code, np.nan
    result = biarch.analyse(faulty, 3, 3).result
    assert result.rss == fit(blank, (3, 3), faithfulness=0.03).rss_
    assert result.set_aside.drop(columns="reason").to_numpy().tolist() == [
        ["c4", time, code] for time in faulty.columns[columns]
    ]
    assert f"c4 at {faulty.columns[columns[0]]} ({code:g})" in result.notes[0]
    np.testing.assert_allclose(biarch.apply(result, faulty).curves.weights, result.alpha, atol=1e-6)


def test_the_estimators_and_as_is_leave_the_data_alone():
    faulty = READINGS.copy()
    faulty.iloc[4, 20] = 99999
    for result in (fit(faulty, (3, 3)).result_, biarch.analyse(faulty, 3, 3, as_is=True).result):
        assert result.set_aside.empty
        assert result.archetypes.max(axis=None) == pytest.approx(99999, rel=1e-3)


@pytest.mark.parametrize("form", ["tall", "wide", "dask"])
def test_a_large_panel_is_screened_without_being_changed(form):
    x = biarch.datasets.planted(*((30, 12_000) if form == "wide" else (12_000, 30)), 3, 3).values
    clean = fit(x, (3, 3)).rss_
    x[17, 11] = -9999
    table = (
        pytest.importorskip("dask.array").from_array(x, chunks=(5000, -1)) if form == "dask" else x
    )
    result = biarch.analyse(table, 3, 3).result
    assert result.set_aside[["curve", "time"]].to_numpy().tolist() == [[17, 11]]
    assert result.rss == pytest.approx(clean, rel=0.005)
    assert x[17, 11] == -9999


def test_a_shock_to_many_curves_and_a_lasting_crisis_are_data():
    x = walks(20, 200) / 20
    x[:8, 100] -= np.linspace(30, 60, 8)
    x[15, 40:49] += [5, 12, 25, 40, 50, 38, 22, 10, 4]
    assert biarch.analyse(x, 3, 3, robust=True).result.set_aside.empty


def hyperinflations():
    x = 5 + biarch.datasets.planted(60, 50, 3, 3).values
    for row in range(4):
        x[row, 10 * row + 3 : 10 * row + 8] = np.array([60, 900, 9000, 1500, 100]) * (row + 1)
    return monthly(x)


def test_a_dominated_panel_is_tamed_whatever_its_units_and_shown_in_them():
    panel = hyperinflations()
    result, other = (biarch.analyse(each, 4, 4).result for each in (panel, panel * 1e4 - 7))
    assert result.notes[0].startswith("A hundredth of the cells hold 99%")
    assert result.typical_explained > 0.4 > fit(panel, (4, 4)).result_.typical_explained
    np.testing.assert_allclose(other.alpha, result.alpha, atol=1e-3)
    np.testing.assert_allclose(other.archetypes, result.archetypes * 1e4 - 7, rtol=1e-2)
    pd.testing.assert_frame_equal(result.observed(), panel)
    assert np.median(np.abs(result.fitted() - panel)) < 0.5
    np.testing.assert_allclose(biarch.apply(result, panel).curves.weights, result.alpha, atol=1e-6)


def test_world_inflation_is_tamed_and_ordinary_panels_are_untouched(reference_data):
    result = biarch.analyse(reference_data / "downloads" / "worldbank_wdi_inflation.csv").result
    assert result.typical_explained > 0.25
    assert result.set_aside.empty
    panels = [
        curves_file(reference_data, path.stem) for path in (reference_data / "curves").iterdir()
    ]
    for panel in [
        *panels,
        biarch.datasets.employment(),
        biarch.datasets.paper_panel(yields_file(reference_data)),
    ]:
        assert biarch.analyse(panel, 2, 2).result.rss == fit(panel, (2, 2), faithfulness=0.03).rss_


@pytest.mark.parametrize("seed", range(3))
def test_robust_fits_shrug_off_faulty_cells(seed):
    clean, rng = biarch.datasets.employment().to_numpy(), np.random.default_rng(seed)
    faults = (rng.random(clean.shape) < 0.03) * rng.choice([-15, 15], clean.shape) * clean.std()
    excess = [
        ((fitted(fit(clean + faults, (3, 3), robust=robust)) - clean) ** 2).sum()
        for robust in (True, False)
    ]
    assert excess[0] < 1.05 * fit(clean, (3, 3)).rss_ < excess[1] / 2


@pytest.mark.parametrize("fault", ["units", "noise"])
def test_a_faulty_curve_is_set_aside_and_still_placed(fault):
    panel = biarch.datasets.employment()
    panel.iloc[3] = (
        panel.iloc[3] * 100
        if fault == "units"
        else 20 * np.random.default_rng(0).standard_normal(417)
    )
    model = fit(panel, (3, 3), robust=True)
    assert list(model.result_.set_aside.query("time.isna()")["curve"]) == [panel.index[3]]
    assert model.rss_ == pytest.approx(fit(panel.drop(panel.index[3]), (3, 3)).rss_, rel=0.02)
    assert model.alpha_[3].sum() == pytest.approx(1)


def test_greece_stays_an_archetype(reference_data):
    result = fit(
        biarch.datasets.paper_panel(yields_file(reference_data)), (3, 3), robust=True
    ).result_
    assert result.archetypes.loc["EL", "2012-06"] == pytest.approx(27.82, abs=0.01)


def test_curves_below_a_least_coverage_are_dropped_and_named():
    panel = READINGS.copy()
    panel.iloc[2, :30] = panel.iloc[5, :24] = np.nan
    result = biarch.analyse(panel, 2, 2, min_coverage=0.5).result
    assert list(panel.index.difference(result.curves)) == ["c2"]
    assert "Dropped curves with values at under 50% of the times: c2." in result.notes
