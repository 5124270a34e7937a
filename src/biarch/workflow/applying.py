"""A stored model, applied to a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from biarch.analysis.placing import Applied, apply
from biarch.model.model_file import load_model
from biarch.output import check_folder, write_folder
from biarch.present.json_object import json_object
from biarch.present.spreadsheet import csv_files
from biarch.workflow.file_names import OF_APPLY, model_file
from biarch.workflow.rereading import CHOICE_OF_DATA, read_as_before


def apply_to_file(model: Path, file: str, folder: Path | None, **options: Any) -> Applied:
    """`model` is a model file or its folder. `options` are the reader's."""
    model = model_file(model)
    inputs = [model, Path(file)]
    if folder:
        check_folder(folder, OF_APPLY, inputs)
    result = load_model(model)
    # The file may come from elsewhere, so how the fit's was laid out is not repeated.
    source = read_as_before(file, result.settings, CHOICE_OF_DATA, **options)
    applied = apply(result, source.table)
    if folder:
        write_folder(folder, csv_files(applied._sections()), OF_APPLY, inputs)
    return replace(applied, notes=(*source.notes, *applied.notes))


def applied_as_json(applied: Applied) -> dict[str, Any]:
    """A side on which nothing could be placed has an empty list."""
    described = {
        "curve_archetypes": applied._result.curve_archetypes,
        "time_archetypes": applied._result.time_archetypes,
        "curves": [],
        "times": [],
    }
    return described | json_object(applied._sections())
