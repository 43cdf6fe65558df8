"""Which XMP sidecars a photo has, and which it should get."""

import os

from fastanno.photos.metadata.xmp.packet import Packet
from fastanno.photos.metadata.xmp.properties import FOR_EXTENSION, tag_of
from fastanno.photos.names import RAW, extension, is_photo_name, stronger_namesakes
from fastanno.photos.records import Found

#: Files that are not photos, but for which programs also write `name.xmp`.
_OTHER_OWNERS = ("mov", "mp4", "m4v", "avi", "mts", "mkv", "psd", "psb", "xcf", "pdf", "ai", "eps")
_FORMAT = tag_of("dc:format")


def short_path(found: Found) -> str:
    """`photo.xmp`."""
    return os.path.splitext(found.path)[0] + ".xmp"


def is_short(sidecar: str) -> bool:
    """Whether it is named as `photo.xmp`, and not as `photo.jpg.xmp`."""
    return not is_photo_name(sidecar.rpartition(".")[0])


def described(sidecar: str, found: Found) -> list[str]:
    """The files that a sidecar stands for. A pair's `photo.xmp` is first the RAW's, as Lightroom has it."""
    files = [*found.twins, found.path]
    if not found.twins or is_short(sidecar):
        return files
    kind = extension(os.path.splitext(sidecar)[0])
    return [next((file for file in files if extension(file) == kind), found.path)]


def _has_namesake(found: Found, endings: tuple[str, ...]) -> bool:
    stem = os.path.splitext(found.path)[0]
    return any(os.access(f"{stem}.{one}", os.F_OK) for ending in endings for one in (ending, ending.upper()))


def is_anothers(sidecar: str, packet: Packet, found: Found) -> bool:
    """Whether it is a `photo.xmp` that belongs to another file, which is there: by its name, or as it says itself."""
    if not is_short(sidecar):
        return False
    if _is_named_after_a_file(sidecar):
        return True
    if kind := packet.text(FOR_EXTENSION).lower():
        return kind not in map(extension, (found.path, *found.twins)) and _has_namesake(found, (kind,))
    return packet.text(_FORMAT).startswith(("video/", "application/")) and _has_namesake(found, _OTHER_OWNERS)


def _is_named_after_a_file(sidecar: str) -> bool:
    """`a.mov.xmp` is the video's, and not `a.mov.jpg`'s."""
    stem = os.path.splitext(sidecar)[0]
    return not is_short(sidecar) or ("." in os.path.basename(stem) and os.path.isfile(stem))


def _owns_stem(found: Found) -> bool:
    """Whether `photo.xmp` is this photo's, and not that of another with the same stem."""
    if _is_named_after_a_file(short_path(found)):
        return False
    return not any(os.access(path, os.F_OK) for path in stronger_namesakes(found.path) if path not in found.twins)


def existing(found: Found) -> list[str]:
    """The photo's XMP sidecars, including those that have appeared since it was found."""
    paths = [path for path in found.sidecars if extension(path) == "xmp" and os.path.lexists(path)]
    covered = {described(path, found)[0] for path in paths if not is_short(path)}
    files = (file for file in (found.path, *found.twins) if file not in covered)
    paths += [file + ".xmp" for file in files if os.path.lexists(file + ".xmp")]
    if not any(map(is_short, paths)) and os.path.lexists(short_path(found)) and _owns_stem(found):
        paths.append(short_path(found))
    return paths


def missing(found: Found, sidecars: list[str], short_name: bool) -> list[str]:
    """The sidecars to make, so that each of the photo's files has one, and `photo.xmp` is there if it is asked for."""
    if any(map(is_short, sidecars)):
        return []
    path = short_path(found)
    if short_name and _owns_stem(found) and not os.path.lexists(path) and not _is_claimed(found):
        return [path]
    covered = {described(sidecar, found)[0] for sidecar in sidecars}
    return [file + ".xmp" for file in (found.path, *found.twins) if file not in covered]


def _is_claimed(found: Found) -> bool:
    """Whether a video or a document would be given the same `name.xmp`. A RAW has the first claim."""
    return set(RAW).isdisjoint(map(extension, (found.path, *found.twins))) and _has_namesake(found, _OTHER_OWNERS)
