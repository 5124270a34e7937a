import json
import re
import subprocess
import sys
from base64 import b64decode
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

import biarch
from biarch import render_report
from tests.plot.cases import AWKWARD, CASES, MISFIT, fit, story, story_panel, walks

pytestmark = pytest.mark.filterwarnings("error")


def section(page, name):
    (markup,) = re.findall(rf'<section id="{name}">(.*?)</section>', page, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def figure_texts(page):
    """The texts of each figure, read by an XML parser."""
    images = re.findall(
        r'id="figure-(\w+)">\s*<div[^>]*><div[^>]*><img src="data:image/svg\+xml;base64,([^"]*)"',
        page,
    )
    return {
        name: [text.text for text in ElementTree.fromstring(b64decode(data)).findall(".//{*}text")]
        for name, data in images
    }


@pytest.fixture(scope="module")
def page():
    return render_report(story())


def test_the_findings_tell_the_planted_story(page):
    findings = section(page, "findings")
    assert "12 curves, followed over 48 months from 2015-01 to 2018-12" in findings
    lowest = re.search(r"“([^”]*)” is the lowest on average \((.*?)\)", findings)
    assert (lowest[1], float(lowest[2])) == (AWKWARD[0], pytest.approx(38 / 48, abs=0.02))
    assert "3 regimes" in findings
    assert "changes at 2016-09 and 2017-07" in findings
    assert f"least well is “{MISFIT}”" in findings
    panel = story_panel().to_numpy()
    explained = 1 - np.nansum((panel - story().fitted().to_numpy()) ** 2) / np.nansum(
        (panel - np.nanmean(panel)) ** 2
    )
    assert f"{explained:.1%} of the variation" in findings


def test_labels_stay_text_in_the_figures(page):
    texts = figure_texts(page)
    assert set(texts) == {
        "archetypes",
        "episodes",
        "alpha",
        "simplex",
        "heatmap",
        "gamma",
        "fitted",
        "residuals",
    }
    assert set(AWKWARD) <= set(texts["alpha"]) & set(texts["residuals"])
    assert "<script>alert" not in page


def test_the_page_does_not_depend_on_matplotlib_settings_or_change_them(page):
    with matplotlib.rc_context({"text.usetex": True, "axes.grid": True, "savefig.bbox": "tight"}):
        assert render_report(story()) == page
        assert matplotlib.rcParams["text.usetex"]
        assert matplotlib.rcParams["svg.fonttype"] == "path"


def test_a_character_in_no_font_is_left_to_the_browser():
    label = "\U00013000"
    result = fit(walks(4, 5).rename(index={0: label}), 2)
    assert label in figure_texts(render_report(result))["alpha"]


@pytest.mark.parametrize("case", [name for name in CASES if name != "story"])
def test_every_kind_of_result_has_a_report(case):
    page = render_report(CASES[case]())
    words = section(page, "findings") + section(page, "curves") + section(page, "curve-archetypes")
    assert not re.search(r"\b(nan|None|inf)\b", words)
    assert ("do not vary" in words) == (case == "constant")
    assert "spell" not in words


def test_provenance_notes_and_extra_sections_are_shown_as_text():
    table = pd.DataFrame({"<i>": [1.5, np.nan]}, pd.Index(["a&b", "c"], name="row"))
    page = render_report(
        story(),
        title="<u>Title",
        command="biarch fit '<a>.csv'",
        source="<a>.csv",
        sha256="ab" * 32,
        notes=["Dropped <em>."],
        extra=[("<h5>", table, "<q>")],
    )
    assert not re.search(r"<(u|a|em|h5|q|i)>", page)
    assert f"biarch fit '<a>.csv' Input <a>.csv SHA-256 of the input {'ab' * 32}" in section(
        page, "reproduce"
    )
    for note in ["Dropped <em>.", *story().notes]:
        assert note in section(page, "data")
    assert page.index('id="findings"') < page.index("a&amp;b") < page.index('id="curve-archetypes"')


def test_plain_analysis_reports_its_choice_and_stability():
    choice = biarch.select(story_panel(), k=range(1, 5), c=None, random_state=0)
    stability = biarch.stability(choice.result, n_resamples=10, resample="times", random_state=0)
    page = render_report(choice.result, choice=choice, stability=stability)
    assert choice.reason in section(page, "fit")
    assert "The fit in this report has" not in page
    assert "The fit in this report has k = 3 and c = 2." in section(
        render_report(story(), choice=choice), "fit"
    )
    assert stability.meaning in section(page, "stability")
    assert "In 10 refits on resampled times" in section(page, "findings")


@pytest.mark.parametrize(("n", "m", "k", "c"), [(20_000, 120, 6, 3), (30, 20_000, 3, 6)])
def test_a_large_panel_gives_a_small_page_with_its_worst_curve(n, m, k, c):
    panel = walks(n, m)
    panel.iloc[17] += 3 * (-1) ** np.arange(m)
    result = fit(panel, k, c)
    page = render_report(result)
    assert len(page.encode()) < 5_000_000
    data = json.loads(re.search(r'id="numbers" type="application/json">(.*?)</script>', page)[1])
    assert data["curves"][data["worst"]] == str(result.arrays.curve_rmse.argmax())
    assert data["worst"] in data["valued"]


def test_the_report_does_not_import_pyplot():
    program = (
        "import sys; from biarch import render_report; from tests.plot.cases import story;"
        "render_report(story()); sys.exit('matplotlib.pyplot' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("spike", [0, 5000])
def test_the_peak_and_the_trough_are_the_data_s(spike):
    panel = story_panel() + np.sin(np.arange(48))
    panel.iloc[:2, 3:6] += spike * np.array([0.5, 1, 0.4])
    result = biarch.analyse(panel, 2, 2).result
    assert result.tamed == bool(spike)
    found = re.search(
        r"observed values is lowest in (.*?) \((.*?)\) and highest in (.*?) \((.*?)\)",
        render_report(result),
    )
    means = panel.mean()
    assert (found[1], found[3]) == (str(means.idxmin()), str(means.idxmax()))
    assert [float(found[2]), float(found[4])] == pytest.approx([means.min(), means.max()], rel=5e-3)


def test_what_the_file_says_of_its_curves_reaches_the_reader(tmp_path):
    names = {"DE": "Germany", "FR": "France", "IT": "Italy", "ES": "Spain", "EA19": "Euro area"}
    table = story_panel().iloc[:5].set_axis(list(names)).rename_axis("geo").reset_index()
    table.insert(1, "country name", names.values())
    table.insert(2, "unit", "Per cent of GDP")
    table.to_csv(tmp_path / "panel.csv", index=False)
    biarch.analyse(tmp_path / "panel.csv", 3, 2, n_resamples=0).write(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "look like aggregates of other curves: EA19" in section(page, "findings")
    assert "DE is Germany" in section(page, "findings")
    assert "Per cent of GDP" in figure_texts(page)["archetypes"]
    links = re.findall(r'href="\./([^"]*)"', page)
    assert {*links, "report.html"} == {path.name for path in (tmp_path / "out").glob("[a-z]*")}


def test_there_is_no_map_on_which_nearness_would_mislead():
    assert "simplex" not in figure_texts(render_report(CASES["plain"]()))
