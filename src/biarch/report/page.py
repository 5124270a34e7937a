"""Gather the parts of the report and fill the template."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from biarch.analysis.comparison import Comparison
from biarch.analysis.dates import Dates
from biarch.analysis.groups import Groups
from biarch.analysis.trajectories import Trajectories
from biarch.analysis.validation import Validation, validate
from biarch.model.result import Result, as_result
from biarch.report import findings, tables
from biarch.report.explorer import explorer_data
from biarch.report.figures import draw_figures

if TYPE_CHECKING:
    from biarch.analysis.size import Choice
    from biarch.analysis.stability import Stability


def render_report(
    result: Any,
    *,
    title: str | None = None,
    choice: "Choice | None" = None,
    stability: "Stability | None" = None,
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
    """The report on a fit, as self-contained HTML. Every argument is shown as text, never as markup.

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
    result = as_result(result)
    validation = validation or (validate(result) if result.cells else None)
    dates = Dates.of(result, validation)
    full_names, units = full_names or {}, _units(result, units)
    method = "Biarchetype analysis" if result.c else "Archetype analysis"
    return _template().render(
        title=title or f"{method} of {source or findings.count(len(result.curves), 'curve')}",
        method=method,
        indicators=list(findings.in_brief(result).indicators),
        result=result,
        findings=findings.main_findings(result, dates, validation, stability, full_names, cautions),
        extra=[
            (heading, tables.from_frame(frame), paragraph) for heading, frame, paragraph in extra
        ],
        figures=draw_figures(result, choice, dates, trajectories, groups, units),
        units=units,
        files=files,
        changes=changes,
        groups=groups,
        trajectories=trajectories,
        movers=trajectories and tables.movers(trajectories),
        curve_archetypes=tables.curve_archetypes(result, full_names),
        time_archetypes=tables.time_archetypes(result) if result.c else None,
        spells=None if dates.spells is None else tables.spells(result, dates.spells),
        episodes=None if dates.episodes is None else tables.episodes(dates.episodes),
        validation=validation,
        baselines=validation and tables.baselines(validation),
        data=explorer_data(result, stability, full_names, units),
        one_grid=all(part.times.equals(result.times) for part in result.parts),
        choice=choice,
        stability=stability,
        recurrence=stability and tables.recurrence(result, stability),
        value_intervals=stability and tables.value_intervals(result, stability),
        interval_widths=stability and findings.interval_widths(stability),
        notes=list(dict.fromkeys([*notes, *result.notes, *(groups.notes if groups else ())])),
        fit=findings.fit_summary(result),
        command=command,
        source=source,
        sha256=sha256,
        version=version("biarch"),
    )


def _units(result: Result, given: str | Mapping[str, str]) -> dict[str, str]:
    """By indicator. A transform changes the unit, so it is named too."""
    units = {}
    for name, part in result.named_parts.items():
        unit, steps = (
            given if isinstance(given, str) else given.get(name, ""),
            ", ".join(map(str, part.transforms)),
        )
        units[name] = f"{steps} of {unit or 'the values'}" if steps else unit
    return units


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("biarch.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("report.html")
