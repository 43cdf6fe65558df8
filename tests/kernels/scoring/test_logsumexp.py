import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array

from fastanno.kernels.scoring.logsumexp import NEVER, fill_softmax, word_log_sums
from tests.naive.kde import log_posteriors


def log_sums(distances, labels, scales):
    by_word = csc_array(labels)
    starts, photos = by_word.indptr.astype(np.int32), by_word.indices.astype(np.int32)
    return word_log_sums(np.asarray(distances, np.float32), starts, photos, np.asarray(scales))


def normalised(sums, logarithms):
    out = np.empty_like(sums)
    fill_softmax(sums, logarithms, out)
    return out


@given(st.integers(1, 60), st.integers(1, 40), st.integers(1, 20))
def test_matches_the_definition_at_every_scale(photos, words, count):
    random = np.random.default_rng(photos)
    labels = random.random((photos, words)) < 0.2
    labels[0] |= ~labels.any(axis=0)
    distances, scales = (random.uniform(500, 600, (3, photos)).astype(np.float32), np.geomspace(0.05, 50, count))
    for scale, sums in zip(scales, log_sums(distances, labels, scales), strict=True):
        expected = log_posteriors(-distances.astype(float) / scale, labels)
        np.testing.assert_allclose(normalised(sums, True), expected, atol=1e-3)
        np.testing.assert_allclose(normalised(sums, False), np.exp(expected), rtol=1e-4, atol=1e-30)


def test_photos_that_are_left_out_and_words_without_photos():
    labels = np.array([[1, 0, 0], [1, 1, 0]])
    sums = log_sums([[2, np.inf], [np.inf, np.inf]], labels, [1.0])[0]
    np.testing.assert_array_equal(sums, np.float32([[0, NEVER, NEVER], [NEVER] * 3]))
    np.testing.assert_allclose(normalised(sums, False), [[1, 0, 0], [1 / 3] * 3], rtol=1e-6)
    assert np.isfinite(normalised(sums, True)).all()
