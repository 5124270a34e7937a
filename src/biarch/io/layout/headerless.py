"""In a table without a header, whether the first column of numbers holds values at all."""

import numpy as np
import pandas as pd

from biarch.io.layout.classified_cells import Sample
from biarch.panel.time_parsing import FIRST_YEAR, LAST_YEAR

_FEWEST_COMPARED = 2  # columns of values that must all be unlike the first column
_MOST_COMPARED = 5  # only the first column's neighbours are compared with it
_VALUES_PER_CLASS = 3  # whole values take at least this many times as many levels as classes do
_CONSECUTIVE_ROWS = 100  # further down, the sample skips rows


def starts_with_labels(sample: Sample) -> bool:
    """Whether that column is unlike the values beside it, and groups or orders the rows."""
    first_column, *other_columns = sample.numeric
    has_names = any(j < first_column for j in sample.worded)
    if has_names or len(other_columns) < _FEWEST_COMPARED:
        return False
    first = _numbers_in(sample, first_column)
    others = [_numbers_in(sample, j) for j in other_columns[:_MOST_COMPARED]]
    n_levels = len(set(first))
    if n_levels < 2 or not all(map(len, others)):
        return False

    # A grid of times, or row numbers.
    if _is_evenly_spaced(first) and not any(map(_is_evenly_spaced, others)):
        return True
    if _has_fractions(first):
        return False
    steps = np.diff(first)
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    if is_ordered and _are_years(first) and not any(map(_are_years, others)):
        return True
    # Beside fractions, whole numbers need only run one way or recur.
    if all(map(_has_fractions, others)):
        recurs = n_levels < len(first)
        return len(first) > 2 and (is_ordered or recurs)
    # Beside other whole numbers, classes stand out by being few.
    return all(len(set(numbers)) >= _VALUES_PER_CLASS * n_levels for numbers in others)


def _is_evenly_spaced(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers[:_CONSECUTIVE_ROWS])
    if len(steps) <= 2 or steps[0] == 0:
        return False
    return np.allclose(steps, steps[0])


def _has_fractions(numbers: np.ndarray) -> bool:
    return bool((numbers % 1).any())


def _are_years(numbers: np.ndarray) -> bool:
    return bool(numbers.min() >= FIRST_YEAR and numbers.max() <= LAST_YEAR)


def _numbers_in(sample: Sample, column: int) -> np.ndarray:
    texts = [text.replace(",", ".") for text in sample.in_column(column, sample.body)]
    numbers = pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce")
    return numbers.dropna().to_numpy(float)
