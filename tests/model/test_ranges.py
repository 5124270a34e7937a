import re
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest

import biarch
from tests.cli.running import biarch_here
from tests.helpers import fit, hide, monthly, yields_file

CORE = ["DE", "NL", "AT", "FI", "FR", "BE", "LU"]
pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")


def crisis_panel():
    """Ten core curves cannot tell the crisis from the calm. Only the other ten can."""
    rng = np.random.default_rng(0)
    share = np.append(np.zeros(10), np.linspace(0.3, 1, 10))
    crisis, boom = (np.exp(-(((np.arange(60) - peak) / 6) ** 2)) for peak in (45, 10))
    return monthly(3 * boom + 10 * np.outer(share, crisis) + 0.2 * rng.standard_normal((20, 60)))


def test_without_gaps_the_range_is_the_weight():
    result = fit(crisis_panel(), (2, 3)).result_
    pd.testing.assert_frame_equal(result.alpha_range.low, result.alpha)
    assert not result.curve_summary["open"].any()


def test_a_time_is_open_only_if_its_gaps_hide_what_tells_the_regimes_apart():
    panel = crisis_panel()
    panel.iloc[10:, -1] = panel.iloc[:10, -2] = np.nan
    result = fit(panel, (2, 3)).result_
    assert list(np.flatnonzero(result.time_summary["open"])) == [59]
    assert pd.isna(result.time_summary["archetype"].iloc[-1])
    assert (result.gamma_range.high - result.gamma_range.low).iloc[:, -1].max() > 0.5
    assert "leads in the time 2005-12" in " ".join(result.remarks)


def test_a_curve_that_missed_the_crisis_is_open_everywhere():
    panel = crisis_panel()
    panel.iloc[12, 25:] = np.nan
    result = fit(panel, (2, 3)).result_
    assert list(result.curves[result.open_curves]) == ["c12"]
    assert result.archetype_summary["leads"].sum() == 19
    assert '"open":[12]' in biarch.render_report(result)
    assert biarch.apply(result, panel).curves.summary.loc["c12", "flag"] == "open"


def test_ranges_hold_the_weights_that_the_whole_curve_would_get():
    x = biarch.datasets.planted(300, 40, 3, 3, noise=0.5).values
    model = fit(hide(x, 0.5), 3)
    (low, high), whole = model.result_.alpha_range, model.transform(x)
    assert 0.85 < ((low <= whole) & (whole <= high)).mean(axis=None) < 0.99


def test_a_month_with_only_the_core_countries_is_not_mostly_anything(reference_data, tmp_path):
    panel = biarch.datasets.paper_panel(yields_file(reference_data))
    truth = fit(panel, (3, 3)).gamma_[:, -1]
    panel.loc[~panel.index.isin(CORE), "2025-04"] = np.nan
    result = fit(panel, (3, 3)).result_
    assert list(result.times[result.open_times].astype(str)) == ["2025-04"]
    assert (result.gamma_range.low.iloc[:, -1] <= truth).all()
    assert (truth <= result.gamma_range.high.iloc[:, -1]).all()
    biarch.save_model(fit(panel.iloc[:, :-1], (3, 3)), tmp_path / "m.biarch")
    panel.to_csv(tmp_path / "new.csv")
    shown = biarch_here("apply", tmp_path / "m.biarch", tmp_path / "new.csv").stdout
    assert "The latest time, 2025-04, has too few values to tell its mixture" in shown


def test_a_weight_has_one_range_wherever_it_is_given(tmp_path):
    panel = monthly(biarch.datasets.planted(20, 40, 3, 3, noise=0.1).values)
    panel.iloc[7, 1:] = np.nan
    analysis = biarch.analyse(panel, 3, 3, n_resamples=4)
    analysis.write(tmp_path)
    low, high = analysis.result.alpha_interval
    assert (high - low).loc["c7"].max() > 0.4
    assert [path.name for path in tmp_path.glob("alpha_*")] == ["alpha_intervals.csv"]
    written = pd.read_csv(tmp_path / "alpha_intervals.csv", index_col=0)
    np.testing.assert_allclose(written.iloc[:, ::2], low, atol=1e-5)
    np.testing.assert_allclose(written.iloc[:, 1::2], high, atol=1e-5)
    np.testing.assert_allclose(biarch.apply(analysis, panel).curves.range, (low, high), atol=1e-5)
    packed = re.search(r'"intervals":"([^"]*)"', (tmp_path / "report.html").read_text())[1]
    in_page = np.frombuffer(b64decode(packed), "<f4").reshape(20, 3, 2)
    np.testing.assert_allclose(in_page, np.stack([low, high], axis=-1), atol=1e-5)
