"""Where a series of points really changes, how sure each date is, and whether it drifts.

Steps, a smooth trend, and the two together compete. Each step, and the trend, must explain more
than noise of this size and memory could.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from biarch.analysis.partition import SHORTEST, less_means, partition, stretch_means
from biarch.model.ranges import LEAST_INDEPENDENT_CELLS, cells_worth_one
from biarch.prepare.factors import persistence_of

DEVIATION_IN_MADS = 1.4826  # in normal data
# A change costs this many times ln(m) variances. The best step in pure noise gains about 2.
CHARGE = 3
FEW_TIMES = 20  # at which the charge is doubled, since few times tell little of their variance
# Swings are noise if they last under the cube root of m, the usual bandwidth for a long-run
# variance, and under this share of the period.
LONGEST_SWING = 1 / 25
FAR = 4  # deviations from its neighbours' median, beyond which a lone time is a spike

# Steps are all that happens if they leave at most this many times the variance of the noise,
ONLY_NOISE = 2
SUDDEN = 0.5  # and each makes this much of its height at once.
# A random walk does both if it is cut short enough. So they must last so many times on average,
LASTING = 12
HIGH = 6  # or else each be so many deviations high.

# Otherwise the series wanders, any cut explains something, and a change must explain this share.
LEAST_SHARE = 0.03
# There a trend does as well as steps if, for each step that it spares, it explains this much less.
SPARED_SHARE = 0.01
# In the whole, no time counts for more than twice the distance that nine in ten stay within.
FURTHEST = 2
MOST_TIMES = 0.9

TREND_DEGREE = 2  # it can bend, as growth does
STRAIGHT = 0.75  # of a drift is a straight line. With less, it is a rise and a fall.
BACKFITS = 2  # in which the trend and the steps on it are fitted in turn
# The 95% point of the likelihood ratio for a date, −2 ln(1 − √0.95). The means and the variance are
# estimates too, so that leaves a margin over 90%.
LIKELIHOOD_LIMIT = 7.35


class Breaks(NamedTuple):
    """By position: the first time after each change, and how early and late that could be."""

    at: np.ndarray
    earliest: np.ndarray
    latest: np.ndarray
    drifts: bool
    are_steps: bool  # nothing but noise, and the drift, is left between them


class _Description(NamedTuple):
    bounds: np.ndarray
    detrended: np.ndarray
    drifts: bool

    @property
    def rss(self) -> float:
        return float(np.square(less_means(self.detrended, self.bounds)).sum())

    def cost(self, charge: float) -> float:
        n_changes = len(self.bounds) - 2
        return self.rss + charge * (n_changes + self.drifts)

    def is_complete(self, noise: float) -> bool:
        """Whether nothing else happens, but noise of this variance."""
        points = self.detrended
        steps = np.diff(stretch_means(points, self.bounds), axis=0)
        squared_heights = np.vecdot(steps, steps)
        after = self.bounds[1:-1, None] + np.arange(SHORTEST)
        jumps = points[after].mean(axis=1) - points[after - SHORTEST].mean(axis=1)
        are_sudden = (np.vecdot(jumps, steps) > SUDDEN * squared_heights).all()
        are_high = (squared_heights > HIGH**2 * noise).all()
        are_lasting = np.diff(self.bounds).mean() >= LASTING
        leaves_noise = self.rss <= ONLY_NOISE * len(points) * noise
        return bool(leaves_noise and are_sudden and (are_high or are_lasting))


def find_breaks(given: np.ndarray, positions: np.ndarray, least_variance: float) -> Breaks:
    """For m points in rows. The variance of their noise is taken to be at least as given."""
    n_times = len(given)
    if n_times < 2 * SHORTEST or not np.ptp(given, axis=0).any():
        none = np.zeros(0, int)
        return Breaks(none, none, none, drifts=False, are_steps=False)
    points = _without_spikes(given, least_variance)
    spikes = np.linalg.norm(given - points, axis=1)
    noise = max(_variance_of_blocks(points, 1), least_variance)
    long_run = max(_long_run_variance(points), least_variance)
    charge = CHARGE * np.log(n_times) * (1 + (FEW_TIMES / n_times) ** 2) * long_run

    trends = [_with_trend(points, positions, np.array([0, n_times]))]
    stepped = _steps_on_trend(points, positions, charge)
    if stepped.is_complete(noise):  # or else its steps only patch a trend of another shape
        trends.append(stepped)
    drifts = [trend for trend in trends if _is_steady(points - trend.detrended, positions)]
    level = _Description(partition(points, charge), points, drifts=False)
    if not level.is_complete(noise):
        variation = _robust_variation(points)
        level = level._replace(bounds=partition(points, max(charge, LEAST_SHARE * variation)))
        charge = max(charge, SPARED_SHARE * variation)
    best = min([level, *drifts], key=lambda description: description.cost(charge))

    bounds = best.bounds
    ranges = [
        start + _date_range(best.detrended[start:stop], at - start, spikes[start:stop], noise)
        for start, at, stop in zip(bounds, bounds[1:], bounds[2:], strict=False)
    ]
    earliest, latest = np.array(ranges, int).reshape(-1, 2).T
    return Breaks(bounds[1:-1], earliest, latest, best.drifts, best.is_complete(noise))


def _without_spikes(points: np.ndarray, least_variance: float) -> np.ndarray:
    """A far time that is too brief to be a regime is given the median of its neighbourhood."""
    # Not about their median, so that the ends of a steady trend stay where they are.
    usual = max(_robust_variance(np.diff(points, axis=0)) / 2, least_variance)
    # The furthest go first, since a crash beside a step makes its neighbours look far too.
    for _ in range(SHORTEST):
        medians = _over_neighbourhoods(np.median, points)
        squares = np.square(points - medians).sum(axis=1, keepdims=True)
        is_spike = (squares > FAR**2 * usual) & (squares >= _over_neighbourhoods(np.max, squares))
        if not is_spike.any():
            break
        points = np.where(is_spike, medians, points)
    return points


def _over_neighbourhoods(statistic: Callable[..., np.ndarray], values: np.ndarray) -> np.ndarray:
    """Of the rows about each, among which the shortest regime would just be a majority."""
    reach = SHORTEST - 1
    inner = statistic(sliding_window_view(values, 2 * reach + 1, axis=0), axis=2)
    return np.pad(inner, [(reach, reach), (0, 0)], mode="edge")


def _robust_variance(deviations: np.ndarray) -> float:
    """Summed over the columns, without the far rows. The median alone would be too uncertain."""
    rough = np.square(DEVIATION_IN_MADS * np.median(np.abs(deviations), axis=0)).sum()
    squares = np.vecdot(deviations, deviations)
    return float(squares[squares <= max(FAR**2 * rough, np.median(squares))].mean())


def _variance_of_blocks(points: np.ndarray, length: int) -> float:
    """What white noise would need, for neighbouring means of this length to differ as these do.

    A few steps do not raise it, and nor does a straight trend.
    """
    sums = np.cumsum(np.pad(points, [(1, 0), (0, 0)]), axis=0)
    blocks = sums[length:] - sums[:-length]
    differences = blocks[length:] - blocks[:-length]
    return _robust_variance(differences - np.median(differences, axis=0)) / (2 * length)


def _long_run_variance(points: np.ndarray) -> float:
    """The largest over all lengths of swing, so that neither memory nor a season makes changes."""
    n_times = len(points)
    longest = max(min(LONGEST_SWING * n_times, np.cbrt(n_times)), 1)
    lengths = {round(longest / 2**halvings) for halvings in range(int(np.log2(longest)) + 1)}
    return max(_variance_of_blocks(points, length) for length in {1, *lengths})


def _robust_variation(points: np.ndarray) -> float:
    distances = np.linalg.norm(points - points.mean(axis=0), axis=1)
    furthest = FURTHEST * np.quantile(distances, MOST_TIMES)
    return float(np.square(np.minimum(distances, furthest)).sum())


def _steps_on_trend(points: np.ndarray, positions: np.ndarray, charge: float) -> _Description:
    # The first slope is the median one, which steps do not tilt.
    lag = max(int(LONGEST_SWING * len(points)), 1)
    elapsed = positions[lag:] - positions[:-lag]
    slope = np.median((points[lag:] - points[:-lag]) / elapsed[:, None], axis=0)
    detrended = points - np.outer(positions - positions[0], slope)
    for _ in range(BACKFITS):
        description = _with_trend(points, positions, partition(detrended, charge))
        detrended = description.detrended
    return description


def _with_trend(points: np.ndarray, positions: np.ndarray, bounds: np.ndarray) -> _Description:
    """One trend, with a level of its own in each stretch."""
    scaled = (positions - positions.mean()) / np.ptp(positions)
    powers = scaled[:, None] ** np.arange(1, TREND_DEGREE + 1)
    coefficients, *_ = np.linalg.lstsq(less_means(powers, bounds), less_means(points, bounds))
    return _Description(bounds, points - powers @ coefficients, drifts=True)


def _is_steady(trend: np.ndarray, positions: np.ndarray) -> bool:
    times = positions - positions.mean()
    centred = trend - trend.mean(axis=0)
    along_a_line = np.square(times @ centred).sum() / (times @ times)
    return bool(along_a_line >= STRAIGHT * np.square(centred).sum())


def _date_range(points: np.ndarray, at: int, spikes: np.ndarray, noise: float) -> np.ndarray:
    """In two neighbouring regimes, the first and the last cut that fits about as well as `at`."""
    n_times = len(points)
    bounds = np.array([0, at, n_times])
    before, after = stretch_means(points, bounds)
    size = np.linalg.norm(after - before)
    # Each time's place along the step, from its middle.
    along = (points - (before + after) / 2) @ (after - before) / size
    errors = less_means(along[:, None], bounds).T
    inflation = cells_worth_one(persistence_of(errors), most=n_times / LEAST_INDEPENDENT_CELLS)
    variance = max(errors.var() * inflation, noise / points.shape[1])

    # A crash that is larger than the step does not tell on which side of it it lies.
    evidence = np.where(spikes > size, 0, 2 * size * along)
    rss = np.cumsum(evidence)[:-1]  # of each cut from 1 on, but for a constant
    plausible = 1 + np.flatnonzero(rss - rss[at - 1] <= LIKELIHOOD_LIMIT * variance)
    return plausible[[0, -1]]
