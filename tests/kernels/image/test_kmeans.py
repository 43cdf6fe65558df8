import numpy as np
import pytest

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.image.kmeans import CLUSTERS, ROUNDS, cluster_colours, copy_grid
from tests.naive.kmeans import kmeans


def cluster(points):
    clusters = np.empty((CLUSTERS, 4), np.float32)
    cluster_colours(np.ascontiguousarray(points.T, np.float32), clusters)
    return clusters


@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_plain_lloyd(seed):
    points = np.random.default_rng(seed).normal((50, 0, 0), 20, (256, 3)).astype(np.float32)
    np.testing.assert_allclose(cluster(points), kmeans(points, CLUSTERS, ROUNDS), atol=1e-4)


@pytest.mark.parametrize("count", [1, 15, 63, 65, 1000])
def test_keeps_the_mass_and_the_mean(count):
    points = np.random.default_rng(0).normal((50, 0, 0), 20, (count, 3))
    clusters = cluster(points)
    assert clusters[:, 0].sum() == pytest.approx(1)
    np.testing.assert_allclose(clusters[:, 0] @ clusters[:, 1:], points.mean(axis=0), atol=1e-4)


@pytest.mark.parametrize("colours", [1, 2, 15, 16])
def test_few_colours_get_a_cluster_each(colours):
    random = np.random.default_rng(0)
    palette, which = np.sort(random.uniform(0, 100, (colours, 3)), axis=0), random.integers(colours, size=999)
    clusters = cluster(palette[which])
    used = clusters[clusters[:, 0] > 0]
    assert np.isfinite(clusters).all()
    expected = np.column_stack([np.bincount(which) / 999, palette])
    np.testing.assert_allclose(used[used[:, 1].argsort()], expected, atol=1e-3)


@pytest.mark.parametrize("stride", [1, 3, 20])
def test_copy_grid(stride):
    photo = np.random.default_rng(0).integers(256, size=(7, 11, 3), dtype=np.uint8)
    grid = np.empty(photo[::stride, ::stride].shape, np.uint8)
    copy_grid(frozen(photo), stride, grid)
    assert (grid == photo[::stride, ::stride]).all()
