"""The log-odds that tagged photos give: for a new photo, or for one of them as if it had been left out."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.kernels.core.product import columns_of, product, unpack
from fastanno.kernels.scoring.voters import Voters
from fastanno.models.calibrated.logistic import sigmoid
from fastanno.models.calibrated.names import Names
from fastanno.models.calibrated.space import Embedded
from fastanno.models.calibrated.tags.calibration import Weights, calibration_features
from fastanno.models.calibrated.tags.ridge import Inverse, Ridge, hat_complement, held_out_errors
from fastanno.models.calibrated.tags.voters import count_votes, discount_unfamiliar

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_NEGLIGIBLE = 0.002  # taken off the names' probabilities, so that the ridge's targets stay sparse


def expected_by_name(log_odds: np.ndarray) -> np.ndarray:
    """With names, the ridge regression learns the keywords less this."""
    return (sigmoid(log_odds) - _NEGLIGIBLE).clip(0)


class Learned(NamedTuple):
    """The tagged photos that were learned from."""

    keys: np.ndarray
    groups: np.ndarray  # of near-duplicates
    starts: np.ndarray  # photo j's words are words[starts[j] : starts[j + 1]], among `Tags.words`
    words: np.ndarray
    landmarks: np.ndarray  # their positions here
    discounts: np.ndarray  # (words,) of `count_discounts`

    def labels(self, width: int) -> "csr_array":
        from scipy.sparse import csr_array  # slow to import

        return csr_array((np.ones(len(self.words), np.float32), self.words, self.starts), (len(self.keys), width))

    def truth(self, photos: np.ndarray, width: int) -> np.ndarray:
        out = np.zeros((len(photos), width), bool)
        for row, photo in zip(out, photos.tolist(), strict=True):
            row[self.words[self.starts[photo] : self.starts[photo + 1]]] = True
        return out


class Evidence(NamedTuple):
    features: np.ndarray  # (features, photos, words)
    novelty: np.ndarray  # (photos,)


class Tags(NamedTuple):
    words: np.ndarray  # those that some tagged photo carries; all else here is of these alone
    ridge: Ridge
    voters: Voters
    weights: Weights
    group_count: int

    def evidence(
        self,
        similarities: np.ndarray,
        lengths: np.ndarray,
        scores: np.ndarray,
        named: np.ndarray | None,
        frequencies: np.ndarray,
    ) -> Evidence:
        """From the ridge's `scores` and the names' log-odds."""
        whole, extra = (scores, ()) if named is None else (scores + expected_by_name(named), (named, scores))
        votes, novelty = count_votes(similarities, whole, lengths, self.voters)
        return Evidence(calibration_features(votes, whole, frequencies, *extra), novelty)

    def calibrated(self, evidence: Evidence, named: bool) -> np.ndarray:
        """A name holds for unfamiliar photos too."""
        odds = self.weights.log_odds(evidence.features)
        return odds if named else discount_unfamiliar(odds, evidence.novelty, self.group_count)

    def log_odds(self, embedded: Embedded, named: np.ndarray | None) -> np.ndarray:
        similarities = product(embedded.points, self.ridge.landmarks)
        evidence = self.evidence(
            similarities, embedded.lengths, self.ridge.scores(similarities), named, self.voters.frequencies
        )
        return self.calibrated(evidence, named is not None)

    def examples(self, column: int, most: int) -> np.ndarray:
        """The points of the landmarks that carry a word: those with the greatest coefficients first."""
        carriers = self.voters.starts.searchsorted(np.flatnonzero(self.voters.words == column), "right") - 1
        weights = columns_of(self.ridge.coefficients, np.array([column]))[0, carriers]
        return columns_of(self.ridge.landmarks, carriers[np.argsort(-weights, kind="stable")[:most]])

    def directions(self, columns: np.ndarray) -> np.ndarray:
        """`(len(columns), dimensions)`: the linear part of some words' ridge scores."""
        return columns_of(self.ridge.coefficients, columns) @ unpack(self.ridge.landmarks).T


def held_out_names(names: Names, rows: np.ndarray, words: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, ...]:
    """Tagged photos' log-odds of all words by name, as fitted and held out. `truth` is of `words`."""
    scores, whole = names.scores(rows), np.zeros((len(rows), len(names.lines.pivots)), bool)
    whole[:, words] = truth
    return names.lines.log_odds(scores), names.lines.held_out(scores, whole)


def held_out_evidence(
    tags: Tags,
    learned: Learned,
    inverse: Inverse,
    photos: np.ndarray,
    embedded: Embedded,
    named: tuple[np.ndarray, ...] | None,
    groupings: list[np.ndarray],
) -> list[Evidence]:
    """For each grouping, the evidence of learned `photos` without their groups. They must be whole groups, sorted.

    `named` is their `held_out_names`.
    """
    similarities, truth = product(embedded.points, tags.ridge.landmarks), learned.truth(photos, len(tags.words))
    targets = truth - (np.float32(0) if named is None else expected_by_name(named[0][:, tags.words]))
    residuals, complement = targets - tags.ridge.scores(similarities), hat_complement(inverse, photos, similarities)
    out = []
    for groups in groupings:
        scores, apart = targets - held_out_errors(complement, residuals, groups[photos]), similarities.copy()
        apart[:, : len(learned.landmarks)][groups[photos, None] == groups[learned.landmarks]] = -np.inf
        mates, count = np.float32(groups[photos, None] == groups[photos]), np.float32(len(learned.keys) + 1)
        others = (tags.voters.frequencies * count - mates @ truth * learned.discounts).clip(0.5)
        frequencies = np.minimum(others / (count - mates.sum(axis=1, keepdims=True)), 1)
        out.append(
            tags.evidence(apart, embedded.lengths, scores, named[1][:, tags.words] if named else None, frequencies)
        )
    return out
