"""Finding photos, and the files that belong to each, without opening any."""

import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter

import xxhash

from fastanno.files import STORE_MANIFEST
from fastanno.photos.disk import legacy_text, reason
from fastanno.photos.names import HEIF, JPEG, PHOTO, RANK, RAW, extension, is_photo_name
from fastanno.photos.records import Failure, Found
from fastanno.photos.tidy import tidy

__all__ = ["find_listed", "find_photos", "is_photo_name", "photo_paths"]

_PASSED_OVER = frozenset(
    (
        *("@eadir", "@__thumb", "@recycle", "#recycle", "#snapshot"),  # Synology and QNAP
        *("$recycle.bin", "system volume information", "__macosx", "lost+found"),
    )
)
_PREVIEW_FOLDERS = (".lrdata", ".lrcat-data")
_RAW, _TAKES_A_TWIN = frozenset(RAW), frozenset(JPEG + HEIF)
_MASK, _MIXER = (1 << 64) - 1, 0x9E3779B97F4A7C15

#: A photo's sidecars and twins, by name.
Companions = tuple[tuple[str, ...], tuple[str, ...]]
_ALONE: Companions = ((), ())
#: A folder's sidecars, by their photo's stem and its extension, which is empty for `photo.xmp`.
Sidecars = dict[tuple[str, str], tuple[str, ...]]


def find_photos(
    path: str | os.PathLike[str], *, folder_keywords: bool = False, captions: bool = False
) -> Iterator[Found | Failure]:
    """One photo, or those in and below a folder: its files by name, then each of its folders by name.

    A RAW file beside its JPEG is that photo's twin, and not a photo. With `folder_keywords`, the names of the
    folders below `path` are keywords. With `captions`, `photo.txt` counts as a sidecar.
    """
    path = os.path.abspath(path)
    if os.path.isdir(path):
        yield from _walk(path, folder_keywords, captions)
        return
    folder, name = os.path.split(path)
    companions = _match(_probe_namesakes(folder, name), captions)
    twins = companions.get(name, _ALONE)[1]
    if twins and extension(name) in _RAW:
        name = twins[0]
    yield _describe(os.path.join(folder, ""), name, companions.get(name, _ALONE))


def find_listed(paths: Iterable[str], *, captions: bool = False) -> Iterator[Found | Failure]:
    """One result for each of `paths`, in order."""

    @lru_cache(maxsize=1 << 16)
    def survey(folder: str) -> dict[str, Companions]:
        try:
            return _match(os.listdir(folder), captions)
        except (OSError, ValueError):
            return {}

    for path in map(os.path.abspath, paths):
        cut = path.rfind(os.sep) + 1
        folder, name = path[:cut], path[cut:]
        yield _describe(folder, name, survey(folder).get(name, _ALONE))


def photo_paths(paths: list[str]) -> list[str]:
    """Absolute paths, with each RAW twin's replaced by that of the JPEG or HEIC that the photo goes by."""
    raws = find_listed(path for path in paths if extension(path) in _RAW)
    twins = {raw.path: raw.twins[0] for raw in raws if isinstance(raw, Found) and raw.twins}
    return [twins.get(path, path) for path in paths] if twins else paths


def _walk(root: str, folder_keywords: bool, captions: bool) -> Iterator[Found | Failure]:
    real_root = os.path.join(os.path.realpath(root), "")
    visited = set()
    pending: list[tuple[str, str, tuple[str, ...]]] = [(root, real_root, ())]
    while pending:
        folder, real, trail = pending.pop()
        if real in visited:
            continue
        visited.add(real)
        try:
            names, subfolders = _list(folder)
        except OSError as error:
            yield Failure(folder, reason(error))
            continue
        if STORE_MANIFEST in names:
            continue
        keywords = tidy([legacy_text(os.fsencode(name)) for name in trail]) if folder_keywords else ()
        yield from _photos_among(os.path.join(folder, ""), names, keywords, captions)
        for entry in sorted(subfolders, key=attrgetter("name"), reverse=True):
            target = real + entry.name + os.sep
            if entry.is_symlink():
                target = os.path.join(os.path.realpath(entry.path), "")
                if target.startswith(real_root) or real_root.startswith(target) or real.startswith(target):
                    continue  # it is found under its own name, or the link leads back up
            pending.append((entry.path, target, (*trail, entry.name)))


def _list(folder: str) -> tuple[list[str], list[os.DirEntry[str]]]:
    """The sorted names of a folder's visible files, and its folders that may hold a person's photos."""
    names, subfolders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            if (name := entry.name)[0] == ".":
                continue
            try:
                is_folder = entry.is_dir()
            except OSError:  # a link to itself, or to somewhere forbidden
                is_folder = False
            if not is_folder:
                names.append(name)
            elif name.lower() not in _PASSED_OVER and not name.lower().endswith(_PREVIEW_FOLDERS):
                subfolders.append(entry)
    names.sort()
    return names, subfolders


def _photos_among(
    folder: str, names: list[str], keywords: tuple[str, ...], captions: bool
) -> Iterator[Found | Failure]:
    endings = list(map(extension, names))
    companions = _match(names, captions, endings)
    for name, ending in zip(names, endings, strict=True):
        if ending in RANK:
            own = companions.get(name, _ALONE)
            if not (own[1] and ending in _RAW):
                yield _describe(folder, name, own, keywords)


def _describe(folder: str, name: str, companions: Companions, keywords: tuple[str, ...] = ()) -> Found | Failure:
    """Stat a photo and its companions. `folder` ends in a separator."""
    path = folder + name
    try:
        status = os.stat(path)
    except OSError as error:
        return Failure(path, reason(error))
    except ValueError:
        return Failure(path, "not a possible file name")
    if not stat.S_ISREG(status.st_mode):
        return Failure(path, "not a regular file")
    stamp = (status.st_mtime_ns * _MIXER + status.st_size) & _MASK
    if companions is _ALONE and not keywords:
        return Found(path, status.st_size, stamp)
    sidecars, stamp = _present(folder, companions[0], stamp)
    twins, stamp = _present(folder, companions[1], stamp)
    if keywords:
        stamp = xxhash.xxh3_64_intdigest("\n".join(keywords).encode(), seed=stamp)
    return Found(path, status.st_size, stamp, sidecars, twins, keywords)


def _present(folder: str, names: tuple[str, ...], stamp: int) -> tuple[tuple[str, ...], int]:
    """The paths of those `names` that are files, and `stamp` with their sizes and times mixed in."""
    paths: tuple[str, ...] = ()
    for name in names:
        try:
            status = os.stat(folder + name)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            paths += (folder + name,)
            stamp = ((stamp * _MIXER + status.st_mtime_ns) * _MIXER + status.st_size) & _MASK
    return paths, stamp


def _probe_namesakes(folder: str, name: str) -> list[str]:
    """The files that share a photo's stem. Asking for each is quicker than listing a large folder."""
    stem = name.rpartition(".")[0]

    def existing(start: str, endings: Iterable[str]) -> Iterator[str]:
        for ending in endings:
            for spelled in f"{start}.{ending}", f"{start}.{ending.upper()}":
                if os.path.exists(os.path.join(folder, spelled)):
                    yield spelled
                    break  # both exist where the disk ignores case

    photos = [name, *existing(stem, [ending for ending in PHOTO if ending != extension(name)])]
    return photos + [found for start in (*photos, stem) for found in existing(start, ("xmp", "txt"))]


def _match(names: Collection[str], captions: bool, endings: list[str] | None = None) -> dict[str, Companions]:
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
