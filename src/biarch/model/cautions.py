"""What can be wrong with a finished fit: some things deserve a look, and one is refused."""

from collections.abc import Iterator

import numpy as np

from biarch.errors import InputError, listing, option
from biarch.model.arrays import MOSTLY, Arrays
from biarch.model.misfit import Misfit
from biarch.parallel.matrices import ALL, fetch, sample_of
from biarch.prepare.asinh_scale import median_and_deviation
from biarch.prepare.prepared import Prepared

EXACT = 1e-13  # of the TSS: a smaller RSS is rounding
IDLE = 1e-6  # an archetype on which no weight is larger is not used
DECIMALS = 6  # to which the weights of equal items agree
SAMPLED_ITEMS = 4096
COMPARED_CELLS = 1 << 22  # a larger panel is not copied to look for equal rows

# One far value can take so much of the TSS that the other cells are lost in its rounding.
SLIGHT = 1e-6  # of the TSS: the other cells hold less than this if one value dominates
FITTED = 1e-3  # of their own variation: if the RSS is less, they were fitted all the same
RESOLVED = 1e-9  # of the TSS: a larger RSS is far above any rounding
RSS_RESOLUTION = 4e-13  # of the TSS: the solver cannot tell a smaller RSS from 0
REST_RESOLUTION = 1e-12  # of the TSS: nor does it see cells that hold less than this
SAMPLED_LINES = 1000
SAMPLED_CELLS = 10_000


def require_resolved(prepared: Prepared, misfit: Misfit, tss: float) -> None:
    """Refuse a fit in which one value lies so far out that the structure of the rest is lost."""
    if _ordinary_lines_vary(prepared, misfit, tss) and misfit.rss > RESOLVED * tss:
        return  # as nearly always, and without reading the data
    weights = prepared.data.row_weights
    sample = sample_of(prepared.panel.values, weights, SAMPLED_CELLS)
    median, deviation = median_and_deviation(sample)
    rest = misfit.mass * deviation**2  # the sum of squares of the ordinary cells
    is_dominated = rest < SLIGHT * tss
    rest_is_unfitted = misfit.rss > FITTED * rest
    is_unresolved = misfit.rss < RSS_RESOLUTION * tss or rest < REST_RESOLUTION * tss
    if not (is_dominated and rest_is_unfitted and is_unresolved):
        return
    curves = misfit.rows
    squares_about_median = curves.squares + curves.mass * (curves.mean - median) ** 2
    row = int((weights * squares_about_median).argmax())
    values = fetch(prepared.panel.values, [row])[0]
    column = int(np.nanargmax(np.abs(values - median) * misfit.column_weights))
    raise InputError(
        f"The value at {prepared.panel.place(row, column)} ({values[column]:g}) lies so far from "
        "the others that their structure is lost in its rounding. "
        f"Correct it, make it a gap, or use {option('robust', True)}."
    )


def _ordinary_lines_vary(prepared: Prepared, misfit: Misfit, tss: float) -> bool:
    """Whether the median curve and time each vary by more than a slight part of the whole."""
    n_cells = np.prod(prepared.data.shape)
    for lines in (misfit.rows, misfit.columns):
        some = lines.squares[:: len(lines.squares) // SAMPLED_LINES + 1]
        if not np.median(some) * n_cells > SLIGHT * tss:
            return False
    return True


def stop_reason(converged: bool, is_exact: bool) -> str:
    if not converged:
        return "the limit on steps was reached while the RSS was still falling"
    return "the fit is exact" if is_exact else "the RSS stopped falling"


def of_archetypes(
    prepared: Prepared,
    arrays: Arrays,
    curve_titles: tuple[str, ...],
    time_titles: tuple[str, ...],
    is_exact: bool,
) -> Iterator[str]:
    """Those that are redundant or idle, and those that rest on filled gaps."""
    values = prepared.panel.values
    nouns = prepared.panel.nouns
    yield from _unused(nouns.curve, curve_titles, arrays.alpha.T, values, is_exact)
    yield from _on_gaps(nouns.curve, curve_titles, arrays.filled.mean(axis=1))
    if arrays.gamma is not None and arrays.time_archetype_completed is not None:
        yield from _unused(nouns.time, time_titles, arrays.gamma, values.T, is_exact)
        yield from _on_gaps(nouns.time, time_titles, arrays.time_archetype_completed)


def _unused(
    noun: str, names: tuple[str, ...], weights: np.ndarray, items: np.ndarray, is_exact: bool
) -> Iterator[str]:
    distinct = _count_distinct(items, weights, is_exact)
    idle = weights.max(axis=1) < IDLE
    if distinct < len(names):
        cause = f"There are only {distinct} distinct {noun}s"
        yield f"{cause}, so some {noun} archetypes are redundant."
    elif idle.any():
        unused = listing(np.array(names)[idle])
        yield f"No {noun} uses the archetype {unused}. Fewer would fit as well."


def _on_gaps(noun: str, names: tuple[str, ...], filled_shares: np.ndarray) -> Iterator[str]:
    doubtful = np.array(names)[filled_shares > MOSTLY]
    if len(doubtful):
        yield f"These {noun} archetypes rest mostly on filled gaps: {listing(doubtful)}."


def _count_distinct(items: np.ndarray, weights: np.ndarray, is_exact: bool) -> int:
    """How many rows of `items` differ, counted only as far as the number of archetypes."""
    n_archetypes, n_items = weights.shape
    # Equal items have equal weights, so the data need a look only if few weights differ. Square
    # roots, being unlike multiples of each other, turn unlike weights into unlike numbers.
    summaries = np.sqrt(np.arange(2, n_archetypes + 2)) @ weights
    some = summaries[:: n_items // SAMPLED_ITEMS + 1]
    if len(np.unique(some.round(DECIMALS))) >= n_archetypes:
        return n_archetypes
    if np.prod(items.shape) > COMPARED_CELLS:  # in an exact fit, equal weights mean equal items
        return len(np.unique(summaries.round(DECIMALS))) if is_exact else n_archetypes
    canonical = np.nan_to_num(fetch(items, ALL), nan=np.inf) + 0.0  # adding 0 turns -0 into 0
    return len({row.tobytes() for row in canonical})
