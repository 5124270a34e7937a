"""What the kernels work on: a problem held in memory, and a batch of fits to it."""

from typing import NamedTuple

import numpy as np

from biarch.solver.data import Data

RSS, GAIN, STREAK, ITERATIONS, STATUS = range(5)  # the columns of `Fits.record`
RUNNING, SETTLED, HOPELESS = range(3)
NO_BASIS = np.zeros((0, 0))
NO_SUMMARY = NO_BASIS, NO_BASIS


class Targets(NamedTuple):
    """The centred values to be fitted. The descent sees them only through Xv and αᵀX."""

    values: np.ndarray  # n x m, or n x r coordinates in `basis`
    by_column: bool  # `values` is stored transposed
    basis: np.ndarray  # r x m, or without rows
    row_weights: np.ndarray
    column_weights: np.ndarray

    @classmethod
    def of(
        cls,
        chunk: np.ndarray,
        centre: np.ndarray,
        row_weights: np.ndarray,
        column_weights: np.ndarray,
    ) -> "Targets":
        """A float64 copy of a chunk, in the layout that is quickest to read it into."""
        by_column = abs(chunk.strides[0]) < abs(chunk.strides[1])
        values = np.subtract(chunk, centre, order="F" if by_column else "C", dtype=np.float64)
        return cls(
            values.T if by_column else values,
            by_column,
            NO_BASIS,
            row_weights,
            np.array(column_weights),
        )

    @property
    def by_row(self) -> np.ndarray:
        return self.values.T if self.by_column else self.values

    def row_squares(self) -> np.ndarray:
        return np.einsum("ij,ij,j->i", self.by_row, self.by_row, self.column_weights)


class Problem(NamedTuple):
    """Targets, and the centred rows that archetypes are built from: the same ones, or others from the same panel."""

    targets: Targets
    rows: np.ndarray  # n x m
    columns: np.ndarray  # its transpose
    allowed_rows: np.ndarray  # those that may join β: none, to hold it still
    allowed_columns: np.ndarray  # likewise for θ
    total: float  # the targets' weighted sum of squares

    @classmethod
    def of(cls, data: Data, centre: np.ndarray) -> "Problem":
        rows = np.subtract(data.values, centre, order="C")
        rows[data.row_weights == 0] = rows[:, data.column_weights == 0] = (
            0  # whatever they hold, it has no effect
        )
        columns, tall = np.array(rows.T, order="C"), rows.shape[0] > rows.shape[1]
        weights = np.array(data.row_weights), np.array(data.column_weights)
        targets = Targets(
            columns if tall else rows, tall, NO_BASIS, *weights
        )  # products run along the longer axis
        return cls(
            targets,
            rows,
            columns,
            weights[0] > 0,
            data.time_weights > 0,
            float(weights[0] @ targets.row_squares()),
        )

    def allowing(self, rows: np.ndarray | bool, columns: np.ndarray | bool) -> "Problem":
        return self._replace(
            allowed_rows=self.allowed_rows & rows, allowed_columns=self.allowed_columns & columns
        )

    def begin(self, beta: np.ndarray, theta: np.ndarray, profiles: np.ndarray) -> "Fits":
        """Fits to this problem that have taken no step yet."""
        record = np.zeros((len(beta), STATUS + 1))
        record[:, [RSS, GAIN]] = np.inf
        theta = theta if theta.shape[1] else np.zeros((len(beta), 0, profiles.shape[2]))
        kept, ahead = (
            [np.array(part, order="C") for part in (beta, theta, profiles)] for _ in range(2)
        )
        alpha = np.zeros((*beta.shape[:2], len(self.targets.row_weights)))
        return Fits._make([*kept, alpha, np.zeros(theta.shape), *ahead, record])

    def restart(self, fits: "Fits") -> "Fits":
        """Fits to other targets, carried over to these."""
        return self.begin(fits.beta, fits.theta, fits.profiles)

    def step_work(self, k: int, c: int) -> float:
        """Roughly the multiplications in one step of one fit."""
        n, m = len(self.targets.row_weights), self.rows.shape[1]
        return n * m * k + sum(
            items * (size + 2) ** 2 * max(10, 2 * size) for items, size in ((n, k), (m, c))
        )


class Fits(NamedTuple):
    """A batch of fits, stacked along the first axis."""

    beta: np.ndarray  # k x n
    theta: np.ndarray  # c x m, so without rows in plain archetype analysis
    profiles: np.ndarray  # k x m: Zγ, or βX
    alpha: np.ndarray  # k x the targets
    gamma: np.ndarray
    next_beta: np.ndarray  # the first three, extrapolated to where the next step starts
    next_theta: np.ndarray
    next_profiles: np.ndarray
    record: np.ndarray

    @property
    def rss(self) -> np.ndarray:
        return self.record[:, RSS]

    @property
    def size(self) -> tuple[int, int]:
        return self.beta.shape[1], self.theta.shape[1]

    def take(self, members: np.ndarray | list[int]) -> "Fits":
        return Fits(*(part[members] for part in self))

    def first(self, count: int) -> "Fits":
        """A view, so that a descent of these moves them in the whole batch too."""
        return Fits(*(part[:count] for part in self))

    @classmethod
    def joined(cls, batches: list["Fits"]) -> "Fits":
        return cls(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))


class WorkingSet(NamedTuple):
    """Fits whose β covers only some rows of the data."""

    rows: np.ndarray
    fits: Fits

    def over(self, rows: np.ndarray) -> "WorkingSet":
        """The same fits over other rows, which must include all that they use."""
        used = self.fits.beta.any(axis=(0, 1))
        beta, ahead = np.zeros((2, *self.fits.beta.shape[:2], len(rows)))
        order = np.argsort(rows, kind="stable")
        places = order[np.searchsorted(rows, self.rows[used], sorter=order)]
        beta[:, :, places], ahead[:, :, places] = (
            self.fits.beta[:, :, used],
            self.fits.next_beta[:, :, used],
        )
        return WorkingSet(rows, self.fits._replace(beta=beta, next_beta=ahead))

    def trimmed(self) -> "WorkingSet":
        return self.over(np.sort(self.rows[self.fits.beta.any(axis=(0, 1))]))

    @property
    def rss(self) -> float:
        return max(float(self.fits.rss[0]), 0.0)
