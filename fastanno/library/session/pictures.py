"""Finding pictures. The app names one by its digest, which no `index` changes, as text, since it has 64 bits."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastanno.errors import InputError
from fastanno.parallel import spans
from fastanno.store.catalogue import Catalogue

_MOST_FOLDERS = 1000  # past that, the deepest are not listed
_PATHS_AT_ONCE = 20_000
_TERM = re.compile(r'(-?)(?:["“„]([^"“”]+)["”“]|([^\s,"]+))')


def ids_of(catalogue: Catalogue, photos: Any) -> list[str]:
    return list(map(str, catalogue.digests[photos].tolist()))


def digests_of(ids: Sequence[str]) -> list[int]:
    try:
        return np.array(list(map(int, ids)), np.uint64).tolist()
    except (ValueError, OverflowError):
        raise InputError("a photo's id is the number of its picture") from None


def photos_of(catalogue: Catalogue, ids: Sequence[str]) -> np.ndarray:
    if ((photos := catalogue.with_digests(np.array(digests_of(ids), np.uint64))) < 0).any():
        raise InputError("the store has no such photo any longer. Reload the page.")
    return photos


def listing(catalogue: Catalogue, span: slice) -> list[tuple[int, str]]:
    """The pictures and paths of some photos."""
    photos = np.arange(span.start, min(span.stop, len(catalogue)))
    return list(zip(catalogue.digests[photos].tolist(), catalogue.paths.pick(photos), strict=True))


def one_of_each(catalogue: Catalogue, photos: np.ndarray) -> np.ndarray:
    """In the same order, without further copies of a picture."""
    twins, kept = np.zeros(len(catalogue), bool), np.ones(len(photos), bool)
    repeats = np.flatnonzero(catalogue.sorted_digests[1:] == catalogue.sorted_digests[:-1])
    twins[catalogue.digest_order[np.r_[repeats, repeats + 1]]] = True
    doubtful = np.flatnonzero(twins[photos])  # only these need sorting
    kept[doubtful] = False
    kept[doubtful[np.unique(catalogue.digests[photos[doubtful]], return_index=True)[1]]] = True
    return photos[kept]


def query_terms(text: str) -> list[str]:
    """Split at spaces and commas, but not within quotes. An apostrophe is a letter."""
    return [sign + (quoted or bare) for sign, quoted, bare in _TERM.findall(text)]


def folder_tree(catalogue: Catalogue) -> list[dict[str, Any]]:
    """The folders that hold some but not all of the photos, each after its parent."""
    counts, own = Counter[str](), Counter[str]()
    for span in spans(len(catalogue), _PATHS_AT_ONCE):
        own.update(path.rpartition(os.sep)[0] for path in catalogue.paths.pick(np.arange(span.start, span.stop)))
    for folder, photos in own.items():
        while os.sep in folder:
            counts[folder] += photos
            folder = folder.rpartition(os.sep)[0]
    folders = sorted((one.split(os.sep) for one, photos in counts.items() if photos < len(catalogue)), key=len)
    return [
        {
            "path": (path := os.sep.join(parts)),
            "name": parts[-1],
            "depth": len(parts) - len(folders[0]),
            "photos": counts[path],
        }
        for parts in sorted(folders[:_MOST_FOLDERS])
    ]
