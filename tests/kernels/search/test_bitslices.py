import numpy as np
import pytest

from fastanno.kernels.search.bitslices import bit_planes, scan_for_shortlists


@pytest.mark.parametrize(
    ("photos", "wanted"), [(1, 1), (64, 64), (65, 7), (512, 511), (1000, 256), (40_000, 300), (40_000, 39_000)]
)
@pytest.mark.parametrize("bits", [1, 6, 56])  # few bits make many ties
def test_a_scan_takes_the_nearest_codes_and_the_earlier_of_equals(photos, wanted, bits):
    codes = np.random.default_rng(0).integers(2**bits, size=photos, dtype=np.uint64)
    queries = np.array([codes[0], codes[0] ^ np.uint64(2**56 - 1), codes[-1] ^ np.uint64(3), 0], np.uint64)
    found = np.empty((len(queries), wanted), np.int32)
    scan_for_shortlists(queries, bit_planes(codes, 56), photos, found)
    nearest = np.argsort(np.bitwise_count(queries[:, None] ^ codes), axis=1, kind="stable")[:, :wanted]
    np.testing.assert_array_equal(np.sort(found), np.sort(nearest))
