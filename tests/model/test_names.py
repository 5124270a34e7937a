"""A name is the same everywhere, and the summary says when it cannot be quoted."""

import re

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import fit, monthly


def polygon(corners, copies=8, noise=0.01, seed=0):
    """Curves at the corners of a regular polygon, which fewer archetypes can fit in many ways."""
    angles = np.repeat(np.arange(corners), copies)[:, None] * 2 * np.pi / corners
    values = np.cos(angles + np.linspace(0, 2 * np.pi, 24, endpoint=False))
    return monthly(values + noise * np.random.default_rng(seed).standard_normal(values.shape))


def blends(seed=0):
    rng = np.random.default_rng(seed)
    signal = np.outer(rng.uniform(0.5, 1.5, 30), rng.standard_normal(90))
    return monthly(signal + 0.7 * rng.standard_normal(signal.shape))


def test_a_name_is_shown_as_a_type_just_where_its_namesake_is_under_half():
    shown = set()
    for faithfulness in (0.01, 0.3):
        result = fit(blends(), (3, 2), faithfulness=faithfulness).result_
        shares = [result.beta.loc[name, name] for name in result.curve_archetypes]
        shares += [result.theta.loc[name, name] for name in result.time_archetypes]
        names = result.curve_archetypes + result.time_archetypes
        expected = [
            f"like {n}" if share < 0.5 else n for n, share in zip(names, shares, strict=True)
        ]
        assert list(result.curve_titles + result.time_titles) == expected
        shown |= {share < 0.5 for share in shares}
    assert shown == {True, False}


def test_a_blend_is_never_shown_under_its_namesakes_bare_name():
    panel = blends()
    panel.iloc[:, 45:] += 3
    groups = pd.Series(np.arange(30) % 2, panel.index)
    old = biarch.analyse(panel.iloc[:, :80], 2, 2, faithfulness=0.3, window=12, groups=groups)
    new = biarch.update(old, panel)
    titles = new.result.curve_titles + new.result.time_titles
    names = [title.removeprefix("like ") for title in titles if title.startswith("like ")]
    assert len(names) > 2
    for section in new._account.sections:
        texts = [*section.sentences(), *section.prose()]
        for table in section.tables():
            texts += [f"“{heading}”" for heading in table.frame.columns]
        for name in names:
            assert section.key == "worst_curve" or f"“{name}”" not in " ".join(texts)


def test_a_name_of_the_users_own_is_shown_as_it_is():
    result = fit(blends(), (2, 2), faithfulness=0.3).result_
    first, second = result.curve_titles
    renamed = result.rename({first: "Cyclical", second.removeprefix("like "): "Calm"})
    assert renamed.curve_titles == renamed.curve_archetypes == ("Cyclical", "Calm")


def test_the_summary_names_just_the_archetypes_whose_ingredients_are_unlike_them():
    counts = []
    for seed in range(4):
        result = fit(blends(seed), (4, 3)).result_
        own = np.append(np.diag(result.beta @ result.alpha), np.diag(result.gamma @ result.theta))
        titles = np.array(result.curve_titles + result.time_titles)
        said = " ".join(remark for remark in result.remarks if "cannot be trusted" in remark)
        assert re.findall("“(.*?)”", said) == list(titles[own < 0.5])
        assert re.findall(r"(\d+)%", said) == [str(int(100 * each)) for each in own[own < 0.5]]
        counts.append(np.count_nonzero(own < 0.5))
    assert max(counts) > 0


def test_an_unlike_fit_that_is_as_good_is_named_and_stored(tmp_path):
    result = biarch.analyse(polygon(4, copies=1, noise=1e-4), 3, 3).result
    [remark] = [remark for remark in result.remarks if "about as good" in remark]
    swaps = re.findall("“(.*?)” in place of “(.*?)”", remark)
    own = result.curve_titles + result.time_titles
    assert swaps
    assert all(old in own and new not in own for new, old in swaps)
    biarch.save_model(result, tmp_path / "model")
    assert biarch.load_model(tmp_path / "model").remarks == result.remarks


def test_a_clear_structure_has_no_rival():
    values = biarch.datasets.planted(40, 60, 3, 3, noise=0.05).values
    assert not biarch.analyse(monthly(values), 3, 3).result.remarks


@pytest.mark.parametrize("faithfulness", [0, 0.03])
@pytest.mark.parametrize(
    ("panel", "size"),
    [(polygon(12), (3, 3)), (np.random.default_rng(0).standard_normal((60, 80)), (2, 2))],
    ids=["a tie", "noise"],
)
def test_arbitrary_archetypes_do_not_recur(panel, size, faithfulness):
    stability = biarch.stability(fit(panel, size, faithfulness=faithfulness), n_resamples=40)
    assert stability.curve_recurrence.max() < 0.7
    assert "mostly failed to come back" in str(stability)


@pytest.mark.parametrize("faithfulness", [0, 0.03])
@pytest.mark.parametrize("shape", [(60, 80), (3000, 40)])
def test_planted_ones_do(shape, faithfulness):
    values = biarch.datasets.planted(*shape, 3, 3, noise=0.2).values
    stability = biarch.stability(fit(values, (3, 3), faithfulness=faithfulness), n_resamples=30)
    assert stability.curve_recurrence.min() > 0.8
    assert stability.time_recurrence.min() > 0.8
