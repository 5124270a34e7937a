from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import dates
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.text import Text

import biarch
from biarch import plot
from biarch.errors import InputError
from biarch.model.result import Result
from tests.plot.cases import AWKWARD, CASES, MISFIT, VALUES, fit, story, story_panel, walks

pytestmark = pytest.mark.filterwarnings("error", "ignore:Glyph .* missing")

FIGURES = [
    plot.archetypes,
    plot.gamma,
    plot.alpha,
    plot.simplex,
    plot.heatmap,
    plot.fitted,
    plot.residuals,
]


def draw(function, subject, **options):
    figure = Figure(figsize=(8, 5))
    FigureCanvasAgg(figure)
    ax = figure.add_axes((0.2, 0.2, 0.65, 0.65))
    assert function(subject, ax=ax, **options) is ax
    return ax


def drawn_texts(ax, monkeypatch):
    """The texts that reach the canvas, which leaves out ticks beyond the limits."""
    texts, original = [], Text.draw
    with monkeypatch.context() as patch:
        patch.setattr(
            Text, "draw", lambda text, renderer: (texts.append(text), original(text, renderer))
        )
        ax.figure.canvas.draw()
    return [text for text in texts if text.get_visible() and text.get_text()]


def names(texts):
    return [text.get_text() for text in texts]


@pytest.mark.parametrize("case", CASES)
def test_every_figure_draws_without_warnings_or_overlapping_labels(case, monkeypatch):
    result = CASES[case]()
    settings = dict(dict.items(matplotlib.rcParams))
    for function in FIGURES:
        if function is plot.gamma and result.c is None:
            with pytest.raises(InputError, match="no time archetypes"):
                draw(function, result)
            continue
        texts = drawn_texts(draw(function, result), monkeypatch)
        boxes = [
            (text.get_text(), text.get_window_extent().padded(-1))
            for text in texts
            if not text.get_rotation()
        ]
        clashes = [
            (a, b) for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)
        ]
        assert not clashes, function.__name__
    assert dict(dict.items(matplotlib.rcParams)) == settings


def test_without_axes_a_new_figure_is_made():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    ax = plot.gamma(story())
    ax.figure.canvas.draw()
    assert pyplot.gcf() is ax.figure
    pyplot.close(ax.figure)


def test_archetypes_lie_on_real_dates_over_all_curves():
    ax = draw(plot.archetypes, story())
    background, foreground = ax.collections[:2]
    assert len(background.get_paths()) == 12
    first = foreground.get_paths()[0].vertices
    assert dates.num2date(first[20, 0]).date().isoformat() == "2016-09-01"
    assert first[:, 1] == pytest.approx(story_panel().iloc[0].to_numpy(), abs=0.1)


def test_an_archetype_has_one_colour_in_every_figure():
    colours = plot.curve_colours(3)
    lines = draw(plot.archetypes, story()).collections[1].get_colors()
    bars = draw(plot.alpha, story()).collections[0].get_facecolors()
    corners = draw(plot.simplex, story()).collections[1].get_edgecolors()
    for used in (lines, bars, corners):
        assert [to_hex(colour) for colour in used] == colours
    assert len({*plot.curve_colours(20), *plot.time_colours(20)}) == 40


def test_bars_are_as_long_as_the_weights_and_labels_stay_text():
    ax = draw(plot.alpha, story())
    labels = names(ax.get_yticklabels())
    assert set(labels) == set(story_panel().index)
    assert names(ax.get_legend().get_texts()) == AWKWARD[:3]
    across = np.linspace(0, 1, 1000)
    for row, label in enumerate(labels):
        probes = np.column_stack([across, np.full(1000, row + 0.5)])
        lengths = [path.contains_points(probes).mean() for path in ax.collections[0].get_paths()]
        assert lengths == pytest.approx(story().alpha.loc[label].to_numpy(), abs=0.003)
    leaders = story().alpha.loc[labels].to_numpy().argmax(axis=1)
    assert (np.diff(leaders) >= 0).all()


def test_simplex_points_give_back_alpha():
    corners, points = (
        layer.get_offsets().data for layer in draw(plot.simplex, story()).collections[1:3]
    )
    weights = np.linalg.solve(
        np.vstack([corners.T, np.ones(3)]), np.vstack([points.T, np.ones(12)])
    )
    assert pytest.approx(story().arrays.alpha, abs=1e-9) == weights.T


def test_gamma_dates_the_planted_crisis():
    assert names(draw(plot.gamma, story()).texts) == ["2016-09", "2017-07"]


def test_heatmap_prints_the_planted_values():
    printed = [float(text.replace("−", "-")) for text in names(draw(plot.heatmap, story()).texts)]
    assert np.sort(np.reshape(printed, (3, 2))) == pytest.approx(np.sort(VALUES), abs=0.3)


def test_fitted_shows_the_worst_curve_or_those_asked_for():
    assert names(draw(plot.fitted, story()).texts)[0].startswith(f"{MISFIT}: worst fit")
    assert [
        text.split(":")[0] for text in names(draw(plot.fitted, story(), curves=["日本"]).texts)
    ] == ["日本"]
    with pytest.raises(InputError, match="Did you mean Türkiye"):
        draw(plot.fitted, story(), curves=["Turkiye"])


def test_residuals_show_the_bump_and_the_gap():
    ax = draw(plot.residuals, story())
    pixels, labels = ax.images[0].get_array(), names(ax.get_yticklabels())
    row, column = np.unravel_index(pixels.argmax(), pixels.shape)
    assert labels[row] == MISFIT
    assert 5 <= 48 * column / pixels.shape[1] < 9
    assert pixels.mask.mean(axis=1)[labels.index("curve 7")] == pytest.approx(3 / 48, abs=0.003)


def test_surface_marks_the_choice():
    choice = biarch.select(story_panel(), k=range(2, 5), c=range(1, 4), random_state=0)
    ax = draw(plot.surface, choice)
    across, down = ax.patches[0].get_center()
    assert (2 + int(down), 1 + int(across)) == choice.best
    assert len(ax.patches) == len({choice.best, choice.elbow})


@pytest.mark.parametrize(
    ("k", "c", "side"), [(range(1, 5), None, 0), (range(3, 4), range(1, 5), 1)]
)
def test_a_surface_with_one_row_or_column_is_a_line(k, c, side):
    choice = biarch.select(story_panel(), k=k, c=c, random_state=0)
    line, chosen = draw(plot.surface, choice).lines[:2]
    assert line.get_ydata() == pytest.approx(choice.rss.to_numpy().ravel())
    assert list(chosen.get_xdata()) == [choice.best[side]]


def test_early_periods_keep_their_dates():
    years = pd.period_range("1500", periods=20, freq="Y")
    line = draw(plot.archetypes, fit(walks(6, 20, years), 2)).collections[1].get_paths()[0]
    assert dates.num2date(line.vertices[0, 0]).year == 1500


def test_a_few_years_are_ticked_by_year():
    ax = draw(plot.archetypes, fit(walks(6, 3, pd.period_range("2000", periods=3, freq="Y")), 2))
    assert names(ax.get_xticklabels()) == ["2000", "2001", "2002"]


def test_a_large_panel_is_only_sampled(monkeypatch):
    result, rows_read, observed = fit(walks(5_000, 8), 3, 2), [], Result.observed

    def counting(self, rows):
        rows_read.append(len(rows))
        return observed(self, rows)

    monkeypatch.setattr(Result, "observed", counting)
    for function in FIGURES:
        draw(function, result)
    assert 0 < sum(rows_read) < 500


@pytest.mark.parametrize("decades", [0.02, 0.5, 1.1, 3, 9, 20])
def test_a_log_axis_has_a_few_ticks_whatever_its_span(decades):
    values = 100 * 10 ** (decades * (np.linspace(0, 1, 12)[:, None] + walks(12, 30) / 150))
    ax = plot.archetypes(biarch.BiarchetypeAnalysis((2, 2), transforms=["log"]).fit(values))
    low, high = ax.get_ylim()
    assert 3 <= sum(low <= tick <= high for tick in ax.get_yticks()) <= 12


def test_a_calendar_has_each_day_at_its_week_and_weekday():
    days = pd.date_range("2023-12-25", "2024-01-21")  # from a Monday
    values = np.outer(days.day_of_week >= 5, np.arange(6.0))
    result = biarch.ArchetypeAnalysis(2).fit(pd.DataFrame(values, days).drop(days[9]))
    pixels = plot.calendar(result, Figure().add_subplot()).images[0].get_array()
    weekday, weekend = to_rgba_array(plot.curve_colours(2))
    expected = np.zeros(pixels.shape)
    expected[:5, 52] = expected[8:13, :3] = weekday
    expected[5:7, 52] = expected[13:15, :3] = weekend
    expected[8 + 2, 0] = 0
    np.testing.assert_allclose(pixels, expected, atol=1e-6)
