"""The logistic function, and many small logistic regressions at once: one for each word."""

from typing import NamedTuple

import numpy as np

SUREST = 80.0  # log-odds whose exponential still fits a float32
_LONGEST_STEP = 2.0  # of any cell's log-odds: undamped, Newton's method diverges on rare words
_UNLIKELY, _ONE_IN = 0.005, 16  # of the false cells below this probability, only one in so many is used


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds.clip(-SUREST, SUREST)))


def log_sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds)))


class Cells(NamedTuple):
    """Pairs of a photo and a word. The log-odds of one are its offset + its features · its word's parameters."""

    words: np.ndarray
    offsets: np.ndarray
    features: np.ndarray  # (parameters, cells)
    truth: np.ndarray
    weights: np.ndarray

    def change(self, parameters: np.ndarray) -> np.ndarray:
        """What `(words, parameters)` add to the offsets."""
        return np.asarray(
            sum(feature * own.take(self.words) for feature, own in zip(self.features, parameters.T, strict=True))
        )

    def losses(self, parameters: np.ndarray) -> np.ndarray:
        """Each word's negative log-likelihood."""
        odds = self.offsets + self.change(parameters)
        return np.bincount(self.words, self.weights * (odds * ~self.truth - log_sigmoid(odds)), len(parameters))


def sample_cells(log_odds: np.ndarray, needed: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, ...]:
    """The photos, words and weights of all `needed` or likely cells, and of some others, by the photos' `keys`."""
    always = needed | (log_odds > np.log(_UNLIKELY))
    stride = min(_ONE_IN, -(-len(log_odds) // 64))
    photos, words = np.nonzero(always | ((keys % stride)[:, None] == np.arange(log_odds.shape[1]) % stride))
    return photos, words, np.where(always[photos, words], 1.0, stride)


def newton_step(cells: Cells, parameters: np.ndarray, precisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Better `(words, parameters)` under a Gaussian prior around 0, and each word's covariance of them."""
    count, size = parameters.shape
    chances = sigmoid(cells.offsets + cells.change(parameters))
    errors, curvatures = cells.weights * (cells.truth - chances), cells.weights * chances * (1 - chances)
    gradients, hessians = -precisions * parameters, np.zeros((count, size, size)) + np.eye(size) * precisions[..., None]
    for i, feature in enumerate(cells.features):
        gradients[:, i] += np.bincount(cells.words, errors * feature, count)
        for j in range(i + 1):
            hessians[:, i, j] += np.bincount(cells.words, curvatures * feature * cells.features[j], count)
            hessians[:, j, i] = hessians[:, i, j]
    covariances = np.linalg.inv(hessians)
    steps, longest = np.einsum("wij,wj->wi", covariances, gradients), np.full(count, _LONGEST_STEP)
    np.maximum.at(longest, cells.words, np.abs(cells.change(steps)))
    return parameters + steps * (_LONGEST_STEP / longest)[:, None], covariances
