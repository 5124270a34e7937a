"""Putting the columns of a table on one scale, so that their units do not decide the fit."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from biarch.panel.labelled import Panel
from biarch.panel.matching import places_among_texts
from biarch.panel.times import format_times
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import sample_of
from biarch.prepare.column_means import column_means
from biarch.prepare.steps import Context, Step

ROUNDING = 1e-14  # a column whose deviation is a smaller share of its mean does not vary
SAMPLED_CELLS = 10_000
# Where this share of the cells are 0, they count or mark things of one kind, such as words. Scaling
# would give the rarest as much weight as the commonest.
MOSTLY_ZEROS = 0.5
MANY_COLUMNS = 20  # from which so many zeros are not just a few switches among measurements
QUIET = 0.05  # of the columns: so few that hardly vary do not decide
UNLIKE_SPREADS = 5  # at this ratio of deviations, one column weighs as much as 25 others


class ColumnMoments(NamedTuple):
    """Of the observed values. A column that has none, or does not vary, has a deviation of 0."""

    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, values: Any, weights: np.ndarray) -> "ColumnMoments":
        # Two passes, so that a large level costs no precision.
        means = column_means(values, weights)
        variances = column_means(values, weights, of=lambda chunk: (chunk - means) ** 2)
        deviations = np.sqrt(variances)
        return cls(means, np.where(deviations > ROUNDING * np.abs(means), deviations, 0))

    @property
    def have_unlike_spreads(self) -> bool:
        spreads = np.sort(self.deviations[self.deviations > 0])
        trimmed = int(QUIET * len(spreads))
        return len(spreads) > 1 and spreads[-1] > UNLIKE_SPREADS * spreads[trimmed]

    @property
    def have_unlike_levels(self) -> bool:
        """Whether most of the variation is between the columns, and not within them."""
        return bool(0 < np.mean(self.deviations**2) < self.means.var())


def is_mostly_zeros(values: Any, weights: np.ndarray) -> bool:
    sample = sample_of(values, weights, SAMPLED_CELLS)
    return values.shape[1] >= MANY_COLUMNS and np.mean(sample == 0) > MOSTLY_ZEROS


@dataclass(frozen=True, eq=False)
class ColumnScale(Step):
    """Each column less its mean, over its standard deviation."""

    uses_other_cells = True

    columns: tuple[str, ...]
    means: np.ndarray
    units: np.ndarray  # the deviations, or 1 where a column does not vary

    @classmethod
    def of(cls, panel: Panel, moments: ColumnMoments) -> "ColumnScale":
        units = np.where(moments.deviations > 0, moments.deviations, 1)
        return cls(tuple(format_times(panel.times)), moments.means, units)

    def apply(self, panel: Panel, context: Context) -> Panel:
        """A new column is scaled by its own moments."""
        places = places_among_texts(format_times(panel.times), self.columns)
        means = self.means[places]
        units = self.units[places]
        if (places < 0).any():
            own = self.of(panel, ColumnMoments.of(panel.values, np.ones(len(panel.curves))))
            means = np.where(places < 0, own.means, means)
            units = np.where(places < 0, own.units, units)
        return replace(
            panel, values=cellwise(_standardised, panel.values, means[None], units[None])
        )

    def for_fold(self, panel: Panel, context: Context) -> Step:
        """About the means of the rows that are kept. The units stay, so that folds add up."""
        assert context.holdout is not None
        moments = ColumnMoments.of(panel.values, context.holdout.training_curves)
        places = places_among_texts(self.columns, format_times(panel.times))
        is_known = (places >= 0) & (moments.deviations[places] > 0)
        return replace(self, means=np.where(is_known, moments.means[places], self.means))

    def undo(self, values: Any) -> Any:
        """Of values that have all the columns. A 0 comes back as 0, and not as rounding."""
        in_units = self.means + self.units * values
        return np.where(np.abs(in_units) < ROUNDING * np.abs(self.means), 0, in_units)


def _standardised(values: np.ndarray, means: np.ndarray, units: np.ndarray) -> np.ndarray:
    return (values - means) / units
