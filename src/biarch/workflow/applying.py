"""A stored model, applied to a file."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biarch.model.apply import Placed, apply
from biarch.model.file import load_model
from biarch.model.result import Result
from biarch.output import check_folder, write_folder
from biarch.workflow.csv_files import side_by_side
from biarch.workflow.files import OF_APPLY
from biarch.workflow.json_values import records
from biarch.workflow.source import model_file, read_as_before
from biarch.workflow.spreadsheet import csv_bytes

# Not `only`, since new curves are there to be placed, nor how the file is laid out, since it may be another.
REPEATED = ("start", "drop", "where", "value", "indicator")


class AppliedFile(NamedTuple):
    result: Result
    sides: dict[str, Placed]  # by "curve" and "time"
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        described: dict[str, Any] = {
            "curve_archetypes": self.result.curve_archetypes,
            "time_archetypes": self.result.time_archetypes,
            "curves": [],
            "times": [],
        }
        for side, placed in self.sides.items():
            rows = records(placed.summary.rename_axis(side).reset_index())
            for name, table in {"weights": placed.weights, **placed.range._asdict()}.items():
                for row, weights in zip(rows, table.to_numpy().tolist(), strict=True):
                    row[name] = None if row["flag"] == "no values" else weights
            described[f"{side}s"] = rows
        return described


def apply_to_file(model: Path, file: str, folder: Path | None, **options: Any) -> AppliedFile:
    """`model` is a model file or its folder, and `options` are the reader's. The tables go to `folder`, if any."""
    model = model_file(model)
    inputs = [model, Path(file)]
    if folder:
        check_folder(folder, OF_APPLY, inputs)
    result = load_model(model)
    remembered = {
        name: value for name, value in result.settings.reading.items() if name in REPEATED
    }
    source = read_as_before(file, remembered, **options)
    applied = apply(result, source.table)
    sides = {
        side: placed
        for side, placed in (("curve", applied.curves), ("time", applied.times))
        if placed
    }
    if folder:
        tables = {
            side: pd.concat([placed.weights, placed.summary, side_by_side(placed.range)], axis=1)
            for side, placed in sides.items()
        }
        write_folder(
            folder,
            {f"placed_{side}s.csv": csv_bytes(table, side) for side, table in tables.items()},
            OF_APPLY,
            inputs,
        )
    return AppliedFile(result, sides, (*source.notes, *applied.notes))
