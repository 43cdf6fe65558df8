"""Which photos of a large collection are learned from, which are landmarks, and which are withheld. All are seeded."""

from typing import TYPE_CHECKING

import numpy as np

from fastanno.models.common.splits import withhold

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LONGEST_BURST = 1000
MOST_WITHHELD = 5000
_EXAMPLES = 8  # landmarks that each word should have


def _ranks(groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each photo's place in a shuffle of its own group."""
    order = np.lexsort([random.random(len(groups)), groups])
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def thin_bursts(groups: np.ndarray) -> np.ndarray:
    """The sorted positions of all photos, but at most LONGEST_BURST of any group of near-duplicates."""
    return np.flatnonzero(_ranks(groups, np.random.default_rng(0)) < LONGEST_BURST)


def choose_landmarks(labels: "csr_array", photos: np.ndarray, groups: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` of `photos`, sorted: a few of each word, then any; one of each group before a second."""
    random = np.random.default_rng(0)
    queue = photos[np.lexsort([random.random(len(photos)), _ranks(groups[photos], random)])]
    by_word = labels[queue].tocsc()
    by_word.sort_indices()
    places = np.arange(by_word.nnz) - np.repeat(by_word.indptr[:-1], np.diff(by_word.indptr))
    priority = np.full(len(queue), _EXAMPLES)
    np.minimum.at(priority, by_word.indices, places)
    return np.sort(queue[np.argsort(priority, kind="stable")[:most]])


def withhold_groups(photos: np.ndarray, groups: np.ndarray, words: int) -> np.ndarray:
    """The sorted positions of whole groups of `photos`, about as many as `splits.withhold` allows."""
    own, count = groups[photos], len(withhold(len(photos), words, MOST_WITHHELD))
    turns = np.random.default_rng(0).permutation(own.max() + 1)[own]
    return photos[turns <= np.partition(turns, count - 1)[count - 1]]
