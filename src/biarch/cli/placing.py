"""The course of `biarch apply`."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from biarch.cli.inputs import read_source
from biarch.cli.run import MODEL
from biarch.cli.summary import records
from biarch.cli.terminal import say, show, show_table
from biarch.errors import listing
from biarch.model.file import load_model
from biarch.output import protect_inputs, write_files
from biarch.panel.times import format_times
from biarch.workflow.spreadsheet import csv_bytes

FILES = {"curve": "placed_curves.csv", "time": "placed_times.csv"}


def place_file(model: Path, file: str, arguments: Mapping[str, Any], out: Path | None, as_json: bool) -> None:
    model = model / MODEL if model.is_dir() else model
    if out:
        protect_inputs(out, FILES.values(), [model, Path(file)])
    result, source = load_model(model), read_source(file, arguments)
    from biarch.model.apply import apply  # loads the solver

    placement = apply(result, source.table)
    for note in (*source.notes, *placement.notes):
        say(note)
    sides = {side: placed for side, placed in (("curve", placement.curves), ("time", placement.times)) if placed}
    tables = {side: pd.concat([placed.weights, placed.summary], axis=1) for side, placed in sides.items()}
    for side, placed in sides.items():
        if len(flagged := placed.summary.index[placed.summary["flag"] != ""]):
            say(f"The model does not describe these {side}s well: {listing(format_times(flagged))}.")
    if out:
        write_files(out, {FILES[side]: csv_bytes(table, side) for side, table in tables.items()})
    if as_json:
        described: dict[str, Any] = {
            "curve_archetypes": result.curve_archetypes,
            "time_archetypes": result.time_archetypes,
            "curves": [],
            "times": [],
        }
        for side, placed in sides.items():
            rows = records(placed.summary.rename_axis(side).reset_index())
            described[f"{side}s"] = [
                row | {"weights": weights}
                for row, weights in zip(rows, placed.weights.to_numpy().tolist(), strict=True)
            ]
        print(json.dumps(described))
        return
    for side, table in tables.items():
        show_table(f"Each {side} as a mixture of the {side} archetypes", table, side, weights=True)
    if placement.times and result.arrays.positions is not None:
        latest, time = placement.times.summary.iloc[-1], format_times(placement.times.summary.index)[-1]
        show()
        show(
            f"The latest time, {time}, is mostly in the regime of {latest['archetype']} ({latest['weight']:.0%}).",
            "bold",
        )
