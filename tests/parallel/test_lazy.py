import pickle
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biarch.parallel import lazy
from biarch.parallel.matrices import Lazy, fetch
from biarch.prepare import percentiles


def some_of(count, rng):
    """A slice, a mask or positions, and never none."""
    mask = np.arange(count) % 2 == rng.integers(min(count, 2))
    return [
        slice(None),
        slice(None, None, -1),
        slice(count // 2, None),
        mask,
        rng.integers(count, size=4),
    ][rng.integers(5)]


def derived(step, values, truth, rng):
    n, m = truth.shape
    if step == "select":
        rows, columns = some_of(n, rng), some_of(m, rng)
        return lazy.selected(values, rows, columns), truth[rows][:, columns]
    if step == "subtract":
        other = rng.random([(n, m), (n, 1), (1, m)][rng.integers(3)])
        return lazy.cellwise(np.subtract, values, other), truth - other
    if step == "stack":
        other = rng.random((n, 3))
        return lazy.side_by_side([values, other], [(1, 2), (3, 4)]), np.hstack(
            [(truth - 1) * 2, (other - 3) * 4]
        )
    if step == "patch":
        cells = rng.random((n, m)) < 0.3
        return lazy.patched(values, *np.nonzero(cells), np.full(cells.sum(), 7.0)), np.where(
            cells, 7, truth
        )
    return values.T, truth.T


@given(
    st.lists(st.sampled_from(["select", "subtract", "stack", "patch", "turn"]), max_size=6),
    st.integers(0, 9999),
)
def test_any_part_of_any_derived_matrix_is_what_numpy_gives(steps, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(99, size=(9, 6))
    values.flags.writeable = False
    truth = values.astype(float)
    with patch.object(lazy, "HELD_CELLS", 0):
        for step in steps:
            values, truth = derived(step, values, truth, rng)
    rows, columns = (some_of(count, rng) for count in truth.shape)
    for matrix in (values, pickle.loads(pickle.dumps(values))):
        np.testing.assert_allclose(fetch(matrix, rows, columns), truth[rows][:, columns])


def test_only_a_large_matrix_is_left_for_later():
    assert isinstance(lazy.cellwise(np.log, np.ones((1000, 1000))), np.ndarray)
    assert isinstance(lazy.cellwise(np.log, np.ones((2000, 1000))), Lazy)


@pytest.mark.parametrize("percent", [0.001, 1, 37.5, 99])
@pytest.mark.parametrize("kind", ["plain", "ties", "a few rows differ", "wide"])
def test_percentiles_are_exact_although_a_sample_brackets_them(percent, kind, monkeypatch):
    monkeypatch.setattr(percentiles, "SAMPLED_CELLS", 2000)
    rng = np.random.default_rng(0)
    x = rng.standard_normal((40, 5000) if kind == "wide" else (2000, 100))
    x = x.clip(min=0).round(1) if kind == "ties" else x
    if kind == "a few rows differ":
        x[::50] *= 100
    x[rng.random(x.shape) < 0.1] = np.nan
    weights = np.arange(len(x)) % 7
    expected = np.nanpercentile(x[weights > 0], percent)
    assert percentiles.percentile(x, weights, percent) == pytest.approx(
        expected, rel=1e-12, abs=1e-12
    )
