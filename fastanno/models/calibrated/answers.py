"""What a person's answers about single words add: kernel logistic regression, with the model so far as its offset.

Each word learns from its own answers alone, so answering one word changes no other. Its log-odds o become
o + intercept + slope × o + weight × g + Σ coefficient × k(photo, answered photo), with k = exp(γ (s − 1)) − exp(−γ)
of their similarity s. g is the region gain of the word's name, or 0: answers show whether it is a small thing.
The parts are one Gaussian process, fitted by Laplace's method.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.product import columns_of, pack, product, unpack
from fastanno.models.calibrated.logistic import sigmoid
from fastanno.models.calibrated.training import positions_of
from fastanno.parallel import map_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Past these numbers, the answers that the model already expected are left out.
MOST_PHOTOS, MOST_A_WORD = 4096, 768
#: Prior variances of the kernel's part, the intercept, the slope and the weight; and γ. Chosen by simulated reviews.
_AMPLITUDE, _LINE, SHARPNESS = 60.0, np.array([4.0, 0.2, 0.08]), 1.4
#: Less is left to learn of a word with many tags: the variances halve at this count. The kernel's keeps this share.
_HALF_KNOWN, _LEAST_LEFT = 30, 0.1
_SURE = 8.0  # offsets are clipped here before the slope multiplies them
#: Random photos, labelled with their present probabilities, hold the rest of the collection in place. Together they
#: weigh as one answer, and as _ANCHOR_WEIGHT more for each yes that no rejection balances.
ANCHORS, _ANCHOR_WEIGHT, _YESES_A_NO = 64, 4.0, 3
_LONGEST_STEP, _CONVERGED = 2.0, 0.01  # in log-odds


def _kernel(similarities: np.ndarray) -> np.ndarray:
    """0 for unrelated photos, so that a few answers do not move them all."""
    return np.exp(SHARPNESS * (similarities - 1)) - np.float32(np.exp(-SHARPNESS))


def _variances(tags: float) -> tuple[float, np.ndarray]:
    left = 1 / (1 + tags / _HALF_KNOWN)
    return max(left, _LEAST_LEFT) * _AMPLITUDE, left * _LINE


def _line_terms(offsets: np.ndarray, gains: np.ndarray) -> np.ndarray:
    return np.array([np.ones(len(offsets)), offsets.clip(-_SURE, _SURE), gains])


def prior_covariance(points: np.ndarray, offsets: np.ndarray, gains: np.ndarray, tags: float) -> np.ndarray:
    """Of the corrections to some photos' log-odds `offsets`, for a word that so many tagged photos carry."""
    (amplitude, line), terms = _variances(tags), _line_terms(offsets, gains)
    return amplitude * _kernel(points @ points.T) + terms.T * line @ terms


class Answers(NamedTuple):
    words: np.ndarray  # the words that have answers
    counts: np.ndarray  # how many each has
    points: np.ndarray  # packed (dimensions, photos): the answered photos, then the anchors
    coefficients: np.ndarray  # packed (photos and their padding, words)
    lines: np.ndarray  # (3, words): intercepts, slopes and the weights of region gains
    keys: np.ndarray  # of the answered photos
    own_effects: np.ndarray  # (answered photos, words): what a photo's own answer adds to its log-odds

    def line(self, offsets: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The part of the correction that depends on no similarity."""
        return self.lines[0] + self.lines[1] * offsets.clip(-_SURE, _SURE) + self.lines[2] * gains

    def correction(
        self, points: np.ndarray, offsets: np.ndarray, gains: np.ndarray, held_out: np.ndarray | None = None
    ) -> np.ndarray:
        """What to add to `(photos, answered words)` log-odds. `held_out` are the photos' keys."""
        out = product(_kernel(product(points, self.points)), self.coefficients)[:, : len(self.words)]
        out += self.line(offsets, gains)
        if held_out is not None:
            places = positions_of(held_out, self.keys)
            out[places >= 0] -= self.own_effects[places[places >= 0]]
        return out

    def directions(self, columns: np.ndarray) -> np.ndarray:
        """`(len(columns), dimensions)`: the linear part of some words' corrections."""
        return columns_of(self.coefficients, columns) @ unpack(self.points).T


def laplace(kernel: np.ndarray, offsets: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The most probable coefficients, and each example's effect on itself (Rasmussen and Williams, algorithm 3.1)."""
    coefficients, values = np.zeros((2, len(targets)))
    for _ in range(40):
        chances = sigmoid(offsets + values)
        noise = 1 / np.maximum(weights * chances * (1 - chances), 1e-8)
        system = kernel + np.diag(noise)
        step = np.linalg.solve(system, values + noise * weights * (targets - chances)) - coefficients
        longest = np.abs(kernel @ step).max()
        coefficients += step * _LONGEST_STEP / max(longest, _LONGEST_STEP)
        values = kernel @ coefficients
        if longest < _CONVERGED:
            break
    held_out_variances = (1 / np.linalg.inv(system).diagonal() - noise).clip(0, kernel.diagonal())
    return np.array([coefficients, coefficients * held_out_variances])


def _most_surprising(surprises: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-surprises, kind="stable")[:most])


def fit_answers(
    words: np.ndarray,
    labels: "csr_array",
    keys: np.ndarray,
    points: np.ndarray,
    offsets: np.ndarray,
    gains: np.ndarray,
    tags: np.ndarray,
    workers: int | None,
) -> Answers:
    """`points`, `offsets` and `gains` are of the answered photos and then the anchors; all else is only of `words`.

    `labels` are 1, −1 or 0 for unknown, and `tags` counts the tagged photos that carry each word.
    """
    signs, count = labels.astype(np.int8).toarray(), len(keys)
    surprises = np.where(signs != 0, sigmoid(-signs * offsets[:count]), -1)
    kept = _most_surprising(surprises.max(axis=1), MOST_PHOTOS)
    used = np.r_[kept, count : len(points)]
    points, offsets, anchors = points[used], offsets[used], np.arange(len(kept), len(used))
    coefficients, effects = np.zeros((2, len(used), len(words)), np.float32)
    lines = np.zeros((len(_LINE), len(words)), np.float32)

    def fit(word: int) -> None:
        own = np.flatnonzero(signs[kept, word])
        own = own[_most_surprising(surprises[kept[own], word], MOST_A_WORD)]
        yes, photos = signs[kept[own], word] > 0, np.r_[own, anchors]
        unbalanced = max(int(yes.sum()) - _YESES_A_NO * int((~yes).sum()), 0)
        weights = np.r_[np.ones(len(own)), np.full(len(anchors), (1 + _ANCHOR_WEIGHT * unbalanced) / ANCHORS)]
        offset, gain = offsets[photos, word].astype(np.float64), gains[used[photos], word]
        kernel, (amplitude, line) = prior_covariance(points[photos], offset, gain, tags[word]), _variances(tags[word])
        fitted, effects[photos, word] = laplace(kernel, offset, np.r_[yes, sigmoid(offset[len(own) :])], weights)
        coefficients[photos, word] = amplitude * fitted
        lines[:, word] = line * (_line_terms(offset, gain) @ fitted)

    list(map_threads(fit, range(len(words)), workers))
    packed = pack(points.T)
    padded = np.pad(coefficients, ((0, len(packed) * packed.shape[2] - len(points)), (0, 0)))
    return Answers(
        words, np.count_nonzero(signs, axis=0), packed, pack(padded), lines, keys[kept], effects[: len(kept)]
    )
