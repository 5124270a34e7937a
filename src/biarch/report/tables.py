"""The report's small tables, as rows of text."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from biarch.analysis.marks import marks
from biarch.model.result import Result
from biarch.panel.times import format_times
from biarch.plot import curve_colours, time_colours
from biarch.plot.lettering import decimals_for, number, shorten, value_texts

if TYPE_CHECKING:
    from biarch.analysis.stability import Stability
    from biarch.analysis.trajectories import Trajectories
    from biarch.analysis.validation import Validation

MOST_ROWS = 200
LONGEST_LABEL = 120


class Column(NamedTuple):
    heading: str
    texts: list[str]
    is_number: bool = False
    colours: list[str] | None = None  # of the swatch before each text


class Table(NamedTuple):
    """Columns of at most `MOST_ROWS` rows, and how many rows were left out."""

    columns: list[Column]
    left_out: int = 0


def from_frame(frame: pd.DataFrame, colours: Mapping[str, list[str]] | None = None) -> Table:
    """A frame as text. Its index is shown unless it merely counts the rows."""
    shown = frame.iloc[:MOST_ROWS]
    if not isinstance(frame.index, pd.RangeIndex):
        shown = shown.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    columns = [
        _column(str(name), values, (colours or {}).get(str(name))) for name, values in shown.items()
    ]
    return Table(columns, len(frame) - len(shown))


def curve_archetypes(result: Result, full_names: Mapping[str, str]) -> Table:
    summary, namesakes = (
        result.archetype_summary.set_axis(result.curve_titles),
        result.curves[list(result.namesakes)],
    )
    names = [full_names.get(label, "") for label in format_times(namesakes)]
    columns = {"Stands for": np.array(names)} if any(names) else {}
    columns["Its own weight"] = summary["alpha"].to_numpy()
    return _archetypes(summary, columns, "Built from these curves", curve_colours(result.k))


def time_archetypes(result: Result) -> Table:
    summary = result.time_archetype_summary.set_axis(result.time_titles)
    columns = {"Marked by": np.array(marks(result))} if len(summary) > 1 else {}
    return _archetypes(summary, columns, "Built from these times", time_colours(len(summary)))


def spells(result: Result, dated: pd.DataFrame) -> Table:
    texts = np.array(format_times(result.times))
    first, last = (result.times.get_indexer_for(dated[end]) for end in ("start", "end"))
    frame = pd.DataFrame(
        {
            "Most like": dated["archetype"],
            "Marked by": dated["archetype"].map(
                dict(zip(result.time_archetypes, marks(result), strict=True))
            ),
            "From": texts[first],
            "To": texts[last],
            "Times": last - first + 1,
            "Strength": dated["strength"],
        }
    )
    palette = dict(zip(result.time_archetypes, time_colours(result.c or 0), strict=True))
    return from_frame(frame, {"Most like": [palette[name] for name in dated["archetype"]]})


def episodes(dated: pd.DataFrame) -> Table:
    headings = {
        "kind": "Kind",
        "start": "From",
        "end": "To",
        "peak": "Peak",
        "strength": "Strength",
    }
    headings = {"indicator": "Indicator"} | headings if "indicator" in dated else headings
    texts = {name: format_times(pd.Index(dated[name])) for name in ("start", "end", "peak")}
    return (
        from_frame(dated.assign(**texts)[list(headings)].rename(columns=headings))
        if len(dated)
        else Table([])
    )


def movers(paths: "Trajectories") -> Table:
    moved = paths.moved.head(10)
    ends = {
        heading: [
            f"{weight:z.2f} in {time}"
            for weight, time in zip(
                moved[end], format_times(pd.Index(moved[f"{end}_at"])), strict=True
            )
        ]
        for heading, end in (("Lowest", "lowest"), ("Highest", "highest"))
    }
    return from_frame(
        pd.DataFrame(
            {"Curve": format_times(moved.index), "Weight on": moved["archetype"].to_numpy(), **ends}
        )
    )


def baselines(validation: "Validation") -> Table:
    table = validation.baselines.dropna()
    shares = Column(
        "Explained in held-out cells",
        [f"{share:z.1%}".replace("-", "−") for share in table["held_out"]],
        True,
    )
    return Table(
        [Column("Model", list(table.index)), Column("Size", list(table["size"])), shares]
        if len(table)
        else []
    )


def recurrence(result: Result, stability: "Stability") -> Table:
    shares = pd.concat([stability.curve_recurrence, stability.time_recurrence])
    c = result.c or 0
    return Table(
        [
            Column(
                "Archetype",
                [*result.curve_titles, *result.time_titles],
                colours=curve_colours(result.k) + time_colours(c),
            ),
            Column("Kind", ["curve"] * result.k + ["time"] * c),
            Column("Found again in", [f"{share:.0%}" for share in shares], is_number=True),
        ]
    )


def value_intervals(result: Result, stability: "Stability") -> Table | None:
    """Z with its intervals; None without time archetypes, where Z has a column for every time."""
    if not result.c:
        return None
    rows, titles = [], []
    for indicator, part in result.named_parts.items():
        ends = (
            value_texts(part, end[indicator] if indicator else end) for end in stability.archetypes
        )
        rows.append(
            np.stack([value_texts(part) + part.archetypes_marks.astype(object), *ends], axis=-1)
        )
        titles += [f"{indicator}: {title}" if indicator else title for title in result.curve_titles]
    values, low, high = np.vstack(rows).reshape(-1, 3).T
    columns = [
        Column(
            "Curve archetype",
            list(np.repeat(titles, result.c)),
            colours=list(np.repeat(curve_colours(result.k) * len(rows), result.c)),
        ),
        Column("At the time archetype", list(result.time_titles) * len(titles)),
        *(
            Column(heading, list(texts), is_number=True)
            for heading, texts in (("Value", values), ("Low", low), ("High", high))
        ),
    ]
    return Table(
        [column._replace(texts=column.texts[:MOST_ROWS]) for column in columns],
        max(len(values) - MOST_ROWS, 0),
    )


def _archetypes(
    summary: pd.DataFrame, columns: dict[str, np.ndarray], recipe: str, colours: list[str]
) -> Table:
    frame = pd.DataFrame(
        {"Name": summary.index, **columns, recipe: summary["built_from"].to_numpy()}
    )
    if summary["completed"].max() >= 0.005:
        frame["Share from filled gaps"] = [f"{share:.0%}" for share in summary["completed"]]
    return from_frame(frame, {"Name": colours})


def _column(heading: str, values: pd.Series, colours: list[str] | None) -> Column:
    if pd.api.types.is_float_dtype(values):
        floats = values.to_numpy(dtype=float, na_value=np.nan)
        are_weights = bool(((floats >= 0) & (floats <= 1 + 1e-9)).all() and (floats >= 0.1).any())
        decimals = 2 if are_weights else decimals_for(floats)
        return Column(heading, [number(value, decimals) for value in floats], is_number=True)
    texts = [
        "–" if missing else shorten(value, 4 * LONGEST_LABEL)
        for value, missing in zip(values, values.isna(), strict=True)
    ]
    return Column(heading, texts, pd.api.types.is_integer_dtype(values), colours)
