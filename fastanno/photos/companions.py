"""Which files of a folder belong to which photo: its sidecars, its captions and its RAW twins."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import product

from fastanno.photos.names import HEIF, JPEG, PHOTO, RANK, RAW, extension

#: A photo's sidecars and twins, by name.
Companions = tuple[tuple[str, ...], tuple[str, ...]]
ALONE: Companions = ((), ())
#: A folder's sidecars, by their photo's stem and its extension, which is empty for `photo.xmp`.
Sidecars = dict[tuple[str, str], tuple[str, ...]]

_RAW, _TAKES_A_TWIN = frozenset(RAW), frozenset(JPEG + HEIF)


def _common_cases(endings: Iterable[str]) -> list[str]:
    return [f".{spelled}" for one in endings for spelled in dict.fromkeys([one, one.upper(), one.capitalize()])]


def _all_cases(ending: str) -> list[str]:
    return ["".join(letters) for letters in product(".", *zip(ending, ending.upper(), strict=True))]


_PHOTO_ENDINGS = _common_cases(PHOTO)
#: By a photo's extension, those of the files that it could be a twin with.
_TWIN_ENDINGS = dict.fromkeys(_TAKES_A_TWIN, _common_cases(RAW)) | dict.fromkeys(RAW, _common_cases(JPEG + HEIF))
_XMP_ENDINGS, _CAPTION_ENDINGS = _all_cases("xmp"), _all_cases("txt")


def probe_namesakes(folder: str, name: str, captions: bool) -> list[str] | None:
    """The files that decide a photo's companions, found by asking for each. None if the folder should be listed.

    That is so wherever the answers do not show how the names are spelled on disk.
    """
    stem = name.rpartition(".")[0]
    stems = dict.fromkeys([stem, unicodedata.normalize("NFC", stem), unicodedata.normalize("NFD", stem)])
    sidecar_endings = _XMP_ENDINGS + _CAPTION_ENDINGS if captions else _XMP_ENDINGS

    def existing(starts: Iterable[str], endings: Sequence[str]) -> list[str]:
        there = [one + end for one in starts for end in endings if os.access(folder + one + end, os.F_OK)]
        return [one for one in there if not os.path.isdir(folder + one)]

    try:
        if name[len(stem) :] not in _PHOTO_ENDINGS:
            return None
        photos, sidecars = [name], existing(stems, sidecar_endings)
        if sidecars or existing(stems, _TWIN_ENDINGS.get(extension(name), ())):  # else no other photo matters
            photos = existing(stems, _PHOTO_ENDINGS)
        kinds = _common_cases(set(map(extension, photos)))
        sidecars += existing([one + kind for one in stems for kind in kinds], sidecar_endings)
    except (OSError, ValueError):
        return None
    names = {unicodedata.normalize("NFC", one).lower() for one in photos + sidecars}
    return sorted(photos + sidecars) if len(names) == len(photos + sidecars) else None  # else the disk ignores case


def match(names: Collection[str], captions: bool, endings: list[str] | None = None) -> dict[str, Companions]:
    """The companions of each photo among one folder's `names` that has any."""
    endings = endings or list(map(extension, names))
    kinds = ("xmp", "txt") if captions else ("xmp",)
    if _RAW.union(kinds).isdisjoint(endings):
        return {}
    by_stem: dict[str, list[tuple[int, str]]] = defaultdict(list)
    sidecars: Sidecars = {}
    for name, ending in zip(names, endings, strict=True):
        stem = unicodedata.normalize("NFC", name[: -len(ending) - 1])
        if ending in RANK:
            by_stem[stem].append((RANK[ending], name))
        elif ending in kinds:
            inner = extension(stem)
            key = (stem[: -len(inner) - 1], inner) if inner in RANK else (stem, "")
            sidecars[key] = tuple(sorted((*sidecars[key], name))) if key in sidecars else (name,)
    companions: dict[str, Companions] = {}
    for stem, ranked in by_stem.items():
        if len(ranked) > 1:
            companions.update(_share_out(stem, sorted(ranked), sidecars))
        elif own := sidecars.get((stem, PHOTO[ranked[0][0]]), ()) + sidecars.get((stem, ""), ()):
            companions[ranked[0][1]] = own, ()
    return companions


def _share_out(stem: str, ranked: list[tuple[int, str]], sidecars: Sidecars) -> dict[str, Companions]:
    """The companions of photos with one stem. The first, with its RAW twins, has `stem.xmp` too."""
    endings = {name: PHOTO[rank] for rank, name in ranked}
    first = ranked[0][1]
    family = [first, *(name for name in endings if endings[first] in _TAKES_A_TWIN and endings[name] in _RAW)]
    companions = {}
    for name, ending in endings.items():
        twins = tuple(other for other in family if other != name and name in family)
        owners = [ending, "", *map(endings.__getitem__, twins)] if name in family else [ending]
        companions[name] = tuple(one for owner in owners for one in sidecars.get((stem, owner), ())), twins
    return companions
