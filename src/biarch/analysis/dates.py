"""The dated findings of a fit, where there are any to offer."""

from typing import NamedTuple

import pandas as pd

from biarch.analysis.episodes import episodes, has_one_timeline, main_episodes
from biarch.analysis.regimes import has_regimes, regimes
from biarch.analysis.validation import Validation
from biarch.model.result import Result


class Dates(NamedTuple):
    """Each is None where it does not apply, or where chance could explain it."""

    spells: pd.DataFrame | None
    episodes: pd.DataFrame | None  # the main ones, for a summary
    all_episodes: pd.DataFrame | None

    @classmethod
    def of(cls, result: Result, validation: Validation | None) -> "Dates":
        if not has_one_timeline(result) or (validation and validation.by_chance):
            return cls(None, None, None)
        spells = regimes(result) if has_regimes(result) else None
        found = episodes(result)
        return cls(spells, main_episodes(result, found), found)
