"""From version 2 to 3, which always has indicators, a list of steps and all the settings."""

import re

import numpy as np
import pandas as pd

from biarch.model.contents import Contents, Folder, Json
from biarch.model.stored_steps import read_set_aside, write_step
from biarch.panel.indicators import UNNAMED, is_single_panel
from biarch.panel.stored_labels import times_from_json
from biarch.panel.times import time_positions
from biarch.prepare.faulty_cells import Resisting
from biarch.prepare.plausible import Plausible
from biarch.prepare.screening import Screen
from biarch.prepare.set_aside import GROSS_VALUE, ISOLATED_JUMP, SetAside
from biarch.specification import stored
from biarch.specification.checks import UNRECORDED

# Version 2 kept a copy of these with each indicator.
SHARED_KEYS = ("k", "c", "curves", "curve_archetypes", "time_archetypes", "converged", "n_iter")
SHARED_ARRAYS = (
    "alpha",
    "beta",
    "theta",
    "gamma",
    "sample_weights",
    "alpha_margin",
    "gamma_margin",
)
OLD_FENCE = 3  # 5 to 95% ranges beyond that range, within which no cell was gross
NEUTRAL = [0, 1]  # the standing of a single panel
ARCHETYPOIDS = {(True, False): "curves", (False, True): "times", (True, True): "both"}
DROPPED = re.compile(r"Dropped curves with .*?: (?P<named>.*?)( and (?P<more>[\d,]+) more)?\.")


def from_version_2(contents: Contents) -> Contents:
    header = contents.header
    if "indicators" in header:
        indicators = header["indicators"]
        arrays = dict(contents.arrays)
    else:
        indicators = {UNNAMED: header}
        arrays = {f"0/{name}": array for name, array in contents.arrays.items()}
    folders = [Folder(arrays, f"{place}/") for place in range(len(indicators))]
    first = next(iter(indicators.values()))
    curves = times_from_json(first["curves"])
    n_dropped = _count_dropped(header["notes"])

    shared = {name: arrays.get(f"0/{name}") for name in SHARED_ARRAYS}
    Folder(arrays).write(**shared, input_rows=_input_rows(curves, n_dropped))
    for folder in folders:
        n_times = arrays[f"{folder.prefix}time_rmse"].size
        folder.write(drawn_times=np.zeros(0), column_sums=np.full((2, n_times), np.nan))
    settings = _settings(first) | {
        "sample_weight": stored.to_json(_sample_weights(indicators, folders, curves)),
        "grid": _grid(indicators, folders),
    }
    # One indicator of several, saved by itself, still has the standing that it had among them.
    is_part = len(indicators) == 1 and first["standing"] != NEUTRAL
    own_headers = {
        name: own | {"steps": _steps(own, folder, curves), "given_times": None}
        for (name, own), folder in zip(indicators.items(), folders, strict=True)
    }
    if is_part:
        own_headers[UNNAMED]["standing"] = NEUTRAL
    migrated = {key: first[key] for key in SHARED_KEYS} | {
        "is_part": is_part,
        "n_input_rows": len(curves) + n_dropped,
        "notes": header["notes"],
        "rival": None,
        "error": header["error"],
        "persistence": header["persistence"],
        "settings": settings,
        "indicators": own_headers,
    }
    return Contents(migrated, arrays)


def _settings(header: Json) -> Json:
    old = header["settings"]
    # A model that began in version 1 has no record of its filters. Nor has it one of `robust`.
    knows_reading = "robust" in old["asked"]
    return old["asked"] | {
        "k": header["k"],
        "c": header["c"] or 0,
        "faithfulness": 0,  # there was only the paper's criterion
        "archetypoids": ARCHETYPOIDS.get((old["real_curves"], old["real_times"])),
        "random_state": old["seed"] or 0,
        "reading": old["reading"] if knows_reading else UNRECORDED,
    }


def _sample_weights(indicators: Json, folders: list[Folder], curves: pd.Index) -> pd.Series | None:
    """Those that were fitted. That of a faulty curve was not kept, so it gets a usual one."""
    weights = folders[0].read("sample_weights", len(curves)).copy()
    usual = np.median(weights[weights > 0])
    for own, folder in zip(indicators.values(), folders, strict=True):
        faults = SetAside(*folder.read("set_aside", len(SetAside._fields), own["n_set_aside"]))
        weights[faults.rows[faults.are_curves].astype(int)] = usual
    return None if (weights == 1).all() else pd.Series(weights, curves)


def _grid(indicators: Json, folders: list[Folder]) -> str | dict[str, str] | None:
    """An even grid was not always recorded, but it shows in the positions of uneven times."""
    grids = {}
    for (name, own), folder in zip(indicators.items(), folders, strict=True):
        if own["settings"]["asked"].get("grid") == "even" or _counts_columns(own, folder):
            grids[name] = "even"
    if is_single_panel(indicators):
        return grids.get(UNNAMED)
    return grids or None


def _counts_columns(own: Json, folder: Folder) -> bool:
    natural = time_positions(times_from_json(own["times"]))
    if not own["has_positions"] or natural is None:
        return False
    positions = folder.read("positions", len(natural))
    return bool((np.diff(positions) == 1).all() and (np.diff(natural) != 1).any())


def _count_dropped(notes: list[str]) -> int:
    """The curves that the fit left out, of which only its notes tell."""
    count = 0
    for note in filter(None, map(DROPPED.fullmatch, notes)):
        count += len(note["named"].split(", "))
        count += int((note["more"] or "0").replace(",", ""))
    return count


def _input_rows(curves: pd.Index, n_dropped: int) -> np.ndarray:
    """Curves that were only numbered still have their rows for labels."""
    are_numbers = curves.dtype.kind == "i" and curves.is_monotonic_increasing and curves.is_unique
    if are_numbers and curves[0] >= 0 and curves[-1] < len(curves) + n_dropped:
        return curves.to_numpy()
    return np.arange(len(curves))


def _steps(own: Json, folder: Folder, curves: pd.Index) -> list[Json]:
    times = times_from_json(own["times"])
    steps = [_transform(transform, times) for transform in own["transforms"]]
    if own["screen"]:
        faults = read_set_aside(folder, "set_aside", own["n_set_aside"], len(curves), len(times))
        steps.append(write_step(_screen(own["screen"], faults), folder))
        if own["screen"]["robust"]:
            jumps = faults.only(faults.reasons == ISOLATED_JUMP)
            steps.append(write_step(Resisting.remembering(None, jumps, curves, times), folder))
    if own["taming"]:
        steps.append({"step": "asinh_scale", **own["taming"]})
    steps.append(
        {"step": "completion", "binned": own["binned"], "rank": own["rank"], **own["completer"]}
    )
    if own["smoother"]:
        steps.append({"step": "smoothing", "has_line": False, "floor": None, **own["smoother"]})
    return steps


def _screen(old: Json, faults: SetAside) -> Screen:
    """It still follows the transforms, and the very values that it set aside count as codes."""
    reach = OLD_FENCE * (old["high"] - old["low"])
    low = old["low"] - reach
    high = old["high"] + reach
    gross = np.unique(faults.values[faults.reasons == GROSS_VALUE])
    return Screen((Plausible(low, high, high - low, heaps=tuple(gross.tolist())),))


def _transform(old: Json, times: pd.Index) -> Json:
    memory = old["memory"]
    if old["step"].startswith("spread:") and isinstance(times, pd.DatetimeIndex):
        memory = {_iso_format(time, times): values for time, values in memory.items()}
    return {"step": "transform", "text": old["step"], "memory": memory}


def _iso_format(text: str, times: pd.DatetimeIndex) -> str:
    """A spread that began in version 1 knows its times as they were printed, without their zone."""
    time = pd.Timestamp(text)
    if time.tz is None and times.tz is not None:
        time = time.tz_localize(times.tz, ambiguous=True)
    return time.isoformat()
