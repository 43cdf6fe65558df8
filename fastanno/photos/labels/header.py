"""Recognising the columns of a label file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

# Each tuple is in order of preference. Case, spaces and punctuation do not count.
_PATH_NAMES = (
    *("path", "filepath", "fullpath", "relativepath", "imagepath", "photopath", "imgpath", "sourcefile"),
    *("filename", "file", "imagefile", "photofile", "imagename", "photoname", "image", "photo", "picture"),
    *("img", "paths", "filenames", "files", "images", "photos", "name", "imageid", "photoid", "id"),
)
_KEYWORD_NAMES = (
    re.compile(r"(iptc|xmp|xp|image|photo)?(keyword|tag)s?(list|names?)?\d*"),
    re.compile(r"(image|photo)?labels?(list|names?)?\d*"),  # beside keywords, a photo manager's label is a colour
    re.compile(r"(xmp|dc|lr)*(hierarchical)?subjects?|(word|annotation)s?\d*"),
    re.compile(r"(class|classes|category|categories)(name)?\d*"),
)
#: exiftool prints a column for each field. There, "Label" is a colour and "XPSubject" a description.
_EXIFTOOL_NAMES = re.compile(r"(xmp|dc|lr|iptc|exif|ifd0)*((hierarchical)?subject|(xp)?keywords)")
VERDICTS = ("rejected", "accepted", "cleared")
#: What fastanno's commands print beside a path.
_RESULT_NAMES = frozenset(("score", "distance", "sources", "decided"))


class Columns(NamedTuple):
    """Where a label file keeps what."""

    path: int
    keywords: tuple[int, ...]
    decisions: tuple[tuple[int, str], ...] = ()  # each column with its verdict, one of `VERDICTS`
    decided: int | None = None
    picture: int | None = None
    one_word: bool = False  # whether a cell is exactly one keyword, as in the output of `annotate`
    has_copies: bool = False  # whether its columns are a photo's fields, which repeat each other
    unknown: tuple[str, ...] = ()  # the other columns' names
    basis: int | None = None  # says "bulk" where all of a row's words were accepted without looking at the photo
    bulk: int | None = None  # lists such words, as a backup does

    @property
    def has_words(self) -> bool:
        return bool(self.keywords or self.decisions)


def find_columns(header: Sequence[str]) -> Columns | None:
    """The meaning of a header's cells, or of a JSON object's keys. None if no cell names the path."""
    names = [re.sub(r"\(.*\)|[\W_]", "", cell.casefold()) for cell in header]
    path = next((names.index(name) for name in _PATH_NAMES if name in names), None)
    if path is None:
        return None
    keywords: tuple[int, ...] = ()
    is_exiftool = "sourcefile" in names
    for pattern in (_EXIFTOOL_NAMES, _KEYWORD_NAMES[0]) if is_exiftool else _KEYWORD_NAMES:
        keywords = keywords or tuple(at for at, name in enumerate(names) if pattern.fullmatch(name))
    if names[path] == "path" and {"word", "kind", "probability"} <= set(names):  # the output of `audit`
        return Columns(path, ())
    stems = [name.removesuffix("keywords").removesuffix("tags") for name in names]
    decisions = tuple((at, stem) for at, stem in enumerate(stems) if stem in VERDICTS)
    keywords = tuple(_with_unnamed(keywords, names))
    decisions = tuple((at, verdict) for first, verdict in decisions for at in _with_unnamed([first], names))
    known = {path, *keywords, *dict(decisions)}
    unknown = [header[at] for at, name in enumerate(names) if at not in known and name not in {"", *_RESULT_NAMES}]
    decided, picture, basis, bulk = [
        names.index(name) if decisions and name in names else None for name in ("decided", "picture", "basis", "bulk")
    ]
    one_word = "keyword" in names and "probability" in names
    return Columns(path, keywords, decisions, decided, picture, one_word, is_exiftool, tuple(unknown), basis, bulk)


def _with_unnamed(columns: Sequence[int], names: Sequence[str]) -> list[int]:
    """`columns`, and those with no name that follow each: a spreadsheet with one keyword in each cell."""
    widened: list[int] = []
    for at, name in enumerate(names):
        if at in columns or (at - 1 in widened[-1:] and re.fullmatch(r"(unnamed\d+)?", name)):
            widened.append(at)
    return widened
