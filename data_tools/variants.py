"""Seeded crops, mirrors and colour shifts of real photos: as many realistic photos as a test needs."""

from collections.abc import Sequence

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel

BLOCK = 64  # variants that share one random generator
_LEAST_SIDE, _LEAST_SHARE = 32, 0.6
_LANES = 96  # bytes: whole pixels, and no more than the narrowest row
_repeated = simd.shuffler((0, 1, 2) * (_LANES // 3))
_mirrored = simd.shuffler(_LANES - 3 - at + 2 * (at % 3) for at in range(_LANES))


@strict_kernel
def _cut(photo: np.ndarray, top: int, left: int, mirror: bool, shift: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` from a window of `photo`. `shift` is int16: three gains in 64ths, then three offsets."""
    gain, offset = simd.load(shift, 0, 3), simd.load(shift, 3, 3)
    gain, offset = _repeated(gain, gain), _repeated(offset, offset)
    last = 3 * out.shape[1] - _LANES
    for row in range(out.shape[0]):
        source = 3 * ((top + row) * photo.shape[1] + left)
        for start in range(0, last + _LANES, _LANES):
            at = min(start, last)
            pixels = simd.load(photo, source + (last - at if mirror else at), _LANES)
            if mirror:
                pixels = _mirrored(pixels, pixels)
            shifted = ((simd.convert(pixels, np.int16) * gain + 32) >> 6) + offset
            clipped = simd.minimum(simd.maximum(shifted, 0), 255)
            simd.store(out, 3 * row * out.shape[1] + at, simd.convert(clipped, np.uint8))


def vary_block(originals: Sequence[np.ndarray], block: int, seed: int = 0) -> list[np.ndarray]:
    """Variants `block * BLOCK` onwards. Variant i shows original `i % len(originals)`.

    Each keeps 60% to 100% of each side, is mirrored half the time, and has its exposure changed by up to
    15%, each channel's gain by 5% more, and its black level by up to 10. No original has a side under 32.
    """
    random = np.random.default_rng([seed, block])
    photos = [originals[at % len(originals)] for at in range(block * BLOCK, (block + 1) * BLOCK)]
    whole = np.array([photo.shape[:2] for photo in photos])
    sizes = np.maximum(whole * random.uniform(_LEAST_SHARE, 1, whole.shape), _LEAST_SIDE).astype(int)
    corners, mirrors = random.integers(whole - sizes + 1), random.random(BLOCK) < 0.5
    gains = 64 * random.uniform(0.85, 1.15, (BLOCK, 1)) * random.uniform(0.95, 1.05, (BLOCK, 3))
    shifts = np.hstack([gains.round(), random.integers(-10, 11, (BLOCK, 1)).repeat(3, 1)]).astype(np.int16)
    variants = [np.empty((height, width, 3), np.uint8) for height, width in sizes.tolist()]
    for photo, (top, left), mirror, shift, out in zip(
        photos, corners.tolist(), mirrors.tolist(), shifts, variants, strict=True
    ):
        _cut(frozen(photo), top, left, mirror, shift, out)
    return variants
