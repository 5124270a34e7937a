"""The scikit-learn estimators."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from biarch.errors import FitWarning, InputError
from biarch.model.fit import fit
from biarch.model.misfit import measure
from biarch.model.new_data import Matched, NewData, read_new, with_times
from biarch.model.result import Result
from biarch.panel.containers import is_labelled
from biarch.panel.labelled import Panel, as_panel
from biarch.panel.matching import is_numbering
from biarch.panel.times import format_times
from biarch.parallel.matrices import is_dask
from biarch.parallel.threads import using_threads
from biarch.prepare.gaps import require_values
from biarch.prepare.prepared import prepare
from biarch.prepare.sample_weights import sample_weights
from biarch.prepare.steps import Recipe
from biarch.progress import progress


class _Archetypes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    _output: str | None = None

    def __init__(
        self,
        n_archetypes: Any = 2,
        *,
        archetypoids: str | None = None,
        transforms: Any = None,
        smoothing: Any = None,
        grid: Any = None,
        indicator_weights: Mapping[str, float] | None = None,
        robust: bool = False,
        exclude: Any = None,
        init: Any = None,
        effort: float = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_archetypes = n_archetypes
        self.archetypoids = archetypoids
        self.transforms = transforms
        self.smoothing = smoothing
        self.grid = grid
        self.indicator_weights = indicator_weights
        self.robust = robust
        self.exclude = exclude
        self.init = init
        self.effort = effort
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _sizes(self) -> tuple[Any, Any]:
        return self.n_archetypes, None

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Fit to curves in rows. NaN is a gap. A Series of weights is matched to the curves by label.

        Parameters
        ----------
        X : table, array, or dict of them
            Curves in rows and times in columns, with NaN in the gaps.
        y : None
            Ignored.
        sample_weight : array, Series or dict, optional
            A weight for each curve, by position or by label.

        Returns
        -------
        self
        """
        k, c = self._sizes()
        recipe = Recipe(
            self.grid,
            sample_weight,
            self.transforms,
            self.smoothing,
            self.exclude,
            bool(self.robust),
        )
        recipe = replace(recipe, indicator_weights=self.indicator_weights, two_sided=c is not None)
        with using_threads(self.n_jobs), progress("Fitting"):
            prepared = prepare(self._checked(X, reset=True), recipe)
            shape = prepared.shape(k, c, self.archetypoids)
            self.result_ = result = fit(prepared, shape, self.random_state, self.effort, self.init)
        self.n_features_in_, self._n_features_out = len(prepared.given.times), result.k
        self.__dict__.pop("feature_names_in_", None)
        names = getattr(X, "columns", ())
        if len(names) == self.n_features_in_ and all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        arrays, self._as_given = result.arrays, _as_given(result, result.times, prepared.given)
        self.alpha_, self.beta_ = arrays.alpha.copy(), arrays.beta.copy()
        if arrays.theta is None or arrays.gamma is None:
            self.archetypes_ = self._values(
                [part.arrays.archetypes for part in result.parts], self._as_given
            )
        else:
            self.archetypes_ = self._values(
                [part.arrays.archetypes for part in result.parts], np.arange(len(arrays.gamma))
            )
            self.theta_, self.gamma_ = arrays.theta[self._as_given], arrays.gamma[:, self._as_given]
        self.rss_, self.explained_, self.n_iter_ = result.rss, result.explained, result.n_iter
        self.converged_, self.stop_reason_ = result.converged, result.stop_reason
        for caution in result.cautions:
            warnings.warn(caution, FitWarning, stacklevel=2)
        return self

    def fit_transform(self, X: Any, y: None = None, sample_weight: Any = None) -> Any:
        """Fit, and return alpha.

        Parameters
        ----------
        X : table, array, or dict of them
            Curves in rows and times in columns, with NaN in the gaps.
        y : None
            Ignored.
        sample_weight : array, Series or dict, optional
            A weight for each curve, by position or by label.

        Returns
        -------
        ndarray
            n x k.
        """
        self.fit(X, sample_weight=sample_weight)
        return self._with_curves(self.alpha_.copy(), self.result_.curves)

    def transform(self, X: Any) -> Any:
        """Alpha of new curves, observed at the model's times.

        Parameters
        ----------
        X : table, array, or dict of them
            Curves in rows and times in columns, with NaN in the gaps.

        Returns
        -------
        ndarray
            New curves x k.
        """
        with using_threads(self.n_jobs):
            new = self._new_curves(X)
            return self._with_curves(new.alpha().T, new.panel.curves)

    def inverse_transform(self, X: Any) -> Any:
        """The curves that these rows of alpha stand for, after any transforms.

        Parameters
        ----------
        X : array
            Alpha, with a row for each curve.

        Returns
        -------
        ndarray
        """
        check_is_fitted(self)
        alpha = check_array(X)
        if alpha.shape[1] != self.result_.k:
            raise InputError(f"Alpha must have {self.result_.k} columns, not {alpha.shape[1]}.")
        return self._values([alpha @ part.profiles for part in self.result_.parts], self._as_given)

    def _values(self, matrices: list[np.ndarray], columns: np.ndarray) -> Any:
        """These columns of one matrix. Indicators make a third dimension or, on grids of their own, a dict."""
        if not self.result_.indicators:
            return matrices[0][:, columns]
        same = all(part.times.equals(self.result_.times) for part in self.result_.parts)
        return (
            np.stack(matrices, axis=2)[:, columns]
            if same
            else dict(zip(self.result_.indicators, matrices, strict=True))
        )

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The share of these curves' variation that the archetypes explain.

        More archetypes nearly always score higher, since each curve is placed by the very values that are scored. So
        `GridSearchCV` picks the largest k. To choose a size, use `biarch.select`.

        Curves that do not differ among themselves, such as a single one, are compared with the model's mean.

        Parameters
        ----------
        X : table, array, or dict of them
            Curves in rows and times in columns, with NaN in the gaps.
        y : None
            Ignored.
        sample_weight : array, Series or dict, optional
            A weight for each curve, by position or by label.

        Returns
        -------
        float
        """
        with using_threads(self.n_jobs):
            new, arrays = self._new_curves(X), self.result_.arrays
            weights, profiles = (
                sample_weights(sample_weight, new.panel.curves),
                self.result_.profiles,
            )
            misfit = measure(
                new.curve_values(), new.alpha(), profiles, weights, self.result_.profile_weights
            )
        tss = misfit.tss(
            misfit.centre(grand_mean=self.result_.c is not None, blocks=len(self.result_.parts))
        )
        tss = tss or misfit.tss(
            np.average(arrays.alpha, axis=0, weights=arrays.sample_weights) @ profiles
        )
        return 1 - misfit.rss / tss if tss else 1.0 if misfit.rss == 0 else np.nan

    def set_output(self, *, transform: str | None = None) -> Self:
        self._output = transform or self._output
        return super().set_output(transform=transform)

    def __sklearn_clone__(self) -> Self:
        """`init` stays fitted."""
        twin = super().__sklearn_clone__()
        twin.init = self.init
        return twin.set_output(transform=self._output)

    def _with_curves(self, alpha: np.ndarray, curves: pd.Index) -> Any:
        """scikit-learn would label the rows like the input's, which in a long table are not the curves."""
        return (
            pd.DataFrame(alpha, curves)
            if (self._output or get_config()["transform_output"]) == "pandas"
            else alpha
        )

    def _new_curves(self, X: Any) -> NewData:
        check_is_fitted(self)
        new = NewData.of(self.result_, self._checked(X, reset=False), _read_curves, _match_curves)
        require_values(
            new.curve_gaps(), len(self.result_.profile_weights), new.panel.curves, "curve"
        )
        return new

    def _checked(self, X: Any, reset: bool) -> Any:
        """scikit-learn's checks for arrays. Labelled tables get ours, which can name a row and a column."""
        plain = not (is_labelled(X) or is_dask(X) or np.ma.isMaskedArray(X))
        if not plain or (isinstance(X, Mapping) and not issparse(X)) or getattr(X, "ndim", 2) == 3:
            return X
        if reset and type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size:
            return X  # it would pass, and the checks are a tenth of a small fit
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
        try:
            return X if X.dtype.kind in "fiu" else X.astype(np.float64)
        except ValueError:
            return X  # text, which is reported with its place

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ArchetypeAnalysis(_Archetypes):
    """Archetype analysis: X ≈ α β X.

    Parameters
    ----------
    n_archetypes : int
        k: the number of curve archetypes.
    archetypoids : "curves", optional
        Make each archetype one real curve.
    transforms : list of str, or dict by indicator, optional
        Steps such as `["log", "diff:12"]`, applied in order, here and to new data.
    smoothing : str, or dict by indicator, optional
        `"bspline"` or `"fourier"` smooths each curve first. `"bspline:size=20,penalty=0.5"` says how.
    grid : sequence, "even", or dict by indicator, optional
        The time of each column, in place of its label. `"even"` weighs all times alike.
    indicator_weights : dict, optional
        The say of each indicator, by name. The default is 1.
    robust : bool
        Set isolated faulty cells, and whole faulty curves, aside.
    exclude : str or list of str, optional
        Spans of time, such as `"2020"` or `"2020-03..2021-06"`, to place but not to fit.
    init : fit, optional
        An earlier fit of this size, matched by label. The fit descends from it with no search, and keeps its names
        and order.
    effort : float
        From 0.1 to 100. It multiplies the starts, the trials and the samples of the search, and tightens the
        tolerance of a streamed fit.
    random_state : int, Generator or None
        The seed. None takes a fresh one.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Attributes
    ----------
    alpha_, beta_, archetypes_ : ndarray
        Of n x k, k x n and k x m, in the input's order.
    rss_, explained_ : float
        The loss over the observed cells, and 1 - RSS / TSS.
    converged_, stop_reason_, n_iter_ : bool, str and int
        How the final descent ended.
    result_ : Result
        The same fit, labelled and immutable.

    Examples
    --------
    >>> biarch.ArchetypeAnalysis(3).fit(biarch.datasets.employment()).archetypes_.shape
    (3, 417)
    """


class BiarchetypeAnalysis(_Archetypes):
    """Biarchetype analysis: X ≈ α (β X θ) γ.

    Parameters
    ----------
    n_archetypes : (int, int)
        (k, c): the numbers of curve archetypes and of time archetypes.
    archetypoids : {"curves", "times", "both"}, optional
        Make each archetype on that side one real curve or time.
    transforms : list of str, or dict by indicator, optional
        Steps such as `["log", "diff:12"]`, applied in order, here and to new data.
    smoothing : str, or dict by indicator, optional
        `"bspline"` or `"fourier"` smooths each curve first. `"bspline:size=20,penalty=0.5"` says how.
    grid : sequence, "even", or dict by indicator, optional
        The time of each column, in place of its label. `"even"` weighs all times alike.
    indicator_weights : dict, optional
        The say of each indicator, by name. The default is 1.
    robust : bool
        Set isolated faulty cells, and whole faulty curves, aside.
    exclude : str or list of str, optional
        Spans of time, such as `"2020"` or `"2020-03..2021-06"`, to place but not to fit.
    init : fit, optional
        An earlier fit of this size, matched by label. The fit descends from it with no search, and keeps its names
        and order.
    effort : float
        From 0.1 to 100. It multiplies the starts, the trials and the samples of the search, and tightens the
        tolerance of a streamed fit.
    random_state : int, Generator or None
        The seed. None takes a fresh one.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Attributes
    ----------
    alpha_, beta_, theta_, gamma_, archetypes_ : ndarray
        Of n x k, k x n, m x c, c x m and k x c, in the input's order.
    rss_, explained_ : float
        The loss over the observed cells, and 1 - RSS / TSS.
    converged_, stop_reason_, n_iter_ : bool, str and int
        How the final descent ended.
    result_ : Result
        The same fit, labelled and immutable.

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> model.alpha_.shape
    (17, 3)
    """

    def __init__(
        self,
        n_archetypes: tuple[int, int] = (2, 2),
        *,
        archetypoids: str | None = None,
        transforms: Any = None,
        smoothing: Any = None,
        grid: Any = None,
        indicator_weights: Mapping[str, float] | None = None,
        robust: bool = False,
        exclude: Any = None,
        init: Any = None,
        effort: float = 1,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        # scikit-learn reads each class's parameters, and their defaults, from its own signature.
        super().__init__(
            **{name: value for name, value in locals().items() if name not in ("self", "__class__")}
        )

    def _sizes(self) -> tuple[Any, Any]:
        if np.shape(self.n_archetypes) != (2,) or self.n_archetypes[1] is None:
            raise InputError(f"n_archetypes must be a pair (k, c), not {self.n_archetypes!r}.")
        return self.n_archetypes[0], self.n_archetypes[1]

    def transform_times(self, X: Any) -> np.ndarray:
        """Gamma (c x new times) of new columns for the model's curves.

        Parameters
        ----------
        X : table, array, or dict of them
            The model's curves in rows, and any times in columns.

        Returns
        -------
        ndarray
            c x new times.
        """
        check_is_fitted(self)
        result, given = self.result_, []

        def read(part: Result, table: Any) -> Panel:
            given.append(read_new(part, table))
            return given[-1]

        with using_threads(self.n_jobs):
            new = NewData.of(result, X, read, _match_times)
            if (
                gaps := new.time_gaps()
            ).any():  # a time that the fit saw without values has its gamma all the same
                lacking = gaps * (new.agreed("same_times") < 0)
                require_values(
                    lacking, len(result.time_profile_weights), format_times(new.panel.times), "time"
                )
            return new.gamma()[:, _as_given(result, new.panel.times, given[0])]


def _read_curves(result: Result, table: Any) -> Panel:
    """Columns are matched by label where they can be, and else by their position in the fit's input."""
    assert result.cells is not None
    given, panel = result.cells.given.times, None
    if (
        is_numbering(given) or np.ndim(result.cells.recipe.grid) == 1
    ):  # the times were not the columns' labels
        panel = as_panel(table)
        panel = None if panel.long or panel.times.isin(given).all() else with_times(panel, given)
    panel = panel or read_new(result, table)
    return with_times(panel, given) if is_numbering(panel.times) else panel


def _match_curves(result: Result, panel: Panel) -> Matched:
    new = Matched.of(result, panel, own_curves=False, own_times=True)
    new.require_all("time")
    return new


def _match_times(result: Result, panel: Panel) -> Matched:
    if (is_numbering(panel.curves) or is_numbering(result.curves)) and len(panel.curves) != len(
        result.curves
    ):
        raise InputError(
            f"The model has {len(result.curves):,} curves, but the new data have {len(panel.curves):,}."
        )
    new = Matched.of(result, panel, own_curves=True, own_times=not is_numbering(panel.times))
    new.require_all("curve")
    return new


def _as_given(result: Result, times: pd.Index, given: Panel) -> np.ndarray:
    """A result has its times ascending, whereas the arrays here follow the input's columns, if there is one order."""
    if given.positions is None or len(result.parts) > 1:
        return np.arange(len(times))
    return np.argsort(given.times.get_indexer(times))
