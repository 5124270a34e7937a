"""How much a fit moves when its curves, or blocks of its times, are resampled."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.refits import Factors, Refit, Resampler, run_here, run_on_dask
from biarch.errors import InputError
from biarch.findings.section import Section, Swatch, Table
from biarch.findings.summary import Block, Displayed
from biarch.findings.wording import count, floored_percent, quoted, series
from biarch.model.fit_sections import FILLED_KEY, headed
from biarch.model.prose import value_texts
from biarch.model.ranges import Interval, low_and_high
from biarch.model.result import Fit, Result, as_result
from biarch.model.sample import MOST_ITEMS
from biarch.panel.indicators import under_name
from biarch.panel.nouns import OF_CURVES, Nouns
from biarch.parallel.matrices import ALL, is_dask
from biarch.parallel.threads import using_threads
from biarch.specification.checks import MOST_RESAMPLES
from biarch.specification.settings import Seed, Specification

# A sound archetype that is built from a single curve is left out of over a third of the resamples,
# so the least recurrence of a stable one cannot be higher.
STABLE = 0.5
USUAL_RESAMPLES = 200
FEWEST_RESAMPLES = 20
ROUND_NUMBER = 10
AFFORDABLE_WORK = 2e7  # in the rough units of `affordable_resamples`


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Displayed):
    """Intervals labelled like the result's tables, and how often each archetype recurs.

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
    _titles: tuple[str, ...]  # of the curve archetypes, and then of the time archetypes
    _is_anchor: np.ndarray
    _nouns: Nouns

    @property
    def fragile(self) -> pd.Series:
        """The recurrence of the archetypes that mostly failed to come back."""
        shares = self._recurrence["recurrence"].rename(None).rename_axis(None)
        return shares[self._is_fragile].sort_values()

    @property
    def _is_fragile(self) -> np.ndarray:
        return self._recurrence["recurrence"].to_numpy() < STABLE

    @property
    def _resampled(self) -> str:
        return self._nouns.curve if self.resample == "curves" else self._nouns.time

    @property
    def meaning(self) -> str:
        item = self._resampled
        drawn = f"{item}s"
        if item == OF_CURVES.time:
            item = "episode"
            drawn = "blocks of time"
        return (
            f"The model was fitted afresh to {self.n_resamples} resamples of the {drawn}. Each "
            f"interval holds the middle {self.level:.0%} of the refits, and an archetype recurs "
            "when a refit builds one whose values are close to its own. They show how much the "
            f"answer depends on which {drawn} are in the data. They are not confidence intervals: "
            "they take the numbers of archetypes as given, ignore measurement error, and can only "
            "miss extremes, never add new ones. A third of the resamples leave out any one "
            f"{item}, so an archetype that rests on one {item}, with no other like it, recurs only "
            "about two times in three."
        )

    @property
    def _recurrence(self) -> pd.DataFrame:
        sides = {"curve": self.curve_recurrence, "time": self.time_recurrence}
        tables = [
            pd.DataFrame({"side": side, "recurrence": shares})
            for side, shares in sides.items()
            if shares is not None
        ]
        return headed(pd.concat(tables), "archetype")

    def _verdict(self) -> str:
        trial = f"In {count(self.n_resamples, 'refit')} on resampled {self._resampled}s"
        free = self._recurrence["recurrence"].set_axis(self._titles)[~self._is_anchor]
        if free.empty:
            return f"{trial}, only the weights could move, since every archetype is an anchor."
        every = "every free archetype" if self._is_anchor.any() else "every archetype"
        least = free.min()
        if least == 1:
            return f"{trial}, {every} came back every time."
        if least >= STABLE:
            return f"{trial}, {every} came back at least {floored_percent(least)} of the time."
        fragile = free[free < STABLE].sort_values()
        subject = "one archetype" if len(fragile) == 1 else "some archetypes"
        shares = series(
            f"{quoted(title)} in {floored_percent(share)}" for title, share in fragile.items()
        )
        return (
            f"{trial}, {subject} mostly failed to come back, and should be read with care. "
            f"Found again: {shares}."
        )

    def _table(self) -> Table:
        recurrence = self._recurrence
        heading = "found again in"
        shown = pd.DataFrame(index=pd.Index(self._titles, name="archetype"))
        shown["kind"] = recurrence["side"].map(self._nouns._asdict()).to_numpy()
        shown[heading] = recurrence["recurrence"].map(floored_percent).to_numpy()
        shown.loc[self._is_anchor, heading] = "anchor"
        places = recurrence.groupby("side").cumcount()
        swatches = list(map(Swatch, recurrence["side"], places))
        return Table("recurrence", "", shown, numbers=[heading], swatches=swatches)

    def _blocks(self) -> list[Block]:
        return [self._verdict(), self._table()]


def stability(
    result: Fit,
    n_resamples: int = USUAL_RESAMPLES,
    resample: str = "curves",
    *,
    level: float = 0.9,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Stability:
    """Refit to resamples of the curves, or of blocks of times. A Dask array is refitted on Dask.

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
    asked = Specification().with_options(
        n_resamples=n_resamples, resample=resample, random_state=random_state
    )
    if not (asked.n_resamples and 0 < level < 1):
        raise InputError(
            f"There must be 2 to {MOST_RESAMPLES:,} resamples, and the level must lie in (0, 1)."
        )
    rng = np.random.default_rng(asked.random_state)
    with using_threads(n_jobs):
        prepared = result._data("Stability")
        size = prepared.size(result.k, result.c or 0)
        sample = Resampler.of(result.arrays, prepared.data, size, rng)
        columns_of_z = ALL if result.c else sample.times.items
        core = result.arrays.archetypes[:, columns_of_z]
        factors = Factors(sample.curves.mixed, core, sample.times.mixed)
        fitted = base = Refit(factors, sample.drawn(sample.curves.built, sample.times.built))
        if sample.data.shape != prepared.data.shape:  # its refits are compared with its own fit
            base = sample.own_fit(fitted, rng)
        run = run_on_dask if is_dask(prepared.data.values) else run_here
        refits = run(partial(sample.resampled, resample, base), rng.spawn(n_resamples))
        shares = np.concatenate(sample.recurrence(base, refits))
    shares[result._is_anchor] = 1

    # The low and the high end of each factor, moved from about the base to about the fit itself.
    quantiles = [(1 - level) / 2, (1 + level) / 2]
    by_factor = zip(*(refit.factors for refit in refits), strict=True)
    ends = Factors._make(
        np.quantile(refitted, quantiles, axis=0) + (own - of_base)
        for refitted, own, of_base in zip(by_factor, fitted.factors, base.factors, strict=True)
    )
    curve_names = pd.Index(result.curve_archetypes)
    time_names = pd.Index(result.time_archetypes)
    alpha = ends.alpha.clip(0, 1).swapaxes(1, 2)
    gamma = time_recurrence = None
    if result.c:
        time_recurrence = pd.Series(shares[result.k :], time_names)
        gamma = _interval(ends.gamma.clip(0, 1), time_names, result.times[sample.times.items])
    values = _in_units(result, ends.core, columns_of_z)
    return Stability(
        n_resamples=n_resamples,
        resample=resample,
        level=level,
        curve_recurrence=pd.Series(shares[: result.k], curve_names),
        time_recurrence=time_recurrence,
        alpha=_interval(alpha, result.curves[sample.curves.items], curve_names),
        gamma=gamma,
        archetypes=_interval(values, curve_names, result.archetypes.columns[columns_of_z]),
        _titles=result.curve_titles + result.time_titles,
        _is_anchor=result._is_anchor,
        _nouns=result._nouns,
    )


def _interval(ends: np.ndarray, rows: pd.Index, columns: pd.Index) -> Interval:
    return Interval(*(pd.DataFrame(end, rows, columns) for end in ends))


def _in_units(result: Result, values: np.ndarray, columns_of_z: Any) -> np.ndarray:
    """From the scale on which the indicators stand side by side, to the units of each."""
    fits = list(result._fits.values())
    widths = [fit.arrays.archetypes.shape[1] for fit in fits]
    owners = np.repeat(range(len(fits)), widths)[columns_of_z]
    within = np.concatenate([np.arange(width) for width in widths])[columns_of_z]
    in_units = np.empty(values.shape)
    for place, fit in enumerate(fits):
        own = owners == place
        in_units[..., own] = fit.core_in_units(fit.standing.undo(values[..., own]), within[own])
    return in_units


def affordable_resamples(result: Result) -> int:
    """The usual number for a small fit, and fewer for one whose refits are slow."""
    n_curves = min(len(result.curves), MOST_ITEMS)
    n_times = min(len(result.times), MOST_ITEMS)
    placing = (n_curves + n_times) * (result.k + (result.c or 0) + 2) ** 2
    multiplying = n_curves * n_times / 2
    affordable = np.clip(
        AFFORDABLE_WORK / (placing + multiplying), FEWEST_RESAMPLES, USUAL_RESAMPLES
    )
    return int(affordable) // ROUND_NUMBER * ROUND_NUMBER


@dataclass
class StabilitySection(Section):
    key = "stability"
    stability: Stability
    result: Result

    def sentences(self) -> list[str]:
        return [self.stability._verdict()]

    def details(self) -> list[str | Table]:
        result = self.result
        recurrence = self.stability._table()
        blocks: list[str | Table] = [self.stability.meaning, recurrence]
        if result.c:  # without time archetypes, Z has a column for every time
            blocks.append(self._values_table())
        return blocks

    def _values_table(self) -> Table:
        result = self.result
        low, high = (
            np.hsplit(end.to_numpy(), len(result.parts)) for end in self.stability.archetypes
        )
        rows = []
        swatches = []
        for place, (indicator, part) in enumerate(result.named_parts.items()):
            values = value_texts(part, part.archetypes) + part.archetypes_marks.astype(object)
            lows = value_texts(part, low[place])
            highs = value_texts(part, high[place])
            for i, j in np.ndindex(values.shape):
                name = under_name(indicator, result.curve_titles[i])
                rows.append((name, result.time_titles[j], values[i, j], lows[i, j], highs[i, j]))
                swatches.append(Swatch("curve", i))
        sides = f"{result._nouns.curve} archetype", f"at the {result._nouns.time} archetype"
        numbers = ["value", "low", "high"]
        return Table(
            "archetypes_intervals",
            f"The values of the archetypes (Z), with {self.stability.level:.0%} intervals",
            pd.DataFrame(rows, columns=[*sides, *numbers]),
            caption=FILLED_KEY if (result.archetypes_marks != "").any() else "",
            numbers=numbers,
            swatches=swatches,
        )

    def files(self) -> dict[str, pd.DataFrame]:
        stability = self.stability
        files = {"recurrence": stability._recurrence}
        if self.result.c:
            files["archetypes_intervals"] = headed(low_and_high(*stability.archetypes), "archetype")
        return files

    def values(self) -> dict[str, Any]:
        stability = self.stability
        described = {
            "n_resamples": stability.n_resamples,
            "resample": stability.resample,
            "verdict": stability._verdict(),
            "recurrence": stability._recurrence.reset_index(),
        }
        return {"stability": described}
