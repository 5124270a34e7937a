"""The rule: the smallest size that no slightly larger one clearly beats on held-out cells."""

from itertools import product
from typing import NamedTuple

import numpy as np

from biarch.analysis.held_out import HeldOut
from biarch.progress import progress
from biarch.specification.checks import MOST_ARCHETYPES

FIRST_OFFERED = 6  # archetypes on a side whose number is left to the data,
MOST_GROWN = 12  # and the most, as its range grows while the choice lies at the edge
LOOK_AHEAD = 2  # a size can beat one that is two smaller, although the one between does not
# A gain is clear if it is this share of the error that is left,
RELATIVE_GAIN = 0.12
# kept between these shares of the whole variation,
LEAST_GAIN = 0.001
SURE_GAIN = 0.03
# and if it is this many times its uncertainty over the folds.
STANDARD_ERRORS = 0.5

Pair = tuple[int, int]  # k and c, which is 0 for plain archetypes


class Offer:
    """The numbers of archetypes on offer for one side."""

    def __init__(self, asked: tuple[int, ...] | None, available: int, n_anchors: int) -> None:
        self.grows = asked is None
        self.most = min(available, MOST_ARCHETYPES)
        last_offered = max(FIRST_OFFERED, n_anchors + LOOK_AHEAD)
        counts = asked or tuple(range(1, last_offered + 1))
        self.is_fixed = len(counts) == 1
        self.step = 1 if self.is_fixed else counts[-1] - counts[-2]
        # If the anchors or the panel allow none, the nearest stays so that it is refused by name.
        enough = [count for count in counts if count >= n_anchors] or [counts[-1]]
        self.counts = [count for count in enough if count <= available] or [enough[0]]

    def ahead(self, count: int) -> list[int]:
        """This count and the next few, on offer or not, so that a range's end changes nothing."""
        if self.is_fixed:
            return [count]
        beyond = range(self.counts[-1] + self.step, self.most + 1, self.step)[:LOOK_AHEAD]
        larger = [each for each in [*self.counts, *beyond] if each >= count]
        return larger[: LOOK_AHEAD + 1]

    def grow_beyond(self, count: int) -> bool:
        """Offer one more, if `count` is at the edge of a range that may grow."""
        last = self.counts[-1]
        if not self.grows or count < last or last >= min(self.most, MOST_GROWN):
            return False
        self.counts.append(last + 1)
        return True


class Ranking(NamedTuple):
    best: Pair
    runners_up: list[Pair]
    better: Pair | None = None  # a size beyond the offer that clearly beats the best
    least_k: int = 1  # that was considered


def rank(held_out: HeldOut, ks: Offer, cs: Offer, least_k: int = 1) -> Ranking:
    with progress("Choosing the size"):
        while True:
            ranking = _among_offered(held_out, ks, cs, least_k)
            k, c = ranking.better or ranking.best
            grown = [ks.grow_beyond(k), cs.grow_beyond(c)]
            if not any(grown):
                return ranking


def _among_offered(held_out: HeldOut, ks: Offer, cs: Offer, least_k: int) -> Ranking:
    def error(pair: Pair) -> float:
        return held_out.errors(*pair).sum()

    def beating(pair: Pair, among: list[Pair] | None = None) -> Pair | None:
        """The smallest of the next few sizes that clearly predicts better."""
        _, *next_few = sorted(product(ks.ahead(pair[0]), cs.ahead(pair[1])), key=sum)
        for larger in next_few:
            if (among is None or larger in among) and _clearly_beats(held_out, larger, pair):
                return larger
        return None

    pairs = sorted(product(ks.counts, cs.counts), key=lambda pair: (sum(pair), error(pair)))
    pairs = [pair for pair in pairs if pair[0] >= least_k]
    pairs = [pair for pair in pairs if not _is_lopsided(pair, pairs)] or pairs
    best = next((pair for pair in pairs if not beating(pair)), None)
    better = None
    if best is None:  # every size on offer is too small
        best = next(pair for pair in pairs if not beating(pair, among=pairs))
        better = beating(best)

    def nearest_then_best(pair: Pair) -> tuple[int, float, Pair]:
        return np.abs(np.subtract(pair, best)).max(), error(pair), pair

    return Ranking(best, sorted(set(pairs) - {best}, key=nearest_then_best), better, least_k)


def _is_lopsided(pair: Pair, offered: list[Pair]) -> bool:
    """With one archetype on one side only, many mixtures fit alike, so their names mean nothing."""
    k, c = pair
    return (k == 1) != (c == 1) and (max(k, 2), max(c, 2)) in offered


def _clearly_beats(held_out: HeldOut, larger: Pair, smaller: Pair) -> bool:
    errors = held_out.errors(*smaller)
    gains = errors - held_out.errors(*larger)
    worthwhile = np.clip(
        RELATIVE_GAIN * errors.sum(), LEAST_GAIN * held_out.total, SURE_GAIN * held_out.total
    )
    uncertainty = gains.std() * np.sqrt(len(gains) + 1)
    return bool(gains.sum() > max(worthwhile, STANDARD_ERRORS * uncertainty))
