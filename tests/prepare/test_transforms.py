import numpy as np
import pandas as pd
import pytest

from biarch import InputError
from biarch.prepare.course import prepare
from biarch.specification.settings import Specification
from tests.helpers import hide, monthly, walks

PANEL = monthly(np.exp(hide(walks(5, 30), 0.05) / 10))


def transformed(panel, *steps):
    found = prepare(panel, Specification(as_is=True).with_options(transforms=steps)).panel
    return pd.DataFrame(found.values, found.curves, found.times)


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
