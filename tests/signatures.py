"""Made-up colour signatures, and their distances by POT."""

import numpy as np
import ot
from scipy.spatial.distance import cdist


def random_signatures(seed, count, clusters=16):
    """Like those of photos: clusters of unequal mass scattered about each signature's own colour."""
    random = np.random.default_rng(seed)
    centres = random.normal((50, 0, 0), 15, (count, 1, 3)) + random.normal(0, (15, 6, 6), (count, clusters, 3))
    return np.concatenate([random.exponential(1, (count, clusters, 1)), centres], axis=2)


def degenerate_signatures(seed, count, clusters=16):
    """Masses of 0, 1 or 2, or all equal, on a grid so small that centres repeat and costs tie."""
    random = np.random.default_rng(seed)
    signatures = random.integers(0, 3, (count, clusters, 4)).astype(float)
    signatures[:, 0, 0] = signatures[::2, :, 0] = 1
    signatures[::3, :, 2:] = 0
    return signatures


def pot_matrix(a, b):
    a, b = ([(one[:, 0] / one[:, 0].sum(), one[:, 1:]) for one in side.astype(float)] for side in (a, b))
    return np.array([[ot.emd2(p, q, cdist(x, y), check_marginals=False) for q, y in b] for p, x in a])
