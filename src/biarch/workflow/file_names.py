"""The names of the files that a run writes, which can be checked before any work is done."""

from pathlib import Path

from biarch.specification.settings import Specification

MODEL = "model.biarch"
REPORT = "report.html"


def _csv(names: str) -> list[str]:
    return [f"{name}.csv" for name in names.split()]


OF_ANY_FIT = [
    *_csv("alpha beta curves archetype_summary archetype_curves alpha_intervals validation"),
    *_csv("episodes completed archetypes_filled set_aside columns unusual"),
]
OF_TIMES = _csv("theta gamma times time_archetype_summary archetypes regimes gamma_intervals")
OF_CHOICE = _csv("selection selection_held_out")
OF_STABILITY = _csv("recurrence archetypes_intervals")
OF_WINDOW = _csv("trajectories trajectories_moved")
OF_GROUPS = _csv("groups_alpha groups_tests")
OF_UPDATE = _csv("changed_archetypes changed_curves changed_dates")
OF_APPLY = _csv("placed_curves placed_times")
# A folder of release 0.2 may have these, which would be left beside a fit that they are not of.
RETIRED = _csv("alpha_noise alpha_ranges gamma_noise gamma_ranges")
ALL_FILES = [
    MODEL,
    REPORT,
    *OF_ANY_FIT,
    *OF_TIMES,
    *OF_CHOICE,
    *OF_STABILITY,
    *OF_WINDOW,
    *OF_GROUPS,
    *OF_UPDATE,
    *OF_APPLY,
    *RETIRED,
]


def files_of_fit(settings: Specification) -> list[str]:
    """Those that it may write."""
    files = [MODEL, REPORT, *OF_ANY_FIT]
    if settings.two_sided:
        files += OF_TIMES
    if settings.fixed_size is None:
        files += OF_CHOICE
    if settings.n_resamples != 0:
        files += OF_STABILITY
    if settings.window is not None:
        files += OF_WINDOW
    if settings.groups is not None:
        files += OF_GROUPS
    return files


def model_file(path: str | Path) -> Path:
    """A model is named by its file, or by the folder that holds it."""
    path = Path(path)
    return path / MODEL if path.is_dir() else path
