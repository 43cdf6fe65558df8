import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.search.hamming import interleave, nearest_codes
from tests.naive import guo


@given(words=st.integers(1, 9), seed=st.integers(0, 999), photos=st.integers(1, 200), count=st.integers(0, 210))
def test_hamming_matches_the_naive_version(seed, photos, count, words):
    codes = np.random.default_rng(seed).integers(2**64, size=(photos + 2, words), dtype=np.uint64)
    codes[0] = 0  # as the padding is
    expected = guo.nearest(guo.hamming(codes[:2], codes[2:]), count)
    np.testing.assert_array_equal(nearest_codes(codes[:2], interleave(codes[2:]), photos, count), expected)


@pytest.mark.parametrize("words", [1, 8, 100])
def test_hamming_agrees_with_faiss(words):
    codes = np.random.default_rng(0).integers(2**64, size=(5001, words), dtype=np.uint64)
    index = faiss.IndexBinaryFlat(64 * words)
    index.add(codes.view(np.uint8))
    expected = index.search(codes[:20].view(np.uint8), 10)[0]
    np.testing.assert_array_equal(nearest_codes(codes[:20], interleave(codes), len(codes), 10)[1], expected)
