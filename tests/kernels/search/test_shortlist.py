import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.search.nearest import empty_heaps, ranked
from fastanno.kernels.search.postings import inverted_index
from fastanno.kernels.search.shortlist import fill_shortlists, rank_candidates
from tests.naive import guo


def shortlists(codes, tags, probes, finest, budget, wanted):
    index = inverted_index(codes, np.broadcast_to(tags, codes.shape), 10_000)
    candidates, bounds = np.empty(len(probes) * budget, np.int32), np.empty(len(probes) + 1, np.int64)
    fill_shortlists(probes, finest, *index, budget, wanted, candidates, bounds)
    return [sorted(part) for part in np.split(candidates, bounds[1:])[:-1]]


@given(seed=st.integers(0, 999), wanted=st.integers(1, 200))
def test_a_shortlist_is_the_sharing_photos_within_the_least_sufficient_radius(seed, wanted):
    random = np.random.default_rng(seed)
    codes, probes = (random.integers(12, size=size, dtype=np.uint64) for size in ((4, 200), (3, 4, 3)))
    tags, finest = (random.integers(2**64, size=size, dtype=np.uint64) for size in (200, 3))
    distances = guo.hamming(finest[:, None], tags[:, None])
    for query, found in enumerate(shortlists(codes, tags, probes, finest, 2400, wanted)):
        sharing = np.flatnonzero((codes[:, None] == probes[query, :, :, None]).any(axis=(0, 1)))
        radius = np.sort(distances[query, sharing])[:wanted][-1]
        assert found == sharing[distances[query, sharing] <= radius].tolist()


@pytest.mark.parametrize(("budget", "expected"), [(5, [*range(95, 100)]), (8, [0, 1, 2, *range(95, 100)])])
def test_the_budget_goes_to_the_shortest_lists(budget, expected):
    codes = np.repeat(np.uint64([1, 2, 3]), [95, 3, 2])[None]
    probes, tags = np.uint64([[[1, 2, 3]]]), np.zeros(100, np.uint64)
    assert shortlists(codes, tags, probes, tags[:1], budget, 100) == [expected]


@pytest.mark.parametrize("width", [64, 192])
def test_candidates_are_ranked_by_l1(width):
    rows = frozen(np.random.default_rng(0).integers(256, size=(90, width), dtype=np.uint8))
    candidates, heaps = np.arange(90, dtype=np.int32), empty_heaps(2, 5)
    rank_candidates(rows[:2], rows, candidates, np.array([0, 40, 90]), heaps)
    distances = guo.l1(rows[:2], rows)
    distances[0, 40:] = distances[1, :40] = np.inf
    np.testing.assert_array_equal(ranked(heaps, np.int32), guo.nearest(distances, 5))
