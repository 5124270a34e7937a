import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import biarch
from biarch.report import render_report
from tests.plot.cases import AWKWARD, MISFIT, story, story_panel

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    choice = biarch.select(story_panel(), k=range(2, 5), c=range(1, 4), random_state=0)
    stability = biarch.stability(story(), n_resamples=10, random_state=0)
    path.write_text(render_report(story(), choice=choice, stability=stability, sha256="ab" * 32), "utf-8")
    return path


@pytest.fixture(params=[1280, 360], ids=["desktop", "phone"])
def page(request, browser, report):
    """The open report. Afterwards: it raised no error, opened no dialog and asked for nothing outside."""
    page = browser.new_page(viewport={"width": request.param, "height": 800}, offline=True)
    trouble, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(what))
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(report.as_uri())
    yield page
    page.close()
    assert trouble == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]


def listed(page):
    return page.locator("#curve-table tbody td:first-child").all_text_contents()


def test_everything_loads_and_fits_the_width(page):
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
    assert listed(page)[:6] == AWKWARD


def test_the_table_sorts_by_number_and_by_name(page):
    by_error = story().curve_summary["rmse"].sort_values().index.tolist()
    heading = page.locator("#curve-table th", has_text="Typical error")
    heading.click()
    assert listed(page) == by_error[::-1]
    heading.click()
    assert listed(page) == by_error
    page.locator("#curve-table th").first.click()
    assert [label for label in listed(page) if "curve" in label] == [f"curve {i}" for i in range(6, 12)]


def test_any_curve_can_be_shown_after_sorting(page):
    assert page.locator("#chosen option:checked").text_content() == MISFIT
    page.locator("#curve-table th", has_text="Typical error").click()
    page.locator("#curve-table button", has_text="curve 7").click()
    path = page.locator("#observed-line").get_attribute("d")
    assert path.count("M") == 2, "the gap breaks the line"

    # Read the values back as a reader would, against the labelled grid lines.
    levels = page.locator(".level").evaluate_all(
        "marks => marks.map(mark => [parseFloat(mark.style.top), +mark.textContent.replace('−', '-')])"
    )
    percents = np.array(re.findall(r"\d+", path), dtype=float)[1::2] / 9.99
    values = np.polyval(np.polyfit(*np.transpose(levels), deg=1), percents)
    assert values == pytest.approx(story_panel().loc["curve 7"].dropna().to_numpy(), abs=0.02)

    page.locator("#chosen").select_option(label=AWKWARD[0])
    assert re.match(rf"1\.00 on “{re.escape(AWKWARD[0])}” \(.* to 1\.00\)", page.locator("#blend").text_content())
