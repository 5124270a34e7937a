"""What the preparation tells the reader that it did."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biarch.errors import listing, option
from biarch.panel.indicators import under_name
from biarch.panel.labelled import Panel
from biarch.panel.nouns import Nouns
from biarch.panel.times import format_times
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.gaps import Gaps

MOSTLY_KEPT = 0.9
LOG_SCALE = "Values are shown in their own units, in which a mixture is a geometric mean."
_STANDARDISED = (
    "each column was standardised before the fit. Profiles and fitted values are in each column's "
    "own units; errors, and values that mix columns, are in standard deviations."
)
COLUMNS_SCALED = f"So that their units do not count, {_STANDARDISED}"
UNEVEN = "The times are unevenly spaced, so each was weighted by the width of its cell."


def dominated(share: float) -> str:
    # Rounded down, so that it is never 100%.
    return f"A hundredth of the cells hold {np.floor(100 * share):.0f}% of the variation"


def asinh_scale(scale: AsinhScale, reason: str) -> str:
    return (
        f"{reason}, so the panel was fitted on the asinh scale: about the median "
        f"({scale.level:.4g}), in median deviations ({scale.width:.4g}). Values are shown in the "
        "data's units; errors and explained shares are on that scale. "
        f"{option('as_is', True)} turns this off."
    )


def log_scale(reason: str) -> str:
    return (
        f"{reason}, so the logarithms were fitted. Values are shown in the data's units, in which "
        "a mixture is a geometric mean; errors and explained shares are on the log scale. "
        f"{option('as_is', True)} turns this off."
    )


def unlike_columns(measure: str, values: np.ndarray, columns: pd.Index) -> str:
    names = format_times(columns)
    ends = np.nanargmin(values), np.nanargmax(values)
    low, high = (f"{float(f'{values[end]:.2g}'):,.12g} ({names[end]})" for end in ends)
    return (
        f"The columns' {measure} run from about {low} to {high}, so {_STANDARDISED} "
        f"{option('scale', 'none')} turns this off."
    )


def kept_by_smoothing(share: float) -> str:
    """Said only if much was lost, since no model of the smoothed curves can explain that."""
    if share >= MOSTLY_KEPT:
        return ""
    return f"That keeps about {share:z.0%} of the variation within the curves."


def far_but_kept(cells: list[str]) -> str:
    return f"Kept as real, though far from all other values: {'; '.join(cells)}."


def weighted(nouns: Nouns) -> str:
    return f"The {nouns.curve}s were weighted."


def linear_scale_kept(share: float) -> str:
    return (
        f"{dominated(share)}. The fit stays on the earlier fit's scale, so that the two can be "
        "compared, but a new analysis would use the asinh scale or logarithms."
    )


def faulty_curves(curves: pd.Index, nouns: Nouns) -> str:
    cause = f"unlike all other {nouns.curve}s"
    return f"Set aside as {cause}, and placed after the fit: {listing(curves)}."


def dropped(curves: pd.Index, least_coverage: float, nouns: Nouns) -> str:
    lacking = "no value"
    if least_coverage:
        lacking = f"values at under {100 * least_coverage:g}% of the {nouns.time}s"
    return f"Dropped {nouns.curve}s with {lacking}: {listing(curves)}."


def excluded(times: pd.Index) -> str:
    texts = format_times(times)
    subject = f"The {len(texts):,} times from {texts[0]} to {texts[-1]} were"
    if len(texts) == 1:
        subject = f"The time {texts[0]} was"
    return (
        f"{subject} kept out of the archetypes and of the explained share, "
        "and placed after the fit."
    )


def gaps(panel: Panel, found: Gaps, sparse: bool) -> str:
    verb = "is a gap" if found.total == 1 else "are gaps"
    if sparse:
        method = (
            "Each curve has so few values that it was replaced by its smooth expectation, "
            "given them and the others"
        )
    elif panel.positions is None:
        method = "Gaps were filled before the fit, from the other rows"
    else:
        method = (
            "Gaps were filled before the fit, from the other curves and from neighbouring times"
        )
    return (
        f"{found.total:,} of the {np.prod(panel.values.shape):,} cells {verb}. {method}. "
        "The RSS and the explained share count observed cells only."
    )


def lacking_an_indicator(times: pd.Index) -> str:
    return (
        "These times lack an indicator altogether, so they were placed but not fitted: "
        f"{listing(format_times(times))}."
    )


def indicator_weights(weights: Mapping[str, float]) -> str:
    shares = "equal weights"
    if len(set(weights.values())) > 1:
        shares = f"the weights {listing(f'{weight:g}' for weight in weights.values())}"
    return f"The indicators {listing(weights)} have {shares}, whatever their units."


def by_indicator(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note under its indicator's name, or once if it holds for all."""
    first, *others = notes.values()
    shared = [note for note in first if all(note in own for own in others)]
    named = []
    for name, own in notes.items():
        named += [under_name(name, note) for note in own if note not in shared]
    return named + shared
