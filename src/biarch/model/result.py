"""The labelled, immutable fit: what tables, figures, reports and files are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, listing, unknown_name
from biarch.model import headlines, names
from biarch.model.digest import Digest
from biarch.model.evaluation import curves_at
from biarch.model.plain_tables import plain
from biarch.model.ranges import Interval, is_open, with_noise
from biarch.panel.times import format_times
from biarch.parallel.matrices import fetch
from biarch.prepare.prepared import Prepared
from biarch.prepare.screening import REASONS, Cells
from biarch.prepare.smoothing import Smoother
from biarch.prepare.steps import Steps
from biarch.prepare.transforms import Transform
from biarch.solver.data import by_block, cross_sections

MOSTLY = 0.5  # a value "rests mostly on filled cells" above this share


@dataclass(frozen=True, eq=False)
class Arrays:
    """The numbers of a fit, read-only, on the scale that was fitted. AA has no `theta` and `gamma`."""

    alpha: np.ndarray  # n x k
    beta: np.ndarray  # k x n
    theta: np.ndarray | None  # m x c
    gamma: np.ndarray | None  # c x m
    archetypes: np.ndarray  # Z: k x c, or k x m
    archetype_curves: np.ndarray  # beta X: k x m
    sample_weights: np.ndarray  # n
    time_weights: np.ndarray  # m, with 0 for a time that has no values or was excluded
    curve_rmse: np.ndarray  # n, over observed cells
    curve_spread: np.ndarray  # n, the root mean square about the curve's own mean
    time_rmse: np.ndarray  # m, over observed cells
    curve_observed: np.ndarray  # n, the share of each curve's cells that were observed
    filled: (
        np.ndarray
    )  # k x m, the share of each archetype curve's value that is built from filled cells
    time_archetype_completed: np.ndarray | None  # c, likewise, over all curves
    positions: np.ndarray | None  # m, the times as numbers; None if the columns are not times

    @property
    def profiles(self) -> np.ndarray:
        """The curves that alpha mixes to give the fitted values."""
        return self.archetypes if self.gamma is None else by_block(self.archetypes, self.gamma)

    @property
    def time_profiles(self) -> np.ndarray:
        """The cross-sections that gamma mixes to give the fitted values."""
        return cross_sections(
            self.alpha.T,
            self.archetypes,
            len(self.gamma if self.gamma is not None else self.time_weights),
        )

    def __post_init__(self) -> None:
        for array in (getattr(self, item.name) for item in fields(self)):
            if array is not None:
                array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()


@dataclass(frozen=True)
class Settings:
    """How a fit was asked for."""

    real_curves: bool = False  # the curve archetypes are archetypoids
    real_times: bool = False
    seed: int | None = None
    steps: Steps = field(default_factory=Steps)
    reading: dict[str, Any] = field(
        default_factory=dict
    )  # the options that chose the data from a file
    asked: dict[str, Any] = field(
        default_factory=dict
    )  # the keywords of `analyse` that prepare newer data alike

    @property
    def smoother(self) -> Smoother | None:
        return self.steps.smoother


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A fit with its labels. Tables are pandas objects; `arrays` has the same numbers without labels.

    Attributes
    ----------
    curves, times : Index
        The labels, with times ascending.
    curve_archetypes, time_archetypes : tuple of str
        The names, which label the tables.
    rss, tss : float
        The residual and the total sum of squares, over the observed cells.
    converged, stop_reason, n_iter : bool, str and int
        How the final descent ended.
    notes, cautions : tuple of str
        What was done to the data, and those of the notes that deserve a look.
    indicators : dict
        With several indicators, a result for each.
    arrays, settings : object
        The numbers without labels, on the scale that was fitted, and how the fit was asked for.
    """

    curves: pd.Index
    times: pd.Index
    curve_archetypes: tuple[str, ...]
    time_archetypes: tuple[str, ...]
    arrays: Arrays
    digest: Digest
    faults: Cells  # see `set_aside`
    rss: float
    tss: float
    converged: bool
    stop_reason: str
    n_iter: int
    notes: tuple[str, ...] = ()  # what was done to the data, and what deserves a look, as sentences
    cautions: tuple[str, ...] = ()  # those of the notes that deserve a look
    settings: Settings = field(default_factory=Settings)
    cells: Prepared | None = None  # None in a result read from a model file
    indicators: Mapping[str, "Result"] = field(
        default_factory=dict
    )  # of a fit to several, each in its own units

    @property
    def k(self) -> int:
        """The number of curve archetypes."""
        return self.arrays.alpha.shape[1]

    @property
    def c(self) -> int | None:
        """The number of time archetypes; None in plain archetype analysis."""
        return None if self.arrays.gamma is None else len(self.arrays.gamma)

    @property
    def explained(self) -> float:
        """1 - RSS / TSS."""
        return 1 - self.rss / self.tss if self.tss > 0 else 1.0

    @property
    def typical_explained(self) -> float | None:
        """The median, over the curves that vary, of the share explained about the curve's own mean."""
        spread, error = self.arrays.curve_spread, self.arrays.curve_rmse
        counted = (spread > 1e-12 * np.abs(self.arrays.archetypes).min()) & (
            self.arrays.sample_weights > 0
        )
        return (
            float(np.median(1 - (error[counted] / spread[counted]) ** 2)) if counted.any() else None
        )

    @property
    def transforms(self) -> tuple[Transform, ...]:
        """The steps that the data went through."""
        return self.settings.steps.transforms

    @cached_property
    def namesakes(self) -> tuple[int, ...]:
        """The row of the curve that stands for each curve archetype."""
        return names.namesakes(
            self.arrays.alpha, self.arrays.beta, self.curves, self.curve_archetypes
        )

    @cached_property
    def curve_titles(self) -> tuple[str, ...]:
        """The names as displays give them, with what else each archetype is made of, as in "HU with PL"."""
        parts = zip(self.curve_archetypes, self.arrays.beta, self.namesakes, strict=True)
        return tuple(names.curve_title(*each, self.curves) for each in parts)

    @cached_property
    def time_titles(self) -> tuple[str, ...]:
        """Likewise: a time archetype that was renamed keeps its date, as in "Crisis (2012-06)"."""
        texts, built = (
            format_times(self.times),
            () if self.arrays.theta is None else self.arrays.theta.T,
        )
        return tuple(
            names.time_title(*each, texts) for each in zip(self.time_archetypes, built, strict=True)
        )

    def rename(self, new_names: Mapping[str, str]) -> "Result":
        """The same fit with other names for some archetypes, as in `result.rename({"DE": "Core"})`.

        Parameters
        ----------
        new_names : dict
            From old names to new ones.

        Returns
        -------
        Result
        """
        new = {str(old): str(name).strip() for old, name in new_names.items()}
        for old in new.keys() - {*self.curve_archetypes, *self.time_archetypes}:
            raise unknown_name("archetype", old, self.curve_archetypes + self.time_archetypes)
        curves, times = (
            tuple(new.get(old, old) for old in side)
            for side in (self.curve_archetypes, self.time_archetypes)
        )
        for side in (curves, times):
            if len(set(side)) < len(side) or not all(new.values()):
                raise InputError(
                    f"Each archetype needs a name of its own, which these are not: {listing(side)}."
                )
        return replace(self, curve_archetypes=curves, time_archetypes=times)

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
        """How far the gaps leave each alpha undecided: `low` and `high`, which meet for a curve without gaps."""
        return Interval.about(self.alpha, self.digest.alpha_margin)

    @property
    def gamma_range(self) -> Interval:
        """How far the gaps leave each gamma undecided."""
        return Interval.about(self.gamma, self.digest.gamma_margin.T)

    @property
    def alpha_interval(self) -> Interval:
        """90% intervals for noise and gaps together, given the archetypes."""
        arrays, digest = self.arrays, self.digest
        cells = (
            self.profiles,
            self.profile_weights,
            arrays.curve_rmse**2,
            digest.error,
            digest.persistence,
        )
        return Interval.about(self.alpha, with_noise(digest.alpha_margin, *cells))

    @property
    def gamma_interval(self) -> Interval:
        """90% intervals for gamma, given the archetypes."""
        gamma, arrays, digest = self.gamma, self.arrays, self.digest
        cells = self.time_profiles, self.time_profile_weights, arrays.time_rmse**2, digest.error, 0
        return Interval.about(gamma, with_noise(digest.gamma_margin, *cells).T)

    @cached_property
    def open_curves(self) -> np.ndarray:
        """For each curve, whether the gaps leave it open which archetype leads."""
        return is_open(self.arrays.alpha, self.digest.alpha_margin)

    @cached_property
    def open_times(self) -> np.ndarray:
        """For each time, whether the gaps leave it open which archetype leads."""
        gamma = self.arrays.gamma
        return (
            np.zeros(len(self.times), bool)
            if gamma is None
            else is_open(gamma.T, self.digest.gamma_margin)
        )

    @property
    def archetypes(self) -> pd.DataFrame:
        """Z: curve archetypes in rows, and time archetypes (or, without them, times) in columns."""
        return _table(
            self.in_units(self.arrays.archetypes),
            self.curve_archetypes,
            self.time_archetypes or self.times,
        )

    @property
    def archetypes_filled(self) -> pd.DataFrame:
        """The share of each value of Z that rests on filled cells."""
        filled = (
            self.arrays.filled
            if self.arrays.theta is None
            else self.arrays.filled @ self.arrays.theta
        )
        return _table(filled, self.curve_archetypes, self.time_archetypes or self.times)

    @property
    def archetypes_marks(self) -> np.ndarray:
        """What displays put after each value of Z: FILLED_MARK, or nothing."""
        return np.where(self.archetypes_filled > MOSTLY, headlines.FILLED_MARK, "")

    @property
    def archetype_curves(self) -> pd.DataFrame:
        """Each curve archetype at every time: its mixture of real curves."""
        return _table(
            self.in_units(self.arrays.archetype_curves), self.curve_archetypes, self.times
        )

    @property
    def profiles(self) -> np.ndarray:
        """The k x m curves that alpha mixes to give the fitted values."""
        return self.arrays.profiles

    @property
    def time_profiles(self) -> np.ndarray:
        """The c x n cross-sections that gamma mixes to give the fitted values."""
        return self.arrays.time_profiles

    @property
    def parts(self) -> list["Result"]:
        """The result of each indicator, or this one alone."""
        return list(self.indicators.values()) or [self]

    @property
    def named_parts(self) -> Mapping[str, "Result"]:
        """Likewise, by name. A single panel has the empty name."""
        return self.indicators or {"": self}

    @property
    def profile_weights(self) -> np.ndarray:
        """The weight of each column of `profiles`."""
        return np.concatenate([part.arrays.time_weights for part in self.parts])

    @property
    def time_profile_weights(self) -> np.ndarray:
        return np.tile(self.arrays.sample_weights, len(self.parts))

    @property
    def tamed(self) -> bool:
        """Whether a few cells dominated, so that the fit is on a tamed scale."""
        return any(part.settings.steps.taming for part in self.parts)

    @property
    def screening(self) -> list[str]:
        """What screening did, in brief, for the head of a summary."""
        return headlines.screening(self)

    @property
    def set_aside(self) -> pd.DataFrame:
        """The cells that were treated as gaps: `curve`, `time`, `value` and `reason`. A whole curve has no time."""
        rows, columns, values, reasons = self.faults
        times = pd.Series(self.times[columns]).where(columns >= 0)
        return pd.DataFrame(
            {
                "curve": self.curves[rows],
                "time": times,
                "value": values,
                "reason": np.array(REASONS)[reasons],
            }
        )

    def in_units(self, values: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        """Values on the scale that was fitted, in the data's own units. They belong to these `columns` of Z."""
        taming = self.settings.steps.taming
        return values if taming is None else taming.undo(values)

    def evaluate(self, times: Any, derivative: int = 0) -> pd.DataFrame:
        """The archetype curves at any times in the domain: in the smoothing basis, or else along straight lines.

        Parameters
        ----------
        times : time or sequence of times
            Of the same kind as the panel's.
        derivative : {0, 1, 2}
            For a smoothed fit, per unit of `arrays.positions`.

        Returns
        -------
        DataFrame
        """
        return curves_at(self, times, derivative)

    @property
    def curve_summary(self) -> pd.DataFrame:
        """For each curve: the leading archetype and its weight, the error, the share observed, whether it is open."""
        summary = leading_weights(
            self.arrays.alpha, self.open_curves, self.curves, self.curve_archetypes
        )
        return summary.assign(
            rmse=self.arrays.curve_rmse, observed=self.arrays.curve_observed, open=self.open_curves
        )

    @property
    def time_summary(self) -> pd.DataFrame:
        """For each time: the leading archetype and its weight, the error, and whether it is open."""
        summary = leading_weights(
            self.gamma.to_numpy().T, self.open_times, self.times, self.time_archetypes
        )
        return summary.assign(rmse=self.arrays.time_rmse, open=self.open_times)

    @property
    def archetype_summary(self) -> pd.DataFrame:
        """For each curve archetype: its namesake's alpha, its makeup, its filled share and the curves it leads."""
        return pd.DataFrame(
            {
                "alpha": self.arrays.alpha[list(self.namesakes), range(self.k)],
                "built_from": [names.recipe(row, self.curves) for row in self.arrays.beta],
                "completed": self.arrays.filled.mean(axis=1),
                "leads": np.bincount(
                    self.arrays.alpha.argmax(axis=1)[~self.open_curves], minlength=self.k
                ),
            },
            index=self.curve_archetypes,
        )

    @property
    def time_archetype_summary(self) -> pd.DataFrame:
        """For each time archetype: what it is built from, and its filled share."""
        texts = pd.Index(format_times(self.times))
        return pd.DataFrame(
            {
                "built_from": [names.recipe(column, texts) for column in self.theta.to_numpy().T],
                "completed": self.arrays.time_archetype_completed,
            },
            index=self.time_archetypes,
        )

    @property
    def headline(self) -> str:
        """The explained share, overall and for the typical curve."""
        return headlines.headline(self)

    @property
    def typical(self) -> str:
        return headlines.typical(self)

    @property
    def remarks(self) -> list[str]:
        """What every summary should add: archetypes that serve few curves, and weights that are open."""
        return headlines.remarks(self)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables for a paper, in a form that `to_latex` and `to_stata` accept. Curves and times are in rows."""
        tables = {
            "alpha": (self.alpha, "curve"),
            "beta": (self.beta.T, "curve"),
            "archetypes": (self.archetypes.T, "time"),
            "curves": (self.curve_summary, "curve"),
            "curve_archetypes": (self.archetype_summary, "archetype"),
        }
        if self.c:
            tables |= {
                "gamma": (self.gamma.T, "time"),
                "theta": (self.theta, "time"),
                "times": (self.time_summary, "time"),
                "time_archetypes": (self.time_archetype_summary, "archetype"),
            }
        return {name: plain(*each) for name, each in tables.items()}

    def fitted(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The model's values for the curves at these row positions (default: all).

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        return self._rows(self.arrays.alpha[rows] @ self.profiles, rows)

    def observed(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The data at these row positions, with NaN in the gaps and in the cells that were set aside.

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        return self._rows(fetch(self._cells().panel.values, rows), rows)

    def completed(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The panel that was fitted: the data with its gaps filled, and smoothed if it was.

        Parameters
        ----------
        rows : slice or list of int
            Row positions. The default is all.

        Returns
        -------
        DataFrame
        """
        return self._rows(fetch(self._cells().data.values, rows), rows)

    def _rows(self, values: np.ndarray, rows: Any) -> pd.DataFrame:
        return _table(self.in_units(values), self.curves[rows], self.times)

    def _cells(self) -> Prepared:
        if self.cells is None:
            raise ValueError(
                "This result was read from a model file, which does not hold the data."
            )
        return self.cells

    def __repr__(self) -> str:
        size = f"k={self.k}" + (f", c={self.c}" if self.c else "")
        shape = f"{len(self.curves):,} curves x {len(self.times):,} times"
        typical = (
            ""
            if self.typical_explained is None
            else f", {self.typical_explained:.1%} of the typical curve"
        )
        return f"Result({size}, {shape}, {self.explained:.1%} explained{typical})"

    def _repr_html_(self) -> str:
        return headlines.as_html(self)


def as_result(fit: Any) -> Result:
    """A result, or that of a fitted estimator, a choice or an analysis."""
    result = getattr(fit, "result_", getattr(fit, "result", fit))
    if not isinstance(result, Result):
        cause = "has not been fitted" if hasattr(fit, "fit") else "is neither"
        raise InputError(
            f"Expected a result or a fitted estimator, but this {type(fit).__name__} {cause}."
        )
    return result


def _table(values: np.ndarray | None, rows: Any, columns: Any) -> pd.DataFrame:
    if values is None:
        raise AttributeError("Plain archetype analysis has no time archetypes.")
    return pd.DataFrame(values, pd.Index(rows), pd.Index(columns), copy=True)


def leading_weights(
    weights: np.ndarray, unled: np.ndarray, labels: pd.Index, names: tuple[str, ...]
) -> pd.DataFrame:
    """The largest weight of each row, and its archetype unless the row is `unled`."""
    chosen = pd.Categorical.from_codes(np.where(unled, -1, weights.argmax(axis=1)), pd.Index(names))
    return pd.DataFrame({"archetype": chosen, "weight": weights.max(axis=1)}, index=labels)
