"""The means and the spreads of the observed values, in the units in which results are shown."""

from typing import Any, NamedTuple

import numpy as np

from biarch.model.arrays import Arrays
from biarch.model.misfit import Lines, measure
from biarch.parallel.lazy import cellwise, selected
from biarch.prepare.steps import Steps


class Moments(NamedTuple):
    """Of some times. Curves and times without weight are left out, and the others count alike."""

    curve_means: np.ndarray  # NaN without a value
    curve_deviations: np.ndarray
    time_means: np.ndarray
    time_deviations: np.ndarray  # NaN with a single value
    mean: float  # of all the cells
    scaled_means: np.ndarray  # of the curves, on the scale that was fitted

    @classmethod
    def of(cls, values: Any, steps: Steps, arrays: Arrays, columns: slice) -> "Moments":
        """`values` are the observed ones, on the scale that was fitted."""
        values = selected(values, columns=columns)
        curves = (arrays.sample_weights > 0).astype(float)
        times = (arrays.time_weights[columns] > 0).astype(float)
        profiles = arrays.profiles[:, columns]
        scaled = shown = measure(values, arrays.alpha.T, profiles, curves, times)
        if steps.scale:
            in_units = cellwise(steps.undo, values)
            shown = measure(in_units, arrays.alpha.T, steps.undo(profiles), curves, times)
        curve_means, curve_deviations = _of_lines(shown.rows, curves)
        time_means, time_deviations = _of_lines(shown.columns, times)
        scaled_means, _ = _of_lines(scaled.rows, curves)
        mean = float(shown.centre(grand_mean=True)[0])
        return cls(curve_means, curve_deviations, time_means, time_deviations, mean, scaled_means)

    @property
    def spread(self) -> float:
        """The standard deviation among the curves at one time, on average."""
        known = self.time_deviations[~np.isnan(self.time_deviations)]
        return float(known.mean()) if len(known) else np.nan


def _of_lines(lines: Lines, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = lines.mass * counted
    means = np.where(counts > 0, lines.mean, np.nan)
    variances = np.where(counts > 1, lines.squares / np.maximum(counts - 1, 1), np.nan)
    return means, np.sqrt(variances)
