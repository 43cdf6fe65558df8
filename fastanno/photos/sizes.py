"""The size that photos are brought to, and the steps on the way there."""

from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from fastanno.errors import InputError, PhotoError

WORKING_AREA = 192 * 128
MAX_PIXELS = 512_000_000
MAX_SIDE = 1_000_000
MAX_BYTES = 2_000_000_000
SHORTEST_SIDE = 32
#: Averaging blocks is quick, but blurs and aliases. So it stops at this multiple of the working size.
MARGIN = 2
#: An iPhone's 320×240 thumbnail has 78% of the pixels that pretrained models ask for, and more than they take in.
_LEAST_SHARE = 0.75
_SHAPE_TOLERANCE = 0.01  # cameras round a preview's sides: Sony's is 1616×1080 for 3:2


class Draft(NamedTuple):
    """A decoded photo, perhaps reduced or from a preview, and what remains to be done to it."""

    pixels: np.ndarray  # (h, w, 3) uint8
    full_size: tuple[int, int]  # the photo's own height and width
    extent: tuple[float, float]  # the same, measured in `pixels`, whose last row and column may be partial
    orientation: int = 1
    profile: bytes = b""

    def serves(self, area: int) -> bool:
        """Whether decoding again for `area` would show little more."""
        return self.extent == self.full_size or self.extent[0] * self.extent[1] >= _LEAST_SHARE * area


def check_size(height: int, width: int) -> None:
    """Refuse a photo whose header promises too many pixels."""
    if height * width > MAX_PIXELS:
        raise PhotoError(f"too large: {width}×{height} pixels, and the limit is {MAX_PIXELS // 10**6} megapixels")
    if max(height, width) > MAX_SIDE:
        raise PhotoError(f"too large: {width}×{height} pixels, and the limit for a side is {MAX_SIDE:,}")


def require_sides(photo: np.ndarray) -> None:
    """Refuse pixels that are too few for the features' kernels, which read whole vectors."""
    height, width = photo.shape[:2]
    if min(height, width) < SHORTEST_SIDE:
        raise InputError(f"a photo needs {SHORTEST_SIDE} pixels a side, not {width}×{height}: enlarge it")


@lru_cache(maxsize=1024)
def working_size(height: int, width: int, area: int) -> tuple[int, int]:
    """The height and width of about `area` pixels in the same shape, but with no side under 32."""
    scale = sqrt(area / (height * width))
    longest = area // SHORTEST_SIDE
    return (
        max(SHORTEST_SIDE, min(longest, round(height * scale))),
        max(SHORTEST_SIDE, min(longest, round(width * scale))),
    )


@lru_cache(maxsize=1024)
def block_size(height: int, width: int, area: int) -> int:
    """The side of the largest blocks that may be averaged before the photo is resized."""
    rows, columns = working_size(height, width, area)
    return max(1, int(min(height / rows, width / columns) / MARGIN))


def draft_area(area: int) -> int:
    """The area to decode for. The working size's draft, with its margin, has enough pixels for larger ones too."""
    return WORKING_AREA if area <= MARGIN**2 * WORKING_AREA else area


def can_stand_in(preview: tuple[int, int], photo: tuple[int, int], area: int) -> bool:
    """Whether a preview of this height and width has the photo's shape, and need not be enlarged to `area`."""
    rows, columns = working_size(*photo, area)
    stretch = preview[0] * photo[1] / (preview[1] * photo[0])
    return abs(stretch - 1) <= _SHAPE_TOLERANCE and preview[0] >= rows and preview[1] >= columns
