"""Handing several photos to one call of a kernel: after each call, a thread may have to wait for the GIL."""

from collections.abc import Iterator, Sequence

import numpy as np

PHOTOS_A_CALL = 8
#: Always that many, so that a kernel is compiled once. It does only as many as it has outputs for.
Photos = tuple[np.ndarray, ...]


def writable(rgb: np.ndarray) -> np.ndarray:
    """Contiguous and writable, as a decoder gives it, so that kernels are compiled for one kind of photo."""
    return rgb if rgb.flags.carray else rgb.copy()


def in_groups(photos: Sequence[np.ndarray]) -> Iterator[tuple[Photos, slice]]:
    """Each group, and its place among the photos. The last is filled up with repeats."""
    for start in range(0, len(photos), PHOTOS_A_CALL):
        group = tuple(map(writable, photos[start : start + PHOTOS_A_CALL]))
        yield (group * PHOTOS_A_CALL)[:PHOTOS_A_CALL], slice(start, start + PHOTOS_A_CALL)
