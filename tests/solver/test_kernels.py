import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biarch.solver import kernels, passes, starts
from biarch.solver.data import Data, Size
from biarch.solver.problem import NO_SUMMARY
from biarch.solver.solve import Solver
from tests import reference
from tests.helpers import fit, hide, walks


def data_of(x, weights=None):
    return Data(x, np.ones(len(x)), np.ones(x.shape[1]) if weights is None else weights)


@given(st.integers(1, 14), st.integers(1, 9), st.integers(0, 999))
def test_placing_agrees_with_a_general_solver(k, m, seed):
    rng = np.random.default_rng(seed)
    profiles, weights, x = (
        rng.standard_normal((k, m)),
        rng.uniform(0.2, 3, m),
        rng.standard_normal((25, m)),
    )
    alpha = passes.place(data_of(x, weights), profiles).T
    assert alpha.min() >= 0
    np.testing.assert_allclose(alpha.sum(axis=1), 1, atol=1e-14)
    ours, truth = (
        (x - a @ profiles) ** 2 @ weights for a in (alpha, reference.mixtures(x, profiles, weights))
    )
    np.testing.assert_allclose(ours, truth, atol=1e-8)


@pytest.mark.parametrize(("k", "noise"), [(11, 0.02), (16, 0.1), (24, 0.05), (24, 1), (70, 0.02)])
@pytest.mark.parametrize("warm", [False, True])
def test_placing_among_many_archetypes_meets_the_conditions_for_a_minimum(k, noise, warm):
    rng = np.random.default_rng(k)
    profiles = rng.standard_normal((k, 80))
    x = rng.dirichlet(np.full(k, 0.7), 60) @ profiles + noise * rng.standard_normal((60, 80))
    gram, linear = profiles @ profiles.T, profiles @ x.T
    alpha = warm * (rng.random((k, 60)) < 0.8) / k
    kernels.place(gram, linear, alpha, kernels.TIES_BROKEN)
    slopes = gram @ alpha - linear
    assert alpha.min() == 0
    np.testing.assert_allclose(alpha.sum(axis=0), 1, atol=1e-14)
    np.testing.assert_allclose((alpha * slopes).sum(axis=0), slopes.min(axis=0), atol=1e-7)


@pytest.mark.parametrize("k", [4, 7, 12])
def test_ties_go_to_the_least_norm(k):
    rng = np.random.default_rng(k)
    profiles = rng.standard_normal((k, 2))
    mixtures = rng.dirichlet(np.full(k, 0.4), 30)
    expected = [reference.least_norm_equivalent(profiles.T, mixture) for mixture in mixtures]
    np.testing.assert_allclose(
        passes.place(data_of(mixtures @ profiles), profiles).T, expected, atol=1e-4
    )


@pytest.mark.parametrize("size", [Size(3, 3), Size(5, 2), Size(4, 0)])
def test_every_kept_step_is_feasible_and_lowers_the_rss_of_its_factors(size):
    x, rng = walks(20, 16), np.random.default_rng(0)
    solver = Solver(data_of(x), size, rng)
    fits, history = starts.fresh(solver.stand_ins.geometry, size.k, size.c, 1, rng), []
    for _ in range(40):
        before = fits.beta.copy(), fits.theta.copy(), fits.profiles.copy()
        kernels.descend(solver.stand_ins.geometry.problem, fits, 0, 1, 0.0, np.inf, 0, *NO_SUMMARY)
        theta, gamma = (fits.theta[0].T, fits.gamma[0]) if size.c else (np.eye(16), np.eye(16))
        for weights in (fits.alpha[0].T, fits.beta[0], theta.T, gamma.T):
            assert (weights >= 0).all()
            np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-13)
        if not all(map(np.array_equal, before, fits[:3])):
            history.append(reference.rss(x, fits.alpha[0].T, fits.beta[0], theta, gamma))
            assert history[-1] == pytest.approx(fits.loss[0], rel=1e-9)
    assert len(history) > 8
    assert (np.diff(history) <= 1e-10).all()
    assert history[-1] < 0.95 * history[0]


def test_the_kernels_run_as_plain_python():
    script = (
        "from tests.helpers import *; model = fit(hide(walks(7, 8), 0.1), (2, 2), effort=0.3); "
        "print(model.rss_, fit(walks(6, 5), 2, effort=0.3).rss_)"
    )
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=plain, capture_output=True, text=True, check=True
    )
    compiled = (
        fit(hide(walks(7, 8), 0.1), (2, 2), effort=0.3).rss_,
        fit(walks(6, 5), 2, effort=0.3).rss_,
    )
    assert [float(word) for word in done.stdout.split()] == pytest.approx(compiled, rel=1e-5)
