"""What the kernels work on: a problem held in memory, and a batch of fits to it."""

from typing import NamedTuple

import numpy as np

from biarch.solver.data import Data

# The columns of `Fits.record`. The kernels compile these in: after a change, clear numba's cache.
LOSS = 0
RSS = 1  # the first term of the loss
GAIN = 2  # the fall in the loss at the last step that was kept
STREAK = 3  # steps kept in a row, which set the momentum
ITERATIONS = 4
STATUS = 5

# The values of STATUS.
RUNNING = 0
SETTLED = 1  # it has converged
HOPELESS = 2  # it was given up, being too slow to beat the best

EXACT = 1e-14  # a loss below this share of the total is rounding
LEAST_PLACING_WORK = 10  # the floor of the factor that grows with the archetypes: see `step_work`

NO_BASIS = np.zeros((0, 0))


class Summary(NamedTuple):
    """All that a step needs to know of the targets, once alpha is found."""

    alpha_gram: np.ndarray  # αᵀRα
    sums: np.ndarray  # αᵀRX


NO_SUMMARY = Summary(NO_BASIS, NO_BASIS)  # the kernel is to find alpha itself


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
        if by_column:
            values = np.subtract(chunk, centre, order="F", dtype=np.float64).T
        else:
            values = np.subtract(chunk, centre, order="C", dtype=np.float64)
        # A copy, since the kernels take only contiguous arrays that can be written.
        return cls(values, by_column, NO_BASIS, row_weights, np.array(column_weights))

    @property
    def by_row(self) -> np.ndarray:
        return self.values.T if self.by_column else self.values

    def row_squares(self) -> np.ndarray:
        """Each row's sum of squares, under the column weights."""
        return np.einsum("ij,ij,j->i", self.by_row, self.by_row, self.column_weights)


class Cloud(NamedTuple):
    """The curves or the times as points, for the term of the loss that fits them as they are drawn.

    In a sketch, what an item has outside the `axes` is its `noise`, which no other item shares.
    """

    by_item: np.ndarray  # items x d
    by_axis: np.ndarray  # its transpose
    metric: np.ndarray  # the weight of each of the d coordinates
    noise: np.ndarray  # a squared length for each item
    axes: np.ndarray  # of the curves: d x m, or without rows if the coordinates are the columns

    @classmethod
    def empty(cls, n_items: int) -> "Cloud":
        """For a loss that has no such term."""
        by_item = np.zeros((n_items, 0))
        return cls(by_item, by_item.reshape(0, n_items), np.zeros(0), np.zeros(n_items), NO_BASIS)


class Problem(NamedTuple):
    """Targets, and the centred rows that archetypes are built from.

    Those are the same rows, or others from the same panel.
    """

    targets: Targets
    rows: np.ndarray  # n x m
    columns: np.ndarray  # its transpose
    allowed_rows: np.ndarray  # those that may join β: none, to hold it still
    allowed_columns: np.ndarray  # likewise for θ
    anchor_rows: np.ndarray  # the first row archetypes are these rows, and never move
    anchor_columns: np.ndarray
    total: float  # the targets' weighted sum of squares
    faithfulness: float  # λ, the weight of each cloud: see `clouds`
    curves: Cloud
    times: Cloud

    @classmethod
    def of(cls, data: Data, centre: np.ndarray) -> "Problem":
        row_weights = np.array(data.row_weights)
        column_weights = np.array(data.column_weights)
        rows = np.subtract(data.values, centre, order="C")
        # Whatever an item without weight holds, it must have no effect.
        rows[row_weights == 0] = 0
        rows[:, column_weights == 0] = 0
        columns = np.array(rows.T, order="C")

        tall = rows.shape[0] > rows.shape[1]
        values = columns if tall else rows  # so that products run along the longer axis
        targets = Targets(values, tall, NO_BASIS, row_weights, column_weights)
        return cls(
            targets,
            rows,
            columns,
            allowed_rows=row_weights > 0,
            allowed_columns=data.time_weights > 0,
            anchor_rows=np.array(data.anchor_rows, np.int64),
            anchor_columns=np.array(data.anchor_columns, np.int64),
            total=float(row_weights @ targets.row_squares()),
            faithfulness=0.0,
            curves=Cloud.empty(len(rows)),
            times=Cloud.empty(len(data.time_weights)),
        )

    @property
    def negligible_loss(self) -> float:
        return EXACT * self.total

    def allowing(self, rows: np.ndarray | bool, columns: np.ndarray | bool) -> "Problem":
        """With archetypes built from only these of the allowed items. False holds a side still."""
        return self._replace(
            allowed_rows=self.allowed_rows & rows, allowed_columns=self.allowed_columns & columns
        )

    def movable(self, fits: "Fits") -> tuple[np.ndarray, np.ndarray]:
        """The row archetypes and the column archetypes that a descent can move."""
        k = fits.k if self.allowed_rows.any() else 0
        c = fits.c if self.allowed_columns.any() else 0
        return np.arange(len(self.anchor_rows), k), np.arange(len(self.anchor_columns), c)

    def begin(self, beta: np.ndarray, theta: np.ndarray, profiles: np.ndarray) -> "Fits":
        """Fits to this problem that have taken no step yet."""
        n_fits, k, _ = beta.shape
        if theta.shape[1] == 0:  # it may come from a problem with other columns
            theta = np.zeros((n_fits, 0, profiles.shape[2]))
        record = np.zeros((n_fits, STATUS + 1))
        record[:, [LOSS, RSS, GAIN]] = np.inf
        return Fits(
            beta=np.array(beta, order="C"),
            theta=np.array(theta, order="C"),
            profiles=np.array(profiles, order="C"),
            alpha=np.zeros((n_fits, k, len(self.targets.row_weights))),
            gamma=np.zeros(theta.shape),
            next_beta=np.array(beta, order="C"),
            next_theta=np.array(theta, order="C"),
            next_profiles=np.array(profiles, order="C"),
            record=record,
        )

    def restart(self, fits: "Fits") -> "Fits":
        """Fits to other targets, carried over to these."""
        return self.begin(fits.beta, fits.theta, fits.profiles)

    def step_work(self, k: int, c: int) -> float:
        """Roughly the multiplications in one step of one fit."""
        n = len(self.targets.row_weights)
        m = self.rows.shape[1]
        return n * m * k + n * _placing_work(k) + m * _placing_work(c)


def _placing_work(n_archetypes: int) -> int:
    """Roughly the multiplications in placing one item."""
    return (n_archetypes + 2) ** 2 * max(LEAST_PLACING_WORK, 2 * n_archetypes)


class Fits(NamedTuple):
    """A batch of fits, stacked along the first axis."""

    beta: np.ndarray  # k x n
    theta: np.ndarray  # c x m, so without rows in plain archetype analysis
    profiles: np.ndarray  # k x m: Zγ, or βX
    alpha: np.ndarray  # k x the targets
    gamma: np.ndarray  # c x m
    next_beta: np.ndarray  # the first three, extrapolated to where the next step starts
    next_theta: np.ndarray
    next_profiles: np.ndarray
    record: np.ndarray  # how each descent stands: see LOSS and the columns after it

    @property
    def loss(self) -> np.ndarray:
        return self.record[:, LOSS]

    @property
    def k(self) -> int:
        return self.beta.shape[1]

    @property
    def c(self) -> int:
        return self.theta.shape[1]

    def take(self, members: np.ndarray | list[int]) -> "Fits":
        """A copy of these members."""
        return Fits(*(part[members] for part in self))

    def first(self, count: int) -> "Fits":
        """A view, so that a descent of these moves them in the whole batch too."""
        return Fits(*(part[:count] for part in self))

    def after(self, count: int) -> "Fits":
        """A view of all but the first `count`."""
        return Fits(*(part[count:] for part in self))

    @classmethod
    def joined(cls, batches: list["Fits"]) -> "Fits":
        return cls(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))


class WorkingSet(NamedTuple):
    """Fits whose β covers only some rows of the data."""

    rows: np.ndarray
    fits: Fits

    @property
    def rss(self) -> float:
        """Of the first fit. Rounding can make that of an exact one negative."""
        return max(float(self.fits.record[0, RSS]), 0.0)

    def over(self, rows: np.ndarray) -> "WorkingSet":
        """The same fits over other rows, which must include all that they use."""
        fits = self.fits
        used = self._used()
        order = np.argsort(rows, kind="stable")
        places = order[np.searchsorted(rows, self.rows[used], sorter=order)]
        beta, next_beta = np.zeros((2, len(fits.beta), fits.k, len(rows)))
        beta[:, :, places] = fits.beta[:, :, used]
        next_beta[:, :, places] = fits.next_beta[:, :, used]
        return WorkingSet(rows, fits._replace(beta=beta, next_beta=next_beta))

    def trimmed(self) -> "WorkingSet":
        """The same fits over only the rows that they use."""
        return self.over(np.sort(self.rows[self._used()]))

    def _used(self) -> np.ndarray:
        """The positions in `rows` on which any fit has weight."""
        return np.flatnonzero(self.fits.beta.any(axis=(0, 1)))
