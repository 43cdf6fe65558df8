"""Sources that a Python program hands over as objects: images, arrays of pixels, and mappings of labels."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice
from numbers import Real
from typing import TYPE_CHECKING, Any

from fastanno.errors import InputError, PhotoError
from fastanno.photos.labels.reader import parse_labels
from fastanno.photos.names import is_photo_name
from fastanno.photos.records import Failure, Found, Label

if TYPE_CHECKING:
    from fastanno.photos.decode import Photo

#: All mappings count as one label file of this name, whatever the current folder.
MAPPING = "<python>"
_IMAGE_NAME = re.compile(r"<image \d+>")


class InMemory(Found):
    """A photo with no file. Its `path` is a name such as "<image 0>"."""

    photo: "Photo"


def is_image_name(path: str) -> bool:
    return bool(_IMAGE_NAME.fullmatch(path))


def is_path(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, os.PathLike) and isinstance(os.fspath(value), str))


def as_path(value: Any, what: str) -> str:
    if not is_path(value):
        raise InputError(f"{what} must be given by its path, not as {type(value).__name__}")
    return os.fspath(value)


def _is_pillow(value: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(value, sys.modules["PIL.Image"].Image)


def is_pixels(value: Any) -> bool:
    """An array of one dimension is a list, and a data frame is a table."""
    is_array = hasattr(value, "__array__") and getattr(value, "ndim", 0) > 1 and not hasattr(value, "columns")
    return is_array or _is_pillow(value)


def _is_collection(value: Any) -> bool:
    """An array with no dimension only claims to be iterable."""
    return isinstance(value, Iterable) and getattr(value, "ndim", None) != 0


def _names_a_photo(value: Any) -> bool:
    return is_path(value) and is_photo_name(os.fspath(value))


def is_labels(value: Any) -> bool:
    """A pandas Series is labels if photos are its index, and a list of sources if they are its values."""
    if hasattr(value, "iloc") and value.ndim == 1:
        return any(map(_names_a_photo, value.index)) and not all(map(_names_a_photo, value))
    return isinstance(value, Mapping)


def each_source(sources: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    """The paths, pictures and mappings among some sources and lists of them."""
    for source in sources:
        if is_path(source) or is_pixels(source) or is_labels(source):
            yield source
        elif hasattr(source, "columns"):
            raise InputError(
                'a table is not a source. Give its paths, as frame["path"], '
                'or its labels, as frame.set_index("path")["keywords"]'
            )
        elif isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read"):
            raise InputError("bytes and open files are not sources. Give a path, or what PIL.Image.open returns")
        elif _is_collection(source) and depth < 2:
            yield from each_source(source, depth + 1)
        else:
            raise InputError(
                f"a value of type {type(source).__name__} is not a source. Give a path, a mapping from paths to "
                "keywords, a PIL image, a NumPy array of pixels, or a list of those"
            )


def pictures_in(pixels: Any, numbers: Iterator[int]) -> Iterator[Found | Failure]:
    """Those of an image or an array, each named after the next of `numbers`."""
    from fastanno.photos.images import MemoryPhoto, images_of  # loads Pillow

    for image in [pixels] if _is_pillow(pixels) else images_of(pixels):
        found = InMemory(f"<image {next(numbers)}>", 0, 0)
        try:
            found.photo = MemoryPhoto(image)
        except PhotoError as error:
            yield Failure(found.path, str(error))
        else:
            yield found


def one_photo(photo: Any) -> str | Found | Failure:
    """A path, or the one picture in an image or array."""
    sources = list(islice(each_source([photo]), 2))
    if len(sources) == 1 and is_pixels(sources[0]):
        sources = list(islice(pictures_in(sources[0], count()), 2))
    if len(sources) != 1 or is_labels(sources[0]):
        raise InputError("give one photo: a path, a PIL image, or an array of pixels")
    return sources[0] if isinstance(sources[0], Found | Failure) else os.fspath(sources[0])


def _word(value: Any, path: str) -> str | None:
    """As a label file would spell it."""
    value = getattr(value, "word", value)  # as `annotate` gives it
    if value is None or type(value).__name__ == "NAType" or (isinstance(value, Real) and value != value):
        return None  # pandas' ways of saying "missing"
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise InputError(f'the keywords of {path} must be a list such as ["sky", "sea"], not {value!r:.60}')
    return str(value)


def _row(key: Any, words: Any) -> str:
    path = os.path.expanduser(as_path(key, "each photo in a mapping of labels"))
    is_list = _is_collection(words) and not isinstance(words, str | bytes | Mapping)
    keywords = [_word(word, path) for word in words] if is_list else _word(words, path)
    return json.dumps({"path": path, "keywords": keywords})


def labels_of(mappings: Iterable[Any]) -> list[Label]:
    """Read as JSON Lines with a line for each entry, so that all the rules of label files hold."""
    text = "\n".join(_row(*entry) for mapping in mappings for entry in mapping.items())
    return parse_labels(text, MAPPING) if text else []
