import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import biarch
from biarch import plot
from tests.plot.cases import CASES, fit, story, story_panel, walks


def axes():
    return Figure(figsize=(8, 5)).add_subplot()


def test_archetypes_differ_without_colour():
    lines = [
        each
        for each in plot.archetypes(CASES["plain"](), axes()).collections
        if isinstance(each, LineCollection)
    ]
    assert len({str(style) for style in lines[1].get_linestyle()}) == 4


@pytest.mark.parametrize("draw", [plot.archetypes, plot.simplex])
def test_chosen_curves_are_labelled(draw):
    texts = {text.get_text() for text in draw(story(), axes(), label=["curve 9"]).texts}
    assert "curve 9" in texts
    assert "curve 8" not in texts


@pytest.mark.parametrize("draw", [plot.archetypes, plot.gamma, plot.episodes])
@pytest.mark.parametrize(
    "spans",
    [
        "2016",
        [("2016-01", "2016-12"), "1990"],
        pd.DataFrame({"start": ["2016-01"], "end": ["2016-12"]}),
    ],
)
def test_reference_spans_are_shaded(draw, spans):
    (band,) = draw(story(), axes(), spans=spans).patches
    ends = dates.date2num(np.array(["2015-12-16", "2016-12-16"], "M8[D]"))
    assert [band.get_x(), band.get_x() + band.get_width()] == pytest.approx(ends, abs=1)


def test_the_best_fit_is_not_a_curve_with_one_value():
    panel = walks(12, 30)
    panel.iloc[5, 1:] = np.nan
    assert not any(
        text.get_text().startswith("5:") for text in plot.fitted(fit(panel, 3), axes()).texts
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "case", ["story", "plain", "one of each", "many archetypes", "sparse", "indicators"]
)
def test_tables_go_to_stata_and_latex(case, tmp_path):
    result = (
        CASES[case]() if case in CASES else fit({"x": story_panel(), "y": story_panel() ** 2}, 3, 2)
    )
    for table in result.tables().values():
        table.to_stata(tmp_path / "table.dta", version=118)
        back = pd.read_stata(tmp_path / "table.dta").set_index(table.index.names)
        np.testing.assert_allclose(
            back[table.select_dtypes(float).columns], table.select_dtypes(float)
        )
        assert "tabular" in table.to_latex()
    np.testing.assert_array_equal(result.tables()["alpha"], result.alpha)


def test_whole_days_have_no_clock_time():
    analysis = biarch.analyse(walks(20, 10).set_axis(pd.date_range("2020-01-01", periods=20)), 3, 2)
    assert "00:00" not in repr(analysis) + analysis._repr_html_() + str(analysis.to_dict())


def test_every_object_is_exported_and_shows_itself_briefly():
    panel = walks(300, 200).rename(index={0: "<b>"})
    analysis = biarch.analyse(
        panel, range(2, 4), 2, window=5, groups=np.arange(300) % 2, n_resamples=2
    )
    result, applied = analysis.result, biarch.apply(analysis, panel)
    parts = [
        getattr(analysis, name)
        for name in ("choice", "stability", "validation", "trajectories", "groups")
    ]
    for each in [
        analysis,
        result,
        *parts,
        applied,
        applied.curves,
        result.alpha_range,
        biarch.compare(result, result),
    ]:
        assert getattr(biarch, type(each).__name__) is type(each)
        assert len(repr(each)) < 3000
        assert "<th><b>" not in each._repr_html_()
