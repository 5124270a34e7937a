"""Every feature, through the library and the command line.

It runs on small, tall and wide panels from fresh seeds.
"""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import biarch
from benchmarks.common import duration, estimator, header, row, run_command, seconds, timed
from biarch.panel.labelled import as_panel
from biarch.parallel.threads import using_threads
from biarch.prepare.asinh_scale import share_of_the_few
from biarch.prepare.screening import screened

SHAPES = {"small": (40, 240), "tall": (100_000, 365), "wide": (365, 100_000)}
SIZE = 5


def measured(work: Callable[[], Any]) -> float:
    """One run if it is long, and otherwise the median of several."""
    first = timed(work)[0]
    return first if first > 2 else seconds(work, 3 if first > 0.3 else 7)


def sparse_table(values: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Eight points of each curve, each at a time of its own."""
    curve = np.repeat(np.arange(len(values)), 8)
    time = rng.uniform(0, values.shape[1] - 1, len(curve))
    return pd.DataFrame(
        {"curve": curve, "time": time, "value": values[curve, time.round().astype(int)]}
    )


def screening(values: np.ndarray) -> None:
    """What `analyse` adds to the fit of an ordinary panel."""
    weights = np.ones(len(values))
    with using_threads(None):
        any_far_out = screened(as_panel(values), weights).any_far_out
        share_of_the_few(values, weights, any_far_out)


def library_jobs(n: int, m: int, folder: Path) -> dict[str, Callable[[], Any]]:
    rng = np.random.default_rng()
    values = biarch.datasets.planted(n, m, SIZE, SIZE, 0.1, None).values
    one_gap, gappy = values.copy(), np.where(rng.random(values.shape) < 0.2, np.nan, values)
    one_gap[7, 7] = np.nan

    def fitting(
        table: Any, k: int = SIZE, c: int = SIZE, weights: Any = None, **options: Any
    ) -> Callable[[], Any]:
        return partial(
            estimator(k, c, random_state=None, **options).fit, table, sample_weight=weights
        )

    model = fitting(values)()
    result, older = model.result_, biarch.analyse(values[:, :-1], SIZE, SIZE).result
    three = {
        name: values + 0.1 * values.std() * rng.standard_normal(values.shape) for name in "xyz"
    }
    return {
        "biAA": fitting(values),
        "biAA, 1% noise": fitting(biarch.datasets.planted(n, m, SIZE, SIZE, 0.01, None).values),
        "biAA, 100% noise": fitting(biarch.datasets.planted(n, m, SIZE, SIZE, 1, None).values),
        "biAA (10,10)": fitting(biarch.datasets.planted(n, m, 10, 10, 0.1, None).values, 10, 10),
        "biAA (20,20)": fitting(biarch.datasets.planted(n, m, 20, 20, 0.1, None).values, 20, 20),
        "one gap": fitting(one_gap),
        "20% gaps": fitting(gappy),
        "screening alone": partial(screening, values),
        "`analyse`, 3% codes": partial(
            biarch.analyse, np.where(rng.random(values.shape) < 0.03, -9999, values), SIZE, SIZE
        ),
        "`analyse`, a table in mixed units": partial(
            biarch.analyse, values * np.geomspace(1, 1e4, m), SIZE, SIZE, grid="none"
        ),
        "robust": fitting(values, robust=True),
        "robust, 3% faults": fitting(
            values + 15 * values.std() * (rng.random(values.shape) < 0.03), robust=True
        ),
        "uneven grid": fitting(values, grid=rng.uniform(0.5, 1.5, m).cumsum()),
        "weights": fitting(values, weights=rng.uniform(0.5, 1.5, n)),
        "diff, then standardise": fitting(values, transforms=["diff", "standardise"]),
        "winsorise": fitting(values, transforms=["winsorise"]),
        "smoothing": fitting(values, smoothing="bspline"),
        "archetypoids": fitting(values, archetypoids="both"),
        "sparse, 8 points a curve": fitting(sparse_table(values, rng)),
        "three indicators": fitting(three),
        "AA": fitting(values, c=0),
        "AA, one gap": fitting(one_gap, c=0),
        "AA, 20% gaps": fitting(gappy, c=0),
        "AA (20)": fitting(values, 20, 0),
        "transform": partial(model.transform, values),
        "select, 6 x 6": partial(biarch.select, values),
        "validate, with baselines": lambda: biarch.validate(result).baselines,
        "unusual": lambda: biarch.unusual(replace(result)),  # a copy has yet to work it out
        "score_samples": partial(model.score_samples, values),
        "episodes": partial(biarch.episodes, result),
        "trajectories, the movers": lambda: biarch.trajectories(result).moved,
        "update": partial(biarch.update, older, values),
        "compare": partial(biarch.compare, older, result),
        "groups": partial(biarch.groups, result, rng.integers(6, size=n)),
        "stability, 200 resamples": partial(biarch.stability, result),
        "figures and report": partial(biarch.render_report, result),
        "save the model": partial(biarch.save_model, result, folder / "model.biarch"),
        "load the model": partial(biarch.load_model, folder / "model.biarch"),
    }


def command_jobs(n: int, m: int, folder: Path) -> dict[str, Callable[[], Any]]:
    rng = np.random.default_rng()
    values = biarch.datasets.planted(n, m, SIZE, SIZE, 0.1, None).values
    np.save(folder / "x.npy", values)
    np.save(folder / "gaps.npy", np.where(rng.random(values.shape) < 0.2, np.nan, values))
    sparse_table(values, rng).to_csv(folder / "sparse.csv", index=False)
    times = pd.date_range("2000-01-01", periods=m, freq="h")
    panel = pd.DataFrame(values.round(3), [f"c{i}" for i in range(n)], times)
    (panel if n >= m else panel.T).to_csv(folder / "x.csv", index_label="id" if n >= m else "time")
    np.save(
        folder / "three.npy",
        values[..., None] + 0.1 * values.std() * rng.standard_normal((n, m, 3)),
    )
    pd.Series(rng.integers(6, size=n), name="kind").to_csv(folder / "groups.csv", index_label="id")
    half_hours = pd.date_range("2000-01-01", periods=48 * min(max(n, m), 20_000), freq="30min")
    days = biarch.datasets.planted(len(half_hours) // 48, 48, SIZE, SIZE, 0.1, None).values
    pd.Series(days.ravel().round(3), half_hours, name="load").to_csv(
        folder / "series.csv", index_label="time"
    )
    size = f"-k {SIZE} -c {SIZE}"
    commands = [
        f"fit x.npy {size} --json",
        f"fit x.csv {size} --json",
        f"fit x.npy -k {SIZE} -c 0 --json",
        f"fit gaps.npy {size} --json",
        f"fit sparse.csv {size} --json",
        f"fit x.npy {size} --json --smooth bspline",
        f"fit x.npy {size} --json --archetypoids both",
        f"fit x.npy {size} --json --robust",
        f"fit x.npy {size} --json --transform diff",
        f"fit x.npy {size} --json --scale columns",
        f"fit series.csv {size} --json --fold day",
        f"fit series.csv {size} --json --frequency D --fold week",
        f"fit three.npy {size} --json",
        f"fit x.npy {size} --json --window 12",
        f"fit x.npy {size} --json --groups groups.csv",
        "fit x.npy --json",
        f"fit x.csv {size} --out out",
        "apply out x.csv",
        "update out x.csv --json",
    ]
    return {
        f"`biarch {command}`": partial(run_command, command.split(), folder) for command in commands
    }


def run() -> None:
    warnings.simplefilter("ignore", biarch.FitWarning)
    for jobs in (library_jobs, command_jobs):
        times: dict[str, list[str]] = {}
        for n, m in SHAPES.values():
            with tempfile.TemporaryDirectory() as folder:
                for name, work in jobs(n, m, Path(folder)).items():
                    elapsed = measured(work) if jobs is library_jobs else timed(work)[0]
                    times.setdefault(name, []).append(duration(elapsed))
        header(
            "(5,5) and 10% noise, unless stated",
            *(f"{name}, {n:,} x {m:,}" for name, (n, m) in SHAPES.items()),
        )
        for name, cells in times.items():
            row(name, *cells)
