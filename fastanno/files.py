"""Replacing a file so that a crash leaves either the old one or the new one."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STORE_MANIFEST, SPARE_MANIFEST = "fastanno.json", "fastanno.spare.json"
STORE_MANIFESTS = frozenset((STORE_MANIFEST, SPARE_MANIFEST))
_STORE_FILE = re.compile(r"[a-z-]+-[0-9a-f]{16}\.h5|fastanno\.lock")
_MANIFEST_START = re.compile(rb'\{\s*"format": \d+,\s*"catalogue":')
TEMPORARY_SUFFIX = ".fastanno-tmp"
_unfinished: set[Path] = set()


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a folder's renames survive a power cut, where the system can (Windows and some mounts cannot)."""
    with suppress(OSError):
        _sync(folder, os.O_RDONLY)


def is_store(folder: Path) -> bool:
    """Whether a folder holds a store's manifest, and not just some file of that name.

    A damaged manifest is known by a store's files beside it, or by being alone.
    """
    manifests = [folder / name for name in STORE_MANIFESTS if os.path.isfile(folder / name)]
    try:
        for manifest in manifests:
            with manifest.open("rb") as file:
                if _MANIFEST_START.match(file.read(64)):
                    return True
        if not manifests:
            return False
        others = set(os.listdir(folder)) - STORE_MANIFESTS
        return not others or any(map(_STORE_FILE.fullmatch, others))
    except OSError:
        return True  # opening it as a store then says what is wrong


def is_device(path: str | Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path to write. It then becomes `path`, with the old file's permissions.

    If `path` is a link, its target is replaced. After an error, nothing has changed. A pipe or a device is
    written directly.
    """
    if is_device(path):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
    _unfinished.add(temporary)
    try:
        yield temporary
        _sync(temporary, os.O_RDWR)
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary), temporary):
            error.filename = os.fspath(path)  # the name that the user knows
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()
        _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Delete the temporary files of all threads, before the process ends abruptly."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            temporary.unlink()
