"""Arithmetic on codes, the small integers that stand for a column's distinct texts."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from biarch.parallel.threads import run_all, using_threads

_BLOCK = 1 << 16  # records whose temporary arrays stay in cache


def in_blocks(work: Callable[[slice], None], count: int) -> None:
    blocks = [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]
    if len(blocks) < 2:
        work(slice(None))
        return
    with using_threads(None):
        run_all(work, blocks)


def occurring(codes: np.ndarray, size: int, among: np.ndarray | None = None) -> np.ndarray:
    """Which of the codes below `size` some record has, or some record of those marked."""
    seen = np.zeros(size, dtype=bool)

    def mark(block: slice) -> None:
        seen[(codes[block] if among is None else codes[block][among[block]]).astype(np.intp)] = True

    in_blocks(mark, len(codes))
    return seen


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each pair of codes."""
    size = int(second.max(initial=0)) + 1
    fits = (int(first.max(initial=0)) + 1) * size < 2**31
    pairs = np.multiply(first, size, dtype=np.int32 if fits else np.int64)
    pairs += second
    return pairs


def count_distinct(codes: np.ndarray) -> int:
    size = int(codes.max(initial=0)) + 1
    return (
        len(pd.unique(codes))
        if size > 20 * len(codes)
        else int(np.count_nonzero(occurring(codes, size)))
    )


def determines(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether records that agree in the first codes always agree in the second."""
    return first is second or count_distinct(combine(first, second)) == count_distinct(first)


def last_given(given: np.ndarray) -> np.ndarray:
    """For each place, the nearest one at or before it that is marked, or else the first."""
    return np.maximum.accumulate(np.where(given, np.arange(len(given)), 0))
