"""An order of the words that does not depend on their order in the vocabulary."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def commonest_first(labels: "csr_array") -> np.ndarray:
    """The columns of `(photos, words)` labels. Ties go by Σ √position over the photos that carry the word."""
    photos, words = labels.shape
    roots = np.repeat(np.sqrt(np.arange(photos)), np.diff(labels.indptr))
    counts = np.bincount(labels.indices, minlength=words)
    return np.lexsort((np.bincount(labels.indices, roots, words), -counts))
