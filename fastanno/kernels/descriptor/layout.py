"""The layout of a descriptor. Importing this module does not import Numba."""

LEVELS, HUES = 8, 10  # the palette's bins along L, and along each of a and b
PALETTE = HUES * HUES * LEVELS
#: The lower triangles of the pooled matrices, from how many channels each has.
PATCHES, _EVEN, _ODD, _RECTIFIED = (channels * (channels + 1) // 2 for channels in (36, 25, 18, 39))
EDGES = _EVEN + _ODD + _RECTIFIED  # at one scale
#: The widths of the parts of a descriptor, in order.
PARTS = {
    "patches": PATCHES,
    "fine edges": _EVEN + _ODD,
    "fine edge magnitudes": _RECTIFIED,
    "coarse edges": _EVEN + _ODD,
    "coarse edge magnitudes": _RECTIFIED,
    "palette": PALETTE + 1,  # and the noisiness
}
WIDTH = sum(PARTS.values())
