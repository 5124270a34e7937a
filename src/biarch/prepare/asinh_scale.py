"""A scale for panels that a few real, extreme cells would otherwise have to themselves."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from biarch.panel.labelled import Panel
from biarch.parallel.blocks import Rows, Tally, by_longer_side
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import sample_of
from biarch.prepare.steps import Context, Scale

# A panel is dominated if FEW of its cells hold more than DOMINANT of its variation. In normal
# data they hold about a twelfth.
FEW = 0.01
DOMINANT = 0.75
LEAST_CELLS = 100  # below this, a hundredth of them is no cell at all
# A deviation under TIED of the LARGE quantile of them is rounding, as in a solar panel's nights.
TIED = 1e-5
LARGE = 0.9
SAMPLED_CELLS = 100_000  # enough to settle a median, and quick to sort


@dataclass(frozen=True)
class AsinhScale(Scale):
    """Nearly linear within `width` of `level`, and logarithmic far from it."""

    name = "asinh"

    level: float
    width: float

    @classmethod
    def of(cls, values: Any, weights: np.ndarray) -> "AsinhScale":
        """About the median, in median deviations, so that the data's units do not matter."""
        return cls(*median_and_deviation(sample_of(values, weights, SAMPLED_CELLS)))

    def apply(self, panel: Panel, context: Context) -> Panel:
        return replace(panel, values=cellwise(self.scaled, panel.values))

    def undo(self, values: Any) -> Any:
        return self.level + self.width * np.sinh(values)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - np.float64(self.level)) / self.width)


def median_and_deviation(sample: np.ndarray) -> tuple[float, float]:
    """Of the observed values. Ties at the median, such as zeros, do not narrow the deviation."""
    known = sample[~np.isnan(sample)]
    if not len(known):
        return 0.0, 1.0
    level = float(np.median(known))
    deviations = np.abs(known[known != level] - level)
    if not len(deviations):
        return level, abs(level) or 1.0
    is_real = deviations > TIED * np.quantile(deviations, LARGE, method="lower")
    return level, float(np.median(deviations[is_real]))


def share_of_the_few(values: Any, weights: np.ndarray, any_far_out: bool) -> float:
    """The share of the variation that lies in the hundredth of the cells that are furthest out."""
    sample = sample_of(values, weights, SAMPLED_CELLS)
    known = sample[~np.isnan(sample)]
    if len(known) < LEAST_CELLS:
        return 0.0
    mean = known.mean()
    n_few = int(FEW * len(known))
    squares = np.partition((known - mean) ** 2, len(known) - n_few)
    of_the_rest = squares[:-n_few].mean() * (1 - FEW)
    variance = squares.mean()
    is_partial = sample.size < np.count_nonzero(weights) * values.shape[1]
    if any_far_out and is_partial:  # the sample can miss the very cells that matter
        variance = _mean_square(values, weights > 0, mean)
    if not variance > 0:
        return 0.0
    return float(1 - of_the_rest / variance)


def _mean_square(values: Any, counted: np.ndarray, mean: float) -> float:
    """About `mean`, over the observed cells of the `counted` curves."""
    oriented, flipped = by_longer_side(values)
    if flipped:
        tally = Rows(oriented).reduce(partial(_squares_chunk, mean, counted))
    else:
        tally = Rows(oriented, counted).reduce(partial(_squares_chunk, mean, None))
    [(squares, count)] = tally.sums
    return squares / count


def _squares_chunk(
    mean: float, columns: np.ndarray | None, chunk: np.ndarray, rows: np.ndarray, _: int
) -> Tally:
    # A mask copies the chunk, so it is used only where it leaves something out.
    if columns is not None and not columns.all():
        chunk = chunk[:, columns]
    if not rows.all():
        chunk = chunk[rows]
    centred = (chunk - mean).ravel(order="K")
    squares = centred @ centred
    if np.isnan(squares):
        centred = centred[~np.isnan(centred)]
        squares = centred @ centred
    return Tally((np.array([squares, len(centred)]),))
