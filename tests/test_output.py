import csv
from pathlib import Path

import pandas as pd
import pytest

from biarch import InputError
from biarch.output import write_files
from biarch.workflow.spreadsheet import csv_bytes


def test_labels_stay_text_and_numbers_stay_numbers():
    labels = ["=1+1", "@x", "-a", " +b", "-18", "Türkiye", '日本, "q"', "<script>"]
    table = pd.DataFrame({"=c": [-0.1] * 8, "name": labels}, labels)
    head, *rows = csv.reader(csv_bytes(table, "curve").decode("utf-8-sig").splitlines())
    assert head == ["curve", "'=c", "name"]
    assert rows == [[text, "-0.1", text] for text in ["'" + label for label in labels[:4]] + labels[4:]]


@pytest.mark.parametrize("failing", range(5))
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
