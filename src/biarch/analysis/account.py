"""The one account of a fit's findings: which sections there are, and in what order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from biarch.analysis.advice import AdviceSection
from biarch.analysis.anchor_cost import AnchorsSection
from biarch.analysis.changes import ChangesSection, Comparison
from biarch.analysis.choice import Choice, ChoiceSection
from biarch.analysis.dates import Dates
from biarch.analysis.episodes import EpisodesSection
from biarch.analysis.groups import Groups, GroupsSection
from biarch.analysis.regimes import RegimesSection
from biarch.analysis.stability import Stability, StabilitySection
from biarch.analysis.trajectories import Trajectories, TrajectoriesSection
from biarch.analysis.unusual import UnusualSection
from biarch.analysis.validation import Validation, ValidationSection
from biarch.analysis.verdict import VerdictSection
from biarch.findings.section import Section, Table
from biarch.model.fit_sections import Overview, Screening, WorstCurve, archetype_sections
from biarch.model.remarks import Remarks
from biarch.model.result import Result


@dataclass(frozen=True, eq=False)
class Account:
    """A fit, and whichever analyses were made of it."""

    result: Result
    choice: Choice | None = None
    validation: Validation | None = None
    stability: Stability | None = None
    trajectories: Trajectories | None = None
    groups: Groups | None = None
    changes: Comparison | None = None
    cautions: Sequence[str] = ()  # the reader's, of what could distort a fit
    full_names: Mapping[str, str] = field(default_factory=dict)
    extra: Sequence[Table] = ()  # what a built-in case, or the author of a report, adds
    n_jobs: int | None = None

    @cached_property
    def dates(self) -> Dates:
        return Dates.of(self.result, self.validation)

    @cached_property
    def sections(self) -> list[Section]:
        result = self.result
        # An analysis that was not made is None, and has no section.
        sections = [
            self.validation and VerdictSection(result, self.validation, self.stability, self.dates),
            self.changes and ChangesSection(self.changes),
            Screening(result),
            Overview(result),
            AnchorsSection(result, self.n_jobs) if result._is_anchor.any() else None,
            self.validation and ValidationSection(self.validation, varies=result.tss > 0),
            AdviceSection(result),
            _Cautions(self.cautions),
            *archetype_sections(result, self.full_names),
            RegimesSection(result, self.dates.regimes),
            EpisodesSection(result, self.dates.episodes),
            WorstCurve(result),
            UnusualSection(result, self.n_jobs) if result._has_data else None,
            self.choice and ChoiceSection(self.choice, result),
            self.stability and StabilitySection(self.stability, result),
            Remarks(result),
            self.trajectories and TrajectoriesSection(self.trajectories),
            self.groups and GroupsSection(self.groups),
            _Extra(self.extra),
        ]
        return [section for section in sections if section]


@dataclass
class _Cautions(Section):
    """A summary has them among its notes, whereas the page keeps its notes at the end."""

    key = "cautions"
    cautions: Sequence[str]

    def prose(self) -> list[str]:
        return list(dict.fromkeys(self.cautions))


@dataclass
class _Extra(Section):
    key = "extra"
    given: Sequence[Table]

    def tables(self) -> list[Table]:
        return list(self.given)
