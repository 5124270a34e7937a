import dataclasses
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.model import file as model_file
from biarch.model.fit import fit as fit_prepared
from biarch.prepare.course import prepare
from tests.helpers import fit, hide, monthly, walks

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1" / "five_by_five.biarch"


@pytest.mark.parametrize("c", [2, None])
@pytest.mark.parametrize("dated", [True, False])
def test_a_result_comes_back_whole(tmp_path, c, dated):
    panel = monthly(walks(6, 20)).rename(index={"c0": "日本"})
    panel.iloc[2:] = hide(panel.iloc[2:], 0.1)
    panel = panel if dated else panel.set_axis([f"v{j}x" for j in range(20)], axis=1)
    prepared = prepare(panel, smoothing="bspline" if dated else None, transforms=["standardise", "spread:c1"])
    result = fit_prepared(prepared, prepared.shape(2, c, "curves"), 3)
    biarch.save_model(result, tmp_path / "m.biarch")
    loaded = biarch.load_model(tmp_path / "m.biarch")
    np.testing.assert_equal(dataclasses.asdict(loaded.arrays), dataclasses.asdict(result.arrays))
    pd.testing.assert_frame_equal(loaded.fitted(), result.fitted())
    for name in {field.name for field in dataclasses.fields(result)} - {"arrays", "curves", "times", "cells"}:
        assert getattr(loaded, name) == getattr(result, name)
    assert [path.name for path in tmp_path.iterdir()] == ["m.biarch"]


def test_version_1_opens():
    """Written from exp(1..25 by rows / 10), for curves a to e and 2001-01 to 2001-05, logged, at (2, 2)."""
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
        ("model.json", lambda raw: json.dumps(json.loads(raw) | {"version": 2}), "version 2.*Upgrade"),
        ("model.json", lambda raw: json.dumps(json.loads(raw) | {"k": 10**12}), "wrong size"),
        ("model.json", lambda raw: "[]", "damaged"),
        ("alpha.f64", lambda raw: raw[:-8], "wrong size"),
        ("gamma.f64", lambda raw: bytes(len(raw)), "does not hold mixtures"),
    ],
)
def test_altered_files_are_refused(tmp_path, member, change, message):
    with pytest.raises(biarch.InputError, match=message):
        biarch.load_model(rewritten(tmp_path / "m", member, change))


def test_damage_anywhere_is_refused_or_harmless(tmp_path):
    raw, whole, refused = VERSION_1.read_bytes(), model_file.model_bytes(biarch.load_model(VERSION_1)), 0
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
