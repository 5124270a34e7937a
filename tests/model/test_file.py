import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.model import model_file
from tests.helpers import fit, hide, monthly, walks

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1" / "five_by_five.biarch"
EXPECTED = json.loads(VERSION_1.with_name("expected.json").read_text())


@pytest.mark.parametrize("c", [2, None])
@pytest.mark.parametrize("dated", [True, False])
def test_a_result_comes_back_whole(tmp_path, c, dated):
    panel = monthly(walks(6, 20)).rename(index={"c0": "日本"})
    panel.iloc[2:] = hide(panel.iloc[2:], 0.1)
    panel = panel if dated else panel.set_axis([f"v{j}x" for j in range(20)], axis=1)
    options = {
        "smoothing": "bspline" if dated else None,
        "transforms": ["standardise", "spread:c1"],
    }
    result = fit(panel, (2, c) if c else 2, archetypoids="curves", **options).result_
    biarch.save_model(result, tmp_path / "m.biarch")
    loaded = biarch.load_model(tmp_path / "m.biarch")
    np.testing.assert_equal(dataclasses.asdict(loaded.arrays), dataclasses.asdict(result.arrays))
    pd.testing.assert_frame_equal(loaded.fitted(), result.fitted())
    labels = ["curve_archetypes", "time_archetypes", "notes", "cautions", "transforms", "settings"]
    for name in [*labels, "rss", "tss", "converged", "stop_reason", "n_iter", "indicators"]:
        assert getattr(loaded, name) == getattr(result, name)
    assert model_file.model_bytes(loaded) == (tmp_path / "m.biarch").read_bytes()
    for side in ("weights", "summary"):
        new = panel.mask(np.eye(6, 20, dtype=bool)).rename(index={"c3": "other"})
        pd.testing.assert_frame_equal(
            *(getattr(biarch.apply(each, new).curves, side) for each in (loaded, result))
        )
    assert [path.name for path in tmp_path.iterdir()] == ["m.biarch"]


@pytest.mark.parametrize("name", EXPECTED)
def test_version_1_opens_whole_and_applies_as_it_did(name, tmp_path):
    """Release 0.1.0 fitted the first 11 curves and 26 months of panel.csv, and placed the rest."""
    expected, path = EXPECTED[name], VERSION_1.with_name(f"{name}.biarch")
    biarch.save_model(biarch.load_model(path), tmp_path / "again")
    panel = pd.read_csv(VERSION_1.with_name("panel.csv"), index_col=0)
    for result in (biarch.load_model(path), biarch.load_model(tmp_path / "again")):
        with zipfile.ZipFile(path) as archive:
            for array in {
                "alpha",
                "beta",
                "archetypes",
                "archetype_curves",
                "sample_weights",
                "curve_rmse",
            }:
                assert getattr(result.arrays, array).tobytes() == archive.read(f"{array}.f64")
        assert [list(result.curve_archetypes), list(result.time_archetypes), result.explained] == [
            expected[key] for key in ("curve_archetypes", "time_archetypes", "explained")
        ]
        np.testing.assert_allclose(
            result.evaluate(["2002-03-16"]).iloc[:, 0], expected["between"], atol=1e-4
        )
        placed = biarch.apply(result, panel)
        np.testing.assert_allclose(placed.curves.weights[11:], expected["new_curves"], atol=1e-4)
        assert list(placed.curves.summary["status"]) == ["known"] * 11 + ["new"] * 3
        if result.c:
            np.testing.assert_allclose(placed.times.weights[-4:], expected["new_times"], atol=1e-4)
        if not result.transforms:
            gappy = biarch.apply(result, panel.mask(np.isnan(hide(panel, 0.2))))
            np.testing.assert_allclose(gappy.curves.weights[11:], expected["new_curves"], atol=0.05)
            if result.c:
                np.testing.assert_allclose(
                    gappy.times.weights[-4:], expected["new_times"], atol=0.1
                )
    assert f"{result.explained:.1%}" in biarch.render_report(result)


def test_version_1_opens():
    """A fit at (2, 2) to the logs of exp(1..25 by rows / 10): a to e, 2001-01 to 2001-05."""
    result = biarch.load_model(VERSION_1)
    assert (result.curve_archetypes, result.time_archetypes) == (("a", "e"), ("2001-01", "2001-05"))
    np.testing.assert_allclose(result.archetypes, [[0.1, 0.5], [2.1, 2.5]], atol=1e-6)
    new = monthly(np.exp(np.arange(6, 11) / 10)[None])
    np.testing.assert_allclose(biarch.apply(result, new).curves.weights, [[0.75, 0.25]], atol=1e-6)


def rewritten(path, member, change):
    with zipfile.ZipFile(VERSION_1) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    return path


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        (
            "model.json",
            lambda raw: json.dumps(json.loads(raw) | {"version": 4}),
            "version 4.*Upgrade",
        ),
        ("model.json", lambda raw: json.dumps(json.loads(raw) | {"k": 10**12}), "wrong size"),
        ("model.json", lambda raw: "[]", "damaged"),
        ("alpha.f64", lambda raw: raw[:-8], "wrong size"),
        ("gamma.f64", lambda raw: bytes(len(raw)), "does not hold mixtures"),
    ],
)
def test_altered_files_are_refused(tmp_path, member, change, message):
    with pytest.raises(biarch.InputError, match=message):
        biarch.load_model(rewritten(tmp_path / "m", member, change))


@pytest.mark.parametrize("version", [1, 3])
def test_damage_anywhere_is_refused_or_harmless(tmp_path, version):
    whole, refused = model_file.model_bytes(biarch.load_model(VERSION_1)), 0
    raw = VERSION_1.read_bytes() if version == 1 else whole
    for place in range(0, len(raw), 7):
        for damaged in (raw[:place], raw[:place] + bytes([raw[place] ^ 0x55]) + raw[place + 1 :]):
            (tmp_path / "m").write_bytes(damaged)
            try:
                assert model_file.model_bytes(biarch.load_model(tmp_path / "m")) == whole
            except biarch.InputError:
                refused += 1
    assert refused > len(raw) / 7


def test_oversized_models_are_neither_written_nor_read(tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "MOST_BYTES", 500)
    with pytest.raises(biarch.InputError, match="too large"):
        biarch.load_model(VERSION_1)
    with pytest.raises(biarch.InputError, match="too large"):
        biarch.save_model(fit(walks(9, 9), 2).result_, tmp_path / "m")
