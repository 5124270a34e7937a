import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch import InputError
from tests.helpers import fit, monthly, walks


@pytest.fixture(scope="module")
def result():
    return fit(monthly(walks(12, 24)).rename(index=lambda name: f"<b>{name}"), (3, 3)).result_


def test_names_and_order_follow_the_rules(result):
    assert result.curve_archetypes == tuple(result.alpha.where(result.beta.T >= 0.1).idxmax())
    assert result.time_archetypes == tuple(result.theta.idxmax().astype(str))
    assert list(result.time_archetypes) == sorted(result.time_archetypes)
    assert (np.diff(result.profiles.mean(axis=1)) > 0).all()
    pd.testing.assert_frame_equal(result.archetypes, result.beta @ result.observed() @ result.theta)


def test_a_result_cannot_be_changed():
    x = walks(8, 9)
    model = fit(x, (2, 2))
    result, first = pickle.loads(pickle.dumps(model.result_)), x[0, 0]
    x[0, 0] = model.alpha_[0, 0] = 99
    table = model.result_.alpha
    table.iloc[0, 0] = 99
    assert model.result_.observed().iloc[0, 0] == first
    assert model.result_.alpha.iloc[0, 0] <= 1
    with pytest.raises(ValueError, match="read-only"):
        result.arrays.alpha[0, 0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.rss = 0


def test_a_notebook_shows_labels_as_text(result):
    page = result._repr_html_()
    assert "&lt;b&gt;c" in page
    assert "<b>c" not in page


def test_archetype_curves_are_interpolated_between_times(result):
    curves = result.archetype_curves
    np.testing.assert_allclose(result.evaluate(["2001-03"]), curves.iloc[:, [2]])
    np.testing.assert_allclose(
        result.evaluate(["2001-04-16"]).iloc[:, 0], curves.iloc[:, 3:5].mean(axis=1)
    )
    with pytest.raises(InputError, match="outside 2001-01 to 2002-12"):
        result.evaluate(["2005-01"])


@pytest.mark.parametrize("seed", range(12))
def test_an_archetype_is_named_for_a_curve_that_it_is_built_from(seed):
    result = fit(monthly(walks(9, 20, seed)), (3, 2)).result_
    for name, title, (_, built) in zip(
        result.curve_archetypes, result.curve_titles, result.beta.iterrows(), strict=True
    ):
        namesake = name.split(" ")[0]
        assert built[namesake] >= 0.1 - 1e-6
        assert title == (name if built[namesake] >= 0.5 else f"like {name}")


def test_frances_figures_are_not_printed_under_japan(reference_data):
    panel = biarch.read_panel(
        reference_data / "downloads" / "worldbank_wdi_inflation.csv", only="DEU,FRA,ITA,JPN"
    )
    result = fit(panel, (2, 2)).result_
    assert min(result.beta.loc[name, name] for name in result.curve_archetypes) >= 0.1


def test_renaming_reaches_every_table_and_the_file(result, tmp_path):
    curve, time = result.curve_archetypes[0], result.time_archetypes[1]
    biarch.save_model(result.rename({curve: "Core", time: "Crisis"}), tmp_path / "m")
    renamed = biarch.load_model(tmp_path / "m")
    assert renamed.archetypes.loc["Core", "Crisis"] == result.archetypes.loc[curve, time]
    assert renamed.curve_titles[0] == "Core"
    assert renamed.time_titles[1] == "Crisis"
    assert biarch.regimes(renamed)["mixture"].str.contains("“Crisis”").any()
    with pytest.raises(InputError, match="no archetype named 'nobody'"):
        result.rename({"nobody": "Core"})
    with pytest.raises(InputError, match="a name of its own"):
        result.rename({curve: result.curve_archetypes[1]})


def test_the_typical_share_is_the_median_over_the_curves(result):
    data = result.observed()
    shares = 1 - ((data - result.fitted()) ** 2).mean(axis=1) / data.var(axis=1, ddof=0)
    assert result.typical_explained == pytest.approx(shares.median())
    assert f"{shares.median():.1%}" in result.headline


def test_an_archetype_that_serves_one_curve_is_pointed_out():
    panel = monthly(walks(12, 24))
    panel.iloc[5] += 100
    assert fit(panel, 2).result_.remarks == ["Of the curve archetypes, “c5” leads only one curve."]


def test_a_curve_with_one_value_has_no_variation_of_its_own():
    values = biarch.datasets.planted(41, 30, 2, 2).values
    values[:21, 1:] = np.nan
    assert 0 < biarch.BiarchetypeAnalysis((2, 2)).fit(values).result_.typical_explained < 1
