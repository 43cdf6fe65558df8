"""How well words were given and photos ranked, by the protocol of Duygulu et al. that both papers follow.

Scores and truth are `(photos, words)` arrays; truth is dense and boolean.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import row_major
from fastanno.parallel import spans

WORDS_A_PHOTO = 5
MAX_QUERIES = 500_000
_CACHED_CELLS = 400_000  # scores that are worked on at once


def choose_words(scores: np.ndarray, top: int | None, floor: float = -np.inf) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's `top` best words that reach `floor`: their columns, best first, and how many are valid."""
    from fastanno.kernels.scoring.ranking import best_words

    words = np.zeros((len(scores), min(top or scores.shape[1], scores.shape[1])), np.int32)
    counts = np.empty(len(scores), np.int32)
    best_words(frozen(scores.astype(np.float32, copy=False)), float(floor), words, counts)
    return words, counts


def _best_columns(scores: np.ndarray, top: int) -> np.ndarray:
    """`(photos, top)`: each photo's best words, and the earlier of equals. This loads no kernel."""
    columns = np.empty((min(top, scores.shape[1]), len(scores)), np.intp)
    for span in spans(len(scores), _CACHED_CELLS // max(scores.shape[1], 1) + 1):
        left = np.maximum(scores[span], np.finfo(np.float32).min, dtype=np.float32)
        for best in columns[:, span]:
            left[np.arange(len(left)), left.argmax(axis=1, out=best)] = -np.inf
    return columns.T


def top_words(scores: np.ndarray, top: int = WORDS_A_PHOTO) -> np.ndarray:
    """Which words each photo is given: its `top` best."""
    given = np.zeros(scores.shape, bool)
    np.put_along_axis(given, _best_columns(scores, top), True, axis=1)
    return given


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.maximum(whole, 1e-30)


@dataclass(frozen=True)
class WordCounts:
    """For each word, the numbers of photos that carry it, that were given it, and both."""

    relevant: np.ndarray
    given: np.ndarray
    correct: np.ndarray

    @classmethod
    def count(cls, given: np.ndarray, truth: np.ndarray) -> "WordCounts":
        return cls(truth.sum(axis=0), given.sum(axis=0), (given & truth).sum(axis=0))

    @property
    def word_precision(self) -> np.ndarray:
        return _share(self.correct, self.given)

    @property
    def word_recall(self) -> np.ndarray:
        return _share(self.correct, self.relevant)

    def _mean(self, values: np.ndarray) -> float:
        """Over the words that some photo carries."""
        return float(values[self.relevant > 0].mean()) if self.relevant.any() else 0.0

    @property
    def precision(self) -> float:
        return self._mean(self.word_precision)

    @property
    def recall(self) -> float:
        return self._mean(self.word_recall)

    @property
    def f1(self) -> float:
        """The harmonic mean of mean precision and mean recall."""
        return 2 * self.precision * self.recall / max(self.precision + self.recall, 1e-30)

    @property
    def n_plus(self) -> int:
        return int(np.count_nonzero(self.correct))

    @property
    def micro_precision(self) -> float:
        return float(_share(self.correct.sum(), self.given.sum()))

    @property
    def micro_recall(self) -> float:
        return float(_share(self.correct.sum(), self.relevant.sum()))

    @property
    def micro_f1(self) -> float:
        return float(_share(2 * self.correct.sum(), self.given.sum() + self.relevant.sum()))


def wilson_interval(share: float, trials: float) -> tuple[float, float]:
    """The 95% interval of a share that was found in so many independent trials (Wilson 1927)."""
    if not trials:
        return 0.0, 1.0
    square = 1.96**2 / trials
    reach = float(np.sqrt(square * share * (1 - share) + square**2 / 4))
    return max((share + square / 2 - reach) / (1 + square), 0.0), min((share + square / 2 + reach) / (1 + square), 1.0)


def annotation_scores(scores: np.ndarray, truth: np.ndarray, top: int = WORDS_A_PHOTO) -> WordCounts:
    """The outcome of giving each photo its `top` best words."""
    given, words = _best_columns(scores, top), truth.shape[1]
    cells = np.flatnonzero(truth) % words, given.ravel(), given[np.take_along_axis(truth, given, axis=1)]
    return WordCounts(*(np.bincount(columns, minlength=words) for columns in cells))


def chance_decisions(truth: np.ndarray, top: int = WORDS_A_PHOTO) -> WordCounts:
    """The expected counts when each photo is given `top` words at random."""
    share, relevant = min(top / truth.shape[1], 1), truth.sum(axis=0)
    return WordCounts(relevant, np.full(len(relevant), share * len(truth)), share * relevant)


Query = tuple[tuple[int, ...], np.ndarray]  # its words, and the photos that carry them all


def _count_below(ordered: np.ndarray, rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`searchsorted` of each value in its own sorted row: one binary search for all of them."""
    width = ordered.shape[1]
    below, before = np.zeros(len(values), np.intp), rows * width - 1
    for bit in reversed(range(width.bit_length())):
        probe = np.minimum(below + (1 << bit), width)
        below = np.where(ordered.take(before + probe) < values, probe, below)
    return below


def average_precisions(log_relevance: np.ndarray, queries: Sequence[Query]) -> np.ndarray:
    """Of ranking the photos by the sum of each query's words. Tied photos share the last rank."""
    photos, by_word, precisions = len(log_relevance), row_major(log_relevance.T), np.empty(len(queries))
    for span in spans(len(queries), _CACHED_CELLS // max(photos, 1) + 1):
        words, relevant = zip(*queries[span], strict=True)
        scores, counts = by_word[[own[0] for own in words]], np.array([*map(len, relevant)])
        for place in range(1, max(map(len, words))):
            longer = [at for at, own in enumerate(words) if len(own) > place]
            scores[longer] += by_word[[words[at][place] for at in longer]]
        rows = np.repeat(np.arange(len(counts)), counts)
        hits = scores[rows, np.concatenate(relevant)]
        scores.sort()
        places = np.sort(rows * (photos + 1) + photos - _count_below(scores, rows, hits))  # by query, then by rank
        found = places.searchsorted(places, "right") - (np.cumsum(counts) - counts)[rows]
        precisions[span] = np.bincount(rows, found / (places % (photos + 1)), len(counts)) / counts
    return precisions


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """Of ranking photos by `scores`, given the relevant ones' positions."""
    return float(average_precisions(scores[:, None], [((0,), relevant)])[0])


def chance_average_precision(photos: int, relevant: np.ndarray) -> np.ndarray:
    """The expected average precision of a random ranking, for each count of relevant photos."""
    harmonic = np.sum(1 / np.arange(1, photos + 1))
    others = (relevant - 1) / max(photos - 1, 1)
    return others + (1 - others) * harmonic / photos


def find_queries(truth: np.ndarray, longest: int, min_relevant: int) -> Iterator[Query]:
    """Every query of up to `longest` words that at least `min_relevant` photos answer."""

    def extend(words: tuple[int, ...], photos: np.ndarray, first: int) -> Iterator[Query]:
        carried = truth[photos, first:]
        for offset in np.flatnonzero(carried.sum(axis=0) >= min_relevant).tolist():
            query = (*words, first + offset), photos[carried[:, offset]]
            yield query
            if len(query[0]) < longest:
                yield from extend(*query, first + offset + 1)

    return extend((), np.arange(len(truth)), 0)


@dataclass(frozen=True)
class Retrieval:
    """Ranked retrieval, by the number of words in a query. Lengths without a query are left out."""

    mean_average_precision: dict[int, float]
    chance: dict[int, float]
    queries: dict[int, int]
    by_word: dict[int, float]  # the average precision of each one-word query


def retrieval_scores(
    log_relevance: np.ndarray, truth: np.ndarray, longest: int = 3, min_relevant: int = 2
) -> Retrieval:
    """Rank the photos by the product of their word probabilities (Yavlinsky et al., equation 8)."""
    queries = []
    for query in find_queries(truth, longest, min_relevant):
        queries.append(query)
        if len(queries) > MAX_QUERIES:
            raise InputError(
                f"these keywords make more than {MAX_QUERIES:,} queries: "
                "ask for fewer words a query, or more relevant photos"
            )
    precisions = average_precisions(log_relevance, queries)
    chance = chance_average_precision(len(truth), np.array([len(hits) for _, hits in queries]))
    lengths = np.array([len(words) for words, _ in queries], int)
    masks = {length: lengths == length for length in np.unique(lengths).tolist()}
    return Retrieval(
        {length: float(precisions[mask].mean()) for length, mask in masks.items()},
        {length: float(chance[mask].mean()) for length, mask in masks.items()},
        {length: int(mask.sum()) for length, mask in masks.items()},
        {queries[at][0][0]: float(precisions[at]) for at in np.flatnonzero(lengths == 1)},
    )


def one_word_map(log_relevance: np.ndarray, truth: np.ndarray) -> float:
    """Mean average precision of the one-word queries with two relevant photos or more; 0 if there is none."""
    return retrieval_scores(log_relevance, truth, longest=1).mean_average_precision.get(1, 0.0)


def calibration_error(probabilities: np.ndarray, truth: np.ndarray, least: float = 0.2) -> float:
    """Expected calibration error, in bins 0.1 wide, among the probabilities of `least` or more."""
    sure = probabilities >= least
    claimed = probabilities[sure].astype(np.float64)
    gaps = np.bincount(np.minimum(claimed * 10, 9).astype(int), claimed - truth[sure])
    return float(np.abs(gaps).sum() / max(len(claimed), 1))
