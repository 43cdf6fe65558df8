"""Keywords in one cell of a table, and text that a spreadsheet must not run as a formula."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

# Text that already looks guarded is guarded again, so that every text reads back as it was.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
#: How data frames, databases and spreadsheets print a missing value. Case counts: "Nan" is somebody.
MISSING = frozenset(
    (
        *("nan", "NaN", "<NA>", "NA", "N/A", "n/a", "None", "NULL", "null", "\\N"),
        *("#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#DIV/0!", "#ERROR!", "#SPILL!", "#CALC!"),
    )
)
#: Parsed cells are cached, since the photos of one occasion follow each other with the same keywords.
CELLS_REMEMBERED = 4096
#: What a column holds that ticks whole photos, in lower case.
TICKS = frozenset(("true", "false", "yes", "no", "y", "n", "x", "0", "1"))
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PRINTED_LIST = re.compile(rf"[\[({{]\s*(?:(?:(?:np\.str_\()?(?:{_QUOTED.pattern})|nan|None|null)[\s,)]*)*[\])}}]")


def guard_cell(text: str) -> str:
    """`text`, after an apostrophe if a spreadsheet would take it for a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(cell: str) -> str:
    """The inverse of `guard_cell`."""
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


@lru_cache(maxsize=CELLS_REMEMBERED)
def split_cell(cell: str) -> tuple[str, ...]:
    """The keywords in a cell: between semicolons or line ends, or in a printed list, tuple, set or array."""
    if not cell:
        return ()
    if cell.startswith(("[", "(", "{")) and _PRINTED_LIST.fullmatch(cell.rstrip()):
        with suppress(ValueError, SyntaxError):
            return tuple([_unquote(item) for item in _QUOTED.findall(cell)])
    words = unguard_cell(cell).replace("\n", ";").split(";")
    if MISSING.isdisjoint(map(str.strip, words)):
        return tuple(words)
    return tuple([word for word in words if word.strip() not in MISSING])


def join_cell(words: Sequence[str]) -> str:
    """The inverse of `split_cell`: words between semicolons or, where that could be misread, a JSON list.

    The cell needs no `guard_cell`, and is not changed by it.
    """
    plain = ";".join(words)
    is_clear = "," not in plain and plain.lower() not in TICKS and not _FORMULA.match(plain)
    return plain if is_clear and split_cell(plain) == tuple(words) else json.dumps(list(words), ensure_ascii=False)


def _unquote(item: str) -> str:
    """JSON and Python escape differently, and only Python prints single quotation marks."""
    if "\\" not in item:
        return item[1:-1]
    return json.loads(item) if item[0] == '"' else ast.literal_eval(item)
