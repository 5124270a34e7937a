import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.solver import passes, search, starts, tuning
from biarch.solver.data import Data, Size
from biarch.solver.sampling import priority_sample
from biarch.solver.solve import Solver
from tests.helpers import fit, fitted, hide


@pytest.fixture(scope="module")
def tall():
    return biarch.datasets.planted(20_000, 60, 4, 4, noise=0.1, seed=5).values


@pytest.mark.parametrize("size", [(4, 4), 4])
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("wide", [False, True])
def test_streaming_agrees_with_a_descent_on_a_whole_copy(tall, size, gaps, wide, monkeypatch):
    x = hide(tall.T if wide else tall, gaps)
    weights = np.random.default_rng(0).integers(0, 4, len(x))
    model = fit(x, size, weights)
    used = model.beta_.any(axis=0)
    core = model.beta_[:, used] @ model.result_.completed(used).to_numpy()
    np.testing.assert_allclose(
        core @ model.theta_ if hasattr(model, "theta_") else core, model.archetypes_, atol=1e-10
    )
    assert weights[used].all()
    assert model.rss_ == pytest.approx(
        weights @ np.nansum((x - fitted(model)) ** 2, axis=1), rel=1e-9
    )
    np.testing.assert_allclose(model.transform(x), model.alpha_, atol=1e-7)
    monkeypatch.setattr(tuning, "WHOLE_CELLS", x.size)
    monkeypatch.setattr(tuning, "MOST_STEPS", 100)
    with warnings.catch_warnings(action="ignore", category=biarch.FitWarning):
        assert model.rss_ < 1.005 * fit(x, size, weights).rss_


def test_a_rare_extreme_group_becomes_an_archetype():
    x = biarch.datasets.planted(100_000, 50, 3, 4, noise=0.1, seed=1).values
    rare = np.arange(20) * 4999 + 7
    x[rare] += 3 * x.std() * np.sin(np.arange(50) / 4)
    assert fit(x, (4, 4)).beta_[:, rare].sum(axis=1).max() > 0.99


def test_the_number_of_threads_does_not_change_a_streamed_fit(tall):
    one, three = (fit(tall, (4, 4), n_jobs=n_jobs) for n_jobs in (1, 3))
    assert one.rss_ == three.rss_
    np.testing.assert_array_equal(one.alpha_, three.alpha_)


@pytest.mark.parametrize("form", ["frame", "memory map", "transposed"])
def test_a_large_input_is_not_copied(form, tmp_path):
    x = biarch.datasets.planted(100_000, 365, 5, 5, seed=0).values
    if form == "memory map":
        np.save(tmp_path / "x.npy", x.astype(np.float32))
        x = np.load(tmp_path / "x.npy", mmap_mode="r")
    else:
        x = pd.DataFrame(x, copy=False) if form == "frame" else x.T
    fit(np.eye(4), (2, 2))
    tracemalloc.start()
    fit(x, (5, 5), n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size * 8 / 5


@pytest.mark.parametrize("wide", [False, True])
def test_transforms_and_indicators_of_a_large_panel_are_right_and_copy_nothing(wide):
    x = np.exp(biarch.datasets.planted(60_000, 300, 3, 3, seed=0).values)
    x = x.T if wide else x
    fit(np.eye(4), (2, 2))
    tracemalloc.start()
    model = fit(
        {"a": x, "b": x}, (2, 2), n_jobs=2, transforms={"a": ["log", "diff:2", "standardise"]}
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes
    changes = np.log(x[:3, 2:] / x[:3, :-2])
    expected = (changes - changes.mean(axis=1, keepdims=True)) / changes.std(
        axis=1, ddof=1, keepdims=True
    )
    np.testing.assert_allclose(
        model.result_.indicators["a"].observed(slice(3)).iloc[:, 2:], expected, atol=1e-9
    )


def test_priority_samples_are_unbiased_and_nested():
    rng = np.random.default_rng(0)
    values = rng.pareto(2, 2000)
    totals = []
    for luck in 1 - rng.random((300, 2000)):
        rows, counts = priority_sample(values + 0.5, 100, luck)
        totals.append(values[rows] @ counts)
    assert np.mean(totals) == pytest.approx(values.sum(), rel=0.02)
    assert set(rows) < set(priority_sample(values + 0.5, 200, luck)[0])


def skewed_bumps(seed, n, m):
    rng, times = np.random.default_rng(seed), np.linspace(0, 1, m)
    bumps = np.exp(-(((times - rng.random((12, 1))) / rng.uniform(0.03, 0.2, (12, 1))) ** 2))
    return rng.gamma(1, 1, (n, 12)) @ bumps + 0.2 * rng.standard_normal((n, m))


def test_the_samples_of_a_large_panel_judge_a_fit_as_all_of_it_does():
    x, rng = skewed_bumps(0, 30_000, 60), np.random.default_rng(0)
    weights = rng.integers(0, 4, len(x)).astype(float)
    small = Solver(Data(x, weights, np.ones(60)), Size(4, 3), rng).stand_ins
    for problem, within in ((small.searched, 0.01), (small.refined, 0.003)):
        fits = search.run(
            problem, problem.restart(starts.fresh(small.geometry, 4, 3, 5, rng)), 1e-8, 500
        )
        for rss, profiles in zip(fits.loss, fits.profiles + small.centre, strict=True):
            errors = x - passes.place(Data(x, weights, np.ones(60)), profiles).T @ profiles
            assert rss == pytest.approx(weights @ np.square(errors).sum(axis=1), rel=within)


def test_a_large_fit_is_as_good_as_a_search_that_samples_nothing(monkeypatch):
    x = skewed_bumps(1, 12_000, 90)
    streamed = [fit(x, (4, 4), random_state=seed).rss_ for seed in range(3)]
    monkeypatch.setattr(tuning, "SEARCH_ROWS", len(x))
    monkeypatch.setattr(tuning, "SEARCH_WORK", 1e9)
    assert max(streamed) < 1.003 * fit(x, (4, 4)).rss_


@pytest.mark.parametrize("factor", [1e3, 1e5])
def test_a_far_row_does_not_blur_the_rest_of_a_large_panel(tall, factor, monkeypatch):
    x = tall.copy()
    x[77] *= factor
    streamed = fit(x, (5, 5)).rss_
    monkeypatch.setattr(tuning, "WHOLE_CELLS", x.size)
    monkeypatch.setattr(tuning, "MOST_STEPS", 100)
    with warnings.catch_warnings(action="ignore", category=biarch.FitWarning):
        assert streamed < 1.02 * fit(x, (5, 5)).rss_


def test_what_has_no_weight_has_no_say_in_a_large_fit(tall):
    rows, columns = np.arange(len(tall)) % 7 > 0, np.arange(tall.shape[1]) != 5
    found = []
    for filler in (0, 1e50):
        x = np.where(rows[:, None] & columns, tall, filler)
        rng, size = np.random.default_rng(0), Size(4, 4)
        found.append(
            Solver(Data(x, 1.0 * rows, 1.0 * columns), size, rng).minimise(size, rng).found.rss
        )
    assert found[1] == pytest.approx(found[0], rel=1e-9)
