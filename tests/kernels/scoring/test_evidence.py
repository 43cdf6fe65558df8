from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import pack
from fastanno.kernels.scoring.evidence import FEATURES, LANES, Weights
from fastanno.models.calibrated.calibration import log_probabilities
from fastanno.models.calibrated.space import Embedded
from fastanno.models.calibrated.voters import fit_voters, gather_evidence
from tests.naive import calibrated as naive


def untiled(evidence, photos):
    return evidence.transpose(0, 3, 1, 2).reshape(-1, *evidence.shape[1:3])[:photos]


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(3, 300), st.integers(1, 25))
def test_evidence_matches_its_naive_twin(photos, count, words):
    random = np.random.default_rng(count)
    labels = (random.random((count + 9, words)) < 0.2).astype(np.float32)
    landmarks = np.sort(random.permutation(len(labels))[:count])
    vectors = random.normal(size=(count + photos, 8)).astype(np.float32)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    anchors, queries = (Embedded(vectors / lengths, lengths).take(at) for at in (slice(count), slice(count, None)))
    ridge, groups = SimpleNamespace(landmarks=pack(anchors.points.T)), np.arange(len(labels))
    fit = SimpleNamespace(ridge=ridge, groups=groups, landmarks=landmarks, anchors=anchors)
    voters = fit_voters(fit, csr_array(labels), 1)
    similarities = queries.points @ anchors.points.T
    similarities[::2, :2] = -np.inf
    scores = random.normal(0.2, 0.3, (photos, words)).astype(np.float32)

    evidence, novelty = gather_evidence(similarities, scores, queries.lengths, voters)

    expected = [
        naive.evidence(similar.astype(float), own, labels, landmarks, voters.hubness)
        for similar, own in zip(similarities, scores, strict=True)
    ]
    np.testing.assert_allclose(untiled(evidence, photos), expected, atol=2e-3)
    gaps = np.linalg.norm(vectors[count:, None] - vectors[:count], axis=2) / voters.radii
    np.testing.assert_allclose(novelty, np.where(np.isfinite(similarities), gaps, 99).min(axis=1), atol=1e-4)


@given(st.integers(1, 40), st.integers(1, 9), st.sampled_from([1, 300]))
def test_log_probabilities_match_their_naive_twin(photos, words, scale):
    random, features = np.random.default_rng(photos), len(FEATURES)
    evidence = scale * random.normal(size=(-(-photos // LANES), words, features, LANES)).astype(np.float32)
    limits = [np.full(features, -1), np.full(features, 1.5), *random.normal(size=(2, features))]
    parts = random.normal(size=features + 1), limits, random.normal(size=(features + 1, features + 1))
    weights = Weights(*(frozen(np.float32(part)) for part in parts))
    expected = naive.log_probabilities(untiled(evidence, photos).astype(float), *weights)
    np.testing.assert_allclose(log_probabilities(evidence, weights, photos), expected, rtol=1e-4, atol=1e-3)
