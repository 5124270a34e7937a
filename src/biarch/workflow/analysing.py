"""`analyse`: from a panel to everything that is said of it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from biarch.analysis.choice import choose
from biarch.analysis.groups import groups
from biarch.analysis.memberships import by_label
from biarch.analysis.trajectories import trajectories
from biarch.errors import InputError, option
from biarch.io.assembly.reshaping import suitable_fold
from biarch.io.reading import LoadedPanel
from biarch.model.continuing import scales_to_keep
from biarch.model.fit import fit
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import PanelLike
from biarch.panel.labelled import Panel
from biarch.parallel.threads import using_threads
from biarch.prepare.course import prepare
from biarch.prepare.prepared import Prepared
from biarch.progress import progress
from biarch.specification.settings import AnalysisOptions, Counts, Specification
from biarch.specification.signatures import takes_options
from biarch.workflow.option_files import specified
from biarch.workflow.outcome import Analysis
from biarch.workflow.provenance import Source

Input = PanelLike | LoadedPanel | str | Path


@takes_options
def analyse(
    panel: Input,
    k: Counts = "auto",
    c: Counts = "auto",
    *,
    init: Fit | None = None,
    n_jobs: int | None = None,
    **options: Unpack[AnalysisOptions],
) -> Analysis:
    """Screen a panel, choose the size, and fit: what `biarch fit` does, with the same answer.

    Parameters
    ----------
    panel : table, array, dict, LoadedPanel, str or Path
        Anything that the estimators take, what `load_panel` returns, or the name of a file.
    {k}
    {c}
    init : fit, optional
        An earlier fit of this size, matched by label. The fit descends from it with no search, and
        keeps its names, its order and its scale.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.
    {options}

    Returns
    -------
    Analysis

    Examples
    --------
    >>> analysis = biarch.analyse(biarch.datasets.employment(), k=3, c=3)
    >>> analysis.write("results")
    """
    settings = specified(Specification(), k=k, c=c, **options)
    if init is None:
        return run(Source.of(panel), settings, n_jobs=n_jobs)
    earlier = as_result(init)
    return run(Source.of(panel), at_size_of(earlier, settings), earlier, n_jobs)


def at_size_of(earlier: Result, settings: Specification) -> Specification:
    """Where the size is left open, a fit that continues an earlier one has its size."""
    return settings.with_options(k=settings.k or earlier.k, c=settings.c or earlier.c or 0)


def run(
    source: Source,
    settings: Specification,
    earlier: Result | None = None,
    n_jobs: int | None = None,
) -> Analysis:
    """The one course, which an update takes too."""
    if earlier is not None and settings.fixed_size is None:
        raise InputError(
            f"{option('init')} has one size, so {option('k')} and {option('c')} cannot be ranges."
        )
    if source.reading is not None:
        settings = settings.with_options(reading=source.reading)
    choice = None
    with using_threads(n_jobs):
        with progress("Preparing"):
            prepared = _prepared(source.table, settings, earlier)
        if settings.fixed_size is None:
            choice = choose(prepared)
            result = choice.result
        else:
            with progress("Fitting"):
                result = fit(prepared, prepared.size(*settings.fixed_size), earlier)

    paths = grouped = None
    if settings.window is not None:
        paths = trajectories(result, settings.window, n_jobs=n_jobs)
    if settings.groups is not None:
        grouped = groups(result, result.settings.groups)
    return Analysis(
        result=result,
        choice=choice,
        trajectories=paths,
        groups=grouped,
        _source=replace(source, table=None),  # the result has all of it that is needed
        _n_jobs=n_jobs,
    )


def _refuse_one_curve(panel: Panel) -> None:
    """It would be its own archetype, and be "explained" in full."""
    if len(panel.curves) > 1:
        return
    cause = f"The data are a single {panel.nouns.curve}, and archetypes need several."
    if fold := suitable_fold(panel.times):
        cause += f" To make a curve of each {fold}, read the file with {option('fold', fold)}."
    raise InputError(cause)


def _prepared(table: Any, settings: Specification, earlier: Result | None) -> Prepared:
    scales = scales_to_keep(earlier, settings) if earlier else None
    prepared = prepare(table, settings, may_drop=True, earlier=scales)
    _refuse_one_curve(prepared.panel)
    if not isinstance(settings.groups, pd.DataFrame):
        return prepared
    labelled = by_label(settings.groups, prepared.panel.curves)
    return replace(prepared, settings=replace(prepared.settings, groups=labelled))
