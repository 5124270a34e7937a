"""A fit to several indicators. They share the four factors, and each has a result of its own, in its own units."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import listing
from biarch.model.digest import Digest, LiveDigest
from biarch.model.result import Result
from biarch.prepare.notes import by_indicator
from biarch.prepare.prepared import Prepared
from biarch.prepare.stacking import stacked
from biarch.prepare.steps import NO_CELLS, Steps


class JointResult(Result):
    """Tables of values have the indicator as the first level of their columns.

    `arrays` has the indicators side by side, each at its standing. The errors and the RSS are on that scale.
    """

    @classmethod
    def of(
        cls,
        parts: dict[str, Result],
        notes: tuple[str, ...],
        cells: Prepared | None,
        error: float,
        persistence: float = 0,
    ) -> "JointResult":
        """From the results of the indicators. Without `cells`, they came from a file, as did `persistence`."""
        first, *_ = each = list(parts.values())
        standings = [part.settings.steps.standing for part in each]
        squares = np.array([standing.scale**2 for standing in standings])

        def gathered(name: str) -> list[np.ndarray]:
            return [getattr(part.arrays, name) for part in each]

        def pooled(name: str) -> np.ndarray:
            """The root mean square, over the indicators that have one."""
            return np.sqrt(
                pd.DataFrame(np.square(gathered(name)).T * squares).mean(axis=1).to_numpy()
            )

        arrays = replace(
            first.arrays,
            archetypes=stacked(gathered("archetypes"), standings)[:],
            archetype_curves=stacked(gathered("archetype_curves"), standings)[:],
            filled=np.hstack(gathered("filled")),
            curve_rmse=pooled("curve_rmse"),
            curve_spread=pooled("curve_spread"),
            curve_observed=np.mean(gathered("curve_observed"), axis=0),
            time_rmse=pooled("time_rmse") if first.c else np.concatenate(gathered("time_rmse")),
            time_weights=first.arrays.time_weights
            if first.c
            else np.concatenate(gathered("time_weights")),
            time_archetype_completed=np.mean(gathered("time_archetype_completed"), axis=0)
            if first.c
            else None,
        )
        digest: Digest
        if cells is None:
            digest = replace(first.digest, error=error, persistence=persistence)  # type: ignore[arg-type]
        else:
            digest = LiveDigest(cells, arrays, error)
            parts = {
                name: replace(part, digest=replace(part.digest, joint=digest))
                for name, part in parts.items()
            }  # type: ignore[arg-type]
        cautions = tuple(by_indicator({name: part.cautions for name, part in parts.items()}))
        return cls(
            **{
                name: getattr(first, name)
                for name in ("curves", "times", "curve_archetypes", "time_archetypes")
            },
            arrays=arrays,
            digest=digest,
            faults=NO_CELLS,
            rss=float(squares @ [part.rss for part in each]),
            tss=float(squares @ [part.tss for part in each]),
            converged=first.converged,
            stop_reason=max(each, key=lambda part: 1 - part.explained).stop_reason,
            n_iter=first.n_iter,
            notes=tuple(dict.fromkeys([*notes, *cautions])),
            cautions=cautions,
            settings=replace(first.settings, steps=Steps()),
            cells=cells,
            indicators=parts,
        )

    def rename(self, new_names: Mapping[str, str]) -> Result:
        parts = {name: part.rename(new_names) for name, part in self.indicators.items()}
        return replace(super().rename(new_names), indicators=parts)

    def in_units(self, values: np.ndarray, columns: Any = slice(None)) -> np.ndarray:
        owners = np.repeat(
            range(len(self.parts)), [part.arrays.archetypes.shape[1] for part in self.parts]
        )[columns]
        out = np.empty(values.shape)
        for place, part in enumerate(self.parts):
            out[..., owners == place] = part.in_units(
                part.settings.steps.standing.undo(values[..., owners == place])
            )
        return out

    @property
    def typical(self) -> str:
        shares = listing(f"{name} {part.explained:z.1%}" for name, part in self.indicators.items())
        return f"By indicator: {shares}. {super().typical}".strip()

    @property
    def archetypes(self) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.archetypes)

    @property
    def archetypes_filled(self) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.archetypes_filled)

    @property
    def archetype_curves(self) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.archetype_curves)

    @property
    def set_aside(self) -> pd.DataFrame:
        tables = [part.set_aside.assign(indicator=name) for name, part in self.indicators.items()]
        return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)

    def evaluate(self, times: Any, derivative: int = 0) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.evaluate(times, derivative))

    def fitted(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.fitted(rows))

    def observed(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.observed(rows))

    def completed(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self._side_by_side(lambda part: part.completed(rows))

    def _side_by_side(self, table: Callable[[Result], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(
            {name: table(part) for name, part in self.indicators.items()},
            axis=1,
            names=["indicator"],
        )
