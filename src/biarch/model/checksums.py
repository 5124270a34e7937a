"""Numbers by which a model knows its own curves and times again, without holding their values."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.matrices import SparseMatrix

# Of a double's 52 bits of fraction, 24 are kept: seven digits, which survive a trip through text.
DROPPED_BITS = np.uint64(28)
HALF_OF_DROPPED = np.uint64(1 << 27)
SPARE_BITS = np.uint64(11)  # of a sum's 64, so that a double holds the rest exactly
# These scramble a count. Model files hold checksums, so they can never change.
FIRST_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
SHIFT = np.uint64(29)
SECOND_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)


class Checksums(NamedTuple):
    """Each changes if any of its values changes in seven digits. NaN where it is not known."""

    curves: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, values: Any) -> "Checksums":
        oriented, flipped = by_longer_side(values)
        keys = _keys(0, oriented.shape[1])
        if isinstance(oriented, SparseMatrix):  # a 0 has no bits
            bits = oriented.by_row.copy()
            bits.data = _bits(bits.data)
            tally = _tally(bits, keys, first=0)
        else:
            tally = Rows(oriented).reduce(partial(_chunk, keys))
        of_rows = (tally.per_row[0] >> SPARE_BITS).astype(float)
        of_columns = (tally.sums[0] >> SPARE_BITS).astype(float)
        return cls(of_columns, of_rows) if flipped else cls(of_rows, of_columns)


def _chunk(keys: np.ndarray, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
    return _tally(_bits(chunk), keys, first)


def _tally(bits: Any, keys: np.ndarray, first: int) -> Tally:
    return Tally((_keys(first, bits.shape[0]) @ bits,), (bits @ keys,))


def _bits(chunk: np.ndarray) -> np.ndarray:
    # NaN has many patterns of bits, and so has zero until 0 is added to it.
    canonical = np.where(np.isnan(chunk), np.inf, chunk) + np.float64(0)
    bits = canonical.view(np.uint64)
    bits += HALF_OF_DROPPED
    bits >>= DROPPED_BITS
    return bits


def _keys(first: int, count: int) -> np.ndarray:
    """An odd, scrambled multiplier for each position."""
    keys = np.arange(first + 1, first + count + 1, dtype=np.uint64) * FIRST_MULTIPLIER
    scrambled = (keys ^ keys >> SHIFT) * SECOND_MULTIPLIER
    return scrambled | np.uint64(1)
