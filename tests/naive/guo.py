"""Guo et al. (2011), slowly and obviously."""

import colorsys
import math
from collections import Counter
from fractions import Fraction

import numpy as np


def _hue_bin(red, green, blue):
    hue = colorsys.rgb_to_hsv(red / 255, green / 255, blue / 255)[0]
    return int(8 * hue + 1e-9) % 8  # a hue on a border belongs to the bin above


def histogram(photo):
    counts = np.zeros((6, 8))
    for red, green, blue in photo.reshape(-1, 3).tolist():
        value = max(red, green, blue)
        saturation = Fraction(value - min(red, green, blue), value or 1)
        bins = (
            red // 32,
            green // 32,
            blue // 32,
            _hue_bin(red, green, blue),
            min(int(8 * saturation), 7),
            value // 32,
        )
        counts[range(6), bins] += 1
    grey, directions = photo.astype(int).sum(axis=2), np.zeros(16)
    for y in range(1, grey.shape[0] - 1):
        for x in range(1, grey.shape[1] - 1):
            dx, dy = grey[y, x + 1] - grey[y, x - 1], grey[y + 1, x] - grey[y - 1, x]
            directions[round(math.degrees(math.atan2(dy, dx)) / 22.5) % 16] += math.hypot(dx, dy)
    gradients = directions / directions.sum() if directions.any() else np.full(16, 1 / 16)
    return np.concatenate([counts.ravel() / photo.size, gradients])


def dct_matrix(size):
    """Equation 1, with the two cases of α the right way round. Row k is frequency k."""
    k, n = np.mgrid[:size, :size]
    return np.sqrt(np.where(k == 0, 1, 2) / size) * np.cos(np.pi * (n + 0.5) * k / size)


def resolution(rows, length):
    padded = np.pad(rows.astype(float), ((0, 0), (0, max(64 - rows.shape[1], 0))))
    return (padded @ dct_matrix(padded.shape[1]).T)[:, :length] @ dct_matrix(length)


def margins(rows, training, length):
    tie = 1e-5 * np.abs(training.astype(float)).mean()
    return resolution(rows, length) - np.median(resolution(training, length), axis=0) - tie


def codes(rows, training, lengths=range(1, 65)):
    """`(levels, n)`; value i of a resolution is bit i."""
    levels = [(margins(rows, training, length) > 0).tolist() for length in lengths]
    return np.array([[sum(bit << i for i, bit in enumerate(bits)) for bits in level] for level in levels], np.uint64)


def shared_counts(query_codes, training_codes):
    """`(queries, photos)`, by the paper's database of (code, photo) pairs."""
    database = {}
    for level, row in enumerate(training_codes.tolist()):
        for photo, code in enumerate(row):
            database.setdefault((level, code), []).append(photo)
    counts = np.zeros((query_codes.shape[1], training_codes.shape[1]), int)
    for query, own in enumerate(query_codes.T.tolist()):
        for key in enumerate(own):
            counts[query, database.get(key, [])] += 1
    return counts


def hamming(queries, codes):
    return np.array(
        [
            [sum((a ^ b).bit_count() for a, b in zip(q, c, strict=True)) for c in codes.tolist()]
            for q in queries.tolist()
        ]
    )


def l1(queries, rows):
    return np.abs(queries.astype(float)[:, None] - rows).sum(axis=2)


def nearest(distances, count):
    """Positions and distances; the earlier position wins a tie."""
    order = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return order, np.take_along_axis(distances, order, axis=1)


def ranked_words(voters, labels):
    """One query's words, best first: by votes, then by the nearest voter, then by frequency."""
    votes = Counter(word for photo in voters for word in np.flatnonzero(labels[photo]).tolist())

    def merit(word):
        first = next((rank for rank, photo in enumerate(voters) if labels[photo, word]), 0)
        return -votes[word], first, -labels[:, word].sum()

    return sorted(range(labels.shape[1]), key=merit)
