"""Whole processes, from the shell's point of view."""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import duration, header, row, run_command, seconds, timed, yields_file


def run() -> None:
    header("process", "time")
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, NUMBA_CACHE_DIR=folder):
        command = partial(run_command, folder=Path(folder))
        row("`biarch --help`", duration(seconds(partial(command, ["--help"]))))
        row(
            "`biarch demo --json`, the first run, which compiles",
            duration(timed(partial(command, ["demo", "--json"]))[0]),
        )
        row("`biarch demo --json`", duration(seconds(partial(command, ["demo", "--json"]))))
        paper = partial(command, ["paper", "--source", yields_file().resolve()])
        row("`biarch paper`, with 200 resamples and the report", duration(seconds(paper, 5)))
