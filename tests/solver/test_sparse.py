import json
import tracemalloc

import numpy as np
import pytest
from scipy import io, sparse

import biarch
from tests.cli.running import biarch_here
from tests.helpers import factors, fit, matched_error

pytestmark = pytest.mark.filterwarnings("ignore::biarch.FitWarning")


def documents(n, m, length, seed=0):
    """Counts of words from three topics, and each document's mixture of them."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(m, 0.02), 3)
    mixtures = rng.dirichlet(np.full(3, 0.2), n)
    chosen = (rng.random((n, length, 1)) > mixtures.cumsum(axis=1)[:, None, :2]).sum(axis=2)
    words = np.choose(chosen, [rng.choice(m, (n, length), p=topic) for topic in topics])
    rows = np.repeat(np.arange(n), length)
    return sparse.coo_array((np.ones(rows.size), (rows, words.ravel())), (n, m)), mixtures


SMALL, _ = documents(40, 30, 20)
LARGE, MIXTURES = documents(1500, 800, 60)
DENSE = LARGE.toarray()


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_format_is_its_dense_table(form, kind):
    matrix = getattr(sparse, f"{form}_{kind}")(SMALL.astype(int))
    expected = biarch.analyse(SMALL.toarray(), 2, 2, grid="none").result
    assert biarch.analyse(matrix, 2, 2).result.rss == expected.rss
    assert fit(matrix, 2).rss_ == fit(SMALL.toarray(), 2).rss_


@pytest.mark.parametrize(("size", "faithfulness"), [(3, 0), ((3, 3), 0), ((3, 3), 0.03)])
def test_a_large_one_is_fitted_as_well_as_its_dense_form(size, faithfulness):
    weights = np.resize([1, 3, 0], len(DENSE))
    options = {"faithfulness": faithfulness, "sample_weight": weights}
    model = fit(LARGE, size, **options)
    alpha, beta, theta, gamma = factors(model)
    errors = (DENSE - alpha @ (beta @ DENSE @ theta) @ gamma) ** 2
    assert model.rss_ == pytest.approx(weights @ errors.sum(axis=1))
    assert model.rss_ < 1.01 * fit(DENSE, size, **options).rss_
    assert not beta[:, weights == 0].any()
    np.testing.assert_allclose(model.result_.arrays.curve_rmse, np.sqrt(errors.mean(axis=1)))
    np.testing.assert_allclose(model.transform(LARGE), alpha, atol=1e-6)
    if faithfulness or size == 3:  # the paper's criterion leaves the archetypes' reach open
        assert matched_error(alpha.T, MIXTURES.T) < 0.12


def test_anchors_hold_and_gaps_are_gaps():
    model = fit(LARGE, (3, 3), anchors=[5], time_anchors=[7])
    assert model.beta_[:, 5].max() == model.theta_[7].max() == 1
    gappy = LARGE.tocsr()
    gappy.data[:10] = np.nan
    assert np.isnan(fit(gappy, 3).result_.observed([0]).to_numpy()).sum() == 10


def test_the_whole_analysis_finds_the_topics_and_its_model_knows_its_rows(tmp_path):
    analysis = biarch.analyse(LARGE, n_resamples=4)
    analysis.write(tmp_path)
    assert analysis.result.k == 3
    assert analysis.validation.p_chance == 0.005
    model = biarch.load_model(tmp_path / "model.biarch")
    assert set(biarch.apply(model, DENSE).curves.summary["status"]) == {"known"}
    assert biarch.update(model, LARGE).result.rss == pytest.approx(model.rss)


def test_memory_follows_the_stored_entries():
    matrix, _ = documents(20_000, 10_000, 30)
    biarch.analyse(SMALL, 2, 2)  # so that no import is counted
    tracemalloc.start()
    biarch.analyse(matrix, 3, 3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6  # the dense matrix takes 1,600 MB


@pytest.mark.parametrize("name", ["words.npz", "words.mtx"])
def test_files_are_read(name, tmp_path):
    (sparse.save_npz if name.endswith("npz") else io.mmwrite)(tmp_path / name, SMALL)
    done = biarch_here("fit", tmp_path / name, "-k2", "-c2", "--json", "--resamples=0")
    assert json.loads(done.stdout)["rss"] == biarch.analyse(SMALL, 2, 2).result.rss


def test_bad_files_are_refused(tmp_path):
    header = "%%MatrixMarket matrix coordinate real general\n"
    texts = {
        "cut": "3 3 2\n1 1 1\n",
        "vast": "99999999 99999999 1\n1 1 1\n",
        "full": f"9 9 {10**12}\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.mtx").write_text(header + text)
    (tmp_path / "text.npz").write_text("1,2")
    np.savez(tmp_path / "two.npz", first=[1], second=[2])
    parts = {"data": [1.0], "indices": [10**6], "indptr": [0, 1, 1], "shape": [2, 2]}
    np.savez(tmp_path / "outside.npz", format="csr", **parts)
    for path in tmp_path.iterdir():
        with pytest.raises(biarch.InputError, match=r"cannot be read|limit"):
            biarch.analyse(path, 1, 1)
