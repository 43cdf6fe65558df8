"""Cards for reviewing: each photo's suggested words, and the tagged photos that support them."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.words import word_key
from fastanno.library.pipeline.batches import Batch, load_batch, stored_tasks
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.library.results import MAX_CARDS, Card, Review, Suggestion
from fastanno.models.common.metrics import choose_words
from fastanno.parallel import map_threads
from fastanno.store.catalogue import Catalogue
from fastanno.store.snapshot import Snapshot

_SUPPORTERS = 3
_MOST_CANDIDATES = 1000  # tagged photos of a word among which its supporters are sought
_SLIDER_FLOOR = 0.1  # words down to here are on the page, hidden until the slider is lowered
_SLIDER_WORDS = 12
_NEGLIGIBLE = 0.005  # shown as 0%. A search for a parent would offer each of its other children so
_NOTES = {"wrong": "probably wrong; ✓\xa0keeps\xa0it", "missing": "probably missing; ✓\xa0adds\xa0it"}

#: Picks the words to suggest for each photo from `(photos, words)` probabilities.
Picker = Callable[[np.ndarray], list[list[int]]]


def require_reviewable(photos: int) -> None:
    if photos > MAX_CARDS:
        raise InputError(f"a review page holds at most {MAX_CARDS:,} photos. Make one for each folder.")


def _plain_card(catalogue: Catalogue, path: str) -> Card:
    """With what the store knows of the photo, and no suggestion."""
    if (photo := catalogue.with_path(path)) is None:
        return Card(path, (), ())
    keywords, accepted, rejected, _ = catalogue.verdict(photo)
    return Card(path, keywords, (), rejected, "", accepted, int(catalogue.digests[photo]))


def _carriers(predictor: Predictor, word: int) -> np.ndarray:
    spellings = np.flatnonzero(predictor.word_of_spelling == word).tolist()
    return np.unique(predictor.store.catalogue.keywords.cells_holding(spellings))


def _supporters(predictor: Predictor, word: int, queries: np.ndarray, usable: np.ndarray) -> list[list[int]]:
    """For each query, the nearest usable photos that carry a word; one too many, as it may be among them."""
    carriers = _carriers(predictor, word)
    if not len(carriers := carriers[usable[carriers]]):
        return [[]] * len(queries)
    carriers = carriers[:: -(-len(carriers) // _MOST_CANDIDATES)]
    rows = MethodRows(predictor.store, predictor.inputs, carriers)[:]
    return carriers[predictor.model.nearest(queries, rows, _SUPPORTERS + 1, workers=1)[0]].tolist()


def evidence(predictor: Predictor, photo: int, words: Sequence[str]) -> list[list[int]]:
    """For each word, the store's photos with it that are nearest to one of its photos."""
    usable, digests = having(predictor.store, predictor.inputs.features), predictor.store.catalogue.digests
    if not usable[photo]:
        return [[]] * len(words)
    query, usable = (
        MethodRows(predictor.store, predictor.inputs, np.array([photo]))[:],
        usable & (digests != digests[photo]),
    )
    numbers = map(predictor.vocabulary.number, words)
    return [_supporters(predictor, word, query, usable)[0][:_SUPPORTERS] if word >= 0 else [] for word in numbers]


def _cards(predictor: Predictor, batches: Sequence[Batch], pick: Picker, run: Run) -> list[Card]:
    catalogue, words, cards = predictor.store.catalogue, predictor.vocabulary.words, []
    for batch, probabilities in zip(batches, map_threads(predictor.offers, batches, run.workers), strict=True):
        stored = catalogue.with_digests(batch.digests).tolist()
        for at, (row, picked) in enumerate(zip(probabilities, pick(probabilities), strict=True)):
            keywords, digest = batch.keywords[at], int(batch.digests[at])
            known = predictor.vocabulary.numbers(keywords)
            offered = (Suggestion(words[n], float(row[n]), ()) for n in picked if n not in known and row[n] >= 0)
            accepted = catalogue.words_of(catalogue.accepted, stored[at]) if stored[at] >= 0 else ()
            accepted = tuple(word for word in accepted if word in keywords)
            cards.append(Card(batch.paths[at], keywords, tuple(offered), batch.rejected[at], "", accepted, digest))
    return cards


def _supported(predictor: Predictor, batches: Sequence[Batch], pick: Picker, run: Run, of_store: bool) -> list[Card]:
    """A page may be shared. So its evidence is from its own photos, unless it is `of_store` as a whole."""
    catalogue, cards = predictor.store.catalogue, _cards(predictor, batches, pick, run)
    usable = having(predictor.store, predictor.inputs.features)
    if not of_store:
        on_page = [photo for card in cards if (photo := catalogue.with_path(card.path)) is not None]
        usable &= np.isin(np.arange(len(catalogue)), on_page)
    rows = [row for batch in batches for row in batch.rows[predictor.inputs]]
    askers: dict[str, list[int]] = {}
    for at, card in enumerate(cards):
        for suggestion in card.suggestions:
            askers.setdefault(suggestion.word, []).append(at)

    def support(word: str) -> dict[int, list[int]]:
        queries = np.array([rows[at] for at in askers[word]])
        return dict(
            zip(askers[word], _supporters(predictor, predictor.vocabulary.number(word), queries, usable), strict=True)
        )

    run.progress.stage("Finding supporting photos")
    supporters = dict(zip(askers, map_threads(support, askers, run.workers), strict=True))

    def supported(at: int, suggestion: Suggestion) -> Suggestion:
        paths = map(catalogue.paths.__getitem__, supporters[suggestion.word][at])
        return suggestion._replace(support=tuple(path for path in paths if path != cards[at].path)[:_SUPPORTERS])

    return [
        card._replace(suggestions=tuple(map(partial(supported, at), card.suggestions))) for at, card in enumerate(cards)
    ]


def _best(top: int | None, floor: float, probabilities: np.ndarray) -> list[list[int]]:
    """What `annotate` gave, and a few less likely words for the slider to reveal."""
    words, counts = choose_words(probabilities, top, min(floor, _SLIDER_FLOOR))
    given = (probabilities >= floor).sum(axis=1)
    counts = np.minimum(counts, np.maximum(given, _SLIDER_WORDS))
    return [row[:count].tolist() for row, count in zip(words, counts, strict=True)]


def _seen(predictor: Predictor, floor: float, probabilities: np.ndarray) -> list[list[int]]:
    """`_best`, of the words that can be seen."""
    return _best(None, floor, np.where(np.isfinite(predictor.thresholds), probabilities, -1))


def _sought(words: list[int], probabilities: np.ndarray) -> list[list[int]]:
    sought = probabilities[:, words]
    return [
        [words[at] for at in best if at == best[0] or row[at] >= _NEGLIGIBLE]
        for best, row in zip(_best(_SLIDER_WORDS, 0, sought), sought, strict=True)
    ]


def _batches(predictor: Predictor, photos: np.ndarray) -> list[Batch]:
    """Of those that have rows."""
    store = predictor.store
    batches = (load_batch(store, [predictor.inputs], task, True)[0] for task in stored_tasks(store, photos))
    return [batch for batch in batches if batch.paths]


def suggestions(predictor: Predictor, photos: np.ndarray, run: Run) -> list[list[Suggestion]]:
    """The likeliest words that some of the store's photos lack."""
    floor = predictor.threshold or _SLIDER_FLOOR
    cards = _cards(predictor, _batches(predictor, photos), partial(_seen, predictor, floor), run)
    offered = {card.path: [one for one in card.suggestions if one.probability >= floor] for card in cards}
    return [offered.get(predictor.store.catalogue.paths[photo], []) for photo in photos.tolist()]


def review_words(
    predictor: Predictor, batches: Sequence[Batch], run: Run, top: int | None, floor: float, of_store: bool
) -> Review:
    by_default = top is None and floor == predictor.threshold
    pick = partial(_seen, predictor, floor) if by_default else partial(_best, top, floor)
    return Review(_supported(predictor, batches, pick, run, of_store), floor)


def review_ranking(
    store: Snapshot, predictor: Predictor | None, captions: dict[str, str], words: list[int], run: Run
) -> Review:
    """A card for each path of `captions`, in order, which suggests `words` or else the photo's likeliest."""
    require_reviewable(len(captions))
    cards, floor = {path: _plain_card(store.catalogue, path) for path in captions}, 0.0
    if predictor and predictor.has_words:
        floor = 0.0 if words else predictor.threshold or _SLIDER_FLOOR
        photos = np.array([photo for photo in map(store.catalogue.with_path, captions) if photo is not None], np.int64)
        pick = partial(_sought, words) if words else partial(_seen, predictor, floor)
        cards |= {card.path: card for card in _supported(predictor, _batches(predictor, photos), pick, run, False)}
    return Review([card._replace(caption=captions[path]) for path, card in cards.items()], floor)


def review_search(
    store: Snapshot, predictor: Predictor | None, log_scores: np.ndarray, top: int, words: list[int], run: Run
) -> Review:
    """First the `top` guesses, which are what there is to decide; then the results that have the words already."""
    order = np.argsort(-log_scores, kind="stable")[: np.count_nonzero(np.isfinite(log_scores))]
    is_guess = log_scores[order] < 0
    photos = np.r_[order[is_guess][:top], order[:top][~is_guess[:top]]].tolist()
    captions = {store.catalogue.paths[photo]: f"score {np.exp(log_scores[photo]):.3g}" for photo in photos}
    return review_ranking(store, predictor, captions, words, run)


def review_findings(store: Snapshot, findings: Iterable[Any]) -> Review:
    """A card for each photo of an audit. In a conflict, the photo that has the word is the evidence."""
    cards: dict[str, Card] = {}
    for path, word, kind, probability, other in findings:
        path = os.path.abspath(path)
        card = cards.get(path) or _plain_card(store.catalogue, path)
        if kind == "wrong" and card.picture is None:
            card = card._replace(known=(*card.known, word))
        word = next((own for own in card.known if word_key(own) == word_key(word)), word)
        note = _NOTES.get(kind) or f"{os.path.basename(other)} has it"
        others = tuple(one for one in card.suggestions if one.word != word)
        doubt = Suggestion(word, probability, (os.path.abspath(other),) if other else (), note)
        cards[path] = card._replace(suggestions=(*others, doubt))
    require_reviewable(len(cards))
    return Review(list(cards.values()), 0.0)
