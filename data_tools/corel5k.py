"""Turn Corel5k's numeric label files into train.csv and test.csv.

LABELS holds `words` (one a line), `training_label` and `test_label`. A line of the last two is a photo's
number, then the line numbers of its words. PHOTOS is searched for files named by those numbers.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from data_tools.label_files import Tagged, one_line_errors, read_lines, write_label_file
from fastanno.errors import InputError
from fastanno.photos.names import is_photo_name

_PARTS = {"training_label": "train.csv", "test_label": "test.csv"}


def _tagged(labels: Path, words: list[str], photos: dict[str, list[Path]]) -> Iterator[Tagged]:
    numbered = {str(number): word for number, word in enumerate(words, 1) if word}
    for line, text in enumerate(read_lines(labels), 1):
        if not text:
            continue
        name, *numbers = text.split()
        if unknown := [number for number in numbers if number not in numbered]:
            raise InputError(f'{labels}, line {line}: "{unknown[0]}" is no word\'s number (1 to {len(words)})')
        if len(found := photos.get(name, [])) != 1:
            problem = f"both {found[0]} and {found[1]} are" if found else "no photo is"
            raise InputError(f'{labels}, line {line}: {problem} named "{name}". Check the folder of photos')
        yield found[0], sorted({numbered[number] for number in numbers})


def convert(labels: Path, photos: Path, output: Path) -> None:
    """Write both label files into `output`, or neither."""
    by_name = defaultdict(list)
    for path in sorted(photos.rglob("*")):
        if is_photo_name(path.name):
            by_name[path.stem].append(path)
    words = read_lines(labels / "words")
    parts = {name: list(_tagged(labels / source, words, by_name)) for source, name in _PARTS.items()}
    for name, tagged in parts.items():
        write_label_file(output / name, tagged)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m data_tools.corel5k", description=__doc__)
    parser.add_argument("labels", type=Path, metavar="LABELS")
    parser.add_argument("photos", type=Path, metavar="PHOTOS")
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: PHOTOS")
    given = parser.parse_args(arguments)
    with one_line_errors():
        convert(given.labels, given.photos, given.output or given.photos)


if __name__ == "__main__":
    main()
