"""What only a process of its own can show."""

import os
import signal
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

import biarch.solver.kernels
from tests.cli.running import biarch_process
from tests.helpers import fit, walks


def test_help_loads_no_heavy_library():
    imports = biarch_process("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numba", "matplotlib", "dask", "pandas", "sklearn"}


def test_one_seed_gives_one_answer_and_later_processes_compile_nothing(tmp_path):
    np.save(tmp_path / "x.npy", walks(900, 40))
    runs = [
        biarch_process("fit", tmp_path / "x.npy", "-k", 4, "-c", 3, "--json", "--jobs", jobs)
        for jobs in (1, 3)
    ]
    assert runs[0].stdout == runs[1].stdout
    assert repr(fit(walks(900, 40), (4, 3), faithfulness=0.03).rss_) in runs[0].stdout
    assert "Compiling" not in runs[0].stderr


@pytest.mark.skipif(
    not hasattr(numba.config, "CACHE_LOCATOR_CLASSES"), reason="this numba cannot be denied a cache"
)
def test_without_a_writable_cache_it_compiles_says_so_and_runs():
    # This locator serves only notebooks, so numba finds nowhere to cache a file's kernels.
    done = biarch_process(
        "demo", "--json", env=os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    )
    assert done.stderr.count("Compiling the solver") == 1
    assert repr(fit(biarch.datasets.employment(), (3, 3), faithfulness=0.03).rss_) in done.stdout


def test_ctrl_c_stops_a_long_fit():
    script = (
        "import biarch, numpy; model = biarch.BiarchetypeAnalysis((30, 30)); "
        "x = numpy.random.default_rng(0).random((4000, 1000)); print(flush=True)\n"
        "while True: model.fit(x)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        time.sleep(2)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=30)[1].splitlines()[-1] == b"KeyboardInterrupt"
        finally:
            process.kill()


def test_a_reader_who_stops_early_costs_no_file(tmp_path):
    command = [sys.executable, "-m", "biarch", "demo", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.stdout.close()
    assert biarch.load_model(tmp_path / "model.biarch").k == 3
    assert (tmp_path / "report.html").exists()
