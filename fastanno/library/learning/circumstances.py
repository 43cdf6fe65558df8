"""When, where and in which folder photos were taken, as the calibrated model takes them."""

import os
from collections.abc import Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.store.catalogue import Catalogue

_LEVELS = 2  # a folder is known by its name and its parent's, which survive moving the library


def _number(folder: str) -> int:
    """It fits a float64."""
    return xxh3_64_intdigest(ascii(folder.split(os.sep)[-_LEVELS:]).encode()) >> 16


def circumstances_of(captures: np.ndarray, paths: Iterable[str] | None) -> np.ndarray:
    """`(photos, 4)`: seconds, latitude, longitude and the folder's number. With no `paths`, that is NaN."""
    if paths is None:
        return np.c_[captures, np.full(len(captures), np.nan)]
    folders = [path.rpartition(os.sep)[0] for path in paths]
    numbers = {folder: _number(folder) for folder in set(folders)}
    return np.c_[captures, np.array([numbers[folder] for folder in folders], np.float64)]


def stored_circumstances(catalogue: Catalogue, photos: np.ndarray, folders: bool = True) -> np.ndarray:
    paths = catalogue.paths.pick(photos) if folders else None
    return circumstances_of(catalogue.captures[photos], paths)
