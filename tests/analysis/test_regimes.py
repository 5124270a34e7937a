from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.analysis.partition import SHORTEST, partition
from biarch.errors import InputError
from tests.helpers import curves_file, fit, monthly, persistent, yields_file


def moving_with(common, noise=0.1, seed=0):
    """Curves of their own level and size that follow one series."""
    rng = np.random.default_rng(seed)
    values = np.outer(rng.uniform(0.5, 1.5, 12), common) + rng.normal(size=(12, 1))
    return values + noise * rng.normal(size=values.shape)


def regimes_of(values, **options):
    return biarch.regimes(fit(values, (2, 2), effort=0.1, **options))


def changes(values, **options):
    return regimes_of(values, **options)["start"].tolist()[1:]


@pytest.mark.parametrize("seed", range(10))
def test_the_partition_is_the_best_of_all(seed):
    points = np.random.default_rng(seed).normal(size=(12, 2)).cumsum(axis=0)

    def cost(bounds):
        pieces = [points[start:stop] for start, stop in pairwise(bounds)]
        return sum(np.square(piece - piece.mean(axis=0)).sum() + 2 for piece in pieces)

    every = [(0, *cuts, 12) for count in range(4) for cuts in combinations(range(1, 12), count)]
    allowed = [bounds for bounds in every if np.diff(bounds).min() >= SHORTEST]
    assert tuple(partition(points, charge=2)) == min(allowed, key=cost)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("levels", [(0, 3, 1, 0), (0, 10, 1, 0), (0, 1, 2, 3)])
@pytest.mark.parametrize("lengths", [(12, 14, 11, 13), (70, 20, 101, 49), (333, 251, 207, 410)])
def test_planted_steps_are_dated_exactly(levels, lengths, noise):
    assert changes(moving_with(np.repeat(levels, lengths), noise)) == list(np.cumsum(lengths)[:-1])


@pytest.mark.parametrize("crash", [[58], [59], [60], [62], [30, 31], [238, 239]])
def test_a_crash_makes_no_change_and_moves_none(crash):
    common = np.repeat([0.0, -2, 0], [60, 24, 156])
    common[crash] = -80
    assert changes(moving_with(common)) == pytest.approx([60, 84], abs=1)


def test_steps_are_dated_among_100_000_times():
    cuts = np.sort(np.random.default_rng(0).choice(np.arange(500, 99_500, 487), 30, replace=False))
    common = np.repeat(np.resize([0, 2, 1, 3], 31), np.diff([0, *cuts, 100_000]))
    assert changes(moving_with(common, noise=0.3)) == list(cuts)


@pytest.mark.parametrize("m", [50, 300])
@pytest.mark.parametrize("tails", [3, 100])
def test_a_shock_with_no_memory_has_no_change(m, tails):
    shocks = np.random.default_rng(m).standard_t(tails, (40, m))
    assert sum(bool(changes(moving_with(common))) for common in shocks) <= 2


def test_nor_has_a_short_memory_or_a_season():
    series = [*persistent(10, 240, 0.5), np.sin(np.arange(240) * np.pi / 6)]
    assert not any(changes(moving_with(common)) for common in series)


@pytest.mark.parametrize("noise", [0, 0.1, 1])
@pytest.mark.parametrize("trend", [np.linspace(0, 5, 40), np.exp(np.linspace(0, 2, 200))])
def test_a_steady_trend_is_a_drift_without_a_date(trend, noise):
    analysis = biarch.analyse(monthly(moving_with(trend, noise)), 2, 2, n_resamples=0)
    found = analysis.to_dict()
    assert (len(found["regimes"]), found["drifts"], found["episodes"]) == (1, True, [])
    assert "The panel drifts, with no change that has a date" in repr(analysis)


def test_a_rise_and_a_fall_are_no_drift():
    panel = monthly(moving_with(3 - 3 * np.linspace(-1, 1, 100) ** 2))
    assert biarch.analyse(panel, 2, 2, n_resamples=0).to_dict()["drifts"] is False


def test_a_step_on_a_trend_is_the_only_change():
    assert changes(moving_with(np.linspace(0, 5, 150) + np.repeat([0, 2], [90, 60]))) == [90]


def test_the_ranges_cover_nine_planted_changes_in_ten():
    covered = []
    widths = []
    for seed in range(60):
        shocks = 0.6 * np.random.default_rng([seed, 1]).normal(size=200)
        table = regimes_of(moving_with(np.repeat([0, 1], [80, 120]) + shocks, seed=seed))[1:]
        covered.append(((table["earliest"] <= 80) & (table["latest"] >= 80)).any())
        widths += list(table["latest"] - table["earliest"])
    assert np.mean(covered) >= 0.9
    assert 1 < np.median(widths) < 12


def test_a_change_within_a_hole_could_be_at_any_of_its_times():
    values = moving_with(np.repeat([0, 3], 30))
    values[:, 28:33] = np.nan
    assert regimes_of(values).loc[1, ["earliest", "start", "latest"]].tolist() == [28, 33, 33]


def test_an_excluded_span_is_no_regime():
    panel = monthly(moving_with(np.repeat([0, 9, 0], [24, 12, 24])))
    assert len(changes(panel)) == 2
    assert not changes(panel, exclude="2003")


def test_a_regime_is_named_only_for_an_archetype_that_it_is_like():
    table = regimes_of(moving_with(np.repeat([0, 4, 2], 20)))
    assert [int(name) // 20 for name in table["archetype"][:2]] == [0, 1]
    assert pd.isna(table["archetype"][2])
    assert table["strength"].tolist() == pytest.approx([1, 1, 0.5], abs=0.05)

    # Ordinary times have nearly all their weight on the rebound, and are nothing like it.
    common = np.random.default_rng(0).normal(size=200)
    common[[150, 151]] = -100, 10
    [ordinary] = regimes_of(moving_with(common)).itertuples()
    assert pd.isna(ordinary.archetype)
    assert ordinary.strength > 0.85


def test_regimes_need_time_archetypes_and_times():
    panel = pd.DataFrame(moving_with(np.repeat([0, 1], 5)))
    with pytest.raises(InputError, match="plain archetype analysis"):
        biarch.regimes(fit(panel, 2))
    with pytest.raises(InputError, match="not dates or numbers"):
        regimes_of(panel.set_axis(list("abcdefghij"), axis=1))


def test_a_model_file_gives_the_same_dates(tmp_path):
    model = fit(monthly(moving_with(np.repeat([0, 3, 1], 20))), (2, 2))
    biarch.save_model(model, tmp_path / "m")
    stored = biarch.regimes(biarch.load_model(tmp_path / "m"))
    pd.testing.assert_frame_equal(stored, biarch.regimes(model).assign(description=""))


HOURS = np.arange(24)
DAY = moving_with(np.exp(-np.square((HOURS - 13) / 4)), noise=0.02)


@pytest.mark.parametrize(
    "panel",
    [
        pd.DataFrame(DAY, columns=[f"{hour:02}:00" for hour in HOURS]),
        pd.DataFrame(DAY, pd.date_range("2020-01-01", periods=12)),
        pd.DataFrame(DAY, np.arange(1990, 2002)),
        pd.DataFrame(DAY, columns=3 * HOURS + 15),
    ],
    ids=["clock times", "days", "years", "ages"],
)
def test_a_profile_is_not_restated_as_regimes(panel):
    found = biarch.analyse(panel, 2, 2, n_resamples=0).to_dict()
    assert (found["p_chance"] < 0.05, found["regimes"], found["episodes"]) == (True, [], [])


def test_numbers_that_are_headed_as_years_are_history():
    panel = pd.DataFrame(DAY, columns=pd.Index(HOURS + 63, name="Year"))
    assert biarch.analyse(panel, 2, 2).dates.regimes is not None


def test_a_step_in_numbered_times_is_reported():
    panel = pd.DataFrame(moving_with(np.repeat([0, 3], 30)), columns=np.arange(1, 61))
    assert biarch.analyse(panel, 2, 2).dates.regimes["start"].tolist() == [1, 31]


@pytest.mark.parametrize(
    ("file", "known"),
    [
        ("panels/us_state_unemployment.csv", ["2008-10", "2020-04"]),
        ("downloads/eurostat_jsonstat_prc_hicp_manr.json", ["2022-01"]),
        ("downloads/worldbank_wdi_inflation.csv", ["1973"]),
        ("panels/house_price_growth.csv", ["2007-Q4"]),
    ],
)
def test_real_panels_change_when_history_says(reference_data, file, known):
    table = biarch.regimes(biarch.analyse(reference_data / file, 3, 3))
    assert len(table) <= 9
    for date in map(pd.Period, known):
        assert ((table["earliest"] <= date) & (date <= table["latest"])).any()


def test_real_panels_without_a_change_are_given_none(reference_data):
    returns = biarch.read_panel(reference_data / "panels/industry_returns.csv", start="1970")
    assert not changes(returns)
    assert biarch.analyse(reference_data / "panels/gdp_per_head.csv", 3, 3).dates.episodes is None
    assert biarch.analyse(curves_file(reference_data, "berkeley_growth"), 3, 3).dates == (
        None,
        None,
    )
    assert changes(biarch.datasets.paper_panel(yields_file(reference_data)))
