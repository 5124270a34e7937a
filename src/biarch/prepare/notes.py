"""What the course tells the reader that it did."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from biarch.errors import listing, option
from biarch.panel.labelled import Panel
from biarch.panel.times import format_times
from biarch.prepare.gaps import Gaps
from biarch.prepare.screening import Cells
from biarch.prepare.taming import Taming

MOST_LISTED = 5


def taming(scale: Taming, share: float) -> str:
    return (
        f"A hundredth of the cells hold {np.floor(100 * share):.0f}% of the variation, so the panel was fitted on a "
        f"tamed scale: asinh about the median ({scale.level:.4g}), in median deviations ({scale.width:.4g}). Values "
        f"are shown in the data's units; errors and explained shares are on that scale. {option('as_is', True)} "
        "turns this off."
    )


def set_aside(panel: Panel, cells: Cells) -> list[str]:
    single, notes = np.flatnonzero(cells.columns >= 0), []
    if len(single):
        shown, times = single[:MOST_LISTED], format_times(panel.times)
        places = "; ".join(
            f"{panel.curves[cells.rows[i]]} at {times[cells.columns[i]]} ({cells.values[i]:g})"
            for i in shown
        )
        rest = f"; and {len(single) - len(shown):,} more" * (len(single) > len(shown))
        subject = (
            "1 cell was set aside as a gap"
            if len(single) == 1
            else f"{len(single):,} cells were set aside as gaps"
        )
        notes.append(f"{subject}, being isolated and far from all others: {places}{rest}.")
    if len(whole := cells.rows[cells.columns < 0]):
        notes.append(
            f"Set aside as unlike all other curves, and placed after the fit: {listing(panel.curves[whole])}."
        )
    return notes


def excluded(times: pd.Index) -> str:
    texts = format_times(times)
    span = (
        f"The time {texts[0]} was"
        if len(texts) == 1
        else f"The {len(texts):,} times from {texts[0]} to {texts[-1]} were"
    )
    return (
        f"{span} kept out of the archetypes and of the explained share, and placed after the fit."
    )


def gaps(panel: Panel, found: Gaps, sparse: bool) -> str:
    count = f"{found.total:,} of the {np.prod(panel.values.shape):,} cells {'is a gap' if found.total == 1 else 'are gaps'}"
    source = "the other curves" + (
        "" if panel.positions is None else " and from neighbouring times"
    )
    filled = f"Gaps were filled before the fit, from {source}"
    if sparse:
        filled = "Each curve has so few values that it was replaced by its smooth expectation, given them and the others"
    return f"{count}. {filled}. The RSS and the explained share count observed cells only."


def lacking_an_indicator(times: pd.Index) -> str:
    return f"These times lack an indicator altogether, so they were placed but not fitted: {listing(format_times(times))}."


def by_indicator(notes: Mapping[str, Sequence[str]]) -> list[str]:
    """Each note under its indicator's name, or once if it holds for all."""
    shared = [
        note
        for note in next(iter(notes.values()))
        if all(note in others for others in notes.values())
    ]
    return [
        f"{name}: {note}" for name, own in notes.items() for note in own if note not in shared
    ] + shared


def of_indicators(notes: Mapping[str, Sequence[str]], says: Sequence[float]) -> tuple[str, ...]:
    weights = (
        "an equal say"
        if len(set(says)) == 1
        else f"the weights {listing(f'{say:g}' for say in says)}"
    )
    return *by_indicator(
        notes
    ), f"The indicators {listing(notes)} have {weights}, whatever their units."
