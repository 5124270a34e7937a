"""One pass over the rows of a matrix, in memory, memory-mapped or on Dask."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.matrices import is_dask
from biarch.parallel.threads import run_all

CHUNK_CELLS = 1 << 18  # small enough to stay in cache while it is worked on
TASKS = 32
LEADERS = 6


class Tally(NamedTuple):
    """What a pass learns from some rows."""

    sums: tuple[np.ndarray, ...] = ()  # added up
    per_row: tuple[np.ndarray, ...] = ()  # joined along their last axis
    leaders: tuple[np.ndarray, ...] = ()  # (scores, rows): the best few of each line are kept


# Takes a chunk, its row weights and the position of its first row.
ChunkFunction = Callable[[np.ndarray, np.ndarray, int], Tally]


def leading(scores: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest few scores in each line, and their rows. A short line is padded with scores of minus infinity."""
    left, lines = scores.copy(), np.arange(len(scores))
    highest, places = np.empty((len(scores), LEADERS)), np.empty((len(scores), LEADERS), int)
    for rank in range(LEADERS):  # ten times as quick as a partition
        places[:, rank] = best = left.argmax(axis=1)
        highest[:, rank], left[lines, best] = left[lines, best], -np.inf
    return highest, np.broadcast_to(rows, scores.shape)[lines[:, None], places]


def merge(tallies: Sequence[Tally]) -> Tally:
    if len(tallies) == 1:
        return tallies[0]
    sums, per_row, leaders = (
        list(zip(*field, strict=True)) for field in zip(*tallies, strict=True)
    )
    return Tally(
        tuple(sum(parts[1:], start=parts[0]) for parts in sums),
        tuple(np.concatenate(parts, axis=-1) for parts in per_row),
        leading(*(np.concatenate(parts, axis=1) for parts in leaders)) if leaders else (),
    )


class Rows:
    """A matrix with row weights, read chunk by chunk and never copied whole."""

    def __init__(self, values: Any, weights: np.ndarray | None = None) -> None:
        whole_rows = not is_dask(values) or values.numblocks[1] == 1
        self.values = values if whole_rows else values.rechunk({0: "auto", 1: -1})
        self.weights = np.ones(values.shape[0]) if weights is None else weights

    def reduce(self, function: ChunkFunction) -> Tally:
        if is_dask(self.values):
            return self._reduce_on_dask(function)
        n, m = self.values.shape
        step = _chunk_rows(n, m) * max(1, n // _chunk_rows(n, m) // TASKS)

        def task(first: int) -> Tally:
            return _fold(
                function,
                self.values,
                self.weights,
                0,
                range(first, min(first + step, n), _chunk_rows(n, m)),
            )

        return merge(run_all(task, range(0, n, step)))

    def _reduce_on_dask(self, function: ChunkFunction) -> Tally:
        from dask.delayed import delayed

        shared = delayed(function, traverse=False, pure=False)
        step = _chunk_rows(*self.values.shape)
        level = [delayed(_fold_block)(shared, *block, step) for block in self._dask_blocks]
        while len(level) > 1:  # merged on the workers, so that the caller receives one tally
            level = [delayed(merge)(level[i : i + 8]) for i in range(0, len(level), 8)]
        return level[0].compute()

    @cached_property
    def _dask_blocks(self) -> list[tuple[Any, Any, int]]:
        import dask.array as da

        sizes = self.values.chunks[0]
        weights = da.ones(len(self.weights), chunks=(sizes,))
        if (
            self.weights != 1
        ).any():  # sent once, and on the workers for as long as this reference lives
            weights = self._sent_weights = da.from_array(self.weights, chunks=(sizes,)).persist()
        firsts = np.cumsum((0, *sizes[:-1])).tolist()
        blocks = zip(self.values.to_delayed().ravel(), weights.to_delayed(), firsts, strict=True)
        return [block for block, size in zip(blocks, sizes, strict=True) if size]


def _chunk_rows(n: int, m: int) -> int:
    """Very long rows come several at a time all the same, since some work is done once for each chunk."""
    return max(min(n // 32 + 1, 12), min(CHUNK_CELLS // max(m, 1), 4096))


def _fold(
    function: ChunkFunction, values: Any, weights: np.ndarray, offset: int, starts: range
) -> Tally:
    chunks = [slice(start, min(start + starts.step, starts.stop)) for start in starts]
    return merge(
        [
            function(np.asarray(values[rows]), np.array(weights[rows]), offset + rows.start)
            for rows in chunks
        ]
    )


def _fold_block(
    function: ChunkFunction, block: Any, weights: np.ndarray, first: int, step: int
) -> Tally:
    return _fold(function, block, weights, first, range(0, len(block), step))


def by_longer_side(values: Any) -> tuple[Any, bool]:
    """The matrix, or its transpose if that has far shorter rows, and whether it was transposed."""
    n, m = values.shape
    return (values.T, True) if m > max(n, CHUNK_CELLS // 64) else (values, False)


def first_cell(values: Any, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int] | None:
    """The row and the column of a cell for which `test` holds, if there is one."""
    oriented, flipped = by_longer_side(values)
    lines, places = Rows(oriented).reduce(partial(_first_chunk, test)).per_row
    if not len(lines):
        return None
    line, place = int(lines[0]), int(places[0])
    return (place, line) if flipped else (line, place)


def _first_chunk(
    test: Callable[[np.ndarray], np.ndarray], chunk: np.ndarray, _: np.ndarray, first: int
) -> Tally:
    found = test(chunk)
    lines = np.flatnonzero(found.any(axis=1))[:1]
    return Tally(per_row=(first + lines, found[lines].argmax(axis=1)))


def map_rows(function: Callable[[np.ndarray], np.ndarray], values: Any) -> Any:
    """A float64 matrix of the same shape, made chunk by chunk. A Dask array stays lazy."""
    if is_dask(values):
        return Rows(values).values.map_blocks(
            partial(map_rows, function), dtype=float, meta=np.zeros((0, 0))
        )
    out, step = np.empty(values.shape), _chunk_rows(*values.shape)

    def task(first: int) -> None:
        out[first : first + step] = function(np.asarray(values[first : first + step]))

    run_all(task, range(0, len(out), step))
    return out
