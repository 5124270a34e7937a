import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biarch.solver import kernels, passes, starts
from biarch.solver.data import Data
from biarch.solver.solve import Shape, Solver
from tests import reference
from tests.helpers import hide, walks


def data_of(x, weights=None, complete=None):
    return Data(x, complete, np.ones(len(x)), np.ones(x.shape[1]) if weights is None else weights)


@given(st.integers(1, 14), st.integers(1, 9), st.sampled_from([0, 0.3]), st.integers(0, 999))
def test_placing_agrees_with_a_general_solver(k, m, gaps, seed):
    rng = np.random.default_rng(seed)
    profiles, weights = rng.standard_normal((k, m)), rng.uniform(0.2, 3, m)
    x = hide(rng.standard_normal((25, m)), gaps, seed)
    alpha = passes.place(data_of(x, weights, x if gaps else None), profiles).T
    assert alpha.min() >= 0
    np.testing.assert_allclose(alpha.sum(axis=1), 1, atol=1e-14)
    ours, truth = (
        np.nansum(weights * (x - a @ profiles) ** 2, axis=1) for a in (alpha, reference.mixtures(x, profiles, weights))
    )
    np.testing.assert_allclose(ours, truth, atol=1e-8)


@pytest.mark.parametrize("k", [4, 7, 12])
def test_ties_go_to_the_least_norm(k):
    rng = np.random.default_rng(k)
    profiles = rng.standard_normal((k, 2))
    mixtures = rng.dirichlet(np.full(k, 0.4), 30)
    expected = [reference.least_norm_equivalent(profiles.T, mixture) for mixture in mixtures]
    np.testing.assert_allclose(passes.place(data_of(mixtures @ profiles), profiles).T, expected, atol=1e-4)


@pytest.mark.parametrize("gaps", [0, 0.4])
@pytest.mark.parametrize("shape", [Shape(3, 3), Shape(5, 2), Shape(4, 0)])
def test_every_step_is_feasible_and_never_raises_the_rss(shape, gaps):
    complete, rng = walks(20, 16), np.random.default_rng(0)
    x = hide(complete, gaps)
    solver = Solver(data_of(x, complete=complete if gaps else None), shape, rng)
    fits, history = starts.fresh(solver.land, shape.k, shape.c, 1, rng), []
    for _ in range(40):
        kernels.descend(solver.land.problem, fits, 0, 1, 0.0, np.inf, kernels.NO_SUMMARY)
        history.append(fits.rss[0])
        for weights in (fits.alpha[0].T, fits.beta[0], fits.theta[0]):
            assert (weights >= 0).all()
            np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-13)
    assert (np.diff(history) <= 0).all()
    assert history[-1] < 0.95 * history[0]
    profiles = fits.profiles[0] + solver.centre
    assert history[-1] == pytest.approx(np.nansum((x - reference.mixtures(x, profiles) @ profiles) ** 2), rel=1e-3)
