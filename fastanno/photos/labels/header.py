"""Recognising the columns of a label file, and the keywords in a cell."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fastanno.photos.labels.cells import unguard_cell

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
#: exiftool prints a column for each field. There, "Label" is a colour and "XPSubject" a description.
_EXIFTOOL_NAMES = re.compile(r"(xmp|dc|lr|iptc|exif|ifd0)*((hierarchical)?subject|(xp)?keywords)")
_REJECTED_NAMES = ("rejected", "rejectedkeywords", "rejectedtags")
#: What `search` and `similar` print beside a path. Such a file is a list of photos.
_RESULT_NAMES = frozenset(("score", "distance"))
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PRINTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:np\.str_\()?(?:{_QUOTED.pattern})[\s,)]*)*[\])}}]")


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
    for pattern in (_EXIFTOOL_NAMES, *_KEYWORD_NAMES) if "sourcefile" in names else _KEYWORD_NAMES:
        keywords = keywords or tuple(at for at, name in enumerate(names) if pattern.fullmatch(name))
    rejected = tuple(at for at, name in enumerate(names) if name in _REJECTED_NAMES)
    known = {path, *keywords, *rejected}
    unknown = [header[at] for at, name in enumerate(names) if at not in known and name not in {"", *_RESULT_NAMES}]
    return Columns(path, keywords, rejected, "keyword" in names and "probability" in names, tuple(unknown))


def split_cell(cell: str) -> tuple[str, ...]:
    """The keywords in a cell: between semicolons or line ends, or in a printed list, tuple, set or array."""
    if cell.startswith(("[", "(", "{")) and _PRINTED_LIST.fullmatch(cell.rstrip()):
        with suppress(ValueError, SyntaxError):
            return tuple([_unquote(item) for item in _QUOTED.findall(cell)])
    return tuple(unguard_cell(cell).replace("\n", ";").split(";"))


def _unquote(item: str) -> str:
    """JSON and Python escape differently, and only Python prints single quotation marks."""
    if "\\" not in item:
        return item[1:-1]
    return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
