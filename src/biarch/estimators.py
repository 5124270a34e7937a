"""The scikit-learn estimators."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from biarch.errors import FitWarning, InputError
from biarch.model.fit import fit
from biarch.model.new_data import new_curves, new_times
from biarch.panel.labelled import is_labelled
from biarch.parallel.blocks import is_dask
from biarch.parallel.threads import using_threads
from biarch.prepare.course import prepare
from biarch.solver import passes
from biarch.solver.data import Data


class _Archetypes(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    n_archetypes: Any

    def __init__(
        self,
        n_archetypes: Any,
        archetypoids: str | None,
        smoothing: str | None,
        grid: Any,
        random_state: Any,
        n_jobs: int | None,
    ) -> None:
        self.n_archetypes = n_archetypes
        self.archetypoids = archetypoids
        self.smoothing = smoothing
        self.grid = grid
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _sizes(self) -> tuple[Any, Any]:
        return self.n_archetypes, None

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Fit to curves in rows. NaN is a gap. A Series of weights is matched to the curves by label."""
        k, c = self._sizes()
        with using_threads(self.n_jobs):
            table = self._checked(X, reset=True)
            prepared = prepare(table, grid=self.grid, sample_weight=sample_weight, smoothing=self.smoothing)
            self.result_ = result = fit(prepared, prepared.shape(k, c, self.archetypoids), self.random_state)
        self.n_features_in_, self._n_features_out = len(result.times), result.k
        self.__dict__.pop("feature_names_in_", None)
        if len(names := getattr(X, "columns", ())) == len(result.times) and all(
            isinstance(name, str) for name in names
        ):
            self.feature_names_in_ = np.array(names, dtype=object)
        # The result has its times ascending, whereas the arrays here follow the input's columns.
        self._order, self._as_given = prepared.order, np.argsort(np.arange(len(result.times))[prepared.order])
        arrays = result.arrays
        self.alpha_, self.beta_ = arrays.alpha.copy(), arrays.beta.copy()
        if arrays.theta is None or arrays.gamma is None:
            self.archetypes_ = arrays.archetypes[:, self._as_given]
        else:
            self.archetypes_ = arrays.archetypes.copy()
            self.theta_, self.gamma_ = arrays.theta[self._as_given], arrays.gamma[:, self._as_given]
        self.rss_, self.explained_, self.n_iter_ = result.rss, result.explained, result.n_iter
        self.converged_, self.stop_reason_ = result.converged, result.stop_reason
        for caution in result.cautions:
            warnings.warn(caution, FitWarning, stacklevel=2)
        return self

    def fit_transform(self, X: Any, y: None = None, sample_weight: Any = None) -> np.ndarray:
        """Fit, and return alpha."""
        return self.fit(X, sample_weight=sample_weight).alpha_.copy()

    def transform(self, X: Any) -> np.ndarray:
        """Alpha of new curves, observed at the model's times."""
        with using_threads(self.n_jobs):
            return passes.place(self._new_curves(X), self.result_.profiles).T

    def inverse_transform(self, X: Any) -> np.ndarray:
        """The curves that these rows of alpha stand for."""
        check_is_fitted(self)
        alpha = check_array(X)
        if alpha.shape[1] != self.result_.k:
            raise InputError(f"Alpha must have {self.result_.k} columns, not {alpha.shape[1]}.")
        return alpha @ self.result_.profiles[:, self._as_given]

    def score(self, X: Any, y: None = None, sample_weight: Any = None) -> float:
        """The share of these curves' variation that the archetypes explain."""
        with using_threads(self.n_jobs):
            data = self._new_curves(X, sample_weight)
            rss, tss = passes.measure(data, self.result_.profiles).totals(
                data, about_grand_mean=self.result_.c is not None
            )
        return 1 - rss / tss if tss else float(rss == 0)

    def _new_curves(self, X: Any, sample_weight: Any = None) -> Data:
        check_is_fitted(self)
        return new_curves(self.result_, self._checked(X, reset=False), self._order, sample_weight)

    def _checked(self, X: Any, reset: bool) -> Any:
        """scikit-learn's checks for arrays. Labelled tables get ours, which can name a row and a column."""
        if is_labelled(X) or is_dask(X) or np.ma.isMaskedArray(X):
            return X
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

    `n_archetypes` is k, and `archetypoids` is None or "curves". The other parameters, and the attributes
    but for `theta_` and `gamma_`, are those of `BiarchetypeAnalysis`.
    """

    def __init__(
        self,
        n_archetypes: int = 2,
        *,
        archetypoids: str | None = None,
        smoothing: str | None = None,
        grid: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_archetypes, archetypoids, smoothing, grid, random_state, n_jobs)


class BiarchetypeAnalysis(_Archetypes):
    """Biarchetype analysis: X ≈ α (β X θ) γ.

    Parameters
    ----------
    n_archetypes : (k, c), the numbers of curve archetypes and of time archetypes
    archetypoids : "curves", "times" or "both" makes each archetype on that side one real curve or time
    smoothing : "bspline" or "fourier" smooths each curve first
    grid : the time of each column, in place of its label, or "even" to weigh all times alike
    random_state : the seed of the search
    n_jobs : the number of threads (default: all cores), which never changes the answer

    Attributes
    ----------
    alpha_, beta_, theta_, gamma_, archetypes_ : arrays of n x k, k x n, m x c, c x m and k x c
    rss_, explained_ : the loss over the observed cells, and 1 - RSS / TSS
    converged_, stop_reason_, n_iter_ : how the final descent ended
    result_ : the same fit, labelled and immutable
    """

    def __init__(
        self,
        n_archetypes: tuple[int, int] = (2, 2),
        *,
        archetypoids: str | None = None,
        smoothing: str | None = None,
        grid: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_archetypes, archetypoids, smoothing, grid, random_state, n_jobs)

    def _sizes(self) -> tuple[Any, Any]:
        if np.shape(self.n_archetypes) != (2,) or self.n_archetypes[1] is None:
            raise InputError(f"n_archetypes must be a pair (k, c), not {self.n_archetypes!r}.")
        return self.n_archetypes[0], self.n_archetypes[1]

    def transform_times(self, X: Any) -> np.ndarray:
        """Gamma (c x new times) of new columns for the model's curves."""
        check_is_fitted(self)
        with using_threads(self.n_jobs):
            return passes.place(new_times(self.result_, X), self.result_.time_profiles)
