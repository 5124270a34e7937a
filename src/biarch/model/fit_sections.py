"""The sections that a fit yields by itself, before any further analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import listing
from biarch.findings.section import Section, Swatch, Table, number_texts, with_texts
from biarch.findings.wording import count, size_text
from biarch.model import prose
from biarch.model.column_section import Columns
from biarch.model.descriptions import DESCRIPTION_KEY, described_archetypes
from biarch.model.estimates import FILLED_MARK, Estimates
from biarch.model.ranges import low_and_high
from biarch.panel.times import format_times
from biarch.prepare.asinh_scale import AsinhScale
from biarch.prepare.log_scale import LogScale

FILLED_KEY = f"{FILLED_MARK} rests mostly on filled gaps"
LEAST_FILLED_SHOWN = 0.005  # a smaller share would be shown as 0%
MOST_TIMES_SHOWN = 8  # columns that fit a terminal
WHOLE_SUMS = 1e5, 1e15  # between these, six digits would need an exponent that a comma spares
# The completed panel has a column for each curve, and a spreadsheet has room for 16,384.
MOST_COMPLETED_CURVES = 10_000
MOST_WRITTEN_CELLS = 2_000_000  # about 40 MB of text


def archetype_sections(
    result: Estimates, full_names: Mapping[str, str] | None = None
) -> list[Section]:
    sections: list[Section] = [CurveArchetypes(result, full_names or {})]
    if result._is_table:
        sections.append(Columns(result))
    if result.c:
        sections.append(TimeArchetypes(result))
    return [*sections, Values(result)]


@dataclass
class Screening(Section):
    """What was done to the data unasked, which is said before all else."""

    key = "screening"
    result: Estimates

    def sentences(self) -> list[str]:
        fits = self.result._fits.values()
        are_curves = np.concatenate([fit.set_aside.are_curves for fit in fits])
        curve = self.result._nouns.curve
        totals = {"cell": np.count_nonzero(~are_curves), curve: np.count_nonzero(are_curves)}
        counts = [count(int(total), noun) for noun, total in totals.items() if total]
        sentences = []
        if any(fit.column_scale for fit in fits):
            sentences.append("Each column was standardised, so that its unit does not count.")
        if counts:
            sentences.append(f"Set aside: {' and '.join(counts)}.")
        if any(fit.steps.of_kind(LogScale) for fit in fits):
            sentences.append(
                "The fit is on the log scale, so that a few cells cannot dominate it, "
                "and the mixing is geometric."
            )
        if any(fit.steps.of_kind(AsinhScale) for fit in fits):
            sentences.append(
                "The fit is on the asinh scale, so that a few cells cannot dominate it."
            )
        return sentences

    def files(self) -> dict[str, pd.DataFrame]:
        set_aside = self.result.set_aside
        return {"set_aside": set_aside.set_index("curve")} if len(set_aside) else {}

    def values(self) -> dict[str, Any]:
        is_scaled = any(fit.column_scale for fit in self.result._fits.values())
        set_aside = with_texts(self.result.set_aside, "curve", "time")
        return {"set_aside": set_aside, "tamed": self.result.tamed, "scaled_columns": is_scaled}


@dataclass
class Overview(Section):
    """What was fitted, and how well."""

    key = "overview"
    result: Estimates

    def headline(self) -> str:
        result = self.result
        if result.tss <= 0:
            return "The data do not vary, so there is nothing to explain."
        sentences = [
            f"{result.explained:.1%} of the variation is explained at "
            f"{size_text(result.k, result.c)} (RSS {result.rss:.6g}){result._on_scale}."
        ]
        by_indicator = [f"{name} {part.explained:z.1%}" for name, part in result.indicators.items()]
        if by_indicator:
            sentences.append(f"By indicator: {listing(by_indicator)}.")
        typical = None if result._is_table else result.typical_explained
        if typical is not None and typical < 0:
            sentences.append("The typical curve is described less well than by its own mean.")
        elif typical is not None:
            sentences.append(f"The typical curve has {typical:.1%} of its own variation explained.")
        return " ".join(sentences)

    def prose(self) -> list[str]:
        return list(prose.overview(self.result))

    def details(self) -> list[str | Table]:
        result = self.result
        ending = "converged"
        if not result.converged:
            ending = f"stopped without converging ({result.stop_reason})"
        size = size_text(result.k, result.c)
        if result.c:
            size += f", with a faithfulness of {result.settings.faithfulness:g}"
        return [
            f"{size}. Residual sum of squares {_sum_text(result.rss)}, "
            f"of a total of {_sum_text(result.tss)}. "
            f"The fit {ending} after {count(result.n_iter, 'iteration')}."
        ]

    def files(self) -> dict[str, pd.DataFrame]:
        result = self.result
        n_curves = len(result.curves)
        n_cells = n_curves * len(result.profile_weights)
        is_small = n_curves <= MOST_COMPLETED_CURVES and n_cells <= MOST_WRITTEN_CELLS
        if result.arrays.has_gaps and is_small:
            return {"completed": headed(result.completed().T, "time")}
        return {}

    def values(self) -> dict[str, Any]:
        result = self.result
        return {
            "k": result.k,
            "c": result.c,
            "faithfulness": result.settings.faithfulness,
            "n_curves": len(result.curves),
            "n_times": len(result.times),
            "rss": result.rss,
            "tss": result.tss,
            "explained": result.explained,
            "typical_explained": result.typical_explained,
            "indicators": list(result.indicators),
            "time_archetypes": list(result.time_archetypes),
            "time_titles": list(result.time_titles),
            "converged": result.converged,
            "stop_reason": result.stop_reason,
            "transforms": list(result.transforms),
        }


def _sum_text(total: float) -> str:
    return f"{total:,.0f}" if WHOLE_SUMS[0] <= total < WHOLE_SUMS[1] else f"{total:,.6g}"


@dataclass
class CurveArchetypes(Section):
    key = "curve_archetypes"
    result: Estimates
    full_names: Mapping[str, str] = field(default_factory=dict)

    def prose(self) -> list[str]:
        return list(prose.extreme_curves(self.result, self.full_names))

    def tables(self) -> list[Table]:
        result = self.result
        summary = result.archetype_summary
        namesakes = format_times(result.curves[list(result.namesakes)])
        full_names = [self.full_names.get(label, "") for label in namesakes]
        shown = pd.DataFrame(index=pd.Index(result.curve_titles, name="name"))
        if any(full_names):
            shown["stands for"] = full_names
        shown["its own weight"] = summary["alpha"].to_numpy()
        shown["built from"] = summary["built_from"].to_numpy()
        shown[f"{result._nouns.curve}s it leads"] = summary["leads"].to_numpy()
        swatches = [Swatch("curve", place) for place in range(result.k)]
        title = f"{result._nouns.curve.capitalize()} archetypes"
        return [_archetype_table(self.key, title, shown, summary, swatches)]

    def main_files(self) -> dict[str, pd.DataFrame]:
        result = self.result
        summary = result.archetype_summary.assign(title=result.curve_titles)
        return {
            "alpha": headed(result.alpha, "curve"),
            "beta": headed(result.beta.T, "curve"),
            "curves": headed(result.curve_summary, "curve"),
            "archetype_summary": headed(summary, "archetype"),
        }

    def files(self) -> dict[str, pd.DataFrame]:
        result = self.result
        ends = low_and_high(*result.alpha_interval)
        return self.main_files() | {"alpha_intervals": headed(ends, "curve")}

    def values(self) -> dict[str, Any]:
        return {
            "curve_archetypes": list(self.result.curve_archetypes),
            "curve_titles": list(self.result.curve_titles),
        }


@dataclass
class TimeArchetypes(Section):
    key = "time_archetypes"
    result: Estimates

    def prose(self) -> list[str]:
        return list(prose.extreme_times(self.result, self._observed))

    def tables(self) -> list[Table]:
        result = self.result
        summary = result.time_archetype_summary
        shown = pd.DataFrame(index=pd.Index(result.time_titles, name="name"))
        shown["built from"] = summary["built_from"].to_numpy()
        is_described = len(shown) > 1 and result._has_data and not result._is_table
        if result._is_table:
            shown["columns it leads"] = (
                result.time_summary["archetype"].value_counts(sort=False).to_numpy()
            )
        if is_described:
            shown["observed"] = self._descriptions
        swatches = [Swatch("time", place) for place in range(len(shown))]
        title = f"{result._nouns.time.capitalize()} archetypes"
        table = _archetype_table(self.key, title, shown, summary, swatches)
        if is_described:
            table = replace(table, caption=f"{table.caption} {DESCRIPTION_KEY}".strip())
        return [table]

    def main_files(self) -> dict[str, pd.DataFrame]:
        result = self.result
        summary = result.time_archetype_summary.assign(title=result.time_titles)
        return {
            "gamma": headed(result.gamma.T, "time"),
            "theta": headed(result.theta, "time"),
            "times": headed(result.time_summary, "time"),
            "time_archetype_summary": headed(summary, "archetype"),
        }

    def files(self) -> dict[str, pd.DataFrame]:
        low, high = self.result.gamma_interval
        return self.main_files() | {"gamma_intervals": headed(low_and_high(low.T, high.T), "time")}

    def values(self) -> dict[str, Any]:
        return {"time_descriptions": self._descriptions}

    @cached_property
    def _observed(self) -> list[tuple[str, str]]:
        return described_archetypes(self.result)

    @property
    def _descriptions(self) -> list[str]:
        """Each says of which time it is, unless the title does."""
        descriptions = []
        for title, (time, text) in zip(self.result.time_titles, self._observed, strict=True):
            needs_its_time = bool(text) and time != title
            descriptions.append(f"in {time}: {text}" if needs_its_time else text)
        return descriptions


def _archetype_table(
    name: str, title: str, shown: pd.DataFrame, summary: pd.DataFrame, swatches: list[Swatch]
) -> Table:
    filled = "share from filled gaps"
    if summary["completed"].max() >= LEAST_FILLED_SHOWN:
        shown[filled] = [f"{share:.0%}" for share in summary["completed"]]
    caption = "" if shown.index.tolist() == summary.index.tolist() else prose.TYPES_KEY
    return Table(
        name, title, shown, caption, weights=["its own weight"], numbers=[filled], swatches=swatches
    )


@dataclass
class Values(Section):
    """Z, which the page has as a figure."""

    key = "values"
    result: Estimates

    def tables(self) -> list[Table]:
        if self.result._is_table and not self.result.c:  # Z is then the profiles
            return []
        return [self._table(name, part) for name, part in self.result.named_parts.items()]

    def _table(self, indicator: str, part: Estimates) -> Table:
        title = "Each {} archetype's value at each {} archetype (Z)".format(*part._nouns)
        if part._first.column_scale:
            title += ", in standard deviations"
        step = 1
        if not part.c:
            title = "The archetypes' values (Z)"
            step = ceil(len(part.times) / MOST_TIMES_SHOWN)
        if step > 1:
            title += ", at some of the times"
        if indicator:
            title += f": {indicator}"
        values = part.archetypes.iloc[:, ::step]
        if part._first.steps.scale and not part._first.column_scale:
            # The sizes differ too widely to share their decimals.
            texts = values.map(lambda value: number_texts(pd.Series([value]))[0])
        else:
            texts = values.apply(number_texts)
        stars = part.archetypes_marks[:, ::step]
        caption = ""
        if (stars != "").any():
            texts += np.where(stars == "", " ", stars).astype(object)  # keeps the digits in line
            caption = FILLED_KEY
        headings = list(part.time_titles) or format_times(values.columns)
        shown = texts.set_axis(part.curve_titles).set_axis(headings, axis=1)
        return Table("archetypes", title, shown, caption, numbers=headings)

    def files(self) -> dict[str, pd.DataFrame]:
        result = self.result
        files = {"archetype_curves": headed(result.archetype_curves.T, "time")}
        if result.c:
            files["archetypes"] = headed(result.archetypes, "archetype")
            filled = headed(result.archetypes_filled, "archetype")
        else:  # Z is the archetype curves, and is as long
            filled = headed(result.archetypes_filled.T, "time")
        if result.arrays.has_gaps:
            files["archetypes_filled"] = filled
        return files

    def values(self) -> dict[str, Any]:
        parts = self.result.parts
        return {
            "archetypes": self._nested([part.archetypes for part in parts]),
            "archetypes_filled": self._nested([part.archetypes_filled for part in parts]),
        }

    def _nested(self, tables: list[pd.DataFrame]) -> list[Any]:
        """k x c, or k x c x indicators. With a grid for each, k x indicators x its times."""
        if not self.result.indicators:
            return tables[0].to_numpy().tolist()
        if self.result._has_one_grid:
            return np.stack(tables, axis=-1).tolist()
        return [[table.iloc[row].tolist() for table in tables] for row in range(self.result.k)]


@dataclass
class WorstCurve(Section):
    key = "worst_curve"
    result: Estimates

    def prose(self) -> list[str]:
        return list(prose.worst_curve(self.result))


def headed(table: pd.DataFrame, heading: str) -> pd.DataFrame:
    """With this name for the last level of its index."""
    return table.rename_axis(index=[*table.index.names[:-1], heading])
