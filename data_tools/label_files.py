"""What the converters share: reading lists, writing label files, and one-line errors."""

import codecs
import csv
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fastanno.errors import FastannoError
from fastanno.files import replacing
from fastanno.photos.disk import file_text
from fastanno.photos.labels.cells import guard_cell

Tagged = tuple[Path, Sequence[str]]


@contextmanager
def one_line_errors() -> Iterator[None]:
    """End the program with the message of an error that the user can mend."""
    try:
        yield
    except FastannoError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename}: {error.strerror}" if error.filename else str(error))


def read_lines(path: Path) -> list[str]:
    """A text file's lines without surrounding space. Blank lines keep their place."""
    return [line.strip() for line in file_text(path.read_bytes()).splitlines()]


def write_label_file(path: Path, photos: Iterable[Tagged]) -> None:
    """Write `path,keywords`, with paths relative to the file, and say what it holds."""
    folder, photos = path.parent.resolve(), list(photos)
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n")
        writer.writerow(["path", "keywords"])
        for photo, keywords in photos:
            relative = Path(os.path.relpath(photo.parent.resolve() / photo.name, folder)).as_posix()
            writer.writerow([guard_cell(relative), guard_cell(";".join(keywords))])
    words = {word for _, keywords in photos for word in keywords}
    print(f"{path}: {len(photos):,} photos, {len(words):,} words", file=sys.stderr)
