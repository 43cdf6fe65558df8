"""What there is to learn from: which photos say yes or no to which words. Nothing here loads a kernel."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.words import word_key
from fastanno.library.methods import Method
from fastanno.library.words.listed import listed_words
from fastanno.library.words.vocabulary import Vocabulary, collection_words
from fastanno.models.common.base import MAX_WORDS
from fastanno.store.catalogue import is_among
from fastanno.store.columns import Ragged
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MIN_TAGGED = 2
#: Up to so many decisions on a word, all on tagged photos, are corrections of their keywords and no review.
_CORRECTIONS = 2
_SHIFT = 32  # a cell is one number: its photo's place in the order of digests, above its word


class Table(NamedTuple):
    """A sparse matrix of photos and words. The photos are in order of digests, so that renaming changes no model."""

    photos: np.ndarray
    offsets: np.ndarray
    words: np.ndarray
    signs: np.ndarray  # 1 for yes, −1 for no

    def matrix(self, width: int) -> "csr_array":
        from scipy.sparse import csr_array  # slow to import

        parts = self.signs.astype(np.float32), self.words.astype(np.int32), self.offsets.astype(np.int32)
        return csr_array(parts, (len(self.photos), width))

    def dense(self, rows: np.ndarray, width: int) -> np.ndarray:
        """Some rows, as uint8: 1 where there is a sign."""
        words, out = Ragged(self.words, self.offsets).take(rows), np.zeros((len(rows), width), np.uint8)
        out[np.repeat(np.arange(len(rows)), words.lengths), words.values] = 1
        return out


@dataclass(frozen=True)
class TrainingLabels:
    words: list[str]
    descriptions: dict[str, str]  # of the listed words
    tagged: Table  # photos with keywords of their own, and those keywords
    answered: Table  # decisions, on any photo
    counts: np.ndarray  # how many photos carry each word

    def require_learnable(self) -> None:
        if len(self.words) > MAX_WORDS:
            raise InputError(
                f"the photos have {len(self.words):,} different keywords, and a model learns at most "
                f"{MAX_WORDS:,}. Leave out the rarest with --min-count."
            )


def _split(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cells >> _SHIFT, cells & (1 << _SHIFT) - 1


def _distinct(cells: np.ndarray) -> np.ndarray:
    cells = np.sort(cells)
    return cells[np.diff(cells, prepend=-1) > 0]


def _without(cells: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Each of `others` is sorted."""
    return cells[~np.any([is_among(cells, some) for some in others], axis=0)]


def _cells(column: Ragged, ranks: np.ndarray, word_of: np.ndarray) -> np.ndarray:
    """Those of a catalogue's column, sorted. A photo whose rank is -1 is left out."""
    rows, words = np.repeat(ranks, column.lengths) if column.values.size else ranks[:0], word_of[column.values]
    return _distinct((rows << _SHIFT | words)[(rows >= 0) & (words >= 0)])


def _spread(cells: np.ndarray, relatives: Ragged) -> np.ndarray:
    """With each word's relatives on the same photo."""
    rows, words = _split(cells)
    more = relatives.take(words)
    return _distinct(np.r_[cells, np.repeat(rows, more.lengths) << _SHIFT | more.values])


def _children(parents: Ragged) -> Ragged:
    order = np.argsort(parents.values, kind="stable")
    offsets = np.searchsorted(parents.values[order], np.arange(len(parents) + 1))
    return Ragged(np.repeat(np.arange(len(parents)), parents.lengths)[order], offsets)


def _table(yes: np.ndarray, no: np.ndarray, numbers: np.ndarray, photos: np.ndarray) -> Table:
    """`numbers` are the words' columns, or -1; `photos` are in order of digests."""
    cells = np.sort(np.r_[yes, no])
    cells = cells[numbers[_split(cells)[1]] >= 0]
    rows, words = _split(cells)
    starts = np.flatnonzero(np.diff(rows, prepend=-1))
    signs = np.where(is_among(cells, no), -1, 1).astype(np.int8)
    return Table(photos[rows[starts]], np.r_[starts, len(rows)], numbers[words], signs)


def _all_words(store: Snapshot, listed: dict[str, str]) -> tuple[Vocabulary, np.ndarray]:
    """The collection's words and the listed ones, and the word of each of the catalogue's spellings."""
    collection, word_of = collection_words(store.catalogue)
    if not listed:
        return collection, word_of
    spelled = {word_key(word): word for word in (*listed, *collection.words)}
    numbers = {key: number for number, key in enumerate(sorted(spelled))}
    named = (collection.words[at] if at >= 0 else s for s, at in zip(store.catalogue.spelled, word_of, strict=True))
    word_of = np.array([numbers.get(word_key(word), -1) for word in named], np.int64)
    return Vocabulary([spelled[key] for key in numbers]), word_of


def training_labels(store: Snapshot, method: Method, usable: np.ndarray | bool = True) -> TrainingLabels:
    """What the `usable` photos can teach `method`, about the words within the store's limits."""
    catalogue, options, order = store.catalogue, store.manifest.options, store.catalogue.digest_order
    listed = listed_words(store) if method.has_names else {}
    vocabulary, word_of = _all_words(store, listed)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    ranks[order[1:][catalogue.sorted_digests[1:] == catalogue.sorted_digests[:-1]]] = -1  # copies teach once
    ranks[~np.broadcast_to(usable, len(ranks))] = -1
    is_tagged = catalogue.listed[order]

    keywords = _cells(catalogue.keywords, ranks, word_of)
    keywords, yes, no = keywords[is_tagged[_split(keywords)[0]]], keywords[:0], keywords[:0]
    if method.is_calibrated:
        bulk, parents = _cells(catalogue.bulk, ranks, word_of), vocabulary.parents  # bulk: the model's own guesses
        keywords = _spread(_without(keywords, bulk), parents)
        yes = _spread(_without(_cells(catalogue.accepted, ranks, word_of), bulk), parents)
        no = _spread(_cells(catalogue.rejected, ranks, word_of), _children(parents))
        no = _without(no, yes, keywords)
        rows, words = _split(np.r_[yes, no])
        reviewed = np.bincount(words, np.where(is_tagged[rows], 1, np.inf), len(vocabulary)) > _CORRECTIONS
        own = _without(keywords, yes)
        reviewed |= np.bincount(_split(own)[1], minlength=len(vocabulary)) == 0
        yes, no = (cells[reviewed[_split(cells)[1]]] for cells in (yes, no))
        keywords = _without(keywords, yes)  # or the tagged photos that were not asked about would be a no

    tagged_rows, tagged_words = _split(keywords)
    shares = np.bincount(tagged_words, minlength=len(vocabulary)) / max(len(_distinct(tagged_rows)), 1)
    counts = np.bincount(_split(_distinct(np.r_[keywords, yes]))[1], minlength=len(vocabulary))
    wanted = counts >= (options.min_count or 1)
    wanted[vocabulary.numbers(listed)] = True
    wanted &= shares <= (options.max_share or 1)
    for term in options.leave_out or ():
        wanted[vocabulary.under(term)] = False
    numbers = np.where(wanted, np.cumsum(wanted) - 1, -1)
    names = [vocabulary.words[word] for word in np.flatnonzero(wanted)]
    return TrainingLabels(
        names, listed, _table(keywords, no[:0], numbers, order), _table(yes, no, numbers, order), counts[wanted]
    )
