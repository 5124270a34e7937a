"""The names of the files that a run writes, which can be checked before any work is done."""

MODEL, REPORT = "model.biarch", "report.html"
# Each table, and the heading of its first column.
OF_ANY_FIT = {
    "alpha.csv": "curve",
    "alpha_noise.csv": "curve",
    "validation.csv": "model",
    "episodes.csv": "start",
    "beta.csv": "curve",
    "curves.csv": "curve",
    "archetype_curves.csv": "time",
    "archetype_summary.csv": "archetype",
}
OF_GAPS = {
    "completed.csv": "time",
    "archetypes_filled.csv": "archetype",
    "alpha_ranges.csv": "curve",
    "set_aside.csv": "curve",
}
OF_TIMES = {
    "theta.csv": "time",
    "gamma.csv": "time",
    "gamma_noise.csv": "time",
    "times.csv": "time",
    "archetypes.csv": "archetype",
    "regimes.csv": "start",
    "gamma_ranges.csv": "time",
}
OF_CHOICE = {"selection.csv": "k", "selection_held_out.csv": "k"}
OF_STABILITY = {
    "recurrence.csv": "archetype",
    "alpha_intervals.csv": "curve",
    "gamma_intervals.csv": "time",
    "archetypes_intervals.csv": "archetype",
}
OF_WINDOW = {"trajectories.csv": "time", "trajectories_moved.csv": "curve"}
OF_GROUPS = {"groups_alpha.csv": "group", "groups_tests.csv": "grouping"}
OF_UPDATE = {
    "changed_archetypes.csv": "side",
    "changed_curves.csv": "curve",
    "changed_dates.csv": "what",
}
OF_APPLY = {"placed_curves.csv": "curve", "placed_times.csv": "time"}
HEADINGS = (
    OF_ANY_FIT
    | OF_GAPS
    | OF_TIMES
    | OF_CHOICE
    | OF_STABILITY
    | OF_WINDOW
    | OF_GROUPS
    | OF_UPDATE
    | OF_APPLY
)
ALL_FILES = (MODEL, REPORT, *HEADINGS)


def files_of_fit(
    two_sided: bool,
    choosing: bool,
    resampling: bool,
    window: bool = False,
    groups: bool = False,
    update: bool = False,
) -> list[str]:
    """Those that a fit may write."""
    optional = [(two_sided, OF_TIMES), (choosing, OF_CHOICE), (resampling, OF_STABILITY)]
    optional += [(window, OF_WINDOW), (groups, OF_GROUPS), (update, OF_UPDATE)]
    return [
        MODEL,
        REPORT,
        *OF_ANY_FIT,
        *OF_GAPS,
        *(name for wanted, names in optional if wanted for name in names),
    ]
