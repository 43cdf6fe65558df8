"""The app's pictures. Thumbnails of camera files are made ahead, and kept in a cache of bounded size."""

import os
import secrets
import threading
import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import simplejpeg

from fastanno.errors import FastannoError, PhotoError
from fastanno.photos.decode import Photo
from fastanno.photos.disk import read_file
from fastanno.photos.names import RAW, extension
from fastanno.photos.sizes import MAX_BYTES

CACHE_BYTES = 512 << 20  # about 25,000 thumbnails
SMALL_AREA = 384 * 256  # the most that a phone's embedded preview and a JPEG's quickest decode serve
_LARGE_AREA = 3000 * 2000  # for files that browsers cannot show
_QUICK_BYTES = 150_000  # a smaller file is decoded about as quickly as a cached one is read
_QUALITY = 82
_QUIET_SECONDS = 1.0
_RELIST_SECONDS = 5.0
_WEB_TYPES = {b"\xff\xd8\xff": "image/jpeg", b"\x89PNG": "image/png", b"RIFF": "image/webp"}


class Cache:
    """Files by picture, of which the least recently used go first. If it cannot be written, it keeps nothing."""

    def __init__(self, folder: Path, limit: int = CACHE_BYTES) -> None:
        self._folder, self._limit, self._lock = folder, limit, threading.Lock()
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._total = 0

    def take_stock(self) -> None:
        """Count the files of earlier runs, and of other libraries."""
        found = []
        with suppress(OSError):
            for entry in os.scandir(self._folder):
                with suppress(OSError):
                    found.append((entry.stat().st_mtime_ns, entry.name, entry.stat().st_size))
        with self._lock:
            self._sizes = OrderedDict({name: size for _, name, size in sorted(found)} | self._sizes)
            self._total = sum(self._sizes.values())
            self._trim()

    @property
    def has_room(self) -> bool:
        """For thumbnails that nobody has asked for yet, which must not push out those in use."""
        return self._total < 0.9 * self._limit

    def __contains__(self, picture: int) -> bool:
        return f"{picture:016x}.jpg" in self._sizes

    def get(self, picture: int) -> bytes | None:
        file = self._folder / f"{picture:016x}.jpg"
        try:
            jpeg = file.read_bytes()
            os.utime(file)
        except OSError:
            return None
        self._note(file.name, len(jpeg))
        return jpeg if jpeg.endswith(b"\xff\xd9") else None  # else cut short by a power failure

    def put(self, picture: int, jpeg: bytes) -> None:
        """Without syncing: what is lost is made again."""
        file, temporary = self._folder / f"{picture:016x}.jpg", self._folder / secrets.token_hex(8)
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            temporary.write_bytes(jpeg)
            temporary.replace(file)
        self._note(file.name, len(jpeg))

    def _note(self, name: str, size: int) -> None:
        with self._lock:
            self._total += size - self._sizes.pop(name, 0)
            self._sizes[name] = size
            self._trim()

    def _trim(self) -> None:
        while self._total > self._limit:
            name, size = self._sizes.popitem(last=False)
            self._total -= size
            with suppress(OSError):
                (self._folder / name).unlink()


def _jpeg(photo: Photo, area: int) -> bytes:
    return simplejpeg.encode_jpeg(photo.pixels(area), _QUALITY, colorsubsampling="420")


class Pictures:
    """`paths_of(picture)` names the files that the store knows to hold a picture."""

    def __init__(self, paths_of: Callable[[int], list[str]], cache: Cache) -> None:
        self._paths_of, self._cache = paths_of, cache
        self._soon: deque[int] = deque()
        self._last_asked = time.monotonic()

    def small(self, picture: int) -> bytes:
        """A JPEG. Raises `PhotoError` for a picture that is not the store's, is offline, or cannot be read."""
        self.note_activity()
        paths = self._paths_of(picture)
        return (self._cache.get(picture) if paths else None) or self._made(picture, paths)

    def large(self, picture: int) -> tuple[bytes, str]:
        """The file itself if browsers show its format, or else a JPEG of it; and its media type."""
        self.note_activity()
        data, photo = self._open(picture, self._paths_of(picture))
        kind = next((kind for start, kind in _WEB_TYPES.items() if data.startswith(start)), None)
        return (data, kind) if kind else (_jpeg(photo, _LARGE_AREA), "image/jpeg")

    def note_activity(self) -> None:
        self._last_asked = time.monotonic()

    def expect(self, pictures: Iterable[int]) -> None:
        """These will probably be shown next."""
        self._soon = deque(pictures)

    def work_ahead(self, everything: Callable[[], Iterable[tuple[int, str]]], stop: threading.Event) -> None:
        """Make the expected thumbnails; and, while nobody is waiting, those of `everything` that fit the cache."""
        self._cache.take_stock()
        rest, listed = iter(everything()), time.monotonic()
        while not stop.is_set():
            is_quiet = time.monotonic() - self._last_asked > _QUIET_SECONDS and self._cache.has_room
            with suppress(FastannoError, OSError):
                if self._soon:
                    picture = self._soon.popleft()
                    self._prepare(picture, self._paths_of(picture))
                elif is_quiet and (photo := next(rest, None)):
                    self._prepare(photo[0], [photo[1]])
                else:
                    stop.wait(0.05)
                    if is_quiet and time.monotonic() - listed > _RELIST_SECONDS:
                        rest, listed = iter(everything()), time.monotonic()

    def _prepare(self, picture: int, paths: list[str]) -> None:
        if paths and picture not in self._cache and os.path.getsize(paths[0]) > _QUICK_BYTES:
            self._made(picture, paths)

    def _open(self, picture: int, paths: list[str]) -> tuple[bytes, Photo]:
        """Whatever has taken a photo's name since it was indexed is not shown."""
        for path in paths:
            with suppress(PhotoError):
                data = read_file(path, MAX_BYTES)
                if (photo := Photo(data, is_raw=extension(path) in RAW)).digest == picture:
                    return data, photo
        raise PhotoError("no such photo is at hand")

    def _made(self, picture: int, paths: list[str]) -> bytes:
        data, photo = self._open(picture, paths)
        jpeg = _jpeg(photo, SMALL_AREA)
        if len(data) > _QUICK_BYTES:
            self._cache.put(picture, jpeg)
        return jpeg
