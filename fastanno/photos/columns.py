"""Recognising the columns of a label file, and the keywords in a cell."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fastanno.photos.cells import unguard_cell

# Each tuple is in order of preference. Case, spaces and punctuation do not count.
_PATH_NAMES = (
    *("path", "filepath", "fullpath", "relativepath", "imagepath", "photopath", "imgpath", "sourcefile"),
    *("filename", "file", "imagefile", "photofile", "imagename", "photoname", "image", "photo", "picture"),
    *("img", "paths", "filenames", "files", "images", "photos", "name", "imageid", "photoid", "id"),
)
_KEYWORD_NAMES = (
    re.compile(r"(iptc|xmp|xp|image|photo)?(keyword|tag|label)s?(list|names?)?\d*"),
    re.compile(r"(xmp|dc|lr)*(hierarchical)?subjects?|(word|annotation)s?\d*"),
    re.compile(r"(class|classes|category|categories)(name)?\d*"),
)
_REJECTED_NAMES = ("rejected", "rejectedkeywords", "rejectedtags")
#: What `search` and `similar` print beside a path. Such a file is a list of photos.
_RESULT_NAMES = frozenset(("score", "distance"))


class Columns(NamedTuple):
    """Where a label file keeps what."""

    path: int
    keywords: tuple[int, ...]
    rejected: tuple[int, ...] = ()
    one_word: bool = False  # whether a cell is exactly one keyword, as in the output of `annotate`
    unknown: tuple[str, ...] = ()  # the other columns' names


def find_columns(header: Sequence[str]) -> Columns | None:
    """The meaning of a header's cells, or of a JSON object's keys. None if no cell names the path."""
    names = [re.sub(r"\(.*\)|[\W_]", "", cell.casefold()) for cell in header]
    path = next((names.index(name) for name in _PATH_NAMES if name in names), None)
    if path is None:
        return None
    keywords: tuple[int, ...] = ()
    for pattern in _KEYWORD_NAMES:
        keywords = keywords or tuple(at for at, name in enumerate(names) if pattern.fullmatch(name))
    rejected = tuple(at for at, name in enumerate(names) if name in _REJECTED_NAMES)
    known = {path, *keywords, *rejected}
    unknown = [
        header[at] for at, name in enumerate(names) if at not in known and name not in {"", *_RESULT_NAMES}
    ]
    return Columns(path, keywords, rejected, "keyword" in names and "probability" in names, tuple(unknown))


def _printed_list(cell: str) -> list[str] | None:
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        items = ast.literal_eval(cell)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return items
    return None


def split_cell(cell: str) -> tuple[str, ...]:
    """The keywords in a cell: between semicolons or line ends, or in a list that a script printed."""
    if cell.startswith(("['", '["', "[]")) and (items := _printed_list(cell)) is not None:
        return tuple(items)
    return tuple(unguard_cell(cell).replace("\n", ";").split(";"))
