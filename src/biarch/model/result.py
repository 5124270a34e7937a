"""The labelled, immutable fit: what tables, figures, reports and files are made from."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import pandas as pd

from biarch.errors import InputError, listing, unknown_name
from biarch.findings.summary import as_html, in_brief
from biarch.model.estimates import Estimates
from biarch.model.fit_sections import (
    CurveArchetypes,
    Overview,
    Screening,
    TimeArchetypes,
    archetype_sections,
    headed,
)
from biarch.model.names import AS_TYPE
from biarch.model.plain_tables import plain
from biarch.model.remarks import Remarks


@dataclass(frozen=True, eq=False, repr=False)
class Result(Estimates):
    """A fit with its labels. Tables are pandas objects.

    Attributes
    ----------
    curves, times : Index
        The labels, with times ascending.
    curve_archetypes, time_archetypes : tuple of str
        The names, which label the tables.
    rss, tss : float
        The residual and the total sum of squares, over the observed cells.
    converged, stop_reason, n_iter : bool, str and int
        How the final descent ended.
    notes, cautions : tuple of str
        What was done to the data, and those of the notes that deserve a look.
    indicators : dict
        With several indicators, a result for each.
    arrays : object
        The numbers without labels, on the scale that was fitted.
    settings : object
        All that was asked for, with an attribute for each keyword of `analyse`.
    """

    @property
    def headline(self) -> str:
        """The explained share, overall and for the typical curve."""
        return Overview(self).headline()

    @property
    def screening(self) -> list[str]:
        """What screening did, in brief, for the head of a summary."""
        return Screening(self).sentences()

    @property
    def remarks(self) -> list[str]:
        """What every summary adds: what to bear in mind before quoting a name or a weight."""
        return Remarks(self).sentences()

    def rename(self, new_names: Mapping[str, str]) -> "Result":
        """The same fit with other names for some archetypes, as in `rename({"DE": "Core"})`.

        Parameters
        ----------
        new_names : dict
            From old names to new ones.

        Returns
        -------
        Result
        """
        known = self.curve_archetypes + self.time_archetypes
        new = {_as_name(str(old), known): str(name).strip() for old, name in new_names.items()}
        for old in new:
            if old not in known:
                raise unknown_name("archetype", old, known)

        def renamed(old_names: tuple[str, ...]) -> tuple[str, ...]:
            names = tuple(new.get(old, old) for old in old_names)
            if len(set(names)) < len(names) or not all(new.values()):
                raise InputError(
                    "Each archetype needs a name of its own, "
                    f"which these are not: {listing(names)}."
                )
            return names

        return replace(
            self,
            curve_archetypes=renamed(self.curve_archetypes),
            time_archetypes=renamed(self.time_archetypes),
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables for a paper, in a form that `to_latex` and `to_stata` accept.

        Each has the name of its CSV file. Curves and times are in rows, in Z too.
        """
        tables = CurveArchetypes(self).main_files()
        if self.c:
            tables |= TimeArchetypes(self).main_files()
        tables["archetypes"] = headed(self.archetypes.T, "time")
        return {name: plain(table, table.index.names[-1]) for name, table in tables.items()}

    def __repr__(self) -> str:
        parts = [f"k={self.k}"]
        if self.c:
            parts.append(f"c={self.c}")
        curve, time = self._nouns
        parts.append(f"{len(self.curves):,} {curve}s x {len(self.times):,} {time}s")
        parts.append(f"{self.explained:.1%} explained")
        if self.typical_explained is not None and not self._is_table:
            parts.append(f"{self.typical_explained:.1%} of the typical curve")
        return f"Result({', '.join(parts)})"

    def _repr_html_(self) -> str:
        sections = [Screening(self), Overview(self), *archetype_sections(self), Remarks(self)]
        return as_html([*in_brief(sections), *self.notes])


def _as_name(text: str, names: tuple[str, ...]) -> str:
    """A user may type an archetype's title, which is what a summary shows."""
    name = text.removeprefix(AS_TYPE)
    return name if name in names and text not in names else text


class _Holder(Protocol):
    """A choice or an analysis."""

    @property
    def result(self) -> Result: ...


class _Estimator(Protocol):
    @property
    def result_(self) -> Result: ...


Fit = Result | _Holder | _Estimator


def as_result(fit: Fit) -> Result:
    """A result, or that of a fitted estimator, a choice or an analysis."""
    result = getattr(fit, "result_", getattr(fit, "result", fit))
    if isinstance(result, Result):
        return result
    cause = "has not been fitted" if hasattr(fit, "fit") else "is neither"
    raise InputError(
        f"Expected a result or a fitted estimator, but this {type(fit).__name__} {cause}."
    )
