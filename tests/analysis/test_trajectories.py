import tracemalloc

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.analysis import trajectories as module
from biarch.analysis.windows import USUAL_SPREAD
from biarch.datasets.paper import load_paper_panel
from tests import reference
from tests.helpers import fit, hide, monthly, walks, yields_file


def switching(seed=0, at=70):
    """Curves 0 to 2 are pure, and the last leaves the first for the second."""
    rng = np.random.default_rng(seed)
    pure = rng.standard_normal((3, 120)) + np.array([[0], [2], [4]])
    values = np.vstack([np.eye(3), rng.dirichlet(np.ones(3), 26), np.eye(3)[:1]]) @ pure
    values[-1, at:] = pure[1, at:]
    return monthly(values + 0.1 * rng.standard_normal(values.shape))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("gaps", [0, 0.3])
def test_a_switch_is_tracked_and_dated(seed, gaps):
    panel = switching(seed)
    panel.iloc[3:] = hide(panel.iloc[3:], gaps, seed)
    paths = biarch.trajectories(fit(panel, 3), window=12)
    gained = paths.alpha.loc[("c29", "c1")].to_numpy()
    assert gained[:60].mean() < 0.1
    assert gained[80:].mean() > 0.85 - gaps / 3
    assert abs((gained > 0.5).argmax() - 70) <= 6
    assert paths.moved.index[0] == "c29"
    assert paths.moved["moved"].iloc[0] > 0.85


def test_each_window_is_the_penalised_least_squares_fit():
    result = fit(monthly(walks(8, 20)), 3).result_
    paths, profiles = biarch.trajectories(result, window=5), result.archetype_curves.to_numpy()
    noise, worth_one = paths.windows._noise()
    ridge = np.sqrt(noise * worth_one) / USUAL_SPREAD
    for time in (0, 7, 19):
        window = slice(max(time - 2, 0), time + 3)
        targets = np.hstack([result.observed().to_numpy()[:, window], ridge * result.alpha])
        expected = reference.mixtures(targets, np.hstack([profiles[:, window], ridge * np.eye(3)]))
        np.testing.assert_allclose(
            paths.alpha.iloc[:, time].to_numpy().reshape(8, 3), expected, atol=1e-6
        )


def test_where_nothing_can_be_told_the_path_stays_usual_and_the_interval_widens():
    panel = switching(at=120)
    panel.iloc[:, 40:70] = 0.1 * np.random.default_rng(1).standard_normal((30, 30))
    panel.iloc[10, 90:] = np.nan
    result = fit(panel, 3).result_
    paths = biarch.trajectories(result).of("c10")
    width = (paths.high - paths.low).mean()
    for time in (55, 110):
        np.testing.assert_allclose(paths.alpha.iloc[:, time], result.alpha.loc["c10"], atol=0.25)
        assert width.iloc[time] > 4 * width.iloc[15]


def test_indicators_tell_together_whatever_their_units():
    panel = switching()
    one, other = (
        biarch.trajectories(fit({"x": panel, "y": panel * scale + 5}, 3)).alpha
        for scale in (1, 1e4)
    )
    pd.testing.assert_frame_equal(one, other, atol=1e-4)
    assert one.loc[("c29", "c1")].iloc[[20, 100]].round().tolist() == [0, 1]


def test_the_movers_need_no_memory_for_all_the_paths(monkeypatch):
    monkeypatch.setattr(module, "NUMBERS_AT_ONCE", 1 << 16)
    monkeypatch.setattr(module, "LEAST_CURVES", 64)
    paths = biarch.trajectories(
        fit(biarch.datasets.planted(20_000, 60, 4, 3).values, (4, 3)), n_jobs=1
    )
    tracemalloc.start()
    assert len(paths.moved) == 20_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 60 * 4 * 8 / 5


@pytest.mark.parametrize("indicators", [1, 2])
def test_long_curves_are_followed_in_stretches_without_seams(indicators, monkeypatch):
    panels = {
        str(v): hide(biarch.datasets.planted(12, 400, 3, 3, seed=v).values, 0.1)
        for v in range(indicators)
    }
    model = fit(panels if indicators > 1 else panels["0"], (3, 3))
    whole = biarch.trajectories(model, 7)
    alpha, moved = whole.alpha, whole.moved
    monkeypatch.setattr(module, "NUMBERS_AT_ONCE", 1000)
    monkeypatch.setattr(module, "LEAST_CURVES", 5)
    tiled = biarch.trajectories(model, 7)
    pd.testing.assert_frame_equal(tiled.alpha, alpha, atol=1e-9)
    pd.testing.assert_frame_equal(tiled.moved, moved, atol=1e-9)


@pytest.mark.parametrize("window", [0, 121, 2.5])
def test_a_window_that_cannot_be_is_refused(window):
    with pytest.raises(biarch.InputError, match="from 1 to 120"):
        biarch.trajectories(fit(switching(), 3), window)


def test_ireland_resembles_greece_in_2011_and_not_before(reference_data):
    result = fit(load_paper_panel(yields_file(reference_data)).panel, (3, 3)).result_
    ireland = biarch.trajectories(result, window=12).alpha.loc[("IE", "EL")]
    assert ireland["2005-01":"2007-06"].max() < 0.4
    assert ireland["2011-01":"2011-12"].mean() > ireland["2020-01":"2020-12"].mean() + 0.15


def test_no_extreme_comes_from_an_excluded_span():
    panel = monthly(biarch.datasets.planted(15, 60, 3, 3, noise=0.05).values)
    panel.iloc[:, 24:36] = panel.iloc[::-1, 24:36].to_numpy()
    for exclude, expected in ((None, True), ("2003", False)):
        moved = biarch.trajectories(fit(panel, (3, 3), exclude=exclude), window=5).moved
        dates = pd.concat([moved["lowest_at"], moved["highest_at"]])
        assert dates.between("2002-11", "2004-02").any() == expected
