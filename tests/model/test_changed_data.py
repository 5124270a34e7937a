"""A large panel is not copied, so its result must notice when the caller changes it."""

import numpy as np
import pytest

import biarch
from tests.helpers import fit, hide

VALUES = biarch.datasets.planted(6000, 200, 3, 3).values


def negate(values):
    values *= -1


def sort_each_curve(values):
    values.sort(axis=1)


def revise_one_cell(values):
    values[4321, 7] += 1e-3


def make_one_gap(values):
    values[4321, 7] = np.nan


@pytest.mark.parametrize("change", [negate, sort_each_curve, revise_one_cell, make_one_gap])
def test_whatever_needs_the_old_values_is_refused(change, tmp_path):
    values = VALUES.copy()
    model = fit(values, (3, 3))
    result = model.result_
    paths = biarch.trajectories(result)
    fitted = result.fitted()
    change(values)
    for use in (
        lambda: result.observed([4321]),
        result.completed,
        lambda: model.transform(hide(VALUES[:5], 0.2)),
        lambda: biarch.apply(result, VALUES),
        lambda: biarch.save_model(result, tmp_path / "model"),
        lambda: biarch.validate(result),
        lambda: biarch.stability(result),
        lambda: paths.moved,
    ):
        with pytest.raises(biarch.InputError, match="has changed since it was fitted"):
            use()
    assert result.fitted().equals(fitted)
    np.testing.assert_allclose(model.transform(VALUES[:5]), model.alpha_[:5], atol=1e-8)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_unchanged_values_are_never_refused(order, dtype):
    centred = VALUES - VALUES.mean(axis=1, keepdims=True)
    values = np.array(hide(centred, 0.001), dtype, order=order)
    result = fit(values, 2).result_
    for rows in ([17], [5, 3000, 4], slice(1, None, 7), slice(None), []):
        np.testing.assert_array_equal(result.observed(rows), values[rows])


def test_a_small_panel_is_copied():
    values = VALUES[:50].copy()
    result = fit(values, 2).result_
    negate(values)
    np.testing.assert_array_equal(result.observed(), VALUES[:50])
