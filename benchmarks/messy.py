"""What gaps and faults cost in accuracy, on real panels. Nothing here is timed."""

import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.impute import KNNImputer

import biarch
from benchmarks.common import estimator, header, reference_folder, row, yields_file

SEEDS = range(100, 110)
Damage = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def complete_part(panel: pd.DataFrame) -> np.ndarray:
    """Drop the emptiest curve or time until no gap is left."""
    while (gaps := panel.isna()).any(axis=None):
        curves, times = gaps.mean(axis=1), gaps.mean()
        panel = (
            panel.drop(index=curves.idxmax())
            if curves.max() > times.max()
            else panel.drop(columns=times.idxmax())
        )
    return panel.to_numpy()


def real_panels() -> dict[str, np.ndarray]:
    folder = reference_folder()
    panels = {
        "bond yields": biarch.datasets.paper_panel(yields_file()).interpolate(axis=1),
        "employment": biarch.datasets.employment(),
    }
    files = {
        "Berkeley growth": "curves/berkeley_growth.csv",
        "Canadian rain": "curves/canadian_precipitation_daily.csv",
        "Canadian temperature": "curves/canadian_temperature_daily.csv",
        "gait, hip": "curves/gait_hip.csv",
        "Tecator": "curves/tecator_absorbance.csv",
        "Adelaide demand": "curves/adelaide_electricity_demand.csv",
        "government debt": "downloads/ecb_portal_annual_debt.csv",
        "TARGET balances": "downloads/ecb_portal_monthly_target.csv",
        "EU inflation": "downloads/eurostat_jsonstat_prc_hicp_manr.json",
        "EU unemployment": "downloads/eurostat_xlsx_time_in_rows_une_rt_m.xlsx",
    }
    panels |= {name: biarch.read_panel(folder / file) for name, file in files.items()}
    history = pd.read_csv(folder / "macro/jst_indicators.csv").set_index(["iso", "year"])
    panels |= {
        f"history: {name}": history[name].unstack() for name in ("growth", "inflation", "ltrate")
    }
    panels["US activity"] = 100 * np.log(biarch.read_panel(folder / "macro/us_activity.csv")).diff(
        12, axis=1
    )
    return {name: complete_part(panel) for name, panel in panels.items()}


def scattered(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random(x.shape) < 0.2, np.nan, x)


def late_starts(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    starts = rng.uniform(0.2, 0.8, len(x)) * x.shape[1] * (rng.permutation(len(x)) < len(x) // 3)
    return np.where(np.arange(x.shape[1]) < starts.astype(int)[:, None], np.nan, x)


def nearest_curves(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return KNNImputer(n_neighbors=4).fit_transform(late_starts(x, rng))


def faults(size: float, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return x + (rng.random(x.shape) < 0.03) * rng.choice([-size, size], x.shape) * x.std()


def excess(x: np.ndarray, size: int, damage: Damage, **options: object) -> float:
    """The median RSS on the true panel, over that of a fit to it."""
    best, found = (
        min(estimator(size, size, random_state=seed, effort=4).fit(x).rss_ for seed in range(3)),
        [],
    )
    for seed in SEEDS:
        model = estimator(size, size, **options).fit(damage(x, np.random.default_rng(seed)))
        found.append(((model.inverse_transform(model.alpha_) - x) ** 2).sum() / best - 1)
    return float(np.median(found))


def run() -> None:
    warnings.simplefilter("ignore")
    header(
        "panel",
        "20% hidden, (3,3)",
        "(4,4)",
        "late starts",
        "the same, from 4 nearest curves",
        "3% faults of 15 deviations, `robust`",
        "of 5",
        "real cells that `robust` sets aside",
    )
    for name, x in real_panels().items():
        figures = [
            excess(x, 3, scattered),
            excess(x, 4, scattered),
            excess(x, 3, late_starts),
            excess(x, 3, nearest_curves),
        ]
        figures += [excess(x, 3, partial(faults, size), robust=True) for size in (15, 5)]
        n_lost = len(estimator(3, 3, robust=True).fit(x).result_.set_aside)
        row(f"{name}, {len(x):,} x {x.shape[1]}", *(f"{each:z.1%}" for each in figures), n_lost)
