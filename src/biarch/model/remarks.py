"""What to bear in mind before quoting a name or a weight."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from biarch.errors import listing
from biarch.findings.section import Section
from biarch.findings.wording import count, floored_percent, plural, quoted, series
from biarch.model.estimates import Estimates
from biarch.panel.times import format_times

MOST_UNDETERMINED_NAMED = 5
LEAST_OWN_WEIGHT = 0.5 - 1e-6  # of its ingredients on an archetype: half, but for rounding
FEW_CURVES = ("no {}", "only one {}", "only two {}s")


@dataclass
class Remarks(Section):
    """Names that mislead, a rival fit, archetypes that serve few, and undetermined weights."""

    key = "remarks"
    result: Estimates

    def sentences(self) -> list[str]:
        result = self.result
        sentences = [*self._of_misleading_names(), *self._of_rival()]
        led = zip(map(quoted, result.curve_titles), result.archetype_summary["leads"], strict=True)
        curve = result._nouns.curve
        few = [
            f"{title} leads {FEW_CURVES[n].format(curve)}"
            for title, n in led
            if n < len(FEW_CURVES)
        ]
        if few and result.k > 1:
            sentences.append(f"Of the {curve} archetypes, {listing(few)}.")
        for noun, labels in zip(result._nouns, self._undetermined().values(), strict=True):
            if not labels:
                continue
            which = f"the {noun}" if len(labels) == 1 else f"{count(len(labels), noun)}:"
            sentences.append(
                f"Gaps leave it open which archetype leads in {which} "
                f"{listing(labels, MOST_UNDETERMINED_NAMED)}."
            )
        return sentences

    def _of_misleading_names(self) -> Iterator[str]:
        result = self.result
        of_curves, of_times = np.split(_own_weights(result), [result.k])
        both_titles = result.curve_titles, result.time_titles
        for noun, titles, own_weights in zip(
            result._nouns, both_titles, (of_curves, of_times), strict=True
        ):
            misleading = np.flatnonzero(own_weights < LEAST_OWN_WEIGHT)
            if not len(misleading) or result.tss <= 0:
                continue
            named = series(quoted(titles[place]) for place in misleading)
            shares = series(map(floored_percent, own_weights[misleading]))
            each = "this archetype" if len(misleading) == 1 else "each archetype"
            yield (
                f"The {plural('name', len(misleading))} {named} cannot be trusted: the {noun}s "
                f"from which {each} is built put only {shares} of their weight on it."
            )

    def _of_rival(self) -> Iterator[str]:
        result = self.result
        rival = result._rival
        if rival is None or result.tss <= 0:
            return
        own = result.curve_titles + result.time_titles
        pairs = zip(rival.curve_titles + rival.time_titles, own, strict=True)
        swaps = series(f"{quoted(new)} in place of {quoted(old)}" for new, old in pairs if new)
        yield (
            f"Another fit is about as good ({1 - rival.rss / result.tss:.1%} explained, against "
            f"{result.explained:.1%}), so the data do not settle every name: it has {swaps}."
        )

    def prose(self) -> list[str]:
        return list(self.result.cautions)

    def values(self) -> dict[str, Any]:
        undetermined = self._undetermined()
        return {
            "open_curves": undetermined["curve"],
            "open_times": undetermined["time"],
            "notes": [*self.result.notes, *self.sentences()],
        }

    def _undetermined(self) -> dict[str, list[str]]:
        result = self.result
        return {
            "curve": format_times(result.curves[result.open_curves]),
            "time": format_times(result.times[result.open_times]),
        }


def _own_weights(result: Estimates) -> np.ndarray:
    """What each archetype's ingredients put on it: those of the curves, and then of the times."""
    arrays = result.arrays
    of_curves = np.einsum("ji,ij->j", arrays.beta, arrays.alpha)
    if arrays.theta is None or arrays.gamma is None:
        return of_curves
    return np.append(of_curves, np.einsum("ji,ij->j", arrays.gamma, arrays.theta))


def doubtful_titles(result: Estimates) -> np.ndarray:
    """For each archetype, in that order, whether its name misleads or a rival fit lacks it."""
    misleads = _own_weights(result) < LEAST_OWN_WEIGHT
    if result._rival is None:
        return misleads
    return misleads | (np.array(result._rival.curve_titles + result._rival.time_titles) != "")
