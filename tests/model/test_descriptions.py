"""Every number that describes a stretch of time is worked out again from the input, by pandas."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import biarch
from tests.helpers import hide, monthly

NUMBER = r"(−?[\d,]+\.?\d*(?:e[−+]\d+)?)"
STRETCH = re.compile(
    rf"(?:mean|median curve) {NUMBER} against {NUMBER} overall, "
    rf"spread {NUMBER} against {NUMBER} overall, "
    rf"“(\w+)” {NUMBER} against its (?:mean|median) of {NUMBER}"
)
WHOLE = re.compile(rf"(?:mean|median curve) {NUMBER}, spread {NUMBER}")
DRIFT = re.compile(
    rf"(?:mean|median curve) from {NUMBER} in (\S+) to {NUMBER} in (\S+), "
    rf"spread from {NUMBER} to {NUMBER}"
)


def assert_rounds_to(texts, values):
    for text, value in zip(texts, values, strict=True):
        digits, _, exponent = text.replace("−", "-").replace(",", "").partition("e")
        last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        assert float(f"{digits}e{exponent or 0}") == pytest.approx(value, abs=0.5001 * last_place)


def check(description, panel, first, last, on_log_scale):
    def level(cells):
        return cells.mean(axis=1).median() if on_log_scale else cells.stack().mean()

    stretch = panel.loc[:, first:last]
    if match := WHOLE.fullmatch(description):
        assert stretch.equals(panel)
        assert_rounds_to(match.groups(), [level(panel), panel.std().mean()])
    elif match := DRIFT.fullmatch(description):
        ends = [panel.loc[:, time:time] for time in match.group(2, 4)]
        spreads = [end.std().item() for end in ends]
        assert_rounds_to(match.group(1, 3, 5, 6), [*map(level, ends), *spreads])
    else:
        match = STRETCH.fullmatch(description)
        spreads = [stretch.std().mean(), panel.std().mean()]
        assert_rounds_to(match.group(1, 2, 3, 4), [level(stretch), level(panel), *spreads])
        average = "median" if on_log_scale else "mean"
        then, usual = (cells.agg(average, axis=1) for cells in (stretch, panel))
        departures = (np.log(then / usual) if on_log_scale else then - usual).abs()
        assert departures[match[5]] == pytest.approx(departures.max())
        assert_rounds_to(match.group(6, 7), [then[match[5]], usual[match[5]]])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    n_steps=st.integers(0, 3),
    slope=st.sampled_from([0, 0.2]),
    gaps=st.sampled_from([0, 0.1]),
    unit=st.sampled_from([1e-4, 1, 1e6]),
    on_log_scale=st.booleans(),
    excludes=st.booleans(),
)
def test_every_stated_number_is_true_of_the_input(
    seed, n_steps, slope, gaps, unit, on_log_scale, excludes
):
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(10, n_steps + 1)).repeat(60 // (n_steps + 1), axis=1)
    values = hide(states + slope * np.arange(60) + 0.1 * rng.normal(size=(10, 60)), gaps, seed)
    panel = monthly(unit * (np.exp(values / 4) if on_log_scale else values))
    options = {"transforms": ["log"] if on_log_scale else [], "as_is": True, "n_resamples": 0}
    analysis = biarch.analyse(panel, 3, 3, exclude="2002-02" if excludes else None, **options)
    if excludes:
        panel["2002-02"] = np.nan

    for regime in biarch.regimes(analysis).itertuples():
        check(regime.description, panel, regime.start, regime.end, on_log_scale)
    times = analysis.result.theta.idxmax()
    for time, text in zip(times, analysis.to_dict()["time_descriptions"], strict=True):
        check(text.removeprefix(f"in {time}: "), panel, time, time, on_log_scale)


def test_a_time_archetype_names_the_curve_whose_story_it_is():
    panel = monthly(np.random.default_rng(0).normal(5, 0.1, (12, 40)) + np.arange(12)[:, None])
    panel.iloc[3, 20] = 14.2
    found = biarch.analyse(panel, 3, 3, as_is=True, n_resamples=0).to_dict()
    place = found["time_archetypes"].index("2002-09")
    assert "“c3” 14.2" in found["time_descriptions"][place]


def test_the_lowest_and_highest_mean_are_given_of_one_curve_and_say_what_was_excluded():
    panel = monthly(np.arange(24.0)[None])
    sentence = "mean of the observed values is lowest in 2001-01 (0) and highest in"
    whole, cut = (
        biarch.render_report(biarch.BiarchetypeAnalysis((1, 2), exclude=span).fit(panel))
        for span in (None, "2002")
    )
    assert f"The {sentence} 2002-12 (23.0)" in whole
    assert f"Outside the excluded times, the {sentence} 2001-12 (11.0)" in cut
