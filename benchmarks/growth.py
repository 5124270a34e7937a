"""Every feature of the library at two sizes, ten times apart.

Time and memory should grow no faster than the panel.
"""

import tempfile
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import biarch
from benchmarks.common import header, row, timed
from benchmarks.features import library_jobs

SHORT, LONG = 365, (30_000, 300_000)


def costs(n: int, m: int) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each job's time, and its peak memory as a share of the panel."""
    with tempfile.TemporaryDirectory() as folder:
        for name, work in library_jobs(n, m, Path(folder)).items():
            tracemalloc.start()
            elapsed = timed(work)[0]
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield name, (elapsed, peak / (8 * n * m))


def run() -> None:
    warnings.simplefilter("ignore", biarch.FitWarning)
    dict(costs(40, 240))  # so that imports are not counted
    tall, wide = [dict(costs(n, SHORT)) for n in LONG], [dict(costs(SHORT, m)) for m in LONG]
    titles = "time", "memory", "peak over X"
    header(
        "from 30,000 to 300,000",
        *(f"{shape}: {title}" for shape in ("tall", "wide") for title in titles),
    )
    for name in tall[0]:
        cells = []
        for small, large in (tall, wide):
            (time, memory), (more_time, more_memory) = small[name], large[name]
            cells += [
                f"{more_time / time:.1f}",
                f"{10 * more_memory / memory:.1f}",
                f"{more_memory:.0%}",
            ]
        row(name, *cells)
