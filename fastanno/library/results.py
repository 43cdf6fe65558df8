"""What the commands return. Each `path` is usable from the current folder."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from fastanno.library.notebook.frames import flattened, frame, frame_of
from fastanno.photos.records import Failure as Failure

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_CARDS = 50_000  # on one review page
Ranked = TypeVar("Ranked")


class _Report:
    """A result that is no list. Iterating gives its rows, so that `pandas.DataFrame` takes it too."""

    def __iter__(self) -> Iterator[Any]:
        yield {name: len(value) if name in ("fitted", "failures") else value for name, value in vars(self).items()}

    def to_frame(self) -> "DataFrame":
        return frame(list(self))


class Keyword(NamedTuple):
    word: str
    probability: float


class Annotation(NamedTuple):
    path: str
    keywords: list[Keyword]  # best first


class PictureAnnotation(Annotation):
    """One that knows which picture it describes, so that it is never written beside another."""

    digest: int

    def __repr__(self) -> str:
        return repr(Annotation(*self))


class Decision(NamedTuple):
    """What a person says of some words on one photo. It says nothing of the others."""

    path: str
    accept: Sequence[str] = ()
    reject: Sequence[str] = ()
    clear: Sequence[str] = ()
    picture: int | None = None  # the digest of what the person saw, in case another file has since taken the path


class Origin(NamedTuple):
    """Where a keyword or a rejection came from."""

    word: str
    value: str  # "yes" or "no"
    source: str  # "embedded", "sidecar", "caption", "folder", "label", "decision" or "earlier"
    file: str | None
    time: str | None  # ISO 8601; None for what a file said when it was first seen


class PhotoKeywords(NamedTuple):
    path: str
    keywords: list[str]
    rejected: list[str]
    accepted: list[str]  # those keywords that only a decision gives
    sources: list[Origin]  # empty unless asked for


class PictureKeywords(PhotoKeywords):
    """With all else that a backup needs."""

    picture: str  # the digest, in hexadecimal
    decided: str  # when its words last changed, in ISO 8601
    bulk: list[str]  # those of `accepted` that nobody has looked at

    def __repr__(self) -> str:
        return repr(PhotoKeywords(*self))


class Renamed(NamedTuple):
    photos: int  # whose keywords or rejections have changed
    merged: bool  # whether the new name was in use already

    def to_frame(self) -> "DataFrame":
        return frame_of([self], Renamed)


@dataclass(frozen=True)
class Exported(_Report):
    folder: str
    method: str
    words: int
    bytes: int
    by_looks_alone: list[str]  # the words that times, places or folders helped with, which are left out


class Match(NamedTuple):
    path: str
    score: float


class Neighbour(NamedTuple):
    path: str
    distance: float


class Finding(NamedTuple):
    """A keyword that an audit doubts."""

    path: str
    word: str
    kind: str  # "wrong", "missing" or "conflict"
    probability: float  # of the word, predicted without the photo's own keywords
    other: str | None = None  # in a conflict: the copy or near-copy that has the word, which this photo lacks


class Suggestion(NamedTuple):
    word: str
    probability: float
    support: tuple[str, ...]  # absolute paths of the nearest tagged photos that carry the word
    note: str = ""  # such as why a keyword is in doubt


class Card(NamedTuple):
    """One photo on the review page."""

    path: str  # absolute
    known: tuple[str, ...]  # a person's keywords
    suggestions: tuple[Suggestion, ...]
    rejected: tuple[str, ...] = ()
    caption: str = ""  # such as a search score
    accepted: tuple[str, ...] = ()  # those of `known` that only a decision gives
    picture: int | None = None  # the digest of its pixels


class Review(NamedTuple):
    """What the review page shows."""

    cards: list[Card]
    threshold: float  # where its slider starts


class Ranking(list[Ranked]):
    """Photos, best first. `review()` gives them as cards for the review page."""

    def __init__(self, photos: Iterable[Ranked], review: Callable[[], Review], kind: type = Match) -> None:
        super().__init__(photos)
        self.review, self._kind, self._folder = review, kind, os.getcwd()

    def __getitem__(self, which: Any) -> Any:
        """A slice is a ranking too, so that a notebook shows it."""
        if not isinstance(which, slice):
            return super().__getitem__(which)
        part = copy(self)
        part[:] = super().__getitem__(which)
        return part

    def to_frame(self) -> "DataFrame":
        return frame_of(self, self._kind)

    def _repr_html_(self) -> str:
        from fastanno.library.notebook.gallery import gallery  # loads the decoders

        return gallery(self, self._folder)


@dataclass(frozen=True)
class WordScores:
    word: str
    learned_from: int  # training photos that carry it
    relevant: int  # scored photos that carry it
    given: int
    precision: float | None  # None if it was never given
    recall: float | None  # None if no scored photo carries it
    average_precision: float | None
    checked: bool = True  # whether enough scored photos carry it for these figures to mean much
    suggested: bool = True  # False if withheld photos show that it cannot be seen
    evidence: str | None = None  # "time", "place" or "folder", if that helps to give it


@dataclass(frozen=True)
class Chance:
    """What random words and random rankings would score."""

    precision: float
    recall: float
    f1: float
    n_plus: int
    micro_f1: float
    map: dict[int, float]


@dataclass(frozen=True)
class AtThreshold:
    """The words that `annotate` gives by default with a calibrated method, all decisions pooled."""

    threshold: float
    precision: float
    recall: float
    f1: float
    calibration_error: float  # among probabilities of 0.2 or more
    #: 95% intervals, in which the photos of one burst or occasion count as one.
    precision_range: tuple[float, float] = (0.0, 1.0)
    recall_range: tuple[float, float] = (0.0, 1.0)


@dataclass(frozen=True)
class Evaluation:
    """Scores with five words a photo; `map` and `queries` go by the number of words in a query."""

    method: str
    precision: float
    recall: float
    f1: float
    n_plus: int
    micro_f1: float
    map: dict[int, float]
    queries: dict[int, int]
    photos: int
    left_out: int  # photos not counted because the method learned from them
    words: int  # those that the method knows and a scored photo carries
    cross_validated: bool
    chance: Chance
    at_threshold: AtThreshold | None
    per_word: list[WordScores] = field(repr=False)

    def to_frame(self) -> "DataFrame":
        return frame_of(self.per_word, WordScores)


class Listing(list[Ranked]):
    """Results, and in `failures` the files that could not be read."""

    _kind: type = PhotoKeywords

    def __init__(self, results: Iterable[Ranked], failures: list[Failure]) -> None:
        super().__init__(results)
        self.failures = failures

    def to_frame(self) -> "DataFrame":
        return frame_of(self, self._kind)


class Findings(Listing[Finding]):
    """`review()` gives them as cards for the review page."""

    _kind = Finding
    review: Callable[[], Review]


class Evaluations(Listing[Evaluation]):
    """One for each method."""

    def to_frame(self) -> "DataFrame":
        """With a column for each figure, such as `map_1` and `chance_f1`."""
        return frame([dict(flattened(scores)) for scores in self])


@dataclass(frozen=True)
class MethodInfo:
    method: str
    settings: dict[str, float | str]  # those in force, set or tuned
    fitted: bool


@dataclass(frozen=True)
class Info(_Report):
    photos: int
    tagged: int
    words: int
    methods: list[str]  # the default first
    details: list[MethodInfo]
    options: dict[str, Any]  # where keywords come from, and which are learned, as given to `index`
    format: int
    bytes: int
    #: Held-out scores of the words that `annotate` gives by default.
    per_word: list[WordScores] = field(repr=False)

    def __iter__(self) -> Iterator[WordScores]:
        return iter(self.per_word)

    def to_frame(self) -> "DataFrame":
        return frame_of(self, WordScores)


@dataclass(frozen=True)
class IndexReport(_Report):
    photos: int
    tagged: int
    words: int
    added: int
    changed: int
    moved: int
    missing: int  # kept in the store, though no longer in the folders searched
    pruned: int
    decoded: int
    fitted: list[Evaluation]  # cross-validated, for each method that was fitted in this run
    failures: list[Failure]


class SidecarChange(NamedTuple):
    path: str
    sidecar: str
    added: tuple[str, ...]
    removed: tuple[str, ...]


@dataclass(frozen=True)
class SidecarReport(_Report):
    changes: list[SidecarChange]
    failures: list[Failure]

    def __iter__(self) -> Iterator[SidecarChange]:
        return iter(self.changes)

    def to_frame(self) -> "DataFrame":
        return frame_of(self, SidecarChange)
