"""How far the calibration can be trusted for a photo: it says nothing of photos unlike all those learned."""

from typing import NamedTuple

import numpy as np

_USUAL = 0.99  # the share of held-out photos that keep their probabilities
_FALL = 0.1  # of the reach: a photo this much beyond it has its probabilities divided by e


class Familiarity(NamedTuple):
    reach: float  # how far from the nearest landmark nearly all held-out photos were
    log_cap: float  # below 0 if there were few photos

    def log_trust(self, distances: np.ndarray) -> np.ndarray:
        """`(n, 1)` logarithms of a factor for a photo's probabilities, by its nearest landmark's distance."""
        beyond = (distances[:, None] / self.reach - 1).clip(0, 1) / _FALL
        return self.log_cap - beyond * beyond


def fit_familiarity(distances: np.ndarray, lengths: np.ndarray, groups: int) -> Familiarity:
    """From held-out photos' distances to their nearest landmarks; if they have none, from `lengths`."""
    known = distances[np.isfinite(distances)]
    share = np.clip(1 - 4 / groups, 0.85, _USUAL)  # the farthest of a few say little
    middle, high, usual = np.quantile(known if len(known) else lengths, [0.5, 0.85, share]) + 1e-6
    reach = min(usual, middle * (high / middle) ** 2.6)  # where a log-normal tail would be: oddities aside
    return Familiarity(float(reach), float(np.log(groups**2 / (groups**2 + 6))))
