"""Gather the parts of the report and fill the template."""

from collections.abc import Sequence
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
from biarch.model.result import as_result
from biarch.report import findings, tables
from biarch.report.figures import draw_figures
from biarch.report.viewer import curve_listing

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
    extra: Sequence[tuple[str, pd.DataFrame, str]] = (),
) -> str:
    """The report on a fit, as self-contained HTML. Every argument is shown as text, never as markup.

    The fit is validated, unless a `validation` is given or it came from a model file.
    `trajectories` and `groups` each add a section, and the page opens with `changes`.
    `command`, `source` and `sha256` say how to reproduce the fit. `notes` join `result.notes` under what was
    done to the data. Each of `extra` is a (heading, table, paragraph) section that follows the findings.
    """
    result = as_result(result)
    validation = validation or (validate(result) if result.cells else None)
    dates = Dates.of(result, validation)
    method = "Biarchetype analysis" if result.c else "Archetype analysis"
    return _template().render(
        title=title or f"{method} of {source or findings.count(len(result.curves), 'curve')}",
        method=method,
        indicators=list(findings.in_brief(result).indicators),
        result=result,
        findings=findings.main_findings(result, dates, validation, stability),
        extra=[(heading, tables.from_frame(frame), paragraph) for heading, frame, paragraph in extra],
        figures=draw_figures(result, choice, dates, trajectories, groups),
        changes=changes,
        groups=groups,
        trajectories=trajectories,
        movers=trajectories and tables.movers(trajectories),
        curve_archetypes=tables.curve_archetypes(result),
        time_archetypes=tables.time_archetypes(result) if result.c else None,
        spells=None if dates.spells is None else tables.spells(result, dates.spells),
        episodes=None if dates.episodes is None else tables.episodes(dates.episodes),
        validation=validation,
        baselines=validation and tables.baselines(validation),
        listing=curve_listing(result, stability),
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
