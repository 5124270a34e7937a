"""Alpha by groups of curves, and whether the groups differ by more than chance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from biarch.analysis.memberships import as_dates, by_curve, groupings_of
from biarch.analysis.validation import SIGNIFICANCE
from biarch.errors import InputError, listing
from biarch.findings.section import Section, Table
from biarch.findings.summary import Block, Displayed
from biarch.model.result import Fit, Result, as_result
from biarch.panel.times import format_times
from biarch.specification.checks import OWN_DATES
from biarch.specification.settings import Grouping, Seed, Specification

PERMUTATIONS = 999
MOST_TESTED = 5_000  # curves, which give the test all the power that it needs
MOST_GROUPS = 60  # a column with more values is a name or a measurement
ROUNDING = 1e-9  # a permutation that ties with the data counts as being as large


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Displayed):
    """A grouping is one way to divide the curves, such as by region.

    Attributes
    ----------
    members : DataFrame
        Each curve's group in each grouping.
    alpha, sizes : DataFrame and Series
        The mean weights and the number of curves of each group.
    tests : DataFrame
        For each grouping, the share of alpha's variation that it `explained`, and `p`.
    """

    result: Result
    members: pd.DataFrame
    alpha: pd.DataFrame
    sizes: pd.Series
    tests: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def verdicts(self) -> list[str]:
        verdicts = []
        for name, share, p in self.tests.itertuples():
            comparison = "more than" if p <= SIGNIFICANCE else "no more than"
            verdicts.append(
                f"The groups by {name} account for {share:.0%} of the differences in the weights, "
                f"which is {comparison} chance would give (p = {p:.3f})."
            )
        return verdicts

    def _blocks(self) -> list[Block]:
        return [*self.notes, *GroupsSection(self).tables()]


def groups(result: Fit, table: Grouping = None, *, random_state: Seed = 0) -> Groups:
    """Summarise alpha by group, and test each grouping by permuting its labels.

    Parameters
    ----------
    result : Result, estimator, Choice or Analysis
        A fit.
    table : dict, Series or DataFrame, optional
        Each curve's group, with a column for each grouping. Dates are grouped by month and by
        weekday. Without a table, the curves' own labels must be dates.
    random_state : int, Generator or None
        The seed. None takes a fresh one.

    Returns
    -------
    Groups

    Examples
    --------
    >>> model = biarch.BiarchetypeAnalysis((3, 3)).fit(biarch.datasets.employment())
    >>> halves = {name: row // 9 for row, name in enumerate(model.result_.curves)}
    >>> by_half = biarch.groups(model, halves).alpha
    """
    result = as_result(result)
    asked = Specification().with_options(groups=table, random_state=random_state)
    rng = np.random.default_rng(asked.random_state)
    columns = by_curve(result.curves, OWN_DATES if asked.groups is None else asked.groups)
    dates = _first_dates([result.curves, *columns.values()])
    notes = []
    members = {}
    grouped = {}
    tests = {}
    for name, column in groupings_of(columns).items():
        rows = np.flatnonzero((column.codes >= 0) & (result.arrays.sample_weights > 0))
        n_groups = len(np.unique(column.codes[rows]))
        if not 1 < n_groups <= min(MOST_GROUPS, len(rows) - 1):
            notes.append(f"The column {name} was passed over: it has {n_groups:,} distinct values.")
            continue
        lacking = result.curves[column.codes < 0]
        if len(lacking):
            notes.append(f"No {name} is given for {listing(format_times(lacking))}.")
        members[name] = column
        grouped[name] = result.alpha.iloc[rows].groupby(column[rows], observed=True)
        if dates is not None:
            rows = rows[np.argsort(dates.to_numpy()[rows], kind="stable")]
        tests[name] = _tested(result.arrays.alpha[rows], column.codes[rows], dates is not None, rng)
    if not tests:
        raise InputError(
            f"No column divides the curves into 2 to {MOST_GROUPS} groups. {' '.join(notes)}"
        )
    levels = ["grouping", "group"]
    return Groups(
        result=result,
        members=pd.DataFrame(members, result.curves),
        alpha=pd.concat({name: each.mean() for name, each in grouped.items()}, names=levels),
        sizes=pd.concat({name: each.size() for name, each in grouped.items()}, names=levels),
        tests=pd.DataFrame(tests, ["explained", "p"]).T.rename_axis("grouping"),
        notes=tuple(notes),
    )


def _first_dates(columns: list[pd.Index]) -> pd.DatetimeIndex | None:
    return next((dates for dates in map(as_dates, columns) if dates is not None), None)


def _tested(
    alpha: np.ndarray, codes: np.ndarray, in_order_of_time: bool, rng: np.random.Generator
) -> tuple[float, float]:
    """The share of the variation that lies between the groups, and its p-value."""
    centred = alpha - alpha.mean(axis=0)
    explained = _between(centred, np.ones(len(codes)), codes) / (np.square(centred).sum() or 1)
    p = _p_value(centred, codes, np.arange(len(codes)), rng)
    # Neighbouring days resemble each other, so the groups must also stand out as whole runs.
    if in_order_of_time:
        run_starts = np.flatnonzero(np.diff(codes, prepend=-1))
        p = max(p, _p_value(centred, codes, run_starts, rng))
    return explained, p


def _p_value(
    centred: np.ndarray, codes: np.ndarray, starts: np.ndarray, rng: np.random.Generator
) -> float:
    """By permuting the labels of the runs of curves that begin at `starts`."""
    tested = np.arange(len(starts))
    if len(starts) > MOST_TESTED:
        tested = rng.choice(len(starts), MOST_TESTED, replace=False)
    sums = np.add.reduceat(centred, starts)[tested]
    counts = np.diff(starts, append=len(codes))[tested]
    labels = codes[starts][tested]
    seen = _between(sums, counts, labels)
    permuted = np.array(
        [_between(sums, counts, rng.permutation(labels)) for _ in range(PERMUTATIONS)]
    )
    return (1 + np.count_nonzero(permuted >= seen * (1 - ROUNDING))) / (1 + PERMUTATIONS)


def _between(sums: np.ndarray, counts: np.ndarray, labels: np.ndarray) -> float:
    """The sum of squares between the groups."""
    totals = np.array([np.bincount(labels, column) for column in sums.T])
    return float(np.sum(totals**2 / np.maximum(np.bincount(labels, counts), 1)))


@dataclass
class GroupsSection(Section):
    key = "groups"
    groups: Groups

    @property
    def _means(self) -> pd.DataFrame:
        return pd.concat([self.groups.alpha, self.groups.sizes.rename("curves")], axis=1)

    def tables(self) -> list[Table]:
        groups = self.groups
        titles = groups.result.curve_titles
        means = self._means.set_axis([*titles, f"{groups.result._nouns.curve}s"], axis=1)
        return [
            Table(
                "groups_alpha",
                f"The mean weights by {name}",
                means.loc[name],
                caption=verdict,
                weights=titles,
            )
            for name, verdict in zip(groups.tests.index, groups.verdicts, strict=True)
        ]

    def files(self) -> dict[str, pd.DataFrame]:
        return {"groups_alpha": self._means, "groups_tests": self.groups.tests}

    def values(self) -> dict[str, Any]:
        groups = self.groups
        means = groups.sizes.rename("curves").reset_index()
        means["alpha"] = groups.alpha.to_numpy().tolist()
        return {self.key: {"tests": groups.tests.reset_index(), "means": means}}
