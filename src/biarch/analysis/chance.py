"""Whether the curves move together more than independent series of the same persistence do.

The cosine transform of a stationary series, or of a random walk, has nearly independent coefficients. So giving each
a random sign makes a series with the same spectrum that has nothing to do with the others. The statistic is the top
singular value of the whitened coefficients, in whichever band of low frequencies it stands out most.
"""

import numpy as np
from scipy.fft import dct, idct

from biarch.parallel.matrices import fetch
from biarch.prepare.prepared import Prepared

SURROGATES = 199
# With more curves, the slight dependence that is left among the coefficients would begin to pass for structure.
MOST_CURVES = 40
MARGIN = 0.3  # standard deviations, which allow for that dependence
MOST_FREQUENCIES, MOST_GAPPY_TIMES = 256, 2000
LEAST_CURVES, LEAST_TIMES = 2, 5


def p_chance(cells: Prepared) -> float:
    """NaN where there are too few curves or times that vary. Indicators are combined by Simes' rule."""
    each = np.sort([p for p in map(_of_one, cells.parts) if p == p])
    return float((each * len(each) / np.arange(1, len(each) + 1)).min()) if len(each) else np.nan


def _of_one(cells: Prepared) -> float:
    rng = np.random.default_rng(0)
    values = _fullest_curves(cells, rng)
    if len(values) < LEAST_CURVES or values.shape[1] < LEAST_TIMES:
        return np.nan
    lines = _Lines(np.isnan(values))
    coefficients = dct(lines(np.nan_to_num(values)), norm="ortho")
    kept = _telling_frequencies(coefficients)
    if (
        lines.needed and values.shape[1] <= MOST_GAPPY_TIMES
    ):  # the surrogates get the same gaps, filled alike
        surrogates = idct(
            coefficients * rng.choice([-1.0, 1.0], (SURROGATES, *values.shape)), norm="ortho"
        )
        surrogates = dct(lines(surrogates), norm="ortho")[..., kept]
    else:
        surrogates = coefficients[:, kept] * rng.choice(
            [-1.0, 1.0], (SURROGATES, len(values), len(kept))
        )
    panels = np.concatenate([coefficients[None, :, kept], surrogates])
    bands = [size for size in (4, 8, 16, 64) if size < len(kept) / 1.5] + [len(kept)]
    tops = np.array([_top_share(panels[..., :size]) for size in bands])
    scores = (
        (tops - tops.mean(axis=1, keepdims=True)) / (tops.std(axis=1, keepdims=True) + 1e-9)
    ).max(axis=0)
    return float((scores >= scores[0] - MARGIN).mean())


def _fullest_curves(cells: Prepared, rng: np.random.Generator) -> np.ndarray:
    """Curves that vary, at the times that count. None is chosen for its values, and their order does not matter."""
    rows = np.flatnonzero(cells.data.row_weights)
    rows = np.sort(
        rng.choice(
            rows, min(len(rows), max(MOST_CURVES, 400_000 // cells.data.shape[1])), replace=False
        )
    )
    values = fetch(cells.panel.values, rows, cells.data.column_weights > 0)
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
    values = values[np.argsort(np.nanmean(values, axis=1), kind="stable")]
    return values[np.lexsort((rng.random(len(values)), np.isnan(values).sum(axis=1)))[:MOST_CURVES]]


class _Lines:
    """Fills each curve's gaps from its own values alone: the completer would bring in the other curves."""

    def __init__(self, missing: np.ndarray) -> None:
        self.needed, times = bool(missing.any()), np.arange(missing.shape[1])
        ranks = np.array(
            [np.interp(times, times[~row], np.arange((~row).sum())) for row in missing]
        )
        seen = np.argsort(missing, axis=1, kind="stable")
        self.rows, self.share = np.arange(len(missing))[:, None], ranks % 1
        self.before, self.after = (
            seen[self.rows, end(ranks).astype(int)] for end in (np.floor, np.ceil)
        )

    def __call__(self, values: np.ndarray) -> np.ndarray:
        before, after = values[..., self.rows, self.before], values[..., self.rows, self.after]
        return before + self.share * (after - before)


def _telling_frequencies(coefficients: np.ndarray) -> np.ndarray:
    """All but the mean or, of many, the lowest and the strongest."""
    energy = (coefficients[:, 1:] ** 2 / (coefficients[:, 1:] ** 2).sum(axis=1, keepdims=True)).sum(
        axis=0
    )
    energy[: MOST_FREQUENCIES // 4] = np.inf
    return np.sort(np.argsort(-energy, kind="stable")[:MOST_FREQUENCIES]) + 1


def _top_share(panels: np.ndarray) -> np.ndarray:
    """The top squared singular value of each panel, once every curve and every frequency has the same size."""
    for axis in (2, 1, 2):
        panels = panels / (np.linalg.norm(panels, axis=axis, keepdims=True) + 1e-300)
    tall = panels if panels.shape[1] > panels.shape[2] else panels.swapaxes(1, 2)
    return np.linalg.eigvalsh(tall.swapaxes(1, 2) @ tall)[:, -1]
