"""New data for an estimator, which must have just the model's times, or just its curves."""

from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError
from biarch.model.checksums import Checksums
from biarch.model.misfit import measure
from biarch.model.new_data import NewData
from biarch.model.new_indicator import Matched, go_by_position, read_new, with_times
from biarch.model.result import Result
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import format_times
from biarch.prepare.column_means import column_means
from biarch.prepare.gaps import require_values
from biarch.prepare.sample_weights import by_label, sample_weights


def new_curves(result: Result, table: Any) -> NewData:
    new = NewData.of(result, table, _read_curves, _match_curves)
    require_values(new.curve_gaps(), len(result.profile_weights), new.panel.curves, "curve")
    return new


def _read_curves(part: Result, table: Any) -> Panel:
    """Columns are matched by label if they can be, and else by their place in the fit's input."""
    assert part._prepared is not None
    given = part._prepared.given.times
    times_were_not_labels = is_numbering(given) or isinstance(part.settings.grid, pd.Index)
    if times_were_not_labels:
        panel = as_panel(table, "none" if part._is_table else None)
        if not (panel.long or panel.times.isin(given).all()):
            return with_times(panel, given)
    panel = read_new(part, table)
    return with_times(panel, given) if is_numbering(panel.times) else panel


def _match_curves(part: Result, panel: Panel) -> Matched:
    new = Matched.of(part, panel, own_curves=False, own_times=True)
    new.require_same_times()
    return new


def new_times(result: Result, table: Any) -> NewData:
    new = NewData.of(result, table, match=_match_times)
    gaps = new.time_gaps()
    if gaps.any():  # a time that the fit saw without values has its gamma all the same
        lacking = np.where(new.same_times < 0, gaps, 0)
        n_cells = len(result._time_profile_weights)
        require_values(lacking, n_cells, format_times(new.panel.times), "time")
    return new


def _match_times(part: Result, panel: Panel) -> Matched:
    if go_by_position(panel.curves, part) and len(panel.curves) != len(part.curves):
        raise InputError(
            f"The model has {len(part.curves):,} curves, "
            f"but the new data have {len(panel.curves):,}."
        )
    new = Matched.of(part, panel, own_curves=True, own_times=not is_numbering(panel.times))
    new.require_same_curves()
    return new


def in_given_order(result: Result, times: pd.Index, given: Panel) -> np.ndarray:
    """The places of the input's columns among these ascending times, if there is one input."""
    if given.positions is None or len(result.parts) > 1:
        return np.arange(len(times))
    return np.argsort(given.times.get_indexer(times))


def fair_errors(new: NewData) -> np.ndarray:
    """Each curve's root mean square error. One that the fit had is known by its values."""
    result = new.result
    values = new.curve_values()
    weights = np.ones(values.shape[0])
    rows = measure(values, new.alpha(), result.profiles, weights, result.profile_weights).rows
    given = np.sum([Checksums.of(part.by_curve.values).curves for part in new.parts], axis=0)
    known = np.sum([part.checksums.curves for part in new.parts], axis=0)
    own = pd.Series(result._left_out_errors).groupby(known).max().reindex(given).to_numpy()
    return np.where(np.isnan(own), rows.root_mean(rows.rss), own)


def explained_share(new: NewData, given_weights: pd.Series | np.ndarray | None) -> float:
    result = new.result
    curves = new.panel.curves
    labelled = None if given_weights is None else by_label(given_weights, curves)
    weights = sample_weights(labelled, curves, kept=np.ones(len(curves), bool))
    misfit = measure(
        new.curve_values(), new.alpha(), result.profiles, weights, result.profile_weights
    )
    centre = misfit.centre(grand_mean=result.c is not None, blocks=len(result.parts))
    if not result.c and any(fit.smoother for fit in result._fits.values()):  # as in the fit
        centre = column_means(new.whole_curves(), weights)
    tss = misfit.tss(centre)
    if not tss:  # the curves do not differ among themselves
        mean_alpha = np.average(result.arrays.alpha, axis=0, weights=result.arrays.sample_weights)
        tss = misfit.tss(mean_alpha @ result.profiles)
    if tss:
        return 1 - misfit.rss / tss
    return 1.0 if misfit.rss == 0 else np.nan
