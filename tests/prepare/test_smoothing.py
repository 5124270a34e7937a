import numpy as np
import pytest
from scipy.interpolate import make_smoothing_spline

import biarch
from biarch import InputError
from biarch.prepare import smoothing
from tests.helpers import curves_file, fit, fitted, hide, matched_error

AT = np.arange(120) / 120


def shapes(at):
    return np.array(
        [np.sin(2 * np.pi * at), np.cos(4 * np.pi * at), np.exp(np.sin(2 * np.pi * at + 2)) - 1]
    )


def noisy(noise=0.3):
    rng = np.random.default_rng(0)
    clean = np.vstack([np.eye(3), rng.dirichlet([0.5] * 3, 37)]) @ shapes(AT)
    return clean, clean + noise * rng.standard_normal(clean.shape)


def test_on_an_uneven_grid_it_is_close_to_the_exact_smoothing_spline():
    at = np.sort(np.append(np.linspace(0, 0.2, 40), np.linspace(0.25, 1, 16)))
    x = shapes(at) + 0.1 * np.random.default_rng(0).standard_normal((3, 56))
    ours = fit(x, 1, grid=at, smoothing="bspline:penalty=20").result_.completed()
    exact = [make_smoothing_spline(at, row, lam=20 / 55**3)(at) for row in x]
    np.testing.assert_allclose(ours, exact, atol=0.03)


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_the_penalty_minimises_the_textbook_score(kind):
    x = noisy()[1][:4]
    smoother = smoothing.choose_smoother(kind, x, x, AT, np.ones(4))
    functions, roughness = (
        np.eye(part.shape[0]) @ part
        for part in (smoother.basis.functions(AT), smoother.basis.roughness())
    )

    def score(penalty):
        hat = functions @ np.linalg.solve(
            functions.T @ functions + penalty * roughness, functions.T
        )
        return ((x - x @ hat) ** 2).sum() / (len(AT) - np.trace(hat)) ** 2

    assert smoother.penalty == pytest.approx(min(10 ** np.arange(-3, 8, 0.25), key=score))


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_smoothed_noise_is_not_explained(kind):
    x = np.random.default_rng(0).standard_normal((60, 200))
    model = fit(x, 4, smoothing=kind)
    assert model.rss_ == pytest.approx(((x - fitted(model)) ** 2).sum())
    assert model.explained_ < 0.05


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_a_daily_cycle_over_sixty_days_survives(kind):
    rng = np.random.default_rng(0)
    clean = np.outer(rng.uniform(0.5, 2, 20), np.sin(2 * np.pi * np.arange(1440) / 24))
    result = fit(clean + 0.2 * rng.standard_normal(clean.shape), 2, smoothing=kind).result_
    assert np.sqrt(np.mean((result.completed().to_numpy() - clean) ** 2)) < 0.13


def test_an_archetypal_child_does_not_shrink(reference_data):
    result = fit(curves_file(reference_data, "berkeley_growth"), 3, smoothing="bspline").result_
    assert np.diff(result.evaluate(np.linspace(1, 16, 300))).min() > 0


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_size_penalty_and_derivatives(kind):
    x = np.outer([1, 2, 3], np.sin(2 * np.pi * AT))
    result, at = (
        fit(x, 2, grid=AT, smoothing=f"{kind}:size=31,penalty=1e-6").result_,
        AT[10:-10] + 0.003,
    )
    assert (result._first.smoother.size, result._first.smoother.penalty) == (31, 1e-6)
    sizes = np.sort(result.beta.to_numpy() @ [1, 2, 3])[
        np.argsort(np.argsort(result.evaluate([0.25]).iloc[:, 0]))
    ]
    np.testing.assert_allclose(
        result.evaluate(at, 1), np.outer(sizes, 2 * np.pi * np.cos(2 * np.pi * at)), atol=0.01
    )
    np.testing.assert_allclose(result.evaluate(at, 2), -4 * np.pi**2 * result.evaluate(at), atol=1)


@pytest.mark.parametrize(
    "asked", ["bspline:size=2", "bspline:20", "fourier:penalty=-1", "bspline:knots=5"]
)
def test_impossible_smoothing_is_refused(asked):
    with pytest.raises(InputError, match=r"basis of 4 to 122|not understood"):
        fit(noisy()[1], 2, smoothing=asked)


@pytest.mark.parametrize("kind", smoothing.KINDS)
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_smoothing_finds_the_archetypes_between_the_times(kind, gaps):
    x, between = hide(noisy()[1], gaps), AT[:-1] + 0.004
    rough, smooth = fit(x, 3, grid=AT), fit(x, 3, grid=AT, smoothing=kind)
    errors = [
        matched_error(model.result_.evaluate(between).to_numpy(), shapes(between))
        for model in (rough, smooth)
    ]
    assert errors[1] < 0.8 * errors[0]
    np.testing.assert_allclose(smooth.result_.evaluate(AT), smooth.archetypes_, atol=1e-9)
    np.testing.assert_allclose(smooth.transform(x), smooth.alpha_, atol=1e-8)


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_functional_analysis_agrees_with_a_fine_grid(reference_data, kind):
    model = fit(curves_file(reference_data, "canadian_temperature_daily"), 4, smoothing=kind)
    smoother, times = model.result_._first.smoother, np.asarray(model.result_.arrays.positions)
    fine = smoother.low + (smoother.high - smoother.low) * (np.arange(3000) + 0.5) / 3000
    other = fit(smoother.evaluate(model.result_.completed().to_numpy(), times, fine, 0), 4)
    assert matched_error(other.alpha_.T, model.alpha_.T) < 0.005


@pytest.mark.parametrize("kind", smoothing.KINDS)
def test_values_that_are_never_negative_stay_so(kind):
    rng = np.random.default_rng(0)
    sun = np.maximum(np.sin(2 * np.pi * AT - 1), 0) * rng.gamma(9, 1, (20, len(AT)))
    result = fit(sun, 2, grid=AT, smoothing=kind).result_
    assert result.completed().min(axis=None) == 0
    assert result.evaluate(AT[:-1] + 0.004).min(axis=None) == 0
    assert fit(sun - 1, 2, grid=AT, smoothing=kind).result_.completed().min(axis=None) < -1


@pytest.mark.parametrize("asked", ["fourier", "fourier:size=9"])
def test_the_ends_of_a_trend_are_not_bent_to_meet(asked, tmp_path):
    clean, values = (each + 10 * AT for each in noisy(0.1))
    result = fit(values, 3, grid=AT, smoothing=asked).result_
    assert np.abs(result.completed().to_numpy() - clean)[:, [0, -1]].max() < 0.3
    assert "do not end where they begin" in result.notes[0]
    assert "do not end" not in fit(noisy(0.1)[1], 3, smoothing=asked).result_.notes[0]
    biarch.save_model(result, tmp_path / "model")
    slopes = biarch.load_model(tmp_path / "model").evaluate(AT, derivative=1)
    np.testing.assert_allclose(slopes.mean(axis=1), 10, atol=0.5)


def test_a_rough_mean_curve_does_not_count_against_smooth_archetypes():
    rng = np.random.default_rng(0)
    values = noisy()[1] + 3 * rng.standard_normal(len(AT))
    one, three = (fit(values, k, smoothing="bspline") for k in (1, 3))
    assert one.explained_ == pytest.approx(0, abs=1e-6)
    assert three.explained_ > 0
    kept = 1 - ((values - three.result_.completed()) ** 2).mean(axis=None) / values.var(1).mean()
    assert f"keeps about {kept:.0%}" in three.result_.notes[0]
    assert three.score(values) == pytest.approx(three.explained_)
