"""Large panels in passes, and a Dask cluster whose workers cannot hold the data."""

import pickle
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import biarch
from benchmarks.common import duration, estimator, header, row, seconds, timed
from biarch.io.sources.array_files import open_array
from biarch.parallel import blocks

WORKER_MEGABYTES = 800


def panel(n: int, noise: float = 0.1) -> np.ndarray:
    return biarch.datasets.planted(n, 365, 5, 5, noise, None).values


def best_known(values: np.ndarray) -> float:
    """The better of a long default search, and one without sampling, calibration or legs.

    That one searches all of 6,000 plain rows, and then descends on the whole panel.
    """
    table = pd.DataFrame(values, copy=False).rename(index="c{}".format)
    start = estimator(5, 5, random_state=98, effort=8).fit(table.sample(6000, random_state=0))
    searches = estimator(5, 5, init=start, effort=4), estimator(5, 5, random_state=99, effort=6)
    return min(search.fit(table).rss_ for search in searches)


def minima() -> None:
    import dask.array as da

    forms = {
        "tall": np.asarray,
        "wide": np.transpose,
        "on Dask": partial(da.from_array, chunks=(25_000, -1), name=False),
    }
    header(
        "(5,5): 10 seeds over the best known",
        *(f"{form}: median, worst" for form in forms),
        "tall, in passes",
    )
    entropy = np.random.SeedSequence().entropy
    print(
        f"Panels from the seed {entropy}.", file=sys.stderr
    )  # so that a bad one can be made again
    rng, times = np.random.default_rng(entropy), np.linspace(0, 1, 365)
    bumps = np.exp(-(((times - rng.random((12, 1))) / rng.uniform(0.03, 0.2, (12, 1))) ** 2))
    seasons = np.array(
        [0.6 * wave(2 * np.pi * h * times) / h for h in range(1, 5) for wave in (np.sin, np.cos)]
    )
    panels = {
        "planted": lambda: biarch.datasets.planted(100_000, 365, 5, 5, 0.1, rng).values,
        "random walks": lambda: rng.standard_normal((100_000, 365)).cumsum(axis=1),
        "skewed mixtures of 12 bumps": lambda: (
            rng.gamma(1, 1, (100_000, 12)) @ bumps + 0.2 * rng.standard_normal((100_000, 365))
        ),
        "a step at a random time, with noise": lambda: (
            rng.standard_normal((100_000, 1))
            + rng.laplace(size=(100_000, 1)) * (times > rng.random((100_000, 1)))
            + 0.3 * rng.standard_normal((100_000, 365))
        ),
        "heavy-tailed sizes of a seasonal shape": lambda: (
            rng.lognormal(0, 0.5, (100_000, 1))
            * (
                3
                + rng.standard_normal((100_000, 8)) @ seasons
                + 0.4 * rng.standard_normal((100_000, 365))
            )
        ),
    }
    for name, make in panels.items():
        values, runs = make(), []
        for form, seeds in zip(forms.values(), np.arange(30).reshape(3, 10), strict=True):
            runs.append(
                [
                    timed(partial(estimator(5, 5, random_state=seed).fit, form(values)))
                    for seed in seeds
                ]
            )
        found = np.array([[model.rss_ for _, model in line] for line in runs])
        excess = found / min(best_known(values), found.min()) - 1
        passes = np.mean([elapsed for elapsed, _ in runs[0]]) / one_pass_over(values)
        row(name, *(f"{np.median(line):.2%}, {line.max():.2%}" for line in excess), f"{passes:.0f}")


def one_pass_over(values: np.ndarray) -> float:
    tall = values if values.shape[1] == 365 else values.T
    return seconds(partial(np.matmul, tall, np.ones((365, 8), values.dtype)), 7)


def hard_cases() -> None:
    header("job", "time", "against")
    values, many = panel(100_000), biarch.datasets.planted(100_000, 365, 20, 20, 0.1, None).values
    for name, work in (
        ("`select`", partial(biarch.select, values)),
        ("(20,20)", partial(estimator(20, 20).fit, many)),
    ):
        elapsed = seconds(work)
        row(
            f"{name}, 100,000 x 365",
            duration(elapsed),
            f"{elapsed / one_pass_over(values):.0f} passes",
        )
    values = biarch.datasets.planted(200, 300, 30, 30, 0.1, None).values
    plain, real = (
        seconds(partial(estimator(30, 30, archetypoids=sides).fit, values))
        for sides in (None, "both")
    )
    row(
        "archetypoids, (30,30), 200 x 300",
        duration(real),
        f"{real / plain:.1f} times the plain fit",
    )
    noise = np.random.default_rng().standard_normal((1500, 20_000))
    for name, values in (
        ("planted", biarch.datasets.planted(1500, 20_000, 5, 5, 0.1, None).values),
        ("noise", noise),
    ):
        row(
            f"AA (5), 1,500 x 20,000, {name}",
            duration(timed(partial(estimator(5, 0).fit, values))[0]),
            "",
        )


def report(name: str, table: object, **options: object) -> float:
    values = np.asarray(table)
    one_pass = one_pass_over(values)
    model = estimator(5, 5, **options)
    elapsed = seconds(partial(model.fit, table))
    tracemalloc.start()
    model.fit(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    placing = seconds(partial(model.transform, table)) / one_pass
    memory = f"{peak / 1e6:.0f} MB, {peak / values.nbytes:.0%}"
    row(
        name,
        duration(one_pass),
        duration(elapsed),
        f"{elapsed / one_pass:.0f}",
        memory,
        f"{placing:.1f}",
    )
    return elapsed


def in_memory() -> None:
    header("planted, (5,5)", "one pass", "fit", "in passes", "peak beyond X", "transform, passes")
    values = panel(100_000)
    report("100,000 x 365", values)
    report("the same, one thread", values, n_jobs=1)
    report("the same, as a DataFrame", pd.DataFrame(values))
    report("the same, float32", values.astype(np.float32))
    report("its transpose", np.ascontiguousarray(values.T))
    for noise in (0.01, 1):
        values = panel(100_000, noise)
        report(f"100,000 x 365, {noise:.0%} noise", values)
    report("1,000,000 x 365", panel(1_000_000))


def on_dask() -> None:
    from distributed import Client

    values, sizes, reduce = panel(1_000_000), [], blocks.Rows.reduce

    def weighed(rows: blocks.Rows, function: blocks.ChunkFunction) -> blocks.Tally:
        tally = reduce(rows, function)
        if tally.leaders and tally.sums:  # a step of the descent
            sizes.append(
                (len(pickle.dumps(function)), len(pickle.dumps(tally)), rows.values.numblocks[0])
            )
        return tally

    here = estimator(5, 5).fit(values).rss_
    limit = f"{WORKER_MEGABYTES} MB"
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "x.npy"), values)
        del values
        with Client(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address=None,
        ) as client:
            workers, lazy = set(client.nthreads()), open_array(path, on_dask=True)
            with patch.object(blocks.Rows, "reduce", weighed):
                elapsed, model = timed(partial(estimator(5, 5).fit, lazy))
            restarts = len(workers - set(client.nthreads()))
    sent, received, count = max(sizes)
    header(
        "data",
        "workers",
        "restarts",
        "fit",
        "RSS over in-memory",
        "steps",
        "sent per worker and step",
        "summary per block",
    )
    about = (
        f"{lazy.nbytes / 1e9:.1f} GB .npy, {count} blocks",
        f"2 x {limit}",
        restarts,
        duration(elapsed),
    )
    row(
        *about,
        f"{model.rss_ / here - 1:+.3%}",
        len(sizes),
        f"{sent / 1e3:.0f} kB",
        f"{received / 1e3:.0f} kB",
    )


def run() -> None:
    in_memory()
    minima()
    hard_cases()
    on_dask()
