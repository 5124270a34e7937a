"""How often the choice, the test against chance and the intervals are right, on fresh seeds.

Nothing is timed.
"""

from itertools import product

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.signal import lfilter

import biarch
from benchmarks.common import estimator, header, row

PAIRS = [pair for pair in product(range(2, 6), repeat=2) if abs(pair[0] - pair[1]) <= 1]
SHAPES = [(30, 120), (100, 80), (40, 240)]
RNG = np.random.default_rng()


def noise(shape: tuple[int, int], rho: float) -> np.ndarray:
    """Independent AR(1) series of unit variance, or for rho = 1 random walks."""
    return lfilter(
        [np.sqrt(1 - rho**2) or 1], [1, -rho], RNG.standard_normal((shape[0], shape[1] + 100))
    )[:, 100:]


def planted(
    shape: tuple[int, int], pair: tuple[int, int], size: float, rho: float
) -> biarch.datasets.Planted:
    truth = biarch.datasets.planted(*shape, *pair, 0, None)
    return truth._replace(values=truth.values + size * truth.values.std() * noise(shape, rho))


def coverage(truth: biarch.datasets.Planted) -> list[float]:
    result = estimator(*truth.archetypes.shape).fit(truth.values).result_
    order = linear_sum_assignment(result.alpha.to_numpy().T @ truth.alpha, maximize=True)[1]
    sides = (result.alpha_interval, truth.alpha[:, order]), (result.gamma_interval, truth.gamma)
    return [
        ((low <= true + 1e-9) & (true <= high + 1e-9)).mean(axis=None)
        for (low, high), true in sides
    ]


def power() -> None:
    header("random walks that share one slow swing of", "pass as real")
    for size in (0.25, 0.5):
        passed = 0
        for shape in SHAPES * 10:
            walks = noise(shape, 1)
            swing = np.sqrt(shape[1]) * np.cos(np.linspace(0, np.pi, shape[1]))
            check = biarch.validate(estimator(2, 2, effort=0.1).fit(walks + size * swing))
            passed += not check.by_chance
        row(f"{size} times a walk's deviation over the period", f"{passed} of {10 * len(SHAPES)}")


def run() -> None:
    header("planted, with noise of", "planted pair chosen", "α covered", "γ covered")
    for size, rho in [(0.02, 0), (0.2, 0), (0.5, 0), (0.4, 0.9)]:
        cases = [planted(shape, pair, size, rho) for pair in PAIRS for shape in SHAPES]
        hits = sum(biarch.select(case.values).best == case.archetypes.shape for case in cases)
        covered = np.mean([coverage(case) for case in cases], axis=0)
        row(
            f"{size:.0%}, {f'AR({rho})' if rho else 'white'}",
            f"{hits} of {len(cases)}",
            *(f"{share:.0%}" for share in covered),
        )
    header(
        "independent series",
        "chosen at most (2,2)",
        "held out at (5,5): median",
        "highest",
        "pass as real",
    )
    for rho in (0, 0.85, 0.9, 1):
        panels = [noise(shape, rho) for shape in SHAPES * 40]
        small = sum(max(biarch.select(panel).best) <= 2 for panel in panels[:21])
        checks = [biarch.validate(estimator(5, 5, effort=0.1).fit(panel)) for panel in panels]
        shares, passed = (
            [check.held_out for check in checks],
            sum(not check.by_chance for check in checks),
        )
        name = {0: "white noise", 1: "random walks"}.get(rho, f"AR({rho})")
        row(
            name,
            f"{small} of 21",
            f"{np.median(shares):.0%}",
            f"{max(shares):z.0%}",
            f"{passed} of {len(panels)}",
        )
    power()
