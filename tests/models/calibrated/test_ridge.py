import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge

from fastanno.kernels.core.product import pack, product, unpack
from fastanno.models.calibrated.algebra import BLOCK, invert_factor, solve
from fastanno.models.calibrated.space import fit_space
from fastanno.models.calibrated.tags.ridge import (
    PENALTY,
    SHARPNESS,
    Ridge,
    add_photos,
    change_targets,
    fit_exactly,
    fit_with_landmarks,
    hat_complement,
    held_out_errors,
)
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
    ridge, _ = fit_exactly(points, csr_array(labels), 1)
    peer = KernelRidge(alpha=PENALTY, kernel="rbf", gamma=SHARPNESS / 2).fit(points, labels)
    np.testing.assert_allclose(scores(ridge, queries), peer.predict(queries), atol=1e-4)


def fit(points, labels, anchors):
    if anchors is None:
        return fit_exactly(points, csr_array(labels), 1)
    return fit_with_landmarks(lambda span: (points[span], csr_array(labels[span])), len(points), anchors, 2)


def expected(points, labels, anchors, queries):
    if anchors is None:
        return naive.exact_ridge(points, labels, queries)
    return naive.landmark_ridge(points, labels, anchors, queries)


def held_out(ridge, inverse, points, labels):
    complement = hat_complement(inverse, np.arange(len(points)), product(points, ridge.landmarks))
    return labels - held_out_errors(complement, labels - scores(ridge, points), GROUPS)


@pytest.fixture(params=["exact", "landmarks"])
def anchors(request, task):
    return None if request.param == "exact" else task[0][::4].copy()


@pytest.mark.parametrize("group", [0, 1, 2, 50])
def test_held_out_scores_are_those_of_fitting_again_without_the_group(task, anchors, group):
    (points, labels, _), out = task, group == GROUPS
    found = held_out(*fit(points, labels, anchors), points, labels)
    np.testing.assert_allclose(found[out], expected(points[~out], labels[~out], anchors, points[out]), atol=1e-3)


def test_the_fit_matches_least_squares(task, anchors, monkeypatch):
    monkeypatch.setattr("fastanno.models.calibrated.tags.ridge._CHUNK", 64)
    points, labels, queries = task
    ridge, _ = fit(points, labels, anchors)
    np.testing.assert_allclose(scores(ridge, queries), expected(points, labels, anchors, queries), atol=1e-3)


def test_adding_photos_and_changing_labels_is_fitting_again(task, anchors):
    (points, labels, queries), tolerance = task, 1e-4 if anchors is None else 0.01  # the centre of Φ stays
    earlier = labels[:-4].copy()
    earlier[7] = 1 - earlier[7]
    ridge, inverse = fit(points[:-4], earlier, anchors)
    for new, changed in (np.arange(196, 198), [7]), (np.arange(198, 200), []):
        photos = np.r_[changed, new].astype(int)
        similarities = product(points[photos], ridge.landmarks)
        changes = labels[photos] - np.r_[earlier[changed], scores(ridge, points[new])]
        inverse = add_photos(inverse, points[new], similarities[len(changed) :], 1)
        step, shift = change_targets(inverse, photos, similarities, changes, 1)
        before = unpack(ridge.coefficients)[: len(step), :3]
        step[: len(before)] += before
        landmarks = pack(points[: new[-1] + 1].T) if anchors is None else ridge.landmarks
        ridge = Ridge.of(landmarks, step, ridge.intercepts + shift)
    np.testing.assert_allclose(scores(ridge, queries), expected(points, labels, anchors, queries), atol=tolerance)
    fresh = held_out(*fit(points, labels, anchors), points, labels)
    np.testing.assert_allclose(held_out(ridge, inverse, points, labels), fresh, atol=3 * tolerance)


def test_the_space_finds_the_principal_axes_and_keeps_the_length_that_they_miss():
    random = np.random.default_rng(0)
    rows = (random.normal(size=(600, 300)) / np.arange(1, 301)) @ random.normal(size=(300, 300))
    rows = rows.astype(np.float32)
    space = fit_space(rows.copy(), [(100, 3.0), (200, 1.0)], 64, 1)
    standard = (rows - space.centre) * space.scales
    assert standard[:, :100].var(axis=0).sum() == pytest.approx(0.75, rel=1e-3)
    axes = unpack(space.axes)
    assert abs(PCA(10).fit(standard).components_ @ axes).diagonal().min() > 0.999
    projected = standard @ axes
    whole = np.c_[(projected * space.gains)[:, :-1], np.full(600, space.lift), standard - projected @ axes.T]
    points, lengths = space.embed(rows)
    np.testing.assert_allclose(lengths[:, 0], np.linalg.norm(whole, axis=1), rtol=1e-3)
    np.testing.assert_allclose(points * lengths, whole[:, :64], atol=1e-4)


@pytest.mark.parametrize("distinct", [1, 2, 40, 700])
def test_the_axes_are_orthonormal_and_span_the_rows_however_few_differ(distinct):
    random = np.random.default_rng(distinct)
    scenes = (random.normal(size=(distinct, 50)) / np.arange(1, 51)) @ random.normal(size=(50, 400))
    rows = scenes[np.arange(1400) // 2 % distinct].astype(np.float32)
    rows[1::2] = rows[1]
    space = fit_space(rows.copy(), [(400, 1.0)], 128, 2)
    standard, axes = (rows - space.centre) * space.scales, unpack(space.axes)
    axes = axes[:, np.abs(axes).max(axis=0) > 0]
    np.testing.assert_allclose(axes.T @ axes, np.eye(axes.shape[1]), atol=2e-3)
    np.testing.assert_allclose(standard @ axes @ axes.T, standard, atol=2e-3)
