import numpy as np
import pandas as pd
import pytest

import biarch
from tests.helpers import fit, monthly

RECESSIONS = [
    ("1960-04", "1961-02"),
    ("1969-12", "1970-11"),
    ("1973-11", "1975-03"),
    ("1980-01", "1980-07"),
    ("1981-07", "1982-11"),
    ("1990-07", "1991-03"),
    ("2001-03", "2001-11"),
    ("2007-12", "2009-06"),
    ("2020-02", "2020-04"),
]


def shocked(*shocks):
    rng, common = np.random.default_rng(0), 0.5 * np.sin(np.arange(240) / 5)
    for first, length, size in shocks:
        common[first : first + length] = size
    return monthly(
        np.outer(rng.uniform(0.5, 1.5, 15), common) + 0.2 * rng.standard_normal((15, 240))
    )


def spans(table, kind):
    return [(str(line.start), str(line.end)) for line in table[table["kind"] == kind].itertuples()]


@pytest.mark.parametrize("size", [(2, 2), (3, 3), 2])
def test_an_enormous_shock_hides_no_earlier_episode(size):
    panel = shocked((24, 12, -3), (100, 6, 3), (150, 8, -2.5), (230, 2, -60))
    table = biarch.episodes(fit(panel, size))
    assert spans(table, "low") == [
        ("2003-01", "2003-12"),
        ("2013-07", "2014-02"),
        ("2020-03", "2020-04"),
    ]
    assert spans(table, "high") == [("2009-05", "2009-10")]
    assert table["peak"].between(table["start"], table["end"]).all()


def test_a_panel_with_episodes_is_never_said_to_have_no_change():
    page = biarch.render_report(fit(shocked((24, 12, -3), (230, 1, -90)), (2, 2)))
    assert "no lasting change" not in page
    assert "unusually low from 2003-01 to 2003-12 and in 2020-03" in page


def test_a_change_of_pattern_at_one_level_is_an_archetypes_episode():
    panel = shocked()
    panel.iloc[:, 60:75] += np.linspace(-4, 4, 15)[:, None]
    model = fit(panel, (2, 3))
    table, name = biarch.episodes(model), model.result_.gamma.iloc[:, 65].idxmax()
    assert spans(table, name) == [("2006-01", "2007-03")]
    assert not spans(table, "low") + spans(table, "high")


@pytest.mark.parametrize("size", [(2, 2), (3, 3), None])
def test_the_us_recessions_are_found(reference_data, size):
    file, steps = reference_data / "macro" / "us_activity.csv", ["log", "diff:3", "standardise"]
    lows = spans(biarch.episodes(biarch.analyse(file, *size or (), transforms=steps)), "low")
    called = {month for start, end in lows for month in pd.period_range(start, end, freq="M")}
    recessions = [set(pd.period_range(*ends, freq="M")) for ends in RECESSIONS]
    assert all(called & recession for recession in recessions)
    assert len(called.difference(*recessions)) <= 25


def test_a_crash_of_one_year_is_found(reference_data):
    growth = pd.read_csv(reference_data / "macro" / "jst_indicators.csv").pivot(
        index="iso", columns="year", values="growth"
    )
    assert ("2009", "2009") in spans(biarch.episodes(fit(growth, (3, 3))), "low")


def test_a_summary_has_only_lows_and_highs_whatever_an_archetype_is_called():
    panel = shocked((150, 8, -5))
    panel.iloc[:, 60:75] += np.linspace(-4, 4, 15)[:, None]
    pattern = biarch.analyse(panel, 2, 3).result.gamma.iloc[:, 65].idxmax()
    for name, kind in ((pattern, pattern), ("low", "archetype low")):
        analysis = biarch.analyse(panel, 2, 3, names={pattern: name}, n_resamples=0)
        table = biarch.episodes(analysis)
        assert spans(table, kind) == [("2006-01", "2007-03")]
        assert spans(table, "low") == [("2013-07", "2014-02")]
        assert [row["start"] for row in analysis.to_dict()["episodes"]] == ["2013-07"]
        assert "unusually strong" not in biarch.render_report(analysis)


def test_a_step_without_noise_has_a_strength_that_can_be_read():
    panel = monthly(np.outer([1, 2, 3], np.repeat([0, 1, 0], [30, 10, 20])))
    assert biarch.episodes(fit(panel, (2, 2))).query("kind == 'high'")["strength"].item() == 100
