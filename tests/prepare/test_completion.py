import tracemalloc

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.prepare.completion import complete
from biarch.prepare.gaps import Gaps
from tests.helpers import curves_file, fit, fitted, hide, matched_error, monthly, walks, yields_file

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")
BEST_RSS = 4198.1285


@pytest.mark.parametrize("shape", [(60, 80), (6000, 60), (40, 3000), (1100, 1200)])
def test_gaps_are_filled_close_to_the_noise(shape):
    truth = biarch.datasets.planted(*shape, 3, 3, noise=0.1).values
    x = hide(truth, 0.2)
    x[5, : shape[1] // 3] = np.nan
    gaps = np.isnan(x)
    filled = complete(x, np.arange(shape[1], dtype=float), Gaps(gaps.sum(axis=1), gaps.sum(axis=0)))[:]
    np.testing.assert_array_equal(filled[~gaps], truth[~gaps])
    assert np.sqrt(np.mean((filled - truth)[gaps] ** 2)) < 0.12 * truth.std()
    assert np.sqrt(np.mean((filled - truth)[5] ** 2)) < 0.12 * truth.std()


def test_a_curve_unlike_all_others_is_filled_from_its_own_neighbours():
    x = walks(20, 100) / 10
    x[0] += 20 * np.sin(np.arange(100) / 10)
    truth, x[0, [17, 60]] = x[0, 17], np.nan
    assert fit(x, 2).result_.completed().iloc[0, 17] == pytest.approx(truth, abs=1)


def test_a_stray_gap_is_filled_linearly_and_not_counted():
    x = walks(10, 30)
    x[4, 7] = np.nan
    model = fit(x, (2, 2))
    assert model.result_.completed().iloc[4, 7] == pytest.approx(x[4, [6, 8]].mean())
    assert model.rss_ == pytest.approx(np.nansum((x - fitted(model)) ** 2))
    assert "linearly" in model.result_.notes[0]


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
    with pytest.warns(biarch.FitWarning, match="rest mostly on completed cells: c0"):
        result = fit(panel, 2).result_
    assert result.curve_summary.loc["c0", "observed"] == 0.25


def test_hidden_yields(reference_data):
    truth = biarch.datasets.paper_panel(yields_file(reference_data)).interpolate(axis=1).to_numpy()
    scattered, late = [], []
    for seed in range(7):
        model = fit(hide(truth, 0.2, seed), (3, 3))
        replaced = model.alpha_ @ model.archetypes_ @ model.transform_times(truth)
        scattered.append([((guess - truth) ** 2).sum() / BEST_RSS for guess in (fitted(model), replaced)])
        x = truth.copy()
        x[np.random.default_rng(seed).choice(23, 5, replace=False), :60] = np.nan
        result = fit(x, (3, 3)).result_
        errors = [
            ((guess.to_numpy() - truth)[np.isnan(x)] ** 2).mean()
            for guess in (result.fitted(), result.completed(), pd.DataFrame(x).bfill(axis=1))
        ]
        late.append([((result.fitted().to_numpy() - truth) ** 2).sum() / BEST_RSS, *np.divide(errors[:2], errors[2])])
    assert (np.median(scattered, axis=0) < [1.07, 1.01]).all()
    assert (np.median(late, axis=0) < [1.1, 1, 1]).all()


def test_all_28_countries_fit_together(reference_data):
    panel = biarch.read_panel(yields_file(reference_data), drop="aggregates", start="2001-01", end="2025-04")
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
    ours, theirs = (matched_error(each.archetypes_, shapes(grid)) for each in (model, fit(np.array(alone), 3)))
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
