import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

import biarch
from tests.cli.running import biarch_process
from tests.helpers import fit, hide

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def x():
    return biarch.datasets.planted(24_000, 50, 3, 3, seed=4).values


def spread(client, x, rows=3000):
    pieces = client.scatter(
        [x[first : first + rows] for first in range(0, len(x), rows)], hash=False
    )
    return da.concatenate([da.from_delayed(piece, (rows, x.shape[1]), float) for piece in pieces])


@pytest.mark.parametrize(
    ("size", "gaps", "wide"),
    [((3, 3), 0, False), ((3, 3), 0.2, False), (3, 0.2, False), ((3, 3), 0, True), (3, 0, True)],
)
def test_a_cluster_agrees_with_memory(client, x, size, gaps, wide):
    values = hide(x, gaps)
    values, lazy = (
        (values.T, spread(client, values).T) if wide else (values, spread(client, values))
    )
    weights = np.linspace(0.5, 2, len(values))
    there, here = fit(lazy, size, weights), fit(values, size, weights)
    assert there.rss_ == pytest.approx(here.rss_, rel=1e-3)
    np.testing.assert_allclose(there.transform(lazy), there.alpha_, atol=1e-7)


@pytest.mark.parametrize("wide", [False, True])
def test_transforms_screening_and_completion_leave_the_panel_on_the_cluster(
    client, wide, monkeypatch
):
    values = np.exp(hide(biarch.datasets.planted(48_000, 160, 3, 3, seed=4).values, 0.02))
    values[5, 5] = 1e80
    lazy, fetched, as_array = spread(client, values, 12_000), [], da.Array.__array__
    values, lazy = (values.T, lazy.T) if wide else (values, lazy)
    options = {
        "k": 2,
        "c": 2,
        "transforms": ["spread:1", "diff", "winsorise"] if wide else ["log", "standardise"],
    }

    def counted(array, *args, **keywords):
        fetched.append(array.size)
        return as_array(array, *args, **keywords)

    monkeypatch.setattr(da.Array, "__array__", counted)
    there, here = (biarch.analyse(each, **options).result for each in (lazy, values))
    assert 0 < max(fetched) < values.size / 6
    assert there.rss == pytest.approx(here.rss, rel=2e-3)
    assert there.set_aside.equals(here.set_aside)
    np.testing.assert_allclose(there.observed([0, 5]), here.observed([0, 5]), atol=1e-9)


def test_selection_and_stability_run_on_the_cluster(client, x):
    choice = biarch.select(spread(client, x), k=range(2, 5), c=3)
    assert choice.best == (3, 3)
    with distributed.get_task_stream(client) as stream:
        stable = biarch.stability(choice.result, 6)
    assert stable.curve_recurrence.min() == 1
    assert sum("on_one_thread" in str(task["key"]) for task in stream.data) == 6


def test_a_fit_survives_a_killed_worker(client, x, tmp_path):
    np.save(tmp_path / "x.npy", x)

    def read(first):
        with (tmp_path / "reads").open("a") as log:
            log.write(".")
        if (tmp_path / "reads").stat().st_size > 30 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return np.array(np.load(tmp_path / "x.npy", mmap_mode="r")[first : first + 3000])

    import dask

    blocks = [
        da.from_delayed(dask.delayed(read)(first), (3000, 50), float)
        for first in range(0, len(x), 3000)
    ]
    assert fit(da.concatenate(blocks), (3, 3)).rss_ == pytest.approx(fit(x, (3, 3)).rss_, rel=1e-3)
    assert Path(tmp_path / "killed").exists()


@pytest.mark.parametrize("name", ["x.npy", "x.zarr"])
def test_the_command_line_streams_arrays_through_a_cluster(cluster, x, tmp_path, name):
    if name == "x.npy":
        np.save(tmp_path / name, x)
    else:
        pytest.importorskip("zarr").create_array(tmp_path / name, data=x, chunks=(4000, 50))
    done = biarch_process(
        "fit", tmp_path / name, "-k", 3, "-c", 3, "--json", "--scheduler", cluster.scheduler_address
    )
    assert "2 worker(s)" in done.stderr
    expected = fit(x, (3, 3), faithfulness=0.03)
    assert json.loads(done.stdout)["rss"] == pytest.approx(expected.rss_, rel=1e-3)
