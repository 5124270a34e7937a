"""From an option as it was given, by a user or a model file, to the one form that is kept.

Each check takes the option's name and a value other than None. It copies what could be changed.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from biarch.errors import InputError, alternatives, option, text_of

Check = Callable[[str, Any], Any]

MOST_ARCHETYPES = 500
MOST_RESAMPLES = 10_000
LEAST_EFFORT = 0.1
MOST_EFFORT = 100
MOST_FAITHFULNESS = 1e6  # at which the paper's own term is long since without effect
SEEDS = 2**31  # as many as scikit-learn draws from
AUTO = "auto"
OWN_DATES = "dates"  # as `groups`: the curves' own labels
# As `reading`: the data may have been chosen from a file, nobody knows how.
UNRECORDED = "unrecorded"


def whole_number(name: str, value: Any) -> int:
    if not _is_whole(value) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)


def counts(name: str, value: Any) -> tuple[int, ...] | None:
    """Numbers of archetypes, ascending. None leaves them to the data."""
    if isinstance(value, str) and value == AUTO:
        return None
    if isinstance(value, range):  # which may be too long to list
        ascending = value if value.step > 0 else reversed(value)
        value = islice(ascending, MOST_ARCHETYPES + 1)
    given = _one_or_several(value)
    if not given:
        raise InputError("There are no sizes to choose from.")
    if name == "c" and len(given) == 1 and _is_whole(given[0]) and given[0] == 0:
        return (0,)
    return tuple(sorted({whole_number(name, count) for count in given}))


def one_of(*choices: str) -> Check:
    def check(name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in choices:
            allowed = alternatives(map(repr, choices))
            raise InputError(f"{option(name)} must be {allowed}, not {value!r}.")
        return value

    return check


def by_indicator(check: Check) -> Check:
    """Let an option be given once for all indicators, or as a mapping with a value for each."""

    def checked(name: str, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return check(name, value)
        return {str(key): check(name, each) for key, each in value.items() if each is not None}

    return checked


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_):
        raise InputError(f"{option(name)} must be True or False, not {value!r}.")
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise InputError(f"{option(name)} must be text, not {value!r}.")
    return value


def texts(name: str, value: Any) -> tuple[str, ...]:
    return tuple(text(name, each) for each in _one_or_several(value))


def texts_by_name(name: str, value: Any) -> dict[str, tuple[str, ...]]:
    return {str(key): texts(name, each) for key, each in _mapping(name, value).items()}


def new_names(name: str, value: Any) -> dict[str, str]:
    return {str(old): str(new) for old, new in _mapping(name, value).items()}


def spans(name: str, value: Any) -> tuple[str, ...]:
    """Each as a time or as "FIRST..LAST". A list holds several spans, and a tuple the two ends."""
    if isinstance(value, list):
        return tuple(span for each in value for span in spans(name, each))
    if isinstance(value, tuple):
        return ("..".join(map(str, value)),)
    return (str(value),)


def share(name: str, value: Any) -> float:
    if not _is_between(value, 0, 1):
        raise InputError(f"{option(name, value)} is not a share from 0 to 1.")
    return float(value)


def effort(name: str, value: Any) -> float:
    if not _is_between(value, LEAST_EFFORT, MOST_EFFORT):
        raise InputError(
            f"{option(name)} must be a number from {LEAST_EFFORT} to {MOST_EFFORT}, not {value!r}."
        )
    return float(value)


def faithfulness(name: str, value: Any) -> float:
    if isinstance(value, bool) or not _is_between(value, 0, MOST_FAITHFULNESS):
        raise InputError(
            f"{option(name)} must be a number from 0 to {MOST_FAITHFULNESS:,.0f}, not {value!r}."
        )
    return float(value)


def labels(name: str, value: Any) -> tuple[str, ...] | None:
    """Of curves or of times, as text."""
    return tuple(map(text_of, _one_or_several(value))) or None


def resamples(name: str, value: Any) -> int:
    """0 stands for none, and a single refit has no spread."""
    if not _is_whole(value) or value == 1 or not 0 <= value <= MOST_RESAMPLES:
        raise InputError(f"There must be 2 to {MOST_RESAMPLES:,} resamples, not {value!r}.")
    return int(value)


def seed(name: str, value: Any) -> int:
    """A generator, or None, gives a seed, so that the fit can be repeated."""
    if isinstance(value, np.random.RandomState):
        return int(value.randint(SEEDS))
    if _is_whole(value) and value >= 0:
        return int(value)
    try:
        return int(np.random.default_rng(value).integers(SEEDS))
    except (TypeError, ValueError):
        raise InputError(f"The seed must be a whole number of at least 0, not {value!r}.") from None


def grid(name: str, value: Any) -> str | pd.Index:
    if isinstance(value, str) and value in ("even", "none"):
        return value
    if not pd.api.types.is_list_like(value) or np.asarray(value, dtype=object).ndim != 1:
        raise InputError('grid must be "even", "none", or one time for each of the columns.')
    return pd.Index(value, copy=True)


def sample_weights(name: str, value: Any) -> pd.Series | np.ndarray:
    """By label, or by position."""
    try:
        if isinstance(value, Mapping | pd.Series):
            return pd.Series(value).astype(np.float64).copy()
        return np.array(np.asarray(value), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("The sample weights must be numbers.") from None


def indicator_weights(name: str, value: Any) -> dict[str, float]:
    weights = _mapping(name, value)
    if not all(_is_between(weight, 0, np.finfo(float).max) for weight in weights.values()):
        raise InputError(f"{option(name)} must be numbers from 0, and not all 0.")
    return {str(indicator): float(weight) for indicator, weight in weights.items()}


def groups(name: str, value: Any) -> str | pd.DataFrame:
    """A column for each grouping."""
    if isinstance(value, str) and value == OWN_DATES:
        return value
    if isinstance(value, pd.DataFrame):
        return value.copy()
    if not pd.api.types.is_list_like(value) or not len(value):
        raise InputError(f"{option(name)} must be a table of the curves' groups, not {value!r}.")
    return pd.Series(value).to_frame(getattr(value, "name", None) or "group").copy()


def reading(name: str, value: Any) -> dict[str, Any] | str:
    """The reader's keywords. `where` has texts by dimension, and most others one or several."""
    if isinstance(value, str) and value == UNRECORDED:
        return value
    kept: dict[str, Any] = {}
    for keyword, given in _mapping(name, value).items():
        if keyword == "where":
            kept[keyword] = texts_by_name(keyword, given)
        elif keyword in ("start", "end") or isinstance(given, str):
            kept[keyword] = text(keyword, given)
        else:
            kept[keyword] = texts(keyword, given)
    return kept


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _is_between(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


def _one_or_several(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return [value]


def _mapping(name: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping | pd.Series):
        raise InputError(f"{option(name)} must be a dict, not {value!r}.")
    return dict(value)
