"""Biarchetypes beside other methods: prediction, dating recessions, and the paper's cross-check."""

import warnings
from collections.abc import Callable
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pywt
from scipy.spatial import ConvexHull
from scipy.spatial.distance import pdist, squareform
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

import biarch
from benchmarks.common import estimator, header, reference_folder, row, yields_file
from benchmarks.messy import real_panels

# Peak and trough months, as dated by the National Bureau of Economic Research.
TURNS = [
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
RECESSIONS = [set(pd.period_range(*ends, freq="M")) for ends in TURNS]
GRACE = 6  # months after a trough in which a call is late, and not false
Months = set[pd.Period]


def prediction() -> None:
    header(
        "held-out share at (3,3)",
        "biarchetypes",
        "row and column means",
        "principal components",
        "k-means",
        "hard biclustering",
        "in sample",
    )
    for name, x in real_panels().items():
        check = biarch.validate(estimator(3, 3).fit(x))
        shares = check.baselines["held_out"]
        row(
            name,
            *(f"**{share:.0%}**" if share == shares.max() else f"{share:z.0%}" for share in shares),
            f"{check.explained:.0%}",
        )


def by_episodes(levels: pd.DataFrame, size: int) -> Months:
    lows = biarch.episodes(
        estimator(size, size, transforms=["log", "diff:3", "standardise"]).fit(levels)
    ).query("kind == 'low'")
    return {month for line in lows.itertuples() for month in pd.period_range(line.start, line.end)}


def by_markov_switching(levels: pd.DataFrame, own_variance: bool) -> Months:
    """Two states of the first principal component of the same data, the best of three starts."""
    changes = np.log(levels).diff(3, axis=1).iloc[:, 3:].T
    scaled = ((changes - changes.mean()) / changes.std()).fillna(0).to_numpy()
    first = np.linalg.svd(scaled, full_matrices=False)[0][:, 0] * np.sqrt(len(scaled))
    first *= np.sign(first @ scaled.mean(axis=1))
    model = MarkovRegression(first, 2, switching_variance=own_variance)
    starts = [None, *([0.9, 0.02, low, 0.2, *[0.5] * (1 + own_variance)] for low in (-1, -2))]
    fit = max(
        (model.fit(start) for start in starts), key=lambda fit: np.nan_to_num(fit.llf, nan=-np.inf)
    )
    return set(
        changes.index[fit.smoothed_marginal_probabilities[:, fit.params[2:4].argmin()] > 0.5]
    )


def runs(months: Months) -> list[Months]:
    numbered = enumerate(sorted(months))
    return [
        {month for _, month in run}
        for _, run in groupby(numbered, lambda item: item[1].ordinal - item[0])
    ]


def dating(name: str, method: Callable[[pd.DataFrame], Months], levels: pd.DataFrame) -> None:
    vintages = {
        end: method(levels.loc[:, :end]) for end in levels.columns[levels.columns >= "1990-01"]
    }
    final, live = (
        vintages[levels.columns[-1]],
        {end for end, called in vintages.items() if end in called},
    )
    excused = [
        recession | {max(recession) + late for late in range(GRACE + 1)} for recession in RECESSIONS
    ]
    delays = [(min(live & span) - min(span)).n if live & span else "missed" for span in excused[5:]]
    false_alarms = sum(not any(run & span for span in excused) for run in runs(live))
    calls = list(vintages.values())
    vanished = sum(not run & now for before, now in pairwise(calls) for run in runs(before))
    erased = sum(
        not run & vintages[pd.Period("2020-12")] for run in runs(vintages[pd.Period("2019-12")])
    )
    found = sum(bool(final & recession) for recession in RECESSIONS)
    row(
        name,
        found,
        len(final.difference(*RECESSIONS)),
        ", ".join(map(str, delays)),
        false_alarms,
        vanished,
        erased,
    )


def recessions() -> None:
    levels = biarch.read_panel(reference_folder() / "macro" / "us_activity.csv")
    header(
        "US activity",
        "recessions of 9",
        "months outside them",
        "delay in 1990, 2001, 2007, 2020",
        "false alarms",
        "calls that vanish",
        "erased by 2020",
    )
    for size in (2, 3):
        dating(
            f"episodes at ({size},{size})",
            lambda panel, size=size: by_episodes(panel, size),
            levels,
        )
    for name, own in (
        ("Markov switching in the mean", False),
        ("in the mean and the variance", True),
    ):
        dating(name, lambda panel, own=own: by_markov_switching(panel, own), levels)


def wavelet_map() -> None:
    """Classical scaling in two dimensions. The corners of the hull are the map's extremes."""
    panel = biarch.datasets.paper_panel(yields_file()).interpolate(axis=1)
    approximation, *details = pywt.wavedec(panel.to_numpy(), "sym4", level=5)
    energies = np.column_stack(
        [np.sqrt((part**2).sum(axis=1)) for part in (approximation, *details)]
    )
    header("dissimilarity", "shown by the map", "corners, furthest from the centre first")
    for name, points in {
        "all coefficients": np.hstack([approximation, *details]),
        "detail coefficients": np.hstack(details),
        "energy at each scale": energies,
    }.items():
        centring = np.eye(len(points)) - 1 / len(points)
        spreads, axes = np.linalg.eigh(-centring @ squareform(pdist(points)) ** 2 @ centring / 2)
        places = axes[:, -2:] * np.sqrt(spreads[-2:])
        corners = sorted(ConvexHull(places).vertices, key=lambda corner: -np.hypot(*places[corner]))
        row(name, f"{spreads[-2:].sum() / spreads.sum():.0%}", ", ".join(panel.index[corners]))


def run() -> None:
    warnings.simplefilter("ignore")
    prediction()
    wavelet_map()
    recessions()
