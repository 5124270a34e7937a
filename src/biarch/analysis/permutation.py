"""Whether the columns of a table go together more than they do once each is shuffled by itself.

The statistic is the top singular value of the standardised columns. The rows are put in a random
order once, and each shuffle then moves every column round by a random number of rows. Under
independence those shifts leave the table's distribution as it is, so the test is exact.
"""

from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.chance import SURROGATES
from biarch.parallel.matrices import SparseMatrix, fetch
from biarch.prepare.prepared import Indicator
from biarch.solver.column_order import canonical_order

LEAST_ROWS = 5
LEAST_COLUMNS = 2
# These bound the work. Of a sparse matrix all rows are needed, or few entries would meet.
MOST_ROWS = 500
MOST_COLUMNS = 40
MOST_SPARSE_ENTRIES = 60_000
POWER_STEPS = 8  # the statistic need only be worked out alike for every shuffle
ROUNDING = 1e-9  # a shuffle that equals the table must not count as less


def p_of_table(indicator: Indicator) -> float:
    """NaN where too few rows or columns vary."""
    rng = np.random.default_rng(0)
    table = _sampled(indicator, rng)
    n_rows, n_columns = table.shape
    if n_rows < LEAST_ROWS or n_columns < LEAST_COLUMNS:
        return np.nan
    means = table.mean(axis=0)
    deviations = np.sqrt(table.power(2).mean(axis=0) - means**2)
    table.data /= deviations[table.col]
    rows = rng.permutation(n_rows)[table.row]
    start = rng.standard_normal(n_columns)

    def statistic(shifts: np.ndarray) -> float:
        table.row = (rows + shifts[table.col]) % n_rows
        return _top_singular_value(table, means / deviations, start)

    own = statistic(np.zeros(n_columns, int))
    shuffled = np.array(
        [statistic(rng.integers(n_rows, size=n_columns)) for _ in range(SURROGATES)]
    )
    return (1 + np.count_nonzero(shuffled >= own * (1 - ROUNDING))) / (1 + SURROGATES)


def _sampled(indicator: Indicator, rng: np.random.Generator) -> Any:
    """Some columns that vary, as a COO matrix. None is chosen for how it goes with the others."""
    from scipy.sparse import coo_array

    values = indicator.panel.values
    rows = np.flatnonzero(indicator.data.row_weights)
    columns = rng.permutation(canonical_order(indicator.data))
    if isinstance(values, SparseMatrix):
        by_column = values.by_row[rows].T.tocsr()[columns]
        counts = np.diff(by_column.indptr)
        fullest = np.argsort(-counts, kind="stable")
        n_kept = np.searchsorted(counts[fullest].cumsum(), MOST_SPARSE_ENTRIES) + LEAST_COLUMNS
        table = by_column[fullest[:n_kept]].T.tocsc()
        table.data = np.nan_to_num(table.data)
    else:
        rows = np.sort(rng.permutation(rows)[:MOST_ROWS])
        # Ranks, so that no few cells decide. A gap has the middle one.
        ranks = pd.DataFrame(fetch(values, rows, columns[:MOST_COLUMNS])).rank()
        scores = (ranks - ranks.mean()).fillna(0).to_numpy()
        in_own_order = scores[np.lexsort(scores.T)]
        table = coo_array(in_own_order).tocsc()
    varies = table.max(axis=0).toarray().ravel() > table.min(axis=0).toarray().ravel()
    return coo_array(table[:, varies])


def _top_singular_value(table: Any, means: np.ndarray, start: np.ndarray) -> float:
    """About that of the table less its means, by the power method."""
    transposed = table.T
    direction = start
    for _ in range(POWER_STEPS):
        scores = table @ direction - means @ direction
        direction = transposed @ (scores / np.linalg.norm(scores))
    return float(np.linalg.norm(direction))
