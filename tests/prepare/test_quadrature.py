import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.prepare.quadrature import quadrature_weights
from tests import reference
from tests.helpers import curves_file, fit, monthly, walks


def test_weights_are_cell_widths_with_mean_one():
    np.testing.assert_allclose(
        quadrature_weights(np.array([0.0, 1, 3, 7]), 4), np.array([1, 1.5, 3, 4]) / 2.375
    )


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
    """How far alpha moves, weighted and not, when the first half is five times as dense."""
    middle = (low + high) / 2
    even, dense = (
        np.linspace(low, high, 41),
        np.append(np.linspace(low, middle, 101), np.linspace(middle, high, 21)[1:]),
    )
    base = fit(curves_at(even), 3).alpha_
    return [
        np.abs(fit(curves_at(dense), 3, grid=grid).alpha_ - base).mean() for grid in (dense, None)
    ]


def test_dense_sampling_barely_moves_planted_curves():
    scores = np.random.default_rng(0).standard_normal((40, 5)) / np.arange(1, 6)
    weighted, unweighted = movement(
        lambda at: scores @ np.cos(np.outer(np.arange(5), np.pi * at)), 0, 1
    )
    assert weighted < min(0.005, unweighted / 5)


def test_dense_sampling_barely_moves_berkeley_growth(reference_data):
    growth = curves_file(reference_data, "berkeley_growth")
    ages = growth.columns.astype(float)
    weighted, unweighted = movement(
        lambda at: np.array([np.interp(at, ages, row) for row in growth.to_numpy()]), 1, 18
    )
    assert weighted < min(0.005, unweighted / 5)
    assert biarch.ArchetypeAnalysis(3).fit(growth).rss_ == fit(growth.to_numpy(), 3, grid=ages).rss_


@pytest.mark.parametrize(
    "at",
    [
        [1, 2, 3, 4, 6, 12, 24, 36, 60, 84, 120, 240, 360],
        [1, 3, 6, 12, 24, 60, 120, 360],
        [*np.arange(0, 10, 0.2), *range(10, 20)],
        [1, 1.25, 1.5, 1.75, 2, 3, 4, 5, 6, 7, 8, 8.5, 9, 9.5],
    ],
)
def test_a_grid_that_widens_has_no_holes(at):
    widths = np.gradient(np.array(at, float))
    np.testing.assert_allclose(
        quadrature_weights(np.array(at, float), len(at)), widths / widths.mean()
    )


@pytest.mark.parametrize(
    "steps", [[1] * 9 + [200] + [1] * 9, [50] + [1] * 9 + [7, 90] + [1] * 5 + [30]]
)
def test_a_hole_adds_no_width(steps):
    assert (quadrature_weights(np.cumsum([0.0, *steps]), len(steps) + 1) == 1).all()


def test_nights_take_no_weight_whether_absent_or_empty():
    clock = pd.date_range("2024-03-04", "2024-03-16", freq="5min")
    trading = clock[(clock.day_of_week < 5) & (clock.hour >= 10) & (clock.hour < 16)]
    x = biarch.datasets.planted(20, len(trading), 3, 3, noise=1).values
    absent, even = fit(pd.DataFrame(x, columns=trading), (3, 3)), fit(x, (3, 3))
    assert absent.rss_ == even.rss_
    empty = fit(pd.DataFrame(x, columns=trading).reindex(columns=clock), (3, 3))
    assert empty.rss_ == pytest.approx(even.rss_, rel=1e-3)
    np.testing.assert_allclose(empty.alpha_, even.alpha_, atol=0.02)


def test_an_excluded_span_is_placed_but_builds_nothing():
    panel = monthly(biarch.datasets.planted(20, 60, 3, 3).values, "2017-01")
    panel.loc[:, "2020-01":"2020-12"] += 30
    result, without = (
        fit(panel, (3, 3), exclude="2020").result_,
        panel.loc[:, panel.columns.year != 2020],
    )
    assert result.rss == pytest.approx(fit(without.to_numpy(), (3, 3)).rss_, rel=1e-6)
    assert not result.theta.loc["2020-01":"2020-12"].any(axis=None)
    expected = reference.mixtures(panel.to_numpy().T[36:48], result.time_profiles)
    np.testing.assert_allclose(result.gamma.T[36:48], expected, atol=1e-4)
    assert (
        fit(panel, (3, 3), exclude=["2020-01..2020-Q2", ("2020-07", "2020-12-31")]).rss_
        == result.rss
    )
    with pytest.raises(biarch.InputError, match="exclude='1990' holds none"):
        fit(panel, (3, 3), exclude="1990")
