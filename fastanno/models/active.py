"""Active learning of one word: what a person's answers say of every photo, and whose answers would teach most.

The learner is the calibrated model's own correction for answers, fitted for this word alone.
"""

from typing import NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import unpack
from fastanno.kernels.scoring.answers import dot_products, kernel_sums
from fastanno.models.calibrated.answers import SHARPNESS, Answers, fit_answers, prior_covariance
from fastanno.models.calibrated.logistic import sigmoid

#: The log-odds about which photos are asked: a probability of ⅓. After a few answers the probabilities are too
#: low, and on training photos both AP and F1 were higher than at ½.
BOUNDARY = -0.7
CANDIDATES = 160  # the least certain photos, among which the next are chosen; more gained nothing
_DRAWS = 2000  # from a posterior: its quantiles are then good to about a hundredth
_TYPICAL_SIMILARITY = 0.5  # of a doubtful photo to the answered ones


class Sample(NamedTuple):
    points: np.ndarray  # (n, dimensions)
    offsets: np.ndarray  # (n,) the log-odds before any answer
    gains: np.ndarray  # (n,) the region gains of the word's name


class WordLearner:
    """`known` are the answered photos, in the order of `answers`, and then some random ones that anchor the rest.

    `tags` counts the tagged photos that the offsets have learned this word from.
    """

    def __init__(self, known: Sample, answers: np.ndarray, tags: int) -> None:
        from scipy.sparse import csr_array

        self._answered = Sample(*(part[: len(answers)] for part in known))
        keys, signs = np.arange(len(answers), dtype=np.uint64), csr_array(np.where(answers, 1, -1)[:, None])
        offsets, gains = known.offsets[:, None], known.gains[:, None]
        self._fit: Answers = fit_answers(
            np.zeros(1, int), signs, keys, known.points, offsets, gains, np.array([tags]), 1
        )
        self._weights = frozen(unpack(self._fit.coefficients)[:, 0])
        rise = np.exp(SHARPNESS * (_TYPICAL_SIMILARITY - 1)) - np.exp(-SHARPNESS)
        self._direction = frozen(
            (self._weights[: len(known.points)] @ known.points * (rise / _TYPICAL_SIMILARITY)).astype(np.float32)
        )
        #: Each answered photo's log-odds by the other answers alone.
        self.held_out = (
            self._answered.offsets
            + self._fit.correction(self._answered.points, offsets[: len(keys)], gains[: len(keys)], keys)[:, 0]
        )

    @property
    def terms(self) -> int:
        """The cost of `similarity_part` for one photo."""
        return len(self._weights)

    def line(self, offsets: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The log-odds but for `similarity_part`."""
        return offsets + self._fit.line(offsets, gains)

    def similarity_part(self, codes: np.ndarray, scales: np.ndarray, which: np.ndarray) -> np.ndarray:
        """For the points `codes[which] * scales[which]`."""
        out = np.empty(len(which), np.float32)
        kernel_sums(frozen(codes), frozen(scales), frozen(which), self._fit.points, self._weights, SHARPNESS, out)
        return out

    def estimated_similarity_part(self, codes: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """For all the points, as a linear function: the kernel is replaced by a secant."""
        out = np.empty(len(codes), np.float32)
        dot_products(frozen(codes), frozen(scales), self._direction, out)
        return out


def most_teaching(
    candidates: Sample, log_odds: np.ndarray, answered: Sample, theirs: np.ndarray, tags: int, count: int
) -> list[int]:
    """Choose greedily the candidates whose answers most reduce the variance of all doubtful candidates' log-odds.

    That is I-optimal design under Laplace's approximation. It prefers a photo that stands for many, and never
    asks twice about a burst. `log_odds` and `theirs` are the present ones of `candidates` and `answered`.
    """
    both, last = Sample(*map(np.concatenate, zip(candidates, answered, strict=True))), len(log_odds)
    prior = prior_covariance(*both, tags).astype(np.float64)
    chances = sigmoid(np.r_[log_odds - BOUNDARY, theirs].astype(np.float64))
    information = np.maximum(chances * (1 - chances), 1e-9)
    noisy = prior[last:, last:] + np.diag(1 / information[last:])
    covariance = prior[:last, :last] - prior[:last, last:] @ np.linalg.solve(noisy, prior[last:, :last])
    chosen: list[int] = []
    for _ in range(min(count, last)):
        spreads = covariance.diagonal() + 1 / information[:last]
        gains = information[:last] @ np.square(covariance) / spreads
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best]) / spreads[best]
    return chosen


def most_varied(points: np.ndarray, seen: np.ndarray, count: int) -> list[int]:
    """With no example to go by, choose greedily the points that best stand for all, beside those `seen`."""
    similarities, chosen = points @ points.T, list[int]()
    covered = (points @ seen.T).max(axis=1, initial=0)
    for _ in range(min(count, len(points))):
        gains = np.maximum(similarities - covered, 0).sum(axis=1)
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covered = np.maximum(covered, similarities[best])
    return chosen


def share_interval(sizes: np.ndarray, checks: np.ndarray, right: np.ndarray) -> tuple[float, float]:
    """The 90% credible interval of the share of right photos, from random checks in strata of these sizes.

    Each stratum's rate has Jeffreys' prior, so one without a check may hold anything.
    """
    if not sizes.sum():
        return 0.0, 1.0
    random = np.random.default_rng(0)
    rates = random.beta(right + 0.5, checks - right + 0.5, (_DRAWS, len(sizes)))
    low, high = np.quantile(random.binomial(sizes, rates).sum(axis=1) / sizes.sum(), [0.05, 0.95]).tolist()
    return low, high
