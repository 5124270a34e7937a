"""The labelled, immutable fit: what tables, figures, reports and files are made from."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.panel.long_table import elapsed
from biarch.panel.time_parsing import parse_times
from biarch.panel.times import format_times
from biarch.prepare.smoothing import Smoother
from biarch.prepare.transforms import Transform
from biarch.solver.data import Data, fetch

# An archetype "rests mostly on completed cells" above this share.
MOSTLY = 0.5


@dataclass(frozen=True, eq=False)
class Arrays:
    """The numbers of a fit, read-only. Plain archetype analysis has no `theta` and `gamma`."""

    alpha: np.ndarray  # n x k
    beta: np.ndarray  # k x n
    theta: np.ndarray | None  # m x c
    gamma: np.ndarray | None  # c x m
    archetypes: np.ndarray  # Z: k x c, or k x m
    archetype_curves: np.ndarray  # beta X: k x m
    sample_weights: np.ndarray  # n
    time_weights: np.ndarray  # m
    curve_rmse: np.ndarray  # n, over observed cells
    time_rmse: np.ndarray  # m, over observed cells
    curve_observed: np.ndarray  # n, the share of each curve's cells that were observed
    curve_archetype_completed: np.ndarray  # k, the share of each archetype built from completed cells
    time_archetype_completed: np.ndarray | None  # c
    positions: np.ndarray | None  # m, the times as numbers; None if the columns are not times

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
    smoother: Smoother | None = None
    seed: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A fit with its labels. Tables are pandas objects; `arrays` has the same numbers without labels."""

    curves: pd.Index
    times: pd.Index
    arrays: Arrays
    rss: float
    tss: float
    converged: bool
    stop_reason: str
    n_iter: int
    notes: tuple[str, ...] = ()  # what was done to the data, and what deserves a look, as sentences
    cautions: tuple[str, ...] = ()  # those of the notes that deserve a look
    settings: Settings = field(default_factory=Settings)
    transforms: tuple[Transform, ...] = ()
    cells: Data | None = None  # the data as fitted; None in a result read from a model file

    @property
    def k(self) -> int:
        return self.arrays.alpha.shape[1]

    @property
    def c(self) -> int | None:
        """The number of time archetypes; None in plain archetype analysis."""
        return None if self.arrays.gamma is None else len(self.arrays.gamma)

    @property
    def explained(self) -> float:
        return 1 - self.rss / self.tss if self.tss > 0 else 1.0

    @cached_property
    def curve_archetypes(self) -> tuple[str, ...]:
        """Each curve archetype is named for the curve with the largest alpha on it."""
        return _distinct([str(self.curves[row]) for row in self.namesakes])

    @cached_property
    def namesakes(self) -> tuple[int, ...]:
        """The row of the curve that each curve archetype is named for. Beta breaks ties."""
        alpha, beta = self.arrays.alpha, self.arrays.beta
        return tuple(
            int(np.where(column >= column.max() - 1e-6, built.round(6), -1).argmax())
            for column, built in zip(alpha.T, beta, strict=True)
        )

    @cached_property
    def time_archetypes(self) -> tuple[str, ...]:
        """Each time archetype is named for the time with the largest theta."""
        if self.arrays.theta is None:
            return ()
        texts = format_times(self.times)
        return _distinct([texts[column] for column in self.arrays.theta.round(6).argmax(axis=0)])

    @property
    def alpha(self) -> pd.DataFrame:
        return _table(self.arrays.alpha, self.curves, self.curve_archetypes)

    @property
    def beta(self) -> pd.DataFrame:
        return _table(self.arrays.beta, self.curve_archetypes, self.curves)

    @property
    def theta(self) -> pd.DataFrame:
        return _table(self.arrays.theta, self.times, self.time_archetypes)

    @property
    def gamma(self) -> pd.DataFrame:
        return _table(self.arrays.gamma, self.time_archetypes, self.times)

    @property
    def archetypes(self) -> pd.DataFrame:
        """Z: curve archetypes in rows, and time archetypes (or, without them, times) in columns."""
        return _table(self.arrays.archetypes, self.curve_archetypes, self.time_archetypes or self.times)

    @property
    def archetype_curves(self) -> pd.DataFrame:
        """Each curve archetype at every time: its mixture of real curves."""
        return _table(self.arrays.archetype_curves, self.curve_archetypes, self.times)

    @property
    def profiles(self) -> np.ndarray:
        """The k x m curves that alpha mixes to give the fitted values."""
        arrays = self.arrays
        return arrays.archetypes if arrays.gamma is None else arrays.archetypes @ arrays.gamma

    @property
    def time_profiles(self) -> np.ndarray:
        """The c x n cross-sections that gamma mixes to give the fitted values."""
        return (self.arrays.alpha @ self.arrays.archetypes).T

    def evaluate(self, times: Any) -> pd.DataFrame:
        """The archetype curves at any times in the domain: in the smoothing basis, or else along straight lines."""
        wanted, positions = (
            parse_times(pd.Index(np.atleast_1d(times) if np.isscalar(times) else times)),
            self.arrays.positions,
        )
        if wanted is None or positions is None or _is_dated(wanted) != _is_dated(self.times):
            raise InputError("Archetype curves can only be evaluated at times of the same kind as the panel's.")
        at = np.interp(elapsed(wanted), elapsed(self.times), positions, left=np.nan, right=np.nan)
        if np.isnan(at).any():
            span = format_times(self.times)
            raise InputError(
                f"The time {format_times(wanted)[np.isnan(at).argmax()]} is outside {span[0]} to {span[-1]}."
            )
        curves, smooth = self.arrays.archetype_curves, np.zeros((self.k, len(at)))
        if smoother := self.settings.smoother:
            coefficients = smoother.coefficients(curves, positions)
            smooth = coefficients @ smoother.functions(at).T
            curves = curves - coefficients @ smoother.functions(positions).T
        return _table(smooth + [np.interp(at, positions, curve) for curve in curves], self.curve_archetypes, wanted)

    @property
    def curve_summary(self) -> pd.DataFrame:
        """For each curve: the archetype with the largest weight, that weight, the error, the share observed."""
        summary = leading_weights(self.arrays.alpha, self.curves, self.curve_archetypes)
        return summary.assign(rmse=self.arrays.curve_rmse, observed=self.arrays.curve_observed)

    @property
    def time_summary(self) -> pd.DataFrame:
        """For each time: the archetype with the largest weight, that weight, and the error."""
        summary = leading_weights(self.gamma.to_numpy().T, self.times, self.time_archetypes)
        return summary.assign(rmse=self.arrays.time_rmse)

    @property
    def archetype_summary(self) -> pd.DataFrame:
        """For each curve archetype: its namesake's alpha, what it is built from, and its completed share."""
        return pd.DataFrame(
            {
                "alpha": self.arrays.alpha[list(self.namesakes), range(self.k)],
                "built_from": [_recipe(row, self.curves) for row in self.arrays.beta],
                "completed": self.arrays.curve_archetype_completed,
            },
            index=self.curve_archetypes,
        )

    @property
    def time_archetype_summary(self) -> pd.DataFrame:
        """For each time archetype: what it is built from, and its completed share."""
        texts = pd.Index(format_times(self.times))
        return pd.DataFrame(
            {
                "built_from": [_recipe(column, texts) for column in self.theta.to_numpy().T],
                "completed": self.arrays.time_archetype_completed,
            },
            index=self.time_archetypes,
        )

    def fitted(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The model's values for the curves at these row positions (default: all)."""
        return pd.DataFrame(self.arrays.alpha[rows] @ self.profiles, self.curves[rows], self.times)

    def observed(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The data at these row positions, with NaN in the gaps."""
        return pd.DataFrame(fetch(self._cells().values, rows), self.curves[rows], self.times, copy=True)

    def completed(self, rows: Any = slice(None)) -> pd.DataFrame:
        """The panel that the archetypes are built from: the data with its gaps filled."""
        return pd.DataFrame(self._cells().complete_rows(rows), self.curves[rows], self.times, copy=True)

    def _cells(self) -> Data:
        if self.cells is None:
            raise ValueError("This result was read from a model file, which does not hold the data.")
        return self.cells

    def __repr__(self) -> str:
        size = f"k={self.k}" + (f", c={self.c}" if self.c else "")
        shape = f"{len(self.curves):,} curves x {len(self.times):,} times"
        return f"Result({size}, {shape}, {self.explained:.1%} explained)"

    def _repr_html_(self) -> str:
        tables = {"Curve archetypes": self.archetype_summary}
        if self.c:
            tables |= {"Time archetypes": self.time_archetype_summary, "Values (Z)": self.archetypes}
        parts = [f"<p><b>{escape(repr(self))}</b></p>"]
        parts += [f"<p>{title}</p>{table.to_html(float_format='{:.3g}'.format)}" for title, table in tables.items()]
        parts += [f"<p>{escape(note)}</p>" for note in self.notes]
        # The classes keep Jupyter's MathJax away from labels that hold dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _table(values: np.ndarray | None, rows: Any, columns: Any) -> pd.DataFrame:
    if values is None:
        raise AttributeError("Plain archetype analysis has no time archetypes.")
    return pd.DataFrame(values, pd.Index(rows), pd.Index(columns), copy=True)


def _is_dated(times: pd.Index) -> bool:
    return isinstance(times, pd.PeriodIndex | pd.DatetimeIndex)


def leading_weights(weights: np.ndarray, labels: pd.Index, names: tuple[str, ...]) -> pd.DataFrame:
    chosen = pd.Categorical.from_codes(weights.argmax(axis=1), pd.Index(names))
    return pd.DataFrame({"archetype": chosen, "weight": weights.max(axis=1)}, index=labels)


def _recipe(weights: np.ndarray, labels: pd.Index, most: int = 4) -> str:
    used = np.flatnonzero(weights >= 0.005)
    shown = used[np.argsort(-weights[used], kind="stable")][:most]
    parts = [f"{labels[i]} {weights[i]:.2f}" for i in shown]
    if (rest := 1 - weights[shown].sum()) >= 0.01:
        parts.append(f"others {rest:.2f}")
    return " + ".join(parts)


def _distinct(names: list[str]) -> tuple[str, ...]:
    """Number the repeats, since two archetypes can have the same namesake."""
    taken: list[str] = []
    for name in names:
        candidates = (name if count == 1 else f"{name} ({count})" for count in range(1, len(names) + 2))
        taken.append(next(candidate for candidate in candidates if candidate not in taken))
    return tuple(taken)
