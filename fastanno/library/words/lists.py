"""Reading lists of words: one a line, with levels by indentation as Lightroom exports them, or a table."""

import csv
import io
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from fastanno.errors import InputError
from fastanno.keywords.words import LEVEL, LONGEST, checked_word, clean, is_suggestion
from fastanno.photos.disk import read_text
from fastanno.photos.labels.cells import MISSING

MAX_BYTES = 10_000_000
_TITLE_LINES = 20  # how far down a table's header may be
_WORD_COLUMN = re.compile(r"(key ?word|word|tag|label|term|name|class)s?")
_DESCRIPTION_COLUMN = re.compile(r"(description|meaning|definition|prompt)s?")
_OTHER_FORMAT = re.compile(r'\s*(<\?xml|\{\\rtf|[\[{][\s{]*")')  # XML, rich text, JSON
_BULLET = re.compile(r"([-*•]|\d{1,4}[.)])\s+")
_ENTRY = re.compile(r'(?:"(?P<quoted>[^"]*)"\s*|(?P<plain>[^=\t]*))(?:[=\t](?P<description>.*))?', re.DOTALL)


class ListedWord(NamedTuple):
    word: str
    description: str = ""


def _entry(word: str, description: str = "") -> ListedWord:
    if len(description) > LONGEST:
        raise InputError(f"a description has at most {LONGEST:,} characters")
    return ListedWord(checked_word(word), " ".join(description.split()))


def _split(line: str) -> tuple[list[str], str]:
    """The words of a line, and its description."""
    found = _ENTRY.fullmatch(line.strip())
    assert found
    description, plain = found["description"] or "", found["plain"]
    if plain is None:
        return [found["quoted"]], description
    if "," in plain or (not description and len(plain.partition(": ")[2].split()) > 2):
        raise InputError(
            f'"{plain.strip()[:60]}" may be one word or more. Put ";" between words, " = " before a description, '
            "or quotation marks around one word"
        )
    return list(filter(clean, plain.split(";"))) or [plain], description


def parse_words(text: str) -> list[ListedWord]:
    """What a person has typed: `Birds|Crane`, `cat; dog` or `Crane = a tall wading bird`."""
    words, description = _split(text) if isinstance(text, str) else ([text], "")
    return [_entry(word, description) for word in words]


class _Outline:
    """Reads the lines of an indented list, in order."""

    def __init__(self) -> None:
        self.entries: list[ListedWord] = []
        self._parents: list[tuple[int, str]] = []  # the indentation and name of each level above

    def read(self, line: str) -> None:
        text = line.strip()
        if not text.strip(",;") or text.split()[0].strip("#") == "":  # "#hashtag" is a word
            return
        depth = len(line[: line.index(text[0])].expandtabs(4)) // 2  # one space is a slip
        self._parents = [parent for parent in self._parents if parent[0] < depth]
        path = "".join(name + LEVEL for _, name in self._parents)
        text = text[bullet.end() :] if (bullet := _BULLET.match(text)) else text
        if text[0] + text[-1] == "{}":  # Lightroom's synonym of the word above
            if self.entries and self.entries[-1].word + LEVEL == path and not self.entries[-1].description:
                self.entries[-1] = _entry(self.entries[-1].word, text[1:-1])
        elif text[0] + text[-1] == "[]" or is_suggestion(path + text):  # a heading, or fastanno's own
            self._parents.append((depth, clean(text.strip("[]"))))
        else:
            words, description = _split(text)
            self.entries += [_entry(path + checked_word(word), description) for word in words]
            self._parents.append((depth, clean(words[-1])))


class _Layout(NamedTuple):
    first_line: int
    delimiter: str
    word: int
    description: int | None


def _table_layout(lines: list[str], is_csv: bool) -> _Layout | None:
    """None for a plain list. Outside a CSV file, only a header that names both columns makes a table."""
    for number, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in sorted(",;\t", key=line.count, reverse=True):
            names = [cell.strip(' "\xa0').lower() for cell in line.split(delimiter)]
            word, description = (
                next((at for at, name in enumerate(names) if pattern.fullmatch(name)), None)
                for pattern in (_WORD_COLUMN, _DESCRIPTION_COLUMN)
            )
            if word is not None and (description is not None or (is_csv and (number == 0 or any(names[1:])))):
                return _Layout(number + 1, delimiter, word, description)
    if not is_csv:
        return None
    delimiter = max(",;\t", key=lambda delimiter: sum(delimiter in line for line in lines))
    if any(any(row[2:]) for row in islice(csv.reader(lines, delimiter=delimiter), _TITLE_LINES)):
        raise InputError('a table of more than two columns needs a header that names "word" and "description"')
    return _Layout(0, delimiter, 0, 1)


def _table_entries(rows: Iterator[list[str]], layout: _Layout) -> Iterator[ListedWord]:
    for row in rows:
        cells = {at: cell for at, cell in enumerate(row) if cell.strip() not in MISSING}
        word = cells.get(layout.word, "")
        description = "" if layout.description is None else cells.get(layout.description, "")
        is_header = _WORD_COLUMN.fullmatch(word.strip().lower()) and _DESCRIPTION_COLUMN.fullmatch(description.lower())
        if clean(word + description) and not is_header:
            yield _entry(word, description)


def parse_list(text: str, name: str, is_csv: bool = False) -> list[ListedWord]:
    """`name` is for messages."""
    lines = ["\n" if line.startswith("```") else line for line in io.StringIO(text.rstrip("\x1a"), newline=None)]
    number = 0
    try:
        if layout := _table_layout([line.rstrip("\n") for line in lines], is_csv):
            rows = csv.reader(
                lines[layout.first_line :], delimiter=layout.delimiter, skipinitialspace=True, strict=True
            )
            try:
                return list(_table_entries(rows, layout))
            finally:
                number = layout.first_line + rows.line_num
        outline = _Outline()
        for number, line in enumerate(lines, 1):  # noqa: B007
            outline.read(line)
        return outline.entries
    except (InputError, csv.Error) as error:
        raise InputError(f"{name}{f', line {number}' if number else ''}: {error}") from None


def read_lines(path: str, encoding: str | None = None) -> list[str]:
    """The words of a file that has exactly one a line."""
    return list(filter(str.strip, read_text(os.path.expanduser(path), MAX_BYTES, encoding).splitlines()))


def read_list(path: str | os.PathLike[str], encoding: str | None = None) -> list[ListedWord]:
    path = Path(os.path.expanduser(path))
    text = read_text(path, MAX_BYTES, encoding)
    if "\0" in text or _OTHER_FORMAT.match(text):
        raise InputError(f"{path} is not a list of words. Save it as plain text or CSV, with one word a line")
    if not (entries := parse_list(text, str(path), path.suffix.lower() in (".csv", ".tsv"))):
        raise InputError(f"{path} has no words")
    return entries
