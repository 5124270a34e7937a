"""The numbers of a fit, with their labels. `Result` adds what is said of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.model import names
from biarch.model.arrays import MOSTLY, Arrays
from biarch.model.evaluation import curves_at
from biarch.model.indicator_fit import IndicatorFit, Margins, Noise
from biarch.model.left_out import left_out_errors
from biarch.model.moments import Moments
from biarch.model.ranges import Interval, is_open, with_noise
from biarch.panel.indicators import (
    UNNAMED,
    is_single_panel,
    joined_columns,
    joined_rows,
    under_name,
)
from biarch.panel.nouns import Nouns
from biarch.panel.times import format_times
from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.anchors import Anchors
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.log_scale import AskedLogScale, LogScale
from biarch.prepare.notes import by_indicator
from biarch.prepare.prepared import InputRows, Prepared
from biarch.prepare.set_aside import REASONS
from biarch.prepare.stacking import Standing
from biarch.prepare.steps import Transform
from biarch.specification.settings import Specification

FILLED_MARK = "*"
ROUNDING = 1e-12  # a curve whose spread is a smaller share of the values does not vary
LEAST_SPREAD = 1e-6  # of its error: squares are summed about the fitted mean, and so rounded
NEGLIGIBLE_ERROR = 1e-4  # of the range of the fitted values
MOST_INDICATORS = 6  # that a page has room to show one by one

Item = TypeVar("Item")


class Rival(NamedTuple):
    """Its titles are in the order of the fit's archetypes, and are empty where the name agrees."""

    curve_titles: tuple[str, ...]
    time_titles: tuple[str, ...]
    rss: float


@dataclass(frozen=True, eq=False, repr=False)
class Estimates:
    """Members that begin with an underscore are for the rest of the package, and not for users."""

    curves: pd.Index
    curve_archetypes: tuple[str, ...]
    time_archetypes: tuple[str, ...]
    converged: bool
    n_iter: int
    notes: tuple[str, ...]
    settings: Specification
    arrays: Arrays  # of the indicators side by side, as are the noise and the margins
    _fits: Mapping[str, IndicatorFit]
    _noise: Noise
    _margins: Margins
    _input_rows: InputRows
    _prepared: Prepared | None  # None in a result from a model file
    _rival: Rival | None  # an unlike fit that is about as good
    _is_part: bool = False  # its weights were fitted to other indicators too

    @property
    def times(self) -> pd.Index:
        return self._first.times

    @property
    def rss(self) -> float:
        return sum(fit.standing.scale**2 * fit.rss for fit in self._fits.values())

    @property
    def tss(self) -> float:
        return sum(fit.standing.scale**2 * fit.tss for fit in self._fits.values())

    @property
    def stop_reason(self) -> str:
        # A fit is exact only if its worst indicator is.
        return min(self.parts, key=lambda part: part.explained)._first.stop_reason

    @property
    def cautions(self) -> tuple[str, ...]:
        return tuple(by_indicator({name: fit.cautions for name, fit in self._fits.items()}))

    @property
    def indicators(self) -> Mapping[str, Self]:
        return {} if is_single_panel(self._fits) else self._alone

    @property
    def named_parts(self) -> Mapping[str, Self]:
        """The result of each indicator, by name. A single panel has the empty name."""
        return self.indicators or {UNNAMED: self}

    @property
    def parts(self) -> list[Self]:
        """The result of each indicator, or this one alone."""
        return list(self.named_parts.values())

    @property
    def k(self) -> int:
        """The number of curve archetypes."""
        return len(self.curve_archetypes)

    @property
    def c(self) -> int | None:
        """The number of time archetypes; None in plain archetype analysis."""
        return len(self.time_archetypes) or None

    @property
    def explained(self) -> float:
        """1 - RSS / TSS."""
        return 1 - self.rss / self.tss if self.tss > 0 else 1.0

    @property
    def typical_explained(self) -> float | None:
        """The median, over the curves that vary, of the share explained about the curve's mean."""
        arrays = self.arrays
        varies = arrays.curve_spread > ROUNDING * np.abs(arrays.archetypes).min()
        varies &= arrays.curve_spread > LEAST_SPREAD * arrays.curve_rmse
        counted = varies & (arrays.sample_weights > 0)
        if not counted.any():
            return None
        unexplained = (arrays.curve_rmse[counted] / arrays.curve_spread[counted]) ** 2
        return float(np.median(1 - unexplained))

    @property
    def explained_by_column(self) -> pd.Series:
        """The share explained of each column, about its own mean. NaN where it does not vary."""
        tables = {}
        for name, fit in self._fits.items():
            rss, tss = fit.column_sums
            shares = 1 - rss / np.where(tss > 0, tss, np.nan)
            tables[name] = _table(shares[None], ["explained"], fit.times)
        return joined_columns(tables).iloc[0]

    @property
    def transforms(self) -> tuple[str, ...]:
        """The steps that the data went through: `"log"`, or `"debt=log"` for an indicator."""
        return tuple(
            under_name(name, str(step), separator="=")
            for name, fit in self._fits.items()
            for step in fit.steps.of_kind(Transform)
        )

    @property
    def tamed(self) -> bool:
        """Whether a few cells dominated, so that the fit is on the log or the asinh scale."""
        return any(
            isinstance(fit.steps.scale, LogScale | AsinhScale) for fit in self._fits.values()
        )

    @cached_property
    def namesakes(self) -> tuple[int, ...]:
        """The row of the curve that stands for each curve archetype."""
        arrays = self.arrays
        return names.namesakes(arrays.alpha, arrays.beta, self.curves, self.curve_archetypes)

    @cached_property
    def curve_titles(self) -> tuple[str, ...]:
        """The names as they are shown: "like HU" where the namesake is under half of a blend."""
        return names.titles(self.curve_archetypes, self.arrays.beta, self.curves, names.curve_texts)

    @cached_property
    def time_titles(self) -> tuple[str, ...]:
        """Likewise for the time archetypes."""
        if self.arrays.theta is None:
            return ()
        return names.titles(self.time_archetypes, self.arrays.theta.T, self.times, names.time_texts)

    @property
    def alpha(self) -> pd.DataFrame:
        """Each curve's weights on the curve archetypes."""
        return _table(self.arrays.alpha, self.curves, self.curve_archetypes)

    @property
    def beta(self) -> pd.DataFrame:
        """The curves that each curve archetype is built from."""
        return _table(self.arrays.beta, self.curve_archetypes, self.curves)

    @property
    def theta(self) -> pd.DataFrame:
        """The times that each time archetype is built from."""
        return _table(self.arrays.theta, self.times, self.time_archetypes)

    @property
    def gamma(self) -> pd.DataFrame:
        """Each time's weights on the time archetypes."""
        return _table(self.arrays.gamma, self.time_archetypes, self.times)

    @property
    def alpha_range(self) -> Interval:
        """How far the gaps leave each alpha undetermined. Without gaps, `low` and `high` meet."""
        return Interval.about(self.alpha, self._margins.alpha.value)

    @property
    def gamma_range(self) -> Interval:
        """How far the gaps leave each gamma undetermined."""
        return Interval.about(self.gamma, self._margins.gamma.value.T)

    @property
    def alpha_interval(self) -> Interval:
        """90% intervals for noise and gaps together, given the archetypes."""
        margins = with_noise(
            self._margins.alpha.value,
            self.profiles,
            weights=self.profile_weights,
            errors=self.arrays.curve_rmse**2,
            error=self._noise.variance,
            persistence=self._noise.persistence.value,
        )
        return Interval.about(self.alpha, margins)

    @property
    def gamma_interval(self) -> Interval:
        """90% intervals for gamma, given the archetypes."""
        gamma = self.gamma
        margins = with_noise(
            self._margins.gamma.value,
            self.time_profiles,
            weights=self._time_profile_weights,
            errors=self.arrays.time_rmse**2,
            error=self._noise.variance,
            persistence=0,  # curves have no neighbours
        )
        return Interval.about(gamma, margins.T)

    @cached_property
    def open_curves(self) -> np.ndarray:
        """For each curve, whether the gaps leave it undetermined which archetype leads."""
        return is_open(self.arrays.alpha, self._margins.alpha.value)

    @cached_property
    def open_times(self) -> np.ndarray:
        """For each time, whether the gaps leave it undetermined which archetype leads."""
        if self.arrays.gamma is None:
            return np.zeros(len(self.times), bool)
        return is_open(self.arrays.gamma.T, self._margins.gamma.value)

    @property
    def archetypes(self) -> pd.DataFrame:
        """Z: curve archetypes in rows, and time archetypes (or, without them, times) in columns."""
        return self._like_z(lambda fit: fit.core_in_units(fit.arrays.archetypes))

    @property
    def archetypes_filled(self) -> pd.DataFrame:
        """The share of each value of Z that rests on filled cells."""
        theta = self.arrays.theta
        if theta is None:
            return self._like_z(lambda fit: fit.arrays.filled)
        return self._like_z(lambda fit: fit.arrays.filled @ theta)

    @property
    def archetypes_marks(self) -> np.ndarray:
        """A star for each value of Z that rests mostly on filled cells, and else an empty text."""
        return np.where(self.archetypes_filled > MOSTLY, FILLED_MARK, "")

    @property
    def archetype_curves(self) -> pd.DataFrame:
        """Each curve archetype at every time: its mixture of real curves."""
        curves = [fit.arrays.archetype_curves for fit in self._fits.values()]
        return self._through_time(curves, self.curve_archetypes)

    @property
    def profiles(self) -> np.ndarray:
        """The k x m curves that alpha mixes to give the fitted values."""
        return self.arrays.profiles

    @property
    def time_profiles(self) -> np.ndarray:
        """The c x n cross-sections that gamma mixes to give the fitted values."""
        return self.arrays.time_profiles

    @property
    def profile_weights(self) -> np.ndarray:
        """The weight of each column of `profiles`."""
        return np.concatenate([fit.arrays.time_weights for fit in self._fits.values()])

    @property
    def set_aside(self) -> pd.DataFrame:
        """What was screened out: `curve`, `time` (none for a whole curve), `value`, `reason`."""
        tables = {}
        for name, fit in self._fits.items():
            faults = fit.set_aside
            tables[name] = pd.DataFrame(
                {
                    "curve": self.curves.to_flat_index()[faults.rows],
                    "time": pd.Series(fit.given_times.to_flat_index()[faults.columns]).mask(
                        faults.are_curves
                    ),
                    "value": faults.values,
                    "reason": np.array(REASONS)[faults.reasons],
                }
            )
        return joined_rows(tables)

    @property
    def curve_summary(self) -> pd.DataFrame:
        """For each curve: its leading archetype and weight, error, share observed and `open`."""
        arrays = self.arrays
        summary = leading_weights(
            arrays.alpha, self.open_curves, self.curves, self.curve_archetypes
        )
        return summary.assign(
            rmse=arrays.curve_rmse, observed=arrays.curve_observed, open=self.open_curves
        )

    @property
    def time_summary(self) -> pd.DataFrame:
        """For each time: the leading archetype, its weight, the error, and `open`."""
        weights = self.gamma.to_numpy().T
        summary = leading_weights(weights, self.open_times, self.times, self.time_archetypes)
        return summary.assign(rmse=self.arrays.time_rmse, open=self.open_times)

    @property
    def archetype_summary(self) -> pd.DataFrame:
        """For each curve archetype: its namesake's alpha, makeup, filled share and curves led."""
        arrays = self.arrays
        leaders = arrays.alpha.argmax(axis=1)[~self.open_curves]
        columns = {
            "alpha": arrays.alpha[list(self.namesakes), range(self.k)],
            "built_from": [names.recipe(beta, self.curves) for beta in arrays.beta],
            "completed": arrays.filled.mean(axis=1),
            "leads": np.bincount(leaders, minlength=self.k),
        }
        return pd.DataFrame(columns, index=self.curve_archetypes)

    @property
    def time_archetype_summary(self) -> pd.DataFrame:
        """For each time archetype: what it is built from, and its filled share."""
        texts = pd.Index(format_times(self.times))
        columns = {
            "built_from": [names.recipe(theta, texts) for theta in self.theta.to_numpy().T],
            "completed": self.arrays.time_archetype_completed,
        }
        return pd.DataFrame(columns, index=self.time_archetypes)

    def evaluate(self, times: Any, derivative: int = 0) -> pd.DataFrame:
        """The archetype curves at any times: in the smoothing basis, or else along straight lines.

        Parameters
        ----------
        times : time or sequence of times
            Of the same kind as the panel's, and within its span.
        derivative : {0, 1, 2}
            For a smoothed fit, per unit of `arrays.positions`.

        Returns
        -------
        DataFrame
        """
        tables = {name: curves_at(fit, times, derivative) for name, fit in self._fits.items()}
        return joined_columns(tables).set_axis(self.curve_archetypes)

    def fitted(self, rows: Any = ALL) -> pd.DataFrame:
        """The model's values for the curves at these row positions.

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        values = [self.arrays.alpha[rows] @ fit.arrays.profiles for fit in self._fits.values()]
        return self._through_time(values, self.curves[rows])

    def observed(self, rows: Any = ALL) -> pd.DataFrame:
        """The data at these row positions, with NaN in the gaps and in what was set aside.

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        indicators = self._data("This", rows).indicators
        values = [fetch(indicators[name].panel.values, rows) for name in self._fits]
        return self._through_time(values, self.curves[rows])

    def completed(self, rows: Any = ALL) -> pd.DataFrame:
        """The panel that was fitted: the data with its gaps filled, and smoothed if it was.

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        indicators = self._data("This", rows).indicators
        values = [fetch(indicators[name].data.values, rows) for name in self._fits]
        return self._through_time(values, self.curves[rows])

    def _data(self, purpose: str, rows: Any = ALL) -> Prepared:
        """The data that were fitted, once these rows of them are known to be as they were."""
        if self._prepared is None:
            raise InputError(
                f"{purpose} needs the data. A model file does not hold the data, so fit again."
            )
        self._prepared.require_unchanged(rows)
        return self._prepared

    @cached_property
    def _left_out_errors(self) -> np.ndarray:
        return left_out_errors(self._data("Judging the curves"), self.arrays)

    @property
    def _usual_error(self) -> float:
        """The median of those or, if most curves are fitted exactly, their root mean square."""
        errors = self._left_out_errors[self.arrays.sample_weights > 0]
        rounding = NEGLIGIBLE_ERROR * np.ptp(self.profiles) + ROUNDING * np.abs(self.profiles).max()
        median = float(np.nanmedian(errors))
        if median > rounding:
            return median
        return max(float(np.sqrt(np.nanmean(errors**2))), rounding) or 1.0

    @cached_property
    def _moments(self) -> Moments:
        """Of one indicator's observed values."""
        return Moments.of(self._data("This").panel.values, self._first.steps, self.arrays, ALL)

    def _moments_of(self, columns: slice) -> Moments:
        """To be set beside `_moments`, which has checked that the data are as they were."""
        assert self._prepared is not None
        return Moments.of(self._prepared.panel.values, self._first.steps, self.arrays, columns)

    @property
    def _curve_title_of(self) -> dict[str, str]:
        return dict(zip(self.curve_archetypes, self.curve_titles, strict=True))

    @property
    def _time_title_of(self) -> dict[str, str]:
        return dict(zip(self.time_archetypes, self.time_titles, strict=True))

    @cached_property
    def _is_anchor(self) -> np.ndarray:
        """For each curve archetype, and then for each time archetype."""
        anchors = Anchors.of(self.settings, self.curves, self.times)
        is_anchor = np.zeros(self.k + (self.c or 0), bool)
        is_anchor[self.arrays.beta[:, list(anchors.rows)].argmax(axis=0)] = True
        if self.arrays.theta is not None:
            is_anchor[self.k + self.arrays.theta[list(anchors.columns)].argmax(axis=1)] = True
        return is_anchor

    @property
    def _on_scale(self) -> str:
        """Such as ", on the log scale", for a share or an error that is not in the shown units."""
        names = {fit.steps.scale.name for fit in self._fits.values() if fit.steps.scale}
        if any(fit.column_scale for fit in self._fits.values()):
            names.add("standardised")
        return f", on the {' and the '.join(sorted(names))} scale" if names else ""

    @property
    def _shown_transforms(self) -> tuple[str, ...]:
        """Of one indicator's, those that the shown values have been through."""
        return self.transforms[:-1] if self._first.steps.of_kind(AskedLogScale) else self.transforms

    @property
    def _nouns(self) -> Nouns:
        return Nouns.of(self.arrays.positions)

    @property
    def _is_table(self) -> bool:
        return self.arrays.positions is None

    @property
    def _has_data(self) -> bool:
        return self._prepared is not None

    @property
    def _has_one_grid(self) -> bool:
        """In plain archetype analysis, each indicator may have times of its own."""
        return all(fit.times.equals(self.times) for fit in self._fits.values())

    @property
    def _first(self) -> IndicatorFit:
        """For each of `parts`, the only one."""
        return next(iter(self._fits.values()))

    @property
    def _time_profile_weights(self) -> np.ndarray:
        return np.tile(self.arrays.sample_weights, len(self._fits))

    @cached_property
    def _alone(self) -> dict[str, Self]:
        """Each indicator as a single panel, with the weights and the margins that all share."""
        return {
            name: replace(
                self,
                notes=fit.notes,
                settings=self.settings.of_indicator(name),
                arrays=fit.arrays,
                _fits={UNNAMED: replace(fit, standing=Standing())},
                _noise=fit.noise,
                _prepared=self._prepared and self._prepared.alone(name),
                _rival=None if len(self._fits) > 1 else self._rival,
                _is_part=len(self._fits) > 1,
            )
            for name, fit in self._fits.items()
        }

    def _like_z(self, values_of: Callable[[IndicatorFit], np.ndarray]) -> pd.DataFrame:
        tables = {}
        for name, fit in self._fits.items():
            columns = self.time_archetypes or fit.times
            tables[name] = _table(values_of(fit), self.curve_archetypes, columns)
        return joined_columns(tables)

    def _through_time(self, matrices: list[np.ndarray], rows: Any) -> pd.DataFrame:
        """From a matrix for each indicator, on the scale that was fitted, to the data's units."""
        tables = {}
        for (name, fit), values in zip(self._fits.items(), matrices, strict=True):
            tables[name] = _table(fit.steps.undo(values), rows, fit.times)
        return joined_columns(tables)


def first_few(by_indicator: Mapping[str, Item]) -> dict[str, Item]:
    return dict(islice(by_indicator.items(), MOST_INDICATORS))


def _table(values: np.ndarray | None, rows: Any, columns: Any) -> pd.DataFrame:
    if values is None:
        raise AttributeError("Plain archetype analysis has no time archetypes.")
    return pd.DataFrame(values, pd.Index(rows), pd.Index(columns), copy=True)


def leading_weights(
    weights: np.ndarray, undetermined: np.ndarray, labels: pd.Index, archetypes: tuple[str, ...]
) -> pd.DataFrame:
    """The largest weight of each row, and its archetype unless that is undetermined."""
    codes = np.where(undetermined, -1, weights.argmax(axis=1))
    leaders = pd.Categorical.from_codes(codes, pd.Index(archetypes))
    return pd.DataFrame({"archetype": leaders, "weight": weights.max(axis=1)}, index=labels)
