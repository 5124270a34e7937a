"""How often the search finds the best minimum. Nothing here is timed."""

import numpy as np

import biarch
from benchmarks.common import estimator, header, reference_folder, reference_problems, row

SEEDS = range(20, 30)
SIZES = [(2, 2), (3, 3), (4, 4), (4, 3), (6, 6), (4, 0), (7, 0)]


def limit(k: int, c: int) -> float:
    return 1.001 if max(k, c) <= 4 else 1.01


def other_panels() -> dict[str, np.ndarray]:
    folder = reference_folder()
    files = ["curves/gait_hip.csv", "curves/gait_knee.csv", "curves/berkeley_growth.csv"]
    files += [
        f"downloads/{name}"
        for name in ("ecb_portal_monthly_target.csv", "ecb_portal_annual_debt.csv")
    ]
    files += [
        "downloads/eurostat_jsonstat_prc_hicp_manr.json",
        "downloads/eurostat_xlsx_time_in_rows_une_rt_m.xlsx",
    ]
    files += ["downloads/worldbank_wdi_inflation.csv", "curves/cd4.csv"]
    walks = np.random.default_rng().standard_normal((1500, 60)).cumsum(axis=1)
    return {name.split("/")[1]: biarch.read_panel(folder / name) for name in files} | {
        "1,500 random walks": walks
    }


def run() -> None:
    header("reference problem", "seeds of 20 within the margin", "worst excess")
    for problem in reference_problems():
        found = [
            estimator(problem.k, problem.c, random_state=seed).fit(problem.values).rss_
            for seed in range(20, 40)
        ]
        ratios = np.array(found) / problem.best_rss
        row(
            problem,
            (ratios <= limit(problem.k, problem.c)).sum(),
            f"{max(ratios.max() - 1, 0):.2%}",
        )
    header(
        "other panel: seeds of 10 within the margin",
        *(f"({k},{c})".replace(",0", "") for k, c in SIZES),
        "worst excess",
    )
    for name, panel in other_panels().items():
        found = np.array(
            [
                [estimator(*size, random_state=seed).fit(panel).rss_ for seed in range(30)]
                for size in SIZES
            ]
        )
        ratios = found[:, SEEDS] / found.min(axis=1, keepdims=True)
        row(
            name,
            *((line <= limit(*size)).sum() for line, size in zip(ratios, SIZES, strict=True)),
            f"{ratios.max() - 1:.1%}",
        )
