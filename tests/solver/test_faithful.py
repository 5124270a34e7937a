"""The faithful loss, against a naive solver and the facts that follow from its form."""

import dask.array as da
import numpy as np
import pytest

import biarch
from biarch.solver import search, starts
from biarch.solver.data import Data, Size
from biarch.solver.problem import WorkingSet
from biarch.solver.solve import Solver
from tests import reference
from tests.helpers import factors, fit, hide, matched_error, monthly, walks, yields_file

LAMBDA = 0.03


def loss_of(model, x, faithfulness=LAMBDA, weights=1.0):
    return reference.faithful_loss(x, *factors(model), faithfulness, weights)


def drawn_errors(model, x):
    """Of the curves and the times as a reader takes them, as a share of the TSS."""
    return (loss_of(model, x, 1) - loss_of(model, x, 0)) / model.result_.tss


def common_shock(n, m, seed=0):
    """Like stock returns: one factor, on which the curves load more or less, under much noise."""
    rng = np.random.default_rng(seed)
    signal = np.outer(rng.uniform(0.5, 1.5, n), rng.standard_normal(m))
    return signal + 0.7 * rng.standard_normal((n, m))


@pytest.mark.parametrize("faithfulness", [LAMBDA, 2])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((9, 30), (3, 3)), ((30, 8), (4, 2)), ((12, 12), (2, 4)), ((8, 10), (1, 2))],
)
def test_a_naive_solver_cannot_improve_on_a_fit(shape, size, faithfulness):
    rng = np.random.default_rng(1)
    x = walks(*shape, seed=size[0])
    sample_weight = rng.uniform(0.2, 3, len(x))
    grid = rng.uniform(0.5, 2, shape[1]).cumsum()
    model = fit(x, size, sample_weight, grid=grid, faithfulness=faithfulness)
    weights = np.outer(sample_weight, model.result_.arrays.time_weights)
    improved = reference.improve_faithful(x, *factors(model), faithfulness, weights)
    assert improved == pytest.approx(loss_of(model, x, faithfulness, weights), rel=1e-7)
    assert model.rss_ == pytest.approx(loss_of(model, x, 0, weights))


def test_nor_on_a_fit_to_several_indicators():
    stack = np.array([walks(10, 14, seed) for seed in range(3)])
    stack /= stack.std(axis=(1, 2), keepdims=True)  # so that they weigh alike as they are
    model = fit(stack.transpose(1, 2, 0), (3, 2), faithfulness=0.1)
    improved = reference.improve_faithful(stack, *factors(model), 0.1)
    assert improved == pytest.approx(loss_of(model, stack, 0.1), rel=1e-7)


@pytest.mark.parametrize(("archetypoids", "held"), [("curves", ["beta"]), ("times", ["theta"])])
def test_archetypoids_are_real_and_the_rest_is_at_its_best(archetypoids, held):
    x = common_shock(10, 12)
    model = fit(x, (2, 2), archetypoids=archetypoids, faithfulness=0.3)
    assert set(np.unique(getattr(model, f"{held[0]}_"))) == {0, 1}
    improved = reference.improve_faithful(x, *factors(model), 0.3, held=held)
    assert improved == pytest.approx(loss_of(model, x, 0.3), rel=1e-7)
    plain = fit(x, (2, 2), archetypoids=archetypoids)
    assert loss_of(model, x, 0.3) < loss_of(plain, x, 0.3)


def test_units_transposition_and_weights_act_as_they_do_on_the_rss():
    x = walks(15, 25)
    model = fit(x, (3, 2), faithfulness=LAMBDA)
    rescaled = fit(1e3 * x - 7e4, (3, 2), faithfulness=LAMBDA)
    for own, other in zip(factors(model), factors(rescaled), strict=True):
        np.testing.assert_allclose(other, own, atol=1e-3)
    assert loss_of(fit(x.T, (2, 3), faithfulness=LAMBDA), x.T) == pytest.approx(loss_of(model, x))

    weighted = fit(x, (3, 2), [3] + [1] * 14, faithfulness=LAMBDA)
    repeated = fit(np.vstack([x[:1], x[:1], x]), (3, 2), faithfulness=LAMBDA)
    np.testing.assert_allclose(repeated.alpha_[2:], weighted.alpha_, atol=1e-3)


def test_a_huge_faithfulness_gives_two_plain_analyses():
    x = walks(20, 16, seed=3)
    model = fit(x, (3, 3), faithfulness=1e6)
    assert matched_error(model.alpha_.T, fit(x, 3).alpha_.T) < 1e-3
    assert matched_error(model.gamma_, fit(x.T, 3).alpha_.T) < 1e-3


def test_it_has_no_effect_on_plain_analysis():
    x = walks(20, 16)
    np.testing.assert_array_equal(fit(x, 3, faithfulness=1).alpha_, fit(x, 3).alpha_)


@pytest.mark.parametrize("form", [np.asarray, np.transpose, da.from_array])
def test_a_streamed_fit_is_as_good_as_one_in_memory(form):
    x = biarch.datasets.planted(6000, 200, 3, 3, noise=0.4).values
    in_memory = fit(x, (3, 3), faithfulness=LAMBDA, effort=2)
    model = fit(form(x), (3, 3), faithfulness=LAMBDA)
    alpha, beta, theta, gamma = factors(model)
    values = np.asarray(form(x))
    guesses = [alpha @ (beta @ values @ theta) @ gamma, alpha @ (beta @ values)]
    squares = [((values - guess) ** 2).sum() for guess in (*guesses, values @ theta @ gamma)]
    assert np.dot(squares, [1, LAMBDA, LAMBDA]) < 1.002 * loss_of(in_memory, x)
    np.testing.assert_allclose(model.transform(values[:5]), alpha[:5], atol=1e-6)


def test_the_drawn_archetypes_explain_the_data_and_their_ingredients_are_like_them():
    x = common_shock(40, 300)
    plain = fit(x, (3, 3))
    model = fit(x, (3, 3), faithfulness=LAMBDA)
    assert drawn_errors(model, x) < drawn_errors(plain, x) - 0.1
    assert model.explained_ > plain.explained_ - 0.01
    assert np.diag(model.beta_ @ model.alpha_).min() > 0.5
    assert np.diag(model.gamma_ @ model.theta_).min() > 0.5


@pytest.mark.parametrize("faithfulness", [0, LAMBDA])
def test_seeds_agree_where_many_fits_share_the_least_rss(faithfulness):
    x = common_shock(30, 120)
    first, *others = (fit(x, (2, 2), faithfulness=faithfulness, random_state=s) for s in range(4))
    for other in others:
        assert other.result_.curve_titles == first.result_.curve_titles
        assert other.result_.time_titles == first.result_.time_titles
        np.testing.assert_allclose(other.alpha_, first.alpha_, atol=0.01)


def test_a_tie_is_broken_at_no_cost_and_for_the_most_faithful_fit():
    x = common_shock(30, 120)
    model = fit(x, (2, 2))
    assert model.rss_ == pytest.approx(reference.improve(x, *factors(model)), rel=1e-8)
    for seed in range(4):
        rng = np.random.default_rng(seed)
        solver = Solver(Data(x, np.ones(30), np.ones(120)), Size(2, 2), rng)
        tied = solver.solution(solver.minimise(Size(2, 2), rng).found)
        arbitrary = x, tied.alpha.T, tied.beta, tied.theta.T, tied.gamma
        assert reference.faithful_loss(*arbitrary, 0) == pytest.approx(model.rss_, rel=1e-7)
        assert reference.faithful_loss(*arbitrary, 1) > 1.1 * loss_of(model, x, 1)


@pytest.mark.parametrize("shape", [(200, 150), (20_000, 80)], ids=["a sketch", "an outline"])
def test_the_stand_ins_judge_a_faithful_fit_as_the_data_do(shape):
    x = biarch.datasets.planted(*shape, 3, 3, noise=0.5).values
    rng = np.random.default_rng(0)
    size = Size(3, 3, faithfulness=0.5)
    solver = Solver(Data(x, np.ones(len(x)), np.ones(shape[1])), size, rng)
    small = solver.stand_ins
    problem = small.geometry.problem
    assert problem.times.noise.any()
    fits = search.run(problem, starts.fresh(small.geometry, 3, 3, 1, rng), tol=1e-8, steps=500)
    found = solver.solution(WorkingSet(small.search_rows, fits))
    drawn = [found.alpha.T @ (found.beta @ x), x @ found.theta.T @ found.gamma]
    squares = [((x - guess) ** 2).sum() for guess in (found.alpha.T @ found.profiles, *drawn)]
    assert fits.loss[0] == pytest.approx(np.dot(squares, [1, 0.5, 0.5]), rel=0.01)


def test_new_curves_and_times_are_placed_by_the_fits_own_loss(tmp_path):
    panel = monthly(common_shock(14, 40))
    x = panel.to_numpy()
    model = fit(panel.iloc[:12, :36], (3, 3), faithfulness=0.5)
    biarch.save_model(model, tmp_path / "model")
    placed = biarch.apply(biarch.load_model(tmp_path / "model"), panel)
    alpha, beta, theta, gamma = factors(model)
    known = x[:12, :36]
    root = np.sqrt(0.5)

    curves = np.hstack([model.archetypes_ @ gamma, root * beta @ known])
    expected = reference.mixtures(np.hstack([x[:, :36], root * x[:, :36]]), curves)
    np.testing.assert_allclose(placed.curves.weights, expected, atol=1e-6)
    np.testing.assert_allclose(model.transform(panel.iloc[:, :36]), expected, atol=1e-6)

    times = np.vstack([alpha @ model.archetypes_, root * known @ theta]).T
    expected = reference.mixtures(np.vstack([x[:12], root * x[:12]]).T, times)
    np.testing.assert_allclose(placed.times.weights, expected, atol=1e-6)
    np.testing.assert_allclose(model.transform_times(panel.iloc[:12]).T, expected, atol=1e-6)


def test_transform_agrees_with_a_fit_to_several_indicators():
    panels = {"a": monthly(walks(12, 30)), "b": monthly(500 + 40 * walks(12, 30, seed=1))}
    model = fit(panels, (3, 3), faithfulness=0.5)
    np.testing.assert_allclose(model.transform(panels), model.alpha_, atol=1e-6)
    np.testing.assert_allclose(model.transform_times(panels), model.gamma_, atol=1e-3)


def test_the_defaults_and_what_an_update_keeps():
    panel = monthly(hide(common_shock(12, 40), 0.03))
    assert biarch.analyse(panel, 2, 2).result.settings.faithfulness == LAMBDA
    assert fit(panel, (2, 2)).result_.settings.faithfulness == 0
    assert biarch.select(panel, 2, range(2, 4)).result.settings.faithfulness == 0

    plain = biarch.analyse(panel, 2, 2, faithfulness=0)
    assert biarch.update(plain, panel).result.rss == pytest.approx(plain.result.rss)
    changed = biarch.update(plain, panel, faithfulness=0.5).result
    assert changed.rss == pytest.approx(fit(panel, (2, 2), faithfulness=0.5).rss_, rel=1e-4)
    assert changed.rss > 1.001 * plain.result.rss


def test_a_chosen_size_gives_the_fit_that_it_would_if_it_were_given():
    panel = monthly(biarch.datasets.planted(25, 60, 3, 2, noise=0.3).values)
    chosen = biarch.analyse(panel).result
    given = biarch.analyse(panel, chosen.k, chosen.c).result
    assert chosen.alpha.equals(given.alpha)


@pytest.mark.parametrize("value", [-0.1, np.nan, np.inf, "0.03", True])
def test_a_bad_faithfulness_is_refused(value):
    with pytest.raises(biarch.InputError, match=r"faithfulness.* must be a number from 0"):
        biarch.analyse(walks(5, 6), 2, 2, faithfulness=value)


def test_the_papers_conclusions_hold(reference_data):
    panel = biarch.datasets.paper_panel(yields_file(reference_data))
    result = biarch.analyse(panel, 3, 3).result
    assert set(result.curve_archetypes) == {"DE", "EL", "HU"}
    assert [name[:4] for name in result.time_archetypes] == ["2001", "2012", "2020"]
