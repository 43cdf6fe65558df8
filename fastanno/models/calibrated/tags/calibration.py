"""From evidence to log-odds: one logistic regression for all words, fitted to held-out photos.

It starts from a fixed blend of a few features and learns a quadratic correction, which a penalty keeps small
when there are few photos.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.models.calibrated.logistic import log_sigmoid, sigmoid
from fastanno.models.calibrated.training import uniform
from fastanno.parallel import map_threads, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The last two exist only where words have names.
FEATURES = ("context vote", "visual vote", "score", "z-score", "frequency", "name", "residual")
#: The intercept and the features' weights before any correction. Only this blend keeps rising past the evidence
#: that held-out photos had. Chosen on training photos, as the penalties were.
_BLEND = {"intercept": -1.8, "context vote": 0.2, "visual vote": 0.5, "score": 4.0, "frequency": 0.3}
_BLEND_WITH_NAMES = {"name": 1.0, "residual": 12.0}
_LINEAR_PENALTY, _PAIR_PENALTY, _SCALE_PENALTY = 4.0, 20.0, 100.0
#: With few keywords the quadratic terms learn only noise, so their penalty is × 1 + (_FEW_KEYWORDS / keywords)².
_FEW_KEYWORDS = 2000
#: The blend with names is good as it is, so all its penalties are × _NAMED (1 + (_FEW_WITH_NAMES / keywords)²).
_NAMED, _FEW_WITH_NAMES = 10, 5000
#: A residual moves the log-odds of a frequent word less, as in a step of Newton's method: by 1 + this × frequency.
_DAMPING = 10
_Z_KNEE = 0.5  # a z-score counts linearly below this, and as its square root above
_UNANIMOUS = 0.01  # keeps the log-odds of a frequency near 1 finite
_LEAST_SPREADS = np.array([1 if name == "frequency" else 0.05 for name in FEATURES])  # so that noise is not magnified
_CELLS = 60_000  # pairs of a photo and a word that are sampled
_FOLDS = 4
_SAMPLING_POWER = 0.6  # a false cell is sampled in proportion to this power of its probability, then reweighted
_TIGHT_CLASS = 3  # a group of this many may be a class of its own rather than a burst


def calibration_features(
    votes: np.ndarray, scores: np.ndarray, frequencies: np.ndarray, *named: np.ndarray
) -> np.ndarray:
    """`(features, photos, words)`. `named` are the log-odds of the names and the ridge's residual scores."""
    logs = np.broadcast_to(np.log(frequencies / (1 + _UNANIMOUS - frequencies)), scores.shape)
    z = (scores - frequencies) / np.sqrt(frequencies)
    extra = (named[0], named[1] / (1 + _DAMPING * frequencies)) if named else ()
    return np.array([votes[0], votes[1] - logs, scores, z / np.sqrt(np.abs(z) + _Z_KNEE), logs, *extra])


def count_discounts(labels: "csr_array", groups: np.ndarray) -> np.ndarray:
    """How far a held-out group may lower the count of each word, from 0 to 1.

    A count lowered by the held-out photo leaks its labels, unless other words really have that count. So the
    discount is (words with one group fewer) / (words with this many groups), and at most 1.
    """
    words = labels.shape[1]
    pairs = np.sort(groups.astype(np.int64).repeat(np.diff(labels.indptr)) * words + labels.indices)
    counts = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % words, minlength=words)  # `unique` is far slower
    words_with = np.bincount(counts, minlength=2)
    words_with[0] = words_with[1]  # a lone keyword is not calibrated on, so its count leaks nothing
    return np.minimum(words_with[np.maximum(counts - 1, 0)] / words_with[counts], 1).astype(np.float32)


class Weights(NamedTuple):
    """Log-odds are blend · (1, f) + uᵀ pairs u, where u is 1 and the features f, clamped and standardised."""

    blend: np.ndarray  # (features + 1,)
    limits: np.ndarray  # (4, features): the least, the greatest, the centre and 1 / the spread
    pairs: np.ndarray  # (features + 1, features + 1), lower triangle

    def standardised(self, features: np.ndarray) -> list[np.ndarray]:
        parts = zip(features, self.limits.T, strict=True)
        return [(values.clip(least, most) - centre) * scale for values, (least, most, centre, scale) in parts]

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        terms, odds = self.standardised(features), _blended(self.blend, features) + self.pairs[0, 0]
        for row, term in enumerate(terms, 1):
            odds += term * _blended(self.pairs[row, : row + 1], terms[:row])
        return odds


def _blended(weights: np.ndarray, features: np.ndarray | list[np.ndarray]) -> np.ndarray:
    """weights · (1, features), summed in one order whatever the batch."""
    return sum((weight * feature for weight, feature in zip(weights[1:], features, strict=True) if weight), weights[0])


class _Cells(NamedTuple):
    terms: np.ndarray  # (cells, pairs + 1): the last is the blend, whose scale is learned too
    offsets: np.ndarray  # log-odds before the correction
    truth: np.ndarray
    photos: np.ndarray
    weights: np.ndarray  # how many cells each stands for


def weigh_cells(labels: "csr_array", groups: np.ndarray, withheld: np.ndarray) -> np.ndarray:
    """How much each withheld photo and word counts: a whole group as much as one photo.

    A keyword that no other group carries does not count, since the fitted model has no word without examples.
    Nor does a burst with only such keywords: it may well be a tight class, where new photos will fall too.
    """
    by_word = labels.tocsc()
    groups_of_word = np.split(groups[by_word.indices], by_word.indptr[1:-1])
    shared = np.array([(own != own[:1]).any() for own in groups_of_word])
    truth = labels[withheld].astype(bool).toarray()
    sizes = np.bincount(groups[withheld])[groups[withheld]]
    informative = (truth & shared).any(axis=1) | ~truth.any(axis=1) | (sizes < _TIGHT_CLASS)
    shares = (informative / sizes).astype(np.float32)
    return (shared | ~truth) * shares[:, None]


def _sample(
    features: np.ndarray, truth: np.ndarray, counted: np.ndarray, keys: np.ndarray, word_keys: np.ndarray
) -> tuple[_Cells, Weights]:
    """The cells to learn from, mostly true or likely ones, and the weights without a correction."""
    size = len(features) + 1
    chosen = _BLEND_WITH_NAMES if len(features) == len(FEATURES) else _BLEND
    blend = np.array([chosen.get(name, 0) for name in ("intercept", *FEATURES)[:size]], np.float32)
    offsets = _blended(blend, features)
    importance = np.where(truth, 1, sigmoid(offsets) ** _SAMPLING_POWER) * (counted > 0)
    chance = np.minimum(importance * (_CELLS / max(float(importance.sum()), 1)), 1)
    draws = np.add.outer(np.float32(uniform(keys, 3)), np.float32(uniform(word_keys, 4)))
    cells = np.nonzero(draws - np.floor(draws) < chance)
    values, limits = features[:, cells[0], cells[1]], np.zeros((4, size - 1), np.float32)
    if values.size:
        spreads = values.std(axis=1) + _LEAST_SPREADS[: size - 1]
        limits[:] = *np.quantile(values, [0.001, 0.999], axis=1), values.mean(axis=1), 1 / spreads
    weights = Weights(blend, limits, np.zeros((size, size), np.float32))
    linear, (rows, columns) = np.c_[np.ones(values.shape[1]), *weights.standardised(values)], np.tril_indices(size)
    terms = np.c_[linear[:, rows] * linear[:, columns], offsets[cells]]
    return _Cells(terms, offsets[cells], truth[cells], cells[0], counted[cells] / chance[cells]), weights


def _regress(cells: _Cells, penalty: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The correction of greatest penalised likelihood, by Newton's method with halved steps."""

    def objective(correction: np.ndarray) -> tuple[float, np.ndarray]:
        odds = cells.offsets + cells.terms @ correction
        logs = log_sigmoid(odds)
        return cells.weights @ (odds * ~cells.truth - logs) + penalty @ correction**2 / 2, np.exp(logs)

    correction, (loss, chances) = start, objective(start)
    for _ in range(50):
        gradient = (cells.weights * (chances - cells.truth)) @ cells.terms + penalty * correction
        roots, hessian = np.sqrt(cells.weights * chances * (1 - chances))[:, None], np.diag(penalty)
        for span in spans(len(roots), 2048):
            scaled = cells.terms[span] * roots[span]
            hessian += scaled.T @ scaled
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 0.01:
            break
        while (trial := objective(correction - step))[0] > loss:
            step /= 2
        correction, (loss, chances) = correction - step, trial
    return correction


def calibrate(
    features: np.ndarray,
    truth: np.ndarray,
    counted: np.ndarray,
    folds: np.ndarray,
    keys: tuple[np.ndarray, np.ndarray],
    workers: int | None,
) -> tuple[Weights, list[Weights]]:
    """The weights, and for each of the photos' `folds` those that were fitted without it.

    `truth` and `counted`, how much each cell counts, are `(photos, words)`. `keys` are the photos' and the words'.
    """
    cells, plain = _sample(features, truth, counted, *keys)
    lower = np.tril_indices(len(plain.blend))
    penalty = np.where(lower[1] == 0, _LINEAR_PENALTY, _PAIR_PENALTY)
    keywords = max(cells.weights @ cells.truth, 1)
    if len(features) == len(FEATURES):
        penalty[1:] *= _NAMED * (1 + (_FEW_WITH_NAMES / keywords) ** 2)
    else:
        penalty[lower[1] > 0] *= 1 + (_FEW_KEYWORDS / keywords) ** 2
    penalty = np.r_[penalty, _SCALE_PENALTY]
    correction = _regress(cells, penalty, np.zeros(len(penalty)))

    def corrected(values: np.ndarray) -> Weights:
        pairs = plain.pairs.copy()
        pairs[lower] = values[:-1]
        return Weights(plain.blend * np.float32(1 + values[-1]), plain.limits, pairs)

    def without(fold: int) -> Weights:
        others = _Cells(*(column[folds[cells.photos] != fold] for column in cells))
        return corrected(_regress(others, penalty, correction))

    return corrected(correction), list(map_threads(without, range(_FOLDS), workers))


def choose_folds(groups: np.ndarray) -> np.ndarray:
    """A fold for each photo, the same for a whole group."""
    return np.unique(groups, return_inverse=True)[1] % _FOLDS
