"""What the calibrated model learns from."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.models.common.base import Rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Examples(NamedTuple):
    """Some photos. Keys are distinct random numbers that stay with a photo from one fit to the next."""

    rows: Rows
    labels: "csr_array"  # (photos, words)
    keys: np.ndarray  # (photos,) uint64
    circumstances: np.ndarray | None = None  # (photos, 4): seconds, latitude, longitude, folder number; or NaN
    groups: np.ndarray | None = None  # (photos,) equal for photos that must be held out together


class Text(NamedTuple):
    """The words' names in the space of a text-image model. Asked for only when a word is new."""

    vectors: Callable[[np.ndarray], np.ndarray]  # from word numbers to (words, width)
    background: Callable[[], np.ndarray]  # (hundreds, width): fixed everyday words


class TrainingSet(NamedTuple):
    word_keys: np.ndarray  # (words,) uint64, which stay with a word as keys do with a photo
    sample: Rows  # some thousands of the collection's photos, tagged or not
    #: Labels are 1 for a keyword. The other words are a no, as unreliable as the tagging is incomplete.
    tagged: Examples | None = None
    #: Labels are 1 for accepted, and −1 for rejected. The other words are unknown.
    answered: Examples | None = None
    text: Text | None = None


def random_keys(count: int) -> np.ndarray:
    """Keys for photos or words that have none of their own."""
    return np.random.default_rng(0).integers(1 << 64, size=count, dtype=np.uint64)


def uniform(keys: np.ndarray, draw: int) -> np.ndarray:
    """A number from 0 to 1 for each key; another for each `draw`. Samples made so survive small changes."""
    mixed = (keys + np.uint64(draw)) * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / the golden ratio
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(11)) / 2.0**53


def positions_of(sought: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each of `sought` is among `keys`, or -1."""
    if not len(keys):
        return np.full(len(sought), -1)
    order = np.argsort(keys, kind="stable")
    found = order[np.searchsorted(keys, sought, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == sought, found, -1)
