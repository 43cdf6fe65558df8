import numba
import numpy as np
import pytest

from fastanno.kernels.core import exponential, simd


def apply(function, values):
    @numba.njit
    def run(values, out):
        for at in range(0, len(values), 8):
            simd.store(out, at, function(simd.load(values, at, 8)))

    values = np.asarray(values, np.float32)
    out = np.empty_like(values)
    run(values, out)
    return values.astype(float), out


def test_exp2_is_accurate_and_underflows_to_zero():
    x, found = apply(exponential.exp2, [0, 1, -3, -125, -200, -1e30, -np.inf, 10, *np.linspace(-124, 127, 8000)])
    assert found[:8].tolist() == [1, 2, 0.125, 0, 0, 0, 0, 1024]
    np.testing.assert_allclose(found[8:], 2 ** x[8:], rtol=3e-7)


def test_exp():
    x, found = apply(exponential.exp, np.linspace(-86, 87, 8000))
    np.testing.assert_allclose(found, np.exp(x), rtol=1e-5)


@pytest.mark.parametrize(("function", "exact"), [(exponential.log2, np.log2), (exponential.log, np.log)])
def test_logarithms(function, exact):
    x, found = apply(function, [1, *np.geomspace(1e-37, 1e38, 3999), *np.linspace(0.5, 2, 4000)])
    assert found[0] == 0
    np.testing.assert_allclose(found, exact(x), rtol=2e-7, atol=2e-7)


def test_rough_log2_of_counts():
    x, found = apply(exponential.rough_log2, np.arange(256))
    assert np.isfinite(found[0])
    np.testing.assert_allclose(found[1:], np.log2(x[1:]), atol=3e-5)
