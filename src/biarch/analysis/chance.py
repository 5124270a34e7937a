"""Whether the curves move together more than independent series of the same persistence do.

The cosine transform of a stationary series, or of a random walk, has nearly independent
coefficients. So giving each a random sign makes a series with the same spectrum that has nothing to
do with the others. The statistics are the top singular value of the whitened coefficients in each
of some bands of low frequencies, and the energy of the mean standardised curve. The one that stands
out most decides, for the panel and for each surrogate alike.
"""

import numpy as np
from scipy.fft import dct, idct

from biarch.parallel.matrices import fetch
from biarch.prepare.prepared import Indicator
from biarch.prepare.transforms import Relative

SURROGATES = 199
LEAST_P = 1 / (SURROGATES + 1)  # the panel itself is one of those that are compared
# So many curves settle most panels, and are quick. They can miss a few that move together.
FIRST_CURVES = 40
MOST_CURVES = 160
# Standard deviations, for each FIRST_CURVES. They allow for the slight dependence that is left
# among the coefficients, which adds up over the curves.
MARGIN = 0.3
LEAST_CURVES = 2
LEAST_TIMES = 5  # beside the mean, they give the frequencies of the narrowest band

# These bound the work.
MOST_CELLS = 12_000  # in a second test, with more curves
MOST_CELLS_READ = 400_000  # in looking for the curves with the fewest gaps
MOST_GAPPY_TIMES = 2000  # for which the surrogates get the gaps, at two more transforms each
MOST_FREQUENCIES = 256
LOWEST_KEPT = 64  # of those frequencies. The others are chosen for their strength.

BANDS = (4, 8, 16, 64)  # how many of the lowest frequencies each holds. One more holds them all.
DISTINCT_BAND = 1.5  # a band within this factor of all the frequencies would only repeat that one
# Against division by zero.
_LEAST_DEVIATION = 1e-9
_LEAST_NORM = 1e-300


def p_of_curves(indicator: Indicator) -> float:
    """NaN where too few curves or times vary."""
    rng = np.random.default_rng(0)
    values = _fullest_curves(indicator, rng)
    n_curves, n_times = values.shape
    # Taking off their mean ties even unrelated curves together, and leaves one fewer that is free.
    is_relative = bool(indicator.steps.of_kind(Relative))
    if n_curves - is_relative < LEAST_CURVES or n_times < LEAST_TIMES:
        return np.nan

    def p_among(count: int) -> float:
        panels = _with_surrogates(values[:count], rng)
        if is_relative:
            panels = panels - panels.mean(axis=1, keepdims=True)
        scores = _scores(panels)
        own_score = scores[0]
        margin = MARGIN * max(count / FIRST_CURVES, 1)
        return float((scores >= own_score - margin).mean())

    p_value = p_among(FIRST_CURVES)
    affordable = min(n_curves, MOST_CELLS // n_times)
    if p_value <= LEAST_P or affordable <= FIRST_CURVES:
        return p_value
    return p_among(affordable)


def _fullest_curves(indicator: Indicator, rng: np.random.Generator) -> np.ndarray:
    """Those with the fewest gaps, of the curves that vary, at the times that count."""
    data = indicator.data
    counted = np.flatnonzero(data.row_weights)
    n_read = min(len(counted), max(FIRST_CURVES, MOST_CELLS_READ // data.shape[1]))
    rows = np.sort(rng.choice(counted, n_read, replace=False))
    values = fetch(indicator.panel.values, rows, data.column_weights > 0)

    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    values = values[varies]
    # Sorted, so that the order in which the curves came does not matter.
    values = values[np.argsort(np.nanmean(values, axis=1), kind="stable")]
    # Ties are broken at random, so that no curve is chosen for its values.
    n_gaps = np.isnan(values).sum(axis=1)
    fullest_first = np.lexsort((rng.random(len(values)), n_gaps))
    return values[fullest_first[:MOST_CURVES]]


def _with_surrogates(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The coefficients of the panel and then of its surrogates: panels x curves x frequencies."""
    n_times = values.shape[1]
    missing = np.isnan(values)
    interpolate = _Interpolator(missing)
    coefficients = dct(interpolate(np.nan_to_num(values)), norm="ortho")
    kept = _telling_frequencies(coefficients)
    if missing.any() and n_times <= MOST_GAPPY_TIMES:
        # The surrogates get the same gaps, filled alike.
        series = idct(_with_random_signs(coefficients, rng), norm="ortho")
        surrogates = dct(interpolate(series), norm="ortho")[..., kept]
    else:
        surrogates = _with_random_signs(coefficients[:, kept], rng)
    return np.concatenate([coefficients[None, :, kept], surrogates])


def _with_random_signs(coefficients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of the coefficients for each surrogate."""
    return coefficients * rng.choice([-1.0, 1.0], (SURROGATES, *coefficients.shape))


class _Interpolator:
    """Fills each curve's gaps by straight lines: the completer would bring in the other curves."""

    def __init__(self, missing: np.ndarray) -> None:
        times = np.arange(missing.shape[1])
        # Each time's rank among its curve's observed times, which is fractional in a gap.
        ranks = np.empty(missing.shape)
        for curve, is_observed in enumerate(~missing):
            observed = times[is_observed]
            ranks[curve] = np.interp(times, observed, np.arange(len(observed)))
        time_of_rank = np.argsort(missing, axis=1, kind="stable")
        self.rows = np.arange(len(missing))[:, None]
        self.before = time_of_rank[self.rows, np.floor(ranks).astype(int)]
        self.after = time_of_rank[self.rows, np.ceil(ranks).astype(int)]
        self.share = ranks % 1  # of the way from the one to the other

    def __call__(self, values: np.ndarray) -> np.ndarray:
        before = values[..., self.rows, self.before]
        after = values[..., self.rows, self.after]
        return before + self.share * (after - before)


def _telling_frequencies(coefficients: np.ndarray) -> np.ndarray:
    """All but the mean or, of many, the lowest and the strongest."""
    squares = coefficients[:, 1:] ** 2
    # In shares of each curve's own energy, so that no curve drowns out the others.
    energy = (squares / squares.sum(axis=1, keepdims=True)).sum(axis=0)
    energy[:LOWEST_KEPT] = np.inf
    strongest = np.argsort(-energy, kind="stable")[:MOST_FREQUENCIES]
    return np.sort(strongest) + 1  # past the mean


def _scores(panels: np.ndarray) -> np.ndarray:
    """For each panel, its z-score among them all, by the statistic in which it stands out most."""
    n_frequencies = panels.shape[2]
    bands = [band for band in BANDS if band < n_frequencies / DISTINCT_BAND]
    bands.append(n_frequencies)
    tops = [_top_share(panels[..., :band]) for band in bands]
    statistics = np.array([*tops, _common_amplitude(panels)])
    means = statistics.mean(axis=1, keepdims=True)
    deviations = statistics.std(axis=1, keepdims=True) + _LEAST_DEVIATION
    return ((statistics - means) / deviations).max(axis=0)


def _common_amplitude(panels: np.ndarray) -> np.ndarray:
    """The root energy of each panel's mean standardised curve.

    It sees a movement that most curves make in one direction, even at a single frequency, of which
    whitening leaves too little.
    """
    standardised = panels / (np.linalg.norm(panels, axis=2, keepdims=True) + _LEAST_NORM)
    return np.linalg.norm(standardised.mean(axis=1), axis=1)


def _top_share(panels: np.ndarray) -> np.ndarray:
    """The top squared singular value of each panel, once its curves and frequencies weigh alike."""
    # Whiten the curves, the frequencies, and the curves again.
    for axis in (2, 1, 2):
        panels = panels / (np.linalg.norm(panels, axis=axis, keepdims=True) + _LEAST_NORM)
    _, n_curves, n_frequencies = panels.shape
    if n_curves <= n_frequencies:
        panels = panels.swapaxes(1, 2)  # for the smaller Gram matrix
    gram = panels.swapaxes(1, 2) @ panels
    return np.linalg.eigvalsh(gram)[:, -1]
