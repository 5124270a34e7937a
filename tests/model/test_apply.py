import numpy as np
import pytest

import biarch
from biarch.model.fit import fit as fit_prepared
from biarch.prepare.course import prepare
from tests.helpers import fit, monthly

TRUTH = biarch.datasets.planted(30, 60, 3, 3, noise=0.02, seed=3)
PANEL = monthly(TRUTH.values + 10)


def test_new_curves_and_new_times_are_found_by_label():
    model = fit(PANEL.iloc[:25, ::2], (3, 3))
    placed = biarch.apply(model.result_, PANEL.iloc[::-1])
    assert list(placed.curves.weights.index) == ["c29", "c28", "c27", "c26", "c25"]
    np.testing.assert_allclose(placed.curves.weights, model.transform(PANEL.iloc[:24:-1, ::2]))
    np.testing.assert_allclose(placed.times.weights, TRUTH.gamma.T[1::2], atol=0.1)


@pytest.mark.parametrize("rows", [7, 30])
def test_the_rows_of_an_array_are_new_curves(rows):
    model = fit(TRUTH.values[:20], (3, 3))
    placed = biarch.apply(model.result_, TRUTH.values[-rows:])
    np.testing.assert_allclose(placed.curves.weights, model.transform(TRUTH.values[-rows:]))
    assert placed.times is None


def test_what_fits_badly_is_flagged():
    result, new = fit(PANEL, (3, 3)).result_, PANEL.iloc[5:8].set_axis(["usual", "odd", "short"])
    new.iloc[1] += np.resize([1, -1], 60)
    new.iloc[2, 1:] = np.nan
    assert list(biarch.apply(result, new).curves.summary["flag"]) == ["", "fitted badly", "too few values"]


@pytest.mark.parametrize("steps", [["log", "diff:2"], ["spread:c1"], ["standardise"]])
def test_transforms_are_repeated_on_new_data(steps):
    prepared = prepare(PANEL, transforms=steps)
    result = fit_prepared(prepared, prepared.shape(3, 3, None), 0)
    twin = biarch.apply(result, PANEL.loc[["c7"]].set_axis(["twin"])).curves.weights
    np.testing.assert_allclose(twin, result.alpha.loc[["c7"]], atol=1e-6)
    later = biarch.apply(result, monthly(PANEL.to_numpy()[:, 10:20], "2020-01")).times.weights
    np.testing.assert_allclose(later.iloc[-1], result.gamma[PANEL.columns[19]], atol=1e-3)


def test_an_unrelated_table_is_refused():
    with pytest.raises(biarch.InputError, match="Nothing here can be placed"):
        biarch.apply(fit(PANEL, (2, 2)).result_, monthly(np.ones((1, 3)), "1990-01").set_axis(["x"]))
