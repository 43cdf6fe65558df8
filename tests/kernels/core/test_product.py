import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.core.product import pack, product


@given(st.integers(0, 20), st.integers(1, 300), st.integers(1, 140), st.integers(0, 99))
def test_equals_numpy_and_ignores_the_batch(count, depth, columns, seed):
    random = np.random.default_rng(seed)
    rows, matrix = random.normal(size=(count, depth)).astype("f4"), random.normal(size=(depth, columns))
    packed = pack(matrix)
    result = product(rows, packed)
    np.testing.assert_allclose(result[:, :columns], rows @ matrix, atol=1e-3)
    assert not result[:, columns:].any()
    for at in range(count):
        assert np.array_equal(product(rows[at : at + 1], packed)[0], result[at])
