import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import GROUP, pack
from fastanno.kernels.scoring.answers import dot_products, kernel_sums


@given(st.integers(0, 130), st.integers(1, 140), st.sampled_from([64, 192]), st.integers(0, 99))
def test_it_is_a_weighted_sum_of_gaussian_kernels(count, answers, dimensions, seed):
    random = np.random.default_rng(seed)
    codes = random.integers(-127, 128, (150, dimensions), np.int8)
    scales = (1 / np.linalg.norm(codes.astype(float), axis=1)).astype(np.float32)
    points, which = codes * scales[:, None], random.integers(150, size=count)
    answered, weights = points[random.integers(150, size=answers)], random.normal(size=answers).astype(np.float32)
    out = np.empty(count, np.float32)
    padded = np.pad(weights, (0, -answers % GROUP))
    kernel_sums(frozen(codes), frozen(scales), frozen(which), pack(answered.T), frozen(padded), 1.4, out)

    naive = [sum(weights * (np.exp(1.4 * (answered @ points[at] - 1)) - np.exp(-1.4))) for at in which]
    np.testing.assert_allclose(out, naive, atol=1e-4)
    np.testing.assert_allclose(
        out, ((rbf_kernel(points, answered, gamma=0.7) - np.exp(-1.4)) @ weights)[which], atol=1e-4
    )


@given(st.integers(0, 70), st.sampled_from([64, 768]), st.integers(0, 99))
def test_dot_products_are_numpys(count, dimensions, seed):
    random = np.random.default_rng(seed)
    codes, scales = random.integers(-128, 128, (count, dimensions), np.int8), random.random(count, np.float32)
    direction, out = random.normal(size=dimensions).astype(np.float32), np.empty(count, np.float32)
    dot_products(frozen(codes), frozen(scales), frozen(direction), out)
    np.testing.assert_allclose(out, codes @ direction.astype(float) * scales, atol=0.01)
