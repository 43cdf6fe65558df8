"""Tamura's maps as the definitions read: OpenCV's box filters and whole-array NumPy, with no loop over pixels.

`moments.py` has the same maps after tuning, with byte counts, tables for logarithms and arrays reused.
"""

import cv2
import numpy as np

from bench.peers.moments import EDGE, WINDOW, contrast


def coarseness(lightness):
    height, width = lightness.shape
    padded, gaps = cv2.copyMakeBorder(lightness, 16, 16, 16, 16, EDGE), []
    for half in 1, 2, 4, 8, 16:
        means = cv2.blur(padded, (2 * half, 2 * half), borderType=EDGE)
        left, right, above, below = (
            means[16 + y : 16 + y + height, 16 + x : 16 + x + width]
            for y, x in ((0, -half), (0, half), (-half, 0), (half, 0))
        )
        gaps.append(np.maximum(np.abs(right - left), np.abs(below - above)))
    return np.argmax(gaps, axis=0) + 1


def directionality(lightness):
    padded, prewitt = cv2.copyMakeBorder(lightness, 6, 6, 6, 6, EDGE), np.float32([[-1, 0, 1]] * 3)
    dx, dy = (cv2.filter2D(padded, -1, kernel, borderType=EDGE) for kernel in (prewitt, prewitt.T))
    strong = np.abs(dx) + np.abs(dy) >= 2 * 4.7
    bins = (np.arctan2(dy, dx) * (16 / np.pi) + 16.00001).astype(np.uint8) % 16
    votes = (strong & (bins == np.arange(16, dtype=np.uint8)[:, None, None])).astype(np.float32)
    counts = np.array([cv2.boxFilter(vote, -1, WINDOW, normalize=False)[6:-6, 6:-6] for vote in votes])
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return -(shares * np.log(np.maximum(shares, 1e-9))).sum(axis=0)


def tamura(lightness):
    return np.array([coarseness(lightness), contrast(lightness), directionality(lightness)], np.float32)
