"""What the layer of photos hands to the library."""

from typing import NamedTuple


class Found(NamedTuple):
    """A photo on disk, before it is opened."""

    path: str  # absolute and normalised, with links left as they are
    size: int  # bytes
    stamp: int  # 64 unsigned bits that change with the file, or with anything that its keywords come from
    sidecars: tuple[str, ...] = ()  # XMP sidecars and caption files that hold its keywords
    twins: tuple[str, ...] = ()  # other files of the same photo: the RAW beside a JPEG
    folder_keywords: tuple[str, ...] = ()
    modified: int = 0  # when the newest of its files was last written, in nanoseconds since 1970
    encoding: str | None = None  # of its caption files, if they are not Unicode


class Label(NamedTuple):
    """What a label file says of one photo."""

    path: str  # absolute and normalised, spelled as on disk if the photo is there
    line: int  # where the label file first names it
    keywords: tuple[str, ...]
    rejected: tuple[str, ...] = ()  # words that a person has ruled out for it
    accepted: tuple[str, ...] = ()
    cleared: tuple[str, ...] = ()  # words whose earlier decision is taken back
    lists: bool = True  # whether it has a column of keywords, even an empty one
    time: int | None = None  # when its decisions were made, in nanoseconds since 1970
    picture: int | None = None  # the digest of the photo that its decisions were made on
    bulk: tuple[str, ...] = ()  # those of `accepted` that nobody has looked at


class Failure(NamedTuple):
    """A file that could not be read or written, and why."""

    path: str
    reason: str
