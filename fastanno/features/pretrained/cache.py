"""What is derived from a model's files and kept in the user's cache. Without a writable cache, it is made anew."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import xxhash

from fastanno.files import replacing


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("FASTANNO_CACHE") or user_cache_path("fastanno", appauthor=False)).absolute()


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).digest()  # type: ignore[arg-type]


def cached(name: str, make: Callable[[], list[bytes]]) -> Path | bytes:
    """The file that holds the pieces that `make` returns, or the bytes themselves if it cannot be written.

    A file's name ends in its checksum, so a damaged one is noticed and made again.
    """
    stem = cache_folder() / name
    with suppress(OSError):
        for path in stem.parent.glob(f"{stem.name}.*"):
            if path.suffix == f".{_checksum(path).hex()}":
                return path
    pieces, checksum = make(), xxhash.xxh3_128()
    for piece in pieces:
        checksum.update(piece)
    path = stem.with_name(f"{stem.name}.{checksum.hexdigest()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.writelines(pieces)
    except OSError:
        return b"".join(pieces)
    return path


def digest_file(path: Path) -> bytes:
    """A digest of the content. A file is read once, and again only when it has changed."""
    status = path.stat()
    return _digest(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@lru_cache(maxsize=64)
def _digest(path: Path, size: int, *stamp: int) -> bytes:
    if size < 1 << 20:  # as quickly read as looked up
        return _checksum(path)
    key = xxhash.xxh3_128_hexdigest(ascii((str(path), size, stamp)).encode())
    kept = cached(f"digests/{key}", lambda: [_checksum(path)])
    return kept if isinstance(kept, bytes) else kept.read_bytes()
