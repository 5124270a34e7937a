"""What the kernels work on: a problem held in memory, and a batch of fits to it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

# The columns of `Fits.record`.
RSS, GAIN, STREAK, DAMPING, ITERATIONS, HORIZON, STATUS = range(7)


class Status(IntEnum):
    RUNNING = 0
    SETTLED = 1
    HOPELESS = 2


class Targets(NamedTuple):
    """The centred values to be fitted, with zeros in the gaps."""

    values: np.ndarray  # n x m, or n x r coordinates in `basis`
    by_column: bool  # `values` is stored transposed
    basis: np.ndarray  # r x m, or without rows
    gap_starts: np.ndarray
    gap_columns: np.ndarray
    row_weights: np.ndarray
    column_weights: np.ndarray

    @property
    def by_row(self) -> np.ndarray:
        return self.values.T if self.by_column else self.values


class Problem(NamedTuple):
    """Targets, and the complete matrix that archetypes are built from. Items of weight 0 are not used."""

    targets: Targets
    rows: np.ndarray  # n x m
    columns: np.ndarray  # its transpose
    total: float  # the targets' weighted sum of squares
    move_rows: bool  # false holds beta still
    move_columns: bool  # false holds theta still


class Fits(NamedTuple):
    """A batch of fits, stacked along the first axis."""

    beta: np.ndarray  # k x n
    theta: np.ndarray  # c x m, so without rows in plain archetype analysis
    profiles: np.ndarray  # k x m: Z gamma, or beta X
    alpha: np.ndarray
    gamma: np.ndarray
    beta_lead: np.ndarray  # the first three again, carried ahead by momentum
    theta_lead: np.ndarray
    lead: np.ndarray
    record: np.ndarray

    @classmethod
    def begin(cls, beta: np.ndarray, theta: np.ndarray, profiles: np.ndarray) -> "Fits":
        record = np.zeros((len(beta), STATUS + 1))
        record[:, [RSS, GAIN]] = np.inf
        kept, ahead = ([np.array(part, order="C") for part in (beta, theta, profiles)] for _ in range(2))
        return cls._make([*kept, np.zeros(beta.shape), np.zeros(theta.shape), *ahead, record])

    @property
    def rss(self) -> np.ndarray:
        return self.record[:, RSS]

    def take(self, members: np.ndarray | list[int]) -> "Fits":
        return Fits(*(part[members] for part in self))

    @classmethod
    def joined(cls, batches: list["Fits"]) -> "Fits":
        return cls(*(np.concatenate(parts) for parts in zip(*batches, strict=True)))
