from itertools import product

import numpy as np
import pandas as pd
import pytest

import biarch
from biarch.analysis.regimes import find_spells, regimes
from biarch.errors import InputError


def planted_gamma(labels, c=3, lead=0.8, noise=0.0, seed=0):
    gamma = np.where(np.arange(c)[:, None] == labels, lead, (1 - lead) / (c - 1))
    gamma = np.maximum(gamma + noise * np.random.default_rng(seed).normal(size=gamma.shape), 1e-9)
    return gamma / gamma.sum(axis=0)


def two_regime_panel(columns):
    """Calm, a crisis over columns 10 to 15, then calm again."""
    states = np.array([[1.0, 2.0], [2.0, 9.0], [3.0, 4.0], [1.5, 6.0]])
    return pd.DataFrame(states[:, np.repeat([0, 1, 0], [10, 6, 8])], columns=columns)


@pytest.mark.parametrize("seed", range(10))
def test_the_spells_are_the_best_of_all_labellings(seed):
    m = 7
    gamma = np.random.default_rng(seed).dirichlet([0.7] * 3, m).T

    def score(labels):
        return gamma[labels, range(m)].sum() - np.log(m) / 6 * np.count_nonzero(np.diff(labels))

    spells = find_spells(gamma)
    found = np.repeat(spells.archetype, spells.last - spells.first + 1)
    assert tuple(found) == max(product(range(3), repeat=m), key=score)


@pytest.mark.parametrize(("m", "noise"), [(12, 0.1), (120, 0.2), (1_200, 0.2), (100_000, 0.2)])
def test_planted_spells_are_found_through_noise(m, noise):
    labels = np.repeat([0, 1, 2, 0], m // 4)
    gamma = planted_gamma(labels, lead=0.7, noise=noise)
    spells = find_spells(gamma)
    assert spells.archetype.tolist() == [0, 1, 2, 0]
    assert np.abs(spells.first - np.arange(4) * m // 4).max() <= (0 if m == 12 else 2)
    assert m == 12 or (gamma.argmax(axis=0) != labels).any(), "the plain labels should flicker"


@pytest.mark.parametrize(("m", "length"), [(12, 1), (300, 3), (100_000, 5)])
def test_a_short_strong_shock_is_kept(m, length):
    spells = find_spells(
        planted_gamma(np.repeat([0, 1, 0], [5, length, m - 5 - length]), lead=0.95)
    )
    assert spells.first.tolist() == [0, 5, 5 + length]
    assert spells.strength == pytest.approx(0.95)


def test_single_months_in_a_long_panel_are_not_spells():
    labels = np.zeros(240, dtype=int)
    labels[[0, 50, 120, 239]] = 1
    spells = find_spells(planted_gamma(labels, lead=0.9))
    assert (spells.first.tolist(), spells.last.tolist(), spells.archetype.tolist()) == (
        [0],
        [239],
        [0],
    )


def test_ties_and_a_single_time_give_one_spell():
    assert find_spells(np.full((2, 50), 0.5)).first.tolist() == [0]
    assert find_spells(np.array([[0.2], [0.8]])).archetype.tolist() == [1]


def test_a_fit_gives_dated_spells():
    months = pd.period_range("2019-01", periods=24, freq="M")
    result = (
        biarch.BiarchetypeAnalysis((2, 2), random_state=0).fit(two_regime_panel(months)).result_
    )
    spells = regimes(result)
    assert list(spells.columns) == ["start", "end", "archetype", "strength"]
    assert spells["start"].astype(str).tolist() == ["2019-01", "2019-11", "2020-05"]
    assert spells["end"].astype(str).tolist() == ["2019-10", "2020-04", "2020-12"]
    calm, crisis, calm_again = spells["archetype"]
    assert calm == calm_again != crisis
    assert "2019-11" <= crisis <= "2020-04"
    assert spells["strength"].min() > 0.9


def test_regimes_need_time_archetypes_and_times():
    with pytest.raises(InputError, match="plain archetype analysis"):
        regimes(
            biarch.ArchetypeAnalysis(2, random_state=0).fit(two_regime_panel(range(24))).result_
        )
    named = two_regime_panel([f"trait {letter}" for letter in "abcdefghijklmnopqrstuvwx"])
    with pytest.raises(InputError, match="not dates or numbers"):
        regimes(biarch.BiarchetypeAnalysis((2, 2), random_state=0).fit(named).result_)


def test_the_paper_has_four_spells(reference_data):
    from biarch.datasets.paper import paper_panel

    panel = paper_panel(reference_data / "yields" / "estat_irt_lt_mcby_m.tsv")
    spells = regimes(biarch.BiarchetypeAnalysis((3, 3), random_state=0).fit(panel).result_)
    published = pd.PeriodIndex(["2001-01", "2011-05", "2013-01", "2022-09"], freq="M")
    assert np.abs(pd.PeriodIndex(spells["start"]).asi8 - published.asi8).max() <= 2
