"""The first sentence: whether the result is clear, weak or nothing, and what may be quoted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from biarch.analysis.dates import Dates
from biarch.analysis.stability import Stability
from biarch.analysis.validation import Judgement, Validation
from biarch.findings.section import Section
from biarch.findings.wording import quoted, series
from biarch.model.remarks import doubtful_titles
from biarch.model.result import Result

MOST = 0.5  # of the names: if more are in doubt, so are the weights on them


@dataclass
class VerdictSection(Section):
    key = "verdict"
    result: Result
    validation: Validation
    stability: Stability | None
    dates: Dates

    def headline(self) -> str:
        judgement = self._judgement
        if judgement.grade == "nothing":
            what = "name or weight" if self.result._is_table else "name, weight or date"
            return f"{judgement}, so quote no {what} as a finding."
        if judgement.grade == "weak":
            dates = ", though you may quote the dates" if self._has_dates() else ""
            return f"{judgement}, so take the names and weights only as a sketch{dates}."
        items = ["the weights", "the dates"] if self._has_dates() else ["the weights"]
        names = "the names"
        if self._doubtful:
            names += f" other than {series(map(quoted, self._doubtful))}"
        return f"{judgement}, so you may quote {series([*items, names])}."

    @property
    def _judgement(self) -> Judgement:
        judgement = self.validation._judgement
        n_archetypes = self.result.k + (self.result.c or 0)
        if judgement.grade == "clear" and len(self._doubtful) > MOST * n_archetypes:
            return Judgement(
                "weak", "the fit holds in unseen data, but most archetypes are unsettled"
            )
        return judgement

    def _has_dates(self) -> bool:
        episodes = self.dates.episodes
        has_changes = bool(self.result.c) and self.dates.has_changes
        return has_changes or (episodes is not None and not episodes.empty)

    @cached_property
    def _doubtful(self) -> list[str]:
        """The names that mislead, that a rival fit lacks, or that mostly fail to recur."""
        result = self.result
        is_doubtful = doubtful_titles(result)
        if self.stability:
            is_doubtful |= self.stability._is_fragile
        titles = result.curve_titles + result.time_titles
        return [title for title, doubt in zip(titles, is_doubtful, strict=True) if doubt]

    def values(self) -> dict[str, Any]:
        return {"grade": self._judgement.grade, "verdict": self.headline()}
