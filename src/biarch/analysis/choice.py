"""Choosing the numbers of archetypes, and giving the reason."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from biarch.analysis.folds import make_folds
from biarch.analysis.held_out import HeldOut
from biarch.analysis.ranking import Offer, Pair, Ranking, rank
from biarch.analysis.surface import Surface
from biarch.analysis.validation import SIGNIFICANCE, p_chance
from biarch.errors import InputError
from biarch.findings.section import Section, Table
from biarch.findings.summary import Block, Displayed
from biarch.findings.wording import size_text
from biarch.model.result import Result
from biarch.panel.indicators import PanelLike
from biarch.parallel.matrices import SparseMatrix
from biarch.parallel.threads import using_threads
from biarch.prepare.course import prepare
from biarch.prepare.prepared import Prepared
from biarch.specification.settings import Counts, FitOptions, Specification
from biarch.specification.signatures import takes_options

MOST_SIZES = 900  # thirty on each side
RUNNERS_UP = 3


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
    held_out: pd.DataFrame
    best: tuple[int, int | None]
    elbow: tuple[int, int | None]
    runners_up: tuple[tuple[int, int | None], ...]
    reason: str
    result: Result

    @property
    def explained(self) -> pd.DataFrame:
        return 1 - self.rss / (self.result.tss or 1)

    def _blocks(self) -> list[Block]:
        return ChoiceSection(self, self.result).details()


@takes_options
def select(
    panel: PanelLike,
    k: Counts = "auto",
    c: Counts = "auto",
    *,
    faithfulness: float = 0,
    n_jobs: int | None = None,
    **options: Unpack[FitOptions],
) -> Choice:
    """Choose the smallest (k, c) that predicts held-out cells about as well as larger ones.

    A range that is given does not grow. Sizes beyond the panel's own are skipped.

    Parameters
    ----------
    panel : table, array, or dict of them
        Curves in rows and times in columns, with NaN in the gaps. A dict holds several indicators.
    {k}
    c : int, range, "auto" or None
        Likewise for the time archetypes. 0, or None, is plain archetype analysis.
    {faithfulness}
    n_jobs : int, optional
        The number of threads. The default is all cores, and it never changes the answer.
    {options}

    Returns
    -------
    Choice

    Examples
    --------
    >>> choice = biarch.select(biarch.datasets.employment(), k=range(2, 5), c=range(2, 5))
    """
    settings = Specification(as_is=True).with_options(
        k=k, c=0 if c is None else c, faithfulness=faithfulness or 0, **options
    )
    with using_threads(n_jobs):
        return choose(prepare(panel, settings))


def choose(prepared: Prepared) -> Choice:
    n_curves, n_times = prepared.data.usable
    ks = Offer(prepared.settings.k, n_curves, n_anchors=len(prepared.anchors.rows))
    cs = Offer(prepared.settings.c, n_times, n_anchors=len(prepared.anchors.columns))
    if len(ks.counts) * len(cs.counts) > MOST_SIZES:
        raise InputError(
            f"{len(ks.counts)} x {len(cs.counts)} sizes are beyond the limit of {MOST_SIZES}. "
            "Try a coarser range."
        )
    # A sample of a sparse matrix has too few entries in a row to predict the others by.
    folds = [] if isinstance(prepared.data.values, SparseMatrix) else make_folds(prepared)
    held_out = HeldOut(folds, like=prepared.size(ks.counts[-1], cs.counts[-1]))
    ranking = _ranked(prepared, held_out, ks, cs) if held_out.total > 0 else None
    surface = Surface(prepared, ks.counts, cs.counts)
    i, j = surface.elbow()
    elbow = ks.counts[i], cs.counts[j]
    ranking = ranking or Ranking(elbow, runners_up=[])

    k, c = ranking.best
    place = ks.counts.index(k), cs.counts.index(c)
    result = surface.best_fit(place)
    # The chosen fit bounds the larger sizes, and keeps its own RSS whatever a smaller one has.
    surface.rss[place] = result.rss
    rss = surface.falling()
    rss[place] = result.rss

    rows = pd.Index(ks.counts, name="k")
    columns = pd.Index([count or "AA" for count in cs.counts], name="c")
    shares = [[held_out.share(each_k, each_c) for each_c in cs.counts] for each_k in ks.counts]
    reach = ks.ahead(k)[-1], cs.ahead(c)[-1]
    return Choice(
        rss=pd.DataFrame(rss, rows, columns),
        held_out=pd.DataFrame(shares, rows, columns),
        best=_public(ranking.best),
        elbow=_public(elbow),
        runners_up=tuple(map(_public, ranking.runners_up[:RUNNERS_UP])),
        reason=_reason(result, held_out.share(k, c), ranking, reach, elbow),
        result=result,
    )


def _ranked(prepared: Prepared, held_out: HeldOut, ks: Offer, cs: Offer) -> Ranking:
    """A hidden column must be a mixture of the others, which among few can hide real structure."""
    ranking = rank(held_out, ks, cs)
    finds_nothing = ranking.best[0] == 1 < ks.counts[-1]
    if finds_nothing and prepared.panel.positions is None and p_chance(prepared) <= SIGNIFICANCE:
        return rank(held_out, ks, cs, least_k=2)
    return ranking


def _public(pair: Pair) -> tuple[int, int | None]:
    """As a result has them."""
    k, c = pair
    return k, c or None


def _reason(result: Result, held_out: float, ranking: Ranking, reach: Pair, elbow: Pair) -> str:
    chosen = f"Chose {size_text(*ranking.best)}, which explains {result.explained:.1%}"
    if np.isnan(held_out):
        cause = "The data are too few, or too sparse, to choose by held-out cells."
        return f"{chosen}, at the elbow of the RSS. {cause}"
    if ranking.least_k > 1:
        why = (
            "A single archetype predicts those about as well, or better, but the columns do go "
            "together, so the choice was among the larger sizes."
        )
    elif ranking.better:
        why = (
            f"No size on offer is large enough: {size_text(*ranking.better)} predicts those "
            "clearly better."
        )
    elif reach == ranking.best:
        why = "Every smaller size is clearly beaten on those, and the data allow none larger."
    else:
        why = (
            "It is the smallest size that is not clearly beaten on those by the next few, "
            f"here up to {size_text(*reach)}."
        )
    where = "there too" if elbow == ranking.best else f"at {size_text(*elbow)}"
    return f"{chosen}, and {held_out:z.1%} of held-out cells. {why} The RSS has its elbow {where}."


@dataclass
class ChoiceSection(Section):
    key = "choice"
    choice: Choice
    result: Result  # which a report may have at another size

    def details(self) -> list[str | Table]:
        choice = self.choice
        blocks: list[str | Table] = [choice.reason]
        if choice.best != (self.result.k, self.result.c):
            size = size_text(self.result.k, self.result.c).replace(",", " and")
            blocks.append(f"That is what the rule would choose. The fit in this report has {size}.")
        if choice.held_out.notna().any(axis=None):
            shown = choice.held_out.map("{:z.1%}".format).rename(columns=_heading)
            title = "The share explained in held-out cells"
            blocks.append(Table("selection_held_out", title, shown, numbers=list(shown.columns)))
        return blocks

    def files(self) -> dict[str, pd.DataFrame]:
        return {"selection": self.choice.rss, "selection_held_out": self.choice.held_out}

    def values(self) -> dict[str, Any]:
        choice = self.choice
        described = {
            "reason": choice.reason,
            "elbow": choice.elbow,
            "runners_up": choice.runners_up,
        }
        return {"choice": described}


def _heading(c: int | str) -> str:
    return "explained" if c == "AA" else f"c = {c}"
