"""The numbers of a fit, without labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.parallel.matrices import ALL, fetch
from biarch.prepare.stacking import Standing, stacked
from biarch.solver.data import by_block, cross_sections

MOSTLY = 0.5  # above this share, a value "rests mostly on filled cells"


@dataclass(frozen=True, eq=False)
class Arrays:
    """Read-only, and on the scale that was fitted. AA has no `theta` and `gamma`."""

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
    filled: np.ndarray  # k x m, the share of each value of beta X that is built from filled cells
    time_archetype_completed: np.ndarray | None  # c, likewise, over all curves
    positions: np.ndarray | None  # m, the times as numbers; None if the columns are not times

    @property
    def profiles(self) -> np.ndarray:
        """The curves that alpha mixes to give the fitted values."""
        if self.gamma is None:
            return self.archetypes
        return by_block(self.archetypes, self.gamma)

    @property
    def time_profiles(self) -> np.ndarray:
        """The cross-sections that gamma mixes to give the fitted values."""
        count = len(self.time_weights) if self.gamma is None else len(self.gamma)
        return cross_sections(self.alpha.T, self.archetypes, count)

    @property
    def has_gaps(self) -> bool:
        return bool(self.curve_observed.min() < 1)

    def __post_init__(self) -> None:
        for item in fields(self):
            array = getattr(self, item.name)
            if array is not None:
                array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays are writeable again."""
        self.__dict__.update(state)
        self.__post_init__()


def pooled(each: Sequence[Arrays], standings: Sequence[Standing]) -> Arrays:
    """The indicators side by side, each at its standing, with their errors on that scale."""
    first, *others = each
    if not others:  # spares a copy of what may be a million rows
        return first
    squared_scales = np.array([standing.scale**2 for standing in standings])

    def root_mean_square(part: Callable[[Arrays], np.ndarray]) -> np.ndarray:
        """Over the indicators that have a value."""
        squares = np.square([part(arrays) for arrays in each]).T * squared_scales
        return np.sqrt(pd.DataFrame(squares).mean(axis=1).to_numpy())

    cores = stacked([arrays.archetypes for arrays in each], standings)
    curves = stacked([arrays.archetype_curves for arrays in each], standings)
    joint = replace(
        first,
        archetypes=fetch(cores, ALL),
        archetype_curves=fetch(curves, ALL),
        filled=np.hstack([arrays.filled for arrays in each]),
        curve_rmse=root_mean_square(lambda arrays: arrays.curve_rmse),
        curve_spread=root_mean_square(lambda arrays: arrays.curve_spread),
        curve_observed=np.mean([arrays.curve_observed for arrays in each], axis=0),
    )
    if first.gamma is None:  # each indicator has times of its own
        return replace(
            joint,
            time_rmse=np.concatenate([arrays.time_rmse for arrays in each]),
            time_weights=np.concatenate([arrays.time_weights for arrays in each]),
        )
    completed = np.array([arrays.time_archetype_completed for arrays in each])
    return replace(
        joint,
        time_rmse=root_mean_square(lambda arrays: arrays.time_rmse),
        time_archetype_completed=completed.mean(axis=0),
    )
