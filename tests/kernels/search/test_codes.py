"""Multiple quantization's kernels: codes, the inverted index, and the shortlist."""

import numpy as np
import pytest
import scipy.fft
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.search.nearest import empty_heaps, ranked
from fastanno.kernels.search.postings import inverted_index, most_shared
from fastanno.kernels.search.shortlist import fill_shortlists, rank_candidates
from fastanno.models.common.resolutions import Quantizer, resolutions
from tests.naive import guo

ALL = range(1, 65)


def histograms(count, values=64, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(values, 0.3), count).astype(np.float32)


def test_resolutions_agree_with_scipy():
    rows = histograms(9).astype(float)
    spectra = scipy.fft.dct(rows, norm="ortho")
    expected = np.hstack([scipy.fft.idct(spectra[:, :length], norm="ortho") for length in ALL])
    np.testing.assert_allclose(resolutions(rows, ALL), expected, atol=1e-14)
    np.testing.assert_allclose(expected[:, -64:], rows, atol=1e-14)


@pytest.mark.parametrize(("values", "lengths"), [(64, ALL), (5, ALL), (600, (3, 64)), (64, (4, 32, 56))])
def test_codes_equal_the_naive_ones(values, lengths):
    training, queries = histograms(101, values), histograms(20, values, seed=1)  # a median is a photo's value
    rows = np.vstack([training, queries])
    np.testing.assert_array_equal(Quantizer.learn(training, lengths).codes(rows), guo.codes(rows, training, lengths))


def test_a_value_that_differs_only_by_rounding_sets_no_bit():
    rows = histograms(200)
    assert not Quantizer.learn(rows, ALL).codes(rows)[0].any()


def test_probes_flip_the_two_least_certain_bits():
    rows, lengths = histograms(30), (4, 17, 32, 56)
    probes, finest = Quantizer.learn(rows[10:], lengths).probes(rows[:10])
    codes = guo.codes(rows[:10], rows[10:], lengths)
    np.testing.assert_array_equal(finest, codes[-1])
    for level, length in enumerate(lengths[:-1]):
        weakest = np.argsort(np.abs(guo.margins(rows[:10], rows[10:], length)))[:, :2]
        flips = np.pad(1 << weakest, ((0, 0), (1, 0))).astype(np.uint64)
        np.testing.assert_array_equal(probes[:, level], codes[level, :, None] ^ flips)


@given(seed=st.integers(0, 999), photos=st.integers(1, 150), buckets=st.integers(1, 300))
def test_shared_counts_equal_the_naive_ones(seed, photos, buckets):
    random = np.random.default_rng(seed)
    codes = random.choice(random.integers(2**64, size=6, dtype=np.uint64), (7, photos + 3))
    queries, training, heaps = codes[:, :3], codes[:, 3:], empty_heaps(3, photos)
    most_shared(frozen(queries.T), *inverted_index(training, training, buckets), heaps)
    expected = guo.nearest(7 - guo.shared_counts(queries, training), photos)
    np.testing.assert_array_equal(ranked(heaps, np.int32), expected)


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
