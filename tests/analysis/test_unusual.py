import numpy as np
import pytest

import biarch
from tests.helpers import fit, hide, monthly

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")


def with_odd_curves(n, count):
    values = biarch.datasets.planted(n, 48, 3, 3, noise=0.1).values
    values[50 : 50 + count, 20:] = -6 * values.std()
    return values


@pytest.mark.parametrize("c", [0, 4])
@pytest.mark.parametrize(("n", "count"), [(100, 1), (300, 3), (3000, 1)])
def test_odd_curves_lead_although_they_have_an_archetype(n, count, c):
    analysis = biarch.analyse(monthly(with_odd_curves(n, count)), 4, c, n_resamples=0)
    odd = {f"c{50 + place}" for place in range(count)}
    table = biarch.unusual(analysis)
    assert set(table["score"].nlargest(count).index) == odd
    assert table.loc[list(odd), "unusual"].all()
    assert {row["curve"] for row in analysis.to_dict()["unusual"][:count]} == odd
    assert "rather than a type" in " ".join(repr(analysis).split())


def test_a_score_is_the_error_of_a_fit_without_the_curve():
    values = with_odd_curves(200, 1)
    model = fit(values, 4)
    without = fit(np.delete(values, 50, axis=0), 4)
    errors = np.sqrt(((without.inverse_transform(without.transform(values)) - values) ** 2).mean(1))
    score = biarch.unusual(model)["score"][50]
    assert model.result_.arrays.curve_rmse[50] < np.median(errors)
    assert score == pytest.approx(errors[50] / np.median(errors), rel=0.1)


def test_about_one_clean_curve_in_a_hundred_stands_out():
    panels = (biarch.datasets.planted(400, 40, 3, 3, noise=0.1, seed=seed) for seed in range(6))
    shares = [
        biarch.unusual(biarch.analyse(each.values, 3, 3))["unusual"].mean() for each in panels
    ]
    assert 0.002 < np.mean(shares) < 0.02


def test_score_samples_agrees_for_the_fits_own_curves_and_judges_new_ones():
    values = hide(with_odd_curves(100, 1), 0.05)
    model = fit(values, (4, 4))
    scores = biarch.unusual(model)["score"].to_numpy()
    np.testing.assert_allclose(model.score_samples(values[::-1]), -scores[::-1])
    ordinary, odd = model.score_samples(np.array([values[7] + 1e-3, -3 * values[7]]))
    assert odd < -5 < -2 < ordinary


def test_an_exact_fit_and_a_few_curves_have_none():
    exact = biarch.datasets.planted(60, 20, 2, 2, noise=0).values
    assert not biarch.unusual(fit(exact, 2))["unusual"].any()
    assert not biarch.unusual(fit(with_odd_curves(100, 1)[47:52], 5))["unusual"].any()


@pytest.mark.parametrize("c", ["auto", 0])
def test_the_day_without_traffic_comes_first(reference_data, c):
    analysis = biarch.analyse(reference_data / "panels" / "traffic_days.csv", c=c)
    assert biarch.unusual(analysis)["score"].idxmax() == "2016-07-23"
