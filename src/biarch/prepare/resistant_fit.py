"""A fit that faulty cells cannot pull, by whose residuals `robust` judges each cell.

A cell is expected to be what a few common factors give, plus what they leave in its neighbours. So
a shock that other curves share is expected, and so is one that lasts. Once the factors are learnt,
each curve is judged by itself.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from biarch.prepare.asinh_scale import median_and_deviation
from biarch.prepare.column_scale import is_mostly_zeros
from biarch.prepare.row_quantiles import row_quantiles

MOST_FACTORS = 8
ITEMS_PER_FACTOR = 6  # on the shorter side, or a fault could have a factor to itself
LEARNING_ROUNDS = 3
FITTING_ROUNDS = 3  # for each curve, on given factors

# A scale is this quantile of the absolute residuals, which a fifth of faulty cells cannot move far.
# In normal data it is 1.15 standard deviations.
SCALE_QUANTILE = 0.75
EVENT_QUANTILE = 0.68  # so a time at which a third of the curves are far out has a wide scale
SUSPECT = 4  # scales, beyond which a cell has no say in the fit
FAULTY = 6  # and beyond which it is a fault
# A smooth curve has residuals of next to nothing, beside which any real kink would be a fault.
LEAST_FAULT = 0.7  # of the curve's own scale about its median
# A real peak lifts its neighbours. A fault has at least this share of its height to itself.
LONE = 0.6
# Where this share of the cells hold one value, as among rare counts, the residuals understate how
# far the others may lie.
MANY_TIES = 0.25
# A cell without neighbours must be far out in its column.
FAR_IN_COLUMN = 7  # median deviations, or 4.7 standard deviations of normal data
LEAST_NEIGHBOURLY = 5  # times, for a cell to have four neighbours


class _Fitted(NamedTuple):
    cleaned: np.ndarray  # with what is expected in the place of gaps and of suspect cells
    residuals: np.ndarray
    # The part of a residual that lies outside most neighbours', so none at the edge of a step.
    excess: np.ndarray
    scales: np.ndarray


@dataclass(frozen=True, eq=False)
class ResistantFit:
    """Each array has a value, or a row, for each column."""

    centre: np.ndarray
    units: np.ndarray  # in which each column is measured: 1, unless cells have no neighbours
    factors: np.ndarray  # orthonormal
    noisiness: np.ndarray  # of each column's residuals, as a multiple of the usual
    least_scale: float
    has_neighbours: bool

    @classmethod
    def of(cls, sample: np.ndarray, are_times: bool) -> "ResistantFit":
        n_curves, n_times = sample.shape
        centre = np.nan_to_num(row_quantiles(sample.T))
        has_neighbours = are_times and n_times >= LEAST_NEIGHBOURLY
        units = np.ones(n_times) if has_neighbours else _units_of_columns(sample, centre)
        values = (sample - centre) / units
        fit = cls(
            centre=centre,
            units=units,
            factors=np.zeros((n_times, 0)),
            noisiness=np.ones(n_times),
            least_scale=_least_scale(sample if has_neighbours else values),
            has_neighbours=has_neighbours,
        )
        rank = min(MOST_FACTORS, min(n_curves, n_times) // ITEMS_PER_FACTOR)
        for _ in range(LEARNING_ROUNDS):
            fitted = fit._fitted(values)
            factors = _leading_factors(fitted.cleaned, rank)
            fit = replace(fit, factors=factors, noisiness=_noisiness(fitted.residuals))
        return replace(fit, noisiness=_noisiness(fit._fitted(values).residuals))

    def faults(self, curves: np.ndarray) -> np.ndarray:
        """Whether each cell is one."""
        values = (curves - self.centre) / self.units
        # The factors can misjudge a line that is like no other, so a fault must show without them.
        if not self.has_neighbours:
            least = np.full((len(curves), 1), FAR_IN_COLUMN)
            return self._far_among(np.abs(values) > least, values, least)
        least = LEAST_FAULT * _row_scales(curves - row_quantiles(curves)[:, None])
        levelled = _levelled(values)
        jumps = np.abs(values - levelled) > least
        is_fault = self._far_among(jumps, values, least)
        if not is_fault.any():
            return is_fault
        # A fault between two others shows only once they are gone.
        mended = np.where(is_fault, levelled, values)
        new_jumps = (np.abs(mended - _levelled(mended)) > least) & ~jumps
        return is_fault | self._far_among(new_jumps, mended, least)

    def _far_among(self, cells: np.ndarray, values: np.ndarray, least: np.ndarray) -> np.ndarray:
        """Only the rows that have such a cell are fitted, and they are often few."""
        rows = cells.any(axis=1)
        is_far = cells.copy()
        is_far[rows] &= self._are_far(values[rows], least[rows])
        return is_far

    def _are_far(self, values: np.ndarray, least: np.ndarray) -> np.ndarray:
        fitted = self._fitted(values)
        scales = fitted.scales
        if self.has_neighbours:
            # Turbulent times come in runs. A suspect neighbour widens the scale only so far.
            sizes = np.fmin(np.abs(np.nan_to_num(fitted.residuals)), SUSPECT * scales)
            _, turbulence = _middle_neighbours(sizes)
            scales = np.maximum(scales, turbulence)
        return np.abs(fitted.excess) > np.maximum(FAULTY * scales, least)

    def _fitted(self, values: np.ndarray) -> _Fitted:
        """Of centred curves, in `units`."""
        common = np.nan_to_num(row_quantiles(values))[:, None]
        cleaned = np.where(np.isnan(values), common, values)
        for round_number in range(FITTING_ROUNDS):
            if round_number and self.factors.size:  # the first has yet to find the suspect cells
                common = cleaned @ self.factors @ self.factors.T
            low = high = common
            if self.has_neighbours:
                low, high = (common + each for each in _middle_neighbours(cleaned - common))
            expected = (low + high) / 2
            residuals = values - expected
            excess = values - values.clip(low, high)
            excess[np.abs(excess) < LONE * np.abs(values - common)] = 0
            scales = _row_scales(residuals / self.noisiness)
            if not round_number:  # in a short curve, two faults spoil most of their neighbours too
                scales = np.minimum(scales, _row_scales(values - common))
            scales = np.maximum(scales * self.noisiness, self.least_scale)
            cleaned = np.where(np.abs(excess) <= SUSPECT * scales, values, expected)
        return _Fitted(cleaned, residuals, excess, scales)


def _levelled(values: np.ndarray) -> np.ndarray:
    """Each centred value, moved in among most of its neighbours. A gap counts as the centre."""
    return values.clip(*_middle_neighbours(np.nan_to_num(values)))


def _row_scales(residuals: np.ndarray) -> np.ndarray:
    return np.nan_to_num(row_quantiles(np.abs(residuals), SCALE_QUANTILE))[:, None]


def _noisiness(residuals: np.ndarray) -> np.ndarray:
    """Never under 1, since few curves can make a column look quiet by luck."""
    scales = _row_scales(residuals)
    relative = residuals / np.where(scales > 0, scales, np.inf)
    return np.fmax(row_quantiles(np.abs(relative.T), EVENT_QUANTILE), 1)


def _units_of_columns(sample: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The median distance from the centre, of the values that lie off it."""
    units = row_quantiles(np.where(sample == centre, np.nan, np.abs(sample - centre)).T)
    if is_mostly_zeros(sample, np.ones(len(sample))):  # a rare column has too few to show its own
        return np.fmax(units, median_and_deviation(sample)[1])
    return np.nan_to_num(units, nan=1)


def _least_scale(sample: np.ndarray) -> float:
    _, deviation = median_and_deviation(sample)
    _, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    return deviation if counts.max(initial=0) > MANY_TIES * counts.sum() else 0.0


def _leading_factors(cleaned: np.ndarray, rank: int) -> np.ndarray:
    """Of curves that count alike, so that the factors do not serve only the largest."""
    lengths = np.linalg.norm(cleaned, axis=1, keepdims=True)
    alike = cleaned / np.where(lengths > 0, lengths, 1)
    _, _, directions = np.linalg.svd(alike, full_matrices=False)
    return directions[:rank].T


def _middle_neighbours(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The second and the third in size of each cell's four neighbours, which are its nearest."""
    padded = np.hstack([values[:, [3, 4]], values, values[:, [-5, -4]]])
    before = padded[:, :-4], padded[:, 1:-3]
    after = padded[:, 3:-1], padded[:, 4:]
    one = np.maximum(np.minimum(*before), np.minimum(*after))
    other = np.minimum(np.maximum(*before), np.maximum(*after))
    return np.minimum(one, other), np.maximum(one, other)
