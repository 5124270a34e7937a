"""The largest input that is read."""

from biarch.errors import InputError

MAX_BYTES = 1_000_000_000  # of a file, and of what it unpacks to
MAX_CELLS = 200_000_000  # of a table, and of the panel made from it
MAX_COLUMNS = 1_000_000
_MEGABYTE = 1e6


def check_bytes(n_bytes: int, what: str) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(f"{what} is larger than the limit of {MAX_BYTES / _MEGABYTE:,g} MB.")


def check_cells(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS or columns > MAX_COLUMNS:
        raise InputError(
            f"A table of {rows:,} rows and {columns:,} columns is beyond the limit of "
            f"{MAX_CELLS:,} cells or {MAX_COLUMNS:,} columns."
        )
