import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import BSpline

from biarch.prepare import smoothing
from biarch.prepare.basis import bspline_basis
from tests.helpers import curves_file, fit, hide, matched_error

AT = np.arange(120) / 120


def shapes(at):
    return np.array([np.sin(2 * np.pi * at), np.cos(4 * np.pi * at), np.exp(np.sin(2 * np.pi * at + 2)) - 1])


def noisy(noise=0.3):
    rng = np.random.default_rng(0)
    clean = np.vstack([np.eye(3), rng.dirichlet([0.5] * 3, 37)]) @ shapes(AT)
    return clean, clean + noise * rng.standard_normal(clean.shape)


def test_the_basis_is_scipys():
    expected = BSpline.design_matrix(AT, np.arange(-3, 11) / 7, 3).toarray()
    np.testing.assert_allclose(bspline_basis(AT, 0, 1, 10), expected, atol=1e-12)


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_the_penalty_minimises_the_textbook_score(kind):
    x = hide(noisy()[1][:4], 0.1)
    smoother = smoothing.choose_smoother(kind, x, AT)

    def score(penalty):
        rss = freedom = 0
        for row in x:
            seen, values = smoother.functions(AT[~np.isnan(row)]), row[~np.isnan(row)]
            hat = seen @ np.linalg.solve(seen.T @ seen + penalty * smoother.roughness(), seen.T)
            rss, freedom = rss + ((values - hat @ values) ** 2).sum(), freedom + len(values) - np.trace(hat)
        return rss / freedom**2

    assert smoother.penalty == min(smoothing.PENALTIES, key=score)


@pytest.mark.parametrize("kind", smoothing.KINDS)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_smoothing_finds_the_archetypes_between_the_times(kind, gaps):
    x, between = hide(noisy()[1], gaps), AT[:-1] + 0.004
    rough, smooth = fit(x, 3, grid=AT), fit(x, 3, grid=AT, smoothing=kind)
    errors = [matched_error(model.result_.evaluate(between).to_numpy(), shapes(between)) for model in (rough, smooth)]
    assert errors[1] < 0.8 * errors[0]
    np.testing.assert_allclose(smooth.result_.evaluate(AT), smooth.archetypes_, atol=1e-9)
    np.testing.assert_allclose(smooth.transform(x), smooth.alpha_, atol=1e-8)


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_functional_analysis_agrees_with_the_coefficient_form(reference_data, kind):
    model = fit(curves_file(reference_data, "canadian_temperature_daily"), 4, smoothing=kind)
    smoother = model.result_.settings.smoother
    coefficients = np.linalg.lstsq(
        smoother.functions(np.asarray(model.result_.arrays.positions)), model.result_.observed().T
    )[0].T
    fine = smoother.functions(smoother.low + (smoother.high - smoother.low) * (np.arange(20_000) + 0.5) / 20_000)
    other = fit(coefficients @ np.linalg.cholesky(fine.T @ fine * 365 / 20_000), 4)
    assert other.rss_ == pytest.approx(model.rss_, rel=0.01)
    assert matched_error(other.alpha_.T, model.alpha_.T) < 0.005


class Functional:
    """The attributes of scikit-fda's classes that are read."""

    dim_domain = dim_codomain = 1
    domain_range = ((0.0, 1.0),)

    def __init__(self, weights):
        self.weights, self.sample_names = weights, [f"s{row}" for row in range(len(weights))]

    def __call__(self, at):
        return (self.weights @ shapes(at))[:, :, None]


def test_functional_data_objects_are_accepted():
    curves = Functional(np.vstack([np.eye(3), np.full((2, 3), 1 / 3)]))
    assert set(fit(curves, 3).result_.curve_archetypes) == {"s0", "s1", "s2"}
    curves.grid_points, curves.data_matrix = (AT**2,), curves(AT**2)
    assert fit(curves, 2).rss_ == fit(pd.DataFrame(curves.data_matrix[:, :, 0], columns=AT**2), 2).rss_
