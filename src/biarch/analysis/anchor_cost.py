"""What the user's anchors cost, against the fit in which every archetype is free."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from biarch.findings.section import Section
from biarch.findings.wording import quoted, series
from biarch.model.fit import fit
from biarch.model.result import Result
from biarch.parallel.threads import using_threads
from biarch.prepare.anchors import Anchors
from biarch.progress import progress


@dataclass
class AnchorsSection(Section):
    key = "anchors"
    result: Result
    n_jobs: int | None

    @cached_property
    def _free(self) -> Result | None:
        """Of the same size, and otherwise the same settings. A model file lacks the data for it."""
        result = self.result
        if not result._has_data or result._is_part:
            return None
        prepared = result._data("The free fit")
        settings = prepared.settings.with_options(anchors=None, time_anchors=None, names=None)
        prepared = replace(prepared, settings=settings, anchors=Anchors())
        with using_threads(self.n_jobs), progress("Fitting without the anchors"):
            return fit(prepared, prepared.size(result.k, result.c or 0))

    def sentences(self) -> list[str]:
        result = self.result
        titles = result.curve_titles + result.time_titles
        fixed = [quoted(titles[place]) for place in result._is_anchor.nonzero()[0]]
        role = "is an anchor" if len(fixed) == 1 else "are anchors"
        opening = f"{series(fixed)} {role}, as asked."
        free = self._free
        if free is None or result.tss <= 0:
            return [opening]
        # From the shares as they are shown, so that the sentence adds up.
        points = round(100 * free.explained, 1) - round(100 * result.explained, 1)
        cost = f"{points:.1f} points of the" if points > 0 else "no"
        found = series(map(quoted, free.curve_titles))
        if free.c:
            found += f", at {series(map(quoted, free.time_titles))}"
        return [
            f"{opening} That costs {cost} explained share: {result.explained:.1%}, against "
            f"{free.explained:.1%} for the free fit of this size, which has {found}."
        ]

    def values(self) -> dict[str, Any]:
        settings = self.result.settings
        described = {
            "curves": list(settings.anchors or ()),
            "times": list(settings.time_anchors or ()),
            "free_explained": self._free.explained if self._free else None,
        }
        return {self.key: described}
