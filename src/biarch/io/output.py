"""Writing results: tables that stay text in a spreadsheet, and folders that change all at once or not at all."""

import os
from collections.abc import Collection, Iterable, Mapping
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from biarch.curves.times import format_times
from biarch.errors import InputError

_FORMULA_START = r"^(\s*[-=+@]|[\t\r])"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"


def csv_bytes(table: pd.DataFrame, label: str) -> bytes:
    """The table, with its index under `label`. The byte order mark tells Excel that it is UTF-8."""
    columns = [_inert(format_times(table.index))]
    for _, column in table.items():
        numeric = column.dtype.kind in "fiu"
        columns.append(pa.array(column) if numeric else _inert(format_times(pd.Index(column))))
    out = BytesIO()
    out.write("\ufeff".encode())
    csv.write_csv(pa.table(columns, names=_inert([label, *format_times(table.columns)]).to_pylist()), out)
    return out.getvalue()


def _inert(texts: list[str]) -> pa.Array:
    """A leading apostrophe keeps a spreadsheet from running a label as a formula."""
    array = pa.array(texts, pa.string())
    risky = pc.and_not(pc.match_substring_regex(array, _FORMULA_START), pc.match_substring_regex(array, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", array, ""), array)


def protect_inputs(folder: Path, names: Iterable[str], inputs: Collection[Path]) -> None:
    """Refuse a folder in which one of these names is an input, or that lies inside an input."""
    for source in filter(Path.exists, inputs):
        if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
            raise InputError(f"The output folder {folder} lies inside the input {source}. Choose another --out.")
        for target in (folder / name for name in names):
            if target.exists() and target.samefile(source):
                raise InputError(f"Writing {target} would overwrite an input. Choose another --out.")


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Put these files in the folder and remove the `outdated` ones. On any failure it is left as it was."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".biarch-", dir=folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            for name, content in files.items():
                if (folder / name).is_dir():
                    raise InputError(f"Cannot write {folder / name}: it is a folder.")
                with (new / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
            _swap_in(folder, new, old, list(files), [name for name in outdated if (folder / name).is_file()])
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None


def _swap_in(folder: Path, new: Path, old: Path, names: list[str], outdated: list[str]) -> None:
    if len(names) == 1 and not outdated:  # one rename is atomic by itself
        (new / names[0]).replace(folder / names[0])
        return
    moves = [(folder / name, old / name) for name in [*names, *outdated] if (folder / name).exists()]
    moves += [(new / name, folder / name) for name in names]
    done = 0
    try:
        for source, target in moves:
            source.replace(target)
            done += 1
    except BaseException:
        for source, target in reversed(moves[: done + 1]):
            if not source.exists():
                target.replace(source)
        raise
