import numpy as np
import pytest

import biarch
from tests.helpers import fit, monthly

RNG = np.random.default_rng(0)
COMMON = np.sin(np.arange(124) / 3)
COMMON[40:46] = -6
PANEL = monthly(np.outer(np.linspace(0.5, 2, 10), COMMON) + 0.05 * RNG.normal(size=(10, 124)))
MODEL = fit(PANEL.iloc[:, :120], (2, 2)).result_


def with_latest(*levels):
    panel = PANEL.copy()
    panel.iloc[:, -len(levels) :] = np.outer(np.linspace(0.5, 2, 10), levels)
    return panel


def test_only_the_new_times_are_shown():
    shown = repr(biarch.apply(MODEL, PANEL))
    assert shown.startswith("This table has 4 new times (2011-01, 2011-02, 2011-03, 2011-04).")
    assert "no new time is in a low or a high" in shown
    assert len(shown.splitlines()) < 12
    assert repr(biarch.apply(MODEL, PANEL.iloc[:, :120])).startswith("Nothing in this table is new")


def test_a_low_is_dated_with_its_move_and_its_drivers():
    panel = with_latest(0, -5, -5.5)
    applied = biarch.apply(MODEL, panel)
    assert applied.news["episode"].tolist() == ["", "", "low begins", "low"]
    fall = applied.news.loc["2011-03"]
    weights = applied.times.weights
    assert (fall["before"], fall["towards"]) == ("2011-02", weights.loc["2011-03"].idxmax())
    assert fall["moved"] == pytest.approx(weights.diff().loc["2011-03"].max())
    assert fall["drivers"].startswith("mean 0.00 to −6.25, “c9” 0.00 to −10.00, “c8” ")
    assert "A low began in 2011-03, and goes on: the average curve stood at −6.88" in repr(applied)


def test_a_record_is_judged_by_its_own_level_and_is_given_no_mixture():
    """The model has never seen a high, so its fitted level stops at an ordinary one."""
    applied = biarch.apply(MODEL, with_latest(30))
    latest = applied.times.summary.iloc[-1]
    assert (latest["flag"], latest.isna()["archetype"]) == ("fitted badly", True)
    shown = repr(applied)
    assert "A high began in 2011-04" in shown
    assert "2011-04, is unlike any mixture" in shown
    assert "on “" not in shown.splitlines()[-1]


def test_one_new_time_is_set_beside_the_models_last(tmp_path):
    biarch.save_model(MODEL, tmp_path / "m")
    alone = biarch.apply(biarch.load_model(tmp_path / "m"), PANEL.iloc[:, [120]]).news
    together = biarch.apply(MODEL, PANEL).news
    assert alone.iloc[0].to_dict() == pytest.approx(together.iloc[0].to_dict() | {"drivers": ""})


def test_an_array_is_followed_by_position():
    model = fit(PANEL.to_numpy()[:, :120], (2, 2))
    news = biarch.apply(model, with_latest(-5).to_numpy()).news
    assert news["episode"].to_dict() == {120: "", 121: "", 122: "", 123: "low begins"}


def test_one_value_begins_no_low():
    panel = with_latest(-5)
    panel.iloc[1:, -1] = np.nan
    applied = biarch.apply(MODEL, panel)
    assert applied.news["episode"].iloc[-1] == ""
    assert "too few values to tell its mixture" in repr(applied)


def test_a_drift_has_no_lows_or_highs_to_begin():
    panel = PANEL / 20 + np.arange(124)
    shown = repr(biarch.apply(fit(panel.iloc[:, :120], (2, 2)), panel))
    assert "no low or high is judged" in shown
