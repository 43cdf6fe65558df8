"""A word's log-odds on every photo of a large store, estimated from the photos' points.

The estimate is a linear regression on the exact scores of a few photos. Its features are a photo's place along the
word's directions, and its similarity to the nearest of the word's examples.
"""

from collections.abc import Callable

import numpy as np

from fastanno.library.predictor import Predictor
from fastanno.library.ranking.points import Points, best_first
from fastanno.parallel import spans

_RANDOM = 48  # photos that are scored exactly
#: So are the best by each feature. They, and the examples, are shared among the words of a search, down to _FEWEST.
_BEST, _EXAMPLES, _FEWEST = 48, 32, 8
_SHARPNESS = 12.0  # of the soft maximum over the examples, as in the visual vote
_WORDS_AT_ONCE = 8

#: Gives the `(words, photos)` exact log-odds of some sorted photos.
Exact = Callable[[np.ndarray], np.ndarray]


def _features(points: Points, directions: list[np.ndarray], examples: list[np.ndarray]) -> list[np.ndarray]:
    """For each word, `(features, photos)`; in one pass over the points."""
    vectors = [part for parts in zip(directions, examples, strict=True) for part in parts]
    ends = np.cumsum([len(part) for part in vectors])

    def pooled(products: np.ndarray) -> np.ndarray:
        parts = np.split(products, ends[:-1], axis=1)
        parts[1::2] = [np.log(np.exp(_SHARPNESS * near).sum(axis=1, keepdims=True) + 1e-9) for near in parts[1::2]]
        return np.hstack(parts)

    return np.split(points.dot(np.concatenate(vectors), pooled), np.cumsum([len(own) + 1 for own in directions])[:-1])


def _sample(features: np.ndarray, usable: np.ndarray, random: np.ndarray, most: int) -> np.ndarray:
    best = (best_first(np.where(usable, values, -np.inf), most) for values in features if np.ptp(values))
    return np.unique(np.concatenate([random, *best]))


def _regressed(features: np.ndarray, photos: np.ndarray, scores: np.ndarray) -> np.ndarray:
    weights = np.linalg.lstsq(np.c_[features.T[photos], np.ones(len(photos))], scores, rcond=1e-6)[0]
    return weights[:-1].astype(np.float32) @ features + np.float32(weights[-1])


def estimate(predictor: Predictor, points: Points, words: np.ndarray, answers: bool, exact: Exact) -> np.ndarray:
    """`(words, photos)`, meaningless for a photo with no point. Without `answers`, decisions are left out."""
    fitted, catalogue, usable = predictor.whole_fitted, predictor.store.catalogue, points.place >= 0
    directions = [own[own.any(axis=1)] for own in fitted.directions(words)[:, : None if answers else -1]]
    examples = [fitted.examples(word, max(_EXAMPLES // len(words), _FEWEST)) for word in words]
    random, most = catalogue.digest_order[usable[catalogue.digest_order]][:_RANDOM], _BEST // len(words)
    out = np.empty((len(words), len(usable)), np.float32)
    for span in spans(len(words), _WORDS_AT_ONCE):
        features = _features(points, directions[span], examples[span])
        samples = [_sample(own, usable, random, max(most, _FEWEST)) for own in features]
        everyone = np.unique(np.concatenate(samples))
        for row, own, photos, scores in zip(out[span], features, samples, exact(everyone)[span], strict=True):
            row[:] = _regressed(own, photos, scores[everyone.searchsorted(photos)])
    # A tagged photo's point is near its own labels, and its held-out score is known, if perhaps a change ago.
    digests, withheld = fitted.withheld_odds(words)
    photos = catalogue.with_digests(digests)
    out[:, photos[photos >= 0]] = np.maximum(out[:, photos[photos >= 0]], withheld[:, photos >= 0])
    return out
