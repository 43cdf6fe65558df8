import numpy as np

from fastanno.kernels.core.half import to_float16, to_float32

EVERY_HALF = np.arange(2**16, dtype=np.uint16).view(np.float16)


def assert_identical(found, expected):
    assert found.dtype == expected.dtype and np.array_equal(found, expected, equal_nan=True)
    assert np.array_equal(np.signbit(found), np.signbit(expected))


def test_widening_equals_numpys_for_every_value():
    halves = EVERY_HALF.reshape(256, 256)[:, ::-1]
    with np.errstate(invalid="ignore"):
        assert_identical(to_float32(halves), halves.astype(np.float32))


def test_narrowing_equals_numpys_at_ties_beside_them_and_anywhere():
    steps = np.sort(EVERY_HALF[np.isfinite(EVERY_HALF)].astype(np.float32))
    ties = np.r_[(steps[1:] + steps[:-1]) / 2, np.float32([65_520, np.inf, -np.inf])]
    anywhere = np.random.default_rng(0).integers(2**32, size=200_001, dtype=np.uint32).view(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.r_[steps, ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), anywhere]
        assert_identical(to_float16(values), values.astype(np.float16))


def test_no_rows():
    assert to_float32(to_float16(np.empty((0, 5), np.float32))).shape == (0, 5)
