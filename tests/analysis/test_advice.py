"""Each piece of advice is checked by following it."""

import json
import re
import shlex

import numpy as np
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import monthly, persistent, yields_file

RNG = np.random.default_rng(0)
CYCLE = np.sin(np.arange(60) / 2)
SIZES = RNG.lognormal(0, 1.5, (30, 1))
TREND = np.linspace(0, 1, 60)
WOBBLE = persistent(30, 60, 0.5)


def advice(*arguments):
    done = biarch_here("fit", *arguments, "-k2", "-c2", "--resamples=0", "--json")
    return json.loads(done.stdout)["advice"]


def followed(file, *fixed):
    """The transforms at every end of the advice, with all of its alternatives taken."""

    def ends(flags):
        trials = re.findall(r"(?:--transform \S+ )+", " ".join(advice(file, *fixed, *flags)))
        return [end for trial in trials for end in ends(shlex.split(trial))] or [flags[1::2]]

    return ends([])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (SIZES * (2 + CYCLE + 0.1 * WOBBLE), [["share"], ["log"]]),
        (np.linspace(1, 6, 30)[:, None] * (2 + CYCLE + 0.1 * WOBBLE), [["share"]]),
        (np.exp(3 * CYCLE + 0.2 * WOBBLE), [["log"]]),
        (SIZES * np.exp(2 * TREND + 0.05 * WOBBLE), [["log", "relative"], ["log", "diff"]]),
        (20 + 10 * TREND + 0.5 * WOBBLE, [["relative"], ["pct"]]),
        (10 * TREND - 5 + 0.5 * WOBBLE, [["relative"], ["diff"]]),
        (CYCLE + WOBBLE, [[]]),
        (100 + 10 * CYCLE + WOBBLE, [[]]),
        (np.exp(3 * CYCLE + 0.2 * WOBBLE).round(), [[]]),  # zeros have no logarithm
    ],
)
def test_advice_is_given_where_it_is_needed_and_ends_once_followed(values, expected, tmp_path):
    monthly(values).to_csv(tmp_path / "panel.csv")
    assert followed(tmp_path / "panel.csv") == expected


def test_a_share_finds_the_shapes_that_sizes_hid():
    shapes = np.where(np.arange(30)[:, None] % 2, 2 + CYCLE, 2 - CYCLE) + 0.1 * WOBBLE
    panel = monthly(SIZES * shapes)
    [sentence] = biarch.analyse(panel, 2, 2, n_resamples=0).to_dict()["advice"]
    assert "transforms=['share']" in sentence
    before, after = (
        np.corrcoef(
            biarch.analyse(panel, 2, 2, transforms=steps).result.alpha.iloc[:, 0], np.arange(30) % 2
        )
        for steps in ([], ["share"])
    )
    assert abs(before[0, 1]) < 0.6 < 0.99 < abs(after[0, 1])


def test_advice_for_one_indicator_keeps_the_transforms_of_the_others():
    panels = {"a": monthly(CYCLE + WOBBLE), "b": monthly(np.exp(3 * CYCLE + 0.2 * WOBBLE))}
    analysis = biarch.analyse(panels, 2, 2, transforms={"a": "demean"}, n_resamples=0)
    [sentence] = analysis.to_dict()["advice"]
    assert sentence.startswith("In “b”, ")
    assert "transforms={'a': ['demean'], 'b': ['log']}" in sentence


def test_real_levels_get_advice_and_real_rates_none(reference_data):
    gdp = followed(reference_data / "panels/gdp_per_head.csv")
    assert gdp == [["log", "relative"], ["log", "diff"]]
    assert not advice(yields_file(reference_data))
    assert not advice(yields_file(reference_data), "--from", "2001", "--drop", "aggregates")
    assert not advice(reference_data / "panels/us_state_unemployment.csv")
