import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.search.nearest import empty_heaps, ranked
from fastanno.kernels.search.postings import inverted_index, most_shared
from tests.naive import guo


@given(seed=st.integers(0, 999), photos=st.integers(1, 150), buckets=st.integers(1, 300))
def test_shared_counts_equal_the_naive_ones(seed, photos, buckets):
    random = np.random.default_rng(seed)
    codes = random.choice(random.integers(2**64, size=6, dtype=np.uint64), (7, photos + 3))
    queries, training, heaps = codes[:, :3], codes[:, 3:], empty_heaps(3, photos)
    most_shared(frozen(queries.T), *inverted_index(training, training, buckets), heaps)
    expected = guo.nearest(7 - guo.shared_counts(queries, training), photos)
    np.testing.assert_array_equal(ranked(heaps, np.int32), expected)
