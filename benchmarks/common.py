"""Timing, tables and the reference problems."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import biarch


class Problem(NamedTuple):
    name: str
    values: np.ndarray
    k: int
    c: int  # 0 for plain archetype analysis
    best_rss: float

    def __str__(self) -> str:
        size = f"{self.k},{self.c}" if self.c else f"{self.k}"
        return f"{self.name} {self.values.shape[0]:,} x {self.values.shape[1]}, ({size})"


def estimator(k: int, c: int, **options: Any) -> Any:
    return (
        biarch.BiarchetypeAnalysis((k, c), **options)
        if c
        else biarch.ArchetypeAnalysis(k, **options)
    )


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The median of several runs."""
    return float(np.median([timed(work)[0] for _ in range(repeats)]))


def run_command(arguments: list[Any], folder: Path) -> None:
    subprocess.run(
        [sys.executable, "-m", "biarch", *arguments], cwd=folder, check=True, capture_output=True
    )


def duration(elapsed: float) -> str:
    return f"{elapsed * 1e3:.3g} ms" if elapsed < 0.9995 else f"{elapsed:.3g} s"


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def reference_folder() -> Path:
    if "BIARCH_REFERENCE_DATA" not in os.environ:
        raise SystemExit(
            "Set BIARCH_REFERENCE_DATA to the folder with best_known.csv, curves/ and yields/."
        )
    return Path(os.environ["BIARCH_REFERENCE_DATA"])


def yields_file() -> Path:
    return reference_folder() / "yields" / "estat_irt_lt_mcby_m.tsv"


def reference_problems() -> Iterator[Problem]:
    """The lines of best_known.csv, as plain matrices."""
    for line in pd.read_csv(reference_folder() / "best_known.csv").fillna(0).itertuples():
        if line.problem == "yields":
            panel = biarch.datasets.paper_panel(yields_file()).interpolate(axis=1)
        else:
            panel = pd.read_csv(reference_folder() / "curves" / f"{line.problem}.csv", index_col=0)
        yield Problem(
            line.problem.split("_")[0],
            np.ascontiguousarray(panel, float),
            line.k,
            int(line.c),
            line.rss,
        )
