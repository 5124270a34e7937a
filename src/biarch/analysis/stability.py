"""How much a fit moves when its curves, or blocks of its times, are resampled."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from biarch.display import Displayed
from biarch.errors import InputError, option
from biarch.model.continuing import assignment
from biarch.model.fit import generator
from biarch.model.ranges import Interval
from biarch.model.result import Result, as_result
from biarch.parallel.matrices import is_dask
from biarch.parallel.threads import run_all, using_threads
from biarch.progress import progress
from biarch.solver import passes
from biarch.solver.data import Data, Size, Solution, by_block, cross_sections
from biarch.solver.sampling import importance_of, priority_sample
from biarch.solver.search import Budget
from biarch.solver.solve import Solver
from biarch.solver.starts import inherited
from biarch.solver.tuning import SEARCH_ROWS

MOST_ITEMS = SEARCH_ROWS  # curves, and times, that are refitted
MOST_RESAMPLES = 10_000
BUDGET = Budget(starts=2, patience=0, tol=1e-5)
# A sound archetype built from a single curve is left out of over a third of the resamples, so this cannot be higher.
STABLE = 0.5
REACH = 0.5  # of an archetype's distance from the hull of the others


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Displayed):
    """Intervals labelled like the result's tables, and the share of resamples in which each archetype recurs.

    Attributes
    ----------
    curve_recurrence, time_recurrence : Series
        The share of resamples in which each archetype recurs.
    alpha, gamma, archetypes : Interval
        The middle `level` of the refits.
    """

    n_resamples: int
    resample: str
    level: float
    curve_recurrence: pd.Series
    time_recurrence: pd.Series | None
    alpha: Interval
    gamma: Interval | None
    archetypes: Interval

    def _display(self) -> tuple[Any, ...]:
        return [
            f"How often each archetype recurs, in {self.n_resamples} resamples of the {self.resample}:"
        ], pd.concat([self.curve_recurrence, self.time_recurrence]).to_frame("share")

    @property
    def fragile(self) -> pd.Series:
        """The recurrence of the archetypes that mostly failed to come back."""
        shares = pd.concat([self.curve_recurrence, self.time_recurrence])
        return shares[shares < STABLE].sort_values()

    @property
    def meaning(self) -> str:
        drawn, item = (
            ("curves", "curve") if self.resample == "curves" else ("blocks of time", "episode")
        )
        return (
            f"The model was refitted to {self.n_resamples} resamples of the {drawn}. Each interval holds the middle "
            f"{self.level:.0%} of the refits, and an archetype recurs when a refit has one close to it. They show "
            f"how much the answer depends on which {drawn} are in the panel. They are not confidence intervals: "
            "they take the numbers of archetypes as given, ignore measurement error, and can only miss extremes, "
            f"never add new ones. A third of the resamples leave out any one {item}, so an archetype that rests "
            f"on one {item}, with no other like it, recurs only about two times in three."
        )


class _Side(NamedTuple):
    """The curves or times that are refitted, how many each stands for, and the fit's weights on them."""

    items: np.ndarray
    counts: np.ndarray
    built: np.ndarray  # beta, or theta transposed
    mixed: np.ndarray  # alpha transposed, or gamma


class _Refit(NamedTuple):
    alpha: np.ndarray  # k x n
    core: np.ndarray
    gamma: np.ndarray  # without rows in plain archetype analysis

    def profiles(self) -> list[np.ndarray]:
        """The fitted curve of each curve archetype, and the fitted cross-section of each time archetype."""
        if not len(self.gamma):
            return [self.core]
        return [
            by_block(self.core, self.gamma),
            cross_sections(self.alpha, self.core, len(self.gamma)),
        ]


def stability(
    result: Any,
    n_resamples: int = 200,
    resample: str = "curves",
    *,
    level: float = 0.9,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit to resamples of "curves" or of blocks of "times". A fit of a Dask array is refitted on Dask.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    n_resamples : int
        The number of refits.
    resample : {"curves", "times"}
        Whether to resample curves, or blocks of times.
    level : float
        The share of the refits that each interval holds.
    random_state : int, Generator or None
        The seed. None takes a fresh one.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Stability

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> shares = biarch.stability(model, n_resamples=20).curve_recurrence
    """
    result = as_result(result)
    check_resampling(n_resamples, resample, level)
    if result.cells is None:
        raise InputError(
            "Stability needs the data, which a model file does not hold. Fit them again."
        )
    rng, arrays = generator(random_state), result.arrays
    shape = Size(result.k, result.c or 0, result.settings.real_curves, result.settings.real_times)
    with using_threads(n_jobs):
        data, rows, columns = _stand_in(result, result.cells.data, rng)
        core = arrays.archetypes if result.c else arrays.archetypes[:, columns.items]
        fitted = base = _Refit(rows.mixed, core, columns.mixed)
        if (
            data.shape != result.cells.data.shape
        ):  # refits of a sample are compared with the sample's own fit
            base = _matched(
                fitted, _refit(data, shape, (rows, columns), rng, BUDGET._replace(starts=0)), data
            )
        draw = partial(_draw, resample, rows, columns, len(arrays.time_weights))
        task = partial(_resampled, data, shape, (rows, columns), base, draw)
        refits = _run(task, rng.spawn(n_resamples), is_dask(result.cells.data.values))
        recurrence = _recurrence(base, refits, data)

    shown = slice(None) if result.c else columns.items

    def interval(part: int, index: Any, labels: Any) -> Interval:
        ends = np.quantile(
            [refit[part] for refit in refits], [(1 - level) / 2, (1 + level) / 2], axis=0
        )
        ends += fitted[part] - base[part]
        return Interval(
            *(
                pd.DataFrame(
                    result.in_units(end, shown) if part == 1 else end.clip(0, 1), index, labels
                )
                for end in ends
            )
        )

    curve_names, time_names = pd.Index(result.curve_archetypes), pd.Index(result.time_archetypes)
    return Stability(
        n_resamples,
        resample,
        level,
        pd.Series(recurrence[0], curve_names),
        pd.Series(recurrence[1], time_names) if result.c else None,
        Interval(*(end.T for end in interval(0, curve_names, result.curves[rows.items]))),
        interval(2, time_names, result.times[columns.items]) if result.c else None,
        interval(1, curve_names, result.archetypes.columns[shown]),
    )


def check_resampling(n_resamples: int, resample: str, level: float = 0.9) -> None:
    if resample not in ("curves", "times"):
        raise InputError(f"{option('resample')} takes 'curves' or 'times', not {resample!r}.")
    if not (2 <= n_resamples <= MOST_RESAMPLES and 0 < level < 1):
        raise InputError(
            f"There must be 2 to {MOST_RESAMPLES:,} resamples, and the level must lie in (0, 1)."
        )


def affordable_resamples(result: Result) -> int:
    """200 for a small fit, falling to 20 for one whose refits are slow."""
    n, m = (min(len(labels), 2 * MOST_ITEMS) for labels in (result.curves, result.times))
    work = (n + m) * (result.k + (result.c or 0) + 2) ** 2 + n * m / 2
    return int(np.clip(2e7 / work, 20, 200)) // 10 * 10


def _stand_in(result: Result, data: Data, rng: np.random.Generator) -> tuple[Data, _Side, _Side]:
    """The panel in memory or, if it is large, a weighted sample that keeps its extremes."""
    arrays, none = result.arrays, np.zeros((0, len(result.arrays.time_weights)))
    theta, gamma = (
        (none, none)
        if arrays.theta is None or arrays.gamma is None
        else (arrays.theta.T, arrays.gamma)
    )
    rows = _side(data.row_weights, arrays.beta, arrays.alpha.T, arrays.curve_rmse, rng)
    columns = _side(data.time_weights, theta, gamma, arrays.time_rmse, rng)
    wide = len(data.time_weights) > data.shape[0]
    data = data.transposed() if wide else data
    for side in (
        (columns, rows) if wide else (rows, columns)
    ):  # the longer side first, to copy the least
        data = data.subset(side.items, side.counts).transposed()
    return data.transposed() if wide else data, rows, columns


def _side(
    weights: np.ndarray,
    built: np.ndarray,
    mixed: np.ndarray,
    rmse: np.ndarray,
    rng: np.random.Generator,
) -> _Side:
    items, counts = np.arange(len(weights)), np.ones(len(weights))
    if len(weights) > 2 * MOST_ITEMS:
        importance = importance_of(weights, mixed, np.nan_to_num(rmse) ** 2) + 1e6 * built.sum(
            axis=0
        )
        items, counts = priority_sample(importance, 2 * MOST_ITEMS, 1 - rng.random(len(weights)))
    return _Side(items, counts, built[:, items], mixed[:, items])


def _draw(
    resample: str, rows: _Side, columns: _Side, m: int, rng: np.random.Generator
) -> tuple[Any, Any]:
    """How often each curve and each time is drawn."""
    if resample == "curves":
        total = rows.counts.sum()
        return rng.multinomial(round(total), rows.counts / total) / rows.counts, 1
    length = round(np.sqrt(m))
    drawn = (rng.integers(m, size=(-(-m // length), 1)) + np.arange(length)).ravel()[:m] % m
    return 1, np.bincount(drawn, minlength=m)[columns.items]


def _resampled(
    data: Data,
    shape: Size,
    sides: tuple[_Side, _Side],
    base: _Refit,
    draw: Any,
    rng: np.random.Generator,
) -> _Refit:
    while True:  # a draw can hit only items of weight 0
        row_counts, column_counts = draw(rng)
        drawn = replace(
            data,
            row_weights=data.row_weights * row_counts,
            column_weights=np.tile(data.time_weights * column_counts, data.blocks),
        )
        if drawn.row_weights.any() and drawn.column_weights.any():
            return _matched(base, _refit(drawn, shape, sides, rng, BUDGET), data)


def _refit(
    data: Data, shape: Size, sides: tuple[_Side, _Side], rng: np.random.Generator, budget: Budget
) -> Solution:
    """Search from fresh starts, and from the fit's own archetypes."""
    solver, allowed = Solver(data, shape, rng), (data.row_weights > 0, data.time_weights > 0)
    start = [
        inherited(side.built, side.mixed, kept) for side, kept in zip(sides, allowed, strict=True)
    ]
    return solver.solution(solver.minimise(shape, rng, budget, [solver.seed(*start)]).found)


def _matched(base: _Refit, solution: Solution, data: Data) -> _Refit:
    """The refit, with its archetypes in the order that brings them closest to the base's."""
    refit, orders = _Refit(solution.alpha, solution.core, solution.gamma), []
    for old, new, weights in zip(
        base.profiles(), refit.profiles(), _profile_weights(data), strict=False
    ):
        orders.append(assignment((old * weights) @ (new - old.mean(axis=0)).T))
    if len(orders) == 1:
        return _Refit(refit.alpha[orders[0]], refit.core[orders[0]], refit.gamma)
    return _Refit(
        refit.alpha[orders[0]],
        by_block(refit.core[orders[0]], np.eye(len(orders[1]))[:, orders[1]]),
        refit.gamma[orders[1]],
    )


def _profile_weights(data: Data) -> tuple[np.ndarray, np.ndarray]:
    return data.column_weights, np.tile(data.row_weights, data.blocks)


def _recurrence(base: _Refit, refits: list[_Refit], data: Data) -> list[np.ndarray]:
    shares = []
    for side, (old, weights) in enumerate(
        zip(base.profiles(), _profile_weights(data), strict=False)
    ):
        shifts = np.array([(refit.profiles()[side] - old) ** 2 @ weights for refit in refits])
        apart = [_from_hull(old[j], np.delete(old, j, axis=0), weights) for j in range(len(old))]
        shares.append((shifts < REACH**2 * np.array(apart)).mean(axis=0))
    return shares


def _from_hull(point: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> float:
    """The squared distance."""
    if not len(corners):
        return np.inf
    nearest = passes.place(Data(point[None], np.ones(1), weights), corners)[:, 0] @ corners
    return float((point - nearest) ** 2 @ weights)


def _run(task: Any, generators: list[Any], on_dask: bool) -> list[_Refit]:
    if on_dask:
        from dask.base import compute
        from dask.delayed import delayed

        shared = delayed(task, traverse=False, pure=False)
        return list(compute(*(delayed(_alone)(shared, rng) for rng in generators)))

    def counted(rng: np.random.Generator) -> _Refit:
        refit = task(rng)
        advance()
        return refit

    with progress("Resampling", len(generators)) as advance:
        return run_all(counted, generators)


def _alone(task: Any, rng: np.random.Generator) -> _Refit:
    with using_threads(1):
        return task(rng)
