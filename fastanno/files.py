"""Replacing a file so that a crash leaves the old one or the new one; and telling a store from other folders."""

import os
import re
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from io import BufferedWriter, FileIO
from pathlib import Path
from typing import BinaryIO

STORE_MANIFEST, SPARE_MANIFEST = "fastanno.json", "fastanno.spare.json"
STORE_MANIFESTS = frozenset((STORE_MANIFEST, SPARE_MANIFEST))
STORE_LOCK, STORE_FILE = "fastanno.lock", re.compile(r"[a-z-]+-[0-9a-f]{16}\.h5")
_MANIFEST_START = re.compile(rb'\{\s*"format": \d+,\s*"catalogue":')
TEMPORARY_SUFFIX = ".fastanno-tmp"
_unfinished: set[str] = set()


def sync_folder(folder: Path) -> None:
    """Make a folder's renames survive a power cut, where the system can (Windows and some mounts cannot)."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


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
        return not others or STORE_LOCK in others or any(map(STORE_FILE.fullmatch, others))
    except OSError:
        return True  # opening it as a store then says what is wrong


def is_device(path: str | Path) -> bool:
    """Whether it is a pipe or a device, such as /dev/stdout."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _status(path: str | Path, ask: Callable[[str | Path], os.stat_result]) -> os.stat_result | None:
    try:
        return ask(path)
    except FileNotFoundError:
        return None


@contextmanager
def _writing(path: str | Path, mode: str, permissions: int = 0o666) -> Iterator[BinaryIO]:
    """Open a file to write, and close it. After an error, a failure to close is ignored, so the first is reported."""
    file = BufferedWriter(FileIO(path, mode, opener=partial(os.open, mode=permissions)))
    try:
        yield file
        file.close()
    finally:
        with suppress(OSError):
            file.close()


def _name(error: BaseException, path: str | Path) -> None:
    """Make a failed write show the name that the user knows, in place of none or of a temporary file's."""
    shown = str(getattr(error, "filename", None) or TEMPORARY_SUFFIX)
    if isinstance(error, OSError) and error.errno and shown.endswith(TEMPORARY_SUFFIX):
        error.filename = os.fspath(path)


def _inherit(temporary: str, now: os.stat_result, old: str | None, status: os.stat_result, mode: int) -> None:
    """Give it an owner, a group, a mode and the old file's extended attributes, as far as the file system allows."""
    if (now.st_uid, now.st_gid) != (status.st_uid, status.st_gid):
        for owner in status.st_uid, -1:  # only root may give a file away
            with suppress(OSError):
                os.chown(temporary, owner, status.st_gid)
                break
        else:
            mode &= ~0o070 | mode << 3  # another group gets no more than everybody does
    if old and hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(old):
                with suppress(OSError):
                    os.setxattr(temporary, name, os.getxattr(old, name))
    if mode != stat.S_IMODE(now.st_mode):
        with suppress(OSError):  # many shares refuse
            os.chmod(temporary, mode)


@contextmanager
def replacing(path: str | Path, *, like: str | Path | None = None) -> Iterator[BinaryIO]:
    """Yield a temporary file to write. It then becomes `path`, with the old file's owner and permissions.

    A new file gets the owner of `like`, and is no more readable. If `path` is a link, its target is replaced.
    After an error, nothing has changed. A pipe or a device is written directly.
    """
    target, old = os.fspath(path), _status(path, os.lstat)
    if old and stat.S_ISLNK(old.st_mode):
        target, old = os.path.realpath(path), _status(path, os.stat)
    if old and not stat.S_ISREG(old.st_mode) and not stat.S_ISDIR(old.st_mode):
        try:
            with _writing(path, "w") as file:
                yield file
        except OSError as error:
            _name(error, path)
            raise
        return
    temporary = os.path.join(os.path.dirname(target), f".{os.getpid()}-{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
    _unfinished.add(temporary)
    try:
        model = old or (_status(like, os.stat) if like else None)
        with _writing(temporary, "x", model.st_mode & 0o066 | 0o600 if model else 0o666) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            now = os.fstat(file.fileno())  # its mode is narrowed by the umask
        if model:
            _inherit(temporary, now, target if old else None, model, stat.S_IMODE((old or now).st_mode))
        os.replace(temporary, target)
    except BaseException as error:
        with suppress(OSError):
            os.remove(temporary)
        _name(error, path)
        raise
    finally:
        _unfinished.discard(temporary)


def discard_unfinished() -> None:
    """Delete the temporary files of all threads, before the process ends abruptly."""
    for temporary in list(_unfinished):
        with suppress(OSError):
            os.remove(temporary)


def discard_abandoned(folder: str | Path) -> None:
    """Delete the temporary files that a killed process has left in a folder."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(TEMPORARY_SUFFIX) and not _is_being_written(name):
                with suppress(OSError):
                    os.remove(os.path.join(folder, name))


def _is_being_written(name: str) -> bool:
    process = name[1:].partition("-")[0]
    if process == str(os.getpid()):
        return name in map(os.path.basename, list(_unfinished))
    if not process.isdecimal() or os.name == "nt":  # Windows refuses to delete an open file
        return False
    try:
        os.kill(int(process), 0)  # sends nothing
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
