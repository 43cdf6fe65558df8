import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastanno.models.common.metrics import choose_words


@given(st.integers(1, 40), st.none() | st.integers(1, 50), st.sampled_from([-np.inf, 0, 3]), st.integers(0, 99))
def test_equals_a_stable_sort(words, top, floor, seed):
    scores = np.random.default_rng(seed).integers(-1, 6, (4, words)).astype("f4")
    for row, chosen, count in zip(scores, *choose_words(scores, top, floor), strict=True):
        expected = [word for word in np.argsort(-row, kind="stable") if row[word] >= floor][:top]
        assert chosen[:count].tolist() == expected
