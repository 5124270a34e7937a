"""Writing files, all at once or not at all."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from biarch.errors import InputError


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
