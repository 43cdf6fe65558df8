"""The landmarks as voters, and the evidence that they and the ridge regression give for each word."""

from typing import TYPE_CHECKING

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import aligned_zeros, product
from fastanno.kernels.scoring.evidence import FEATURES, LANES, PROFILE_FLOOR, Voters, fill_evidence
from fastanno.models.calibrated.novelty import familiar_radii
from fastanno.models.calibrated.space import BATCH
from fastanno.parallel import run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from fastanno.models.calibrated.regression import Regression

_HUB_NEIGHBOURS = 10  # as in cross-domain similarity local scaling (Conneau et al. 2018)
#: A word's weight in a profile is (count + _RARITY_PRIOR) ** −_RARITY: a mild inverse document frequency.
_RARITY_PRIOR, _RARITY = 3, 0.25


def _similarities(fit: "Regression", points: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """Of some training photos to the landmarks; −∞ within a group of near-duplicates."""
    similarities = product(points, fit.ridge.landmarks)
    similarities[:, : len(fit.landmarks)][fit.groups[photos, None] == fit.groups[fit.landmarks]] = -np.inf
    return similarities


def _neighbourhoods(fit: "Regression", workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each landmark's mean similarity to its neighbours, and its distance to the nearest."""
    count, lengths = len(fit.landmarks), fit.anchors.lengths
    first = count - min(_HUB_NEIGHBOURS, (count + 1) // 2)

    def measure(span: slice) -> tuple[np.ndarray, np.ndarray]:
        similarities = _similarities(fit, fit.anchors.points[span], fit.landmarks[span])[:, :count]
        squares = ((lengths.T - 2 * lengths[span] * similarities) * lengths.T).min(axis=1) + lengths[span, 0] ** 2
        return np.partition(similarities, first)[:, first:].clip(0).mean(axis=1), np.sqrt(squares.clip(0))

    hubness, gaps = zip(*run_blocks(measure, count, BATCH, workers), strict=True)
    return np.concatenate(hubness), np.concatenate(gaps)


def _discounts(labels: "csr_array", groups: np.ndarray) -> np.ndarray:
    """How far a held-out group may lower the count of each word, from 0 to 1.

    A count lowered by the held-out photo leaks its labels, unless other words really have that count. So the
    discount is (words with one group fewer) / (words with this many groups), and at most 1.
    """
    words = labels.shape[1]
    pairs = np.unique(groups.astype(np.int64).repeat(np.diff(labels.indptr)) * words + labels.indices)
    counts = np.bincount(pairs % words, minlength=words)
    words_with = np.bincount(counts)
    return np.minimum(words_with[np.maximum(counts - 1, 0)] / words_with[counts], 1)


def fit_voters(fit: "Regression", labels: "csr_array", workers: int | None) -> Voters:
    counts, carried = labels.sum(axis=0), labels[fit.landmarks]
    frequencies, rarity = (counts + 0.5) / (labels.shape[0] + 1), (counts + _RARITY_PRIOR) ** -_RARITY
    rarity /= rarity.max()
    squares = carried @ (rarity**2 * (1 - 2 * frequencies)) + np.square(rarity * frequencies).sum()
    profile_scales = (squares.clip(0) + PROFILE_FLOOR) ** -0.5
    landmark_counts = carried.sum(axis=0)
    other_counts = np.append(counts - landmark_counts, labels.shape[0] - len(fit.landmarks))
    (hubness, gaps), lengths = _neighbourhoods(fit, workers), fit.anchors.lengths[:, 0]
    radii = familiar_radii(gaps, lengths, fit.groups.max() + 1)
    real = (
        profile_scales,
        hubness / 2,
        lengths,
        radii,
        frequencies,
        rarity,
        other_counts,
        landmark_counts,
        _discounts(labels, fit.groups),
    )
    whole = (frozen(array.astype(np.int32)) for array in (carried.indptr, carried.indices))
    return Voters(*whole, *(frozen(array.astype(np.float32)) for array in real))


def gather_evidence(
    similarities: np.ndarray, scores: np.ndarray, lengths: np.ndarray, voters: Voters
) -> tuple[np.ndarray, np.ndarray]:
    """The evidence, `(tiles, words, features, LANES)`, and each photo's novelty."""
    tiles, words = -(-len(scores) // LANES), len(voters.frequencies)
    evidence, novelty = aligned_zeros((tiles, words, len(FEATURES), LANES)), aligned_zeros((tiles, LANES))
    work = aligned_zeros((len(voters.lengths) + 2 * words + 1, LANES))
    fill_evidence(frozen(similarities), frozen(scores), frozen(lengths), voters, work, evidence, novelty)
    return evidence, novelty.ravel()[: len(scores)]


def held_out_evidence(fit: "Regression", voters: Voters, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """`gather_evidence` for the withheld photos. No landmark votes on its own group."""

    def gather(span: slice) -> tuple[np.ndarray, np.ndarray]:
        points, lengths = fit.queries.take(span)
        return gather_evidence(_similarities(fit, points, fit.withheld[span]), fit.scores[span], lengths, voters)

    evidence, novelty = zip(*run_blocks(gather, len(fit.withheld), BATCH, workers), strict=True)
    return np.concatenate(evidence), np.concatenate(novelty)
