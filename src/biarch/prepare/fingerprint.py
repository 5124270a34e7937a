"""Noticing that the caller has changed an array that was too large to copy."""

from functools import partial
from typing import Any

import numpy as np

from biarch.errors import InputError
from biarch.parallel.blocks import Rows, Tally
from biarch.parallel.lazy import selected
from biarch.parallel.matrices import ALL

# A sum rounds differently when its row is read with other rows, by far less than these shares of
# the sum itself and of a typical sum.
OF_ITSELF = 1e-10
OF_TYPICAL = 1e-11
# Stands for NaN. It is exact in any precision, and unlikely to be what takes a gap's place.
GAP = 3.140625


class Fingerprint:
    """A randomly weighted sum of each row, which BLAS takes about as fast as memory is read."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.keys = np.random.default_rng(0).uniform(1, 2, values.shape[1])
        self.sums = self._sums(values)
        self.rounding = OF_TYPICAL * np.median(np.abs(self.sums))

    def require_unchanged(self, rows: Any = ALL) -> None:
        sums = self._sums(selected(self.values, rows))
        if not np.allclose(sums, self.sums[rows], rtol=OF_ITSELF, atol=self.rounding):
            raise InputError(
                "The array has changed since it was fitted, and this needs its old values. "
                "Data of this size are not copied: fit again, or fit a copy."
            )

    def _sums(self, values: Any) -> np.ndarray:
        if not values.shape[0]:
            return np.zeros(0)
        [sums] = Rows(values).reduce(partial(_chunk, self.keys)).per_row
        return sums


def _chunk(keys: np.ndarray, chunk: np.ndarray, *_: Any) -> Tally:
    sums = chunk @ keys
    gappy = np.isnan(sums)
    if gappy.any():
        rows = chunk[gappy]
        sums[gappy] = np.where(np.isnan(rows), GAP, rows) @ keys
    return Tally(per_row=(sums,))
