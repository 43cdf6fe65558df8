"""Gaussian KDE for each word, on NumPy and on scikit-learn."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax


def label_matrix(keywords):
    """`(photos, words)` booleans, and the words."""
    words = np.unique([word for own in keywords for word in own])
    labels = np.zeros((len(keywords), len(words)), bool)
    for row, own in zip(labels, keywords, strict=True):
        row[np.searchsorted(words, own)] = True
    return labels, words


class NumpyKDE:
    """One float32 product, one exp and one sparse product. Words whose photos are all far away get 0."""

    def __init__(self, rows, labels, bandwidth):
        self.centre, self.widths = rows.mean(axis=0), bandwidth * rows.std(axis=0, ddof=1)
        self.points = (rows - self.centre) / self.widths
        self.half_squares = np.square(self.points).sum(axis=1, keepdims=True) / 2
        self.by_word = csr_array(labels.T, dtype=np.float32)

    def predict_proba(self, rows):
        kernels = self.points @ ((rows - self.centre) / self.widths).T
        kernels -= self.half_squares
        kernels -= kernels.max(axis=0)
        sums = self.by_word @ np.exp(kernels, out=kernels)
        return (sums / sums.sum(axis=0)).T


class ScikitKDE:
    """A `KernelDensity` for each word."""

    def __init__(self, rows, labels, bandwidth):
        from sklearn.neighbors import KernelDensity

        self.deviations, self.log_prior = rows.std(axis=0, ddof=1), np.log(labels.sum(axis=0))
        points = rows / self.deviations
        self.densities = [KernelDensity(bandwidth=bandwidth).fit(points[carried]) for carried in labels.T]

    def predict_proba(self, rows):
        logs = [density.score_samples(rows / self.deviations) for density in self.densities]
        return softmax(np.transpose(logs) + self.log_prior, axis=1)
