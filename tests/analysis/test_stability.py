import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import fit, hide, walks

X = biarch.datasets.planted(60, 80, 3, 3, noise=0.15, seed=7).values


@pytest.mark.parametrize("resample", ["curves", "times"])
def test_real_archetypes_recur_and_a_superfluous_one_does_not(resample):
    real, padded = (
        biarch.stability(fit(X, size).result_, 60, resample) for size in [(3, 3), (4, 4)]
    )
    assert min(real.curve_recurrence.min(), real.time_recurrence.min()) > 0.85
    assert max(padded.curve_recurrence.min(), padded.time_recurrence.min()) < 0.5


@pytest.mark.parametrize(
    ("n", "m", "size"),
    [(60, 80, (3, 3)), (60, 80, 3), (30_000, 40, (3, 3)), (30, 2000, (3, 3)), (30, 2000, 3)],
)
def test_intervals_are_labelled_like_the_fit_and_mostly_hold_it(n, m, size):
    result = fit(hide(biarch.datasets.planted(n, m, 3, 3).values, 0.02), size).result_
    stable = biarch.stability(result, 30)
    for name in ("alpha", "archetypes", "gamma")[: 3 if result.c else 2]:
        low, high = getattr(stable, name)
        estimate = getattr(result, name).loc[low.index, low.columns]
        assert (low <= high).all(axis=None)
        assert ((low - 0.01 <= estimate) & (estimate <= high + 0.01)).mean(axis=None) > 0.75


def test_intervals_narrow_as_the_noise_falls():
    widths = []
    for noise in (0.3, 0.03):
        low, high = biarch.stability(
            fit(biarch.datasets.planted(200, 40, 3, 3, noise).values, (3, 3)), 30
        ).gamma
        widths.append((high - low).mean(axis=None))
    assert widths[1] < widths[0] / 3


@pytest.mark.parametrize("resample", ["curves", "times"])
@pytest.mark.parametrize("options", [{}, {"archetypoids": "both"}, {"sample_weight": [1, 1, 1, 0]}])
def test_resamples_with_too_few_distinct_items_are_survived(resample, options):
    stable = biarch.stability(fit(walks(4, 3), (3, 3), **options).result_, 40, resample)
    assert np.isfinite(stable.archetypes.low).all(axis=None)
    assert stable.curve_recurrence.between(0, 1).all()


def test_threads_do_not_change_the_answer():
    result = fit(X, (3, 3)).result_
    one, other = (biarch.stability(result, 10, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one.alpha.low, other.alpha.low, check_exact=True)
