"""How far gaps, and noise, leave a curve's or a time's weights undecided, given the archetypes.

Only observed cells are trusted here. A margin is 1.645 standard deviations of the change that seeing the other cells
could bring: the variance of the weights given the observed cells, less their variance given all.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.display import as_html, as_text
from biarch.parallel.blocks import Rows, Tally, by_longer_side

DEVIATIONS = 1.645  # for 90%
WIDE = 0.3  # a range of this width is open, if it lets another archetype lead
ARCHETYPE_NOISE = 2.0  # in units of one item's
MOST_AXES = 24  # beyond these, the directions in which the archetypes differ least are left out


class Interval(NamedTuple):
    """The `low` and the `high` end of each value in a table."""

    low: pd.DataFrame
    high: pd.DataFrame

    def __repr__(self) -> str:
        return as_text(["Low, and then high:"], *self)

    def _repr_html_(self) -> str:
        return as_html(["Low, and then high:"], *self)

    @classmethod
    def about(cls, weights: pd.DataFrame, margin: np.ndarray) -> "Interval":
        return cls((weights - margin).clip(lower=0), (weights + margin).clip(upper=1))


def is_open(weights: np.ndarray, margin: np.ndarray) -> np.ndarray:
    """For each row, whether the gaps leave it open which archetype leads."""
    low, high = np.maximum(weights - margin, 0), np.minimum(weights + margin, 1)
    rivals = (high > low[np.arange(len(low)), weights.argmax(axis=1), None]).sum(axis=1) > 1
    return rivals & ((high - low).max(axis=1) > WIDE)


def margins(
    values: Any, profiles: np.ndarray, weights: np.ndarray, error: float, persistence: float
) -> np.ndarray:
    """For each row of `values`, the margin of each weight on `profiles`.

    A cell's `error` is its mean square. With `persistence`, many neighbouring cells are worth one.
    """
    if (terms := _terms(profiles, weights, error, persistence)) is None:
        return np.zeros((values.shape[0], len(profiles)))
    signal, axes, precision, worth_one = terms
    from_lost = partial(_from_lost, precision, axes)
    oriented, flipped = by_longer_side(values)
    tally = Rows(oriented).reduce(partial(_chunk, signal, worth_one, flipped, from_lost))
    return from_lost(tally.sums[0]) if flipped else tally.per_row[0].T


def with_noise(
    margin: np.ndarray,
    profiles: np.ndarray,
    weights: np.ndarray,
    errors: np.ndarray,
    error: float,
    persistence: float,
) -> np.ndarray:
    """Margins for the gaps, widened for the noise in the observed cells. `errors` are each row's mean squares."""
    if (terms := _terms(profiles, weights, error, persistence)) is None:
        return margin
    variances = np.einsum("ja,ab,jb->j", terms[1], np.linalg.inv(terms[2]), terms[1])
    # An archetype is made of a few noisy curves or times itself, and the more extreme for their luck.
    scales = np.fmax(errors / (error or 1), 1) + ARCHETYPE_NOISE
    return np.sqrt(margin**2 + DEVIATIONS**2 * np.outer(scales, variances))


def _terms(
    profiles: np.ndarray, weights: np.ndarray, error: float, persistence: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float] | None:
    """What each cell tells of the weights along some axes, those axes, the precision from all cells, and how many
    neighbouring cells are worth one. None if the archetypes do not differ."""
    k, m = profiles.shape
    centred = (profiles - profiles.mean(axis=0)) * np.sqrt(weights / weights[weights > 0].mean())
    spreads, axes = np.linalg.eigh(centred @ centred.T)
    if k == 1 or not spreads[-1] > 0:
        return None
    axes = np.linalg.qr(np.column_stack([np.ones(k), axes[:, ::-1]]))[0][:, 1 : MOST_AXES + 1]
    worth_one = min((1 + persistence) / (1 - persistence), max(m / 8, 1))
    signal = (centred.T @ axes) / np.sqrt(max(error * worth_one, 1e-10 * spreads[-1]))
    # Before any value is seen, an item could be any one archetype, which gives each direction a variance of 1 / k.
    return signal, axes, signal.T @ signal + k * np.eye(axes.shape[1]), worth_one


def _chunk(
    signal: np.ndarray,
    worth_one: float,
    flipped: bool,
    from_lost: Any,
    chunk: np.ndarray,
    _: np.ndarray,
    first: int,
) -> Tally:
    """What each item's gaps would have told. A short gap costs little where the errors persist across it."""
    missing, signal = (
        (np.isnan(chunk).T, signal[first : first + len(chunk)])
        if flipped
        else (np.isnan(chunk), signal)
    )
    products = (signal[:, :, None] * signal[:, None]).reshape(len(signal), -1)
    if (block := int(np.ceil(worth_one / 8))) > 1:
        starts = np.arange(0, len(signal), block)
        shares = np.add.reduceat(missing, starts, axis=1, dtype=float) / np.diff(
            starts, append=len(signal)
        )
        missing, products = (
            np.where(shares < 1, shares / block, 1),
            np.add.reduceat(products, starts),
        )
    lost = missing.astype(float) @ products
    return Tally((lost,)) if flipped else Tally(per_row=(from_lost(lost).T,))


def _from_lost(precision: np.ndarray, axes: np.ndarray, lost: np.ndarray) -> np.ndarray:
    out, gappy = np.zeros((len(lost), len(axes))), lost.any(axis=1)
    extra = np.linalg.inv(precision - lost[gappy].reshape(-1, *precision.shape)) - np.linalg.inv(
        precision
    )
    out[gappy] = DEVIATIONS * np.sqrt(
        np.maximum(np.einsum("ja,iab,jb->ij", axes, extra, axes, optimize=True), 0)
    )
    return out
