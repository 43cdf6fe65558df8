import numba
import numpy as np
from scipy.special import entr

from fastanno.kernels.core import simd
from fastanno.kernels.tamura.entropy import entropy


@numba.njit
def fill_entropies(packed, out):
    for at in range(0, len(out), 16):
        first, second = simd.load(packed[0], at, 16), simd.load(packed[1], at, 16)
        third, fourth = simd.load(packed[2], at, 16), simd.load(packed[3], at, 16)
        simd.store(out, at, entropy(first, second, third, fourth))


def test_entropies_match_scipy_and_are_0_for_a_single_bin():
    random = np.random.default_rng(0)
    totals = np.repeat(np.arange(170), 320)
    counts = random.multinomial(totals, random.dirichlet([0.1] * 16, len(totals)))
    counts[::5] = totals[::5, None] * np.eye(16, dtype=int)[random.integers(16, size=len(totals) // 5)]
    out = np.empty(len(totals), np.float32)
    fill_entropies(np.ascontiguousarray(counts.astype(np.uint8).view(np.int32).T), out)
    np.testing.assert_allclose(out, entr(counts / np.maximum(totals, 1)[:, None]).sum(axis=1), rtol=0, atol=2e-4)
    assert not out[counts.max(axis=1) == totals].any()
