"""`render_report`: the page for any fit, with whichever analyses it has or is given."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from biarch.analysis.account import Account
from biarch.analysis.changes import Comparison
from biarch.analysis.choice import Choice
from biarch.analysis.groups import Groups
from biarch.analysis.stability import Stability
from biarch.analysis.trajectories import Trajectories
from biarch.analysis.validation import Validation, validate
from biarch.findings.section import Table
from biarch.model.result import Fit, as_result
from biarch.present.about import About
from biarch.present.page import render_page
from biarch.workflow.outcome import Analysis


def render_report(
    result: Fit,
    *,
    title: str | None = None,
    choice: Choice | None = None,
    stability: Stability | None = None,
    validation: Validation | None = None,
    trajectories: Trajectories | None = None,
    groups: Groups | None = None,
    changes: Comparison | None = None,
    command: str | None = None,
    source: str | None = None,
    sha256: str | None = None,
    notes: Sequence[str] = (),
    cautions: Sequence[str] = (),
    full_names: Mapping[str, str] | None = None,
    units: str | Mapping[str, str] = "",
    files: Sequence[str] = (),
    extra: Sequence[tuple[str, pd.DataFrame, str]] = (),
) -> str:
    """The report on a fit, as self-contained HTML. Every argument is shown as text, never markup.

    An analysis brings all that it has, and a choice itself. What is given here takes their place.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    title : str, optional
        The report's heading.
    choice : Choice, optional
        Adds the RSS surface, and the reason for the size.
    stability : Stability, optional
        Adds how often each archetype recurs, and intervals.
    validation : Validation, optional
        By default it is worked out, unless the fit came from a model file.
    trajectories : Trajectories, optional
        Adds the curves that moved most.
    groups : Groups, optional
        Adds the groups, and colours the curves by them.
    changes : Comparison, optional
        The page opens with it.
    command : str, optional
        The command that reproduces the fit.
    source : str, optional
        The name of the input.
    sha256 : str, optional
        Its hash.
    notes : list of str
        What was done to the data, beside `result.notes`.
    cautions : list of str
        Sentences for the findings.
    full_names : dict, optional
        From the curves' labels to their names.
    units : str, or dict by indicator
        The unit of the data as given.
    files : list of str
        The files beside the page, to link.
    extra : list of (heading, DataFrame, paragraph)
        Sections that follow the findings.

    Returns
    -------
    str
        The page.

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> page = biarch.render_report(model, title="Growth in jobs")
    """
    if isinstance(result, Analysis):
        account = result._account
        about = result._about
    else:
        account = Account(as_result(result), choice=result if isinstance(result, Choice) else None)
        about = About(title=account.result.settings.title)
    if not (validation or account.validation) and account.result._has_data:
        validation = validate(account.result)
    analyses = _given(
        choice=choice,
        stability=stability,
        validation=validation,
        trajectories=trajectories,
        groups=groups,
        changes=changes,
        cautions=list(cautions),
        full_names=full_names,
        extra=[Table("table", heading, frame, paragraph) for heading, frame, paragraph in extra],
    )
    provenance = _given(
        title=title,
        command=command,
        source=source,
        sha256=sha256,
        notes=list(notes),
        units=units,
        files=list(files),
    )
    return render_page(replace(account, **analyses), replace(about, **provenance))


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}
