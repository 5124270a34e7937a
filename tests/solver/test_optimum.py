import numpy as np
import pandas as pd
import pytest

import biarch
from tests import reference
from tests.helpers import curves_file, factors, fit, hide, matched_error, walks, yields_file


@pytest.mark.parametrize(("size", "rss"), [((1, 1), 1300), ((1, 2), 1250), ((2, 1), 50), ((2, 2), 0)])
def test_the_five_by_five_matrix(size, rss):
    assert fit(np.arange(1, 26).reshape(5, 5), size).rss_ == pytest.approx(rss, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("size", [(3, 3), (2, 4), (5, 2), 3])
@pytest.mark.parametrize("gaps", [0, 0.25])
def test_a_general_solver_cannot_improve_a_converged_fit(size, gaps):
    x, weights = hide(walks(14, 11, seed=3), gaps), np.linspace(0.5, 2, 14)
    grid = np.arange(11.0) ** 1.5
    model = fit(x, size, weights, grid=grid)
    widths = np.array([grid[1] - grid[0], *(grid[2:] - grid[:-2]) / 2, grid[-1] - grid[-2]])
    cells, complete = np.outer(weights, widths / widths.mean()), model.result_.completed().to_numpy()
    parts = factors(model)[: 4 if isinstance(size, tuple) else 2]
    assert model.converged_
    assert model.rss_ == pytest.approx(reference.rss(x, *factors(model), cells, complete), rel=1e-10)
    assert reference.improve(x, *parts, weights=cells, complete=complete) > model.rss_ * (1 - 1e-7)


@pytest.mark.parametrize("size", [(2, 2), (3, 4), (5, 5)])
def test_planted_archetypes_are_recovered(size):
    truth = biarch.datasets.planted(80, 60, *size, noise=0.01, seed=1)
    model = fit(truth.values, size)
    assert matched_error(model.alpha_.T, truth.alpha.T) < 0.02
    np.testing.assert_allclose(model.gamma_, truth.gamma, atol=0.06)


def test_the_best_known_minima_are_reached(reference_data):
    yields = biarch.datasets.paper_panel(yields_file(reference_data)).interpolate(axis=1)
    for line in pd.read_csv(reference_data / "best_known.csv").itertuples():
        x = (yields if line.problem == "yields" else curves_file(reference_data, line.problem)).to_numpy()
        size = line.k if np.isnan(line.c) else (line.k, int(line.c))
        limit = line.rss * (1.001 if np.max(size) <= 4 else 1.01)
        assert sum(fit(x, size, random_state=seed).rss_ <= limit for seed in range(10)) >= 9, line


@pytest.mark.parametrize("seed", range(3))
def test_archetypoids_are_the_exact_optimum(seed):
    x = walks(12, 6, seed)
    model = fit(x, 3, archetypoids="curves")
    assert model.rss_ == pytest.approx(reference.best_archetypoids(x, 3), rel=1e-8)
    both = fit(x[:7], (2, 2), archetypoids="both")
    assert both.rss_ == pytest.approx(reference.best_archetypoids(x[:7], 2, 2), rel=1e-5)
    assert {*model.beta_.ravel(), *both.beta_.ravel(), *both.theta_.ravel()} == {0, 1}


def test_archetypoids_on_one_side_leave_the_other_free():
    x = walks(15, 12)
    free, curves, times, both = (fit(x, (3, 3), archetypoids=which) for which in (None, "curves", "times", "both"))
    assert set(curves.beta_.ravel()) == set(times.theta_.ravel()) == {0, 1}
    assert free.rss_ < min(curves.rss_, times.rss_) <= max(curves.rss_, times.rss_) <= both.rss_ * (1 + 1e-9)
    assert fit(x.T, (3, 3), archetypoids="times").rss_ == pytest.approx(curves.rss_, rel=1e-6)


def test_archetypoids_beyond_enumeration_are_the_planted_curves():
    model = fit(biarch.datasets.planted(300, 40, 4, 4, noise=0, seed=2).values, 4, archetypoids="curves")
    assert sorted(model.beta_.argmax(axis=1)) == [0, 1, 2, 3]
