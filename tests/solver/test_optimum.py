from itertools import product

import numpy as np
import pandas as pd
import pytest

import biarch
from tests import reference
from tests.helpers import (
    curves_file,
    factors,
    fit,
    fitted,
    hide,
    matched_error,
    monthly,
    walks,
    yields_file,
)


@pytest.mark.parametrize(
    ("size", "rss"), [((1, 1), 1300), ((1, 2), 1250), ((2, 1), 50), ((2, 2), 0)]
)
def test_the_five_by_five_matrix(size, rss):
    assert fit(np.arange(1, 26).reshape(5, 5), size).rss_ == pytest.approx(rss, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("size", [(3, 3), (2, 4), (5, 2), 3])
@pytest.mark.parametrize("gaps", [0, 0.25])
def test_a_general_solver_cannot_improve_a_converged_fit(size, gaps):
    x, weights = hide(walks(14, 11, seed=3), gaps), np.linspace(0.5, 2, 14)
    grid = np.arange(11.0) ** 1.5
    model = fit(x, size, weights, grid=grid)
    widths = np.array([grid[1] - grid[0], *(grid[2:] - grid[:-2]) / 2, grid[-1] - grid[-2]])
    cells, complete = (
        np.outer(weights, widths / widths.mean()),
        model.result_.completed().to_numpy(),
    )
    parts = factors(model)[: 4 if isinstance(size, tuple) else 2]
    assert model.converged_
    assert model.rss_ == pytest.approx(
        reference.rss(x, *factors(model), cells, complete), rel=1e-10
    )
    on_complete = reference.rss(complete, *factors(model), cells)
    slack = 0.02 if gaps else 1e-7  # a fit may give a little away to keep Z off the filled cells
    assert reference.improve(complete, *parts, weights=cells) > on_complete * (1 - slack)


@pytest.mark.parametrize("size", [(2, 2), (3, 4), (5, 5)])
def test_planted_archetypes_are_recovered(size):
    truth = biarch.datasets.planted(80, 60, *size, noise=0.01, seed=1)
    model = fit(truth.values, size)
    assert matched_error(model.alpha_.T, truth.alpha.T) < 0.02
    np.testing.assert_allclose(model.gamma_, truth.gamma, atol=0.06)


def test_the_best_known_minima_are_reached(reference_data):
    yields = biarch.datasets.paper_panel(yields_file(reference_data)).interpolate(axis=1)
    for line in pd.read_csv(reference_data / "best_known.csv").itertuples():
        x = (
            yields if line.problem == "yields" else curves_file(reference_data, line.problem)
        ).to_numpy()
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
    free, curves, times, both = (
        fit(x, (3, 3), archetypoids=which) for which in (None, "curves", "times", "both")
    )
    assert set(curves.beta_.ravel()) == set(times.theta_.ravel()) == {0, 1}
    assert (
        free.rss_
        < min(curves.rss_, times.rss_)
        <= max(curves.rss_, times.rss_)
        <= both.rss_ * (1 + 1e-9)
    )
    assert fit(x.T, (3, 3), archetypoids="times").rss_ == pytest.approx(curves.rss_, rel=1e-6)


def test_archetypoids_beyond_enumeration_are_the_planted_curves():
    model = fit(
        biarch.datasets.planted(300, 40, 4, 4, noise=0, seed=2).values, 4, archetypoids="curves"
    )
    assert sorted(model.beta_.argmax(axis=1)) == [0, 1, 2, 3]


def corners_of_a_cube(seed):
    """Clusters at the corners of a stretched cube.

    Each choice of corners is a local minimum, and few are good.
    """
    rng = np.random.default_rng(seed)
    corners = np.array(list(product([0, 1], repeat=4))) * rng.uniform(0.8, 1.2, 4)
    return corners.repeat(2, axis=0) + 0.03 * rng.standard_normal((32, 4))


@pytest.mark.parametrize("seed", range(2))
def test_the_search_beats_many_starts_of_a_general_solver(seed):
    x, rng = corners_of_a_cube(seed), np.random.default_rng(seed)
    starts = [np.eye(32)[rng.choice(32, 5, replace=False)] for _ in range(20)]
    ends = np.array([reference.improve(x, None, beta, sweeps=25) for beta in starts])
    assert (ends > 1.01 * ends.min()).mean() > 0.5, (
        "one start must usually fail, or this tests nothing"
    )
    assert max(fit(x, 5, random_state=state).rss_ for state in range(8)) < 1.01 * ends.min()


@pytest.mark.parametrize("size", [4, (4, 4)])
@pytest.mark.parametrize("shape", [(60, 120), (1000, 30)])
def test_one_huge_cell_does_not_blur_the_rest(size, shape):
    x = biarch.datasets.planted(*shape, 3, 3, noise=0.1).values
    # One archetype a side can have the cell to itself, which leaves the others the clean problem.
    attainable = fit(x, (3, 3) if isinstance(size, tuple) else 3).rss_
    x[7, 20] = 999_999
    model = fit(x, size)
    assert model.rss_ == pytest.approx(((x - fitted(model)) ** 2).sum(), rel=1e-3)
    assert model.rss_ < 1.01 * attainable


@pytest.mark.parametrize("size", [4, (4, 4)])
@pytest.mark.parametrize("value", [1e9, 1e20, -1e90])
def test_a_cell_beyond_resolution_is_named(size, value):
    panel = monthly(biarch.datasets.planted(60, 120, 3, 3).values)
    panel.iloc[7, 20] = value
    with pytest.raises(
        biarch.InputError, match=r"row 'c7', column '2002-09' .* lost in its rounding"
    ):
        fit(panel, size)


@pytest.mark.parametrize("size", [3, (3, 3)])
@pytest.mark.parametrize("shape", [(30, 20), (20, 900)])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_a_curve_of_weight_zero_has_no_effect(size, shape, gaps):
    x = hide(biarch.datasets.planted(*shape, 3, 3).values, gaps)
    without, both = (
        fit(x, size),
        fit(np.vstack([x, 1e20 * walks(1, shape[1])]), size, [1] * len(x) + [0]),
    )
    assert both.rss_ == pytest.approx(without.rss_, rel=1e-4)
    np.testing.assert_allclose(both.alpha_[:-1], without.alpha_, atol=2e-3)
    assert both.alpha_[-1].sum() == pytest.approx(1)
