"""What the two sides are called: curves and times or, in a table, rows and columns."""

from typing import NamedTuple

import numpy as np


class Nouns(NamedTuple):
    curve: str
    time: str

    @classmethod
    def of(cls, positions: np.ndarray | None) -> "Nouns":
        """Columns that are not times have no `positions`."""
        return OF_A_TABLE if positions is None else OF_CURVES


OF_CURVES = Nouns("curve", "time")
OF_A_TABLE = Nouns("row", "column")
