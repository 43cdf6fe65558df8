"""The parts of the calibrated model, slowly, in float64."""

import numpy as np


def kernel(a, b):
    return np.exp(2 * (a.astype(float) @ b.T - 1))


def exact_ridge(points, labels, queries):
    return kernel(queries, points) @ np.linalg.solve(kernel(points, points) + 0.11 * np.eye(len(points)), labels)


def landmark_ridge(points, labels, anchors, queries):
    """Least squares on the kernel values to the anchors, with an intercept that is not penalised."""
    design, sought = (np.c_[kernel(x, anchors), np.ones(len(x))] for x in (points, queries))
    penalty = np.pad(0.11 * kernel(anchors, anchors), (0, 1))
    return sought @ np.linalg.solve(design.T @ design + penalty, design.T @ labels)


def votes(similarities, scores, labels, landmarks, hubness):
    """The log-odds of each word's two votes for one photo. Landmarks with a similarity of −∞ are left out."""
    counts, present = labels.sum(axis=0), np.isfinite(similarities)
    frequencies, rarity = (counts + 0.5) / (len(labels) + 1), ((counts + 3) / (counts.min() + 3)) ** -0.25
    voters, similar = labels[landmarks[present]], (similarities - hubness)[present]

    def profile(x):
        x = (x - frequencies) * rarity
        return x / np.sqrt((x * x).sum(axis=-1, keepdims=True) + 1e-4)

    exponents = 11 * profile(voters) @ profile(scores) + 17 * similar, 12 * similar
    shares = np.array([np.average(voters, axis=0, weights=np.exp(exponent)) for exponent in exponents])
    return np.log((shares + 1e-3 * frequencies) / (np.maximum(1 - shares, 0) + 0.01))


def log_odds(features, blend, limits, pairs):
    """`features` are last."""
    terms = np.insert((features.clip(limits[0], limits[1]) - limits[2]) * limits[3], 0, 1, axis=-1)
    return blend[0] + features @ blend[1:] + np.einsum("...i,ij,...j", terms, np.tril(pairs), terms)
