import numba
import numpy as np
import pytest
from scipy.special import xlogy

from fastanno.kernels.core import simd
from fastanno.kernels.tamura import entropy


@pytest.mark.parametrize("spread", [entropy._spread, entropy._spread_by_polynomial], ids=["native", "portable"])
def test_both_ways_to_an_entropy(spread):
    @numba.njit
    def run(totals, packed, out):
        for at in range(0, len(out), 16):
            first, second = simd.load(packed[0], at, 16), simd.load(packed[1], at, 16)
            third, fourth = simd.load(packed[2], at, 16), simd.load(packed[3], at, 16)
            simd.store(out, at, spread(simd.load(totals, at, 16), (first, second, third, fourth)))

    random = np.random.default_rng(0)
    totals = np.tile(np.arange(170, dtype=np.int32), 16)
    counts = random.multinomial(totals, random.dirichlet([0.1] * 16, len(totals)))
    packed = np.ascontiguousarray(counts.astype(np.uint8).view(np.int32).T)
    out = np.empty(len(totals), np.float32)
    run(totals, packed, out)
    assert (np.abs(out - (xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1))) <= 2e-4 * totals).all()
    assert not out[counts.max(axis=1) == totals].any()
