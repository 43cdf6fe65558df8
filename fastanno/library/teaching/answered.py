"""What people have said of one word."""

from typing import NamedTuple

import numpy as np

from fastanno.keywords.renames import is_under
from fastanno.keywords.words import word_key
from fastanno.library.words.vocabulary import collection_words
from fastanno.store.catalogue import Catalogue
from fastanno.store.columns import Ragged


class Answered(NamedTuple):
    """Each array is a mask of the photos. A yes to a word below this one counts, and so does a no to one above."""

    word: str  # as the collection spells it
    having: np.ndarray
    accepted: np.ndarray  # by a person who looked at the photo
    bulk: np.ndarray  # accepted unseen
    rejected: np.ndarray

    @classmethod
    def of(cls, catalogue: Catalogue, word: str) -> "Answered":
        vocabulary, word_of = collection_words(catalogue)
        same = [at for at, spelling in enumerate(catalogue.spelled) if word_key(spelling) == word_key(word)]
        if same:
            word = vocabulary.words[word_of[same[0]]] if word_of[same[0]] >= 0 else catalogue.spelled[same[0]]
        names = [vocabulary.words[n] if n >= 0 else one for n, one in zip(word_of, catalogue.spelled, strict=True)]
        below = [at for at, name in enumerate(names) if is_under(name, word)]
        above = [at for at, name in enumerate(names) if is_under(word, name)]

        def mask(column: Ragged, spellings: list[int]) -> np.ndarray:
            photos = np.zeros(len(catalogue), bool)
            photos[column.cells_holding(spellings)] = True
            return photos

        having, accepted, bulk = (mask(one, below) for one in (catalogue.keywords, catalogue.accepted, catalogue.bulk))
        return cls(word, having, accepted & ~bulk, bulk, mask(catalogue.rejected, above) & ~having)


def originals(catalogue: Catalogue) -> np.ndarray:
    """A mask of one photo for each picture. Its copies share its words."""
    mask = np.ones(len(catalogue), bool)
    mask[catalogue.digest_order[1:][catalogue.sorted_digests[1:] == catalogue.sorted_digests[:-1]]] = False
    return mask
