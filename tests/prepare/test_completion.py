import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.impute import KNNImputer

import biarch
from tests.helpers import curves_file, fit, fitted, hide, matched_error, monthly, walks, yields_file

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")
BEST_RSS = 4198.1285


@pytest.mark.parametrize("shape", [(60, 80), (6000, 60), (40, 3000), (1100, 1200)])
def test_gaps_are_filled_close_to_the_noise(shape):
    truth = biarch.datasets.planted(*shape, 3, 3, noise=0.1).values
    x = hide(truth, 0.2)
    x[5, : shape[1] // 3] = np.nan
    gaps = np.isnan(x)
    filled = fit(x, 1).result_.completed().to_numpy()
    np.testing.assert_array_equal(filled[~gaps], truth[~gaps])
    assert np.sqrt(np.mean((filled - truth)[gaps] ** 2)) < 0.12 * truth.std()
    assert np.sqrt(np.mean((filled - truth)[5] ** 2)) < 0.12 * truth.std()


def test_a_curve_unlike_all_others_is_filled_from_its_own_neighbours():
    x = walks(20, 100) / 10
    x[0] += 20 * np.sin(np.arange(100) / 10)
    truth, x[0, [17, 60]] = x[0, 17], np.nan
    assert fit(x, 2).result_.completed().iloc[0, 17] == pytest.approx(truth, abs=1)


def test_a_gap_is_not_counted():
    x = walks(10, 30)
    x[4, 7] = np.nan
    model = fit(x, (2, 2))
    assert model.rss_ == pytest.approx(np.nansum((x - fitted(model)) ** 2))
    assert "1 of the 300 cells is a gap" in model.result_.notes[0]


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.9, 0.99]), st.integers(1, 4), st.booleans())
def test_no_pattern_of_gaps_breaks_a_fit_or_invents_an_extreme(seed, share, times, by_column):
    rng = np.random.default_rng(seed)
    truth = rng.standard_cauchy((rng.integers(3, 50), rng.integers(4, 40))).round(rng.integers(2))
    seen = rng.random(truth.shape) > share
    if by_column:
        seen = np.isin(np.arange(truth.shape[1]), rng.choice(truth.shape[1], times)) & (
            rng.random(truth.shape) > 0.1
        )
    seen[~seen.any(axis=1), seen.sum(axis=0).argmax()] = True
    x = np.where(seen, truth, np.nan)
    result = fit(x, (2, min(2, seen.any(axis=0).sum()))).result_
    filled = result.completed().to_numpy()
    assert np.nanmin(x) <= filled.min() <= filled.max() <= np.nanmax(x)
    assert np.isfinite([result.rss, *result.alpha_range.high.to_numpy().ravel()]).all()


def test_a_long_past_hyperinflation_is_not_carried_into_a_gap():
    x = 5 + walks(40, 50) / 3
    x[np.arange(6), np.arange(6) * 7 + 4] = [9000, 24_000, 3000, 12_000, 700, 400]
    x[3, 46:], x[7, 48] = np.nan, 500
    assert np.abs(fit(x, 2).result_.completed().iloc[3, 46:] - x[3, 45]).max() < 4


def test_the_inflation_file_gives_no_calm_country_a_hyperinflation(reference_data):
    panel = biarch.read_panel(reference_data / "downloads" / "worldbank_wdi_inflation.csv")
    result = fit(panel, (6, 6)).result_
    assert result.fitted()[panel.max(axis=1) < 50].max(axis=None) < 1000
    assert result.alpha.loc["ARE", "NIC"] < 0.02
    assert result.completed().loc["COD", "2014":].max() < 30


def test_z_avoids_a_filled_cell_where_a_twin_will_do():
    truth = biarch.datasets.planted(20, 200, 3, 3, noise=0.05, seed=2)
    for seed in range(5):
        x = hide(truth.values, 0.2, seed)
        plain = fit(fit(x, 1).result_.completed(), (3, 3))
        if (plain.beta_ @ np.isnan(x) @ plain.theta_).max() > 0.5:
            break
    else:
        pytest.fail("Each fit of the completed panel avoided the filled cells by itself.")
    model = fit(x, (3, 3))
    np.testing.assert_allclose(
        model.result_.archetypes_filled, model.beta_ @ np.isnan(x) @ model.theta_, atol=1e-12
    )
    assert model.result_.archetypes_filled.max(axis=None) <= 0.5
    assert model.rss_ < 1.011 * np.nansum((x - fitted(plain)) ** 2)


@pytest.mark.parametrize("form", ["copied", "patched", "wide"])
def test_new_data_are_completed_as_the_fit_was_even_from_a_file(form, tmp_path):
    shape, share = {
        "copied": ((30, 40), 0.2),
        "patched": ((9000, 40), 0.01),
        "wide": ((30, 9000), 0.01),
    }[form]
    x = hide(walks(*shape), share)
    model = fit(x, (3, 3))
    np.testing.assert_allclose(model.transform(x[5:8]), model.alpha_[5:8], atol=1e-6)
    np.testing.assert_allclose(model.transform_times(x), model.gamma_, atol=1e-12)
    biarch.save_model(model, tmp_path / "m")
    np.testing.assert_allclose(
        biarch.apply(biarch.load_model(tmp_path / "m"), x).curves.weights, model.alpha_, atol=1e-6
    )


def test_a_new_time_with_gaps_is_placed_by_its_own_values_alone():
    truth = biarch.datasets.planted(40, 90, 3, 3, noise=0.05)
    panel = monthly(truth.values)
    model, new = (
        fit(panel.iloc[:, ::2], (3, 3)),
        panel.iloc[:, 1::2].mask(np.isnan(hide(np.ones((40, 45)), 0.4))),
    )
    together = model.transform_times(new)
    np.testing.assert_allclose(together, truth.gamma[:, 1::2], atol=0.08)
    np.testing.assert_allclose(model.transform_times(new.iloc[:, [7]]), together[:, [7]], atol=1e-9)


@pytest.mark.parametrize("as_periods", [False, True])
@pytest.mark.parametrize("wide", [False, True])
def test_a_stray_time_is_named(as_periods, wide):
    table = (
        monthly(walks(6, 12))
        .set_axis(range(2011, 2023), axis=1)
        .stack()
        .rename_axis(["curve", "time"])
    )
    table = table.reset_index(name="value")
    table.loc[11, "time"] = 2202
    table["time"] = pd.PeriodIndex(table["time"], freq="Y") if as_periods else table["time"]
    with pytest.raises(
        biarch.InputError, match=r"time 2202 has a single value.* from 2011 to 2022"
    ):
        fit(table.pivot(index="curve", columns="time", values="value") if wide else table, 2)


def test_a_time_without_values_lies_between_its_neighbours():
    panel = monthly(walks(10, 20))
    panel.iloc[:, 7] = np.nan
    model = fit(panel, (3, 3))
    np.testing.assert_allclose(model.gamma_[:, 7], model.gamma_[:, [6, 8]].mean(axis=1))
    assert not model.theta_[7].any()


def test_an_archetype_built_from_completed_cells_is_flagged():
    panel = monthly(walks(12, 40))
    panel.iloc[0] += 50
    panel.iloc[0, 10:] = np.nan
    with pytest.warns(biarch.FitWarning, match="rest mostly on filled gaps: c0"):
        result = fit(panel, 2).result_
    assert result.curve_summary.loc["c0", "observed"] == 0.25


def test_hidden_yields(reference_data):
    panel = biarch.datasets.paper_panel(yields_file(reference_data))
    assert 10.26 < fit(panel, 1).result_.completed().loc["EL", "2015-07"] < 11.43
    truth = panel.interpolate(axis=1).to_numpy()
    excess = [
        ((fitted(fit(hide(truth, 0.2, seed), (3, 3))) - truth) ** 2).sum() / BEST_RSS
        for seed in range(7)
    ]
    assert np.mean(excess) < 1.03


def test_hidden_employment_costs_little_and_late_starts_beat_the_nearest_curves():
    truth = biarch.datasets.employment().to_numpy()

    def excess(x):
        return ((fitted(fit(x, (4, 4))) - truth) ** 2).sum() / best - 1

    best, ours, nearest = fit(truth, (4, 4)).rss_, [], []
    assert max(excess(hide(truth, 0.2, seed)) for seed in range(3)) < 0.05
    for rng in map(np.random.default_rng, range(6)):
        x = truth.copy()
        for row in rng.choice(17, 5, replace=False):
            x[row, : int(417 * rng.uniform(0.2, 0.8))] = np.nan
        ours.append(excess(x))
        nearest.append(excess(KNNImputer(n_neighbors=4).fit_transform(x)))
    assert np.mean(ours) < np.mean(nearest)


def test_all_28_countries_fit_together(reference_data):
    panel = biarch.read_panel(
        yields_file(reference_data), drop="aggregates", start="2001-01", end="2025-04"
    )
    assert (len(panel), panel.loc["EE"].count()) == (28, 59)
    assert {"DE", "EL"} < set(fit(panel, (3, 3)).result_.curve_archetypes)


def shapes(at):
    return np.array([np.sin(2 * np.pi * at), 2 * at - 1, 1.5 * np.exp(-30 * (at - 0.6) ** 2)])


def sparse_table(n, seed=0):
    rng = np.random.default_rng(seed)
    curve = np.repeat(np.arange(n), rng.integers(5, 11, n))
    time, alpha = rng.random(len(curve)), rng.dirichlet([0.3] * 3, n)
    value = (alpha[curve] * shapes(time).T).sum(axis=1) + 0.2 * rng.standard_normal(len(curve))
    return pd.DataFrame({"curve": curve, "time": time, "value": value})


@pytest.mark.parametrize("seed", range(3))
def test_sparse_curves_borrow_strength(seed):
    table = sparse_table(200, seed)
    model = fit(table, 3)
    grid = model.result_.times.to_numpy()
    alone = [
        np.interp(grid, *curve.sort_values("time")[["time", "value"]].to_numpy().T)
        for _, curve in table.groupby("curve")
    ]
    ours, theirs = (
        matched_error(each.archetypes_, shapes(grid)) for each in (model, fit(np.array(alone), 3))
    )
    assert ours < 0.6 * theirs
    np.testing.assert_allclose(model.transform(table), model.alpha_, atol=1e-5)


def test_memory_follows_the_values_and_not_the_distinct_times():
    table = sparse_table(20_000)
    fit(table[:300], (2, 2))
    tracemalloc.start()
    fit(table, (3, 3), n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * len(table)


def test_cd4_counts_wide_or_long(reference_data):
    wide = curves_file(reference_data, "cd4")
    long = wide.rename_axis("curve").reset_index().melt("curve", var_name="time").dropna()
    result = fit(wide, 3).result_
    assert result.converged
    assert result.archetype_curves.min(axis=None) >= 0
    assert result.explained > 0.6
    assert fit(long, 3).rss_ == pytest.approx(result.rss, rel=0.03)


def test_cd4_archetypes_are_smooth_agree_and_predict(reference_data):
    wide, rng = curves_file(reference_data, "cd4"), np.random.default_rng(0)
    held = np.zeros(wide.shape, bool)
    for row, seen in enumerate(wide.notna().to_numpy()):
        held[row, rng.choice(np.flatnonzero(seen))] = seen.sum() > 1
    for size in (3, (3, 3)):
        results = [fit(wide.mask(held), size, random_state=seed).result_ for seed in range(4)]
        model, completion = (
            np.sqrt(np.mean((guess.to_numpy() - wide.to_numpy())[held] ** 2))
            for guess in (results[0].fitted(), results[0].completed())
        )
        assert model < 1.05 * completion < 290
        assert np.abs(np.diff(results[0].archetype_curves, 2)).max() < 30
        assert max(result.rss for result in results) < 1.01 * min(result.rss for result in results)
