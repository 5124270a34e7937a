import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

from biarch import InputError
from tests.helpers import fit, monthly, walks


@pytest.fixture(scope="module")
def result():
    return fit(monthly(walks(12, 24)).rename(index=lambda name: f"<b>{name}"), (3, 3)).result_


def test_names_and_order_follow_the_rules(result):
    assert list(result.alpha.max()) == pytest.approx([result.alpha.loc[name, name] for name in result.curve_archetypes])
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
    np.testing.assert_allclose(result.evaluate(["2001-04-16"]).iloc[:, 0], curves.iloc[:, 3:5].mean(axis=1))
    with pytest.raises(InputError, match="outside 2001-01 to 2002-12"):
        result.evaluate(["2005-01"])
