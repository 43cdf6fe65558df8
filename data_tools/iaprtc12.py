"""Turn the IAPR TC-12 archive and a list of words into train.csv and test.csv.

ARCHIVE holds images/NN/ID.jpg and annotations_complete_eng/NN/ID.eng. A photo's keywords are the listed words
that its English description uses, in the singular or the plural. Photos with none are left out.
"""

import argparse
import random
import re
from collections.abc import Sequence
from pathlib import Path

from data_tools.label_files import one_line_errors, read_lines, write_label_file
from fastanno.errors import InputError

_ANNOTATIONS = ("annotations_complete_eng", "annotations")
_DESCRIPTION = re.compile(r"<DESCRIPTION>(.*?)</DESCRIPTION>", re.DOTALL)  # the files are not all valid XML
_TOKEN = re.compile(r"\w+(?:-\w+)*")
_NAME = re.compile(r"(?:.*?[/\\])?(\d+)[/\\](\d+)(?!\w)")
_PLURAL_ENDINGS = (
    *((ending, ending + "es") for ending in ("s", "x", "ch", "sh", "o")),
    *(("", "s"), ("y", "ies"), ("f", "ves"), ("fe", "ves"), ("man", "men"), ("child", "children"), ("foot", "feet")),
)
_TEST_SHARE = 0.1


def spellings(words: Sequence[str]) -> dict[str, str]:
    """The word that each spelling stands for. A plural that is itself listed stands for itself."""
    plurals = {
        word.lower().removesuffix(ending) + plural: word
        for word in words
        for ending, plural in _PLURAL_ENDINGS
        if word.lower().endswith(ending)
    }
    return plurals | {word.lower(): word for word in words}


def _keywords(archive: Path, name: str, known: dict[str, str]) -> list[str]:
    for folder in _ANNOTATIONS:
        if (path := archive / folder / f"{name}.eng").is_file():
            description = " ".join(_DESCRIPTION.findall(" ".join(read_lines(path)))).lower()
            return sorted({known[token] for token in _TOKEN.findall(description) if token in known})
    return []


def _listed(path: Path, photos: set[str]) -> set[str]:
    """The photos that a file's lines start with, as "00/25" or as a path. Other lines are skipped."""
    names = {"/".join(found.groups()) for line in read_lines(path) if (found := _NAME.match(line))}
    if not names:
        raise InputError(f'{path} names no photo. Its lines should read like "00/25"')
    if missing := sorted(names - photos):
        raise InputError(f"{path} names images/{missing[0]}.jpg, which is not in the archive")
    return names


def convert(
    archive: Path, words: Path, output: Path, train_list: Path | None = None, test_list: Path | None = None
) -> None:
    """Without `test_list`, a seeded tenth is for testing. Without `train_list`, the rest is for training."""
    known = spellings([word for word in read_lines(words) if word])
    photos = {f"{path.parent.name}/{path.stem}" for path in archive.glob("images/*/*.jpg")}
    if not photos:
        raise InputError(f"{archive} has no images/NN/ID.jpg. Name the folder that the archive unpacks to")
    keywords = {name: found for name in sorted(photos) if (found := _keywords(archive, name, known))}
    if not keywords:
        raise InputError(f"no description in {archive / _ANNOTATIONS[0]} uses a word of {words}")

    train = _listed(train_list, photos) if train_list else set()
    if test_list:
        test = _listed(test_list, photos)
    else:
        spare = [name for name in keywords if name not in train]
        test = set(spare if train else random.Random(0).sample(spare, round(_TEST_SHARE * len(spare))))
    if shared := sorted(train & test):
        raise InputError(f"{train_list} and {test_list} both name {shared[0]}. A photo belongs to one of them")
    for file, names in ("train.csv", train or photos - test), ("test.csv", test):
        tagged = [(archive / "images" / f"{name}.jpg", found) for name, found in keywords.items() if name in names]
        write_label_file(output / file, tagged)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m data_tools.iaprtc12", description=__doc__)
    parser.add_argument("archive", type=Path, metavar="ARCHIVE")
    parser.add_argument("words", type=Path, metavar="WORDS", help="a text file with one word a line")
    parser.add_argument("--train-list", type=Path, metavar="FILE", help="default: all that is not for testing")
    parser.add_argument(
        "--test-list", type=Path, metavar="FILE", help="default: all not in --train-list, or else a seeded tenth"
    )
    parser.add_argument("--output", type=Path, metavar="DIR", help="default: ARCHIVE")
    given = parser.parse_args(arguments)
    with one_line_errors():
        convert(given.archive, given.words, given.output or given.archive, given.train_list, given.test_list)


if __name__ == "__main__":
    main()
