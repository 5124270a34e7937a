import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import sync_playwright

import biarch
from biarch import render_report
from tests.plot.cases import AWKWARD, CASES, MISFIT, fit, story, story_panel, walks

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
    path.write_text(
        render_report(story(), choice=choice, stability=stability, sha256="ab" * 32), "utf-8"
    )
    return path


@pytest.fixture
def opened(browser):
    """Opens a page, which must raise no error, open no dialog and ask for nothing outside."""
    pages, trouble, requests = [], [], []

    def open_page(address, width=1280):
        pages.append(
            page := browser.new_page(
                viewport={"width": width, "height": 800}, offline=True, has_touch=True
            )
        )
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda sent: requests.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []
    assert all(url.startswith(("data:", "file:", "blob:")) for url in requests)


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def page(request, opened, report):
    return opened(report.as_uri(), request.param)


def written(tmp_path, result, **options):
    (tmp_path / "report.html").write_text(render_report(result, **options), "utf-8")
    return (tmp_path / "report.html").as_uri()


def listed(page):
    return page.locator("#curve-table tbody td:first-child").all_text_contents()


def reading(page, where="#values"):
    """The curve, the time, and the observed and the fitted value."""
    text = page.locator(f"{where} p").first.text_content().replace("−", "-")
    return re.fullmatch(r"(.*), (.*): .*observed (.*), fitted (.*)", text).groups()


def place_in(page, figure, x, y=0.5):
    """The point on the screen at these shares of a figure's plotting area."""
    picture = page.locator(f"#figure-{figure} .picture")
    picture.scroll_into_view_if_needed()
    box, (left, top, right, bottom) = (
        picture.bounding_box(),
        json.loads(picture.get_attribute("data-box")),
    )
    return box["x"] + box["width"] * (left + x * (right - left)), box["y"] + box["height"] * (
        top + y * (bottom - top)
    )


def test_everything_loads_and_the_first_screen_has_a_figure(page):
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 9
    assert set(listed(page)) > set(AWKWARD)
    image = page.locator("img").first
    assert image.bounding_box()["y"] < 650
    assert 12 * image.bounding_box()["width"] / int(image.get_attribute("width")) >= 10, (
        "the smallest type, in pixels"
    )


def test_the_table_sorts_by_number_and_by_name(page):
    by_error = story().curve_summary["rmse"].sort_values().index.tolist()
    assert listed(page) == by_error[::-1]
    page.locator("#curve-table th", has_text="Typical error").click()
    assert listed(page) == by_error
    page.locator("#curve-table th").first.click()
    assert [label for label in listed(page) if "curve" in label] == [
        f"curve {i}" for i in range(6, 12)
    ]


def test_any_curve_can_be_shown(page):
    assert page.locator("#chosen").text_content() == MISFIT
    page.locator("#curve-table td:first-child", has_text="curve 7").click()
    for line in ("observed", "fitted"):
        assert page.locator(f"#{line}-line").get_attribute("d").count("M") == 2, (
            "the gap breaks the line"
        )

    # Read the values back as a reader would, against the labelled grid lines.
    levels = page.locator(".level").evaluate_all(
        "marks => marks.map(mark => "
        "[parseFloat(mark.style.top), +mark.textContent.replace('−', '-')])"
    )
    percents = (
        np.array(re.findall(r"[\d.]+", page.locator("#observed-line").get_attribute("d")), float)[
            1::2
        ]
        / 9.99
    )
    values = np.polyval(np.polyfit(*np.transpose(levels), deg=1), percents)
    assert values == pytest.approx(story_panel().loc["curve 7"].dropna().to_numpy(), abs=0.02)

    page.mouse.move(0, 0)
    page.locator("#search").fill("<scr")
    assert f": 1.00 on “{AWKWARD[0]}”" in page.locator("#values").text_content()


def test_mouse_touch_and_keyboard_read_the_data(opened, report):
    page = opened(report.as_uri())
    page.mouse.move(*place_in(page, "archetypes", 24.5 / 48))
    curve, time, observed, fitted = reading(page, "#readout")
    assert (curve, time) == (MISFIT, "2017-01")
    assert float(observed) == pytest.approx(story_panel().loc[curve, time], rel=1e-5)
    assert float(fitted) == pytest.approx(story().fitted().loc[curve, time], rel=5e-3)
    assert (
        f"{story().gamma[time].max():.2f} on “{story().gamma[time].idxmax()}”"
        in page.locator("#readout").text_content()
    )
    assert "#" not in page.url, "pointing does not choose"

    page.touchscreen.tap(*place_in(page, "gamma", 41.5 / 48))
    page.touchscreen.tap(*place_in(page, "alpha", 0.5, 0.01))
    assert reading(page)[:2] == (AWKWARD[0], "2018-06")
    page.touchscreen.tap(*place_in(page, "simplex", 0.5, 0.08))
    assert reading(page)[0] == story().curve_archetypes[1]

    page.locator("#search").fill("curve 7")
    assert reading(page)[:3] == ("curve 7", "2018-06", "no data")
    page.locator("#time").press("ArrowLeft")
    page.locator("#time-table table").press("ArrowUp")
    assert (
        reading(page)[1]
        == page.locator("#time-table [aria-current] td").first.text_content()
        == "2018-04"
    )


def test_the_choice_survives_going_back_and_can_be_shared(opened, report):
    page = opened(report.as_uri())
    page.locator("#search").fill("=1+1")
    page.locator("#time").press("Home")
    page.locator("nav a", has_text="Terms").click()
    address, path = page.url, page.locator("#observed-line").get_attribute("d")
    page.goto("about:blank")
    page.go_back()
    for each in (page, opened(address)):
        assert reading(each)[:2] == ("=1+1", "2015-01")
        assert each.locator("#observed-line").get_attribute("d") == path


def test_figures_and_tables_can_be_taken_away(opened, report):
    page = opened(report.as_uri())

    def saved(holder, kind):
        with page.expect_download() as download:
            page.locator(f"{holder} [data-save={kind}]").click()
        return download.value.path()

    assert imread(saved("#figure-archetypes", "png"), "png")[..., 3].min() == 1, (
        "the background is whole"
    )
    assert ElementTree.parse(saved("#figure-alpha", "svg")).getroot().tag.endswith("svg")
    weights = pd.read_csv(saved("#curve-table", "csv"), index_col=0).rename(index={"'=1+1": "=1+1"})
    np.testing.assert_allclose(weights.loc[story().curves].iloc[:, 1:4], story().alpha, atol=1e-5)
    assert pd.read_csv(saved("#time-table", "csv")).iloc[:, 1].tolist() == pytest.approx(
        list(story_panel().loc[MISFIT]), rel=1e-5
    )
    assert pd.read_csv(saved("[data-name=regimes]", "csv"))["from"].tolist() == [
        "2015-01",
        "2016-09",
        "2017-07",
    ]


@pytest.mark.parametrize(
    ("medium", "width"), [("screen", 1280), ("print", 680)], ids=["desktop", "A4"]
)
def test_nothing_is_cut_off_with_many_archetypes(opened, tmp_path, medium, width):
    result = CASES["many archetypes"]()
    page = opened(
        written(tmp_path, result, stability=biarch.stability(result, n_resamples=2)), width
    )
    page.emulate_media(media=medium)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    boxes = page.locator("table, img").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().toJSON())"
    )
    assert all(box["width"] > 0 and box["right"] <= width for box in boxes)
    heights = page.locator("figure").evaluate_all(
        "all => all.map(each => [each.offsetHeight, getComputedStyle(each).breakInside])"
    )
    assert all(height < 1000 and rule == "avoid" for height, rule in heights)


def test_every_one_of_ten_years_of_days_is_found_with_few_stops(opened, tmp_path):
    panel = walks(3650, 48).set_axis(pd.date_range("2000-01-01", periods=3650))
    page = opened(written(tmp_path, fit(panel, 4, 3)))
    assert page.locator("#figure-calendar").count() == 1
    assert "00:00:00" not in page.locator("main").text_content()
    for day in ("2000-01-01", "2004-02-29", "2009-12-28"):
        page.locator("#search").fill(day)
        assert float(reading(page)[2]) == pytest.approx(panel.loc[day, 47], rel=1e-5)
    assert page.locator("a, button, input, select, summary, [tabindex]").count() < 80


def test_a_tamed_indicator_reads_in_its_own_units(opened, tmp_path):
    spiky = walks(30, 40)
    spiky.iloc[:2, 10:13] = [[300, 3000, 500], [900, 2000, 400]]
    result = biarch.analyse({"calm": walks(30, 40), "spiky": spiky}, 3, 3).result
    assert result.tamed
    page = opened(
        written(tmp_path, result, full_names={"0": "Zero"}) + "#curve=0&time=11&indicator=spiky"
    )
    curve, _, observed, fitted = reading(page)
    assert (curve, observed) == ("0 (Zero)", "3,000")
    assert float(fitted.replace(",", "")) == pytest.approx(
        result.fitted()["spiky"].loc[0, 11], rel=5e-3
    )


@pytest.mark.parametrize("case", ["plain", "one of each", "constant", "sparse", "without data"])
def test_every_kind_of_result_can_be_read(opened, tmp_path, case):
    page = opened(written(tmp_path, CASES[case]()))
    assert not re.search(r"NaN|undefined|Infinity", page.locator("#explorer").inner_html())
    assert np.isfinite(float(reading(page)[3]))
