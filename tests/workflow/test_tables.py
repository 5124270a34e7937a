"""Data whose columns are not times."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import fit, hide, monthly

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")


def table_of(values):
    n, m = values.shape
    return pd.DataFrame(values, [f"r{row}" for row in range(n)], [f"x{j}" for j in range(m)])


PLAIN = table_of(biarch.datasets.planted(60, 12, 3, 3, noise=0.3).values)
MIXED = PLAIN * np.geomspace(0.01, 1e4, 12) + 100 * np.arange(12)
STANDARD = (MIXED - MIXED.mean()) / MIXED.std(ddof=0)


@pytest.fixture(scope="module")
def analysis():
    return biarch.analyse(MIXED, 3, 3, n_resamples=10)


def test_mixed_units_are_scaled_and_that_is_said_first(analysis):
    result = analysis.result
    by_hand = biarch.analyse(STANDARD, 3, 3, scale="none").result
    assert result.rss == pytest.approx(by_hand.rss)
    np.testing.assert_allclose(result.archetypes, by_hand.archetypes, atol=1e-5)
    assert "each column was standardised" in analysis.notes[0]
    assert "standardised" in result.screening[0]
    for options in ({"scale": "none"}, {"as_is": True}):
        assert not biarch.analyse(MIXED, 3, 3, n_resamples=0, **options).to_dict()["scaled_columns"]


def test_like_columns_and_counts_of_words_are_not_scaled():
    rng = np.random.default_rng(0)
    words = table_of(rng.poisson(2 / np.arange(1, 81), (100, 80)))
    for table in (table_of(rng.normal(5, 1, (40, 8))), words):
        assert "standardised" not in biarch.analyse(table, 2, 2).result.headline


def test_results_are_in_each_columns_own_units(analysis):
    result = analysis.result
    pd.testing.assert_frame_equal(result.observed(), MIXED)
    pd.testing.assert_frame_equal(result.archetype_curves, result.beta @ MIXED)
    naive = 1 - ((MIXED - result.fitted()) ** 2).mean() / MIXED.var(ddof=0)
    np.testing.assert_allclose(result.explained_by_column, naive)
    assert naive.min() > 0


@pytest.mark.parametrize("size", [3, (3, 3)])
def test_the_estimators_scale_an_array_if_asked(size):
    values = MIXED.to_numpy()
    model, by_hand = fit(values, size, scale="columns"), fit(STANDARD.to_numpy(), size)
    assert model.rss_ == pytest.approx(by_hand.rss_)
    np.testing.assert_allclose(model.transform(values[:5]), model.alpha_[:5], atol=1e-6)
    np.testing.assert_allclose(model.inverse_transform(model.alpha_), model.result_.fitted())
    if size == 3:
        np.testing.assert_allclose(model.archetypes_, model.beta_ @ values)


@pytest.mark.parametrize("c", [0, 3])
def test_logarithms_can_be_scaled_saved_applied_and_updated(c, tmp_path):
    table = np.exp(PLAIN) * np.geomspace(1, 1e6, 12)
    analysis = biarch.analyse(table, 3, c, transforms="log", scale="columns", n_resamples=4)
    analysis.write(tmp_path)
    model = biarch.load_model(tmp_path / "model.biarch")
    np.testing.assert_allclose(model.archetype_curves, np.exp(model.beta @ np.log(table)))
    pd.testing.assert_series_equal(model.explained_by_column, analysis.result.explained_by_column)
    placed = biarch.apply(model, table.iloc[:4, ::-1]).curves
    np.testing.assert_allclose(placed.weights, model.alpha.iloc[:4], atol=1e-6)
    assert biarch.update(model, table).result.rss == pytest.approx(model.rss)
    assert "figure-profiles" in biarch.render_report(model)


def test_a_panel_of_times_can_be_scaled_and_anchored():
    panel = monthly(MIXED.to_numpy())
    result = biarch.analyse(panel, 3, 3, time_anchors=["2001-04"], scale="columns").result
    assert "2001-04" in result.time_archetypes
    pd.testing.assert_frame_equal(result.observed(), panel)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize("options", [{}, {"c": 0}, {"resample": "times", "time_anchors": "x5"}])
def test_nothing_depends_on_the_order_of_the_columns(gaps, options):
    table = table_of(hide(MIXED, gaps))
    order = np.random.default_rng(0).permutation(12)
    first, second = (
        biarch.analyse(each, n_resamples=10, **options) for each in (table, table.iloc[:, order])
    )
    ours, theirs = first.to_dict(), second.to_dict()
    for key in ("curve_titles", "time_titles", "verdict", "evidence", "stability", "choice"):
        assert ours[key] == theirs[key], key
    np.testing.assert_allclose(second.result.fitted()[table.columns], first.result.fitted(), 1e-4)


def test_shuffled_tables_pass_one_time_in_twenty_and_hold_nothing_out(analysis):
    assert analysis.validation.p_chance == 0.005
    assert analysis.validation.held_out > 0.5
    rng = np.random.default_rng(0)
    found = [
        biarch.analyse(rng.permuted(MIXED, axis=0), 2, 2, grid="none", scale=scale).validation
        for scale in (None, "none")
        for _ in range(40)
    ]
    assert 1 <= sum(not each.by_chance for each in found) <= 9
    assert max(each.held_out for each in found) < 0.1


def test_the_words_are_rows_and_columns(tmp_path):
    table = table_of(hide(MIXED, 0.05))
    table.iloc[7] += 9 * MIXED.std() * np.resize([1, -1], 12)
    groups = pd.Series(["a", "b"] * 30, table.index)
    first = biarch.analyse(table.iloc[:50], n_resamples=5, groups=groups, transforms="winsorise")
    second = biarch.update(first, table)
    page = biarch.render_report(second)
    shown = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    said = " ".join([shown, *map(repr, (first, second, first.result, biarch.apply(first, table)))])
    said = re.sub(r"(every|of the|two) times?", "", said)
    assert re.findall(r".{0,30}\b(?:curves?|times?|regimes?)\b", said, re.IGNORECASE) == []
    assert re.findall(r'id="figure-(\w+)"', page)[:2] == ["matrix", "profiles"]


def test_the_sorted_matrix_shows_the_data_in_blocks(analysis):
    from matplotlib.figure import Figure

    ax = biarch.plot.matrix(analysis, Figure(figsize=(6, 12)).add_subplot())
    rows, columns = (
        [tick.get_text() for tick in ticks]
        for ticks in (ax.get_yticklabels(), ax.get_xticklabels())
    )
    np.testing.assert_allclose(ax.images[0].get_array(), STANDARD.loc[rows, columns])
    assert analysis.result.curve_summary["archetype"][rows].cat.codes.is_monotonic_increasing
    assert analysis.result.time_summary["archetype"][columns].cat.codes.is_monotonic_increasing


def test_an_arrays_columns_can_be_said_not_to_be_times(tmp_path):
    np.save(tmp_path / "table.npy", MIXED.to_numpy())
    done = biarch_here("fit", tmp_path / "table.npy", "--not-times", "--json", "--resamples=0")
    found = json.loads(done.stdout)
    assert found["scaled_columns"]
    assert found["regimes"] is None
    assert len(found["explained_by_column"]) == 12


def test_columns_that_go_together_get_archetypes_though_none_is_a_mixture_of_the_others():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((300, 4))
    values[:, 1] = -values[:, 0] + 0.3 * values[:, 1]
    choice = biarch.analyse(table_of(values)).choice
    assert min(choice.best) > 1
    assert "the columns do go together" in choice.reason
    assert biarch.analyse(table_of(rng.permuted(values, axis=0))).choice.best == (1, 1)


def test_a_table_that_looks_long_can_be_said_not_to_be():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((40, 3)), columns=["wage", "hours", "age"])
    table = table.assign(id=np.repeat(range(8), 5), year=np.tile(range(2001, 2006), 8))
    with pytest.raises(biarch.InputError, match="grid='none'"):
        biarch.analyse(table, 2, 2)
    analysis = biarch.analyse(table, 2, 2, grid="none")
    assert biarch.apply(analysis, table).curves.weights.shape == (40, 2)


def test_indicators_match_their_columns_by_name_and_names_may_have_levels(tmp_path):
    alike, turned = (
        biarch.analyse({"a": MIXED, "b": each}, 2, 2) for each in (PLAIN, PLAIN.iloc[:, ::-1])
    )
    assert turned.result.rss == pytest.approx(alike.result.rss)
    nested = MIXED.set_axis(pd.MultiIndex.from_product([["u", "v"], list("abcdef")]), axis=1)
    biarch.analyse(nested, 2, 2, n_resamples=0).write(tmp_path)
    assert "('v', 'f')" in (tmp_path / "columns.csv").read_text()
