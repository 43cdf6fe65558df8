import numba
import numpy as np
import pytest

from fastanno.kernels.core import simd
from fastanno.kernels.core.transpose import LANES, load_columns, store_columns


@numba.njit
def through_columns(values, at, stride, columns, copy):
    a, b, c, d = load_columns(values, at, stride)
    for row, column in enumerate((a, b, c, d)):
        simd.store_row(columns, row, column)
    store_columns(copy, at, stride, a, b, c, d)


@pytest.mark.parametrize(("at", "stride"), [(0, 4), (3, 13)])
def test_columns_are_a_gather_and_a_scatter(at, stride):
    values = np.arange(1, at + LANES * stride + 1, dtype=np.float32)
    columns, copy = np.empty((4, LANES), np.float32), np.zeros_like(values)
    through_columns(values, at, stride, columns, copy)
    np.testing.assert_array_equal(columns, values[at + stride * np.arange(LANES) + np.arange(4)[:, None]])
    np.testing.assert_array_equal(copy, np.where(np.isin(values, columns), values, 0))
