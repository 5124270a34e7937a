import numpy as np
import pandas as pd
import pytest

import biarch
from tests import reference
from tests.helpers import factors, fit, hide, persistent, walks, yields_file

PAIRS = [(k, c) for k in range(2, 6) for c in range(2, 6) if abs(k - c) <= 1]


@pytest.mark.parametrize("noise", [0.02, 0.2])
def test_the_planted_pair_is_chosen(noise):
    chosen = [
        biarch.select(biarch.datasets.planted(45, 70, *pair, noise, seed).values).best
        for seed, pair in enumerate(PAIRS)
    ]
    assert sum(found == pair for found, pair in zip(chosen, PAIRS, strict=True)) >= 9


def test_the_planted_pair_is_mostly_chosen_under_persistent_noise():
    hits = 0
    for seed, pair in enumerate(PAIRS):
        signal = biarch.datasets.planted(40, 160, *pair, 0, seed + 500).values
        hits += (
            biarch.select(signal + 0.4 * signal.std() * persistent(40, 160, 0.9, seed)).best == pair
        )
    assert hits >= 7


@pytest.mark.parametrize("rho", [0, 0.9])
def test_noise_alone_gets_no_archetypes_to_speak_of(rho):
    assert all(max(biarch.select(persistent(30, 120, rho, seed)).best) <= 2 for seed in range(2))


def test_the_choice_ignores_the_seed_and_the_reach_of_the_range():
    x = walks(24, 60) + 2 * walks(1, 60, 9) * np.linspace(-1, 2, 24)[:, None]
    first = biarch.select(x, range(1, 7), range(1, 7))
    edge = biarch.select(
        x[::-1], range(1, first.best[0] + 1), range(1, first.best[1] + 1), random_state=5
    )
    assert (
        first.best == edge.best == biarch.select(x, range(1, 10), range(1, 9), random_state=1).best
    )
    assert first.held_out.loc[first.best] == biarch.validate(first).held_out


def test_only_the_default_range_grows_and_the_reason_says_what_was_tried():
    x = biarch.datasets.planted(200, 100, 7, 7, noise=0.02).values
    grown, cut = biarch.select(x, c=None), biarch.select(x, range(1, 5), None)
    assert (grown.best, list(grown.rss.index)) == ((7, None), list(range(1, 9)))
    assert "here up to k = 9" in grown.reason
    assert cut.best == (4, None)
    assert "No size on offer is large enough: k = " in cut.reason


def test_plain_archetypes_are_chosen_too():
    choice = biarch.select(hide(biarch.datasets.planted(50, 60, 4, 4).values, 0.1), c=None)
    assert choice.best == (4, None)
    assert choice.rss.loc[4, "AA"] == choice.result.rss
    assert len(choice.runners_up) == 3


def test_the_choice_ignores_units_and_threads():
    x = walks(15, 25)
    one, other = biarch.select(x, n_jobs=1), biarch.select(x * 1e6 + 5, n_jobs=3)
    assert one.best == other.best
    pd.testing.assert_frame_equal(one.rss, biarch.select(x, n_jobs=3).rss, check_exact=True)


def test_sizes_beyond_the_panel_are_skipped():
    assert biarch.select(walks(3, 4)).rss.shape == (3, 4)
    assert biarch.select(np.ones((5, 5))).best == (1, 1)
    with pytest.raises(biarch.InputError, match="k = 9 is more"):
        biarch.select(walks(3, 4), k=9)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_surface_is_that_of_real_factors_and_those_fall(gaps):
    x = hide(walks(14, 18), gaps)
    surface, recomputed = biarch.select(x, range(1, 5), range(1, 5)).rss, np.zeros((4, 4))
    for k, c in surface.stack().index:
        model = fit(x, (k, c), random_state=1, effort=3)
        recomputed[k - 1, c - 1] = reference.rss(
            x, *factors(model), complete=model.result_.completed().to_numpy()
        )
    np.testing.assert_allclose(surface, recomputed, rtol=0.015)
    rises = max((np.diff(np.log(recomputed), axis=axis)).max() for axis in (0, 1))
    assert rises < (0.01 if gaps else 1e-6)


def test_a_vast_range_is_cut_to_the_panel():
    assert list(biarch.select(walks(4, 9), range(1, 10**9), None).rss.index) == [1, 2, 3, 4]


def test_the_papers_surface_is_near_the_best(reference_data):
    panel = biarch.datasets.paper_panel(yields_file(reference_data)).interpolate(axis=1)
    for (k, c), rss in biarch.select(panel).rss.stack().items():
        other = reference.rss(panel.to_numpy(), *factors(fit(panel, (k, c), random_state=1)))
        assert rss == pytest.approx(other, rel=0.01), (k, c)
