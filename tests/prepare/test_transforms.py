import numpy as np
import pandas as pd
import pytest

import biarch
from biarch import InputError
from biarch.prepare.course import prepare
from biarch.specification.settings import Specification
from tests.helpers import fit, hide, monthly, walks

PANEL = monthly(np.exp(hide(walks(5, 30), 0.05) / 10))


def transformed(panel, *steps):
    found = prepare(panel, Specification(as_is=True).with_options(transforms=steps)).panel
    return pd.DataFrame(found.values, found.curves, found.times)


def less_line(curve):
    months = np.arange(len(curve))
    line = np.polyfit(months[curve.notna()], curve.dropna(), 1)
    return curve - np.polyval(line, months)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["log"], np.log(PANEL)),
        (["diff"], PANEL.diff(axis=1).iloc[:, 1:]),
        (["log", "diff:12"], np.log(PANEL).diff(12, axis=1).iloc[:, 12:]),
        (["pct:3"], (100 * (PANEL / PANEL.shift(3, axis=1) - 1)).iloc[:, 3:]),
        (["spread:c2"], PANEL - PANEL.loc["c2"]),
        (["asinh:2"], np.arcsinh(PANEL / 2)),
        (["share"], PANEL.div(PANEL.mean(axis=1), axis=0)),
        (["winsorise:10"], PANEL.clip(*PANEL.stack().quantile([0.1, 0.9]))),
        (["relative"], PANEL - PANEL.mean()),
        (["demean"], PANEL.sub(PANEL.mean(axis=1), axis=0)),
        (["detrend"], PANEL.apply(less_line, axis=1)),
        (["rebase:2001-02"], 100 * PANEL.div(PANEL["2001-02"], axis=0)),
        (["rebase:2002"], 100 * PANEL.div(PANEL.iloc[:, 12:24].mean(axis=1), axis=0)),
        (["standardize"], ((PANEL.T - PANEL.T.mean()) / PANEL.T.std()).T),
    ],
)
def test_transforms_agree_with_pandas(steps, expected):
    pd.testing.assert_frame_equal(transformed(PANEL, *steps), expected)


def test_a_skipped_month_does_not_shift_the_lag():
    found = transformed(PANEL.drop(columns=PANEL.columns[14]), "diff:12")
    pd.testing.assert_frame_equal(found, PANEL.diff(12, axis=1)[found.columns])


@pytest.mark.parametrize(
    ("panel", "step", "message"),
    [
        (-PANEL, "log", "above 0, but row 'c0', column '2001-01'"),
        (PANEL * 0, "pct", "base above 0"),
        (PANEL, "diff:40", "40 period"),
        (PANEL, "spread:C1", "Did you mean c1"),
        (PANEL * 0 + 0.1, "standardise", "does not vary"),
        (-PANEL, "share", "mean above 0"),
        (PANEL, "winsorise:60", "not a transform"),
        (PANEL, "rebase:1990", "needs a time that the data have"),
        (PANEL, "rebase:soon", "not a time like this panel's"),
        (PANEL.drop(columns="2001-02").reindex_like(PANEL), "rebase:2001-02", "at its base time"),
        (PANEL, "sqrt", "not a transform"),
    ],
)
def test_impossible_transforms_are_refused(panel, step, message):
    with pytest.raises(InputError, match=message):
        transformed(panel, step)


def test_a_difference_does_not_reach_across_absent_days_but_does_across_a_weekend():
    days = pd.date_range("2024-01-03", periods=30)
    found = transformed(PANEL.set_axis(days, axis=1).drop(columns=days[10:13]), "diff")
    pd.testing.assert_frame_equal(
        found,
        PANEL.set_axis(days, axis=1).diff(axis=1).drop(columns=[days[0], *days[10:14]]),
        check_freq=False,
    )
    assert transformed(
        PANEL.set_axis(pd.bdate_range("2024-01-03", periods=30), axis=1), "diff"
    ).shape == (5, 29)


def test_logarithms_are_not_rebased():
    with pytest.raises(InputError, match="Put rebase:2002 before log"):
        transformed(PANEL, "log", "rebase:2002")


@pytest.mark.parametrize("step", ["relative", "demean", "detrend", "rebase:2002"])
def test_new_data_are_measured_against_the_fit(step, tmp_path):
    panel = monthly(biarch.datasets.planted(12, 40, 3, 3, noise=0.02).values + 10)
    model = fit(panel, (3, 3), transforms=[step])
    biarch.save_model(model, tmp_path / "m")
    stored = biarch.load_model(tmp_path / "m")
    twin = biarch.apply(stored, panel.loc[["c7"]].set_axis(["twin"])).curves.weights
    np.testing.assert_allclose(twin, model.alpha_[[7]], atol=1e-6)
    last = biarch.apply(stored, panel.iloc[:, -1:]).times.weights
    np.testing.assert_allclose(last.T, model.gamma_[:, -1:], atol=1e-6)


def test_a_new_time_is_relative_to_the_models_own_curves():
    panel = monthly(biarch.datasets.planted(12, 40, 3, 3, noise=0.02).values)
    model = fit(panel, (3, 3), transforms=["relative"])
    later = monthly(panel.to_numpy()[:, [5]] + 50, "2020-01")
    later.loc["stranger"] = 1e4
    np.testing.assert_allclose(
        biarch.apply(model, later).times.weights.T, model.gamma_[:, [5]], atol=1e-6
    )


def test_after_log_the_results_are_in_the_datas_units(tmp_path):
    panel = np.exp(monthly(walks(8, 30)))
    logs = fit(np.log(panel), (2, 2)).result_
    result = fit(panel, (2, 2), transforms=["log"]).result_
    pd.testing.assert_frame_equal(result.observed(), panel)
    pd.testing.assert_frame_equal(result.fitted(), np.exp(logs.fitted()))
    assert result.explained == pytest.approx(logs.explained)
    assert "on the log scale" in result.headline
    biarch.save_model(result, tmp_path / "m")
    stored = biarch.load_model(tmp_path / "m")
    pd.testing.assert_frame_equal(stored.archetypes, np.exp(logs.archetypes))
    pd.testing.assert_frame_equal(stored.archetype_curves, np.exp(logs.archetype_curves))
