"""An order of the words that owes nothing to their order in the vocabulary."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def commonest_first(labels: "csr_array") -> np.ndarray:
    """The columns of `(photos, words)` labels. Equally common words are ordered by their photos."""
    photos, words = labels.shape
    roots = np.repeat(np.sqrt(np.arange(photos)), np.diff(labels.indptr))
    counts = np.bincount(labels.indices, minlength=words)
    return np.lexsort((np.bincount(labels.indices, roots, words), -counts))
