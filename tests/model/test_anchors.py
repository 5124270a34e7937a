"""Archetypes that the user fixes to real curves and times."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import biarch
from tests import reference
from tests.cli.running import biarch_here
from tests.helpers import factors, fit, hide, monthly, walks

PANEL = monthly(walks(14, 36))


def assert_anchored(result, curves=(), times=()):
    for name in curves:
        assert result.beta.loc[name, name] == 1
    for name in times:
        assert result.theta.loc[name, name] == 1


@pytest.mark.parametrize("faithfulness", [0, 0.03])
@pytest.mark.parametrize("archetypoids", [None, "curves", "both"])
@pytest.mark.parametrize("size", [(2, 1), (3, 3)])
def test_anchors_are_archetypes_as_they_are(size, archetypoids, faithfulness):
    model = fit(
        PANEL,
        size,
        anchors=["c5", "c2"],
        time_anchors=["2002-03"],
        archetypoids=archetypoids,
        faithfulness=faithfulness,
    )
    assert_anchored(model.result_, ["c5", "c2"], ["2002-03"])
    assert model.result_.archetypes.loc["c5", "2002-03"] == PANEL.loc["c5", "2002-03"]
    if archetypoids:
        assert len(np.unique(model.beta_.argmax(axis=1))) == size[0] == model.beta_.max(1).sum()


def test_with_every_archetype_fixed_the_weights_are_at_their_best():
    model = fit(PANEL, (2, 2), anchors=["c1", "c7"], time_anchors=["2001-02", "2003-10"])
    x = PANEL.to_numpy()
    improved = reference.improve_faithful(x, *factors(model), 0, held=["beta", "theta"])
    assert improved == pytest.approx(model.rss_, rel=1e-7)

    plain = fit(PANEL, 3, anchors=["c1", "c7", "c3"])
    expected = reference.mixtures(x, x[[1, 7, 3]])
    np.testing.assert_allclose(plain.result_.alpha[["c1", "c7", "c3"]], expected, atol=1e-6)


def test_the_free_archetypes_find_what_the_anchor_leaves():
    truth = biarch.datasets.planted(30, 60, 3, 3, noise=0.01)  # whose first curves are pure
    result = fit(monthly(truth.values), (3, 3), anchors=["c1"], faithfulness=0.03).result_
    np.testing.assert_allclose(result.alpha[["c0", "c1", "c2"]], truth.alpha, atol=0.03)


@pytest.mark.parametrize(
    ("shape", "size"),
    [((3000, 20), (3, 2)), ((9000, 150), (3, 2)), ((150, 9000), (3, 2)), ((9000, 150), 3)],
)
def test_sampled_and_streamed_panels_keep_them_through_every_analysis(shape, size):
    x = walks(*shape)
    ordinary = int(np.square(x).sum(axis=1).argmin())  # no sample would keep it for its own sake
    k, c = size if isinstance(size, tuple) else (size, 0)
    times = [77 % shape[1]] if c else []
    analysis = biarch.analyse(x, k, c, anchors=[ordinary], time_anchors=times, n_resamples=3)
    for result in (analysis.result, biarch.update(analysis, 1.01 * x).result):
        assert result.beta.loc[str(ordinary), ordinary] == 1
        assert all(result.theta.loc[time, str(time)] == 1 for time in times)
    assert analysis.stability.curve_recurrence[str(ordinary)] == 1
    assert analysis.validation.held_out > 0


def test_the_size_is_chosen_among_those_with_room_for_them():
    anchors = ["c0", "c1", "c2", "c3"]
    analysis = biarch.analyse(PANEL, anchors=anchors, time_anchors=["2001-05", "2001-06"])
    assert analysis.choice.held_out.index[0] == 4
    assert analysis.choice.held_out.columns[0] == 2
    assert_anchored(analysis.result, anchors, ["2001-05", "2001-06"])


def test_validation_and_stability_are_of_the_anchored_model_and_of_all_curves():
    truth = biarch.datasets.planted(40, 60, 2, 2, noise=0.05)
    panel = monthly(truth.values)
    middling = list(panel.index[np.argsort(np.abs(truth.alpha[:, 0] - 0.5))[:2]])
    free = biarch.analyse(panel, 2, 2)
    anchored = biarch.analyse(panel, 2, 2, anchors=middling, n_resamples=10)
    assert anchored.validation.held_out < free.validation.held_out - 0.1
    assert list(anchored.stability.alpha.low.index) == list(panel.index)
    assert "every free archetype came back" in str(anchored)

    sentence = re.search(r"costs (.*) points .*?: (.*)%, against (.*)% for", str(anchored))
    cost, own, other = map(float, sentence.groups())
    assert cost == pytest.approx(other - own)
    assert own == round(100 * anchored.result.explained, 1)
    assert anchored.to_dict()["anchors"]["free_explained"] == free.result.explained


def test_an_update_keeps_them_and_can_take_others(tmp_path):
    gappy = monthly(hide(PANEL.to_numpy(), 0.1))
    old = biarch.analyse(gappy.iloc[:, :30], 3, 2, anchors=["c4"], time_anchors=["2001-07"])
    biarch.save_model(old, tmp_path / "model")
    new = biarch.update(tmp_path / "model", gappy.iloc[::-1]).result
    assert new.curve_archetypes == old.result.curve_archetypes
    assert_anchored(new, ["c4"], ["2001-07"])
    assert_anchored(biarch.update(old, gappy.iloc[:, :30], anchors=["c9"]).result, ["c9"])
    assert "are anchors" in biarch.render_report(biarch.load_model(tmp_path / "model"))
    with pytest.raises(biarch.InputError, match="no curve named 'c4'"):
        biarch.update(old, gappy.drop("c4"))


def test_anchors_keep_their_names_where_their_weights_cannot_tell_them_apart():
    flat = monthly(np.ones((5, 8)))
    asked = {"anchors": ["c3", "c0", "c4"], "time_anchors": ["2001-06", "2001-02"]}
    old = biarch.analyse(flat, 3, 2, archetypoids="both", **asked)
    assert_anchored(biarch.update(old, PANEL.iloc[:5, :8]).result, *asked.values())


@pytest.mark.parametrize(
    "time", ["2002-03", pd.Period("2002-03"), pd.Timestamp("2002-03-01"), "2002-03-31", "2002M03"]
)
def test_a_time_may_be_spelled_in_any_way(time):
    assert_anchored(fit(PANEL, (2, 2), time_anchors=[time]).result_, times=["2002-03"])


def test_curves_that_are_days_are_named_as_days():
    days = PANEL.set_axis(pd.date_range("2020-01-01", periods=len(PANEL))[::-1])
    for anchor in ("2020-01-05", pd.Timestamp("2020-01-05"), "5 Jan 2020"):
        assert fit(days, 2, anchors=anchor).result_.beta.loc["2020-01-05", "2020-01-05"] == 1


def test_a_curve_may_be_named_by_a_float():
    panel = PANEL.set_axis(np.arange(14) / 2)
    assert fit(panel, 2, anchors=[3.0]).result_.beta.loc["3.0", 3.0] == 1


HOLED = PANEL.copy()
HOLED.loc["c3"] = np.nan
HOLED["2001-04"] = np.nan


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"anchors": ["C11"]}, "no curve named 'C11'. Did you mean c11"),
        ({"time_anchors": ["1999-01"]}, "no time named '1999-01'"),
        ({"time_anchors": ["2001"]}, "no time named '2001'"),
        ({"anchors": ["c1", "c1"]}, "'c1' is given twice"),
        ({"time_anchors": ["2001-02", "2001M02"]}, "'2001-02' is given twice"),
        ({"anchors": ["c3"]}, "'c3' has too few values, or none"),
        ({"time_anchors": ["2001-04"]}, "'2001-04' cannot be an anchor, since it has no values"),
        ({"time_anchors": ["2002-01"], "exclude": "2002"}, "or is excluded"),
        ({"anchors": ["c0"], "sample_weight": [0] + [1] * 13}, "has a weight of 0"),
        ({"anchors": ["c0", "c1", "c2"]}, "3 anchors, and each is an archetype, but k = 2"),
        ({"anchors": ["c0", "c1", "c2"], "k": range(1, 3)}, "but k = 2"),
        ({"time_anchors": ["2001-01", "2001-02", "2001-03"]}, "3 time anchors"),
        ({"time_anchors": ["2001-01"], "c": 0}, "needs time archetypes"),
    ],
)
def test_a_bad_anchor_is_refused_with_its_cause(options, message):
    with pytest.raises(biarch.InputError, match=message):
        biarch.analyse(HOLED, **{"k": 2, "c": 2} | options)


def test_the_command_takes_lists_and_names_with_commas(tmp_path):
    PANEL.rename({"c2": "Korea, Rep."}).to_csv(tmp_path / "panel.csv")
    flags = ["--anchor", "Korea, Rep.,c5", "--anchor-time", "2001-03,2003-01", "-k", "3", "-c", "2"]
    done = biarch_here("fit", tmp_path / "panel.csv", *flags, "--faithfulness", "0.1", "--json")
    found = json.loads(done.stdout)
    assert {"Korea, Rep.", "c5"} < set(found["curve_archetypes"])
    assert found["time_archetypes"] == ["2001-03", "2003-01"]
    assert found["faithfulness"] == 0.1
