"""What a model file holds once it is unpacked, before anything in it is trusted."""

from typing import Any, NamedTuple

import numpy as np

Json = dict[str, Any]

# Where there is no value, or none is known.
MAY_HOLD_NAN = {
    "curve_rmse",
    "time_rmse",
    "curve_spread",
    "curve_checksums",
    "time_checksums",
    "set_aside",
    "column_sums",
}


class Contents(NamedTuple):
    header: Json
    arrays: dict[str, np.ndarray]  # by the member's name without its suffix, in any shape


class Folder(NamedTuple):
    """The arrays whose names begin with `prefix`."""

    arrays: dict[str, np.ndarray]
    prefix: str = ""

    def read(self, name: str, *shape: int) -> np.ndarray:
        array = self.arrays[self.prefix + name]
        if min(shape) < 0 or array.size != np.prod(shape, dtype=float):
            raise ValueError(f"{name} has the wrong size")
        if name not in MAY_HOLD_NAN and not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
        return array.reshape(shape)

    def write(self, **arrays: np.ndarray | None) -> None:
        for name, array in arrays.items():
            if array is not None:
                self.arrays[self.prefix + name] = array
