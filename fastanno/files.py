"""Replacing a file so that a crash leaves either the old one or the new one."""

import os
import re
import secrets
import stat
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


def _begin(temporary: Path, target: Path, like: str | Path | None) -> tuple[os.stat_result, int] | None:
    """Make the temporary file, no more readable than it will be. Returns whose it is to be, and its mode."""
    for model in filter(None, (target, like)):
        with suppress(FileNotFoundError):
            status = os.stat(model)
            mode = stat.S_IMODE(status.st_mode)
            descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o066 | 0o600)
            try:
                return status, mode if model is target else stat.S_IMODE(os.fstat(descriptor).st_mode)
            finally:
                os.close(descriptor)
    return None


def _inherit(temporary: Path, target: Path, status: os.stat_result, mode: int) -> None:
    """Give it an owner, a group, a mode and the target's extended attributes, as far as the file system allows."""
    now = os.stat(temporary)
    if (now.st_uid, now.st_gid) != (status.st_uid, status.st_gid):
        for owner in status.st_uid, -1:  # only root may give a file away
            with suppress(OSError):
                os.chown(temporary, owner, status.st_gid)
                break
        else:
            mode &= ~0o070 | mode << 3  # another group gets no more than everybody does
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(target):
                with suppress(OSError):
                    os.setxattr(temporary, name, os.getxattr(target, name))
    if mode != stat.S_IMODE(now.st_mode):
        with suppress(OSError):  # many shares refuse
            os.chmod(temporary, mode)


@contextmanager
def replacing(path: str | Path, *, like: str | Path | None = None) -> Iterator[Path]:
    """Yield a temporary path to write. It then becomes `path`, with the old file's owner and permissions.

    A new file gets the owner of `like`, and is no more readable. If `path` is a link, its target is replaced.
    After an error, nothing has changed. A pipe or a device is written directly.
    """
    if is_device(path):
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{os.getpid()}-{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
    _unfinished.add(temporary)
    try:
        heritage = _begin(temporary, target, like)
        yield temporary
        _sync(temporary, os.O_RDWR)
        if heritage:
            _inherit(temporary, target, *heritage)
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


def discard_abandoned(folder: str | Path) -> None:
    """Delete the temporary files that a killed process has left in a folder."""
    with suppress(OSError):
        for name in os.listdir(folder):
            if name.endswith(TEMPORARY_SUFFIX) and not _is_being_written(Path(os.path.realpath(folder), name)):
                with suppress(OSError):
                    os.remove(os.path.join(folder, name))


def _is_being_written(temporary: Path) -> bool:
    process = temporary.name[1:].partition("-")[0]
    if process == str(os.getpid()):
        return temporary in _unfinished
    if not process.isdecimal() or os.name == "nt":  # Windows refuses to delete an open file
        return False
    try:
        os.kill(int(process), 0)  # sends nothing
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
