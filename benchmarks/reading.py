"""`read_panel` against `pandas.read_csv`, on a wide and a long CSV file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import duration, header, row, seconds
from biarch.io.reading import read_panel

DAYS = pd.date_range("2020-01-01", periods=1000).strftime("%Y-%m-%d")
CURVES_PER_BLOCK = 100
GAP_SHARE = 0.02


def write_panel(path: Path, megabytes: float, long: bool) -> None:
    """Random walks with a few gaps, added until the file has the size asked for."""
    rng = np.random.default_rng(0)
    curves = 0
    with path.open("w", newline="") as file:
        while file.tell() < megabytes * 1e6:
            values = rng.normal(size=(CURVES_PER_BLOCK, len(DAYS))).cumsum(axis=1).round(4)
            values[rng.random(values.shape) < GAP_SHARE] = np.nan
            names = pd.Index([f"c{curves + row}" for row in range(CURVES_PER_BLOCK)], name="curve")
            block = pd.DataFrame(values, names, DAYS)
            if long:
                block = block.melt(var_name="date", ignore_index=False)
            block.to_csv(file, header=curves == 0)
            curves += CURVES_PER_BLOCK


def run(megabytes: float = 200) -> None:
    header("file", "panel", "read_panel", f"read_csv, pandas {pd.__version__}", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "panel.csv"
        for layout in ("wide", "long"):
            write_panel(path, megabytes, long=layout == "long")
            curves, times = read_panel(path).shape
            ours, theirs = (
                seconds(partial(read_panel, path), 5),
                seconds(partial(pd.read_csv, path), 5),
            )
            about = f"{layout}, {path.stat().st_size / 1e6:.0f} MB", f"{curves:,} x {times:,}"
            row(*about, duration(ours), duration(theirs), f"{ours / theirs:.2f}")
