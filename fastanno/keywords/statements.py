"""Who said what about one picture, and when. See docs/statements.md."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from fastanno.keywords.places import Fields, Kind
from fastanno.keywords.renames import Rename
from fastanno.keywords.words import word_key

#: "omitted": the source lists the picture's keywords without this one. "withdrawn": it now says nothing.
#: In the alphabet "yes" comes last, so it wins a tie.
Value = Literal["no", "omitted", "withdrawn", "yes"]

#: The sources, beside each kind of place in a photo's files. A label file is LABEL followed by its path.
#: EARLIER stands for keywords whose source a store no longer knows, such as those of format 1.
DECISION, LABEL, EARLIER = "decision", "label:", "earlier"
BULK = "bulk"  # the origin of a decision that a person applied to many photos without looking at each
#: What a source says at first sight has no known time. It gets one of these, which are before any real time.
FIRST_SIGHT = {"embedded": 1, "sidecar": 2, "caption": 3, "folder": 3, LABEL: 4}


class Statement(NamedTuple):
    """One source's last word on one keyword. Of two, the greater is the later."""

    time: int  # nanoseconds since 1970
    value: Value
    word: str
    origin: str = ""  # the file, where the source does not name it


class PlaceReading(NamedTuple):
    """What a place said when it was last read or written."""

    kind: Kind
    keywords: tuple[str, ...]
    fields: Fields
    replaces: bool
    marked: bool
    added: Fields
    written: frozenset[str] = frozenset()  # keys of the keywords that fastanno put there
    present: bool = True
    foreign: bool = False  # it was left behind by another picture, whose keywords these are
    modified: int = 0  # its file's date
    lacking: frozenset[str] = frozenset()  # keys of those keywords that it lost without anybody deleting them


class FileReading(NamedTuple):
    """What the files at one path said."""

    time: int
    places: Mapping[str, PlaceReading]
    expected: Mapping[str, PlaceReading]  # what places will say, if a write that was begun has happened
    vacated: bool = False  # the picture has moved on; the places are those that stayed behind


class RowReading(NamedTuple):
    """What a label file said."""

    time: int
    file: str
    keywords: tuple[str, ...]
    accepted: tuple[str, ...]
    rejected: tuple[str, ...]
    cleared: tuple[str, ...]
    decided: int = 0  # the time in its column "decided"
    copies: tuple[tuple[str, ...], ...] = ()  # where rows of identical copies disagree: each one's path and keywords

    @property
    def decisions(self) -> tuple[tuple[str, ...], ...]:
        return self.accepted, self.rejected, self.cleared


@dataclass(slots=True)
class History:
    """A picture's statements, and each source's last reading, from which the next change is told."""

    statements: dict[str, dict[str, Statement]] = field(default_factory=dict)  # by source, then by key
    files: dict[str, FileReading] = field(default_factory=dict)  # by the path of each copy
    rows: dict[str, RowReading] = field(default_factory=dict)  # by source
    exempt: set[int] = field(default_factory=set)  # the times of another store's renames that contradict its own

    def __bool__(self) -> bool:
        return bool(self.statements or self.files or self.rows)

    def __iter__(self) -> Iterator[tuple[str, str, Statement]]:
        """Each statement, after its source and key."""
        for source, said in self.statements.items():
            for key, statement in said.items():
                yield source, key, statement

    def said(self, source: str, key: str) -> Value | None:
        statement = self.statements.get(source, {}).get(key)
        return statement.value if statement else None

    def state(self, source: str, statement: Statement) -> None:
        """Add a statement, unless its source has made a later one."""
        said, key = self.statements.setdefault(source, {}), word_key(statement.word)
        said[key] = max(statement, said[key]) if key in said else statement

    def said_of_copy(self, path: str) -> list[str]:
        """The keywords that one copy's own label rows give it, or else its own files."""
        labelled = [word for row in self.rows.values() for copy, *words in row.copies if copy == path for word in words]
        places = self.files[path].places.values() if path in self.files else ()
        return labelled or [word for place in places if place.present for word in place.keywords]

    def applicable(self, renames: Sequence[Rename]) -> Sequence[Rename]:
        return [rename for rename in renames if rename.time not in self.exempt] if self.exempt else renames

    def latest(self) -> int:
        return max([statement.time for said in self.statements.values() for statement in said.values()], default=0)

    def has_changes(self) -> bool:
        """Whether anything was said after first sight."""
        return self.latest() > FIRST_SIGHT[LABEL]

    def next_time(self, at: int | None = None) -> int:
        """`at` or now; but after every statement, even one from a computer whose clock runs ahead."""
        return max(at or time.time_ns(), self.latest() + 1)

    def merge(self, other: "History") -> None:
        """The union. The order of merging does not matter."""
        self.exempt |= other.exempt
        for source, _, statement in other:
            self.state(source, statement)
        for path, reading in other.files.items():
            if path not in self.files or reading.time > self.files[path].time:
                self.files[path] = reading
        for source, row in other.rows.items():
            self.rows[source] = max(row, self.rows.get(source, row))
