"""Which training photos are withheld for tuning.

A withheld photo is scored against all training photos outside its own group of near-duplicates.
"""

import numpy as np

MAX_CELLS = 10_000_000  # held-out probabilities that a model keeps


def withhold(photos: int, words: int, most: int) -> np.ndarray:
    """The sorted positions of a seeded sample of at most `most` photos; fewer if the vocabulary is huge."""
    count = min(photos, most, max(MAX_CELLS // words, 1))
    return np.sort(np.random.default_rng(0).choice(photos, count, replace=False))
