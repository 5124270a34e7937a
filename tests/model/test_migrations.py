"""Files that earlier releases wrote, beside the answers that those releases gave."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import fit

FIXTURES = Path(__file__).parents[1] / "fixtures"
VERSION_2 = FIXTURES / "version_2"
EXPECTED = json.loads((VERSION_2 / "expected.json").read_text())
FITTED_TIMES = 26  # of the 30 in panels.csv
UNEVEN = np.arange(30.0) ** 1.5


def panels_of(name):
    panels = biarch.load_panel(VERSION_2 / "panels.csv", value=EXPECTED[name]["values"]).panel
    return panels.set_axis(UNEVEN, axis=1) if name == "grid" else panels


def first_times(panels):
    if isinstance(panels, dict):
        return {name: first_times(panel) for name, panel in panels.items()}
    return panels.iloc[:, :FITTED_TIMES]


@pytest.mark.parametrize("name", EXPECTED)
def test_version_2_opens_whole_and_applies_as_it_did(name, tmp_path):
    expected = EXPECTED[name]
    path = VERSION_2 / f"{name}.biarch"
    biarch.save_model(biarch.load_model(path), tmp_path / "again")
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "again") as new:
        kept = {(Path(member).name, new.read(member)) for member in new.namelist()}
        for member in set(old.namelist()) - {"model.json"}:
            assert (Path(member).name, old.read(member)) in kept, member

    for result in (biarch.load_model(path), biarch.load_model(tmp_path / "again")):
        for key in ("curve_archetypes", "time_archetypes", "notes"):
            assert list(getattr(result, key)) == expected[key]
        assert len(result.set_aside) == expected["n_set_aside"]
        placed = biarch.apply(result, panels_of(name))
        found = {
            "explained": result.explained,
            "typical_explained": result.typical_explained,
            "first_archetype": result.archetypes.iloc[0],
            "alpha_high": result.alpha_interval.high.iloc[-1],
            "last_curves": placed.curves.weights.iloc[-3:],
        }
        if result.c:
            found["last_times"] = placed.times.weights.iloc[-4:]
            found["n_known_times"] = (placed.times.summary["status"] == "known").sum()
        for key, value in found.items():
            np.testing.assert_allclose(value, expected[key], atol=1e-5, err_msg=key)
    assert f"{result.explained:.1%}" in biarch.render_report(result)


@pytest.mark.parametrize("name", sorted(set(EXPECTED) - {"read_from_file"}))
def test_version_2_is_updated_as_it_was_fitted(name):
    old = biarch.load_model(VERSION_2 / f"{name}.biarch")
    same = biarch.update(old, first_times(panels_of(name))).result
    if name == "standardised":  # whose code of a gap had gone into its curve's deviation
        np.testing.assert_allclose(same.observed().std(axis=1), 1)
    else:
        pd.testing.assert_frame_equal(same.archetypes, old.archetypes, check_names=False)
    np.testing.assert_array_equal(same.arrays.sample_weights, old.arrays.sample_weights)
    newer = biarch.update(old, panels_of(name)).result
    assert len(newer.times) == len(old.times) + 4
    assert newer.settings.faithfulness == old.settings.faithfulness == 0
    for key in ("curve_archetypes", "time_archetypes", "transforms", "tamed"):
        assert getattr(newer, key) == getattr(old, key)


def test_version_2_reads_a_newer_file_as_it_read_its_own():
    result = biarch.update(VERSION_2 / "read_from_file.biarch", VERSION_2 / "panels.csv").result
    expected = panels_of("read_from_file").drop("c11").loc[:, "2001-03":]
    np.testing.assert_array_equal(result.observed(), expected)


@pytest.mark.parametrize("name", json.loads((FIXTURES / "version_1" / "expected.json").read_text()))
def test_version_1_is_updated(name):
    old = biarch.load_model(FIXTURES / "version_1" / f"{name}.biarch")
    panel = pd.read_csv(FIXTURES / "version_1" / "panel.csv", index_col=0).iloc[:11]
    new = biarch.update(old, panel).result
    assert (new.curve_archetypes, new.transforms) == (old.curve_archetypes, old.transforms)
    np.testing.assert_allclose(new.arrays.sample_weights, old.arrays.sample_weights)
    settings = old.settings
    afresh = fit(
        panel,
        (old.k, old.c) if old.c else old.k,
        sample_weight=old.arrays.sample_weights,
        transforms=settings.transforms,
        smoothing=settings.smoothing,
        archetypoids=settings.archetypoids,
    )
    assert new.explained == pytest.approx(afresh.explained_, abs=0.02)


def test_version_2_knows_which_numbered_rows_it_dropped():
    """Fitted to the column `level` as an array, with its second row blank."""
    values = panels_of("weights").to_numpy().copy()
    values[1] = np.nan
    old = biarch.load_model(VERSION_2 / "numbered.biarch")
    np.testing.assert_allclose(biarch.apply(old, values).times.weights, old.gamma.T, atol=1e-4)
    weights = biarch.update(old, values).result.arrays.sample_weights
    assert list(weights) == [1, *range(3, 13)]


def test_a_spread_of_version_1_keeps_its_reference_on_days():
    """Fitted to `level` on every third day from 2020-01-01, as a spread over c3, evenly weighed."""
    days = pd.date_range("2020-01-01", periods=31, freq="3D").delete(5)
    panel = panels_of("weights").set_axis(days, axis=1)
    old = biarch.load_model(FIXTURES / "version_1" / "spread_on_days.biarch")
    placed = biarch.apply(old, panel.drop("c3")).curves.weights
    np.testing.assert_allclose(placed, old.alpha.drop("c3"), atol=1e-4)
    assert old.settings.grid == "even"
