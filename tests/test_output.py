import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from biarch import InputError
from biarch.output import write_files, write_folder
from biarch.present.spreadsheet import csv_bytes


def test_labels_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "@x", "-a", " +b", "-18", "Türkiye", '日本, "q"', "<script>"]
    table = pd.DataFrame({"=c": [-0.1] * 8, "name": labels}, labels)
    head, *rows = csv.reader(csv_bytes(table.rename_axis("curve")).decode("utf-8-sig").splitlines())
    assert head == ["curve", "'=c", "name"]
    assert rows == [
        [text, "-0.1", text] for text in ["'" + label for label in labels[:4]] + labels[4:]
    ]


@pytest.mark.parametrize("failing", range(3))
def test_a_failure_at_any_move_leaves_the_folder_as_it_was(tmp_path, monkeypatch, failing):
    before = {"a": b"old a", "stale": b"old", "mine": b"notes"}
    write_files(tmp_path, before)
    replace, moves = Path.replace, iter(range(99))

    def flaky(source, target):
        if next(moves) == failing:
            raise PermissionError(13, "in use")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", flaky)
    with pytest.raises(InputError, match="in use"):
        write_files(tmp_path, {"a": b"new", "b": b"new", "c": b"new"}, outdated=["stale"])
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == before


def visible(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")
    }


def test_only_files_on_record_are_replaced_or_removed(tmp_path):
    (tmp_path / "theirs").write_bytes(b"notes")
    write_folder(tmp_path, {"a": b"1", "b": b"1", "c": b"1"}, [])
    (tmp_path / "b").write_bytes(b"edited")
    for name, cause in (("theirs", "not on record"), ("b", "has changed")):
        with pytest.raises(InputError, match=cause):
            write_folder(tmp_path, {"a": b"2", name: b"2"}, [])
    write_folder(tmp_path, {"a": b"3"}, ["b", "c", "theirs"])
    assert visible(tmp_path) == {"a": b"3", "b": b"edited", "theirs": b"notes"}


def test_a_private_file_stays_private(tmp_path):
    write_folder(tmp_path, {"a": b"1", "b": b"1"}, [])
    (tmp_path / "a").chmod(0o600)
    write_folder(tmp_path, {"a": b"2", "b": b"2"}, [])
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_runs_at_once_do_not_mix_their_files(tmp_path):
    def run(mark):
        write_folder(tmp_path, {f"f{number}": mark for number in range(30)}, [])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, [b"a", b"b", b"c", b"d"] * 3))
    assert len(set(visible(tmp_path).values())) == 1


@pytest.mark.parametrize("name", ["SIGTERM", "SIGKILL"])
def test_a_signal_between_renames_loses_no_file(tmp_path, name):
    write_folder(tmp_path, dict.fromkeys("abc", b"old"), [])
    script = f"""
import os, signal, sys, pathlib, biarch.output
replace = pathlib.Path.replace
def interrupted(source, target):
    if target.name == "b":
        os.kill(os.getpid(), signal.{name})
    replace(source, target)
pathlib.Path.replace = interrupted
biarch.output.write_folder(pathlib.Path(sys.argv[1]), dict.fromkeys("abc", b"new"), [])
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode < 0
    assert visible(tmp_path) == {"a": b"new"} | dict.fromkeys(
        "bc", b"new" if name == "SIGTERM" else b"old"
    )
    write_folder(tmp_path, dict.fromkeys("abc", b"next"), [])
    assert set(visible(tmp_path).values()) == {b"next"}
