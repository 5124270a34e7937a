import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import hide, monthly, walks, yields_file

PANEL = monthly(biarch.datasets.planted(16, 40, 3, 3, noise=0.05).values + 10)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answer(line):
    done = biarch_here(*line.split(), "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_same_fit(new, old):
    pd.testing.assert_frame_equal(new.alpha.loc[old.curves], old.alpha, atol=1e-9)
    pd.testing.assert_frame_equal(new.archetypes, old.archetypes, atol=1e-9)
    assert new.rss == pytest.approx(old.rss, rel=1e-9)


def ragged(n, m, seed):
    """Many local minima, and gaps where the extremes are."""
    values = hide(walks(n, m, seed), 0.05, seed)
    values[: n // 3, -m // 4 :] = np.nan
    return monthly(values)


@pytest.mark.parametrize("size", [(5, 4), (4, 0)])
@pytest.mark.parametrize("seed", range(4))
def test_the_same_data_give_the_same_fit(seed, size):
    panel = ragged(30, 60, seed)
    old = biarch.analyse(panel, *size)
    biarch.save_model(old, "model")
    assert_same_fit(biarch.update("model", panel).result, old.result)
    assert biarch.update(old, panel).changes.archetypes["moved"].max() < 1e-6


def test_the_same_real_data_give_the_same_fit(reference_data):
    inflation = reference_data / "downloads" / "worldbank_wdi_inflation.csv"
    for file, size in ((inflation, (4, 4)), (yields_file(reference_data), (5, 4))):
        old = biarch.analyse(file, *size)
        assert_same_fit(biarch.update(old, file).result, old.result)


@pytest.mark.parametrize("shape", [(30, 80), (8, 2500)], ids=["small", "wide"])
def test_a_time_more_that_fits_exactly_leaves_the_fit_where_it_was(shape):
    """A time that is the model's own value adds no error, so the old fit is still a minimum."""
    for seed in range(6):
        panel = pd.DataFrame(walks(*shape, seed))
        old = biarch.analyse(panel, 5, 3, faithfulness=0).result
        panel[shape[1]] = old.fitted().mean(axis=1)
        new = biarch.update(old, panel).result
        assert new.rss <= old.rss * (1 + 1e-6)
        np.testing.assert_allclose(
            new.fitted().iloc[:, :-1], old.fitted(), atol=0.02 * old.fitted().std().max()
        )


def test_a_month_more_keeps_a_fit_off_the_filled_cells_that_it_avoided(reference_data):
    panel = biarch.load_panel(yields_file(reference_data), start="2001", drop="aggregates").panel
    old = biarch.analyse(panel.iloc[:, :-1], 5, 4, faithfulness=0).result
    new = biarch.update(old, panel).result
    assert max(fit.archetypes_filled.max(axis=None) for fit in (old, new)) <= 0.5
    np.testing.assert_allclose(new.alpha, old.alpha, atol=0.05)


def test_a_revision_is_fitted():
    old = biarch.analyse(PANEL, 3, 3)
    revised = PANEL.copy()
    revised.loc["c9"] = 2 * revised.loc["c0"] - revised.loc["c1"]
    assert biarch.update(old, revised).result.beta["c9"].max() > 0.9


def test_a_revision_is_seen_where_it_has_no_weight():
    weights = np.where(PANEL.index == "c9", 0, 1)
    old = biarch.analyse(PANEL, 3, 3, sample_weight=weights, exclude="2001-06")
    other_curve = PANEL.copy()
    other_curve.loc["c9"] = PANEL.loc["c1"]
    alpha = biarch.update(old, other_curve).result.alpha
    np.testing.assert_allclose(alpha.loc["c9"], alpha.loc["c1"], atol=1e-6)
    other_time = PANEL.copy()
    other_time.iloc[:, 5] = PANEL.iloc[:, -1]
    assert biarch.update(old, other_time).result.gamma.iloc[-1, 5] > 0.9


def test_one_indicator_of_a_joint_fit_is_fitted_by_itself():
    other = monthly(biarch.datasets.planted(16, 40, 3, 3, noise=0.05, seed=1).values[::-1])
    part = biarch.analyse({"a": PANEL, "b": other}, 3, 3).result.indicators["b"]
    biarch.save_model(part, "model")
    assert part.explained < 0.9
    for model in (part, "model"):
        assert biarch.update(model, other).result.explained > part.explained + 0.05


def test_indicators_on_grids_of_their_own_are_updated_and_none_may_go_missing():
    panels = {"a": PANEL, "b": PANEL.to_numpy()[:, ::4] ** 2}
    old = biarch.analyse(panels, 3, 0, grid={"b": np.arange(10) ** 2})
    assert_same_fit(biarch.update(old, panels, k=None).result, old.result)
    with pytest.raises(biarch.InputError, match="lack the model's indicator a"):
        biarch.update(old, {"b": panels["b"]})


def test_a_grid_is_never_put_on_other_columns_than_its_own():
    old = biarch.analyse(PANEL.iloc[:, :-1], 3, 3, grid=np.arange(39) ** 1.5)
    with pytest.raises(biarch.InputError, match="grid was for other columns"):
        biarch.update(old, PANEL.iloc[:, 1:])
    assert biarch.update(old, PANEL.iloc[:, 1:], grid=np.arange(1, 40) ** 1.5).result.times[0] == 1


def test_numbered_columns_are_not_taken_for_the_models_times():
    old = biarch.analyse(pd.DataFrame(PANEL.to_numpy(), columns=np.arange(40) * 2.0), 3, 3)
    with pytest.raises(biarch.InputError, match="no labels"):
        biarch.update(old, PANEL.to_numpy())
    biarch.save_model(biarch.analyse(PANEL.to_numpy()[:, :-1], 3, 3, transforms="diff:2"), "model")
    assert list(biarch.update("model", PANEL.to_numpy()).changes.time_labels.new) == [39]


@pytest.mark.parametrize("lagged", ["0", "1"])
def test_an_array_of_indicators_is_updated_whichever_has_a_lag(lagged):
    cube = np.stack([PANEL, PANEL**2], axis=2)
    old = biarch.analyse(cube[:, :-1], 3, 3, transforms={lagged: "diff"})
    assert list(biarch.update(old, cube).changes.time_labels.new) == [39]


def test_a_grid_of_numbers_is_asked_for_anew_when_the_columns_change():
    grid = np.arange(40) ** 1.5
    old = biarch.analyse(PANEL.to_numpy()[:, :-1], 3, 3, grid=grid[:-1])
    with pytest.raises(biarch.InputError, match="one time for each of the 40 columns"):
        biarch.update(old, PANEL.to_numpy())
    assert list(biarch.update(old, PANEL.to_numpy(), grid=grid).result.times) == list(grid)


def test_the_command_keeps_the_window_and_the_groups_and_their_files():
    PANEL.to_csv("panel.csv")
    pd.Series(["a", "b"] * 8, PANEL.index, name="side").to_csv("groups.csv", index_label="name")
    answer("fit panel.csv -k3 -c3 --to 2003 --window 6 --groups groups.csv --resamples 2 --out out")
    before = {path.name for path in Path("out").glob("*.csv")}
    Path("groups.csv").unlink()
    updated = answer("update out panel.csv --out out")
    assert (len(updated["moved"]), len(updated["groups"]["means"])) == (16, 2)
    assert updated["stability"]["n_resamples"] == 2
    assert before < {path.name for path in Path("out").glob("*.csv")}


@pytest.mark.parametrize("choice", ["--drop c14,c15", "--only " + ",".join(PANEL.index[:14])])
def test_a_curve_that_one_file_lacks_is_still_on_record_for_the_next(choice):
    PANEL.to_csv("whole.csv")
    PANEL.drop(["c13", "c14"]).to_csv("lacking.csv")
    answer(f"fit whole.csv -k3 -c3 {choice} --resamples 0 --out out")
    assert answer("update out lacking.csv --out out")["n_curves"] == 13
    answer("update out whole.csv --out out")
    assert list(biarch.load_model("out/model.biarch").curves) == list(PANEL.index[:14])


@pytest.mark.parametrize("command", ["update", "apply"])
def test_another_column_never_takes_the_place_of_the_models(command):
    long = pd.DataFrame({"growth": PANEL.stack(), "debt": (PANEL**2).stack()})
    long.to_csv("both.csv", index_label=["name", "time"])
    long["debt"].to_csv("debt.csv", index_label=["name", "time"])
    PANEL.T.to_csv("in_columns.csv", index_label="time")
    answer("fit both.csv --value growth -k3 -c3 --resamples 0 --out out")
    before = Path("out/model.biarch").read_bytes()
    refused = biarch_here(command, "out", "debt.csv", "--out", "out")
    assert "fitted to --value growth" in refused.stderr
    assert "add --value debt" in refused.stderr
    assert Path("out/model.biarch").read_bytes() == before
    answer(f"{command} out debt.csv --value debt")
    answer(f"{command} out in_columns.csv")


def test_another_sheet_never_takes_the_place_of_the_models():
    table = PANEL.rename(columns=str)
    table.to_excel("old.xlsx", sheet_name="growth")
    table.to_excel("new.xlsx", sheet_name="debt")
    answer("fit old.xlsx --sheet growth -k3 -c3 --resamples 0 --out out")
    assert "no sheet named 'growth'" in biarch_here("update", "out", "new.xlsx").stderr
    answer("update out new.xlsx --sheet debt")


def test_a_curve_that_was_set_aside_gets_its_own_weight_back():
    weights = pd.Series(1.0, PANEL.index).mask(PANEL.index == "c5", 50)
    faulty = PANEL.copy()
    faulty.loc["c5"] *= 1000
    old = biarch.analyse(faulty, 3, 3, robust=True, sample_weight=weights)
    assert old.result.arrays.sample_weights[5] == 0
    biarch.save_model(old, "model")
    assert list(biarch.update("model", PANEL).result.arrays.sample_weights) == list(weights)


@pytest.mark.parametrize("labelled", [True, False])
def test_a_weighted_model_that_dropped_a_curve_is_updated(labelled):
    full = PANEL if labelled else pd.DataFrame(PANEL.to_numpy())
    lacking = full.copy()
    lacking.iloc[4] = np.nan
    weights = np.arange(1.0, 17)
    biarch.save_model(biarch.analyse(lacking, 3, 3, sample_weight=weights), "model")
    kept = biarch.update("model", lacking).result.arrays.sample_weights
    assert list(kept) == list(np.delete(weights, 4))
    assert list(biarch.update("model", full).result.arrays.sample_weights) == list(weights)


def test_an_update_keeps_the_scale():
    wild = PANEL.copy()
    wild.iloc[3, -4:] = [300, 900, 2000, 1500]
    plain = biarch.analyse(PANEL, 3, 3)
    dominated = biarch.analyse(wild, 3, 3)
    assert (plain.result.tamed, dominated.result.tamed) == (False, True)

    updated = biarch.update(plain, wild).result
    assert not updated.tamed
    assert "a new analysis would use the asinh scale" in updated.notes[0]
    assert biarch.update(dominated, PANEL).result.tamed
    assert "share went" not in " ".join(biarch.compare(plain, dominated).summary)
    assert "cannot be compared" in " ".join(
        biarch.update(plain, PANEL, transforms="log").changes.summary
    )


def test_apply_repeats_only_unless_the_file_has_none_of_those_curves():
    PANEL.to_csv("panel.csv")
    PANEL.rename(index="new {}".format).to_csv("others.csv")
    answer("fit panel.csv -k3 -c3 --only c0,c1,c2,c7 --resamples 0 --out out")
    placed = answer("apply out panel.csv")["curves"]
    assert [line["curve"] for line in placed] == ["c0", "c1", "c2", "c7"]
    assert len(answer("apply out others.csv")["curves"]) == 16


@pytest.mark.parametrize("dropped", [0, 1, 15])
@pytest.mark.parametrize("transforms", [None, "standardise"])
def test_a_dropped_numbered_row_shifts_no_other(dropped, transforms):
    values = PANEL.to_numpy().copy()
    values[dropped] = np.nan
    result = biarch.analyse(values, 3, 3, transforms=transforms).result
    biarch.save_model(result, "model")
    for model in (result, biarch.load_model("model")):
        for table in (values, np.delete(values, dropped, axis=0)):
            placed = biarch.apply(model, table).times
            np.testing.assert_allclose(placed.weights, result.gamma.T, atol=1e-4)
            assert set(placed.summary["status"]) == {"known"}
    dated = pd.DataFrame(values, columns=PANEL.columns)
    ahead = biarch.apply(biarch.analyse(dated.iloc[:, :-2], 3, 3), dated.iloc[:, -2:]).times
    assert ahead.weights.iloc[:, -1].min() > 0.9


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("sales.2019.csv", "sales.2019"),
        ("sales.north.csv.gz", "sales.north"),
        ("sales.CSV", "sales"),
        ("sales.2020", "sales.2020"),
    ],
)
def test_the_folder_has_all_of_the_files_name_but_its_format(file, name):
    PANEL.to_csv(file)
    biarch_here("fit", file, "-k2", "-c2", "--resamples=0")
    assert [path.name for path in Path().glob("biarch-*")] == [f"biarch-{name}"]
