"""`analyse`: from a panel to everything that is said of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biarch.analysis.comparison import Comparison
from biarch.analysis.dates import Dates
from biarch.analysis.groups import Groups
from biarch.analysis.groups import groups as by_group
from biarch.analysis.size import SIZES, Choice, choose
from biarch.analysis.stability import Stability, affordable_resamples, check_resampling, stability
from biarch.analysis.trajectories import Trajectories, trajectories
from biarch.analysis.validation import Validation, validate
from biarch.errors import InputError, option
from biarch.model.file import model_bytes
from biarch.model.fit import fit
from biarch.model.result import Result, as_result
from biarch.output import write_folder
from biarch.parallel.threads import using_threads
from biarch.prepare.prepared import prepare
from biarch.prepare.steps import Recipe
from biarch.progress import progress
from biarch.workflow.csv_files import table_files
from biarch.workflow.files import ALL_FILES, MODEL, REPORT
from biarch.workflow.json_values import describe
from biarch.workflow.source import Source, read_groups

DATES = "dates"


class Section(NamedTuple):
    """What a built-in case adds to the summary and the report."""

    heading: str
    table: pd.DataFrame
    paragraph: str


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """A fit, how its size was chosen, whether it is real, and how stable it is.

    Attributes
    ----------
    result : Result
        The fit.
    choice : Choice or None
        How the size was chosen, unless it was given.
    trajectories, groups, changes : Trajectories, Groups and Comparison
        None unless they were asked for, or this is an update.
    """

    result: Result
    choice: Choice | None  # None if the size was given
    source: Source
    resampling: dict[str, Any]
    title: str | None = None
    sections: tuple[Section, ...] = ()
    trajectories: Trajectories | None = None  # if a `window` was given
    groups: Groups | None = None
    changes: Comparison | None = None  # since the old fit, in an update

    @cached_property
    def stability(self) -> Stability | None:
        """Worked out when it is first asked for. None if there are to be no resamples."""
        return stability(self.result, **self.resampling) if self.resampling["n_resamples"] else None

    @cached_property
    def validation(self) -> Validation:
        """Likewise."""
        return validate(self.result, n_jobs=self.resampling["n_jobs"])

    @cached_property
    def dates(self) -> Dates:
        """The spells and the episodes, unless chance could explain them."""
        return Dates.of(self.result, self.validation)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was done to the data, what was read, and why this size."""
        reason, of_groups = (
            [self.choice.reason] if self.choice else [],
            self.groups.notes if self.groups else (),
        )
        return *self.result.notes, *self.source.notes, *of_groups, *reason

    def to_dict(self) -> dict[str, Any]:
        """What `biarch fit --json` prints."""
        return describe(self)

    def write(
        self, folder: str | Path, *, command: str | None = None, inputs: Collection[Path] = ()
    ) -> None:
        """Write the tables, the model and the report. Only files that an earlier run wrote are replaced.

        Parameters
        ----------
        folder : str or Path
            Where to write.
        command : str, optional
            What the report quotes as the way to repeat it.
        inputs : collection of Path
            Further files to protect.
        """
        from biarch.report import render_report

        stable, validation, name = self.stability, self.validation, self.source.name
        with progress("Writing"), using_threads(self.resampling["n_jobs"]):
            files, legend = table_files(self), self.source.legend
            page = render_report(
                self.result,
                title=self.title,
                choice=self.choice,
                stability=stable,
                validation=validation,
                command=command,
                source=name and (name if "://" in name else Path(name).name),
                sha256=self.source.sha256(),
                notes=self.source.notes,
                cautions=legend.cautions,
                full_names=legend.full_names,
                units=legend.units,
                files=[*files, MODEL],
                extra=self.sections,
                trajectories=self.trajectories,
                groups=self.groups,
                changes=self.changes,
            )
            files |= {MODEL: model_bytes(self.result), REPORT: page.encode(errors="replace")}
            write_folder(Path(folder), files, ALL_FILES, [*inputs, *([Path(name)] if name else [])])

    def __repr__(self) -> str:
        changes = self.changes.summary if self.changes else []
        return "\n".join(
            [
                *self.notes,
                *changes,
                self.result.headline,
                self.validation.verdict,
                *self.result.remarks,
            ]
        )

    def _repr_html_(self) -> str:
        notes = *self.notes, *(self.changes.summary if self.changes else ())
        return replace(self.result, notes=notes)._repr_html_() + self.validation._repr_html_()


def analyse(
    panel: Any,
    k: int | Iterable[int] | None = None,
    c: int | Iterable[int] | None = None,
    *,
    names: Mapping[str, str] | None = None,
    as_is: bool = False,
    robust: bool = False,
    min_coverage: float = 0,
    transforms: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    smoothing: str | Mapping[str, str] | None = None,
    grid: Any = None,
    exclude: Any = None,
    sample_weight: Any = None,
    indicator_weights: Mapping[str, float] | None = None,
    archetypoids: str | None = None,
    init: Any = None,
    effort: float = 1,
    window: int | None = None,
    groups: Any = None,
    n_resamples: int | None = None,
    resample: str = "curves",
    title: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Analysis:
    """Screen a panel, choose the size, and fit: all that `biarch fit` does, with the same defaults and answer.

    Parameters
    ----------
    panel : table, array, dict, str or Path
        Anything that the estimators take, or the name of a file.
    k : int, range or None
        The number of curve archetypes, or a range to choose from. None is 1 to 6, and on as needed.
    c : int, range or None
        The number of time archetypes, or a range to choose from. 0 is plain archetype analysis.
    names : dict, optional
        New names for archetypes, as in `Result.rename`.
    as_is : bool
        Neither set gross cells aside nor tame a panel that a few cells dominate.
    robust : bool
        Set isolated faulty cells, and whole faulty curves, aside.
    min_coverage : float
        Leave out curves with values at less than this share of the times. Empty ones always are.
    transforms : list of str, or dict by indicator, optional
        Steps such as `["log", "diff:12"]`, applied in order, here and to new data.
    smoothing : str, or dict by indicator, optional
        `"bspline"` or `"fourier"` smooths each curve first. `"bspline:size=20,penalty=0.5"` says how.
    grid : sequence, "even", or dict by indicator, optional
        The time of each column, in place of its label. `"even"` weighs all times alike.
    exclude : str or list of str, optional
        Spans of time, such as `"2020"` or `"2020-03..2021-06"`, to place but not to fit.
    sample_weight : array, Series or dict, optional
        A weight for each curve, by position or by label.
    indicator_weights : dict, optional
        The say of each indicator, by name. The default is 1.
    archetypoids : {"curves", "times", "both"}, optional
        Make each archetype on that side one real curve or time.
    init : fit, optional
        An earlier fit of this size, matched by label. The fit descends from it with no search, and keeps its names
        and order.
    effort : float
        From 0.1 to 100. It multiplies the starts, the trials and the samples of the search, and tightens the
        tolerance of a streamed fit.
    window : int, optional
        Also follow each curve through time, as `trajectories` does.
    groups : table, str or Path, optional
        Also summarise by `groups`: a table, the name of its file, or `"dates"` for the curves' own labels.
    n_resamples : int, optional
        For `stability`. By default 200, falling to 20 where refits are slow; 0 for none.
    resample : {"curves", "times"}
        Whether to resample curves, or blocks of times.
    title : str, optional
        The report's heading.
    random_state : int, Generator or None
        The seed. None takes a fresh one.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Analysis

    Examples
    --------
    >>> analysis = biarch.analyse(biarch.datasets.employment(), k=3, c=3)
    >>> analysis.write("results")
    """
    if as_is and robust:
        raise InputError(
            f"{option('as_is', True)} and {option('robust', True)} contradict each other."
        )
    check_resampling(n_resamples or 2, resample)
    if init is not None:
        k, c = as_result(init).k if k is None else k, as_result(init).c or 0 if c is None else c
    ks, cs = _sizes(k), _sizes(c)
    source, choice = Source.of(panel), None
    if isinstance(groups, str | Path) and groups != DATES:
        groups = read_groups(Path(groups))
    two_sided = cs[:2] not in ([0], range(1))
    recipe = Recipe(
        grid,
        sample_weight,
        transforms,
        smoothing,
        exclude,
        robust,
        not as_is,
        min_coverage,
        indicator_weights,
        two_sided,
    )
    with using_threads(n_jobs):
        with progress("Preparing"):
            prepared = prepare(source.table, recipe)
        if len(ks) == len(cs) == 1:
            with progress("Fitting"):
                result = fit(
                    prepared,
                    prepared.shape(ks[0], cs[0] or None, archetypoids),
                    random_state,
                    effort,
                    init,
                )
        elif init is None:
            choice = choose(
                prepared, ks, cs if two_sided else None, archetypoids, random_state, effort
            )
            result = choice.result
        else:
            raise InputError(
                f"{option('init')} has one size, so {option('k')} and {option('c')} cannot be ranges."
            )
    result = replace(
        result, settings=replace(result.settings, reading=source.reading or {})
    ).rename(names or {})
    count = affordable_resamples(result) if n_resamples is None else n_resamples
    resampling = {
        "n_resamples": count,
        "resample": resample,
        "random_state": random_state,
        "n_jobs": n_jobs,
    }
    return Analysis(
        result,
        choice and replace(choice, result=result),
        source._replace(table=None),
        resampling,
        title,
        trajectories=None if window is None else trajectories(result, window, n_jobs=n_jobs),
        groups=None
        if groups is None
        else by_group(result, None if isinstance(groups, str) else groups),
    )


def _sizes(given: Any) -> Sequence[Any]:
    if given is None or isinstance(given, range):
        return SIZES if given is None else given
    return list(given) if isinstance(given, Iterable) else [given]
