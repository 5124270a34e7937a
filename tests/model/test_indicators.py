import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.optimize import linear_sum_assignment

import biarch
from tests import reference
from tests.cli.running import biarch_here
from tests.helpers import curves_file, factors, fit, hide, monthly, walks


def planted(n=60, m=50, k=4, c=3, count=3, noise=0.1, seed=0):
    """Indicators that share alpha and gamma, in very different units."""
    truth, rng = biarch.datasets.planted(n, m, k, c, 0, seed), np.random.default_rng(seed)
    panels = {}
    for place in range(count):
        signal = truth.alpha @ rng.standard_normal((k, c)) @ truth.gamma
        noisy = signal + noise * signal.std() * rng.standard_normal((n, m))
        panels["xyzuvwst"[place]] = monthly(100.0**place * noisy + 7 * place)
    return panels, truth


PANELS = planted(20, 24)[0]


def assert_same_factors(one, other, atol=1e-5):
    for first, second in zip(factors(one), factors(other), strict=True):
        np.testing.assert_allclose(first, second, atol=atol)


def long_table(panels):
    table = pd.DataFrame({name: panel.stack() for name, panel in panels.items()})
    return table.rename_axis(["country", "month"]).reset_index()


@pytest.mark.parametrize("size", [(3, 3), 3])
def test_one_indicator_is_the_plain_fit_and_the_same_twice_explains_as_much(size):
    panel = monthly(hide(walks(15, 30), 0.05))
    plain, one, twice = (
        fit(table, size) for table in (panel, {"x": panel}, {"x": panel, "y": panel})
    )
    assert_same_factors(plain, one, atol=0)
    assert one.rss_ == pytest.approx(plain.rss_, rel=1e-12)
    assert twice.explained_ == pytest.approx(plain.explained_, abs=1e-4)


@pytest.mark.parametrize("size", [(4, 3), 3])
def test_rescaling_or_shifting_an_indicator_changes_no_factor(size):
    model, other = fit(PANELS, size), fit(PANELS | {"y": PANELS["y"] * 1e6 - 3e9}, size)
    assert_same_factors(model, other)
    np.testing.assert_allclose(
        other.archetypes_[..., 1], model.archetypes_[..., 1] * 1e6 - 3e9, rtol=1e-5
    )


@pytest.mark.parametrize("seed", range(3))
def test_planted_weights_are_found(seed):
    panels, truth = planted(seed=seed)
    model = fit(panels, (4, 3))
    correlations = np.corrcoef(model.alpha_.T, truth.alpha.T)[:4, 4:]
    assert correlations[linear_sum_assignment(-correlations)].min() > 0.97
    assert model.archetypes_.shape == (4, 3, 3)


def test_a_naive_descent_cannot_improve_the_fit():
    panels = [walks(9, 11, seed) * 10**seed for seed in range(3)]
    model = fit(dict(enumerate(panels)), (3, 3))
    xs = [(x - x.mean()) / x.std() for x in panels]
    alpha, beta, theta, gamma = factors(model)

    def loss():
        return sum(reference.rss(x, alpha, beta, theta, gamma) for x in xs)

    found = loss()
    assert model.explained_ == pytest.approx(1 - found / (3 * 99))
    wide, tall = np.hstack(xs), np.vstack(xs).T
    for _ in range(3):
        curves = np.hstack([x @ theta @ gamma for x in xs])
        alpha = reference.mixtures(wide, beta @ curves)
        reference._rebuild(wide, alpha, beta, curves, 1.0)
        sections = np.vstack([alpha @ beta @ x for x in xs]).T
        gamma = reference.mixtures(tall, theta.T @ sections).T
        reference._rebuild(tall, gamma.T, theta.T, sections, 1.0)
    assert found * (1 - 1e-4) < loss() < found * (1 + 1e-9)


def test_weights_shift_the_say():
    panels = {"x": walks(20, 30, 1), "y": walks(20, 30, 2)}
    shares = [
        fit(panels, 3, indicator_weights={"x": say}).result_.indicators["x"].explained
        for say in (0.1, 1, 10)
    ]
    assert shares[0] < shares[1] < shares[2]
    alone = fit(panels, 3, indicator_weights={"y": 0})
    assert alone.explained_ == pytest.approx(fit(panels["x"], 3).explained_, abs=1e-4)


def test_every_container_gives_the_same_fit():
    cube, model = np.stack(list(PANELS.values()), axis=-1), fit(PANELS, (4, 3))
    array = xr.DataArray(cube, dims=("site", "time", "kind"))
    lazy = da.from_array(cube, chunks=(7, -1, -1))
    for table in (
        cube,
        lazy,
        array,
        array.transpose("kind", "site", "time"),
        array.to_dataset("kind"),
    ):
        assert_same_factors(model, fit(table, (4, 3)), atol=1e-3)


def test_a_vector_valued_grid():
    skfda = pytest.importorskip("skfda")
    cube = np.stack(list(PANELS.values()), axis=-1)
    assert_same_factors(fit(skfda.FDataGrid(cube, np.arange(24)), 3), fit(cube, 3))


def test_own_gaps_transforms_and_labels():
    level, rate = (
        np.exp(PANELS["x"]),
        monthly(hide(PANELS["y"].to_numpy(), 0.1)).iloc[::-1].drop("c7"),
    )
    model = fit({"x": level, "y": rate}, (3, 3), transforms={"x": ["log"]})
    assert_same_factors(model, fit({"x": PANELS["x"], "y": rate.reindex(level.index)}, (3, 3)))
    observed = model.result_.observed()
    np.testing.assert_allclose(observed["y"], rate.reindex(level.index))
    np.testing.assert_allclose(model.transform({"y": rate, "x": level}), model.alpha_, atol=1e-5)


def test_only_plain_analysis_takes_a_grid_for_each():
    panels = {
        "x": PANELS["x"],
        "y": PANELS["y"].iloc[:, :10].set_axis(np.linspace(0, 1, 10), axis=1),
    }
    analysis = biarch.analyse(panels, 3, 0, n_resamples=5)
    assert analysis.result.archetype_curves["y"].shape == (3, 10)
    assert "grid of its own" in biarch.render_report(analysis.result, stability=analysis.stability)
    assert [len(values) for values in analysis.to_dict()["archetypes"][0]] == [24, 10]
    with pytest.raises(biarch.InputError, match="Only plain archetype analysis"):
        fit(panels, (3, 3))


def test_the_size_is_found_and_noise_is_not_structure():
    assert biarch.select(planted()[0]).best == (4, 3)
    noise = {name: walks(20, 60, seed) for seed, name in enumerate("xyz")}
    assert biarch.validate(fit(noise, (3, 3))).by_chance
    assert not biarch.validate(fit(PANELS, (4, 3))).by_chance


def test_a_fault_is_set_aside_in_its_own_indicator():
    faulty = PANELS["x"].copy()
    faulty.iloc[3, 5] = -9999
    analysis = biarch.analyse(PANELS | {"x": faulty}, 4, 3)
    assert analysis.result.set_aside[["curve", "value", "indicator"]].to_numpy().tolist() == [
        ["c3", -9999, "x"]
    ]
    assert analysis.result.explained == pytest.approx(fit(PANELS, (4, 3)).explained_, abs=1e-3)


def test_archetypoids_are_real_cells_of_every_indicator():
    result = fit(PANELS, (3, 3), archetypoids="both").result_
    for name, panel in PANELS.items():
        cells = panel.loc[list(result.curve_archetypes), list(result.time_archetypes)]
        np.testing.assert_allclose(result.archetypes[name], cells)


@pytest.mark.parametrize("size", [(4, 3), 3])
def test_the_model_file_holds_every_indicator(size, tmp_path):
    panels = PANELS | {"y": monthly(hide(PANELS["y"].to_numpy(), 0.1))}
    result = fit(panels, size, indicator_weights={"z": 2}).result_
    biarch.save_model(result, tmp_path / "model.biarch")
    loaded = biarch.load_model(tmp_path / "model.biarch")
    pd.testing.assert_frame_equal(loaded.archetypes, result.archetypes)
    pd.testing.assert_frame_equal(loaded.alpha_interval.low, result.alpha_interval.low)
    assert (loaded.explained, loaded.headline) == (result.explained, result.headline)
    placed = biarch.apply(loaded, panels).curves
    np.testing.assert_allclose(placed.weights, result.alpha, atol=1e-5)
    assert set(placed.summary["status"]) == {"known"}
    assert "“z”" in biarch.render_report(loaded)
    with pytest.raises(biarch.InputError, match="fitted to the indicators x, y, z"):
        biarch.apply(loaded, PANELS["x"])


def test_files_with_a_column_for_each_indicator_or_one_that_names_it(tmp_path):
    panels = dict(zip(["growth", "debt", "steel"], PANELS.values(), strict=True))
    wide, expected = long_table(panels), biarch.analyse(panels, 3, 3).result
    wide.to_csv(tmp_path / "wide.csv", index=False)
    tall = wide.melt(["country", "month"], var_name="indicator")
    tall.assign(unit=tall["indicator"].map({"growth": "%", "debt": "USD", "steel": "kg"})).to_csv(
        tmp_path / "tall.csv", index=False
    )
    pd.concat(panels, names=["indicator", "country"]).to_csv(tmp_path / "across.csv")
    named = ["--indicator", "indicator"]
    for file, flags in {
        "wide": [f"--value={name}" for name in panels],
        "tall": named,
        "across": named,
    }.items():
        path, out = tmp_path / f"{file}.csv", tmp_path / file
        assert " ".join(flags).replace("=", " ") in biarch_here("fit", path, "--no-files").stderr
        run = biarch_here(
            "fit", path, "-k3", "-c3", "--json", "--resamples=3", "--out", out, *flags
        )
        printed = json.loads(run.stdout)
        assert printed["indicators"] == ["growth", "debt", "steel"]
        np.testing.assert_allclose(
            np.array(printed["archetypes"])[..., 2], expected.archetypes["steel"], rtol=1e-4
        )
        placed = json.loads(biarch_here("apply", out, path, "--json").stdout)
        np.testing.assert_allclose(
            [row["weights"] for row in placed["curves"]], expected.alpha, atol=1e-3
        )


def test_a_curve_that_one_indicator_lacks_can_be_dropped(tmp_path):
    tall = long_table(PANELS).melt(["country", "month"], var_name="indicator")
    tall.query("country != 'c3' or indicator != 'y'").to_csv(tmp_path / "tall.csv", index=False)
    panels = biarch.read_panel(
        tmp_path / "tall.csv", indicator="indicator", drop="c3", where={"indicator": "x,y"}
    )
    assert {name: panel.shape for name, panel in panels.items()} == {"x": (19, 24), "y": (19, 24)}


def test_a_report_of_many_large_indicators_stays_small():
    panels = {
        name: panel.mask(np.isnan(hide(panel, 0.05)))
        for name, panel in planted(900, 300, count=8, noise=1)[0].items()
    }
    assert len(biarch.render_report(fit(panels, (4, 3))).encode()) < 5e6


def test_figures_have_a_panel_for_each_indicator_in_its_own_units():
    from matplotlib.figure import Figure

    panels = biarch.plot.archetypes(fit(PANELS, (3, 3)), Figure().add_subplot()).child_axes
    assert [panel.get_title("left") for panel in panels] == ["x", "y", "z"]
    for panel, table in zip(panels, PANELS.values(), strict=True):
        assert np.ptp(panel.get_ylim()) == pytest.approx(np.ptp(table.to_numpy()), rel=0.2)


@pytest.mark.parametrize(
    "names",
    [("gait_hip", "gait_knee"), ("canadian_temperature_daily", "canadian_precipitation_daily")],
)
def test_on_real_pairs_neither_drowns_out_the_other(reference_data, names):
    panels = {name: curves_file(reference_data, name) for name in names}
    joint = fit(panels, 4).result_
    # The same loss, set up by hand.
    standardised = [
        (panel - panel.mean()) / np.sqrt(panel.var().sum()) for panel in panels.values()
    ]
    assert joint.explained == pytest.approx(fit(np.hstack(standardised), 4).explained_, abs=2e-3)
    for name, panel in panels.items():
        assert joint.indicators[name].explained > 0.75 * fit(panel, 4).explained_
