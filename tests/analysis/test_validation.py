import json

import numpy as np
import pytest

import biarch
from biarch.analysis.folds import make_folds
from biarch.analysis.validation import p_chance
from biarch.prepare.course import prepare
from biarch.specification.settings import Specification
from tests.cli.running import biarch_here
from tests.helpers import curves_file, fit, hide, monthly, persistent, walks, yields_file

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")


def chance(x, **options):
    return p_chance(prepare(x, Specification(as_is=True, **options), may_drop=True))


@pytest.mark.parametrize("size", [(3, 3), 3])
@pytest.mark.parametrize("shape", [(60, 120), (5000, 40), (30, 3000)])
def test_the_held_out_share_of_a_planted_panel_is_its_signals(size, shape):
    noisy, clean = (biarch.datasets.planted(*shape, 3, 3, noise).values for noise in (0.4, 0))
    centre = noisy.mean() if isinstance(size, tuple) else noisy.mean(axis=0)
    signal = 1 - ((noisy - clean) ** 2).sum() / ((noisy - centre) ** 2).sum()
    assert signal - 0.08 < biarch.validate(fit(noisy, size)).held_out < signal + 0.03


@pytest.mark.parametrize("size", [(2, 2), (6, 6), 5])
@pytest.mark.parametrize("options", [{}, {"smoothing": "bspline"}, {"transforms": ["standardise"]}])
def test_persistent_noise_is_not_predicted(size, options):
    model = fit(hide(persistent(30, 160, 0.85), 0.1), size, **options)
    assert biarch.validate(model).held_out < 0.05 < model.explained_


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"smoothing": "bspline:penalty=3"},
        {"transforms": ["standardise"]},
        {"transforms": ["share"]},
        {"transforms": ["relative"]},
        {"transforms": ["detrend"]},
    ],
)
def test_nothing_that_a_fold_fits_depends_on_its_corner(options):
    # The levels lie far apart, so that the change below leaves each curve in its fold.
    x = hide(walks(12, 40), 0.1) + 1000 * np.arange(1, 13)[:, None]
    plain = prepare(x, Specification(as_is=True).with_options(**options))
    before = make_folds(plain)[0]
    x[np.ix_([0, 4, 8], [*range(5), *range(20, 25)])] += 7
    changed = prepare(x, Specification(as_is=True).with_options(**options))
    after = make_folds(changed)[0]
    assert np.nanmin(np.abs(after.corner - before.corner)) > 0
    for old, new in zip(before[:3], after[:3], strict=True):
        np.testing.assert_allclose(new.values, old.values, atol=1e-9)


@pytest.mark.parametrize(("rho", "gaps"), [(0.5, 0), (0.9, 0), (1, 0), (1, 0.3)])
def test_independent_series_seldom_pass(rho, gaps):
    assert (
        sum(chance(hide(persistent(20, 80, rho, seed), gaps, seed)) <= 0.05 for seed in range(40))
        <= 4
    )


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_smooth_planted_curves_pass(noise):
    assert (
        max(chance(biarch.datasets.planted(30, 100, k, k, noise, k).values) for k in range(2, 6))
        <= 0.02
    )


def test_real_panels_pass(reference_data):
    panels = [
        curves_file(reference_data, path.stem) for path in (reference_data / "curves").iterdir()
    ]
    assert (
        max(map(chance, [*panels, biarch.datasets.paper_panel(yields_file(reference_data))]))
        <= 0.02
    )


def test_each_baseline_wins_on_its_own_kind_of_panel():
    rng = np.random.default_rng(0)
    blocks = rng.standard_normal((3, 3))[np.ix_(rng.integers(3, size=80), rng.integers(3, size=80))]
    factors = rng.standard_normal((80, 3)) @ rng.standard_normal((3, 80))
    clusters = rng.standard_normal((3, 80))[rng.integers(3, size=80)]
    for x, winner in (
        (blocks, "hard biclustering"),
        (factors, "principal components"),
        (clusters, "k-means"),
    ):
        shares = biarch.validate(
            fit(x + 0.3 * x.std() * rng.standard_normal(x.shape), (3, 3))
        ).baselines["held_out"]
        assert shares.idxmax() == winner
        assert shares.max() == pytest.approx(1 / 1.09, abs=0.02)


def test_a_tiny_panel_says_that_it_cannot_be_validated():
    check = biarch.validate(fit(walks(2, 3), (1, 2)))
    assert np.isnan([check.held_out, check.p_chance, *check.baselines["held_out"]]).all()
    assert "too small" in check.verdict


def test_random_walks_get_a_verdict_and_no_dates(tmp_path):
    monthly(walks(30, 120)).to_csv(tmp_path / "walks.csv", index_label="name")
    arguments = "fit", tmp_path / "walks.csv", "-k", 5, "-c", 4, "--resamples", 20
    shown, found = (
        biarch_here(*arguments, "--out", tmp_path / "out").stdout,
        json.loads(biarch_here(*arguments, "--json").stdout),
    )
    page = (tmp_path / "out" / "report.html").read_text()
    assert (found["p_chance"] > 0.05, found["regimes"], found["episodes"]) == (True, [], [])
    assert shown.startswith(found["verdict"])
    assert found["grade"] == "nothing"
    assert (
        "Chance could explain this panel" in page.split("<h2>Findings</h2>")[1].split("<figure")[0]
    )
    assert "mostly failed to come back" in shown
    assert not any(
        heading in text
        for heading in ("Regimes", "Episodes", "Lows and highs", "falls into")
        for text in (shown, page)
    )


@pytest.mark.parametrize("rho", [0, 0.9])
def test_intervals_cover_the_planted_weights(rho):
    covered, widths = [], []
    for seed in range(4):
        truth = biarch.datasets.planted(50, 120, 3, 3, 0, seed + 40)
        result = fit(
            hide(truth.values + 0.2 * truth.values.std() * persistent(50, 120, rho, seed), 0.1),
            (3, 3),
        ).result_
        order = np.corrcoef(result.alpha.T, truth.alpha.T)[:3, 3:].argmax(axis=1)
        sides = (result.alpha_interval, truth.alpha[:, order]), (result.gamma_interval, truth.gamma)
        covered.append(
            [
                ((low <= planted + 1e-9) & (planted <= high + 1e-9)).mean(axis=None)
                for (low, high), planted in sides
            ]
        )
        widths.append((result.alpha_interval.high - result.alpha_interval.low).mean(axis=None))
    assert np.mean(covered, axis=0).min() > 0.8
    assert max(widths) < (0.4 if rho else 0.15)


@pytest.mark.parametrize("size", [(2, 2), 2])
def test_row_and_column_means_are_a_baseline(size):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 1)) + rng.normal(size=80) + 0.5 * rng.normal(size=(60, 80))
    by_means = x.mean(axis=1, keepdims=True) + x.mean(axis=0) - x.mean()
    centre = x.mean() if isinstance(size, tuple) else x.mean(axis=0)
    share = 1 - np.square(x - by_means).sum() / np.square(x - centre).sum()
    check = biarch.validate(fit(x, size))
    assert check.explained_by_means == pytest.approx(share)
    assert share - 0.03 < check.baselines.loc["row and column means", "held_out"] < share
    assert check.verdict.startswith("Weak: row and column means")


def test_one_slow_movement_that_most_curves_share_passes():
    """As in the growth of populations, it lies at one frequency, among curves that wander."""
    slowing = np.cos(np.linspace(0, np.pi, 60))
    assert max(chance(walks(200, 60, seed) + 4 * slowing) for seed in range(5)) <= 0.02


def test_unrelated_series_do_not_pass_once_their_mean_is_taken_off():
    panels = (persistent(4, 80, 0.9, seed) for seed in range(40))
    assert sum(chance(panel, transforms=("relative",)) <= 0.05 for panel in panels) <= 4
