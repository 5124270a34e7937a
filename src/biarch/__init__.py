"""Biarchetype analysis of functional data.

Each public name is imported when it is first used, so that `import biarch` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biarch import datasets as datasets
    from biarch import plot as plot
    from biarch.analysis.placement import apply as apply
    from biarch.analysis.regimes import regimes as regimes
    from biarch.analysis.selection import select as select
    from biarch.analysis.stability import stability as stability
    from biarch.errors import FitWarning as FitWarning
    from biarch.errors import InputError as InputError
    from biarch.estimators import ArchetypeAnalysis as ArchetypeAnalysis
    from biarch.estimators import BiarchetypeAnalysis as BiarchetypeAnalysis
    from biarch.io.model_file import load_model as load_model
    from biarch.io.model_file import save_model as save_model
    from biarch.io.panel import read_panel as read_panel
    from biarch.report import render_report as render_report
    from biarch.result import Result as Result

_HOMES = {
    "ArchetypeAnalysis": "estimators",
    "BiarchetypeAnalysis": "estimators",
    "FitWarning": "errors",
    "InputError": "errors",
    "Result": "result",
    "apply": "analysis.placement",
    "datasets": "datasets",
    "load_model": "io.model_file",
    "plot": "plot",
    "read_panel": "io.panel",
    "regimes": "analysis.regimes",
    "render_report": "report",
    "save_model": "io.model_file",
    "select": "analysis.selection",
    "stability": "analysis.stability",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("biarch")
    if name not in _HOMES:
        raise AttributeError(f"module 'biarch' has no attribute {name!r}")
    home = import_module(f"biarch.{_HOMES[name]}")
    return home if name == _HOMES[name] else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
