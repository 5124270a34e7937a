"""Writing files: all at once or not at all, and never over a file that is not ours."""

import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from biarch.errors import InputError

RECORD, LOCK = ".biarch-files.json", ".biarch.lock"
_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


def check_folder(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse a folder in which writing these names would destroy an input, or a file that biarch did not write."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"Cannot write to {folder}: it is a file. Choose another folder.")
    for source in filter(Path.is_dir, inputs):
        if folder.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"The output folder {folder} lies inside the input {source}. Choose another folder."
            )
    record = _record(folder)
    for target in (folder / name for name in names):
        if _is_input(target, inputs):
            raise InputError(f"Writing {target} would overwrite an input. Choose another folder.")
        if os.path.lexists(target) and not _is_ours(target, record):
            cause = (
                "has changed since biarch wrote it"
                if target.name in record
                else "is not on record as biarch's"
            )
            raise InputError(
                f"{target} {cause}, so it will not be replaced. Move it, or choose another folder."
            )


def write_folder(
    folder: Path, files: Mapping[str, bytes], replaces: Iterable[str], inputs: Collection[Path] = ()
) -> None:
    """Write these files, and remove those of `replaces` that an earlier run wrote. Runs take turns."""
    from filelock import FileLock

    check_folder(folder, [], inputs)
    with _writing_to(folder), FileLock(folder / LOCK):
        check_folder(folder, files, inputs)
        record = _record(folder)
        stale = [name for name in replaces if name not in files and _is_ours(folder / name, record)]
        stale = [name for name in stale if not _is_input(folder / name, inputs)]
        # The record goes first and keeps the old hashes, so that a run that is killed leaves only files that it knows.
        record = {
            name: [_hash(folder / name)] for name in record if _is_ours(folder / name, record)
        }
        record |= {
            name: [*record.get(name, []), hashlib.sha256(content).hexdigest()]
            for name, content in files.items()
        }
        write_files(folder, {RECORD: json.dumps(record, indent=1).encode(), **files}, stale)


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Put these files in the folder and remove the `outdated` ones. On any failure it is left as it was."""
    with (
        _writing_to(folder),
        _uninterrupted(),
        TemporaryDirectory(prefix=".biarch-", dir=folder) as scratch,
    ):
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
            if (folder / name).exists():
                shutil.copymode(folder / name, new / name)
        _swap_in(folder, new, old, list(files), list(outdated))


def _swap_in(folder: Path, new: Path, old: Path, names: list[str], outdated: list[str]) -> None:
    """Each name is at all times either the old file or the new one."""
    for name in [*names, *outdated][:-1]:  # nothing can fail after the last
        if (folder / name).exists():
            shutil.copy2(folder / name, old / name)
    done = []
    try:
        for name in names:
            (new / name).replace(folder / name)
            done.append(name)
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
            done.append(name)
    except BaseException:
        for name in done:
            if (old / name).exists():
                (old / name).replace(folder / name)
            else:
                (folder / name).unlink(missing_ok=True)
        raise


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back a signal that would end the process. Only the main thread can."""
    held: list[int] = []
    numbers = _ENDING_SIGNALS if threading.current_thread() is threading.main_thread() else []
    handlers = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in numbers
        if signal.getsignal(number) is not None
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held:
            signal.raise_signal(caught)


def _record(folder: Path) -> dict[str, list[str]]:
    """The hashes of the files that biarch wrote here, by name."""
    try:
        return {
            name: list(hashes)
            for name, hashes in json.loads((folder / RECORD).read_bytes()).items()
        }
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _is_ours(path: Path, record: Mapping[str, list[str]]) -> bool:
    return (
        path.name in record
        and path.is_file()
        and not path.is_symlink()
        and _hash(path) in record[path.name]
    )


def _is_input(path: Path, inputs: Collection[Path]) -> bool:
    return path.exists() and any(source.exists() and path.samefile(source) for source in inputs)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
