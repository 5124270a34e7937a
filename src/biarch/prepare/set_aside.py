"""The record of the cells, and the whole curves, that are left out of a fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from biarch.errors import listing
from biarch.panel.labelled import Panel
from biarch.panel.times import format_times
from biarch.parallel.lazy import patched

# Model files hold positions in this list.
REASONS = (
    "gross, isolated value",
    "isolated jump",
    "curve unlike all others",
    "missing-value code",
)
GROSS_VALUE, ISOLATED_JUMP, FAULTY_CURVE, CODE = range(len(REASONS))
CAUSES = {
    GROSS_VALUE: "lying absurdly far from all other values",
    ISOLATED_JUMP: "lying far from a fit that resists faults",
}
WHOLE_CURVE = -1  # in the place of a column
MOST_LISTED = 5  # cells in a note


class SetAside(NamedTuple):
    """The columns are those of the panel as it was given, in order of time."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    reasons: np.ndarray  # positions in REASONS

    @classmethod
    def of(cls, values: np.ndarray, is_faulty: np.ndarray, reason: int, first: int) -> "SetAside":
        """In a chunk that begins at the row `first`."""
        rows, columns = np.nonzero(is_faulty)
        found = values[rows, columns].astype(float)
        return cls(first + rows, columns, found, np.full(len(rows), reason))

    def only(self, kept: np.ndarray) -> "SetAside":
        return SetAside(*(part[kept] for part in self))

    def joined(self, other: "SetAside") -> "SetAside":
        return SetAside(*map(np.append, self, other))

    def among_rows(self, kept: np.ndarray) -> "SetAside":
        """Renumbered, for a panel that has only the `kept` rows."""
        left = self.only(kept[self.rows])
        return left._replace(rows=(kept.cumsum() - 1)[left.rows])

    def with_curves(self, rows: np.ndarray) -> "SetAside":
        fillers = (np.full(len(rows), each) for each in (WHOLE_CURVE, np.nan, FAULTY_CURVE))
        return self.joined(SetAside(rows, *fillers))

    @property
    def are_curves(self) -> np.ndarray:
        return self.columns == WHOLE_CURVE

    def removed_from(self, panel: Panel) -> Panel:
        """The panel with gaps in these cells, and notes that say so."""
        if not len(self.rows):
            return panel
        values = patched(panel.values, self.rows, self.columns, np.full(len(self.rows), np.nan))
        notes = [self.only(self.reasons == each)._note(panel) for each in np.unique(self.reasons)]
        return replace(panel, values=values, notes=(*panel.notes, *notes))

    def _note(self, panel: Panel) -> str:
        """Of cells that have one reason."""
        total = len(self.rows)
        times = format_times(panel.times)
        curves = format_times(panel.curves[self.rows[:MOST_LISTED]])
        places = [
            f"{curve} at {times[column]} ({value:.8g})"
            for curve, column, value in zip(curves, self.columns, self.values, strict=False)
        ]
        if total > MOST_LISTED:
            places.append(f"and {total - MOST_LISTED:,} more")
        subject = f"{total:,} cells were set aside as gaps"
        if total == 1:
            subject = "1 cell was set aside as a gap"
        cause = CAUSES.get(self.reasons[0])
        if cause is None:
            codes = listing(f"{code:.8g}" for code in np.unique(self.values))
            cause = f"holding a missing-value code ({codes})"
        return f"{subject}, {cause}: {'; '.join(places)}."


NOTHING_SET_ASIDE = SetAside(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, int))
