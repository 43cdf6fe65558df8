"""Ranking the photos that pass the app's filters: by a query, or by likeness to a photo."""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np

from fastanno.keywords.words import word_key
from fastanno.library import commands
from fastanno.library.api import Library
from fastanno.library.query.keywords import Keywords
from fastanno.library.session.pictures import query_terms
from fastanno.store.catalogue import Catalogue
from fastanno.store.snapshot import Snapshot

_WIDER = 10  # times as many neighbours are sought when filters will remove some


def _photos(catalogue: Catalogue, paths: Iterable[str]) -> np.ndarray:
    found = (catalogue.with_path(os.path.abspath(path)) for path in paths)
    return np.array([photo for photo in found if photo is not None], np.int64)


def by_query(library: Library, store: Snapshot, query: str, allowed: np.ndarray, best: int) -> tuple[np.ndarray, bool]:
    """All that have the query's keywords, and then the `best` guesses; and whether there may be more."""
    terms = [query] if word_key(query) in map(word_key, store.catalogue.spelled) else query_terms(query)
    if not terms:
        return np.zeros(0, np.int64), False
    keywords, certain = Keywords(store, None), allowed.copy()
    for term in dict.fromkeys(terms):
        certain &= keywords.given(term) if certain.any() else False
    load, taught = partial(library._predictor, None, store), partial(library._taught, store, None)
    guesses = commands.search.search(store, None, load, taught, terms, [], allowed & ~certain, best, library._run())
    return np.r_[np.flatnonzero(certain), _photos(store.catalogue, (path for path, _ in guesses))], len(guesses) == best


def by_likeness(
    library: Library, store: Snapshot, method: str | None, photo: int, allowed: np.ndarray, best: int
) -> tuple[np.ndarray, bool]:
    """The photo, and then the nearest; and whether there may be more."""
    top = best if allowed.all() else best * _WIDER
    nearest = library.similar(store.catalogue.paths[photo], method=method, top=top)
    photos = np.r_[photo, _photos(store.catalogue, (path for path, _ in nearest))]
    return photos[allowed[photos]], len(nearest) == top
