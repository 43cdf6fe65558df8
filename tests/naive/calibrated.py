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


def soften(x, knee):
    return x / np.sqrt(abs(x) + knee)


def evidence(similarities, scores, labels, landmarks, hubness):
    """`(words, features)` for one photo. Landmarks with a similarity of −∞ are left out."""
    counts, present = labels.sum(axis=0), np.isfinite(similarities)
    prior, rarity = (counts + 0.5) / (len(labels) + 1), ((counts + 3) / (counts.min() + 3)) ** -0.25
    discounts = [min((counts == max(count - 1, 0)).sum() / (counts == count).sum(), 1) for count in counts]
    absent = labels[landmarks[~present]].sum(axis=0) * discounts
    frequency = (counts - absent + 0.5) / (len(labels) - (~present).sum() + 1)
    unweighted = (labels[landmarks].sum(axis=0) - absent) / present.sum()
    voters, similar = labels[landmarks[present]], (similarities - hubness)[present]

    def profile(x):
        x = (x - prior) * rarity
        return x / np.sqrt((x * x).sum(axis=-1, keepdims=True) + 1e-4)

    def log_odds(share):
        return np.log((share + 1e-3 * frequency) / (np.maximum(1 - share, 0) + 0.01))

    def vote(exponents):
        return log_odds(np.average(voters, axis=0, weights=np.exp(exponents)))

    features = [vote(11 * profile(voters) @ profile(scores) + 17 * similar), vote(12 * similar) - log_odds(unweighted)]
    features += [scores, soften(scores, 0.05), soften((scores - frequency) / np.sqrt(frequency), 0.5)]
    return np.transpose([*features, log_odds(frequency), np.full(len(scores), similarities.max())])


def log_probabilities(features, base, limits, pairs):
    terms = np.insert((features.clip(limits[0], limits[1]) - limits[2]) * limits[3], 0, 1, axis=-1)
    odds = base[0] + features @ base[1:] + np.einsum("...i,ij,...j", terms, np.tril(pairs), terms)
    return -np.logaddexp(0, -odds)
