"""The command `search`: photos ranked by the product of the probabilities of its keywords and phrases."""

import logging
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from fastanno.errors import InputError
from fastanno.library.commands.review import review_search
from fastanno.library.methods import TEXT_METHOD
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import all_shown
from fastanno.library.predictor import Predictor, choose_method
from fastanno.library.query.keywords import Keywords
from fastanno.library.query.parse import MAX_TERMS, Query, parse_query
from fastanno.library.query.phrases import Phrases
from fastanno.library.ranking.points import best_first
from fastanno.library.ranking.scores import log_relevance, shortlist
from fastanno.library.results import Match, Ranking
from fastanno.store.snapshot import Snapshot

#: For a word with answers that the model has not learned yet: what gives some photos' log-probabilities.
Taught = Callable[[str], Callable[[np.ndarray], np.ndarray] | None]
_log = logging.getLogger(__name__)


class _Scorer:
    """The log-probability that photos meet a query."""

    def __init__(
        self, store: Snapshot, predictor: Predictor | None, taught: Taught, keywords: Keywords, query: Query, run: Run
    ) -> None:
        self._predictor, self._keywords, self._run = predictor, keywords, run
        self._tagged = store.catalogue.listed
        self.wanted, self._unwanted = list(query.wanted), query.unwanted
        self._taught = {term: scores for term in query.wanted + query.unwanted if (scores := taught(term))}
        untaught = [term for term in query.wanted + query.unwanted if term not in self._taught]
        #: Until there is a model, a keyword too is sought by its name.
        self._texts = [term for term in untaught if not (predictor and keywords.knows(term))]
        self._phrases = Phrases(store, self._texts, run) if self._texts else None
        if inside := [term for term in query.inside if predictor and keywords.given(term).any()]:
            names = Phrases(store, inside, run)
            self.wanted += [term for at, term in enumerate(inside) if not names.describes(at, keywords.given(term))]
        terms = set(self.wanted + self._unwanted).difference(self._texts, self._taught)
        self._words = sorted({word for term in terms for word in keywords.learned.under(term)})
        if self._phrases:
            _log.info("Searching for %s.", self._in_words())
            if not self._words and (rowless := np.count_nonzero(~self._phrases.has_rows)):
                _log.warning('Not searched: %s of the photos, which have no rows for "semantic" yet.', f"{rowless:,}")

    def _in_words(self) -> str:
        def named(term: str) -> str:
            return f'the {"keyword" if self._keywords.knows(term) else "phrase"} "{term}"'

        wanted = " and ".join(map(named, self.wanted)) or "photos"
        return " and not ".join([wanted, *map(named, self._unwanted)])

    def _total(self, photos: np.ndarray, *, exact: bool) -> np.ndarray:
        scores, by_name = {}, {}
        if self._predictor and self._words:
            relevance = log_relevance(self._predictor, self._words, self._run, photos if exact else None, refine=False)
            relevance = relevance if exact else relevance[:, photos]
            scores = dict(zip(self._words, relevance, strict=True))
        if self._phrases:
            by_name = dict(zip(self._texts, self._phrases.log_probabilities(photos, exact=exact), strict=True))
        by_name |= {term: scores(photos) for term, scores in self._taught.items()}

        def log_probability(term: str) -> np.ndarray:
            guess = by_name[term] if term in by_name else self._keywords.guess(term, scores, photos)
            return self._keywords.settle(term, guess, photos)

        total = sum(map(log_probability, self.wanted), np.zeros(len(photos)))
        with np.errstate(divide="ignore"):
            for term in self._unwanted:
                total += np.log1p(-np.exp(log_probability(term)))
        return total

    def certain(self, allowed: np.ndarray) -> np.ndarray:
        """The photos that meet the query by people's keywords alone."""
        return np.flatnonzero(np.all([allowed & (not self._unwanted), *map(self._keywords.given, self.wanted)], axis=0))

    def best(self, allowed: np.ndarray, top: int) -> np.ndarray:
        """For each of the store's photos; -inf for those that are not allowed, or far from the `top`."""
        photos, total = np.flatnonzero(allowed), np.full(len(allowed), -np.inf)
        estimates = self._total(photos, exact=False)
        certain = estimates == 0  # by people's keywords
        total[photos[certain]] = 0
        terms = len(self.wanted + self._unwanted)
        photos = photos[shortlist(np.where(certain, -np.inf, estimates), self._tagged[photos], top, terms)]
        total[photos] = self._total(photos, exact=True)
        return total


def search(
    store: Snapshot,
    method: str | None,
    load: Callable[[], Predictor],
    taught: Taught,
    terms: Sequence[str],
    without: Sequence[str],
    allowed: np.ndarray | None,
    top: int,
    run: Run,
) -> Ranking[Match]:
    """`load` gives the method's predictor. `allowed` marks the photos within the limits, if there are any."""
    takes_phrases = TEXT_METHOD in store.manifest.methods and method in (None, TEXT_METHOD)
    unfitted = choose_method(store, method) not in store.manifest.fits
    predictor = None if unfitted and (takes_phrases or not (terms or without)) else load()
    if predictor and not predictor.has_words:
        if (terms or without) and not takes_phrases and not any(map(taught, [*terms, *without])):
            predictor.require_words()
        predictor = None
    keywords = Keywords(store, predictor)
    query = parse_query(terms, without, keywords.knows, takes_phrases)
    if not (query.wanted or query.unwanted) and allowed is None:
        raise InputError(f"a search takes 1 to {MAX_TERMS} words, or a limit of dates or folders")
    for term in [] if takes_phrases else query.wanted + query.unwanted:
        if not keywords.knows(term):
            raise keywords.unknown(term)

    scorer = _Scorer(store, predictor, taught, keywords, query, run)
    among = np.ones(len(store.catalogue), bool) if allowed is None else allowed
    total = cache(partial(scorer.best, among, top))
    photos = scorer.certain(among)[:top]  # if there are enough, the model need not be loaded
    scores = np.zeros(len(photos))
    if len(photos) < top:
        photos = best_first(total(), top)
        scores = total()[photos]
    paths = all_shown(map(store.catalogue.paths.__getitem__, photos.tolist()))
    matches = list(map(Match, paths, np.exp(scores).tolist()))
    sought = list(dict.fromkeys(word for term in scorer.wanted for word in keywords.learned.under(term)))
    return Ranking(matches, lambda: review_search(store, predictor, total(), top, sought, run))
