import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from bench.peers.kde import ScikitKDE
from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.models.kde import GaussianKDE
from tests.naive.kde import gaussian_log_kernels, gaussian_log_posteriors, log_posteriors


def collection(photos, seed=0, values=16, words=20):
    """A row is the sum of its words' centres and noise, on columns of very different scales."""
    centres, random = np.random.default_rng(99).normal(size=(words, values)), np.random.default_rng(seed)
    labels = random.random((photos, words)) < 0.1
    labels[np.arange(photos), np.arange(photos) % words] = True
    rows = labels @ centres + random.normal(0, 1.5, (photos, values))
    return (100 + rows * np.geomspace(0.01, 100, values)).astype(np.float32), labels


@pytest.fixture(scope="module")
def fitted():
    return GaussianKDE().fit(*collection(400))


@pytest.mark.parametrize("bandwidth", [0.08, 0.3, 1, 30])
def test_matches_the_definition(bandwidth):
    (rows, labels), queries = collection(200), collection(70, seed=1)[0]
    model = GaussianKDE(bandwidth, 2 * bandwidth).fit(rows, labels)
    expected = gaussian_log_posteriors(queries, rows, labels, bandwidth)
    np.testing.assert_allclose(model.predict_log_proba(queries), expected, atol=1e-3, rtol=0)
    np.testing.assert_allclose(model.predict_proba(queries), np.exp(expected), rtol=1e-3, atol=1e-30)
    expected = gaussian_log_posteriors(queries, rows, labels, 2 * bandwidth)
    np.testing.assert_allclose(model.predict_log_relevance(queries), expected, atol=1e-3, rtol=0)


def test_matches_scikit_learn():
    (rows, labels), queries = collection(150), collection(20, seed=1)[0]
    theirs = ScikitKDE(rows.astype(float), labels, 1.0).predict_proba(queries)
    np.testing.assert_allclose(GaussianKDE(1).fit(rows, labels).predict_proba(queries), theirs, atol=1e-4)


def test_a_row_scores_the_same_in_any_batch(fitted):
    queries = collection(300, seed=1)[0]
    queries[::7] *= 3  # these take the exact path
    for predict in fitted.predict_proba, fitted.predict_log_relevance:
        whole = predict(queries, workers=1)
        np.testing.assert_array_equal(predict(queries[::-1], workers=3), whole[::-1])
        np.testing.assert_array_equal([predict(queries[at : at + 1])[0] for at in range(70)], whole[:70])
        assert predict(queries[:0]).shape == (0, 20)


def test_a_fit_is_repeatable_and_survives_saving(fitted):
    rows, labels = collection(400)
    state = GaussianKDE().fit(rows, csr_array(labels), workers=3).state()
    restored = GaussianKDE.from_state({name: frozen(array.copy()) for name, array in state.items()})
    assert restored.tuned() == fitted.tuned() and restored.held_out is None
    np.testing.assert_array_equal(restored.curve, fitted.curve)
    np.testing.assert_array_equal(restored.predict_proba(rows), fitted.predict_proba(rows))


def test_the_tuned_bandwidths_are_near_the_peaks_of_the_curve(fitted):
    curve, tuned = fitted.curve, fitted.tuned()
    for scores, name in (curve.f1, "bandwidth"), (curve.mean_average_precision, "retrieval_bandwidth"):
        chosen = scores[curve.bandwidth.tolist().index(tuned[name])]
        assert chosen > 0.97 * scores.max() and chosen > scores[-1]


def test_the_order_of_the_vocabulary_does_not_move_the_curve():
    random = np.random.default_rng(0)
    rows, labels = collection(60)[0], random.random((60, 100)) < 0.1
    plain, reverse = (GaussianKDE().fit(rows, y) for y in (labels, labels[:, ::-1]))
    np.testing.assert_array_equal(plain.curve, reverse.curve)


def test_a_bandwidth_that_is_set_is_kept_and_the_other_tuned(fitted):
    model = GaussianKDE(retrieval_bandwidth=7).fit(*collection(400))
    assert model.tuned() == fitted.tuned() | {"retrieval_bandwidth": 7}
    assert not len(GaussianKDE(1, 2).fit(*collection(40)).curve.bandwidth)


def test_held_out_predictions_leave_out_the_photo_and_its_copy():
    rows, labels = collection(100)
    rows, labels = np.vstack([rows, rows + 0.01 * rows.std(axis=0)]), np.vstack([labels, labels])
    held_out = GaussianKDE(0.5, 1).fit(rows, labels).held_out
    log_kernels = gaussian_log_kernels(rows, rows, 1)
    log_kernels[np.tile(np.eye(100, dtype=bool), (2, 2))] = -np.inf
    expected = log_posteriors(log_kernels, labels)[held_out.photos]
    np.testing.assert_allclose(held_out.log_relevance, expected, atol=1e-3)


@pytest.mark.parametrize("frames", [4, 12, 40])
def test_a_burst_neither_scores_itself_nor_narrows_the_kernel(frames):
    rows, labels = collection(50)
    noise = np.random.default_rng(0).normal(0, 0.03, (50 * frames, 16)) * rows.std(axis=0)
    own_words = np.repeat(np.eye(50), frames, axis=0)
    model = GaussianKDE().fit(np.repeat(rows, frames, axis=0) + noise, own_words)
    assert not model.held_out.probabilities[own_words[model.held_out.photos] == 1].any()
    np.testing.assert_allclose(model.curve.bandwidth, GaussianKDE().fit(rows, labels).curve.bandwidth, 0.2)


def test_many_copies_do_not_narrow_the_kernel(fitted):
    rows, labels = collection(400)
    copied = GaussianKDE().fit(np.tile(rows, (3, 1)), np.tile(labels, (3, 1)))
    assert copied.tuned() == pytest.approx(fitted.tuned(), rel=0.35)


@pytest.mark.parametrize("photos", [1, 2, 5])
@pytest.mark.parametrize("kind", ["varied", "identical", "huge", "tiny"])
def test_the_smallest_and_oddest_collections_give_finite_results(photos, kind):
    rows, labels = collection(photos)  # most words have one photo or none
    rows = {"varied": rows, "identical": rows * 0 + 0.1, "huge": rows * 1e35, "tiny": rows * 1e-42}[kind]
    model = GaussianKDE().fit(rows, labels)
    queries = np.vstack([rows, np.zeros(16), np.full(16, 3e38)])
    for probabilities in model.predict_proba(queries), model.held_out.probabilities:
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert not model.predict_proba(queries)[:, ~labels.any(axis=0)].any()
    assert np.isfinite(model.predict_log_relevance(queries)).all()
    assert np.isfinite(model.held_out.log_relevance).all()
    assert np.isfinite(model.nearest(queries, queries, 9)[1]).all()


@pytest.mark.parametrize("bandwidth", [1e-6, 1e6])
def test_the_extreme_bandwidths(bandwidth):
    rows, labels = collection(50)
    expected = labels / labels.sum(axis=1, keepdims=True) if bandwidth < 1 else labels.sum(axis=0) / labels.sum()
    found = GaussianKDE(bandwidth, bandwidth).fit(rows, labels).predict_proba(rows)
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=1e-5)


def test_a_column_that_does_not_vary_is_ignored(fitted):
    (rows, labels), queries = collection(400), collection(9, seed=1)[0]
    model = GaussianKDE().fit(np.c_[rows, np.full(400, 0.1)], labels)
    np.testing.assert_allclose(model.predict_proba(np.c_[queries, np.arange(9)]), fitted.predict_proba(queries), 1e-4)


def test_nearest_is_euclidean_in_standard_deviations(fitted):
    queries, others = collection(70, seed=1)[0], collection(30, seed=2)[0]
    expected = cdist(queries, others, "seuclidean", V=collection(400)[0].astype(float).var(axis=0, ddof=1))
    positions, distances = fitted.nearest(queries, others, 4, workers=2)
    np.testing.assert_array_equal(positions, expected.argsort(axis=1)[:, :4])
    np.testing.assert_allclose(distances, np.sort(expected, axis=1)[:, :4], rtol=1e-5)
    assert fitted.nearest(queries[:0], others, 99)[0].shape == (0, 30)


@pytest.mark.parametrize("bandwidth", [0, -1, np.nan, np.inf, "1"])
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(InputError, match="retrieval_bandwidth must be a number"):
        GaussianKDE(retrieval_bandwidth=bandwidth).fit([[0], [1]], [0, 1])


def test_bad_rows_and_an_unfitted_model_are_refused(fitted):
    with pytest.raises(InputError, match="shape"):
        fitted.predict_proba(np.zeros((2, 15)))
    with pytest.raises(InputError, match="finite"):
        fitted.predict_proba(np.full((2, 16), np.nan))
    with pytest.raises(InputError, match="count must be"):
        fitted.nearest(np.zeros((2, 16)), np.zeros((2, 16)), -1)
    with pytest.raises(InputError, match="call fit"):
        GaussianKDE().predict_proba(np.zeros((2, 16)))
