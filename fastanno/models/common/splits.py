"""Which training photos are withheld for tuning.

A withheld photo is scored against all training photos outside its own group of near-duplicates.
"""

import numpy as np

from fastanno.models.common.duplicates import connect

MAX_CELLS = 10_000_000  # held-out probabilities that a model keeps


def withhold(photos: int, words: int, most: int) -> np.ndarray:
    """The sorted positions of a seeded sample of at most `most` photos; fewer if the vocabulary is huge."""
    count = min(photos, most, max(MAX_CELLS // words, 1))
    return np.sort(np.random.default_rng(0).choice(photos, count, replace=False))


def merge_groups(found: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Group numbers from 0 up. Photos that share a group of either kind get the same one."""
    if given is None:
        return found
    first_given = found.max() + 1
    components = connect(found, first_given + given, first_given + given.max() + 1)
    return np.unique(components[found], return_inverse=True)[1]
