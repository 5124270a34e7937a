import hashlib
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import fit, hide, monthly, yields_file

PANEL = monthly(biarch.datasets.planted(12, 36, 3, 3, noise=0.05).values + 10)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PANEL.to_csv("panel.csv", index_label="name")


def answer(*arguments):
    done = biarch_here(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def table(name):
    return pd.read_csv(name, index_col=0)


def test_a_bare_fit_chooses_explains_and_writes_everything():
    done, out = biarch_here("fit", "panel.csv"), Path("biarch-panel")
    assert "12 curves x 36 times, 2001-01 to 2003-12, monthly" in done.stderr
    assert "Chose k = 3, c = 3" in done.stderr
    assert "built from" in done.stdout
    alpha, beta, theta, gamma = (
        table(out / f"{name}.csv").to_numpy() for name in ("alpha", "beta", "theta", "gamma")
    )
    rss = ((PANEL.to_numpy() - alpha @ beta.T @ PANEL.to_numpy() @ theta @ gamma.T) ** 2).sum()
    assert biarch.load_model(out / "model.biarch").rss == pytest.approx(rss)
    page = (out / "report.html").read_text()
    assert hashlib.sha256(Path("panel.csv").read_bytes()).hexdigest() in page
    assert "biarch fit panel.csv" in page


def test_json_agrees_with_the_library_and_writes_nothing():
    found, expected = (
        answer("fit", "panel.csv", "-k", 2, "-c", 3, "--from", 2002, "--drop", "c4,c5"),
        fit(PANEL.drop(["c4", "c5"]).iloc[:, 12:], (2, 3), faithfulness=0.03),
    )
    assert (found["k"], found["c"], found["n_curves"], found["n_times"]) == (2, 3, 10, 24)
    assert found["rss"] == pytest.approx(expected.rss_)
    assert tuple(found["time_archetypes"]) == expected.result_.time_archetypes
    assert [path.name for path in Path().iterdir()] == ["panel.csv"]


@pytest.mark.parametrize("c", [0, 2])
def test_the_functional_options_combine(c):
    panel = pd.DataFrame(hide(PANEL, 0.1), PANEL.index, np.arange(36.0) ** 1.5).reindex(
        [*PANEL.index, "empty"]
    )
    panel.to_csv("uneven.csv", index_label="name")
    weights = pd.Series(np.arange(1.0, 13), PANEL.index, name="population")
    weights[::-1].to_csv("weights.csv", index_label="name")
    options = [
        "--weights",
        "weights.csv",
        "--smooth",
        "bspline",
        "--archetypoids",
        "curves",
        "--transform",
        "log",
    ]
    done = biarch_here(
        "fit", "uneven.csv", "-k", 3, "-c", c, *options, "--resamples", 4, "--out", "out"
    )
    expected = fit(
        np.log(panel[:-1]),
        (3, c) if c else 3,
        weights,
        smoothing="bspline",
        archetypoids="curves",
        faithfulness=0.03,
    )
    loaded = biarch.load_model("out/model.biarch")
    assert loaded.rss == pytest.approx(expected.rss_)
    assert [str(step) for step in loaded.transforms] == ["log"]
    assert "empty" in done.stderr


def test_an_ordinary_matrix_has_no_regimes_and_an_array_has_no_labels():
    PANEL.set_axis([f"trait {j}x" for j in range(36)], axis=1).to_csv("matrix.csv")
    np.save("array.npy", PANEL.to_numpy())
    matrix, array = (answer("fit", name, "-k", 2, "-c", 2) for name in ("matrix.csv", "array.npy"))
    assert matrix["regimes"] is None
    assert matrix["rss"] == pytest.approx(array["rss"])


def test_apply_reads_as_the_fit_did_and_says_what_is_new():
    long = pd.concat(
        {unit: (PANEL * size).stack() for unit, size in (("PC", 1), ("THS", 50))},
        names=["unit", "geo", "time"],
    )
    long.rename("value").to_csv("units.csv")
    options = (
        "-k 3 -c 3 --from 2001-03 --to 2003-10 --drop c11 --where unit=PC --resamples 0 --out out"
    )
    answer("fit", "units.csv", *options.split())
    PANEL[:11].rename(index={"c10": "other"}).to_csv("later.csv", index_label="geo")
    found = answer("apply", "out/model.biarch", "units.csv", "--out", "out")
    assert [line["curve"] for line in found["curves"] if line["status"] == "known"] == list(
        PANEL.index[:11]
    )
    assert [
        (line["time"], np.argmax(line["weights"]))
        for line in found["times"]
        if line["status"] != "known"
    ] == [("2003-11", 2), ("2003-12", 2)]
    assert [line["time"] for line in found["news"]] == ["2003-11", "2003-12"]
    assert list(table("out/placed_times.csv").index) == list(PANEL.columns[2:].astype(str))
    shown = biarch_here("apply", "out", "later.csv").stdout
    assert shown.startswith("This table has 2 new times (2003-11, 2003-12) and 1 new curve (other)")


def test_apply_leaves_no_stale_table():
    answer("fit", "panel.csv", "-k", 2, "-c", 2, "--resamples", 0, "--out", "out")
    answer("apply", "out", "panel.csv", "--out", "out")
    PANEL.rename(index="new {}".format).to_csv("others.csv", index_label="name")
    answer("apply", "out", "others.csv", "--out", "out")
    assert [path.name for path in Path("out").glob("placed_*")] == ["placed_curves.csv"]
    answer("fit", "panel.csv", "-k", 3, "-c", 2, "--resamples", 0, "--out", "out")
    assert not list(Path("out").glob("placed_*"))


def test_the_users_own_files_survive():
    Path("times.csv").write_text("mine")
    refused = biarch_here("fit", "panel.csv", "--out", ".")
    assert refused.stderr.startswith("Error: times.csv is not on record")
    Path("times.csv").rename("selection.csv")
    for _ in range(2):
        answer("fit", "panel.csv", "-k", 2, "-c", 2, "--resamples", 0, "--out", ".")
    assert Path("selection.csv").read_text() == "mine"


def test_the_library_gives_the_commands_answer_and_files():
    panel = PANEL.mask(np.isnan(hide(PANEL, 0.1))).round(3)
    panel.iloc[3, 7] = -9999
    panel.to_csv("messy.csv", index_label="name")
    name = biarch.analyse(panel).result.curve_archetypes[0]
    found = answer(
        "fit", "messy.csv", "--name", f"{name}=Core", "--resamples", 5, "--out", "theirs"
    )
    analysis = biarch.analyse(panel, names={name: "Core"}, n_resamples=5)
    analysis.write("ours")
    assert json.loads(json.dumps(analysis.to_dict())) == found
    assert found["set_aside"] == [
        {"curve": "c3", "time": "2001-08", "value": -9999, "reason": "missing-value code"}
    ]
    for path in Path("theirs").glob("*.csv"):
        assert Path("ours", path.name).read_bytes() == path.read_bytes()


def test_a_value_that_rests_on_filled_cells_is_marked():
    panel = PANEL.copy()
    panel.iloc[0] += 50
    panel.iloc[0, 10:] = np.nan
    panel.to_csv("short.csv", index_label="name")
    done = biarch_here("fit", "short.csv", "-k", 2, "-c", 3, "--resamples", 3, "--out", "out")
    marked = (table("out/archetypes_filled.csv") > 0.5).to_numpy().sum()
    assert done.stdout.count("*") - 1 == marked > 0
    assert len(re.findall(r"\d\*</td>", Path("out/report.html").read_text())) == marked


def test_awkward_labels_stay_text_everywhere():
    labels = ["[bold]<script>", "=1+1", "$x^$", "Türkiye", "日本"]
    PANEL[:5].set_axis(labels).to_csv("odd.csv", index_label="name")
    done = biarch_here("fit", "odd.csv", "-k", 5, "-c", 2, "--resamples", 2, "--out", "out")
    assert "[bold]<script>" in done.stdout
    assert "\x1b" not in biarch_here("fit", "no\x1b[2J.csv").stderr
    assert list(table("out/alpha.csv").index) == [label.replace("=", "'=") for label in labels]


def test_a_later_run_replaces_an_earlier_one_only_if_it_succeeds():
    answer("fit", "panel.csv", "-k", 2, "-c", 2, "--resamples", 0, "--out", "out")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    assert biarch_here("fit", "panel.csv", "-k", 99, "--out", "out").returncode == 1
    assert "would overwrite an input" in biarch_here("fit", "out/gamma.csv", "--out", "out").stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    answer("fit", "panel.csv", "-k", 2, "-c", 0, "--resamples", 0, "--out", "out")
    assert not Path("out/gamma.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nothing.csv", "nothing.csv"),
        ("fit nothing.npy", "There is no file"),
        ("fit panel.csv -k 13 -c 2", "k = 13 is more than the number of curves"),
        ("fit panel.csv -k two", "-k takes a number"),
        ("fit panel.csv --only c1,C22", "Did you mean"),
        ("fit panel.csv --where unit", "NAME=VALUE"),
        ("fit panel.csv --weights panel.csv", "one column of numbers"),
        ("fit panel.csv --smooth loess", "'bspline' or 'fourier'"),
        ("fit panel.csv --out panel.csv", "it is a file"),
        ("apply panel.csv panel.csv", "not a biarch model file"),
    ],
)
def test_bad_input_gets_one_plain_message(arguments, message):
    done = biarch_here(*arguments.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[-1].startswith("Error: ")
    assert message in done.stderr.splitlines()[-1]


def test_the_demo_finds_the_three_recessions():
    found = answer("demo")
    assert (found["n_curves"], found["n_times"]) == (17, 417)
    lows = [episode["start"][:4] for episode in found["episodes"] if episode["kind"] == "low"]
    assert lows == ["1990", "2001", "2008"]
    assert "2007-12 to 2009-06" in biarch_here("demo", "--no-files").stdout


def test_the_papers_conclusions_hold_for_nearly_every_seed(reference_data):
    runs = [
        answer("paper", "--source", yields_file(reference_data), "--seed", seed)
        for seed in range(20)
    ]
    good = [
        run
        for run in runs
        if run["rss"] <= 4200
        and set(run["curve_archetypes"]) == {"DE", "EL", "HU"}
        and [name[:4] for name in run["time_archetypes"]] == ["2001", "2012", "2020"]
    ]
    assert len(good) >= 19
    years = {regime["start"][:4] for regime in good[0]["regimes"]}
    assert {
        "2011",
        "2012",
        "2022",
    } <= years  # the debt crisis, its end, and the return of inflation
    assert (
        biarch_here("paper", "--source", yields_file(reference_data), "--no-files").stdout.count(
            " yes"
        )
        == 6
    )
