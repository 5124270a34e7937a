"""Choosing the scale on which a panel is fitted, and saying why."""

from functools import partial
from typing import NamedTuple

import numpy as np

from biarch.panel.labelled import Panel
from biarch.parallel.blocks import first_cell
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import SparseMatrix
from biarch.prepare import notes
from biarch.prepare.asinh_scale import DOMINANT, AsinhScale, share_of_the_few
from biarch.prepare.column_scale import ColumnMoments, ColumnScale, is_mostly_zeros
from biarch.prepare.log_scale import LogScale
from biarch.prepare.steps import Step, Steps
from biarch.specification.settings import Specification

# Of the usual deviation. A smaller value may be a 0 that rounding has left, and its logarithm
# would lie further out than any other.
LEAST_LOGGED = 1e-9
MENDED = 0.5  # the most of the variation that the few cells may still hold on the log scale


class Scaling(NamedTuple):
    step: Step | None = None
    note: str = ""


def of_columns(
    panel: Panel, weights: np.ndarray, settings: Specification, earlier: Steps | None
) -> Scaling:
    """A fit that continues an `earlier` one does as that did, so that the two can be compared."""
    is_asked = settings.scale == "columns"
    is_open = settings.scale is None and not settings.as_is and panel.positions is None
    if not (is_asked or is_open):
        return Scaling()
    if is_open and earlier is not None and not earlier.of_kind(ColumnScale):
        return Scaling()
    if is_open and earlier is None and is_mostly_zeros(panel.values, weights):
        return Scaling()
    moments = ColumnMoments.of(panel.values, weights)
    step = ColumnScale.of(panel, moments)
    if is_asked or earlier is not None:
        return Scaling(step, notes.COLUMNS_SCALED)
    if moments.have_unlike_spreads:
        deviations = np.where(moments.deviations > 0, moments.deviations, np.nan)
        return Scaling(step, notes.unlike_columns("standard deviations", deviations, panel.times))
    if moments.have_unlike_levels:
        return Scaling(step, notes.unlike_columns("means", moments.means, panel.times))
    return Scaling()


def of_extremes(
    panel: Panel, weights: np.ndarray, earlier: Steps | None, any_far_out: bool, are_logs: bool
) -> Scaling:
    """For a panel that a few cells dominate. It too keeps the `earlier` scale, if it can."""
    if isinstance(panel.values, SparseMatrix):  # its few entries are all that it has
        return Scaling()
    share = share_of_the_few(panel.values, weights, any_far_out)
    reason = notes.dominated(share)
    if earlier is not None:
        reason = "A few cells dominated the earlier fit"
        for scale in earlier.of_kind(AsinhScale):
            return Scaling(scale, notes.asinh_scale(scale, reason))
        if not earlier.of_kind(LogScale):
            return Scaling(note=notes.linear_scale_kept(share) if share > DOMINANT else "")
    elif share <= DOMINANT:
        return Scaling()

    scale = AsinhScale.of(panel.values, weights)
    may_be_zero = partial(np.greater, LEAST_LOGGED * scale.width)
    if not are_logs and not first_cell(panel.values, may_be_zero):
        # Where most values lie close together and far from 0, their logarithms are closer still.
        logarithms = cellwise(np.log, panel.values)
        if earlier is not None or share_of_the_few(logarithms, weights, any_far_out) <= MENDED:
            return Scaling(LogScale(), notes.log_scale(reason))
    return Scaling(scale, notes.asinh_scale(scale, reason))
