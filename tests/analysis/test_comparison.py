import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import fit, monthly, yields_file

PANEL = monthly(biarch.datasets.planted(24, 60, 3, 3, 0.05).values + 10)


def regimes(*lengths):
    """Two kinds of month, which take turns."""
    rng = np.random.default_rng(0)
    kinds, sections = np.repeat(np.arange(len(lengths)) % 2, lengths), rng.standard_normal((20, 2))
    return monthly(sections[:, kinds] + 0.01 * rng.standard_normal((len(kinds), 20)).T)


def test_a_fit_has_not_changed_from_itself_in_another_order():
    changes = biarch.compare(fit(PANEL, (3, 3)), fit(PANEL[::-1], (3, 3), random_state=5))
    assert (changes.archetypes["old"] == changes.archetypes["new"]).all()
    assert max(changes.archetypes["moved"].max(), changes.curves["moved"].max()) < 0.01
    assert changes.dates.empty
    assert not any(len(labels) for labels in (*changes.curve_labels, *changes.time_labels))


@pytest.mark.parametrize("transforms", [None, ["standardise"], ["log", "diff:2"]])
def test_new_dropped_and_revised_data_are_told_apart(transforms):
    old, newer = biarch.analyse(PANEL.iloc[:-1, :-2], 3, 3, transforms=transforms), PANEL.copy()
    newer.loc["c9", "2005-10"] += 0.01
    changes = biarch.update(old, newer).changes
    assert [list(labels) for labels in changes.curve_labels] == [["c23"], [], ["c9"]]
    assert [list(map(str, labels)) for labels in changes.time_labels] == [
        ["2005-11", "2005-12"],
        [],
        ["2005-10"],
    ]
    assert list(biarch.update(old, PANEL.drop("c9")).changes.curve_labels.dropped) == ["c9"]


def test_the_curve_that_moved_comes_first():
    old, newer = fit(PANEL, (3, 3)).result_, PANEL.copy()
    start = old.alpha.loc["c9"]
    newer.loc["c9"] = 0.5 * (newer.loc["c9"] + newer.loc[goal := start.idxmin()])
    first = biarch.compare(old, fit(newer, (3, 3))).curves.iloc[0]
    assert (first.name, first["from"], first["to"]) == ("c9", start.idxmax(), goal)
    assert first["moved"] == pytest.approx(0.5 * (1 - start.min()), abs=0.03)


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        ((20, 25), []),
        ((20, 22, 6), [("ended", "2002-09", "2004-06"), ("began", "2004-07", "2004-12")]),
        ((24, 16), [("redated", "2001-01", "2002-12"), ("redated", "2003-01", "2004-04")]),
    ],
)
def test_regimes_begin_end_and_are_redated(lengths, expected):
    dates = biarch.compare(
        fit(regimes(20, 20), (2, 2)), fit(regimes(*lengths), (2, 2))
    ).dates.query("what == 'regime'")
    assert list(dates[["change", "start", "end"]].itertuples(index=False, name=None)) == expected


def test_sizes_and_windows_are_compared():
    table = biarch.compare(fit(PANEL, (2, 3)), fit(PANEL, (3, 3))).archetypes
    assert table.loc[table["old"].isna(), "side"].tolist() == ["curve"]
    table = biarch.compare(fit(PANEL.iloc[:, :30], 3), fit(PANEL.iloc[:, 30:], 3)).archetypes
    assert sorted(table["old"]) == ["c0", "c1", "c2"]
    assert table["old"].equals(table["new"])


def test_an_update_keeps_names_order_and_settings():
    weights = pd.Series(np.linspace(1, 2, 24), PANEL.index)
    options = {
        "transforms": ["log"],
        "exclude": "2002",
        "sample_weight": weights,
        "smoothing": "bspline",
    }
    old = biarch.analyse(PANEL.iloc[:, :50], 3, 3, names={"c1": "Core"}, **options)
    new = biarch.update(old, PANEL).result
    assert (new.curve_archetypes, new.time_archetypes) == (
        old.result.curve_archetypes,
        old.result.time_archetypes,
    )
    assert new.rss == pytest.approx(biarch.analyse(PANEL, 3, 3, **options).result.rss, rel=1e-3)


def test_a_better_fit_is_pointed_out():
    """Archetypes at two corners of a square stay there when it is stretched the other way."""
    square = np.array([[-1, 0], [1, 0], [0, -1], [0, 1.0]]).repeat(3, axis=0)
    old, newer = (monthly((square * stretch).repeat(4, axis=1)) for stretch in ([1, 0.5], [1, 1.1]))
    changes = biarch.update(biarch.analyse(old, 2, 0), newer).changes
    assert "A fresh search finds a different fit" in changes.summary[-1]
    assert not biarch.update(biarch.analyse(old, 2, 0), old).changes.remarks


def test_the_command_repeats_the_filters_and_opens_the_report_with_the_changes(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    PANEL.to_csv("panel.csv")
    only = ",".join(PANEL.index[:12])
    biarch_here(
        "fit",
        "panel.csv",
        "-k3",
        "-c3",
        "--only",
        only,
        "--from=2002",
        "--to=2004",
        "--transform=log",
        "--resamples=0",
    )
    before = Path("biarch-panel/model.biarch").read_bytes()
    printed = json.loads(biarch_here("update", "biarch-panel", "panel.csv", "--json").stdout)
    assert (printed["n_curves"], printed["n_times"], printed["transforms"]) == (12, 48, ["log"])
    assert printed["changes"]["new_times"] == [f"2005-{month:02}" for month in range(1, 13)]
    assert (
        "12 new times" in biarch_here("update", "biarch-panel", "panel.csv", "--resamples=0").stdout
    )
    page = Path("biarch-panel-updated/report.html").read_text()
    assert page.index("12 new times") < page.index("<h2>Findings")
    assert Path("biarch-panel/model.biarch").read_bytes() == before
    for _ in range(2):
        assert not biarch_here(
            "update", "biarch-panel", "panel.csv", "--resamples=0", "--out=biarch-panel"
        ).returncode
    assert len(biarch.load_model("biarch-panel/model.biarch").times) == 48


def test_two_years_of_monthly_updates_keep_what_the_names_stand_for(reference_data):
    with pytest.warns(UserWarning, match="aggregates|marks"):
        panel = biarch.read_panel(yields_file(reference_data), drop="aggregates", start="2001-01")
    first = analysis = biarch.analyse(panel.iloc[:, :-24], 5, 5)
    for months in range(panel.shape[1] - 23, panel.shape[1] + 1):
        analysis = biarch.update(analysis, panel.iloc[:, :months])
    result = analysis.result
    assert result.curve_archetypes == first.result.curve_archetypes
    for name in result.curve_archetypes:
        said = f"“like {name}” keeps its name" in " ".join(analysis.changes.remarks)
        assert said == (result.beta.loc[name, name] < 0.1)
    assert result.rss < 1.02 * biarch.analyse(panel, 5, 5).result.rss


def test_a_model_that_forgot_its_filters_asks_for_them(tmp_path):
    old = biarch.load_model(
        path := Path(__file__).parents[1] / "fixtures" / "version_1" / "aa_with_gaps.biarch"
    )
    panel = old.fitted().rename(index=str)
    pd.concat([panel, panel.mean().to_frame("Total").T]).to_csv(
        tmp_path / "panel.csv", index_label="id"
    )
    assert (
        "did not record its filters"
        in biarch_here("update", path, tmp_path / "panel.csv", "--json").stderr
    )
    run = biarch_here("update", path, tmp_path / "panel.csv", "--json", "--drop=Total")
    assert json.loads(run.stdout)["curve_archetypes"] == list(old.curve_archetypes)


def test_a_move_within_a_curves_range_is_not_named():
    old = PANEL.copy()
    old.loc["c5", old.columns[1:]] = np.nan
    newer = old.copy()
    newer.loc["c5", newer.columns[0]] += 0.5 * PANEL.iloc[:, 0].std()
    newer.loc["c9"] = PANEL.loc[fit(PANEL, (3, 3)).result_.alpha.loc["c9"].idxmin()]
    changes = biarch.compare(fit(old, (3, 3)), fit(newer, (3, 3)))
    assert changes.curves.loc["c5", "moved"] > 0.05
    [sentence] = [text for text in changes.summary if "moved most" in text]
    assert "c9" in sentence
    assert "c5" not in sentence
