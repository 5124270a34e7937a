"""In a table without a header, whether the first column of numbers holds values at all."""

import numpy as np
import pandas as pd

from biarch.io.layout.classified_cells import Sample


def starts_with_labels(sample: Sample) -> bool:
    """Whether that column is unlike the values beside it, and groups or orders the rows."""
    if len(sample.numeric) < 3 or any(j < sample.numeric[0] for j in sample.worded):
        return False
    first, *rest = (_numbers_in(sample, j) for j in sample.numeric[:6])
    distinct = len(set(first))
    if distinct < 2 or not all(map(len, rest)):
        return False
    if _is_even(first) and not any(map(_is_even, rest)):
        return True
    if (first % 1).any():
        return False
    ordered = bool((np.diff(first) > 0).all() or (np.diff(first) < 0).all())
    if ordered and _are_years(first) and not any(map(_are_years, rest)):
        return True
    if all((column % 1).any() for column in rest):
        return len(first) > 2 and (ordered or distinct < len(first))
    return all(len(set(column)) >= 3 * distinct for column in rest)


def _is_even(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers[:100])  # further down, the sample skips rows
    return len(steps) > 2 and bool(steps[0]) and np.allclose(steps, steps[0])


def _are_years(numbers: np.ndarray) -> bool:
    return bool(numbers.min() >= 1500 and numbers.max() <= 2200)


def _numbers_in(sample: Sample, column: int) -> np.ndarray:
    texts = pd.Series(
        [sample.text[row][column].replace(",", ".") for row in sample.body], dtype=object
    )
    return pd.to_numeric(texts, errors="coerce").dropna().to_numpy(float)
