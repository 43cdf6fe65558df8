"""From evidence to probabilities: one logistic regression for all words, fitted to held-out photos.

It starts from a fixed blend of the evidence and learns a quadratic correction, which a penalty keeps small
when there are few photos.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.scoring.evidence import FEATURES, LANES, Weights, fill_log_probabilities
from fastanno.parallel import map_threads, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The log-odds before any correction. Only they keep rising past the evidence that held-out photos had.
_BLEND = {"context vote": 0.2, "visual vote": 0.5, "score": 4.0, "frequency": 0.3}
_INTERCEPT = -1.8
_BASE = frozen(np.array([_INTERCEPT, *(_BLEND.get(feature, 0) for feature in FEATURES)], np.float32))
_LINEAR_PENALTY, _PAIR_PENALTY = 4.0, 20.0
#: Held out, a photo lowers its own words' frequencies a little. That must not be magnified and learned.
_LEAST_SPREADS = np.array([1 if feature == "frequency" else 0.05 for feature in FEATURES])
_CELLS = 60_000  # pairs of a photo and a word that are sampled
_FOLDS = 4
_SAMPLING_POWER = 0.6  # a false cell is sampled in proportion to this power of its probability, then reweighted
_TIGHT_CLASS = 3  # a group of this many may be a class of its own rather than a burst
_PAIRS = np.tril_indices(len(FEATURES) + 1)


class _Cells(NamedTuple):
    terms: np.ndarray  # (cells, pairs)
    base: np.ndarray  # log-odds before the correction
    truth: np.ndarray
    photos: np.ndarray
    weights: np.ndarray  # how many cells each stands for


def log_probabilities(evidence: np.ndarray, weights: Weights, photos: int) -> np.ndarray:
    """`(photos, words)` float32, from evidence in tiles."""
    out = np.empty((photos, evidence.shape[1]), np.float32)
    fill_log_probabilities(frozen(evidence), weights, out)
    return out


def _weights(limits: np.ndarray, correction: np.ndarray | float) -> Weights:
    pairs = np.zeros((len(FEATURES) + 1,) * 2, np.float32)
    pairs[_PAIRS] = correction
    return Weights(_BASE, frozen(limits.astype(np.float32)), frozen(pairs))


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


def _sample(evidence: np.ndarray, truth: np.ndarray, counted: np.ndarray) -> tuple[_Cells, np.ndarray]:
    """The cells to learn from, mostly true or likely ones, and the limits of their evidence."""
    unfitted = _weights(np.zeros((4, len(FEATURES))), 0)
    importance = np.where(truth, 1, np.exp(log_probabilities(evidence, unfitted, len(truth)) * _SAMPLING_POWER)) * (
        counted > 0
    )
    chance = np.minimum(importance * (_CELLS / max(float(importance.sum()), 1)), 1)
    photos, words = np.nonzero(np.random.default_rng(0).random(truth.shape, np.float32) < chance)
    features = evidence[photos // LANES, words, :, photos % LANES]
    limits = np.zeros((4, len(FEATURES)), np.float32)
    if len(features):
        limits[:] = (
            *np.quantile(features, [0.001, 0.999], axis=0),
            features.mean(axis=0),
            1 / (features.std(axis=0) + _LEAST_SPREADS),
        )
    linear = np.insert((features.clip(limits[0], limits[1]) - limits[2]) * limits[3], 0, 1, axis=1)
    terms, base = linear[:, _PAIRS[0]] * linear[:, _PAIRS[1]], features @ _BASE[1:] + _BASE[0]
    weights = counted[photos, words] / chance[photos, words]
    return _Cells(terms.astype(np.float64), base, truth[photos, words], photos, weights), limits


def _regress(cells: _Cells, start: np.ndarray) -> np.ndarray:
    """The correction of greatest penalised likelihood, by Newton's method with halved steps."""
    penalty = np.where(_PAIRS[1] == 0, _LINEAR_PENALTY, _PAIR_PENALTY)

    def objective(correction: np.ndarray) -> tuple[float, np.ndarray]:
        odds = cells.base + cells.terms @ correction
        softplus = np.maximum(odds, 0) + np.log1p(np.exp(-np.abs(odds)))
        loss = cells.weights @ (softplus - cells.truth * odds) + penalty @ correction**2 / 2
        return loss, np.exp(odds - softplus)

    correction, (loss, chances) = start, objective(start)
    for _ in range(50):
        gradient = (cells.weights * (chances - cells.truth)) @ cells.terms + penalty * correction
        roots, hessian = np.sqrt(cells.weights * chances * (1 - chances))[:, None], np.diag(penalty)
        for span in spans(len(roots), 2048):
            scaled = cells.terms[span] * roots[span]
            hessian += scaled.T @ scaled
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient < 0.1:
            break
        while (trial := objective(correction - step))[0] > loss:
            step /= 2
        correction, (loss, chances) = correction - step, trial
    return correction


def calibrate(
    evidence: np.ndarray, truth: np.ndarray, counted: np.ndarray, groups: np.ndarray, workers: int | None
) -> tuple[Weights, np.ndarray]:
    """The weights, and each photo's log-probabilities by weights that were fitted without its group.

    `truth` and `counted`, how much each cell counts, are `(photos, words)`; `evidence` is in tiles.
    """
    cells, limits = _sample(evidence, truth, counted)
    correction = _regress(cells, np.zeros(len(_PAIRS[0])))
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    out = np.empty(truth.shape, np.float32)

    def cross(fold: int) -> None:
        others = _Cells(*(column[folds[cells.photos] != fold] for column in cells))
        weights = _weights(limits, _regress(others, correction))
        out[folds == fold] = log_probabilities(evidence, weights, len(truth))[folds == fold]

    list(map_threads(cross, range(_FOLDS), workers))
    return _weights(limits, correction), out


def tune_threshold(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The threshold of the best micro F1, from 0.2 to 0.5.

    For calibrated probabilities it is half of that F1, which is steadier than the peak.
    """
    likely = probabilities > 0.05
    hits = np.cumsum(truth[likely][np.argsort(-probabilities[likely], kind="stable")])
    halves = hits / (np.arange(1, len(hits) + 1) + truth.sum())
    return round(float(np.clip(halves.max(initial=0), 0.2, 0.5)), 2)
