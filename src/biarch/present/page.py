"""The report: one HTML page that loads nothing from outside."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from biarch.analysis.account import Account
from biarch.findings.section import Column, Section, Table
from biarch.findings.wording import count, shorten
from biarch.model.estimates import first_few
from biarch.model.result import Result
from biarch.plot import curve_colours, time_colours
from biarch.present.about import About
from biarch.present.explorer import explorer_data
from biarch.present.figures import draw_figures

MOST_ROWS = 200  # of a table. Its file has them all.
LONGEST_TEXT = 480  # in a cell, where a recipe can hold several long labels


def render_page(account: Account, about: About) -> str:
    result = account.result
    drawn = replace(result, _fits=first_few(result._fits))
    units = _units(result, about.units)
    method = "Biarchetype analysis" if result.c else "Archetype analysis"
    subject = about.source or count(len(result.curves), result._nouns.curve)
    group_notes = account.groups.notes if account.groups else ()
    return _template().render(
        title=about.title or f"{method} of {subject}",
        method=method,
        about=about,
        result=result,
        has_data=result._has_data,
        one_grid=result._has_one_grid,
        indicators=list(drawn.indicators),
        units=units,
        sections={section.key: section for section in account.sections},
        notes=list(dict.fromkeys([*about.notes, *result.notes, *group_notes])),
        figures=draw_figures(drawn, account, units),
        data=explorer_data(drawn, result.alpha_interval, account.full_names, units),
        colours={"curve": curve_colours(result.k), "time": time_colours(result.c or 0)},
        version=version("biarch"),
    )


def _units(result: Result, given: str | Mapping[str, str]) -> dict[str, str]:
    """By indicator. A transform changes the unit, so it is named too."""
    units = {}
    for name, part in result.named_parts.items():
        unit = given if isinstance(given, str) else given.get(name, "")
        if part._shown_transforms:
            unit = f"{', '.join(part._shown_transforms)} of {unit or 'the values'}"
        units[name] = unit
    return units


def _paragraph(section: Section) -> str:
    """The section's part in the findings."""
    return " ".join([*section.prose(), section.headline(), *section.sentences()]).strip()


def _columns(table: Table) -> list[Column]:
    return [_typeset(column) for column in table.columns(slice(MOST_ROWS))]


def _typeset(column: Column) -> Column:
    texts = [shorten(text, LONGEST_TEXT) or "–" for text in column.texts]
    if column.is_number:
        texts = [text.replace("-", "−") for text in texts]
    return column._replace(texts=texts)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("biarch.present"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"paragraph": _paragraph, "columns": _columns}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("report.html")
