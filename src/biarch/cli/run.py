"""The course of a fit: prepare, fit or choose, print, and write the files."""

import json
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from biarch.cli import summary
from biarch.cli.inputs import Source
from biarch.cli.terminal import progress, say, show, show_table
from biarch.errors import InputError
from biarch.model.file import model_bytes
from biarch.model.result import Result
from biarch.output import protect_inputs, write_files
from biarch.workflow.tables import TABLE_FILES, table_files

if TYPE_CHECKING:
    from biarch.analysis.size import Choice

MODEL, REPORT = "model.biarch", "report.html"


@dataclass(frozen=True)
class Plan:
    k: range
    c: range | None
    seed: int
    archetypoids: str | None = None
    resamples: int | None = None
    resample: str = "curves"
    jobs: int | None = None
    preparation: dict[str, Any] = field(default_factory=dict)
    title: str | None = None


class Section(NamedTuple):
    """What a built-in case adds to the summary and the report."""

    heading: str
    table: pd.DataFrame
    paragraph: str


def parse_sizes(flag: str, text: str | None) -> range:
    low, dash, high = (text or "1-6").partition("-")
    high = high if dash else low
    if not (low.isdecimal() and high.isdecimal() and 1 <= int(low) <= int(high) < 10**6):
        raise InputError(f"{flag} takes a number from 1, or a range such as 2-8, not {text!r}.")
    return range(int(low), int(high) + 1)


def destination(out: Path | None, name: str, no_files: bool, inputs: list[Path]) -> Path | None:
    """The folder to write to, if any, checked before the work begins."""
    if no_files and out is not None:
        raise InputError("--out and --no-files contradict each other.")
    if no_files:
        return None
    folder = out or Path(f"biarch-{name}")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write to {folder}: it is a file. Choose another --out.")
    protect_inputs(folder, [MODEL, REPORT, *TABLE_FILES], inputs)
    return folder


def run(
    source: Source,
    plan: Plan,
    folder: Path | None,
    as_json: bool,
    comment: Callable[[Result], Section] | None = None,
) -> None:
    for note in source.notes:
        say(note)
    if plan.resample not in ("curves", "times"):
        raise InputError(f"--resample takes curves or times, not {plan.resample!r}.")
    result, choice = _fit(source, plan)
    for note in [*result.notes, *([choice.reason] if choice else [])]:
        say(note)
    sections = [comment(result)] if comment else []
    if not as_json:
        summary.show_result(result)
        for heading, table, paragraph in sections:
            show_table(heading, table)
            show(paragraph)
    if folder is not None:
        _write(folder, source, plan, result, choice, sections)
        say(f"Wrote the tables, the model and the report: {folder / REPORT}")
    if as_json:
        print(json.dumps(summary.as_json(result, choice), allow_nan=False))


def _fit(source: Source, plan: Plan) -> tuple[Result, "Choice | None"]:
    # The solver is loaded, and perhaps compiled, only once the input has been read.
    from biarch.analysis.size import choose
    from biarch.model.fit import fit
    from biarch.parallel.threads import using_threads
    from biarch.prepare.course import prepare

    choosing = len(plan.k) > 1 or len(plan.c or ()) > 1
    with using_threads(plan.jobs), progress("Choosing the size" if choosing else "Fitting") as advance:
        prepared = prepare(source.table, drop_empty=True, **plan.preparation)
        if choosing:
            choice = choose(prepared, plan.k, plan.c, plan.archetypoids, plan.seed, advance)
            return choice.result, choice
        shape = prepared.shape(plan.k[0], plan.c[0] if plan.c else None, plan.archetypoids)
        return fit(prepared, shape, plan.seed), None


def _write(
    folder: Path, source: Source, plan: Plan, result: Result, choice: "Choice | None", sections: list[Section]
) -> None:
    from biarch.analysis.stability import affordable_resamples, stability
    from biarch.report import render_report

    resamples, stable = affordable_resamples(result) if plan.resamples is None else plan.resamples, None
    if resamples:
        with progress("Resampling") as advance:
            stable = stability(
                result, resamples, plan.resample, random_state=plan.seed, n_jobs=plan.jobs, progress=advance
            )
    with progress("Writing"):
        page = render_report(
            result,
            title=plan.title,
            choice=choice,
            stability=stable,
            command=shlex.join(["biarch", *sys.argv[1:]]),
            source=source.name if "://" in source.name else Path(source.name).name,
            sha256=source.sha256(),
            notes=source.notes,
            extra=sections,
        )
        files = table_files(result, choice, stable) | {
            MODEL: model_bytes(result),
            REPORT: page.encode(errors="replace"),
        }
        # Tables of an earlier fit must not pass for this one's. Without a model file, they are not ours.
        outdated = [name for name in TABLE_FILES if name not in files] if (folder / MODEL).exists() else []
        write_files(folder, files, outdated)
