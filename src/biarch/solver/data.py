"""What goes into the solver, and what comes out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from biarch.parallel.blocks import Rows
from biarch.parallel.lazy import SideBySide
from biarch.parallel.matrices import SparseMatrix, fetch


@dataclass(frozen=True)
class Data:
    """A complete matrix, in memory or not, and the weights r and w.

    No archetype is built from an item of weight 0. Several indicators lie side by side as `blocks`
    of equal width and equal weights, which share θ and γ. Each anchor is an archetype as it is.
    """

    values: Any  # an array, a memory map, a Dask array or a `Lazy`
    row_weights: np.ndarray
    column_weights: np.ndarray
    blocks: int = 1
    anchor_rows: tuple[int, ...] = ()
    anchor_columns: tuple[int, ...] = ()  # within a block
    has_order: bool = True  # the columns of a table have none, so theirs must not count

    @property
    def time_weights(self) -> np.ndarray:
        """The column weights of one block."""
        n_times = len(self.column_weights) // self.blocks
        return self.column_weights[:n_times]

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def usable(self) -> tuple[int, int]:
        """How many rows, and how many columns of a block, have any weight."""
        return int(np.count_nonzero(self.row_weights)), int(np.count_nonzero(self.time_weights))

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.values, self.row_weights)

    def __getstate__(self) -> dict[str, Any]:
        # The cached `rows` may refer to arrays that live on a cluster.
        return {name: value for name, value in self.__dict__.items() if name != "rows"}

    def transposed(self) -> "Data":
        """Block by block."""
        return Data(
            by_block_transposed(self.values, self.blocks),
            row_weights=self.time_weights,
            column_weights=np.tile(self.row_weights, self.blocks),
            blocks=self.blocks,
            anchor_rows=self.anchor_columns,
            anchor_columns=self.anchor_rows,
        )

    def subset(self, rows: np.ndarray, counts: np.ndarray | int = 1) -> "Data":
        """These rows, in memory, each standing for `counts` like it. They include the anchors."""
        return self.with_rows(rows, fetch(self.values, rows), counts)

    def with_rows(
        self, rows: np.ndarray, values: np.ndarray, counts: np.ndarray | int = 1
    ) -> "Data":
        """`subset`, for rows whose values are at hand."""
        return replace(
            self,
            values=values,
            row_weights=self.row_weights[rows] * counts,
            anchor_rows=positions_among(rows, self.anchor_rows),
        )

    def mixed(self, beta: np.ndarray) -> np.ndarray:
        """βX, reading only the rows that it needs."""
        if isinstance(self.values, SparseMatrix):
            return beta @ self.values.by_row
        used = np.flatnonzero(beta.any(axis=0))
        return beta[:, used] @ fetch(self.values, used)

    def centre(self, per_column: bool) -> np.ndarray:
        """The weighted mean of data in memory: by column, or the grand mean in every column."""
        means = self.row_weights @ self.values / self.row_weights.sum()
        if per_column:
            return means
        grand_mean = means @ self.column_weights / self.column_weights.sum()
        return np.full(len(means), grand_mean)


class Size(NamedTuple):
    """What is asked for. A real side is made of single items: its archetypes are archetypoids."""

    k: int
    c: int  # 0 in plain archetype analysis
    real_rows: bool = False
    real_columns: bool = False
    faithfulness: float = 0.0  # λ, which plain archetype analysis does not have

    @property
    def has_archetypoids(self) -> bool:
        return self.real_rows or self.real_columns


class Solution(NamedTuple):
    """Weights as (archetypes x items) on both sides. Theta and gamma have no rows if c is 0."""

    alpha: np.ndarray
    beta: np.ndarray
    theta: np.ndarray
    gamma: np.ndarray
    core: np.ndarray  # Z, with its blocks side by side
    n_iter: int
    converged: bool

    @property
    def has_time_archetypes(self) -> bool:
        return len(self.theta) > 0

    @property
    def profiles(self) -> np.ndarray:
        """The fitted curve of each row archetype: Zγ, or βX."""
        if self.has_time_archetypes:
            return by_block(self.core, self.gamma)
        return self.core


def positions_among(items: np.ndarray, anchors: tuple[int, ...]) -> tuple[int, ...]:
    """Where each anchor is among these items, which must have them all."""
    return tuple(int(np.flatnonzero(items == anchor)[0]) for anchor in anchors)


def by_block(blocks: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Each of the blocks that lie side by side, times the matrix."""
    stacked = blocks.reshape(-1, len(matrix))
    return (stacked @ matrix).reshape(len(blocks), -1)


def by_block_transposed(values: Any, blocks: int) -> Any:
    """Each block transposed, and still side by side. One block is not copied."""
    if blocks == 1:
        return values.T
    if isinstance(values, SideBySide):
        return values.each_transposed()
    n = values.shape[0]
    m = values.shape[1] // blocks
    return values.reshape(n, blocks, m).transpose(2, 1, 0).reshape(m, blocks * n)


def cross_sections(alpha: np.ndarray, core: np.ndarray, c: int) -> np.ndarray:
    """The fitted values of every row at each of the c column archetypes: (αZ)ᵀ, block by block."""
    return by_block_transposed(alpha.T @ core, blocks=core.shape[1] // c)
