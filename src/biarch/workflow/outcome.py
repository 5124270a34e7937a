"""What `analyse` and `update` return, and the folder that it writes."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biarch.analysis.account import Account
from biarch.analysis.changes import Comparison
from biarch.analysis.choice import Choice
from biarch.analysis.dates import Dates
from biarch.analysis.groups import Groups
from biarch.analysis.regimes import regime_table
from biarch.analysis.stability import Stability, affordable_resamples, stability
from biarch.analysis.trajectories import Trajectories
from biarch.analysis.validation import Validation, validate
from biarch.findings.section import Table
from biarch.findings.summary import Block, Displayed, in_brief
from biarch.model.model_file import model_bytes
from biarch.model.result import Result
from biarch.output import write_folder
from biarch.parallel.threads import using_threads
from biarch.present.about import About
from biarch.present.json_object import json_object
from biarch.present.spreadsheet import csv_files
from biarch.progress import progress
from biarch.workflow.file_names import ALL_FILES, MODEL, REPORT
from biarch.workflow.provenance import Source


class Dated(NamedTuple):
    regimes: pd.DataFrame | None
    episodes: pd.DataFrame | None  # the lows and the highs


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Displayed):
    """A fit, how its size was chosen, whether it is real, and how stable it is.

    Attributes
    ----------
    result : Result
        The fit.
    choice : Choice or None
        How the size was chosen, unless it was given.
    trajectories, groups, changes : Trajectories, Groups and Comparison
        None unless they were asked for, or this is an update.
    """

    result: Result
    choice: Choice | None
    trajectories: Trajectories | None
    groups: Groups | None
    _source: Source
    _n_jobs: int | None
    changes: Comparison | None = None
    _extra: tuple[Table, ...] = ()

    @cached_property
    def stability(self) -> Stability | None:
        """Worked out when it is first asked for. None if there are to be no resamples."""
        settings = self.result.settings
        if settings.n_resamples == 0:
            return None
        return stability(
            self.result,
            settings.n_resamples or affordable_resamples(self.result),
            settings.resample,
            random_state=settings.random_state,
            n_jobs=self._n_jobs,
        )

    @cached_property
    def validation(self) -> Validation:
        """Worked out when it is first asked for."""
        return validate(self.result, n_jobs=self._n_jobs)

    @cached_property
    def dates(self) -> Dated:
        """The tables `regimes` and `episodes`, each None where a summary has none to offer."""
        regimes, episodes = Dates.of(self.result, self.validation)
        if regimes is None or not self.result.c:
            return Dated(None, episodes)
        return Dated(regime_table(self.result, regimes), episodes)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, what was read, and why this size."""
        notes = [*self.result.notes, *self._source.notes]
        if self.groups:
            notes += self.groups.notes
        if self.choice:
            notes.append(self.choice.reason)
        return tuple(notes)

    @cached_property
    def _account(self) -> Account:
        return Account(
            self.result,
            choice=self.choice,
            validation=self.validation,
            stability=self.stability,
            trajectories=self.trajectories,
            groups=self.groups,
            changes=self.changes,
            cautions=self._source.legend.cautions,
            full_names=self._source.legend.full_names,
            extra=self._extra,
            n_jobs=self._n_jobs,
        )

    @property
    def _about(self) -> About:
        source = self._source
        return About(
            title=self.result.settings.title,
            source=source.short_name,
            sha256=source.sha256.value if source.sha256 else None,
            notes=source.notes,
            units=source.legend.units,
        )

    def to_dict(self) -> dict[str, Any]:
        """What `biarch fit --json` prints."""
        return json_object(self._account.sections)

    def write(
        self, folder: str | Path, *, command: str | None = None, inputs: Collection[Path] = ()
    ) -> None:
        """Write the tables, the model and the report. Only an earlier run's files are replaced.

        Parameters
        ----------
        folder : str or Path
            Where to write.
        command : str, optional
            What the report quotes as the way to repeat it.
        inputs : collection of Path
            Further files to protect.
        """
        # matplotlib is slow to import, and only the page needs it.
        from biarch.present.page import render_page

        account = self._account  # whose analyses show bars of their own
        protected = list(inputs)
        if self._source.name:
            protected.append(Path(self._source.name))
        with progress("Writing"), using_threads(self._n_jobs):
            files = csv_files(account.sections)
            files[MODEL] = model_bytes(self.result)
            about = replace(self._about, command=command, files=list(files))
            files[REPORT] = render_page(account, about).encode(errors="replace")
            write_folder(Path(folder), files, ALL_FILES, protected)

    def _blocks(self) -> list[Block]:
        return [*self.notes, *in_brief(self._account.sections)]
