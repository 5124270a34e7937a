"""Regimes beside ruptures, a change-point library: planted changes, real panels, and time."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import ruptures
from scipy.signal import lfilter

import biarch
from benchmarks.common import duration, estimator, header, reference_folder, row, timed, yields_file

TRIALS = 100
N_CURVES = 20
N_TIMES = 240
NOISE = 0.3
RNG = np.random.default_rng()
# ruptures has no default penalty. These are multiples of ln(m) times the variance of the noise.
PENALTIES = (2, 3, 10)

Case = Callable[[], tuple[np.ndarray, np.ndarray]]  # the common series, and its changes


def steps(levels: list[float], shocks: float = 0, slope: float = 0, crash: float = 0):
    even = np.arange(1, len(levels)) * N_TIMES // len(levels)
    changes = even + RNG.integers(-15, 16, len(even))
    common = np.repeat(levels, np.diff([0, *changes, N_TIMES])) + shocks * RNG.normal(size=N_TIMES)
    common += slope * np.linspace(0, 1, N_TIMES)
    if crash:
        common[changes[-1] + RNG.integers(-3, 4)] += crash
    return common, changes


def unchanging(draw: Callable[[], np.ndarray]):
    return draw(), np.zeros(0, int)


CASES: dict[str, Case] = {
    "levels of 0, 3, 1, 0": partial(steps, [0, 3, 1, 0]),
    "the same, with a crash beside a step": partial(steps, [0, 3, 1, 0], crash=-50),
    "levels of 0, 1, 0, among shocks of 0.5": partial(steps, [0, 1, 0], shocks=0.5),
    "a step on a trend": partial(steps, [0, 2], slope=3),
    "a trend": partial(steps, [0], slope=3),
    "shocks with no memory": partial(steps, [0], shocks=1),
    "the same, with heavy tails": partial(unchanging, lambda: RNG.standard_t(3, N_TIMES)),
    "AR(0.5)": partial(unchanging, lambda: lfilter([1], [1, -0.5], RNG.normal(size=N_TIMES))),
}


def panel_of(common: np.ndarray) -> np.ndarray:
    values = np.outer(RNG.uniform(0.5, 1.5, N_CURVES), common) + RNG.normal(size=(N_CURVES, 1))
    return values + NOISE * RNG.normal(size=values.shape)


def by_ruptures(values: np.ndarray, penalty: float, rank: int = 1) -> np.ndarray:
    """Exact least squares (PELT) on the leading principal components."""
    centred = values.T - values.mean(axis=1)
    points = centred @ np.linalg.svd(centred, full_matrices=False).Vh[:rank].T
    deviations = 1.4826 * np.median(np.abs(np.diff(points, axis=0)), axis=0) / np.sqrt(2)
    charge = penalty * np.log(len(points)) * np.square(deviations).sum()
    return np.array(ruptures.KernelCPD("linear", min_size=3).fit(points).predict(pen=charge)[:-1])


def is_right(found: np.ndarray, changes: np.ndarray) -> bool:
    return len(found) == len(changes) and bool((np.abs(found - changes) <= 1).all())


def planted() -> None:
    peers = (f"ruptures, {penalty} ln(m)" for penalty in PENALTIES)
    header(f"right, of {TRIALS}", "biarch", *peers, "changes within biarch's range")
    for name, case in CASES.items():
        right = []
        covered = []
        for _ in range(TRIALS):
            common, changes = case()
            values = panel_of(common)
            table = biarch.regimes(estimator(2, 2).fit(values))[1:]
            found = [table["start"].to_numpy(), *map(partial(by_ruptures, values), PENALTIES)]
            right.append([is_right(each, changes) for each in found])
            covered += [
                ((table["earliest"] <= at) & (at <= table["latest"])).any() for at in changes
            ]
        row(name, *np.sum(right, axis=0), f"{np.mean(covered):.0%}" if covered else "")


def real() -> None:
    folder = reference_folder()
    panels = {
        "bond yields": biarch.datasets.paper_panel(yields_file()),
        "US states' unemployment": folder / "panels/us_state_unemployment.csv",
        "EU inflation": folder / "downloads/eurostat_jsonstat_prc_hicp_manr.json",
        "world inflation": folder / "downloads/worldbank_wdi_inflation.csv",
        "house prices": folder / "panels/house_price_growth.csv",
        "industry returns": biarch.read_panel(folder / "panels/industry_returns.csv", start="1970"),
        "GDP per head": folder / "panels/gdp_per_head.csv",
    }
    header(
        "with no options", "biarch's changes", *(f"ruptures, {each} ln(m)" for each in PENALTIES)
    )
    for name, panel in panels.items():
        analysis = biarch.analyse(panel, n_resamples=0)
        found = analysis.to_dict()
        starts = ", ".join(regime["start"] for regime in found["regimes"][1:])
        values = analysis.result.completed().to_numpy()
        counts = (len(by_ruptures(values, penalty, analysis.result.c - 1)) for penalty in PENALTIES)
        row(name, starts or ("none: a drift" if found["drifts"] else "none"), *counts)


def long() -> None:
    header("100,000 times", "biarch.regimes", "ruptures, 3 ln(m)")
    for name, levels in (("ten steps", np.resize([0, 1, 3], 11)), ("no change", [0])):
        common = pd.Series(levels).sample(100_000, replace=True).sort_index().to_numpy()
        values = panel_of(common)
        model = estimator(2, 2).fit(values)
        ours, table = timed(partial(biarch.regimes, model))
        theirs, changes = timed(partial(by_ruptures, values, 3))
        row(name, f"{len(table) - 1} in {duration(ours)}", f"{len(changes)} in {duration(theirs)}")


def run() -> None:
    warnings.simplefilter("ignore")
    planted()
    real()
    long()
