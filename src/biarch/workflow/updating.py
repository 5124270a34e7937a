"""`update`: the same analysis of newer data, continued from the old fit."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from biarch.analysis.changes import Comparison
from biarch.analysis.comparison import compare
from biarch.errors import InputError, listing, option
from biarch.findings.wording import quoted
from biarch.model import names
from biarch.model.fit import fit
from biarch.model.model_file import load_model
from biarch.model.result import Fit, Result, as_result
from biarch.panel.indicators import indicators_of
from biarch.panel.matching import is_numbering
from biarch.panel.times import format_times
from biarch.parallel.threads import using_threads
from biarch.progress import progress
from biarch.specification.checks import UNRECORDED
from biarch.specification.settings import Specification, UpdateOptions
from biarch.specification.signatures import takes_options
from biarch.workflow.analysing import Input, at_size_of, run
from biarch.workflow.file_names import model_file
from biarch.workflow.option_files import specified
from biarch.workflow.outcome import Analysis
from biarch.workflow.provenance import Source
from biarch.workflow.rereading import CHOICE_AND_LAYOUT, read_as_before

# A fresh fit is worth a remark if its RSS is lower by this share,
CLEARLY_BETTER = 0.02
ROUNDING = 1e-12  # of the TSS, so that of two exact fits neither is better,
DIFFERENT = 0.25  # and one of its archetypes lies this share of the usual distance away.


@takes_options
def update(
    model: Fit | str | Path,
    panel: Input,
    *,
    n_jobs: int | None = None,
    **options: Unpack[UpdateOptions],
) -> Analysis:
    """Refit newer data with all of a model's settings, keeping its archetypes' names and order.

    An option that is given replaces the model's. Any other is the model's, not the default.

    Parameters
    ----------
    model : fit, str or Path
        A fit, a model file or its folder.
    panel : table, array, dict, LoadedPanel, str or Path
        Anything that `analyse` takes. A file is read as the model's was.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.
    {options}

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
    if isinstance(model, str | Path):
        model = load_model(model_file(model))
    old = as_result(model)
    settings = continued_settings(old, **options)
    if isinstance(panel, str | Path):
        source = read_as_before(panel, old.settings, CHOICE_AND_LAYOUT)
    else:
        source = Source.of(panel)
    return run_update(old, source, settings, n_jobs)


def continued_settings(old: Result, **options: Any) -> Specification:
    """The model's own, at the size that it came to have."""
    return at_size_of(old, specified(old.settings.with_options(k=None, c=None), **options))


def run_update(
    old: Result, source: Source, settings: Specification, n_jobs: int | None
) -> Analysis:
    _refuse_fewer_indicators(old, source)
    analysis = run(source, settings, old, n_jobs)
    _refuse_unlabelled_times(old, analysis.result)
    with using_threads(n_jobs), progress("Comparing"):
        changes = compare(old, analysis)
        _refuse_forgotten_filters(old, source, analysis.result, changes)
        remarks = (*_of_outgrown_names(analysis.result), *_of_fresh_search(analysis.result))
    return replace(analysis, changes=replace(changes, remarks=remarks))


def _refuse_fewer_indicators(old: Result, source: Source) -> None:
    given = indicators_of(source.table)
    if len(given) < len(old.parts):
        lacking = [name for name in old.named_parts if name not in given]
        raise InputError(
            f"The new data lack the model's indicator {listing(lacking)}. "
            "To go on without it, fit the data anew."
        )


def _refuse_unlabelled_times(old: Result, new: Result) -> None:
    """The numbers of an array's columns are its times only if the model's were such numbers too."""
    assert new._prepared is not None
    numbers = pd.RangeIndex(len(old.times))
    # The indicators share their times, which may start after the lag of any one of them.
    had_numbers = any(old.times.equals(numbers + fit.steps.lag) for fit in old._fits.values())
    if is_numbering(new._prepared.given.times) and not had_numbers:
        raise InputError(
            "The new columns have no labels, so they cannot be matched to the model's times. "
            f"Label them, or give {option('grid')}."
        )


def _refuse_forgotten_filters(
    old: Result, source: Source, new: Result, changes: Comparison
) -> None:
    """Without a record of the model's filters, what the file adds may be what they left out."""
    is_unfiltered_file = source.reading is not None and source.reading.keys() <= {"end"}
    if old.settings.reading != UNRECORDED or not is_unfiltered_file:
        return
    added = list(changes.curve_labels.new)
    starts_earlier = changes.time_labels.new[:1].equals(new.times[:1])
    if starts_earlier:
        added.insert(0, f"times from {format_times(new.times)[0]}")
    if added:
        raise InputError(
            f"This model did not record its filters. The file also has {listing(added)}. Choose "
            f"the data once more, with {option('start')}, {option('drop')} or {option('only')}."
        )


def _of_outgrown_names(result: Result) -> Iterator[str]:
    arrays = result.arrays
    sides: list[tuple[dict[str, str], np.ndarray, pd.Index, names.Texts]]
    sides = [(result._curve_title_of, arrays.beta, result.curves, names.curve_texts)]
    if arrays.theta is not None:
        sides.append((result._time_title_of, arrays.theta.T, result.times, names.time_texts))
    for title_of, built, labels, texts_at in sides:
        shares = names.namesake_shares(list(title_of), built, labels, texts_at)
        for title, weights, share in zip(title_of.values(), built, shares, strict=True):
            if share is not None and share < min(names.REAL_SHARE, weights.max()) - names.TIE:
                recipe = names.recipe(weights, pd.Index(format_times(labels)))
                yield (
                    f"The archetype {quoted(title)} keeps its name, but is no longer built from "
                    f"its namesake: it is {recipe}."
                )


def _of_fresh_search(result: Result) -> Iterator[str]:
    prepared = result._data("A fresh search")
    prepared = replace(prepared, settings=prepared.settings.with_options(names=None))
    fresh = fit(prepared, prepared.size(result.k, result.c or 0))
    if fresh.rss >= (1 - CLEARLY_BETTER) * result.rss - ROUNDING * result.tss:
        return
    pairs = compare(result, fresh)._pairs
    swaps = []
    for pair in pairs[pairs["moved"] >= DIFFERENT].itertuples():
        swaps.append(f"another {pair.old}" if pair.same_name else f"{pair.new} for {pair.old}")
    if swaps:
        yield (
            f"A fresh search finds a different fit, with an RSS that is "
            f"{1 - fresh.rss / result.rss:.1%} lower: it has {listing(swaps)}. "
            "To adopt it, fit the data anew."
        )
