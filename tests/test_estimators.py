import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import biarch
from biarch import FitWarning, InputError
from tests import reference
from tests.helpers import factors, fit, fitted, hide, monthly, walks

X = walks(18, 30, seed=1)
SIZES = [(3, 3), 3]
CANNOT_APPLY = {
    f"check_sample_weight_equivalence_on_{form}_data": (
        "It asks two random searches on pure noise to agree to 1e-7, whereas a minimum's factors "
        "are only determined to the square root of the tolerance. "
        "test_a_weight_is_a_repeated_row checks the property."
    )
    for form in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore::biarch.FitWarning")
@parametrize_with_checks(
    [biarch.BiarchetypeAnalysis(), biarch.ArchetypeAnalysis()],
    expected_failed_checks=lambda _: CANNOT_APPLY,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def assert_same_fit(one, other, atol=1e-3):
    for ours, theirs in zip(factors(one), factors(other), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=atol)


@pytest.mark.parametrize("size", [(3, 3), (6, 2), (2, 5), 4])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_new_data_are_placed_as_the_fit_placed_them(size, gaps):
    x = hide(X, gaps)
    model = fit(x, size)
    np.testing.assert_allclose(model.transform(x), model.alpha_, atol=1e-5)
    np.testing.assert_allclose(model.transform(x[3:4]), model.alpha_[3:4], atol=1e-5)
    assert model.score(x) == pytest.approx(model.explained_)
    centre = np.nanmean(x) if isinstance(size, tuple) else np.nanmean(x, axis=0)
    assert model.explained_ == pytest.approx(
        1 - np.nansum((x - fitted(model)) ** 2) / np.nansum((x - centre) ** 2)
    )
    if isinstance(size, tuple):
        np.testing.assert_allclose(
            model.transform_times(x[:, 5:9]), model.gamma_[:, 5:9], atol=1e-4
        )


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    ("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e-60, 0), (1e60, -1e62)]
)
def test_units_do_not_matter(size, gaps, scale, shift):
    plain, changed = fit(hide(X, gaps), size), fit(hide(X, gaps) * scale + shift, size)
    assert_same_fit(plain, changed)
    assert changed.rss_ == pytest.approx(plain.rss_ * scale**2, rel=1e-6)


@pytest.mark.parametrize("size", SIZES)
def test_the_layout_of_the_input_does_not_matter_and_it_is_untouched(size):
    whole = (100 * X).round()
    frozen = whole.copy()
    frozen.flags.writeable = False
    expected, state = fit(whole, size), pickle.dumps(np.random.get_state())  # noqa: NPY002
    forms = [
        whole.astype(int),
        whole.astype("f4"),
        np.asfortranarray(whole),
        whole.repeat(2, 1)[:, ::2],
        frozen,
        whole.tolist(),
    ]
    for form in [
        *forms,
        pd.DataFrame(whole).astype("Int64"),
        pa.table({f"v{j}": c for j, c in enumerate(whole.T)}),
    ]:
        assert_same_fit(fit(form, size), expected, atol=0)
    fit(whole, size, random_state=None)
    np.testing.assert_array_equal(whole, frozen)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


def test_masked_cells_are_gaps():
    whole = (100 * X).round()
    masked = np.ma.masked_where(np.isnan(hide(whole, 0.1)), whole.astype(int))
    assert fit(masked, 3).rss_ == fit(hide(whole, 0.1), 3).rss_


def test_transposing_swaps_the_sides():
    straight, turned = fit(X, (3, 4)), fit(X.T, (4, 3))
    np.testing.assert_allclose(fitted(turned), fitted(straight).T, atol=2e-3)


@pytest.mark.parametrize("size", SIZES)
def test_a_weight_is_a_repeated_row(size):
    counts = np.arange(len(X)) % 4
    weighted, repeated = fit(X, size, counts), fit(X.repeat(counts, axis=0), size)
    assert weighted.rss_ == pytest.approx(repeated.rss_, rel=1e-7)
    assert weighted.explained_ == pytest.approx(repeated.explained_, rel=1e-7)
    np.testing.assert_allclose(weighted.alpha_, repeated.transform(X), atol=1e-3)
    assert_same_fit(weighted, fit(X, size, counts * 1e12))


def test_labels_are_matched_in_any_order():
    panel, weights = monthly(X), pd.Series(np.arange(1.0, 19), monthly(X).index)
    model, shuffled = fit(panel, (3, 3), weights), panel.sample(frac=1, axis=1, random_state=0)
    assert_same_fit(model, fit(panel, (3, 3), weights[::-1]), atol=0)
    np.testing.assert_allclose(
        model.transform(shuffled.rename(columns=str)), model.alpha_, atol=1e-9
    )
    np.testing.assert_allclose(model.transform_times(panel[::-1]), model.gamma_, atol=1e-4)
    other = fit(shuffled, (3, 3), weights)
    pd.testing.assert_frame_equal(other.result_.gamma, model.result_.gamma)
    np.testing.assert_array_equal(other.gamma_, model.result_.gamma[shuffled.columns])
    np.testing.assert_allclose(other.transform(shuffled.to_numpy()), model.alpha_, atol=1e-9)


@pytest.mark.filterwarnings("ignore::biarch.FitWarning")
@settings(max_examples=150)
@given(
    st.data(),
    arrays(
        float,
        st.tuples(st.integers(1, 7), st.integers(1, 7)),
        elements=st.sampled_from([0, 1, 1, -2, 2.5, 1e4, np.nan]),
    ),
)
def test_degenerate_tables_give_finite_feasible_fits(data, x):
    x[np.isnan(x).all(axis=1), 0] = 1
    x[0, np.isnan(x).all(axis=0)] = 0
    k, c = data.draw(st.integers(1, x.shape[0])), data.draw(st.integers(0, x.shape[1]))
    model = fit(
        x, (k, c) if c else k, archetypoids=data.draw(st.sampled_from([None, None, "curves"]))
    )
    for weights, axis in zip(factors(model), (1, 1, 0, 0), strict=True):
        assert weights.min() >= 0
        np.testing.assert_allclose(weights.sum(axis), 1, atol=1e-12)
    recomputed = reference.rss(x, *factors(model), complete=model.result_.completed().to_numpy())
    assert model.rss_ == pytest.approx(recomputed, rel=1e-6, abs=1e-9)
    assert model.converged_
    assert (
        -1e-9 <= model.explained_ <= 1
        or model.result_.settings.archetypoids in ("curves", "both")
        or np.isnan(x).any()
    )


@pytest.mark.parametrize("size", [(18, 30), 18])
def test_as_many_archetypes_as_items_fit_exactly(size):
    model = fit(X, size)
    assert model.rss_ < 1e-9
    assert model.stop_reason_ == "the fit is exact"


def test_too_few_distinct_rows_are_reported():
    with pytest.warns(FitWarning, match="only 2 distinct curves"):
        model = fit(X[[0, 1] * 5], 4)
    assert model.explained_ == pytest.approx(1)
    with pytest.warns(FitWarning, match="only 1 distinct"):
        model = fit(np.full((6, 5), 0.1), (2, 2))
    assert (model.rss_, model.explained_) == (0, 1)


def with_cell(value):
    panel = monthly(X).astype(object if isinstance(value, str) else float)
    panel.iloc[2, 4] = value
    return panel


@pytest.mark.parametrize(
    ("x", "size", "options", "message"),
    [
        (X, (19, 2), {}, "k = 19 is more than the number of curves"),
        (X, (2, 31), {}, "c = 31 is more than the number of times"),
        (X, 0, {}, "k must be a whole number"),
        (X, (2, 2, 2), {}, "must be a pair"),
        (np.eye(600), 501, {}, "limit of 500"),
        (with_cell(np.inf), 2, {}, "row 'c2', column '2001-05' is infinite"),
        (with_cell(1e200), 2, {}, "row 'c2', column '2001-05' .* limit"),
        (with_cell("n/a"), 2, {}, "Row 'c2', column '2001-05' holds 'n/a'"),
        (with_cell("n/a").to_numpy(), 2, {}, "Row '2', column '4' holds 'n/a'"),
        (pd.DataFrame(), 2, {}, "empty"),
        (monthly(X).reindex(["c0", "c1", "lost"]), 2, {}, "no values in curve lost"),
        (monthly(X).iloc[:, [0, 1, 1]], 2, {}, "'2001-02' appears in more than one column"),
        (X, 2, {"grid": [1, 2]}, "one time for each of the 30 columns"),
        (X, 2, {"archetypoids": "times"}, "Archetypoids must be 'curves'"),
        (X, 2, {"sample_weight": -np.ones(18)}, "not negative"),
        (monthly(X), 2, {"sample_weight": {"c0": 1}}, "no weight for c1"),
    ],
)
def test_bad_input_names_its_cause(x, size, options, message):
    with pytest.raises(InputError, match=message):
        fit(x, size, **options)


def test_new_data_with_other_labels_are_refused():
    model = fit(monthly(X), (2, 2))
    with pytest.raises(InputError, match=r"lack 2001-01\. The model has no 2003-07"):
        model.transform(monthly(X, "2001-02"))
    with pytest.raises(InputError, match=r"lack c3\. The model has no other"):
        model.transform_times(monthly(X).rename(index={"c3": "other"}))


def test_transforms_are_part_of_the_model():
    panel = monthly(np.exp(X / 10))
    changes = np.log(panel).diff(2, axis=1).iloc[:, 2:]
    model, plain = fit(panel, (3, 3), transforms=["log", "diff:2"]), fit(changes, (3, 3))
    assert_same_fit(model, plain, atol=1e-9)
    for table in (panel, panel.to_numpy()):
        np.testing.assert_allclose(model.transform(table), plain.alpha_, atol=1e-7)
        np.testing.assert_allclose(model.transform_times(table), plain.gamma_, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "size"),
    [((30, 60), (3, 3)), ((30, 90), 3), ((30_000, 40), (3, 3)), ((20, 900), (3, 3))],
)
def test_a_fit_continues_an_earlier_one_by_label(shape, size):
    panel = monthly(biarch.datasets.planted(*shape, 3, 3, seed=2).values)
    earlier = fit(panel.iloc[:-3, :-2], size).result_
    earlier = earlier.rename({earlier.curve_archetypes[0]: "Core"})
    # Turned upside down, the archetypes would come in the reverse order.
    kind = biarch.BiarchetypeAnalysis if isinstance(size, tuple) else biarch.ArchetypeAnalysis
    later = clone(kind(size, init=earlier)).fit(-panel[::-1]).result_
    assert (later.curve_archetypes, later.time_archetypes) == (
        earlier.curve_archetypes,
        earlier.time_archetypes,
    )
    assert later.rss < 1.01 * fit(panel, size).rss_
    np.testing.assert_allclose(later.alpha.loc[earlier.curves], earlier.alpha, atol=0.1)


def test_an_earlier_fit_must_match_and_effort_must_be_a_number():
    earlier = fit(monthly(X), (3, 3))
    assert clone(biarch.BiarchetypeAnalysis((3, 3), init=earlier)).fit(
        monthly(X)
    ).rss_ == pytest.approx(earlier.rss_)
    with pytest.raises(InputError, match="another size"):
        fit(monthly(X), (2, 3), init=earlier)
    with pytest.raises(InputError, match="no time in common"):
        fit(monthly(X, "2020-01"), (3, 3), init=earlier)
    with pytest.raises(InputError, match=r"effort=\.\.\. must be a number"):
        fit(X, 2, effort="high")


def test_whatever_takes_a_result_takes_a_fitted_estimator():
    model = fit(monthly(X), (3, 3))
    pd.testing.assert_frame_equal(biarch.regimes(model), biarch.regimes(model.result_))
    assert biarch.render_report(model) == biarch.render_report(model.result_)
    for name in (
        "alpha",
        "archetypes",
        "episodes",
        "fitted",
        "gamma",
        "heatmap",
        "residuals",
        "simplex",
    ):
        assert getattr(biarch.plot, name)(model, ax=Figure().add_subplot()).has_data()
    with pytest.raises(InputError, match="has not been fitted"):
        biarch.regimes(biarch.BiarchetypeAnalysis())


def test_a_subclass_may_fix_some_parameters_and_add_its_own():
    class OfLogs(biarch.BiarchetypeAnalysis):
        def __init__(self, n_archetypes=(2, 2), colour="red"):
            super().__init__(n_archetypes, transforms=["log"])
            self.colour = colour

    values = np.exp(walks(9, 12))
    assert OfLogs().fit(values).rss_ == pytest.approx(fit(np.log(values), (2, 2)).rss_)
