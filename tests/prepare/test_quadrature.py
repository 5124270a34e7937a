import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.prepare.quadrature import quadrature_weights
from tests.helpers import curves_file, fit, walks


def test_weights_are_cell_widths_with_mean_one():
    np.testing.assert_allclose(quadrature_weights(np.array([0.0, 1, 3, 7]), 4), np.array([1, 1.5, 3, 4]) / 2.375)


@pytest.mark.parametrize(
    "times",
    [
        pd.period_range("2001-01", periods=30, freq="M"),
        pd.date_range("2001-01-31", periods=30, freq="QE"),
        pd.bdate_range("2024-12-02", periods=31).drop("2024-12-25"),
        np.linspace(850, 1050, 30).round(4),
    ],
)
def test_even_grids_give_exactly_the_unweighted_fit(times):
    x = walks(10, 30)
    assert fit(pd.DataFrame(x, columns=times), (3, 3)).rss_ == fit(x, (3, 3)).rss_


def movement(curves_at, low, high):
    """How far alpha moves, weighted and not, when the first half is sampled five times as densely."""
    middle = (low + high) / 2
    even, dense = (
        np.linspace(low, high, 41),
        np.append(np.linspace(low, middle, 101), np.linspace(middle, high, 21)[1:]),
    )
    base = fit(curves_at(even), 3).alpha_
    return [np.abs(fit(curves_at(dense), 3, grid=grid).alpha_ - base).mean() for grid in (dense, None)]


def test_dense_sampling_barely_moves_planted_curves():
    scores = np.random.default_rng(0).standard_normal((40, 5)) / np.arange(1, 6)
    weighted, unweighted = movement(lambda at: scores @ np.cos(np.outer(np.arange(5), np.pi * at)), 0, 1)
    assert weighted < min(0.005, unweighted / 5)


def test_dense_sampling_barely_moves_berkeley_growth(reference_data):
    growth = curves_file(reference_data, "berkeley_growth")
    ages = growth.columns.astype(float)
    weighted, unweighted = movement(lambda at: np.array([np.interp(at, ages, row) for row in growth.to_numpy()]), 1, 18)
    assert weighted < min(0.005, unweighted / 5)
    assert biarch.ArchetypeAnalysis(3).fit(growth).rss_ == fit(growth.to_numpy(), 3, grid=ages).rss_
