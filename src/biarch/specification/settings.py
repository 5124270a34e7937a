"""The specification, and the keywords from which it is built.

A new option is a field here, with its check and its text, and a line in one of the typed dicts.
The public functions, the model file and `update` then know it.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from biarch.errors import InputError, option, unknown_name
from biarch.specification import checks, stored

# The options as they may be given.
Counts = int | Iterable[int] | Literal["auto"] | None
Seed = int | np.random.Generator | np.random.RandomState | None
Transforms = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None
Smoothing = str | Mapping[str, str] | None
Grid = ArrayLike | Sequence[object] | Mapping[str, Any] | None
Spans = str | int | tuple[object, object] | list[Any] | None
Labels = Hashable | Iterable[Hashable] | None
SampleWeights = ArrayLike | Mapping[Any, float] | None
Grouping: TypeAlias = pd.DataFrame | pd.Series | Mapping[Any, object] | None

# λ in `analyse`. A third of it leaves one name in twenty misleading, and three times it costs
# nearly three times the explained share: see docs/performance.md.
FAITHFUL = 0.03


class FitOptions(TypedDict, total=False):
    """The keywords of `select`, but for `faithfulness`, which has another default there."""

    anchors: Labels
    time_anchors: Labels
    archetypoids: str | None
    robust: bool
    transforms: Transforms
    scale: str | None
    smoothing: Smoothing
    grid: Grid
    exclude: Spans
    sample_weight: SampleWeights
    indicator_weights: Mapping[str, float] | None
    effort: float
    random_state: Seed


class AnalysisOptions(FitOptions, total=False):
    """The keywords of `analyse`."""

    faithfulness: float
    names: Mapping[str, str] | None
    as_is: bool
    min_coverage: float
    window: int | None
    groups: Grouping | str | Path
    n_resamples: int | None
    resample: str
    title: str | None


class UpdateOptions(AnalysisOptions, total=False):
    """The keywords of `update`."""

    k: Counts
    c: Counts


def _option(check: checks.Check, default: Any = None) -> Any:
    return field(default=default, metadata={"check": check})


@dataclass(frozen=True, eq=False)
class Specification:
    """All that was asked for. A result holds it as `settings`, and `update` repeats it.

    Attributes
    ----------
    k : int, range or "auto"
        The number of curve archetypes, or a range to choose from. The default chooses from 1 to 6,
        and goes on as needed.
    c : int, range or "auto"
        The number of time archetypes, or a range to choose from. 0 is plain archetype analysis.
    faithfulness : float
        How much it counts that curves and times are mixtures of the archetypes as they are drawn.
        0 is the paper's criterion. Plain archetype analysis is faithful at any value.
    anchors : list, optional
        The labels of curves, each of which is to be an archetype as it is.
    time_anchors : list, optional
        Times, each of which is to be a time archetype as it is.
    archetypoids : {"curves", "times", "both"}, optional
        Make each archetype on that side one real curve or time.
    robust : bool
        Set aside the cells that lie far from a fit which resists them, and whole faulty curves.
    transforms : list of str, or dict by indicator, optional
        Steps such as `["log", "diff:12"]`, applied in order, here and to new data.
    scale : {"columns", "none"}, optional
        `"columns"` standardises each column, and treats the data as a table. By default `analyse`
        does so where the columns of a table are plainly in different units.
    smoothing : str, or dict by indicator, optional
        `"bspline"` or `"fourier"` smooths each curve first. `"bspline:size=20,penalty=0.5"` says
        how.
    grid : sequence, "even", "none", or dict by indicator, optional
        The time of each column, in place of its label. `"even"` weighs all times alike, and
        `"none"` says that the columns are not times.
    exclude : str or list of str, optional
        Spans of time, such as `"2020"` or `"2020-03..2021-06"`, to place but not to fit.
    sample_weight : array, Series or dict, optional
        A weight for each curve, by position or by label.
    indicator_weights : dict, optional
        The weight of each indicator, by name. The default is 1.
    effort : float
        From 0.1 to 100. It multiplies the starts, the trials and the samples of the search, and
        tightens the tolerance of a streamed fit.
    random_state : int, Generator or None
        The seed. One is drawn from a generator, and None takes a fresh one.
    names : dict, optional
        New names for archetypes, as in `Result.rename`.
    as_is : bool
        Fit the numbers as they are: set no code or absurd value aside, and choose no scale.
    min_coverage : float
        Leave out curves with values at less than this share of the times. Empty ones always are.
    window : int, optional
        Also follow each curve through time, as `trajectories` does.
    groups : table, str or Path, optional
        Also summarise by `groups`: a table, the name of its file, or `"dates"` for the curves' own
        labels.
    n_resamples : int, optional
        For `stability`. By default 200, falling to 20 where refits are slow; 0 for none.
    resample : {"curves", "times"}
        Whether to resample curves, or blocks of times.
    title : str, optional
        The report's heading.
    reading : dict or "unrecorded", optional
        The keywords of `read_panel` that chose the data, if they came from a file.
    grid_labels : dict, optional
        By indicator, the labels of the columns that a grid was given for.
    """

    k: tuple[int, ...] | None = _option(checks.counts)
    c: tuple[int, ...] | None = _option(checks.counts)
    faithfulness: float = _option(checks.faithfulness, FAITHFUL)
    anchors: tuple[str, ...] | None = _option(checks.labels)
    time_anchors: tuple[str, ...] | None = _option(checks.labels)
    archetypoids: str | None = _option(checks.one_of("curves", "times", "both"))
    robust: bool = _option(checks.switch, False)
    transforms: tuple[str, ...] | Mapping[str, tuple[str, ...]] | None = _option(
        checks.by_indicator(checks.texts)
    )
    scale: str | None = _option(checks.one_of("columns", "none"))
    smoothing: str | Mapping[str, str] | None = _option(checks.by_indicator(checks.text))
    grid: str | pd.Index | Mapping[str, str | pd.Index] | None = _option(
        checks.by_indicator(checks.grid)
    )
    exclude: tuple[str, ...] | None = _option(checks.spans)
    sample_weight: pd.Series | np.ndarray | None = _option(checks.sample_weights)
    indicator_weights: Mapping[str, float] | None = _option(checks.indicator_weights)
    effort: float = _option(checks.effort, 1.0)
    random_state: int = _option(checks.seed, 0)
    names: Mapping[str, str] | None = _option(checks.new_names)
    as_is: bool = _option(checks.switch, False)
    min_coverage: float = _option(checks.share, 0.0)
    window: int | None = _option(checks.whole_number)
    groups: pd.DataFrame | str | None = _option(checks.groups)
    n_resamples: int | None = _option(checks.resamples)
    resample: str = _option(checks.one_of("curves", "times"), "curves")
    title: str | None = _option(checks.text)
    reading: Mapping[str, Any] | str | None = _option(checks.reading)
    grid_labels: Mapping[str, tuple[str, ...]] | None = _option(checks.texts_by_name)

    def with_options(self, **options: Any) -> Self:
        """With these options, checked, in place of its own. None restores a default."""
        checked: dict[str, Any] = {}
        if "grid" in options:  # a new one is for whatever columns it comes with
            checked["grid_labels"] = None
        for name, value in options.items():
            declared = self.__dataclass_fields__[name]
            if value is None and name != "random_state":  # for which None means a fresh seed
                checked[name] = declared.default
            else:
                checked[name] = declared.metadata["check"](name, value)
        return replace(self, **checked)

    def of_indicator(self, name: str) -> Self:
        """With this indicator's own value of each option that is given by indicator."""
        own = {key: by_name.get(name) for key, by_name in self._by_indicator().items()}
        own["indicator_weights"] = None  # alone, it has none to be weighed against
        return self.with_options(**own)

    def require_indicators(self, names: list[str]) -> None:
        """Refuse an option that names an indicator which is not among these."""
        for key, by_name in self._by_indicator().items():
            for name in sorted(by_name.keys() - set(names)):
                if not any(names):
                    raise InputError(
                        f"{option(key)} names the indicator {name!r}, "
                        "but the data are a single panel."
                    )
                raise unknown_name("indicator", name, names)

    def _by_indicator(self) -> dict[str, Mapping[str, Any]]:
        given = {
            "grid": self.grid,
            "transforms": self.transforms,
            "smoothing": self.smoothing,
            "indicator_weights": self.indicator_weights,
        }
        return {key: value for key, value in given.items() if isinstance(value, Mapping)}

    @property
    def two_sided(self) -> bool:
        """Whether there are to be time archetypes."""
        return self.c != (0,)

    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """(k, c), unless there is a choice to be made."""
        match self.k, self.c:
            case (k,), (c,):
                return k, c
        return None

    def to_json(self) -> dict[str, Any]:
        return {item.name: stored.to_json(getattr(self, item.name)) for item in fields(self)}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """A file's values are checked as a user's are. A field that it lacks has its default."""
        return cls().with_options(**stored.from_json(values))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Specification) and self.to_json() == other.to_json()
