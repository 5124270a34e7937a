import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import curves_file, fit, fitted, monthly, walks, yields_file

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")
READINGS = monthly(1500 + 200 * biarch.datasets.planted(30, 48, 3, 3).values)


@pytest.mark.parametrize("code", [-9999, 99999, 1e20])
@pytest.mark.parametrize("columns", [[0], [20], [20, 21]])
def test_a_code_is_a_gap_and_is_listed(code, columns):
    faulty, blank = READINGS.copy(), READINGS.copy()
    faulty.iloc[4, columns], blank.iloc[4, columns] = code, np.nan
    result = biarch.analyse(faulty, 3, 3).result
    assert result.rss == fit(blank, (3, 3), faithfulness=0.03).rss_
    assert result.set_aside.drop(columns="reason").to_numpy().tolist() == [
        ["c4", time, code] for time in faulty.columns[columns]
    ]
    assert f"c4 at {faulty.columns[columns[0]]} ({code:.8g})" in result.notes[0]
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
    without = fit(panel.drop(panel.index[3]), (3, 3), robust=True)
    assert model.rss_ == pytest.approx(without.rss_, rel=0.02)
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


def with_cells(panel, value, share, seed=0):
    return panel.mask(np.random.default_rng(seed).random(panel.shape) < share, value)


RETURNS = monthly(np.random.default_rng(0).standard_t(4, (30, 200)).round(2) * 6)


@pytest.mark.parametrize("share", [0.002, 0.05, 0.6])
@pytest.mark.parametrize("code", [-99.99, -999, -9999, 99999, -32768, 1e20, 9.96921e36])
def test_a_code_is_set_aside_however_many_cells_hold_it(code, share):
    panel = with_cells(RETURNS, code, share)
    result = biarch.analyse(panel, 2, 2).result
    pd.testing.assert_frame_equal(result.observed(), panel.mask(panel == code))
    assert set(result.set_aside["reason"]) == {"missing-value code"}


def test_two_codes_in_single_precision_are_both_found():
    panel = with_cells(with_cells(READINGS, -99.9, 0.1), 99999, 0.1, seed=1).astype("f4")
    result = biarch.analyse(panel, 2, 2).result
    assert len(result.set_aside) == ((panel < 0) | (panel > 9e4)).to_numpy().sum()


def test_a_curve_of_nothing_but_codes_is_dropped_and_the_others_keep_their_names():
    panel = READINGS.copy()
    panel.iloc[2] = panel.iloc[7, 3] = -999
    result = biarch.analyse(panel, 2, 2).result
    assert "Dropped curves with no value: c2." in result.notes
    assert list(result.set_aside["curve"]) == ["c7"]


@pytest.mark.parametrize("transforms", [["standardise"], ["diff"], ["log", "diff:12"], ["share"]])
@pytest.mark.parametrize("column", [0, 20])
def test_screening_comes_before_the_transforms(transforms, column, tmp_path):
    faulty, blank = READINGS.copy(), READINGS.copy()
    faulty.iloc[4, column], blank.iloc[4, column] = -9999, np.nan
    ours, clean = (biarch.analyse(each, 3, 3, transforms=transforms) for each in (faulty, blank))
    pd.testing.assert_frame_equal(ours.result.observed(), clean.result.observed())
    assert ours.validation.held_out == pytest.approx(clean.validation.held_out, abs=0.005)
    biarch.save_model(ours, tmp_path / "model")
    [cell] = biarch.load_model(tmp_path / "model").set_aside.itertuples()
    assert (cell.curve, cell.time, cell.value) == ("c4", faulty.columns[column], -9999)


def real_extremes():
    rng = np.random.default_rng(0)
    peaks = 100 + rng.normal(size=(12, 60))
    peaks[:3, 11::12] += 400
    collapse = rng.normal(size=(30, 100))
    collapse[:4, 70] = [-60, -85, -99, -40]
    hyperinflation = 5 + rng.normal(size=(20, 50))
    hyperinflation[3, 20:23] = [4e4, 1e11, 3e6]
    return {
        "a yearly peak": peaks,
        "a collapse": collapse,
        "a hyperinflation": hyperinflation,
        "rain": rng.gamma(0.1, 30, (20, 365)).round(1),
        "prices": rng.choice([499, 599, 699, 799, 899, 999], (30, 40)),
        "counts": rng.poisson(90, (40, 50)),
        "a top code": rng.lognormal(10.5, 0.6, (50, 40)).round().clip(max=99999),
    }


@pytest.mark.parametrize("name", real_extremes())
def test_real_extremes_are_kept(name):
    assert biarch.analyse(real_extremes()[name], 2, 2).result.set_aside.empty


def test_a_lone_value_is_set_aside_only_if_absurd_and_is_else_named():
    panel = READINGS.copy()
    panel.iloc[4, 20] = 1.5e7
    panel.iloc[9, 30] = -4e8
    reasons = biarch.analyse(panel, 2, 2).result.set_aside["reason"]
    assert list(reasons) == ["gross, isolated value"] * 2
    panel = READINGS.copy()
    panel.iloc[4, 20] = 4000
    result = biarch.analyse(panel, 2, 2).result
    assert result.set_aside.empty
    assert (
        f"c4 at 2002-09 (4000, where the next is {READINGS.max(axis=None):.6g})" in result.notes[0]
    )


def test_a_table_is_judged_column_by_column():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 90, 300),
            "income": rng.integers(500, 9000, 300),
            **{f"item {place}": rng.integers(1, 6, 300) for place in range(20)},
        }
    )
    table.loc[:9, ["age", "income"]] = 999
    result = biarch.analyse(table, 2, 2).result
    assert result.set_aside["time"].tolist() == ["age"] * 10
    placed = biarch.apply(result, table.iloc[:3, ::-1]).curves.summary
    assert placed["status"].tolist() == ["known"] * 3


@pytest.mark.parametrize("robust", [False, True])
def test_a_model_knows_its_own_times_one_at_a_time(robust, tmp_path):
    panel = with_cells(monthly(hyperinflations().to_numpy()[:, :20]), -9999, 0.02)
    panel.iloc[30, 5] += 70
    biarch.save_model(biarch.analyse(panel, 3, 3, robust=robust), tmp_path / "model")
    model = biarch.load_model(tmp_path / "model")
    for time in panel.columns:
        assert biarch.apply(model, panel[[time]]).times.summary["status"].item() == "known"


def test_a_code_that_the_fit_never_saw_is_set_aside_in_new_data():
    new = READINGS.iloc[:, -1:].copy()
    new.iloc[:20] = -999
    applied = biarch.apply(biarch.analyse(READINGS.iloc[:, :-1], 2, 2), new)
    assert applied.times.summary["observed"].item() == pytest.approx(1 / 3)


def test_the_returns_have_their_codes_set_aside(reference_data):
    result = biarch.analyse(reference_data / "panels" / "industry_returns.csv", 2, 2).result
    assert result.set_aside["value"].value_counts().to_dict() == {-99.99: 2868}


def test_populations_are_fitted_as_logarithms_and_mix_geometrically(tmp_path):
    rng = np.random.default_rng(0)
    sizes = np.append(rng.lognormal(15, 1.5, 199), 1.3e9)
    panel = monthly(sizes[:, None] * np.exp(np.outer(rng.normal(0.02, 0.005, 200), range(40))))
    analysis = biarch.analyse(panel, 3, 0)
    result = analysis.result
    assert "the mixing is geometric" in result.screening[0]
    assert "transforms=['log', 'relative']" in analysis.to_dict()["advice"][0]
    geometric = np.exp(result.alpha @ np.log(result.archetype_curves))
    np.testing.assert_allclose(result.fitted(), geometric)
    assert result.rss == pytest.approx(fit(np.log(panel), 3).rss_)
    biarch.save_model(result, tmp_path / "model")
    np.testing.assert_allclose(
        biarch.apply(biarch.load_model(tmp_path / "model"), panel).curves.weights,
        result.alpha,
        atol=1e-6,
    )
    assert biarch.update(result, panel).result.rss == pytest.approx(result.rss)
    panel.iloc[5, 5] = 0
    assert "asinh" in biarch.update(result, panel).result.headline


@pytest.mark.parametrize("night", [1e-16, 1e-9])
def test_nights_of_next_to_nothing_are_no_far_value(night):
    rng = np.random.default_rng(0)
    sun = np.maximum(np.sin(np.linspace(-np.pi, 2 * np.pi, 48)), 0) ** 2
    values = np.outer(rng.uniform(1, 5, 60), sun) + night * rng.integers(0, 3, (60, 48))
    result = biarch.analyse(values, 2, 2).result
    assert result.explained > 0.999
    assert not result.tamed


@pytest.mark.parametrize("grid", [None, "none"])
@pytest.mark.parametrize("rate", [0.05, 0.3, 3, 50])
def test_robust_leaves_counts_alone(rate, grid):
    rng = np.random.default_rng(0)
    counts = rng.poisson(rate * np.outer(rng.gamma(5, 0.2, 60), rng.gamma(5, 0.2, 100)))
    assert len(fit(counts, (2, 2), robust=True, grid=grid).result_.set_aside) <= 1


@pytest.mark.parametrize("size", [3, 15])
def test_robust_finds_the_faults_of_a_smooth_surface_in_new_curves_too(size):
    rng = np.random.default_rng(0)
    rows, columns = np.linspace(0, 1, 80), np.linspace(0, 1, 120)
    clean = np.outer(rows, np.sin(6 * columns)) + np.outer(rows**2, np.cos(3 * columns))
    clean += 0.002 * rng.standard_normal(clean.shape)
    faults = (rng.random(clean.shape) < 0.03) * rng.choice([-size, size], clean.shape)
    faulty = clean + faults * clean.std()
    model = fit(faulty, (3, 3), robust=True)
    assert ((fitted(model) - clean) ** 2).sum() < 1.05 * fit(clean, (3, 3)).rss_
    np.testing.assert_allclose(model.transform(faulty[40:41]), model.alpha_[40:41], atol=1e-6)


def test_robust_judges_new_times_and_the_cells_of_a_table():
    new = READINGS.copy()
    new.iloc[4, -3] += 3000
    applied = biarch.apply(biarch.analyse(READINGS.iloc[:, :-6], 3, 3, robust=True), new)
    assert "1 cell was set aside as a gap, lying far from a fit" in applied.notes[0]
    table = new.set_axis([f"x{place}" for place in range(48)], axis=1) * np.geomspace(1, 1e4, 48)
    found = biarch.analyse(table, 3, 3, robust=True).result.set_aside
    assert found[["curve", "time"]].to_numpy().tolist() == [["c4", "x45"]]


def test_a_code_of_one_column_is_a_real_value_in_another_of_a_long_table():
    rng = np.random.default_rng(0)
    n = 400_000
    table = pd.DataFrame({"days": rng.integers(-1200, 900, n), "id": rng.integers(0, 20_000, n)})
    table.loc[[5, 123_456], "id"] = -999
    found = biarch.analyse(table, 2, 0, grid="none").result.set_aside
    assert found[["curve", "time"]].to_numpy().tolist() == [[5, "id"], [123_456, "id"]]


def test_robust_finds_two_faults_in_a_short_curve():
    values = biarch.datasets.planted(100, 10, 3, 3).values
    values[7, [3, 5]] += 15 * values.std()
    found = fit(values, 3, robust=True).result_.set_aside
    assert found[["curve", "time"]].to_numpy().tolist() == [[7, 3], [7, 5]]
