"""Cards for the review page: each photo's suggested words, and the tagged photos that support them."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from fastanno.errors import InputError
from fastanno.library.pipeline.batches import Batch, load_batch, stored_tasks
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.library.results import MAX_CARDS, Card, Review, Suggestion
from fastanno.models.common.metrics import choose_words
from fastanno.parallel import map_threads

_SUPPORTERS = 3
_MOST_CANDIDATES = 1000  # tagged photos of a word among which its supporters are sought
_SLIDER_FLOOR = 0.1  # words down to here are on the page, hidden until the slider is lowered
_SLIDER_WORDS = 12
_NEGLIGIBLE = 0.005  # shown as 0%. A search for a parent would offer each of its other children so

#: Picks the words to suggest for each photo from `(photos, words)` probabilities.
Picker = Callable[[np.ndarray], list[list[int]]]


def require_reviewable(photos: int) -> None:
    if photos > MAX_CARDS:
        raise InputError(f"a review page holds at most {MAX_CARDS:,} photos. Make one for each folder.")


def _supporters(predictor: Predictor, word: int, queries: np.ndarray, usable: np.ndarray) -> list[list[str]]:
    """For each query, the nearest photos that carry a word; one too many, as it may be among them."""
    store, catalogue = predictor.store, predictor.store.catalogue
    carriers = np.unique(catalogue.keywords.cells_holding(np.flatnonzero(predictor.word_of_spelling == word).tolist()))
    carriers = carriers[usable[carriers]]
    if not len(carriers):
        return [[]] * len(queries)
    carriers = carriers[:: -(-len(carriers) // _MOST_CANDIDATES)]
    nearest, _ = predictor.model.nearest(
        queries, MethodRows(store, predictor.inputs, carriers)[:], _SUPPORTERS + 1, workers=1
    )
    return [[catalogue.paths[photo] for photo in row] for row in carriers[nearest].tolist()]


def _cards(predictor: Predictor, batches: Sequence[Batch], pick: Picker, run: Run) -> list[Card]:
    cards: list[Card] = []
    offered: list[dict[int, float]] = []
    for batch, probabilities in zip(batches, map_threads(predictor.offers, batches, run.workers), strict=True):
        for path, keywords, rejected, row, words in zip(
            batch.paths, batch.keywords, batch.rejected, probabilities, pick(probabilities), strict=True
        ):
            cards.append(Card(path, keywords, (), rejected))
            known = predictor.vocabulary.numbers(cards[-1].known)
            offered.append({word: float(row[word]) for word in words if word not in known and row[word] >= 0})

    askers: dict[int, list[int]] = {}
    for at, offers in enumerate(offered):
        for word in offers:
            askers.setdefault(word, []).append(at)
    rows = [row for batch in batches for row in batch.rows[predictor.inputs]]
    usable = having(predictor.store, predictor.inputs.features)

    def support(word: int) -> dict[int, list[str]]:
        found = _supporters(predictor, word, np.array([rows[at] for at in askers[word]]), usable)
        return dict(zip(askers[word], found, strict=True))

    run.progress.stage("Finding supporting photos")
    supporters = dict(zip(askers, map_threads(support, askers, run.workers), strict=True))

    def suggestion(at: int, word: int) -> Suggestion:
        others = [path for path in supporters[word][at] if path != cards[at].path]
        return Suggestion(predictor.vocabulary.words[word], offered[at][word], tuple(others[:_SUPPORTERS]))

    return [
        card._replace(suggestions=tuple(map(partial(suggestion, at), offered[at]))) for at, card in enumerate(cards)
    ]


def _best(top: int | None, floor: float, probabilities: np.ndarray) -> list[list[int]]:
    """What `annotate` gave, and a few less likely words for the slider to reveal."""
    words, counts = choose_words(probabilities, top, min(floor, _SLIDER_FLOOR))
    given = (probabilities >= floor).sum(axis=1)
    counts = np.minimum(counts, np.maximum(given, _SLIDER_WORDS))
    return [row[:count].tolist() for row, count in zip(words, counts, strict=True)]


def review_words(predictor: Predictor, batches: Sequence[Batch], run: Run, top: int | None, floor: float) -> Review:
    return Review(_cards(predictor, batches, partial(_best, top, floor), run), floor)


def review_ranking(predictor: Predictor, photos: np.ndarray, captions: list[str], words: list[int], run: Run) -> Review:
    """Cards for some of the store's photos, which suggest `words`, or else each photo's likeliest."""
    require_reviewable(len(photos))
    store = predictor.store
    batches = [load_batch(store, [predictor.inputs], task, True)[0] for task in stored_tasks(store, photos)]
    floor = 0.0 if words else predictor.threshold or _SLIDER_FLOOR

    def pick(probabilities: np.ndarray) -> list[list[int]]:
        if not words:
            return _best(None, floor, probabilities)
        sought = probabilities[:, words]
        return [
            [words[at] for at in best if at == best[0] or row[at] >= _NEGLIGIBLE]
            for best, row in zip(_best(_SLIDER_WORDS, 0, sought), sought, strict=True)
        ]

    caption_of = dict(zip(map(store.catalogue.paths.__getitem__, photos.tolist()), captions, strict=True))
    cards = _cards(predictor, [batch for batch in batches if batch.paths], pick, run)
    return Review([card._replace(caption=caption_of[card.path]) for card in cards], floor)
