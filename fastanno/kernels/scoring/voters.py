"""What `evidence` takes. Importing this module does not import Numba."""

from typing import NamedTuple

import numpy as np

LANES = 16  # photos in a tile
PROFILE_FLOOR = 1e-4  # added to a profile's squared length, which may be 0


class Voters(NamedTuple):
    """The landmarks and their keywords. A photo's profile is (keywords or scores − frequencies) × rarity."""

    starts: np.ndarray  # landmark j's words are words[starts[j] : starts[j + 1]]
    words: np.ndarray
    profile_scales: np.ndarray  # (landmarks,) 1 / the length of its profile
    hubness: np.ndarray  # (landmarks,) half its mean similarity to its neighbours, taken off its similarities
    lengths: np.ndarray  # (landmarks,) of its point, before that was scaled to 1
    radii: np.ndarray  # (landmarks,) the distance within which a photo is still familiar
    frequencies: np.ndarray  # (words,) the share of training photos that carry it
    rarity: np.ndarray  # (words,) a weight that is greater for rarer words
