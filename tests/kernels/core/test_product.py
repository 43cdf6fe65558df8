import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.core import simd
from fastanno.kernels.core.product import pack, pack_unit, product, unpack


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


@given(st.integers(0, 14), st.integers(250, 700), st.integers(1, 140), st.sampled_from([0, 0.01, 1, 1e6]))
def test_unit_columns_give_five_digits_and_ignore_the_batch(count, depth, columns, length):
    random = np.random.default_rng(depth)
    matrix = random.standard_t(1, (depth, columns))  # some columns are nearly all in one value
    matrix /= np.linalg.norm(matrix, axis=0)
    rows = np.float32(length * matrix.T[random.integers(columns, size=count)])  # so products are as great as can be
    packed = pack_unit(matrix)
    result = product(rows, packed)
    np.testing.assert_allclose(result[:, :columns], rows @ matrix, rtol=0, atol=1e-4 * max(length, 1))
    assert not result[:, columns:].any()
    for at in range(count):
        assert np.array_equal(product(rows[at : at + 1], packed)[0], result[at])


def test_packing_again_loses_nothing_and_points_are_rounded_alike_on_both_sides():
    points = np.random.default_rng(0).normal(size=(70, 301)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    packed = pack_unit(points.T)
    np.testing.assert_allclose(unpack(packed)[:301, :70], points.T, atol=2e-5)
    assert np.array_equal(pack_unit(unpack(packed)), packed)
    similarities = product(points, packed)[:, :70]
    assert np.array_equal(similarities, similarities.T)


@pytest.mark.parametrize("paired", [False, True])
def test_a_matrix_that_any_cpu_packed_works_here(monkeypatch, paired):
    monkeypatch.setattr(simd, "HAS_PAIRED_DOT", paired)
    matrix = np.random.default_rng(0).uniform(-0.05, 0.05, (300, 9)).astype(np.float32)
    packed = pack_unit(matrix)
    assert packed.dtype == (np.int32 if paired else np.float32)
    np.testing.assert_allclose(product(matrix.T, packed)[:, :9], matrix.T @ matrix, atol=1e-4)
