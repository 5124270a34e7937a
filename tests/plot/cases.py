"""Panels and fits that the tests of the figures and of the report share."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

import biarch
from biarch.errors import FitWarning

AWKWARD = ["<script>alert(1)</script>", "$x^$", "_x", "=1+1", "Türkiye", "日本"]
MONTHS = pd.period_range("2015-01", periods=48, freq="M")
# Curve archetypes (low, middle, high) in rows; the calm and the crisis in columns.
VALUES = np.array([[1.0, 0.0], [6.0, 4.0], [3.0, 20.0]])
CRISIS = slice(20, 30)
MISFIT = "Türkiye"


def story_panel():
    """Three pure curves and nine blends, through a crisis from 2016-09 to 2017-06.

    One blend has a bump.
    """
    rng = np.random.default_rng(0)
    alpha = np.vstack([np.eye(3), rng.dirichlet([2] * 3, 9)])
    in_crisis = np.zeros(len(MONTHS), dtype=int)
    in_crisis[CRISIS] = 1
    values = (alpha @ VALUES)[:, in_crisis] + 0.02 * rng.normal(size=(12, len(MONTHS)))
    panel = pd.DataFrame(values, AWKWARD + [f"curve {i}" for i in range(6, 12)], MONTHS)
    panel.loc[MISFIT, MONTHS[5:9]] += 1.5
    panel.iloc[7, 40:43] = np.nan
    return panel


def walks(n, m, columns=None):
    rng = np.random.default_rng(1)
    shapes = rng.normal(size=(3, m)).cumsum(axis=1)
    return pd.DataFrame(
        rng.dirichlet([0.5] * 3, n) @ shapes + rng.normal(size=(n, m)), columns=columns
    )


def fit(panel, k, c=None):
    model = (
        biarch.BiarchetypeAnalysis((k, c), random_state=0)
        if c
        else biarch.ArchetypeAnalysis(k, random_state=0)
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FitWarning)
        return model.fit(panel).result_


@cache
def story():
    return fit(story_panel(), 3, 2)


def _sparse():
    panel = walks(30, 25)
    return fit(panel.where((np.add.outer(np.arange(30), np.arange(25)) % 8) == 0), 2, 2)


CASES = {
    "story": story,
    "plain": lambda: fit(walks(70, 20, np.geomspace(1, 50, 20)), 4),
    "one of each": lambda: fit(walks(5, 4, ["height", "weight in kilograms", "$x^$", "<b>"]), 1, 1),
    "many archetypes": lambda: fit(
        walks(24, 30, pd.date_range("2020-03-01", periods=30, tz="UTC")), 12, 9
    ),
    "constant": lambda: fit(pd.DataFrame(np.full((5, 6), 7.0)), 2, 2),
    "sparse": _sparse,
    "without data": lambda: replace(story(), _prepared=None),
}
