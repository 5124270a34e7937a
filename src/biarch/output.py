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
from types import FrameType

from biarch.errors import InputError

RECORD = ".biarch-files.json"
LOCK = ".biarch.lock"
# Windows has no SIGHUP.
_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]

# By name, the hashes that a file may have if biarch wrote it.
Record = dict[str, list[str]]


def check_folder(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse to write these names where that would destroy an input, or someone else's file."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"Cannot write to {folder}: it is a file. Choose another folder.")
    for source in inputs:
        if source.is_dir() and folder.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"The output folder {folder} lies inside the input {source}. Choose another folder."
            )
    record = _read_record(folder)
    for name in names:
        _check_target(folder / name, record, inputs)


def _check_target(target: Path, record: Record, inputs: Collection[Path]) -> None:
    if _is_input(target, inputs):
        raise InputError(f"Writing {target} would overwrite an input. Choose another folder.")
    is_taken = os.path.lexists(target)  # even by a broken link
    if not is_taken or _is_ours(target, record):
        return
    if target.name in record:
        cause = "has changed since biarch wrote it"
    else:
        cause = "is not on record as biarch's"
    raise InputError(
        f"{target} {cause}, so it will not be replaced. Move it, or choose another folder."
    )


def write_folder(
    folder: Path, files: Mapping[str, bytes], replaces: Iterable[str], inputs: Collection[Path] = ()
) -> None:
    """Write these files, and remove those of `replaces` that an earlier run wrote."""
    from filelock import FileLock

    # The folder is checked before the lock file is made in it, and the files once it is our turn.
    check_folder(folder, [], inputs)
    with _writing_to(folder), FileLock(folder / LOCK):
        check_folder(folder, files, inputs)
        record = _read_record(folder)
        left_over = [name for name in replaces if name not in files]
        outdated = [name for name in left_over if _is_removable(folder / name, record, inputs)]
        # The record goes first and keeps the old hashes, so that a run that is killed leaves only
        # files that it knows.
        record_text = json.dumps(_record_with(files, folder, record), indent=1)
        write_files(folder, {RECORD: record_text.encode(), **files}, outdated)


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Write these files and remove the `outdated` ones. A failure leaves the folder as it was."""
    with (
        _writing_to(folder),
        _uninterrupted(),
        # Inside the folder, since a rename is atomic only within one file system.
        TemporaryDirectory(prefix=".biarch-", dir=folder) as scratch,
    ):
        new = Path(scratch, "new")
        old = Path(scratch, "old")
        new.mkdir()
        old.mkdir()
        for name, content in files.items():
            _write_draft(new / name, content, target=folder / name)
        _swap_in(folder, new=new, old=old, names=list(files), outdated=list(outdated))


def _write_draft(draft: Path, content: bytes, target: Path) -> None:
    """Write to disk the file that is to take the place of `target`."""
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if target.exists():
        shutil.copymode(target, draft)  # a private file stays private


def _swap_in(folder: Path, *, new: Path, old: Path, names: list[str], outdated: list[str]) -> None:
    """Move the files in from `new`, with backups in `old`. Each is at all times old or new."""
    # Nothing can fail after the last step, so that needs no backup.
    for name in [*names, *outdated][:-1]:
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
            _restore(folder / name, backup=old / name)
        raise


def _restore(target: Path, backup: Path) -> None:
    if backup.exists():
        backup.replace(target)
    else:  # there was no such file before
        target.unlink(missing_ok=True)


@contextmanager
def _writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn the system's errors into ones for the user."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back a signal that would end the process, until the block is over."""
    if threading.current_thread() is not threading.main_thread():
        yield  # only the main thread can set handlers
        return

    held: list[int] = []

    def hold(number: int, _: FrameType | None) -> None:
        held.append(number)

    # A handler that was not set from Python shows as None, and could not be put back.
    numbers = [number for number in _ENDING_SIGNALS if signal.getsignal(number) is not None]
    usual_handlers = {number: signal.signal(number, hold) for number in numbers}
    try:
        yield
    finally:
        for number, handler in usual_handlers.items():
            signal.signal(number, handler)
        for number in held:
            signal.raise_signal(number)


def _read_record(folder: Path) -> Record:
    """What biarch wrote here. A missing or damaged record vouches for nothing."""
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        return {name: list(hashes) for name, hashes in stored.items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def _record_with(files: Mapping[str, bytes], folder: Path, record: Record) -> Record:
    """A record of our files as they now stand, and also of these new contents."""
    updated = {name: [_hash(folder / name)] for name in record if _is_ours(folder / name, record)}
    for name, content in files.items():
        updated.setdefault(name, []).append(hashlib.sha256(content).hexdigest())
    return updated


def _is_ours(path: Path, record: Record) -> bool:
    """Whether biarch wrote this file, and nobody has changed it since."""
    if path.name not in record or not path.is_file() or path.is_symlink():
        return False
    return _hash(path) in record[path.name]


def _is_removable(path: Path, record: Record, inputs: Collection[Path]) -> bool:
    return _is_ours(path, record) and not _is_input(path, inputs)


def _is_input(path: Path, inputs: Collection[Path]) -> bool:
    if not path.exists():
        return False
    return any(source.exists() and path.samefile(source) for source in inputs)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
