import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge

from fastanno.kernels.core.product import product
from fastanno.models.calibrated.algebra import BLOCK, invert_factor, solve
from fastanno.models.calibrated.ridge import PENALTY, SHARPNESS, fit_exactly, fit_with_landmarks
from fastanno.models.calibrated.space import fit_space
from tests.naive import calibrated as naive

GROUPS = np.r_[np.zeros(5, int), 1, 1, 2:193, 0, 1]


@pytest.fixture(scope="module")
def task():
    random = np.random.default_rng(0)
    points = random.normal(size=(len(GROUPS) + 20, 24)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points[20:], (points[20:, :3] > 0.1).astype(np.float32), points[:20]


def scores(ridge, queries):
    return ridge.scores(product(queries, ridge.landmarks))[:, :3]


@pytest.mark.parametrize("size", [1, 70, 2 * BLOCK + 37])
def test_the_blocked_solver_matches_numpy(size):
    random = np.random.default_rng(size)
    rows, right = random.normal(size=(2 * size, size)), random.normal(size=(size, 3)).astype(np.float32)
    matrix = rows.T @ rows / size
    factor = invert_factor(np.tril(matrix).astype(np.float32), workers=2)
    np.testing.assert_allclose(factor, np.linalg.inv(np.linalg.cholesky(matrix)), atol=1e-4)
    np.testing.assert_allclose(solve(factor, right, workers=2), np.linalg.solve(matrix, right), atol=1e-3)


def test_the_exact_fit_matches_scikit_learn(task):
    points, labels, queries = task
    ridge, _ = fit_exactly(points, csr_array(labels), GROUPS, 1)
    peer = KernelRidge(alpha=PENALTY, kernel="rbf", gamma=SHARPNESS / 2).fit(points, labels)
    np.testing.assert_allclose(scores(ridge, queries), peer.predict(queries), atol=1e-4)


@pytest.mark.parametrize("group", [0, 1, 2, 50])
def test_held_out_scores_are_those_of_fitting_again_without_the_group(task, group):
    points, labels, _ = task
    out, everyone, anchors = group == GROUPS, np.arange(len(points)), points[::4].copy()
    _, held_out = fit_exactly(points, csr_array(labels), GROUPS, 1)
    np.testing.assert_allclose(held_out[out], naive.exact_ridge(points[~out], labels[~out], points[out]), atol=1e-4)
    _, held_out = fit_with_landmarks(points.__getitem__, everyone, csr_array(labels), anchors, everyone, GROUPS, 1)
    expected = naive.landmark_ridge(points[~out], labels[~out], anchors, points[out])
    np.testing.assert_allclose(held_out[out], expected, atol=1e-3)


def test_the_fit_with_landmarks_matches_least_squares(task, monkeypatch):
    monkeypatch.setattr("fastanno.models.calibrated.ridge._CHUNK", 64)
    points, labels, queries = task
    photos, anchors = np.arange(10, len(points)), points[::4].copy()
    ridge, _ = fit_with_landmarks(points.__getitem__, photos, csr_array(labels), anchors, photos[:5], GROUPS, 2)
    expected = naive.landmark_ridge(points[photos], labels[photos], anchors, queries)
    np.testing.assert_allclose(scores(ridge, queries), expected, atol=1e-3)


def test_the_space_finds_the_principal_axes_and_keeps_the_length_that_they_miss():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(600, 300)) / np.arange(1, 301)) @ random.normal(size=(300, 300))
    rows = rows.astype(np.float32)
    space = fit_space(rows, [(100, 3.0), (200, 1.0)], 64, 1)
    standard = (rows - space.centre) * space.scales
    assert standard[:, :100].var(axis=0).sum() == pytest.approx(0.75, rel=1e-3)
    axes = space.axes[0]
    assert abs(PCA(10).fit(standard).components_ @ axes).diagonal().min() > 0.999
    projected = standard @ axes
    whole = np.c_[(projected * space.gains)[:, :-1], np.full(600, space.lift), standard - projected @ axes.T]
    points, lengths = space.embed(rows)
    np.testing.assert_allclose(lengths[:, 0], np.linalg.norm(whole, axis=1), rtol=1e-3)
    np.testing.assert_allclose(points * lengths, whole[:, :64], atol=1e-4)
