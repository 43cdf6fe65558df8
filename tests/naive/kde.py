"""Kernel density estimation for each word, as equations 1, 3, 5 and 7 of Yavlinsky et al. have it."""

import numpy as np
from scipy.special import logsumexp


def log_posteriors(log_kernels, labels):
    """log p(w|x) from (queries, photos) logs of kernel values and (photos, words) labels."""
    labels = np.asarray(labels, bool)
    joint = np.full((len(log_kernels), labels.shape[1]), -np.inf)
    for word, carried in enumerate(labels.T):
        if carried.any():
            density = logsumexp(log_kernels[:, carried], axis=1) - np.log(carried.sum())
            joint[:, word] = density + np.log(carried.sum() / labels.sum())
    return joint - logsumexp(joint, axis=1, keepdims=True)


def gaussian_log_kernels(queries, rows, bandwidth):
    queries, rows = np.asarray(queries, float), np.asarray(rows, float)
    varies = np.ptp(rows, axis=0) > 0
    queries, rows = queries[:, varies], rows[:, varies]
    widths = bandwidth * rows.std(axis=0, ddof=1)
    return np.array([-0.5 * (((query - rows) / widths) ** 2).sum(axis=1) for query in queries])


def gaussian_log_posteriors(queries, rows, labels, bandwidth):
    return log_posteriors(gaussian_log_kernels(queries, rows, bandwidth), labels)
