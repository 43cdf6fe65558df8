"""How far the calibration can be trusted for a photo: it says nothing of photos unlike all those learned.

Each landmark has a radius. A photo's novelty is the least distance / radius over all landmarks.
"""

from typing import NamedTuple

import numpy as np

_USUAL = 0.99  # the share of photos that are within the common radius of another
_FALL = 0.1  # a photo whose novelty is this far above 1 has its probabilities divided by e
#: A landmark of a rare kind, such as a scanned page, has a radius of this many times the distance to its
#: neighbour; but at most this share of its distance to the centre, where unrelated photos begin.
_PAST_NEIGHBOUR, _OF_LENGTH = 1.3, 0.95
_HIGH = 0.85  # a quantile that outliers do not move
_TAIL = 2.6  # (z of about 99.6%) / (z of _HIGH), for a normal distribution
_OUTLIERS = 4  # this many of the greatest distances are too noisy to set the radius
_FEW_GROUPS = 6  # probabilities are divided by 1 + this / groups², so that two photos give at most 0.4


def familiar_radii(gaps: np.ndarray, lengths: np.ndarray, groups: int) -> np.ndarray:
    """From each landmark's distances to the nearest of another group (∞ if none) and to the centre."""
    known = gaps[np.isfinite(gaps)]
    share = np.clip(1 - _OUTLIERS / groups, _HIGH, _USUAL)
    middle, high, usual = np.quantile(known if len(known) else lengths, [0.5, _HIGH, share]) + 1e-6
    # Extrapolate the tail as a log-normal, so that outliers cannot widen it.
    common = min(usual, middle * (high / middle) ** _TAIL)
    return np.maximum(common, np.minimum(_PAST_NEIGHBOUR * gaps, _OF_LENGTH * lengths))


class Confidence(NamedTuple):
    groups: float  # of near-duplicates among the training photos: a handful can make nothing sure

    def log_factors(self, novelty: np.ndarray) -> np.ndarray:
        """`(n, 1)` logarithms of what all of a photo's probabilities are multiplied by."""
        beyond = (novelty[:, None] - 1).clip(0, 1) / _FALL
        return -float(np.log1p(_FEW_GROUPS / self.groups**2)) - beyond * beyond
