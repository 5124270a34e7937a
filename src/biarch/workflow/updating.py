"""`update`: the same analysis of newer data, continued from the old fit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.comparison import Comparison, compare
from biarch.errors import InputError, listing, option
from biarch.model.file import load_model
from biarch.model.fit import fit
from biarch.model.result import Result, as_result
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.progress import progress
from biarch.workflow.analysing import Analysis, analyse
from biarch.workflow.source import model_file, read_as_before

CLEARLY_BETTER = 0.02  # of the RSS
DIFFERENT = 0.25  # of the usual distance between two archetypes


def update(model: Any, panel: Any, **options: Any) -> Analysis:
    """Refit newer data with a model's own filters, transforms and size, keeping its archetypes' names and order.

    Parameters
    ----------
    model : fit, str or Path
        A fit, a model file or its folder.
    panel : table, array, dict, str or Path
        Anything that `analyse` takes.
    **options : any
        Keywords of `analyse`, which replace the model's.

    Returns
    -------
    Analysis
        Its `changes` are what `compare` says of the two fits.

    Examples
    --------
    >>> panel = biarch.datasets.employment()
    >>> old = biarch.analyse(panel.iloc[:, :-12], k=3, c=3)
    >>> sentences = biarch.update(old, panel).changes.summary
    """
    old = load_model(model_file(model)) if isinstance(model, str | Path) else as_result(model)
    settings = old.settings
    source = read_as_before(panel, settings.reading) if isinstance(panel, str | Path) else panel
    sides = {(True, False): "curves", (False, True): "times", (True, True): "both"}
    repeated: dict[str, Any] = settings.asked | {
        "archetypoids": sides.get((settings.real_curves, settings.real_times)),
        "sample_weight": _weights(old),
        "random_state": settings.seed or 0,
    }
    analysis = analyse(source, init=old, **repeated | options)
    with using_threads(options.get("n_jobs")), progress("Comparing"):
        remarks = *_of_outgrown_names(analysis.result), *_of_fresh_search(analysis.result)
        changes = replace(compare(old, analysis), remarks=remarks)
    _refuse_forgotten_filters(old, analysis, changes)
    return replace(analysis, changes=changes)


def _refuse_forgotten_filters(old: Result, analysis: Analysis, changes: Comparison) -> None:
    """A model file of version 1 has no record of how its file was read, nor of `robust`, which came later."""
    if "robust" in old.settings.asked or analysis.source.reading != {}:
        return
    earlier = changes.time_labels.new[:1].equals(analysis.result.times[:1])
    if earlier or len(changes.curve_labels.new):
        extra = [f"times from {format_times(analysis.result.times)[0]}"] * earlier + list(
            changes.curve_labels.new
        )
        raise InputError(
            f"This model is from release 0.1.0, which did not record its filters. "
            f"The file also has {listing(extra)}. "
            f"Choose the data once more, with {option('start')}, {option('drop')} or {option('only')}."
        )


def _weights(old: Result) -> pd.Series | None:
    """Those that were asked for. A curve that lost its weight as faulty is screened anew."""
    weights = np.array(old.arrays.sample_weights)
    for part in old.parts:
        weights[part.faults.rows[part.faults.columns < 0]] = np.median(weights[weights > 0])
    return None if (weights == 1).all() else pd.Series(weights, old.curves)


def _of_outgrown_names(result: Result) -> Iterator[str]:
    sides = [
        (result.curve_archetypes, result.curve_titles, result.curves),
        (result.time_archetypes, result.time_titles, result.times),
    ]
    for names, titles, labels in sides:
        for name, title in zip(names, titles, strict=True):
            if title.startswith(f"{name} (") and name in format_times(labels):
                yield f"The archetype {name} keeps its name, but is no longer built from it: see {title}."


def _of_fresh_search(result: Result) -> tuple[str, ...]:
    assert result.cells is not None
    shape = result.cells.shape(result.k, result.c, None)._replace(
        real_rows=result.settings.real_curves, real_columns=result.settings.real_times
    )
    fresh = fit(result.cells, shape, result.settings.seed or 0)
    if fresh.rss >= (1 - CLEARLY_BETTER) * result.rss - 1e-12 * result.tss:
        return ()
    pairs = compare(result, fresh).archetypes.query(f"moved >= {DIFFERENT}")
    swaps = listing(
        f"{new} for {old}" if new != old else f"another {old}"
        for old, new in pairs[["old", "new"]].to_numpy()
    )
    return (
        f"A fresh search finds a different fit, with an RSS that is {1 - fresh.rss / result.rss:.1%} lower: "
        f"it has {swaps}. To adopt it, fit the data anew.",
    ) * bool(swaps)
