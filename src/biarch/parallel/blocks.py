"""One pass over the rows of a matrix, in memory, memory-mapped or on Dask."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.matrices import is_dask
from biarch.parallel.threads import run_all

CHUNK_CELLS = 1 << 18  # small enough to stay in cache while it is worked on
MOST_CHUNK_ROWS = 4096  # however short they are, since what is worked out for each takes room too
FEWEST_CHUNK_ROWS = 12  # however long they are, since some work is done once for each chunk
LONG_ROW = CHUNK_CELLS // 64  # cells, beyond which few rows fit in a chunk
TASKS = 32  # about, in a pass. It ignores the number of threads, so that sums round alike.
MERGED_AT_ONCE = 8  # tallies, by one task on Dask
LEADERS = 6  # the rows that a pass keeps for each line of scores


class Tally(NamedTuple):
    """What a pass learns from some rows."""

    sums: tuple[np.ndarray, ...] = ()  # added up
    per_row: tuple[np.ndarray, ...] = ()  # joined along their last axis
    leaders: tuple[np.ndarray, ...] = ()  # (scores, rows): the best few of each line are kept


# Takes a chunk, its row weights and the position of its first row.
ChunkFunction = Callable[[np.ndarray, np.ndarray, int], Tally]


class _DaskBlock(NamedTuple):
    values: Any  # delayed, as are the weights
    weights: Any
    first: int  # the position of its first row


def leading(scores: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest few scores in each line, and their rows. A short line is padded with -inf."""
    remaining = scores.copy()
    lines = np.arange(len(scores))
    highest = np.empty((len(scores), LEADERS))
    places = np.empty((len(scores), LEADERS), int)
    for rank in range(LEADERS):  # ten times as quick as a partition
        best = remaining.argmax(axis=1)
        places[:, rank] = best
        highest[:, rank] = remaining[lines, best]
        remaining[lines, best] = -np.inf
    return highest, np.broadcast_to(rows, scores.shape)[lines[:, None], places]


def merge(tallies: Sequence[Tally]) -> Tally:
    """One tally from those of consecutive rows."""
    if len(tallies) == 1:
        return tallies[0]
    sums = zip(*(tally.sums for tally in tallies), strict=True)
    per_row = zip(*(tally.per_row for tally in tallies), strict=True)
    merged = Tally(
        sums=tuple(sum(rest, start=first) for first, *rest in sums),
        per_row=tuple(np.concatenate(parts, axis=-1) for parts in per_row),
    )
    if not tallies[0].leaders:
        return merged
    scores, rows = zip(*(tally.leaders for tally in tallies), strict=True)
    leaders = leading(np.concatenate(scores, axis=1), np.concatenate(rows, axis=1))
    return merged._replace(leaders=leaders)


class Rows:
    """A matrix with row weights, read chunk by chunk and never copied whole."""

    def __init__(self, values: Any, weights: np.ndarray | None = None) -> None:
        if is_dask(values) and values.numblocks[1] != 1:  # a block must hold whole rows
            values = values.rechunk({0: "auto", 1: -1})
        self.values = values
        self.weights = np.ones(values.shape[0]) if weights is None else weights

    def reduce(self, function: ChunkFunction) -> Tally:
        """Apply the function to every chunk, and merge the tallies in the order of the rows."""
        if is_dask(self.values):
            return self._reduce_on_dask(function)
        n, m = self.values.shape
        chunk_rows = _chunk_rows(n, m)
        task_rows = chunk_rows * max(1, n // chunk_rows // TASKS)

        def task(first: int) -> Tally:
            starts = range(first, min(first + task_rows, n), chunk_rows)
            return _fold(function, self.values, self.weights, offset=0, starts=starts)

        return merge(run_all(task, range(0, n, task_rows)))

    def _reduce_on_dask(self, function: ChunkFunction) -> Tally:
        from dask.delayed import delayed

        # As a task of its own, the function and its arrays reach each worker once.
        shared = delayed(function, traverse=False, pure=False)
        chunk_rows = _chunk_rows(*self.values.shape)
        tallies = [
            delayed(_fold_block)(shared, block.values, block.weights, block.first, chunk_rows)
            for block in self._dask_blocks
        ]
        while len(tallies) > 1:  # merged on the workers, so that the caller receives one tally
            starts = range(0, len(tallies), MERGED_AT_ONCE)
            tallies = [delayed(merge)(tallies[i : i + MERGED_AT_ONCE]) for i in starts]
        return tallies[0].compute()

    @cached_property
    def _dask_blocks(self) -> list[_DaskBlock]:
        """Those that have any rows."""
        import dask.array as da

        sizes = self.values.chunks[0]
        if (self.weights == 1).all():
            weights = da.ones(len(self.weights), chunks=(sizes,))
        else:
            weights = da.from_array(self.weights, chunks=(sizes,)).persist()
            self._sent_weights = weights  # they stay on the workers while this reference lives
        firsts = np.cumsum((0, *sizes[:-1])).tolist()
        blocks = zip(self.values.to_delayed().ravel(), weights.to_delayed(), firsts, strict=True)
        return [_DaskBlock(*block) for block, size in zip(blocks, sizes, strict=True) if size]


def _chunk_rows(n: int, m: int) -> int:
    """The rows in one chunk of an n x m matrix."""
    in_cache = min(CHUNK_CELLS // max(m, 1), MOST_CHUNK_ROWS)
    fewest = min(n // TASKS + 1, FEWEST_CHUNK_ROWS)  # a few long rows must still be shared out
    return max(fewest, in_cache)


def _fold(
    function: ChunkFunction, values: Any, weights: np.ndarray, offset: int, starts: range
) -> Tally:
    """The tally of the chunks at `starts`. Row 0 of `values` is row `offset` of the matrix."""
    tallies = []
    for start in starts:
        rows = slice(start, min(start + starts.step, starts.stop))
        tallies.append(function(np.asarray(values[rows]), np.array(weights[rows]), offset + start))
    return merge(tallies)


def _fold_block(
    function: ChunkFunction, block: Any, weights: np.ndarray, first: int, chunk_rows: int
) -> Tally:
    return _fold(function, block, weights, offset=first, starts=range(0, len(block), chunk_rows))


def by_longer_side(values: Any) -> tuple[Any, bool]:
    """The matrix, or its transpose if that has far shorter rows, and whether it was transposed."""
    n, m = values.shape
    if m > max(n, LONG_ROW):
        return values.T, True
    return values, False


def first_cell(values: Any, test: Callable[[np.ndarray], np.ndarray]) -> tuple[int, int] | None:
    """The row and the column of a cell for which `test` holds, if there is one."""
    oriented, flipped = by_longer_side(values)
    lines, places = Rows(oriented).reduce(partial(_first_chunk, test)).per_row
    if not len(lines):
        return None
    line = int(lines[0])
    place = int(places[0])
    if flipped:
        return place, line
    return line, place


def _first_chunk(
    test: Callable[[np.ndarray], np.ndarray], chunk: np.ndarray, _: np.ndarray, first: int
) -> Tally:
    found = test(chunk)
    lines = np.flatnonzero(found.any(axis=1))[:1]
    return Tally(per_row=(first + lines, found[lines].argmax(axis=1)))


def map_rows(function: Callable[[np.ndarray], np.ndarray], values: Any) -> Any:
    """A float64 matrix of the same shape, made chunk by chunk. A Dask array stays lazy."""
    if is_dask(values):
        in_whole_rows = Rows(values).values
        each_block = partial(map_rows, function)
        return in_whole_rows.map_blocks(each_block, dtype=float, meta=np.zeros((0, 0)))
    out = np.empty(values.shape)
    chunk_rows = _chunk_rows(*values.shape)

    def task(first: int) -> None:
        rows = slice(first, first + chunk_rows)
        out[rows] = function(np.asarray(values[rows]))

    run_all(task, range(0, len(out), chunk_rows))
    return out
