"""Which photos of a large collection are learned from, which are landmarks, and which are withheld.

The photos' keys decide, so that a small change to the collection changes few of the choices.
"""

from typing import TYPE_CHECKING

import numpy as np

from fastanno.models.calibrated.training import uniform
from fastanno.models.common.splits import MAX_CELLS

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LONGEST_BURST = 1000
MOST_WITHHELD = 5120
EXAMPLES = 8  # landmarks that each word should have
_CUT = 0.02  # the queue of landmarks is cut in steps of this share


def _ranks(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each photo's place in a shuffle of its own group."""
    order = np.lexsort([keys, groups])
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def thin_bursts(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The sorted positions of all photos, but at most LONGEST_BURST of any group of near-duplicates."""
    return np.flatnonzero(_ranks(groups, keys) < LONGEST_BURST)


def choose_landmarks(labels: "csr_array", groups: np.ndarray, keys: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` positions, sorted: a few of each word, then any; one of each group before a second.

    The queue is cut at one of a few fixed places, so that a photo that joins seldom pushes another out.
    """
    draws, ranks = uniform(keys, 1), _ranks(groups, keys)
    queue = np.lexsort([draws, ranks])
    by_word = labels[queue].tocsc()
    by_word.sort_indices()
    places = np.arange(by_word.nnz) - np.repeat(by_word.indptr[:-1], np.diff(by_word.indptr))
    priority = np.full(len(queue), EXAMPLES)
    np.minimum.at(priority, by_word.indices, places)
    order = np.argsort(priority, kind="stable")[: most + 1]
    batches = np.c_[priority[order], ranks[queue[order]], np.log(draws[queue[order]] + 1e-300) // _CUT]
    whole = (batches != batches[-1]).any(axis=1) | (len(order) <= most)
    return np.sort(queue[order[: max(np.count_nonzero(whole), 1)]])


def withhold_groups(groups: np.ndarray, keys: np.ndarray, words: int) -> np.ndarray:
    """The sorted positions of whole groups: about MOST_WITHHELD photos, or fewer if the vocabulary is huge."""
    count = min(len(groups), MOST_WITHHELD, max(MAX_CELLS // words, 1))
    turns = uniform(keys[np.unique(groups, return_index=True)[1]], 2)[np.unique(groups, return_inverse=True)[1]]
    return np.flatnonzero(turns <= np.partition(turns, count - 1)[count - 1])


def members(groups: np.ndarray) -> list[np.ndarray]:
    """The positions in each group."""
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def batch_groups(groups: np.ndarray, size: int) -> list[np.ndarray]:
    """Sorted batches of about `size` positions, which divide no group."""
    order = np.argsort(groups, kind="stable")
    batches = np.searchsorted(groups[order], groups[order]) // size
    return [np.sort(batch) for batch in np.split(order, np.flatnonzero(np.diff(batches)) + 1)]
