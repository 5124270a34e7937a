import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import f_oneway

import biarch
from tests.cli.running import biarch_here
from tests.helpers import fit, monthly, persistent, walks

PANEL = monthly(walks(40, 20))


def test_means_and_tests_agree_with_an_analysis_of_variance():
    result = fit(PANEL, 2).result_
    labels = pd.Series(
        np.random.default_rng(3).choice(["n", "s", "e"], 40), PANEL.index, name="region"
    )
    found = biarch.groups(result, labels[::-1])
    np.testing.assert_allclose(found.alpha.loc["region"], result.alpha.groupby(labels).mean())
    ratio, p = f_oneway(*(some for _, some in result.alpha.iloc[:, 0].groupby(labels)))
    assert found.tests.loc["region", "explained"] == pytest.approx(2 * ratio / (2 * ratio + 37))
    assert found.tests.loc["region", "p"] == pytest.approx(p, abs=0.06)


def test_real_groups_pass_and_random_ones_seldom_do():
    result, rng = fit(PANEL, 3).result_, np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(40, 40)), PANEL.index).assign(
        real=result.alpha.idxmax(axis=1)
    )
    p = biarch.groups(result, table).tests["p"]
    assert p["real"] == 0.001
    assert (p.drop("real") <= 0.05).sum() <= 5


def days(share):
    shapes = np.random.default_rng(0).standard_normal((2, 24))
    return pd.DataFrame(
        np.outer(share, shapes[0]) + shapes[1],
        pd.date_range("2021-01-04", periods=len(share)).astype(str),
    )


def test_dated_curves_go_by_month_and_weekday():
    weekend = np.arange(730) % 7 >= 5
    found = biarch.groups(fit(days(weekend + 0.1 * persistent(1, 730, 0)[0]), 2))
    assert found.tests.loc["weekday", "p"] == 0.001
    assert found.tests.loc["month", "p"] > 0.05
    leaders = found.alpha.loc["weekday"].idxmax(axis=1)
    assert list(leaders.index[leaders == leaders["Sun"]]) == ["Sat", "Sun"]


def test_persistence_is_not_taken_for_seasons():
    p = [
        biarch.groups(fit(days(share), 2)).tests.loc["month", "p"]
        for share in persistent(10, 730, 0.9)
    ]
    assert sum(each <= 0.05 for each in p) <= 2


def test_a_table_that_names_no_curve_is_refused():
    with pytest.raises(biarch.InputError, match="names none of the curves"):
        biarch.groups(fit(PANEL, 2), {"x": "a", "y": "b"})


def test_the_command_reads_groups_and_follows_curves(tmp_path):
    PANEL.to_csv(tmp_path / "panel.csv")
    rows = [f"c{row};Name {row};{'<b>NA' if row % 2 else '=EU'}" for row in range(1, 40)]
    (tmp_path / "groups.csv").write_text("\n".join(["id;name;region", *rows]))
    flags = [
        "-k3",
        "-c2",
        "--resamples=0",
        "--window=6",
        "--groups",
        tmp_path / "groups.csv",
        "--out",
        tmp_path / "out",
    ]
    run = biarch_here("fit", tmp_path / "panel.csv", *flags, "--json")
    assert "No region is given for c0" in run.stderr
    assert "name was passed over" in run.stderr
    printed, result = json.loads(run.stdout), fit(PANEL, (3, 2), faithfulness=0.03).result_
    assert printed["groups"]["means"][0]["alpha"] == pytest.approx(
        result.alpha.iloc[1::2].mean().tolist(), abs=1e-6
    )
    paths = biarch.trajectories(result, 6)
    assert printed["moved"][0]["curve"] == paths.moved.index[0]
    written = pd.read_csv(tmp_path / "out" / "trajectories.csv").query("curve == 'c5'")
    np.testing.assert_allclose(
        written[list(result.curve_archetypes)].T, paths.alpha.loc["c5"], atol=1e-6
    )
    assert "'=EU" in (tmp_path / "out" / "groups_alpha.csv").read_text()
    assert "<b>NA" not in (tmp_path / "out" / "report.html").read_text()
    assert "The mean weights by region" in biarch_here("fit", tmp_path / "panel.csv", *flags).stdout


@pytest.mark.parametrize(
    "form", ["id,kind\n{0},{1}", "Our groups\n\nid,kind,\n{0},{1},", "kind,id\n{1},{0}"]
)
def test_a_file_of_groups_as_people_save_it(form, tmp_path):
    head, line = form.rsplit("\n", 1)
    (tmp_path / "g.csv").write_text(
        "\n".join([head, *(line.format(f"c{row}", "ab"[row < 9]) for row in range(40))])
    )
    sizes = biarch.analyse(PANEL, 2, 2, groups=tmp_path / "g.csv").groups.sizes
    assert sizes.to_dict() == {("kind", "a"): 31, ("kind", "b"): 9}
