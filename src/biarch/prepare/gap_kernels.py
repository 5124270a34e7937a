"""The compiled loops of completion. They are compiled only when a panel first needs them.

Values are on the completer's own scale: linear within 1 of the median, and logarithmic beyond.
A gap here is a run of missing cells in a row. `before` and `after` are the columns on either side
of it, and lie outside the row if the gap reaches its end.
"""

import numpy as np
from numba import float64

from biarch.parallel.compiling import Matrix, Vector, entry, inner

Array = np.ndarray

LEAST_SQUARES = 1e-12  # so that even a flat curve's gaps have some variance
LEAST_DIVISOR = 1e-100  # for a row with no neighbouring values, or none at all
LEAST_PERSISTENCE = 1e-300  # keeps its logarithm finite
WHOLE_CURVE_WEIGHT = 0.5  # of a curve's mean pace, where each step beside the gap has 1
NEGLIGIBLY_ALONE = 0.01  # up to this, the pull towards a straight line is not worked out
LARGEST_EXPONENT = 500.0  # well short of overflow
LEAST_PIVOT = 1e-13  # of its diagonal entry: anything less is rounding


@entry(Matrix, float64, float64, Vector)
def rescale(chunk: Array, level: float, width: float, centre: Array) -> tuple[Array, Array]:
    """The values on that scale, less `centre`, with zeros in the gaps; and 1 where observed."""
    n_rows, n_columns = chunk.shape
    values = np.empty(chunk.shape)
    observed = np.empty(chunk.shape)
    for i in range(n_rows):
        # The logarithms have a loop of their own, so that this one can use SIMD.
        n_in_tails = 0
        for t in range(n_columns):
            value = (chunk[i, t] - level) * (1 / width)
            is_observed = not np.isnan(value)
            observed[i, t] = is_observed
            values[i, t] = value - centre[t] if is_observed else 0.0
            n_in_tails += abs(value) > 1
        if n_in_tails == 0:
            continue
        for t in range(n_columns):
            value = (chunk[i, t] - level) * (1 / width)
            if abs(value) > 1:
                values[i, t] = np.copysign(1 + np.log(abs(value)), value) - centre[t]
    return values, observed


@inner
def gap_columns(observed: Array, i: int, columns: Array) -> int:
    """List the missing columns of row i, and return their number."""
    count = 0
    for t in range(observed.shape[1]):
        # There is no branch here for the processor to guess wrongly.
        columns[count] = t
        count += observed[i, t] == 0
    columns[count] = -1  # ends the last gap
    return count


@entry(Matrix, Matrix, Vector)
def interpolate(values: Array, observed: Array, steps: Array) -> Array:
    """Draw straight lines through the gaps, in place. Return a random walk's variance about them.

    The variance is multiplied by the gap's length, as its cells share their errors.
    """
    n_rows, n_columns = values.shape
    variance = np.zeros((n_rows, n_columns))
    missing = np.zeros(n_columns + 1, np.int64)
    for i in range(n_rows):
        n_missing = gap_columns(observed, i, missing)
        if n_missing == 0:
            continue
        # The walk's pace is its squared change for each unit of time.
        squares = LEAST_SQUARES
        n_pairs = 0.0
        for t in range(1, n_columns):
            both_observed = observed[i, t] * observed[i, t - 1]
            change = values[i, t] - values[i, t - 1]
            squares += both_observed * change**2 / (steps[t] - steps[t - 1])
            n_pairs += both_observed

        start = 0
        for end in range(n_missing):
            if missing[end + 1] == missing[end] + 1:  # the gap goes on
                continue
            before = missing[start] - 1
            after = missing[end] + 1
            start = end + 1

            # The pace beside the gap counts most: a curve can be calm for years and then wild.
            paces = squares / (n_pairs + LEAST_DIVISOR) * WHOLE_CURVE_WEIGHT
            weight = WHOLE_CURVE_WEIGHT
            for t in (before - 1, before, after + 1, after + 2):
                if 0 < t < n_columns and observed[i, t] * observed[i, t - 1] > 0:
                    change = values[i, t] - values[i, t - 1]
                    paces += change**2 / (steps[t] - steps[t - 1])
                    weight += 1

            for t in range(before + 1, after):
                # Each side has the weight of its precision, which falls with its distance.
                left = 1 / (steps[t] - steps[before]) if before >= 0 else 0.0
                right = 1 / (steps[after] - steps[t]) if after < n_columns else 0.0
                unit_variance = 1 / (left + right + LEAST_DIVISOR)
                from_left = left * values[i, max(before, 0)]
                from_right = right * values[i, min(after, n_columns - 1)]
                values[i, t] = (from_left + from_right) * unit_variance
                variance[i, t] = paces / weight * (after - before - 1) * unit_variance
    return variance


@entry(
    Matrix,  # chunk
    Matrix,  # values
    Matrix,  # observed
    Matrix,  # guess
    Vector,  # centre
    Vector,  # alone
    Vector,  # steps
    float64,  # persistence
    float64,  # level
    float64,  # width
    Vector,  # low
    Vector,  # high
)
def fill(
    chunk: Array,
    values: Array,
    observed: Array,
    guess: Array,
    centre: Array,
    alone: Array,
    steps: Array,
    persistence: float,
    level: float,
    width: float,
    low: Array,
    high: Array,
) -> None:
    """Fill the gaps of `chunk` with `guess`, plus what AR(1) makes of the residuals on either side.

    `values` and `guess` are less `centre`. The more a curve is `alone` of its kind, the more a
    short gap becomes a straight line. A fill stays within `low` and `high`, or the values beside
    its gap.
    """
    n_rows, n_columns = chunk.shape
    missing = np.zeros(n_columns + 1, np.int64)
    rate = np.log(persistence + LEAST_PERSISTENCE)
    for i in range(n_rows):
        start = 0
        for end in range(gap_columns(observed, i, missing)):
            if missing[end + 1] == missing[end] + 1:  # the gap goes on
                continue
            before = missing[start] - 1
            after = missing[end] + 1
            start = end + 1
            # At an end of the row, the one neighbour stands for both.
            first = before if before >= 0 else min(after, n_columns - 1)
            last = after if after < n_columns else max(before, 0)
            first_given = chunk[i, first]
            last_given = chunk[i, last]

            for t in range(before + 1, after):
                value = centre[t] + guess[i, t]

                if persistence > 0:
                    # The correlations with the residuals on either side.
                    left = np.exp(rate * (steps[t] - steps[before])) if before >= 0 else 0.0
                    right = np.exp(rate * (steps[after] - steps[t])) if after < n_columns else 0.0
                    pulls = left * (1 - right**2) * (values[i, first] - guess[i, first])
                    pulls += right * (1 - left**2) * (values[i, last] - guess[i, last])
                    value += pulls / (1 - (left * right) ** 2)

                if alone[i] > NEGLIGIBLY_ALONE and first < t < last:
                    line_start = centre[first] + values[i, first]
                    line_end = centre[last] + values[i, last]
                    rise = (line_end - line_start) * (steps[t] - steps[first])
                    line = line_start + rise / (steps[last] - steps[first])
                    value += alone[i] / np.sqrt(last - first - 1) * (line - value)

                if abs(value) > 1:  # in a logarithmic tail
                    value = np.copysign(np.exp(min(abs(value) - 1, LARGEST_EXPONENT)), value)
                filled = max(level + width * value, min(low[t], first_given, last_given))
                chunk[i, t] = min(filled, max(high[t], first_given, last_given))


@entry(Matrix, Matrix, Matrix, Matrix, Matrix)
def posterior(
    gram: Array, linear: Array, prior: Array, variances: Array, covariance: Array
) -> Array:
    """For each line, solve (G + diag(prior)) x = linear. G's lower triangle is packed in `gram`.

    If `variances` has rows, it gets the diagonal of each inverse, and `covariance` their sum,
    weighted by the first entry that `variances` held. Pivots are floored, so no pattern of gaps
    can make this fail.
    """
    n_lines, rank = linear.shape
    solution = np.empty((n_lines, rank))
    cholesky = np.zeros((rank, rank))  # its diagonal holds reciprocals, which saves divisions
    inverse = np.zeros((rank, rank))  # row a is column a of the Cholesky factor's inverse
    for i in range(n_lines):
        # Each row of the factor, and with it a step of forward substitution.
        packed = 0
        for a in range(rank):
            for b in range(a + 1):
                value = gram[i, packed]
                for t in range(b):
                    value -= cholesky[a, t] * cholesky[b, t]
                if b < a:
                    cholesky[a, b] = value * cholesky[b, b]
                else:
                    pivot = max(value, LEAST_PIVOT * gram[i, packed]) + prior[i, a]
                    cholesky[a, a] = 1 / np.sqrt(pivot)
                packed += 1
            value = linear[i, a]
            for t in range(a):
                value -= cholesky[a, t] * solution[i, t]
            solution[i, a] = value * cholesky[a, a]

        # Back substitution.
        for a in range(rank - 1, -1, -1):
            solution[i, a] *= cholesky[a, a]
            for t in range(a):
                solution[i, t] -= cholesky[a, t] * solution[i, a]
        if variances.shape[0] == 0:
            continue

        # The covariance is the product of the factor's inverse with itself.
        weight = variances[i, 0]
        for a in range(rank):
            for b in range(a, rank):
                value = 1.0 if a == b else 0.0  # an entry of the identity
                for t in range(a, b):
                    value -= cholesky[b, t] * inverse[a, t]
                inverse[a, b] = value * cholesky[b, b]
            for b in range(a + 1):
                value = 0.0
                for t in range(a, rank):
                    value += inverse[a, t] * inverse[b, t]
                covariance[a, b] += weight * value
                covariance[b, a] = covariance[a, b]
            variances[i, a] = value  # the loop ended on the diagonal
    return solution
