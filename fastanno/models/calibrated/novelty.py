"""How far the calibration can be trusted for a photo: it says nothing of photos unlike all those learned.

Each landmark has a reach. A photo's strangeness is its least distance to a landmark, in units of that reach.
"""

from typing import NamedTuple

import numpy as np

_USUAL = 0.99  # the share of photos that are within the common reach of another
_FALL = 0.1  # a photo this much stranger than 1 has its probabilities divided by e
#: A landmark of a rare kind, such as a scanned page, reaches past its neighbour; but not to unrelated photos.
_PAST_NEIGHBOUR, _OF_LENGTH = 1.3, 0.95


def find_reaches(gaps: np.ndarray, lengths: np.ndarray, groups: int) -> np.ndarray:
    """From each landmark's distances to the nearest of another group (∞ if none) and to the centre."""
    known = gaps[np.isfinite(gaps)]
    share = np.clip(1 - 4 / groups, 0.85, _USUAL)  # the farthest of a few say little
    middle, high, usual = np.quantile(known if len(known) else lengths, [0.5, 0.85, share]) + 1e-6
    common = min(usual, middle * (high / middle) ** 2.6)  # where a log-normal tail would be: oddities aside
    return np.maximum(common, np.minimum(_PAST_NEIGHBOUR * gaps, _OF_LENGTH * lengths))


class Trust(NamedTuple):
    groups: float  # of near-duplicates among the training photos: a handful can make nothing sure

    def log_factors(self, strangeness: np.ndarray) -> np.ndarray:
        """`(n, 1)` logarithms of what all of a photo's probabilities are multiplied by."""
        beyond = (strangeness[:, None] - 1).clip(0, 1) / _FALL
        return -float(np.log1p(6 / self.groups**2)) - beyond * beyond
