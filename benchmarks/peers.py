"""biarch's default fit against each peer's expected time to get within 1% of the best known RSS."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

import biarch
from benchmarks.common import (
    Problem,
    duration,
    estimator,
    header,
    reference_problems,
    row,
    seconds,
    timed,
)

WITHIN = 1.01
SEEDS = 4
CAP = {"biAA": 140, "AA": 30}  # times our own time: what one setting may spend on one budget

# Takes standardised values, k, c, a budget of iterations and a seed.
# Returns alpha, beta, theta and gamma.
Runner = Callable[[np.ndarray, int, int, int, int], tuple]


class Outcome(NamedTuple):
    seconds: float
    reached: bool  # if not, `seconds` is how long a run was let go on
    setting: str


def run_archetypes(
    method: str, init: str, values: np.ndarray, k: int, c: int, budget: int, seed: int
) -> tuple:
    import archetypes

    options = {
        "method": method,
        "init": init,
        "tol": 1e-7,
        "max_iter": budget,
        "random_state": seed,
    }
    model = (archetypes.BiAA((k, c), **options) if c else archetypes.AA(k, **options)).fit(values)
    return (model.A_[0], model.B_[0], model.B_[1].T, model.A_[1].T) if c else (model.A_, model.B_)


def run_spams(
    fista: int, threads: int, values: np.ndarray, k: int, c: int, budget: int, seed: int
) -> tuple:
    import spams

    # Its own starts take no seed, so it is given rows drawn by furthest-first.
    columns = np.asfortranarray(values.T)
    rows, distance = [int(np.random.default_rng(seed).integers(len(values)))], np.inf
    norms = np.einsum("ij,ij->i", values, values)
    for _ in range(k):
        distance = np.minimum(distance, norms + norms[rows[-1]] - 2 * values @ values[rows[-1]])
        rows.append(int(distance.argmax()))
    start = np.asfortranarray(columns[:, rows[1:]]) if fista == 0 else None
    _, alpha, beta = spams.archetypalAnalysis(
        columns,
        p=k,
        Z0=start,
        returnAB=True,
        stepsFISTA=fista,
        stepsAS=budget,
        randominit=True,
        numThreads=threads,
    )
    return alpha.toarray().T, beta.toarray().T


def run_partipy(
    optim: str, init: str, values: np.ndarray, k: int, c: int, budget: int, seed: int
) -> tuple:
    import partipy

    model = partipy.AA(k, init=init, optim=optim, max_iter=budget, rel_tol=1e-7, seed=seed)
    model.fit(values.astype(np.float32))
    return model.A, model.B


# Its nnls method and its other starts were slower on the paper's panel at (2,2) and (3,3).
BIAA_PEERS = {
    "archetypes": [
        partial(run_archetypes, method, "furthest_sum") for method in ("pseudo_pgd", "pgd")
    ]
}
AA_PEERS = {
    "SPAMS": [partial(run_spams, 0, 2), partial(run_spams, 0, 1), partial(run_spams, 3, 2)],
    "ParTIpy": [
        partial(run_partipy, "projected_gradients", "furthest_sum"),
        partial(run_partipy, "projected_gradients", "plus_plus"),
        partial(run_partipy, "frank_wolfe", "furthest_sum"),
    ],
    "archetypes": [
        partial(run_archetypes, "nnls", "furthest_sum"),
        partial(run_archetypes, "pseudo_pgd", "furthest_sum"),
    ],
}


def rss_of(values: np.ndarray, factors: tuple) -> float:
    """The RSS of these factors, once they are put on their simplices."""
    axes = (1, 1, 0, 0)[: len(factors)]
    clipped = [np.maximum(np.asarray(factor, float), 0) for factor in factors]
    alpha, beta, *times = (
        factor / factor.sum(axis, keepdims=True) for factor, axis in zip(clipped, axes, strict=True)
    )
    profiles = beta @ values @ times[0] @ times[1] if times else beta @ values
    return float(((values - alpha @ profiles) ** 2).sum())


def expected_time(problem: Problem, runners: list[partial], cap: float, to_beat: float) -> Outcome:
    """The least time per success, counting restarts, over the settings and a ladder of budgets."""
    scaled = (problem.values - problem.values.mean()) / problem.values.std()
    best = Outcome(to_beat, False, "")

    def attempt(runner: partial, budget: int) -> float:
        """Try the seeds until the cap is spent, and return the longest run."""
        nonlocal best
        times, hits = [], 0
        while len(times) < SEEDS and sum(times) < cap and max(times, default=0) < best.seconds:
            elapsed, factors = timed(
                partial(runner, scaled, problem.k, problem.c, budget, len(times))
            )
            times.append(elapsed)
            hits += rss_of(problem.values, factors) <= WITHIN * problem.best_rss
        if hits and sum(times) / hits < best.seconds:
            best = Outcome(
                sum(times) / hits, True, f"{', '.join(map(str, runner.args))}, {budget} steps"
            )
        return max(times)

    for runner in runners:
        runner(
            scaled[:20], 2, 2 if problem.c else 0, 1, 0
        )  # so that imports and compiling are not timed
        for power in range(1, 13):
            before = best
            longest = attempt(runner, 2**power)
            if best is not before:
                attempt(runner, round(0.7 * 2**power))
            if 1.3 * longest > min(cap, best.seconds):
                break
    return best if best.reached else Outcome(min(cap / 1.3, to_beat), False, "")


def our_time(problem: Problem) -> tuple[float, int]:
    """The mean time of a default fit, and how many of ten seeds come within 1%."""
    estimator(problem.k, problem.c).fit(problem.values)
    runs = [
        timed(partial(estimator(problem.k, problem.c, random_state=seed).fit, problem.values))
        for seed in range(10)
    ]
    factors = [
        [
            getattr(model, name)
            for name in ("alpha_", "beta_", "theta_", "gamma_")[: 4 if problem.c else 2]
        ]
        for _, model in runs
    ]
    hits = sum(rss_of(problem.values, tuple(each)) <= WITHIN * problem.best_rss for each in factors)
    return float(np.mean([elapsed for elapsed, _ in runs])), hits


def large_problem() -> Problem:
    values = biarch.datasets.planted(20_000, 100, 6, 6, noise=0.1, seed=None).values
    return Problem(
        "planted",
        values,
        6,
        0,
        min(estimator(6, 0, random_state=seed).fit(values).rss_ for seed in range(100, 120)),
    )


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """SPAMS prints from C."""
    sys.stdout.flush()
    saved = os.dup(1)
    with open(os.devnull, "w") as nowhere, warnings.catch_warnings(action="ignore"):  # noqa: PTH123
        os.dup2(nowhere.fileno(), 1)
        try:
            yield
        finally:
            sys.stdout.flush()
            os.dup2(saved, 1)
            os.close(saved)


def compare(problem: Problem) -> float:
    """Print one line, and return the best peer's time."""
    ours, hits = our_time(problem)
    best, winner, cap = (
        Outcome(np.inf, False, ""),
        "",
        max(2.0, CAP["biAA" if problem.c else "AA"] * ours),
    )
    with quiet():
        for name, runners in (BIAA_PEERS if problem.c else AA_PEERS).items():
            outcome = expected_time(problem, runners, cap, best.seconds if best.reached else np.inf)
            if (not outcome.reached, outcome.seconds) < (not best.reached, best.seconds):
                best, winner = outcome, name
    bound, peer = ("", f"{winner} ({best.setting})") if best.reached else ("> ", "none got there")
    row(
        problem,
        duration(ours),
        f"{hits}/10",
        peer,
        bound + duration(best.seconds),
        f"{bound}{best.seconds / ours:.3g}",
    )
    return best.seconds


def run() -> None:
    problems = [*reference_problems(), large_problem()]
    header("problem", "biarch", "within 1%", "best peer", "its time", "ratio")
    times = [compare(problem) for problem in problems]
    paper, peer = next(pair for pair in zip(problems, times, strict=True) if pair[0][2:4] == (3, 3))
    result = estimator(3, 3).fit(paper.values).result_
    header("on the paper's panel", "biarch", "share of the peer's one (3,3) fit")
    for name, work in (
        ("6 x 6 surface", partial(biarch.select, paper.values)),
        ("200 resamples", partial(biarch.stability, result)),
    ):
        ours = seconds(work)
        row(name, duration(ours), f"{ours / peer:.2f}")
