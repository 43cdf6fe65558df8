"""Finding photos, and the files that belong to each, without opening any."""

import logging
import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from operator import attrgetter
from pathlib import Path

import xxhash

from fastanno.files import STORE_MANIFESTS, is_store
from fastanno.photos.companions import ALONE, Companions, match, probe_namesakes
from fastanno.photos.disk import legacy_text, reason
from fastanno.photos.folders import is_clutter, is_date, is_library
from fastanno.photos.names import RANK, RAW, extension
from fastanno.photos.records import Failure, Found
from fastanno.photos.tidy import tidy
from fastanno.tuples import maker

_log = logging.getLogger(__name__)
_RAW, _RAW_ENDINGS = frozenset(RAW), frozenset(f".{ending}" for ending in RAW)  # each has three letters
_MASK, _MIXER = (1 << 64) - 1, 0x9E3779B97F4A7C15
_MOST_PROBES = 16  # photos of one folder whose companions are asked after; on a share, each question is slow
_PROBE_BYTES = 8192  # of a folder's own entry: a few hundred names, as quick to list as one photo is to ask after
_KINDS_NAMED = 8
_found = maker(Found)


def find_photos(
    path: str | os.PathLike[str], *, folder_keywords: bool = False, captions: bool = False, encoding: str | None = None
) -> Iterator[Found | Failure]:
    """One photo, or those in and below a folder: its files by name, then each of its folders by name.

    A RAW file beside its JPEG is that photo's twin, and not a photo. With `folder_keywords`, the names of the
    folders below `path` are keywords. With `captions`, `photo.txt` counts as a sidecar, in `encoding`.
    """
    path = os.path.abspath(path)
    if os.path.isdir(path):
        return _walk(path, folder_keywords, captions, encoding)
    return find_listed([path], captions=captions, encoding=encoding)


def find_listed(
    paths: Iterable[str], *, captions: bool = False, encoding: str | None = None
) -> Iterator[Found | Failure]:
    """For each of `paths`, in order, what a walk of its folder finds. For a RAW twin, that is its JPEG or HEIC."""
    paths = list(map(os.path.abspath, paths))
    folders = [path[: path.rfind(os.sep) + 1] for path in paths]
    asked, surveys = Counter(folders), dict[str, dict[str, Companions]]()
    for path, folder in zip(paths, folders, strict=True):
        name = path[len(folder) :]
        if (companions := surveys.get(folder)) is None:
            if _is_vast(folder, asked[folder]) and (names := probe_namesakes(folder, name, captions)) is not None:
                companions = match(names, captions)
            else:
                companions = surveys[folder] = _survey(folder, captions)
        own = companions.get(name, ALONE)
        if own[1] and extension(name) in _RAW:
            name = own[1][0]
            own = companions[name]
        yield _describe(folder, name, own, (), encoding)


def photo_paths(paths: list[str]) -> list[str]:
    """Absolute paths, with each RAW twin's replaced by that of the JPEG or HEIC that the photo goes by."""
    raws = [path for path in paths if path[-4:].lower() in _RAW_ENDINGS]
    twins = {raw: found.path for raw, found in zip(raws, find_listed(raws), strict=True)}
    return [twins.get(path, path) for path in paths] if twins else paths


def _is_vast(folder: str, photos: int) -> bool:
    """Whether listing a folder would take longer than asking after the companions of some of its photos."""
    try:
        return photos <= _MOST_PROBES and os.path.getsize(folder) > photos * _PROBE_BYTES
    except (OSError, ValueError):
        return False


def _survey(folder: str, captions: bool) -> dict[str, Companions]:
    try:
        return match(_list(folder)[0], captions)
    except (OSError, ValueError):
        return {}


def _walk(root: str, folder_keywords: bool, captions: bool, encoding: str | None) -> Iterator[Found | Failure]:
    kinds: Counter[str] = Counter()
    for folder, names, trail in _folders(root, folder_keywords):
        if isinstance(names, OSError):
            yield Failure(folder, reason(names))
            continue
        keywords = tidy([legacy_text(os.fsencode(name)) for name in trail])
        endings = list(map(extension, names))
        kinds.update(endings)
        companions, prefix = match(names, captions, endings), os.path.join(folder, "")
        with _opened(folder) as descriptor:
            for name, ending in zip(names, endings, strict=True):
                if ending in RANK:
                    own = companions.get(name, ALONE)
                    if not (own[1] and ending in _RAW):
                        yield _describe(prefix, name, own, keywords, encoding, descriptor)
    _say_passed_over(root, kinds, {*RANK, "xmp", "txt" if captions else "xmp"})


@contextmanager
def _opened(folder: str) -> Iterator[int | None]:
    """Its descriptor, which saves the system from following each file's whole path. Windows has none."""
    with ExitStack() as stack:
        descriptor = None
        with suppress(OSError):
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        yield descriptor


def _folders(root: str, trails: bool) -> Iterator[tuple[str, list[str] | OSError, tuple[str, ...]]]:
    """Each folder to search, once: its path, its files, and with `trails` the names down to it that are not dates."""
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
            yield folder, error, trail
            continue
        if not STORE_MANIFESTS.isdisjoint(names) and is_store(Path(folder)):
            continue
        yield folder, names, trail
        for entry in sorted(subfolders, key=attrgetter("name"), reverse=True):
            target = real + entry.name + os.sep
            if entry.is_symlink():
                target = os.path.join(os.path.realpath(entry.path), "")
                if target.startswith(real_root) or real_root.startswith(target) or real.startswith(target):
                    continue  # it is found under its own name, or the link leads back up
            if is_library(os.path.basename(target[:-1])):
                _log.info(f"Passed over {entry.path}, which is another program's library.")
            else:
                pending.append(
                    (entry.path, target, (*trail, entry.name) if trails and not is_date(entry.path) else trail)
                )


def _say_passed_over(root: str, kinds: Counter[str], used: set[str]) -> None:
    others = [(ending, count) for ending, count in kinds.most_common() if ending not in used]
    parts = [f"{count:,} {'.' + ending if ending else 'with no extension'}" for ending, count in others[:_KINDS_NAMED]]
    if rest := sum(count for _, count in others[_KINDS_NAMED:]):
        parts.append(f"{rest:,} of other kinds")
    if parts:
        _log.info("Passed over files in %s that are not read as photos: %s.", root, ", ".join(parts))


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
            elif not is_clutter(name):
                subfolders.append(entry)
    names.sort()
    return names, subfolders


def _describe(
    folder: str,
    name: str,
    companions: Companions,
    keywords: tuple[str, ...],
    encoding: str | None,
    descriptor: int | None = None,
) -> Found | Failure:
    """Stat a photo and its companions. `folder` ends in a separator."""
    path = folder + name
    try:
        status = os.stat(path) if descriptor is None else os.stat(name, dir_fd=descriptor)
    except OSError as error:
        return Failure(path, reason(error))
    except ValueError:
        return Failure(path, "not a possible file name")
    if not stat.S_ISREG(status.st_mode):
        return Failure(path, "not a regular file")
    stamp, modified = _stamped(0, status), status.st_mtime_ns
    if companions is ALONE and not keywords:
        return _found((path, status.st_size, stamp, (), (), (), modified, None))
    sidecars, twins = _present(folder, companions[0]), _present(folder, companions[1])
    for other in (*sidecars.values(), *twins.values()):
        stamp, modified = _stamped(stamp, other), max(modified, other.st_mtime_ns)
    if encoding and "txt" not in map(extension, sidecars):
        encoding = None
    if keywords or encoding:
        stamp = xxhash.xxh3_64_intdigest("\n".join([encoding or "", *keywords]).encode(), seed=stamp)
    return Found(path, status.st_size, stamp, tuple(sidecars), tuple(twins), keywords, modified, encoding)


def _stamped(stamp: int, status: os.stat_result) -> int:
    """`stamp` with a file's size and times mixed in. A program can set back the mtime, but not the ctime."""
    return (((stamp * _MIXER + status.st_ctime_ns) * _MIXER + status.st_mtime_ns) * _MIXER + status.st_size) & _MASK


def _present(folder: str, names: tuple[str, ...]) -> dict[str, os.stat_result]:
    """The status of those `names` that are files, by path."""
    present = {}
    for name in names:
        try:
            status = os.stat(folder + name)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            present[folder + name] = status
    return present
