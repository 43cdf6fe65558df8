"""Which training photos are withheld for tuning.

A withheld photo is scored against all training photos outside its own group of near-duplicates.
"""

import numpy as np

MAX_CELLS = 10_000_000  # held-out probabilities that a model keeps


def withhold(photos: int, words: int, most: int) -> np.ndarray:
    """The sorted positions of a seeded sample of at most `most` photos; fewer if the vocabulary is huge."""
    count = min(photos, most, max(MAX_CELLS // words, 1))
    return np.sort(np.random.default_rng(0).choice(photos, count, replace=False))


def merge_groups(found: np.ndarray, given: np.ndarray | None) -> np.ndarray:
    """Group numbers from 0 up. Photos that share a group of either kind get the same one."""
    if given is None:
        return found
    from scipy.sparse import coo_array  # slow to import, and only fitting needs it
    from scipy.sparse.csgraph import connected_components

    first_given = found.max() + 1
    nodes = first_given + given.max() + 1
    links = coo_array((np.ones(len(found), bool), (found, first_given + given)), shape=(nodes, nodes))
    return np.unique(connected_components(links, directed=False)[1][found], return_inverse=True)[1]
