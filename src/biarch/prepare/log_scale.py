"""The two ways in which a fit comes to be on the log scale, where mixing is geometric."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from biarch.errors import InputError
from biarch.panel.labelled import Panel
from biarch.parallel.blocks import first_cell
from biarch.parallel.lazy import cellwise
from biarch.parallel.matrices import fetch
from biarch.prepare.steps import Context, Scale


class _Logarithmic(Scale):
    name = "log"

    def scaled(self, values: np.ndarray) -> np.ndarray:
        return np.log(values)

    def undo(self, values: Any) -> Any:
        return np.exp(values)


class AskedLogScale(_Logarithmic):
    """It follows a last transform `log`, which has done the work."""


class LogScale(_Logarithmic):
    """For positive values that a few cells would otherwise dominate."""

    def apply(self, panel: Panel, context: Context) -> Panel:
        require_positive(panel, "The model is on the log scale, which needs values above 0")
        return replace(panel, values=cellwise(np.log, panel.values))


def require_positive(panel: Panel, rule: str) -> None:
    cell = first_cell(panel.values, partial(np.greater_equal, 0))
    if cell:
        row, column = cell
        value = fetch(panel.values, [row], [column]).item()
        raise InputError(f"{rule}, but {panel.place(row, column)} is {value:g}.")
