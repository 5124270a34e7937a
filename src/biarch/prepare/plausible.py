"""Which values can be data. All can, but for missing-value codes and lone, absurdly far values.

The rule is learnt from a set of values, and then looks at nothing but a cell's own value.
Distances are in *spans*: the range of the real values, times its ratio to their 5 to 95% range. So
the longer their own tail, the further out a value may lie.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

TAIL = 0.05  # of the distinct values, at each end
LEAST_DISTINCT = 10  # values: fewer, as of a switch or of rare counts, do not show what is absurd

# In spans beyond the real values. docs/performance.md lists what these take from public data.
FAR_CODE = 2
ABSURD = 100
FILL_VALUE = 1000  # such as 1e20, which is a code however many cells hold it

LONG_CODE = 3  # digits. A shorter one, such as 99, is often real, so it needs more evidence.
COMMONEST_SHORT = -99  # which counts as a long one
# A code that many cells hold makes a heap, which stands above the distinct values nearest to it.
LEAST_HEAP = 5
HEAP_FACTOR = 3
NEAREST = 10
# Prices and top codes heap at 999 too, but among the real values or just beyond them.
APART = 0.25  # of the range of the real values


def _conventional_codes() -> dict[float, int]:
    """With the number of digits of each: runs of nines, their variants, and integers' limits."""
    texts = ["9" * digits for digits in range(2, 13)]
    texts += [f"{'9' * whole}.{'9' * decimals}" for whole in range(2, 8) for decimals in (1, 2, 3)]
    for digits in range(2, 9):
        texts += ["7" * digits, "8" * digits, "9" * (digits - 1) + "8", "9" * (digits - 1) + "7"]
    texts += [str(2**bits - less) for bits in (15, 16, 31) for less in (0, 1)]
    codes = {-9.0: 1}
    for text in texts:
        for code in (float(text), -float(text)):
            codes[code] = len(text.replace(".", ""))
            in_single_precision = float(np.float32(code))
            if not in_single_precision.is_integer():  # 99999.999 must not become a round number
                codes[in_single_precision] = codes[code]
    return codes


DIGITS_OF_CODE = _conventional_codes()
CODES = np.array(list(DIGITS_OF_CODE))
IS_DISTINCTIVE = (np.array(list(DIGITS_OF_CODE.values())) >= LONG_CODE) | (CODES == COMMONEST_SHORT)


@dataclass(frozen=True)
class Plausible:
    """The real values lie from `low` to `high`. A `span` of 0 means that nothing is known."""

    low: float = 0.0
    high: float = 0.0
    span: float = 0.0
    has_tails: bool = False  # the values are many enough to show what is absurd
    heaps: tuple[float, ...] = ()  # codes that are known by how many cells hold them

    @classmethod
    def of(cls, cells: np.ndarray, most_lone: int) -> "Plausible":
        """Up to `most_lone` cells may be absurd. More are a group, which may well be real."""
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        may_be_code = np.isin(values, CODES)
        others = values[~may_be_code]
        other_counts = counts[~may_be_code]
        if len(others) < 2:
            return cls()
        found = _without_absurd(others, other_counts, most_lone)
        heaps = [
            float(code)
            for code in values[may_be_code & (counts >= LEAST_HEAP)]
            if found._is_heaped_code(code, counts[values == code].item(), others, other_counts)
        ]
        return replace(found, heaps=(*found.heaps, *heaps))

    @classmethod
    def about(cls, real: np.ndarray) -> "Plausible":
        """Of ascending, distinct values that are all real."""
        low = float(real[0])
        high = float(real[-1])
        if len(real) < LEAST_DISTINCT:
            return cls(low, high, high - low)
        trimmed = int(np.ceil(TAIL * len(real)))
        tail_ratio = (high - low) / float(real[-1 - trimmed] - real[trimmed])
        return cls(low, high, (high - low) * tail_ratio, has_tails=True)

    def beyond(self, values: np.ndarray | float) -> np.ndarray:
        """How far each value lies outside the real ones. It is negative among them."""
        return np.maximum(self.low - values, values - self.high)

    def _is_heaped_code(
        self, code: float, count: int, others: np.ndarray, counts: np.ndarray
    ) -> bool:
        if self.beyond(code) > FAR_CODE * self.span:
            return True
        nearest = np.argsort(np.abs(others - code))[:NEAREST]
        if count <= HEAP_FACTOR * counts[nearest].max():
            return False
        is_long = DIGITS_OF_CODE[code] >= LONG_CODE
        is_apart = self.beyond(code) > APART * (self.high - self.low)
        if code < 0:
            return bool(is_long or is_apart)
        return bool(is_long and is_apart)

    @cached_property
    def codes(self) -> np.ndarray:
        """All that would be taken for codes, even in a single cell."""
        if not self.span:
            return np.array(self.heaps)
        is_far = self.beyond(CODES) > FAR_CODE * self.span
        has_wrong_sign = (CODES < 0) & (self.low >= 0)
        return np.append(self.heaps, CODES[(is_far | has_wrong_sign) & IS_DISTINCTIVE])

    @property
    def fences(self) -> tuple[float, float]:
        """Between these, only the `inner_codes` cannot be data."""
        margin = APART * (self.high - self.low) if self.span else np.inf
        return self.low - margin, self.high + margin

    @property
    def inner_codes(self) -> np.ndarray:
        low, high = self.fences
        return self.codes[(self.codes >= low) & (self.codes <= high)]

    def doubts(self, values: np.ndarray) -> np.ndarray:
        low, high = self.fences
        return (values < low) | (values > high) | np.isin(values, self.inner_codes)

    def is_absurd(self, values: np.ndarray) -> np.ndarray:
        return (self.beyond(values) > ABSURD * self.span) & self.has_tails


def _without_absurd(values: np.ndarray, counts: np.ndarray, most_lone: int) -> Plausible:
    """About the fewest of these distinct values, beside which all the rest cannot be data."""
    order = np.argsort(np.abs(values - values[len(values) // 2]), kind="stable")
    most_far = most_lone + 1  # beside them, there may be a fill value
    for n_real in range(max(len(values) - most_far, LEAST_DISTINCT), len(values)):
        far = order[n_real:]
        found = Plausible.about(np.delete(values, far))
        is_fill = (counts[far] > 1) & (found.beyond(values[far]) > FILL_VALUE * found.span)
        if found.is_absurd(values[far]).all() and counts[far][~is_fill].sum() <= most_lone:
            return replace(found, heaps=tuple(values[far][is_fill].tolist()))
    return Plausible.about(values)
