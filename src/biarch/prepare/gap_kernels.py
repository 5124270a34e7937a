"""The compiled loops of completion. They are compiled only when a panel first needs them.

Values are on the completer's own scale: linear within 1 of the median, and logarithmic beyond.
"""

import numpy as np
from numba import float64

from biarch.parallel.compiling import Matrix, Vector, entry, inner

Array = np.ndarray


@entry(Matrix, float64, float64, Vector)
def rescale(chunk: Array, level: float, width: float, centre: Array) -> tuple[Array, Array]:
    """The values on that scale, less `centre`, with zeros in the gaps; and 1 or 0 for whether each is observed."""
    values, observed = np.empty(chunk.shape), np.empty(chunk.shape)
    for i in range(chunk.shape[0]):
        tails = 0
        for t in range(chunk.shape[1]):
            value = (chunk[i, t] - level) * (1 / width)
            observed[i, t] = value == value
            values[i, t] = value - centre[t] if value == value else 0.0
            tails += abs(value) > 1
        for t in range(chunk.shape[1] if tails else 0):
            value = (chunk[i, t] - level) * (1 / width)
            if abs(value) > 1:
                values[i, t] = np.copysign(1 + np.log(abs(value)), value) - centre[t]
    return values, observed


@inner
def gap_columns(observed: Array, i: int, columns: Array) -> int:
    """List the gaps of row i, without a branch for the processor to guess wrongly. Return their number."""
    count = 0
    for t in range(observed.shape[1]):
        columns[count] = t
        count += observed[i, t] == 0
    columns[count] = -1
    return count


@entry(Matrix, Matrix, Vector)
def interpolate(values: Array, observed: Array, steps: Array) -> Array:
    """Draw straight lines through the gaps, in place, and return a random walk's variance about them.

    The variance is multiplied by the gap's length, as its cells share their errors.
    """
    n, m = values.shape
    variance, columns = np.zeros((n, m)), np.zeros(m + 1, np.int64)
    for i in range(n):
        count, squares, pairs, start = gap_columns(observed, i, columns), 1e-12, 0.0, 0
        for t in range(1, m if count else 0):
            both = observed[i, t] * observed[i, t - 1]
            squares += both * (values[i, t] - values[i, t - 1]) ** 2 / (steps[t] - steps[t - 1])
            pairs += both
        for end in range(count):
            if columns[end + 1] == columns[end] + 1:
                continue
            before, after, start = columns[start] - 1, columns[end] + 1, end + 1
            # The pace beside the gap counts for most, since a curve can be calm for years and then wild.
            near, weight = squares / (pairs + 1e-100) / 2, 0.5
            for t in (before - 1, before, after + 1, after + 2):
                if 0 < t < m and observed[i, t] * observed[i, t - 1] > 0:
                    near, weight = (
                        near + (values[i, t] - values[i, t - 1]) ** 2 / (steps[t] - steps[t - 1]),
                        weight + 1,
                    )
            for t in range(before + 1, after):
                left = 1 / (steps[t] - steps[before]) if before >= 0 else 0.0
                right = 1 / (steps[after] - steps[t]) if after < m else 0.0
                spread = 1 / (left + right + 1e-100)
                values[i, t] = (
                    left * values[i, max(before, 0)] + right * values[i, min(after, m - 1)]
                ) * spread
                variance[i, t] = near / weight * (after - before - 1) * spread
    return variance


@entry(
    Matrix,
    Matrix,
    Matrix,
    Matrix,
    Vector,
    Vector,
    Vector,
    float64,
    float64,
    float64,
    Vector,
    Vector,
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
    """Fill the gaps of `chunk` with `guess`, plus what an AR(1) process makes of the residuals on either side.

    `values` and `guess` are less `centre`. The more a curve is `alone` of its kind, the more a short gap becomes
    a straight line. A fill stays within `low` and `high`, or the values beside its gap.
    """
    n, m = chunk.shape
    columns, rate = np.zeros(m + 1, np.int64), np.log(persistence + 1e-300)
    for i in range(n):
        start = 0
        for end in range(gap_columns(observed, i, columns)):
            if columns[end + 1] == columns[end] + 1:
                continue
            before, after, start = columns[start] - 1, columns[end] + 1, end + 1
            first, last = (
                before if before >= 0 else min(after, m - 1),
                after if after < m else max(before, 0),
            )
            one, other = chunk[i, first], chunk[i, last]
            for t in range(before + 1, after):
                value = centre[t] + guess[i, t]
                if persistence > 0:
                    left = np.exp(rate * (steps[t] - steps[before])) if before >= 0 else 0.0
                    right = np.exp(rate * (steps[after] - steps[t])) if after < m else 0.0
                    pulls = left * (1 - right**2) * (values[i, first] - guess[i, first])
                    pulls += right * (1 - left**2) * (values[i, last] - guess[i, last])
                    value += pulls / (1 - (left * right) ** 2)
                if alone[i] > 0.01 and first < t < last:
                    start_value, end_value = (
                        centre[first] + values[i, first],
                        centre[last] + values[i, last],
                    )
                    line = start_value + (end_value - start_value) * (steps[t] - steps[first]) / (
                        steps[last] - steps[first]
                    )
                    value += alone[i] / np.sqrt(last - first - 1) * (line - value)
                if abs(value) > 1:
                    value = np.copysign(np.exp(min(abs(value) - 1, 500.0)), value)
                chunk[i, t] = min(
                    max(level + width * value, min(low[t], one, other)), max(high[t], one, other)
                )


@entry(Matrix, Matrix, Matrix, Matrix, Matrix)
def posterior(
    gram: Array, linear: Array, prior: Array, variances: Array, covariance: Array
) -> Array:
    """For each line, solve (G + diag(prior)) x = linear, where G's lower triangle is packed in `gram`.

    If `variances` has rows, it gets the diagonal of each inverse, and `covariance` their sum, weighted by the
    first entry that `variances` held. Pivots are floored, so no pattern of gaps can make this fail.
    """
    n, size = linear.shape
    out, factor, inverse = np.empty((n, size)), np.zeros((size, size)), np.zeros((size, size))
    for i in range(n):
        place = 0
        for a in range(size):
            for b in range(a + 1):
                value = gram[i, place]
                for t in range(b):
                    value -= factor[a, t] * factor[b, t]
                if b < a:
                    factor[a, b] = value * factor[b, b]
                else:
                    factor[a, a] = 1 / np.sqrt(max(value, 1e-13 * gram[i, place]) + prior[i, a])
                place += 1
            value = linear[i, a]
            for t in range(a):
                value -= factor[a, t] * out[i, t]
            out[i, a] = value * factor[a, a]
        for a in range(size - 1, -1, -1):
            out[i, a] *= factor[a, a]
            for t in range(a):
                out[i, t] -= factor[a, t] * out[i, a]
        if variances.shape[0] == 0:
            continue
        weight = variances[i, 0]
        for a in range(size):  # row a is column a of the factor's inverse
            for b in range(a, size):
                value = 1.0 * (a == b)
                for t in range(a, b):
                    value -= factor[b, t] * inverse[a, t]
                inverse[a, b] = value * factor[b, b]
            for b in range(a + 1):
                value = 0.0
                for t in range(a, size):
                    value += inverse[a, t] * inverse[b, t]
                covariance[a, b] += weight * value
                covariance[b, a] = covariance[a, b]
            variances[i, a] = value
    return out
