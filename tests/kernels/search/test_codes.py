"""Multiple quantization's codes and probes."""

import numpy as np
import pytest
import scipy.fft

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
