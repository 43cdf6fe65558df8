"""A store's words, with their counts and how far their suggestions can be trusted."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from fastanno.keywords.words import word_key
from fastanno.library.results import WordScores
from fastanno.library.words.listed import listed_words
from fastanno.library.words.vocabulary import collection_words
from fastanno.store.snapshot import Snapshot

_FEWEST_TRIALS = 5  # a share of fewer says nothing


def word_table(store: Snapshot, scores: Iterable[WordScores] | None) -> list[dict[str, Any]]:
    """The commonest first. Words that are only listed, or only rejected, are on no photo."""
    catalogue = store.catalogue
    vocabulary, word_of = collection_words(catalogue)
    uses = [
        np.bincount(one.values, minlength=len(word_of)).tolist() for one in (catalogue.keywords, catalogue.rejected)
    ]
    rows = {
        word_key(word): {"word": word, "photos": 0, "rejected": 0} for word in [*listed_words(store), *vocabulary.words]
    }
    for spelling, number, photos, rejected in zip(catalogue.spelled, word_of.tolist(), *uses, strict=True):
        if photos or rejected:
            word = vocabulary.words[number] if number >= 0 else spelling
            row: dict[str, Any] = rows.setdefault(word_key(word), {"word": word, "photos": 0, "rejected": 0})
            row["photos"] += photos
            row["rejected"] += rejected
    if scores is not None:
        scored = {word_key(one.word): one for one in scores}
        left_out = {
            word_key(vocabulary.words[at])
            for term in store.manifest.options.leave_out or ()
            for at in vocabulary.under(term)
        }
        for key, row in rows.items():
            row |= {"remark": "left out"} if key in left_out else _trust(scored.get(key))
    return sorted(rows.values(), key=lambda row: -row["photos"])


def _trust(scores: WordScores | None) -> dict[str, Any]:
    if scores is None or not scores.checked:
        return {"remark": "unchecked"}
    if not scores.suggested:
        return {"remark": "cannot be seen"}
    if scores.given < _FEWEST_TRIALS:
        return {"remark": "seldom suggested" if scores.given else "never suggested", "recall": scores.recall}
    return {"precision": scores.precision, "recall": scores.recall}
