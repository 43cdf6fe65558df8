"""The command `search`: photos ranked by the product of their word probabilities."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.words import word_key
from fastanno.library.commands.review import review_search
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import all_shown
from fastanno.library.predictor import Predictor
from fastanno.library.results import Match, Ranking
from fastanno.library.vocabulary import Vocabulary, collection_words
from fastanno.parallel import spans
from fastanno.store.catalogue import locate
from fastanno.store.relevance import load_relevance, save_relevance

MAX_TERMS = 64
_TASK_PHOTOS = 252
_FILE_CELLS = 8_000_000
_ALMOST_CERTAIN = -1e-7  # so that a person's keyword ranks above the surest guess
_log = logging.getLogger(__name__)


def _computed(predictor: Predictor, photos: np.ndarray, run: Run) -> np.ndarray:
    """`(words, photos)` log-probabilities."""

    def predict(span: slice) -> np.ndarray:
        return predictor.model.predict_log_relevance(
            MethodRows(predictor.store, predictor.inputs, photos[span])[:], workers=1
        )

    by_word = np.empty((len(predictor.vocabulary), len(photos)), np.float32)
    tasks = spans(len(photos), _TASK_PHOTOS)
    for span, scores in zip(tasks, run.map(predict, tasks), strict=True):
        by_word[:, span] = scores.T
        run.progress.advance(len(scores))
    return by_word


def log_relevance(predictor: Predictor, words: list[int], run: Run) -> np.ndarray:
    """`(len(words), photos)` for the whole store, from its cache, which this completes; -inf without rows."""
    store, catalogue = predictor.store, predictor.store.catalogue
    parts = [(np.zeros(0, np.uint64), np.zeros((len(words), 0), np.float32))]
    parts += load_relevance(store.folder, predictor.fit.model, words)

    def places() -> np.ndarray:
        digests = np.concatenate([digests for digests, _ in parts])
        order = np.argsort(digests, kind="stable")
        return locate(digests[order], order, catalogue.sorted_digests)

    found = places()
    whole = having(store, predictor.inputs.features)
    if rowless := len(whole) - np.count_nonzero(whole):
        _log.warning(
            'Found only by their own keywords: %s of the photos, which have no rows for "%s". '
            "Index them while they are there.",
            f"{rowless:,}",
            predictor.name,
        )
    lacking = catalogue.digest_order[(found < 0) & whole[catalogue.digest_order]]
    if len(lacking):
        run.progress.stage("Scoring for all searches", len(lacking))
        for span in spans(len(lacking), max(_FILE_CELLS // len(predictor.vocabulary), 2048)):
            digests, by_word = catalogue.digests[lacking[span]], _computed(predictor, lacking[span], run)
            save_relevance(store.folder, predictor.fit.model, digests, by_word)
            parts.append((digests, by_word[words]))
        found = places()
    place_of = np.empty_like(found)
    place_of[catalogue.digest_order] = found
    nowhere = np.full((len(words), 1), -np.inf, np.float32)
    return np.hstack([*(scores for _, scores in parts), nowhere]).take(place_of, axis=1)


class _Terms:
    """What each term of a query stands for, among the model's words and the catalogue's spellings."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._vocabulary, self._word_of = collection_words(predictor.store.catalogue)

    def knows(self, term: str) -> bool:
        return bool(self._vocabulary.under(term) or self._predictor.vocabulary.under(term))

    def require(self, term: str) -> None:
        if self.knows(term):
            return
        message = f'no photo in {self._predictor.store.folder} has the keyword "{term}".'
        if len(term.split()) > 1 and all(map(self.knows, term.split())):
            raise InputError(f"{message} To search for several words, give each by itself.")
        nearest = Vocabulary(self._vocabulary.words + self._predictor.vocabulary.words).nearest(term)
        names = " or ".join(f'"{word}"' for word in nearest)
        advice = f"Did you mean {names}?" if nearest else "fastanno info lists the words."
        raise InputError(f"{message} {advice}")

    def log_probability(self, term: str, scores: dict[int, np.ndarray]) -> np.ndarray:
        """That each photo shows the term, or a word below it."""
        catalogue = self._predictor.store.catalogue
        total = np.full(len(catalogue), -np.inf)
        for at, word in enumerate(self._predictor.vocabulary.under(term)):
            guess = scores[word].astype(np.float64)
            spellings = np.flatnonzero(self._predictor.word_of_spelling == word).tolist()
            guess[catalogue.rejected.cells_holding(spellings)] = -np.inf
            total = np.logaddexp(total, guess) if at else guess
        np.minimum(total, _ALMOST_CERTAIN, out=total)
        spellings = np.flatnonzero(np.isin(self._word_of, self._vocabulary.under(term))).tolist()
        total[catalogue.keywords.cells_holding(spellings)] = 0
        return total


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of the `top` greatest finite scores; the earlier wins a tie."""
    bar = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    candidates = np.flatnonzero((scores >= bar) & np.isfinite(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]


def search(predictor: Predictor, query: Sequence[str], without: Sequence[str], top: int, run: Run) -> Ranking[Match]:
    terms = _Terms(predictor)
    negated = [term for term in query if term.startswith("-") and not terms.knows(term)]
    wanted = list({word_key(term): term for term in query if term not in negated}.values())
    unwanted = list({word_key(term): term for term in [*without, *(term[1:] for term in negated)]}.values())
    if not 0 < len(wanted) + len(unwanted) <= MAX_TERMS:
        raise InputError(f"a search takes 1 to {MAX_TERMS} words")
    for term in wanted + unwanted:
        terms.require(term)

    words = sorted({word for term in wanted + unwanted for word in predictor.vocabulary.under(term)})
    scores = dict(zip(words, log_relevance(predictor, words, run), strict=True)) if words else {}
    total = np.zeros(len(predictor.store.catalogue))
    for term in wanted:
        total += terms.log_probability(term, scores)
    with np.errstate(divide="ignore"):
        for term in unwanted:
            total += np.log1p(-np.exp(terms.log_probability(term, scores)))

    photos = best_first(total, top)
    paths = all_shown(map(predictor.store.catalogue.paths.__getitem__, photos.tolist()))
    matches = list(map(Match, paths, np.exp(total[photos]).tolist()))
    sought = list(dict.fromkeys(word for term in wanted for word in predictor.vocabulary.under(term)))
    return Ranking(matches, partial(review_search, predictor.store, predictor, total, top, sought, run))
