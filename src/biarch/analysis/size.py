"""Choosing the numbers of archetypes: the smallest size that no slightly larger one clearly beats on held-out cells."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.folds import make_folds
from biarch.analysis.held_out import HeldOut
from biarch.analysis.surface import Surface
from biarch.display import Displayed
from biarch.errors import InputError
from biarch.model.filled import off_filled_cells
from biarch.model.fit import generator
from biarch.model.label import label
from biarch.model.result import Result
from biarch.parallel.threads import using_threads
from biarch.prepare.prepared import MOST_ARCHETYPES, Prepared, prepare
from biarch.prepare.steps import Recipe
from biarch.progress import progress

SIZES = range(1, 7)  # this very object stands for "as many as it takes"
MOST_GROWN = 12
LOOK_AHEAD = 2
# A gain is clear if it is this share of the error that is left, kept between these shares of the variation,
RELATIVE_GAIN, LEAST_GAIN, SURE_GAIN = 0.12, 0.001, 0.03
STANDARD_ERRORS = 0.5  # and this many times its uncertainty over the folds
MOST_CELLS = 900

Counts = tuple[int, int | None]
Pair = tuple[int, int]  # with c = 0 for plain archetypes


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Displayed):
    """The chosen size and its fit, with the evidence for every size: k in rows, and c in columns.

    Attributes
    ----------
    rss, held_out : DataFrame
        The RSS, and the share explained in cells that the fit never saw.
    best, elbow, runners_up : (k, c)
        The choice, where the RSS flattens, and the next best.
    reason : str
        Why, in words.
    result : Result
        The fit at `best`.
    """

    rss: pd.DataFrame
    held_out: pd.DataFrame  # the share explained in cells that the fit never saw
    best: Counts
    elbow: Counts  # where the RSS flattens
    runners_up: tuple[Counts, ...]
    reason: str
    result: Result  # the fit at `best`

    @property
    def explained(self) -> pd.DataFrame:
        return 1 - self.rss / (self.result.tss or 1)

    def _display(self) -> tuple[Any, ...]:
        return [self.reason], self.held_out.rename_axis(index="held out, by k")


def select(
    panel: Any,
    k: int | Iterable[int] = SIZES,
    c: int | Iterable[int] | None = SIZES,
    *,
    sample_weight: Any = None,
    archetypoids: str | None = None,
    transforms: Any = None,
    smoothing: Any = None,
    grid: Any = None,
    indicator_weights: Mapping[str, float] | None = None,
    robust: bool = False,
    exclude: Any = None,
    effort: float = 1,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Choice:
    """Choose the smallest (k, c) that predicts held-out cells about as well as larger ones.

    The default ranges grow while the choice lies at their edge. Sizes beyond the panel's own are skipped.

    Parameters
    ----------
    panel : table, array, or dict of them
        Curves in rows and times in columns, with NaN in the gaps. A dict holds several indicators.
    k : int or range
        The numbers of curve archetypes to try.
    c : int, range or None
        The numbers of time archetypes to try. None is plain archetype analysis.
    sample_weight : array, Series or dict, optional
        A weight for each curve, by position or by label.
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
    effort : float
        From 0.1 to 100. It multiplies the starts, the trials and the samples of the search, and tightens the
        tolerance of a streamed fit.
    random_state : int, Generator or None
        The seed. None takes a fresh one.
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.

    Returns
    -------
    Choice

    Examples
    --------
    >>> choice = biarch.select(biarch.datasets.employment(), k=range(2, 5), c=range(2, 5))
    """
    with using_threads(n_jobs):
        recipe = Recipe(grid, sample_weight, transforms, smoothing, exclude, robust)
        prepared = prepare(
            panel, replace(recipe, indicator_weights=indicator_weights, two_sided=c is not None)
        )
        return choose(prepared, k, c, archetypoids, random_state, effort)


def choose(
    prepared: Prepared, k: Any, c: Any, archetypoids: str | None, random_state: Any, effort: float
) -> Choice:
    rng, usable = generator(random_state), prepared.data.usable
    sides = _Sizes(k, usable[0]), _Sizes(0 if c is None else c, usable[1])
    if len(sides[0].offered) * len(sides[1].offered) > MOST_CELLS:
        counts = " x ".join(str(len(side.offered)) for side in sides)
        raise InputError(
            f"{counts} sizes are beyond the limit of {MOST_CELLS}. Try a coarser range."
        )

    def shapes() -> Any:
        return [
            [
                prepared.shape(k, None if c is None else each, archetypoids)
                for each in sides[1].offered
            ]
            for k in sides[0].offered
        ]

    judge = HeldOut(make_folds(prepared), shapes()[0][0])
    ranked, better = _ranked(judge, sides) if judge.total > 0 else ([], None)
    (ks, cs), surface = (side.offered for side in sides), Surface(prepared, shapes(), rng, effort)
    pairs = list(product(ks, cs))
    shares = np.reshape(
        [judge.share(judge.errors(*pair)) if ranked else np.nan for pair in pairs],
        surface.rss.shape,
    )
    i, j = surface.elbow()
    elbow = ks[i], cs[j]
    best, *others = ranked or [elbow]

    i, j = cell = ks.index(best[0]), cs.index(best[1])
    minimum = surface.solver.minimise(surface.shapes[i][j], rng, known=[surface.found[cell].seed])
    found = off_filled_cells(prepared, surface.shapes[i][j], surface.solver, minimum.found)
    result = label(prepared, surface.shapes[i][j], found, random_state, None)
    surface.rss[cell] = result.rss
    rss = surface.falling()
    rss[cell] = result.rss
    axes = pd.Index(ks, name="k"), pd.Index(["AA"] if c is None else cs, name="c")
    reason = _reason(result, shares[cell], better, elbow, sides)
    best_size, elbow_size, *runners_up = ((k, c or None) for k, c in (best, elbow, *others[:3]))
    return Choice(
        pd.DataFrame(rss, *axes),
        pd.DataFrame(shares, *axes),
        best_size,
        elbow_size,
        tuple(runners_up),
        reason,
        result,
    )


class _Sizes:
    """The sizes on offer for one side."""

    def __init__(self, given: Any, most: int) -> None:
        self.grows, self.most = given is SIZES, min(most, MOST_ARCHETYPES)
        if isinstance(given, range):  # which may be too long to list
            given = (given if given.step > 0 else given[::-1])[: most + 1]
        sizes = sorted(set(given)) if isinstance(given, Iterable) else [given]
        if not sizes:
            raise InputError("There are no sizes to choose from.")
        self.fixed, self.offered = (
            len(sizes) == 1,
            [size for size in sizes if size <= most] or sizes[:1],
        )
        self.step = 1 if self.fixed else sizes[-1] - sizes[-2]

    def ahead(self, size: int) -> list[int]:
        """This size and the next few, on offer or not, so that the reach of a range changes nothing."""
        beyond = range(self.offered[-1] + self.step, self.most + 1, self.step)[:LOOK_AHEAD]
        return (
            [size]
            if self.fixed
            else [each for each in [*self.offered, *beyond] if each >= size][: LOOK_AHEAD + 1]
        )

    def grow_beyond(self, size: int) -> bool:
        """Offer one more, if `size` is at the edge of a range that may grow."""
        if (
            grows := self.grows
            and self.offered[-1] <= size
            and self.offered[-1] < min(self.most, MOST_GROWN)
        ):
            self.offered.append(self.offered[-1] + 1)
        return grows


def _ranked(judge: HeldOut, sides: tuple[_Sizes, _Sizes]) -> tuple[list[Pair], Pair | None]:
    """The sizes on offer, the choice first, and a size beyond the offer that clearly beats it, if there is one."""
    with progress("Choosing the size"):
        while True:
            pairs = sorted(
                product(sides[0].offered, sides[1].offered),
                key=lambda pair: (sum(pair), judge.errors(*pair).sum()),
            )
            # With one archetype on one side only, many mixtures give the same fit, and so their names mean nothing.
            pairs = [
                (k, c)
                for k, c in pairs
                if (k == 1) == (c == 1) or (max(k, 2), max(c, 2)) not in pairs
            ] or pairs
            best = next((pair for pair in pairs if not _beaten_by(judge, pair, sides)), None)
            better = None
            if best is None:  # every size on offer is too small
                best = next(
                    pair for pair in pairs if not _beaten_by(judge, pair, sides, among=pairs)
                )
                better = _beaten_by(judge, best, sides)
            if not sum(
                side.grow_beyond(size) for side, size in zip(sides, better or best, strict=True)
            ):
                break
    # The runners-up are the sizes next to the choice that predict best.
    others = sorted(
        set(pairs) - {best},
        key=lambda pair: (np.abs(np.subtract(pair, best)).max(), judge.errors(*pair).sum(), pair),
    )
    return [best, *others], better


def _beaten_by(
    judge: HeldOut, pair: Pair, sides: tuple[_Sizes, _Sizes], among: list[Pair] | None = None
) -> Pair | None:
    errors = judge.errors(*pair)
    clear = np.clip(RELATIVE_GAIN * errors.sum(), LEAST_GAIN * judge.total, SURE_GAIN * judge.total)
    for larger in sorted(product(sides[0].ahead(pair[0]), sides[1].ahead(pair[1])), key=sum)[1:]:
        if among is None or larger in among:
            gains = errors - judge.errors(*larger)
            if gains.sum() > max(clear, STANDARD_ERRORS * gains.std() * np.sqrt(len(gains) + 1)):
                return larger
    return None


def _reason(
    result: Result, held_out: float, better: Pair | None, elbow: Pair, sides: tuple[_Sizes, _Sizes]
) -> str:
    best = result.k, result.c or 0
    if np.isnan(held_out):
        return (
            f"Chose {_name(best)}, which explains {result.explained:.1%}, at the elbow of the RSS. "
            "The panel has too little in it to hold any out."
        )
    reach = sides[0].ahead(best[0])[-1], sides[1].ahead(best[1])[-1]
    reason = f"Chose {_name(best)}, which explains {result.explained:.1%}, and {held_out:z.1%} of held-out cells. "
    if better:
        reason += (
            f"No size on offer is large enough: {_name(better)} predicts those clearly better."
        )
    elif reach == best:
        reason += "Every smaller size is clearly beaten on those, and the panel allows none larger."
    else:
        reason += f"It is the smallest size that is not clearly beaten on those by the next few, here up to {_name(reach)}."
    return reason + (
        " The RSS has its elbow there too."
        if elbow == best
        else f" The RSS has its elbow at {_name(elbow)}."
    )


def _name(pair: Pair) -> str:
    return f"k = {pair[0]}" + (f", c = {pair[1]}" if pair[1] else "")
