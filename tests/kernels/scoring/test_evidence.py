import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from fastanno.kernels.core.product import pack
from fastanno.models.calibrated.space import Embedded
from fastanno.models.calibrated.tags.calibration import Weights
from fastanno.models.calibrated.tags.voters import count_votes, fit_voters, survey
from tests.naive import calibrated as naive


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(3, 300), st.integers(1, 25))
def test_votes_and_novelty_match_their_naive_twin(photos, count, words):
    random = np.random.default_rng(count)
    labels = (random.random((count + 9, words)) < 0.2).astype(np.float32)
    landmarks = np.sort(random.permutation(len(labels))[:count])
    vectors = random.normal(size=(count + photos, 8)).astype(np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    anchors, queries = (Embedded(vectors / lengths, lengths).take(at) for at in (slice(count), slice(count, None)))
    around = survey(anchors, pack(anchors.points.T), anchors.lengths[:, 0], landmarks, 1)
    voters = fit_voters(csr_array(labels), landmarks, around, len(labels))
    similarities = queries.points @ anchors.points.T
    similarities[::2, :2] = -np.inf
    scores = random.normal(0.2, 0.3, (photos, words)).astype(np.float32)

    votes, novelty = count_votes(similarities, scores, queries.lengths, voters)

    expected = [
        naive.votes(similar.astype(float), own, labels, landmarks, voters.hubness)
        for similar, own in zip(similarities, scores, strict=True)
    ]
    np.testing.assert_allclose(votes.transpose(1, 0, 2), expected, atol=2e-3)
    gaps = np.linalg.norm(vectors[count:, None] - vectors[:count], axis=2) / voters.radii
    np.testing.assert_allclose(novelty, np.where(np.isfinite(similarities), gaps, 99).min(axis=1), atol=1e-4)


@given(st.integers(1, 40), st.sampled_from([6, 8]), st.sampled_from([1, 300]))
def test_calibrated_log_odds_match_their_naive_twin(photos, size, scale):
    random = np.random.default_rng(photos)
    features = scale * random.normal(size=(size, photos, 7)).astype(np.float32)
    limits = [np.full(size, -1), np.full(size, 1.5), *random.normal(size=(2, size))]
    weights = Weights(*map(np.float32, (random.normal(size=size + 1), limits, random.normal(size=(size + 1,) * 2))))
    expected = naive.log_odds(features.transpose(1, 2, 0).astype(float), *weights)
    np.testing.assert_allclose(weights.log_odds(features), expected, rtol=1e-4, atol=1e-3)
