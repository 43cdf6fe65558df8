"""Whether one picture is another, edited: saved again, resized, turned, cropped, or changed in tone."""

from collections.abc import Iterator
from functools import cache

import numpy as np

#: The least correlation of two thumbnails, whole and cropped. docs/statements.md gives the errors at these values.
_WHOLE, _CROPPED = 0.88, 0.85
_SHARES = np.arange(1, 0.59, -0.04)  # of a side, that a crop may keep
_PLACES = 0.025  # the step between a crop's positions, as a share of the side


def orientations(image: np.ndarray) -> list[np.ndarray]:
    """The eight ways to turn and mirror it."""
    return [np.rot90(side, turns) for side in (image, image[:, ::-1]) for turns in range(4)]


def _correlation(some: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each of `some` thumbnails with the `other`: the least over their horizontal, vertical and mixed differences.

    Differences ignore the overall tone; and taking the least, a shared horizon or a shared sun is not enough.
    """

    def differences(images: np.ndarray) -> Iterator[np.ndarray]:
        across = np.diff(images, axis=2)
        for part in across, np.diff(images, axis=1), np.diff(across, axis=1):
            flat = part.reshape(len(images), -1)
            yield flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6)

    pairs = zip(differences(some), differences(other[None]), strict=True)
    return np.min([first @ second[0] for first, second in pairs], axis=0)


@cache
def _windows(side: int) -> np.ndarray:
    """`(windows, side, side)` matrices, each of which enlarges a part of a line to the whole by interpolation."""
    cells = np.arange(side) + 0.5
    spans = [(start, share) for share in _SHARES for start in np.arange(0, 1.001 - share, _PLACES)]
    places = np.array([start * side + share * cells for start, share in spans]).clip(0.5, side - 0.5)
    return (1 - np.abs(places[:, :, None] - cells)).clip(0).astype(np.float32)


def _likeness(old: np.ndarray, new: np.ndarray) -> float:
    return float(_correlation(np.array(orientations(new), np.float32), old.astype(np.float32)).max())


def _likeness_of_part(old: np.ndarray, new: np.ndarray) -> float:
    """The best over the parts of `old`. Both are blurred, as an enlarged part lacks the finest detail."""
    side = len(old)
    blur = (np.eye(side - 1, side, dtype=np.float32) + np.eye(side - 1, side, 1, dtype=np.float32)) / 2
    windows = blur @ _windows(side)
    parts = (windows @ old)[:, None] @ windows.transpose(0, 2, 1)
    return float(_correlation(parts.reshape(-1, side - 1, side - 1), blur @ new @ blur.T).max())


def is_edit(old: np.ndarray, new: np.ndarray, *, crops: bool) -> bool:
    """Judged by their thumbnails. Looking for `crops` takes about as long as decoding a camera's JPEG."""
    if np.array_equal(old, new) or _likeness(old, new) >= _WHOLE:
        return True
    return crops and _likeness_of_part(old, new) >= _CROPPED


def fingerprints(thumbnails: np.ndarray) -> np.ndarray:
    """A number for each, that stays the same if only its photo's metadata or orientation changes."""
    mixed = np.random.default_rng(0).integers(1 << 55, size=256)
    return mixed[thumbnails.reshape(len(thumbnails), -1)].sum(axis=1)
