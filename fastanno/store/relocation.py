"""Finding a store's photos after they were moved or copied together with it, as on an external disk."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from fastanno.errors import PhotoError
from fastanno.parallel import spans
from fastanno.store.catalogue import Catalogue

_SAMPLES = 16


def _any_is_there(catalogue: Catalogue, places: Mapping[int, str]) -> bool:
    """Whether a sample of the photos finds its own content at one of `places`. Names alone would mislead."""
    from fastanno.photos.decode import open_photo

    photos = list(places)
    for span in spans(len(photos), len(photos) // _SAMPLES + 1):
        with suppress(PhotoError):
            if open_photo(places[photos[span.start]]).digest == int(catalogue.digests[photos[span.start]]):
                return True
    return False


def paths_after_move(catalogue: Catalogue, home: str, now: str) -> dict[int, str]:
    """The new paths of the photos that came along, when a store written at `home` is opened at `now`.

    Each folder above `home` is paired with the one as far above `now`. The two may be of different systems.
    """
    old, separator = (PurePosixPath(home), "/") if home.startswith("/") else (PureWindowsPath(home), "\\")
    moved: dict[int, str] = {}
    nearer = range(0)
    for before, after in zip(old.parents, Path(now).parents, strict=False):
        old_start, new_start = str(before).rstrip(separator) + separator, os.path.join(after, "")
        if old_start == new_start:
            break
        try:
            names = set(os.listdir(after))
        except OSError:
            break
        photos, places = catalogue.below(old_start), {}
        for photo in photos:
            if photo not in nearer:
                rest = catalogue.paths[photo][len(old_start) :]
                if rest.partition(separator)[0] in names:
                    places[photo] = new_start + rest.replace(separator, os.sep)
        if places and _any_is_there(catalogue, places):
            taken = {catalogue.paths[photo] for photo in catalogue.below(new_start)}
            moved |= {photo: path for photo, path in places.items() if path not in taken}
        nearer = photos
    return moved
