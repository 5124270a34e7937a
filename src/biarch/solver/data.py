"""The solver's input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from biarch.parallel.blocks import Rows


@dataclass(frozen=True)
class Data:
    """`values` has NaN in the gaps. `completed` is the same without them, or None if there are no gaps."""

    values: Any
    completed: Any
    row_weights: np.ndarray
    column_weights: np.ndarray
    few_gaps: bool = False  # so few that the completed matrix has the same minimum, for any practical purpose

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def has_gaps(self) -> bool:
        return self.completed is not None

    @property
    def usable(self) -> tuple[int, int]:
        """How many rows, and how many columns, have any weight."""
        return int(np.count_nonzero(self.row_weights)), int(np.count_nonzero(self.column_weights))

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.values, self.row_weights)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "rows"}

    def transposed(self) -> "Data":
        completed = self.completed.T if self.has_gaps else None
        return Data(self.values.T, completed, self.column_weights, self.row_weights)

    def complete_rows(self, rows: np.ndarray) -> np.ndarray:
        return fetch(self.completed if self.has_gaps else self.values, rows)

    def subset(self, rows: np.ndarray, weights: np.ndarray) -> "Data":
        """These rows, in memory, with new weights."""
        completed = fetch(self.completed, rows) if self.has_gaps else None
        return Data(fetch(self.values, rows), completed, weights, self.column_weights)

    def centre(self, per_column: bool) -> np.ndarray:
        """The weighted mean of data in memory: by column, or the grand mean in every column."""
        means = self.row_weights @ (self.completed if self.has_gaps else self.values) / self.row_weights.sum()
        return means if per_column else np.full(len(means), means @ self.column_weights / self.column_weights.sum())


def fetch(values: Any, rows: Any) -> np.ndarray:
    return np.asarray(values[rows], dtype=np.float64)
