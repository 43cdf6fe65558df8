"""A word's name as evidence, from a model that puts photos and texts in one space.

A row starts with the photo's unit vector in that space, and may end with those of some regions of the photo.
The score of a name is 100 × a blend of its cosine with the photo and its greatest cosine with a region.
Log-odds are a straight line in that score. Tags move the line for all words, and for each word by itself.
"""

from typing import NamedTuple

import numpy as np

from fastanno.kernels.core.product import columns_of, pack, product
from fastanno.models.calibrated.algebra import multiply
from fastanno.models.calibrated.logistic import Cells, newton_step, sample_cells, sigmoid
from fastanno.models.calibrated.space import Space, read_columns
from fastanno.models.calibrated.training import Text
from fastanno.models.common.base import Rows
from fastanno.parallel import spans

# All were chosen on training photos of Corel5k and coco5k.
REGION_SHARE = 0.4  # of the score: small objects show only in a region
_SLOPE = 0.33
#: The intercept is this, less _PER_LOG_WORD × log(words): each word of a long list is on fewer photos.
_INTERCEPT, _PER_LOG_WORD, _FEWEST_WORDS = -5.4, 0.4, 20
_COMMON_AXES = 60  # directions that many names share say little about any, and are shrunk to the size of this one
#: Pseudo-relevance feedback: this share of the score comes from likeness to the collection's best matches,
#: which are those _MATCH standard deviations above its mean. Half of it with _FEEDBACK_PHOTOS photos.
_FEEDBACK, _FEEDBACK_PHOTOS, _MATCH, _MATCH_SHARPNESS = 0.35, 500, 3.0, 2.5
_HALF_REPLACED = 500  # tagged photos, beside which half of the feedback is left
#: Standard deviations of the shared intercept and slope; and of a word's own intercept, slope and region weight.
_SHARED_SPREADS, _OWN_SPREADS = np.array([2, 0.05]), np.array([1.5, 0.035, 0.04])
_TAILS = 2  # degrees of freedom of the own slope's Student prior: some names say nothing at all
_PIVOT = 2.0  # a word's line turns about the score this many standard deviations above its mean
_UNUSED = 8.0  # a word that should be on far more tagged photos than this, but is on none, was never considered
_ROUNDS, _WORDS_AT_ONCE = 12, 1024


class TextSpace(NamedTuple):
    """Prepares any text's vector, with no statistic of the photos."""

    centre: np.ndarray  # (width,) the mean of the background words
    axes: np.ndarray  # (axes, width) their principal axes
    shrinks: np.ndarray  # (axes,) the share of each that is taken away

    @classmethod
    def fit(cls, background: np.ndarray) -> "TextSpace":
        centre = background.mean(axis=0)
        _, sizes, axes = np.linalg.svd(background - centre, full_matrices=False)
        count = min(_COMMON_AXES, len(background) // 4, len(sizes) - 1)
        return cls(centre, axes[:count], 1 - np.sqrt(sizes[count] / np.maximum(sizes[:count], 1e-12)))

    def prepare(self, vectors: np.ndarray) -> np.ndarray:
        """`(texts, width)`, of length 100."""
        centred = vectors - self.centre
        centred -= (centred @ self.axes.T * self.shrinks) @ self.axes
        return (100 * centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-6)).astype(np.float32)


class Scores(NamedTuple):
    """Each is `(photos, words)`."""

    blend: np.ndarray
    region_gain: np.ndarray  # the best region's score less the whole photo's

    def take(self, photos: np.ndarray | slice) -> "Scores":
        return Scores(self.blend[photos], self.region_gain[photos])


class Lines(NamedTuple):
    """Log-odds are shared · (1, score) + own · (1, score − pivot, region gain)."""

    shared: np.ndarray  # (2,)
    own: np.ndarray  # (words, 3)
    pivots: np.ndarray  # (words,)
    covariances: np.ndarray  # (words, 3, 3) of `own`

    @classmethod
    def untrained(cls, words: int) -> "Lines":
        shared = np.array([_INTERCEPT - _PER_LOG_WORD * np.log(max(words, _FEWEST_WORDS)), _SLOPE], np.float32)
        return cls(shared, *(np.zeros((words, *shape), np.float32) for shape in ((3,), (), (3, 3))))

    def take(self, words: np.ndarray) -> "Lines":
        """The lines of some words, where -1 is a word with the shared line."""
        return Lines(self.shared, *(np.concatenate([part, 0 * part[:1]])[words] for part in self[1:]))

    def log_odds(self, scores: Scores) -> np.ndarray:
        intercepts, slopes, region_weights = self.own.T
        straight = scores.blend * (self.shared[1] + slopes) + (self.shared[0] + intercepts - slopes * self.pivots)
        return straight + scores.region_gain * region_weights

    def held_out(self, scores: Scores, truth: np.ndarray) -> np.ndarray:
        """The log-odds of tagged photos by lines fitted without them: one Newton step back (Pregibon 1981)."""
        odds, features = self.log_odds(scores), (1, scores.blend - self.pivots, scores.region_gain)
        variances = sum(self.covariances[:, i, j] * features[i] * features[j] for i in range(3) for j in range(3))
        chances = sigmoid(odds)
        return odds - variances * (truth - chances) / np.maximum(1 - variances * chances * (1 - chances), 0.1)


class Names(NamedTuple):
    text_space: TextSpace
    vectors: np.ndarray  # packed (width, words), prepared
    feedback: np.ndarray  # packed (the space's columns, words): what it adds to them
    biases: np.ndarray  # (words,) of the feedback
    trust: float  # in the feedback, from 0 to 1
    lines: Lines

    def among(self, words: np.ndarray) -> "Names":
        vectors, feedback = (pack(columns_of(part, words).T) for part in (self.vectors, self.feedback))
        return Names(self.text_space, vectors, feedback, self.biases[words], self.trust, self.lines.take(words))

    def beside(self, tagged: int) -> "Names":
        """With the trust that is left when so many photos are tagged: their keywords teach the same, and better."""
        return self._replace(trust=1 / (1 + (tagged / _HALF_REPLACED) ** 2))

    def scores(self, rows: np.ndarray) -> Scores:
        words, columns, width = len(self.biases), self.feedback.shape[1], self.vectors.shape[1]
        whole = np.float32(self.trust) * (product(rows[:, :columns], self.feedback)[:, :words] + self.biases)
        whole += product(rows[:, :width], self.vectors)[:, :words]
        gain = np.zeros_like(whole)
        if regions := (rows.shape[1] - columns) // width:
            vectors = rows[:, columns:].reshape(-1, width)
            cosines = product(vectors, self.vectors)[:, :words]
            cosines /= np.sqrt(np.square(vectors).sum(axis=1, keepdims=True)) + np.float32(1e-12)
            gain = cosines.reshape(len(rows), regions, words).max(axis=1) - whole
        return Scores(whole + REGION_SHARE * gain, gain)

    def weights(self, words: np.ndarray) -> np.ndarray:
        """`(words, the space's columns)`: what scores the whole photo."""
        out = np.float32(self.trust) * columns_of(self.feedback, words)
        out[:, : self.vectors.shape[1]] += columns_of(self.vectors, words)
        return out


def _feedback(vectors: np.ndarray, space: Space, rows: np.ndarray, workers: int | None) -> np.ndarray:
    """`(words, columns)`: what moves prepared vectors towards the centred rows that match best (Rocchio 1971)."""
    width = vectors.shape[1]
    scores = multiply(rows[:, :width], vectors.T, workers)
    spreads = scores.std(axis=0) + 1e-6
    matches = sigmoid(_MATCH_SHARPNESS * (scores / spreads - _MATCH))
    directions = space.decorrelate(multiply(matches.T, rows, workers))
    directions *= (spreads / (multiply(rows, directions.T, workers).std(axis=0) + 1e-20))[:, None]
    directions[:, :width] -= vectors
    return directions * np.float32(_FEEDBACK * len(rows) / (len(rows) + _FEEDBACK_PHOTOS))


def read_names(
    text: Text, space: Space, sample: Rows, known: Names | None, places: np.ndarray, workers: int | None
) -> Names:
    """The names, with untrained lines. `places` are the words' numbers in `known`, of the same space, or -1."""
    lines, columns = Lines.untrained(len(places)), len(space.centre)
    if known and np.array_equal(places, np.arange(len(known.biases))):
        return known._replace(trust=1.0, lines=lines)
    text_space = known.text_space if known else TextSpace.fit(np.asarray(text.background(), np.float32))
    vectors, feedback = (np.zeros((len(places), size), np.float32) for size in (len(text_space.centre), columns))
    if known and (old := places >= 0).any():
        vectors[old], feedback[old] = (columns_of(part, places[old]) for part in (known.vectors, known.feedback))
    if len(new := np.flatnonzero(places < 0)):
        vectors[new] = text_space.prepare(np.asarray(text.vectors(new), np.float32))
        rows = read_columns(sample, columns, workers)
        rows -= space.centre
        for span in spans(len(new), _WORDS_AT_ONCE):
            feedback[new[span]] = _feedback(vectors[new[span]], space, rows, workers)
    biases = -np.einsum("wc,c->w", feedback, space.centre)  # so that the collection's mean score stays as it was
    return Names(text_space, pack(vectors.T), pack(feedback.T), biases, 1.0, lines)


def fit_lines(scores: Scores, truth: np.ndarray, photo_weights: np.ndarray, keys: np.ndarray) -> Lines:
    """The most probable lines, given some tagged photos."""
    start = Lines.untrained(truth.shape[1])
    prior, pivots = start.log_odds(scores), scores.blend.mean(axis=0) + _PIVOT * scores.blend.std(axis=0)
    considered = np.where(truth.any(axis=0), 1, 1 / (1 + (photo_weights @ sigmoid(prior) / _UNUSED) ** 3))
    photos, words, weights = sample_cells(prior, truth, keys)
    weights *= photo_weights[photos] * considered[words]
    blend, ones, offsets = scores.blend[photos, words], np.ones(len(words)), prior[photos, words]
    features = np.array([ones, blend - pivots[words], scores.region_gain[photos, words]])
    each = Cells(words, offsets, features, truth[photos, words], weights)
    every = each._replace(words=0 * words, features=np.array([ones, blend]))
    shared, own = np.zeros((1, 2)), np.zeros((len(pivots), 3))
    for _ in range(_ROUNDS):
        shared = newton_step(every._replace(offsets=offsets + each.change(own)), shared, _SHARED_SPREADS**-2.0)[0]
        precisions = np.tile(_OWN_SPREADS**-2.0, (len(own), 1))
        precisions[:, 1] = (_TAILS + 1) / ((_TAILS + 1) * _OWN_SPREADS[1] ** 2 + own[:, 1].clip(max=0) ** 2)
        own, covariances = newton_step(each._replace(offsets=offsets + every.change(shared)), own, precisions)
    shared = start.shared + shared[0]
    own[:, 1] = np.maximum(own[:, 1], -shared[1])  # a name may say nothing, but not the opposite
    return Lines(*(part.astype(np.float32) for part in (shared, own, pivots, covariances * considered[:, None, None])))
