"""How far gaps, and noise, leave a curve's or a time's weights undetermined, given the archetypes.

Only observed cells are trusted here. A margin is 1.645 standard deviations of the change that
seeing the other cells could bring: the variance of the weights given the observed cells, less their
variance given all.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.findings.section import joined_headings
from biarch.findings.summary import in_notebook
from biarch.parallel.blocks import Rows, Tally, by_longer_side

DEVIATIONS = 1.645  # for 90%
WIDE = 0.3  # a wider range leaves an item undetermined, if it lets another archetype lead
ARCHETYPE_NOISE = 2.0  # in units of one item's
MOST_AXES = 24  # beyond these, the directions in which the archetypes differ least are left out
LEAST_INDEPENDENT_CELLS = 8  # what a whole curve is worth, however long its errors persist
# Where errors persist, a run of cells is worth one, and gaps are counted in stretches of a run.
STRETCHES_PER_RUN = 8
LEAST_ERROR = 1e-10  # of the archetypes' largest spread, so an exact fit has a finite precision
_ORDER = "Low, and then high:"
_IN_BRIEF: dict[str, Any] = {"max_rows": 12, "max_cols": 12, "float_format": "{:.3g}".format}


class Interval(NamedTuple):
    """The `low` and the `high` end of each value in a table."""

    low: pd.DataFrame
    high: pd.DataFrame

    def __repr__(self) -> str:
        low, high = (end.to_string(**_IN_BRIEF) for end in self)
        return f"{_ORDER}\n{low}\n{high}"

    def _repr_html_(self) -> str:
        return in_notebook([f"<p>{_ORDER}</p>", *(end.to_html(**_IN_BRIEF) for end in self)])

    @classmethod
    def about(cls, weights: pd.DataFrame, margin: np.ndarray) -> "Interval":
        return cls(low=(weights - margin).clip(lower=0), high=(weights + margin).clip(upper=1))


def low_and_high(low: pd.DataFrame, high: pd.DataFrame) -> pd.DataFrame:
    """One table, in which each column is followed by its twin: "DE low", "DE high"."""
    columns = {}
    for place, heading in enumerate(joined_headings(low.columns)):
        columns[f"{heading} low"] = low.iloc[:, place].to_numpy()
        columns[f"{heading} high"] = high.iloc[:, place].to_numpy()
    return pd.DataFrame(columns, low.index)


class _Information(NamedTuple):
    """What the cells tell about an item's weights, along the axes in which those can move."""

    axes: np.ndarray  # archetypes x axes
    signal: np.ndarray  # cells x axes: a row's outer product is the precision from that cell
    precision: np.ndarray  # from all the cells and the prior
    run_length: float  # how many neighbouring cells are worth one independent cell


def is_open(weights: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """For each row, whether the gaps leave it undetermined which archetype leads."""
    low = np.maximum(weights - margin, 0)
    high = np.minimum(weights + margin, 1)
    leader_low = low[np.arange(len(low)), weights.argmax(axis=1)]
    n_could_lead = (high > leader_low[:, None]).sum(axis=1)
    is_wide = (high - low).max(axis=1) > WIDE
    return is_wide & (n_could_lead > 1)


def margins(
    values: Any, profiles: np.ndarray, weights: np.ndarray, error: float, persistence: float
) -> np.ndarray:
    """For each row of `values`, the margin of each weight on `profiles`.

    A cell's `error` is its mean square. With `persistence`, many neighbouring cells are worth one.
    """
    information = _information(profiles, weights, error, persistence)
    if information is None:
        return np.zeros((values.shape[0], len(profiles)))
    oriented, flipped = by_longer_side(values)
    if flipped:  # a chunk has some cells of every item, so the margins must wait for the last
        [lost] = Rows(oriented).reduce(partial(_lost_chunk, information)).sums
        return _margins_from(lost, information)
    [by_archetype] = Rows(oriented).reduce(partial(_margin_chunk, information)).per_row
    return by_archetype.T


def with_noise(
    margin: np.ndarray,
    profiles: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    error: float,
    persistence: float,
) -> np.ndarray:
    """Margins for the gaps, widened for the noise in the observed cells.

    `errors` are each row's mean squares.
    """
    information = _information(profiles, weights, error, persistence)
    if information is None:
        return margin
    covariance = np.linalg.inv(information.precision)
    variances = np.einsum("ja,ab,jb->j", information.axes, covariance, information.axes)
    relative_noise = np.fmax(errors / (error or 1), 1)
    # An archetype is made of a few noisy items itself, and is the more extreme for their luck.
    scales = relative_noise + ARCHETYPE_NOISE
    return np.sqrt(margin**2 + DEVIATIONS**2 * np.outer(scales, variances))


def cells_worth_one(persistence: float, most: float) -> float:
    """How many neighbouring cells tell as much of a mean as one independent cell, under AR(1)."""
    return min((1 + persistence) / (1 - persistence), max(most, 1))


def _information(
    profiles: np.ndarray, weights: np.ndarray, error: float, persistence: float
) -> _Information | None:
    """None if the archetypes do not differ."""
    n_archetypes, n_cells = profiles.shape
    root_weights = np.sqrt(weights / weights[weights > 0].mean())
    centred = (profiles - profiles.mean(axis=0)) * root_weights
    spreads, directions = np.linalg.eigh(centred @ centred.T)
    largest_spread = spreads[-1]
    archetypes_differ = n_archetypes > 1 and largest_spread > 0
    if not archetypes_differ:
        return None

    # Weights sum to 1, so they can move only at right angles to the constant.
    constant_first = np.column_stack([np.ones(n_archetypes), directions[:, ::-1]])
    axes = np.linalg.qr(constant_first).Q[:, 1 : MOST_AXES + 1]

    run_length = cells_worth_one(persistence, most=n_cells / LEAST_INDEPENDENT_CELLS)
    variance = max(error * run_length, LEAST_ERROR * largest_spread)
    signal = (centred.T @ axes) / np.sqrt(variance)
    # Before any value is seen, an item could be any one of k archetypes, which gives each
    # direction a variance of 1 / k.
    prior = n_archetypes * np.eye(axes.shape[1])
    return _Information(axes, signal, signal.T @ signal + prior, run_length)


def _margin_chunk(information: _Information, items: np.ndarray, *_: object) -> Tally:
    lost = _lost_precision(np.isnan(items), information.signal, information.run_length)
    return Tally(per_row=(_margins_from(lost, information).T,))


def _lost_chunk(information: _Information, chunk: np.ndarray, _: np.ndarray, first: int) -> Tally:
    """For a chunk that has the items in its columns."""
    signal = information.signal[first : first + len(chunk)]
    return Tally(sums=(_lost_precision(np.isnan(chunk).T, signal, information.run_length),))


def _lost_precision(missing: np.ndarray, signal: np.ndarray, run_length: float) -> np.ndarray:
    """What each item's gaps would have told, as a flattened precision matrix."""
    n_cells = len(signal)
    products = (signal[:, :, None] * signal[:, None]).reshape(n_cells, -1)
    stretch = int(np.ceil(run_length / STRETCHES_PER_RUN))
    if stretch <= 1:
        return missing.astype(float) @ products

    starts = np.arange(0, n_cells, stretch)
    lengths = np.diff(starts, append=n_cells)
    missing_shares = np.add.reduceat(missing, starts, axis=1, dtype=float) / lengths
    # A short gap costs little where the errors persist across it.
    lost_shares = np.where(missing_shares < 1, missing_shares / stretch, 1)
    return lost_shares @ np.add.reduceat(products, starts)


def _margins_from(lost: np.ndarray, information: _Information) -> np.ndarray:
    """Each item's margins, from the precision that its gaps lose."""
    axes = information.axes
    precision = information.precision
    has_gaps = lost.any(axis=1)
    covariances = np.linalg.inv(precision - lost[has_gaps].reshape(-1, *precision.shape))
    covariances -= np.linalg.inv(precision)
    variances = np.einsum("ja,iab,jb->ij", axes, covariances, axes, optimize=True)
    margin = np.zeros((len(lost), len(axes)))
    margin[has_gaps] = DEVIATIONS * np.sqrt(np.maximum(variances, 0))
    return margin
