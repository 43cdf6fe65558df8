"""The landmarks as voters for their keywords, and as the measure of how familiar a photo is.

Each landmark has a radius. A photo's novelty is the least distance / radius over all landmarks.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import aligned_zeros, product
from fastanno.kernels.scoring.voters import LANES, PROFILE_FLOOR, Voters
from fastanno.models.calibrated.logistic import SUREST
from fastanno.models.calibrated.space import BATCH, Embedded
from fastanno.parallel import run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_HUB_NEIGHBOURS = 10  # as in cross-domain similarity local scaling (Conneau et al. 2018)
#: A word's weight in a profile is (count + _RARITY_PRIOR) ** −_RARITY: a mild inverse document frequency.
_RARITY_PRIOR, _RARITY = 3, 0.25
_USUAL = 0.99  # the share of photos that are within the common radius of another
#: A landmark of a rare kind, such as a scanned page, has a radius of this many times the distance to its
#: neighbour; but at most this share of its distance to the centre, where unrelated photos begin.
_PAST_NEIGHBOUR, _OF_LENGTH = 1.3, 0.95
_HIGH = 0.85  # a quantile that outliers do not move
_TAIL = 2.6  # (z of about 99.6%) / (z of _HIGH), for a normal distribution
_OUTLIERS = 4  # this many of the greatest distances are too noisy to set the radius
_FALL = 0.1  # a photo whose novelty is this far above 1 has its probabilities divided by e
_FEW_GROUPS = 6  # probabilities are divided by 1 + this / groups², so that two photos give at most 0.4


class Neighbourhoods(NamedTuple):
    """What lies around each landmark, apart from its near-duplicates. It does not depend on keywords."""

    similarities: np.ndarray  # the mean of those to its nearest landmarks
    gaps: np.ndarray  # the distance to the nearest, or ∞
    lengths: np.ndarray  # of its point, before that was scaled to 1


def survey(
    some: Embedded, landmarks: np.ndarray, lengths: np.ndarray, groups: np.ndarray, workers: int | None
) -> Neighbourhoods:
    """Of `some`, which are the last of the packed `landmarks`. `lengths` and `groups` are those of all."""
    count, own_groups = len(lengths), groups[len(groups) - len(some.points) :]
    first = count - min(_HUB_NEIGHBOURS, (count + 1) // 2)

    def measure(span: slice) -> tuple[np.ndarray, np.ndarray]:
        similarities, own = product(some.points[span], landmarks)[:, :count], some.lengths[span]
        similarities[own_groups[span, None] == groups] = -np.inf
        squares = ((lengths - 2 * own * similarities) * lengths).min(axis=1) + own[:, 0] ** 2
        return np.partition(similarities, first)[:, first:].clip(0).mean(axis=1), np.sqrt(squares.clip(0))

    means, gaps = zip(*run_blocks(measure, len(some.points), BATCH, workers), strict=True)
    return Neighbourhoods(np.concatenate(means), np.concatenate(gaps), some.lengths[:, 0])


def _radii(around: Neighbourhoods, groups: int) -> np.ndarray:
    known = around.gaps[np.isfinite(around.gaps)]
    share = np.clip(1 - _OUTLIERS / groups, _HIGH, _USUAL)
    middle, high, usual = np.quantile(known if len(known) else around.lengths, [0.5, _HIGH, share]) + 1e-6
    # Extrapolate the tail as a log-normal, so that outliers cannot widen it.
    common = min(usual, middle * (high / middle) ** _TAIL)
    return np.maximum(common, np.minimum(_PAST_NEIGHBOUR * around.gaps, _OF_LENGTH * around.lengths))


def fit_voters(labels: "csr_array", landmarks: np.ndarray, around: Neighbourhoods, groups: int) -> Voters:
    """`landmarks` are positions among the photos of `labels`, which form so many `groups` of near-duplicates."""
    counts, carried = labels.sum(axis=0), labels[landmarks]
    frequencies, rarity = (counts + 0.5) / (labels.shape[0] + 1), (counts + _RARITY_PRIOR) ** -_RARITY
    rarity /= rarity.max()
    squares = carried @ (rarity**2 * (1 - 2 * frequencies)) + np.square(rarity * frequencies).sum()
    scales, radii = (squares.clip(0) + PROFILE_FLOOR) ** -0.5, _radii(around, groups)
    whole = (frozen(array.astype(np.int32)) for array in (carried.indptr, carried.indices))
    real = scales, around.similarities / 2, around.lengths, radii, frequencies, rarity
    return Voters(*whole, *(frozen(array.astype(np.float32)) for array in real))


def count_votes(
    similarities: np.ndarray, scores: np.ndarray, lengths: np.ndarray, voters: Voters
) -> tuple[np.ndarray, np.ndarray]:
    """The `(2, photos, words)` log-odds of the context votes and the visual votes, and each photo's novelty."""
    from fastanno.kernels.scoring.evidence import fill_votes

    tiles, words = -(-len(scores) // LANES), len(voters.frequencies)
    votes, novelty = aligned_zeros((tiles, words, 2, LANES)), aligned_zeros((tiles, LANES))
    work = aligned_zeros((len(voters.lengths) + 2 * words + 1, LANES))
    fill_votes(frozen(similarities), frozen(scores), frozen(lengths), voters, work, votes, novelty)
    return votes.transpose(2, 0, 3, 1).reshape(2, -1, words)[:, : len(scores)], novelty.ravel()[: len(scores)]


def discount_unfamiliar(log_odds: np.ndarray, novelty: np.ndarray, groups: int) -> np.ndarray:
    """Lower the probabilities of photos unlike all that were learned, of which the calibration knows nothing."""
    beyond = (novelty[:, None] - 1).clip(0, 1) / _FALL
    log_factors = -float(np.log1p(_FEW_GROUPS / groups**2)) - beyond * beyond
    # The log-odds of factor × p are log(factor) − log(1 − factor + 1 / the odds of p).
    return log_factors - np.log(np.exp(-log_odds.clip(-SUREST)) - np.expm1(log_factors))
