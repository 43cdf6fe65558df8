"""Locks that also work on a share whose server has none."""

import errno
import os
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

from fastanno.store.manifest import NAME

if TYPE_CHECKING:
    from filelock import BaseFileLock

_UNSUPPORTED = errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS


def has_locks(folder: Path) -> bool:
    """Whether a store's disk has both kinds of lock. They are tried on a file that nobody keeps locked."""
    try:
        import fcntl
    except ImportError:  # Windows
        return True
    try:
        with open(folder / NAME, "rb") if (folder / NAME).exists() else TemporaryFile(dir=folder) as opened:
            fcntl.flock(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.lockf(opened, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in _UNSUPPORTED
    return True


def file_lock(path: Path, seconds: float, *, native: bool) -> "BaseFileLock":
    """The system's lock, or else a file whose existence is the lock, and which names the process that holds it."""
    from filelock import FileLock, SoftFileLock

    return FileLock(path, timeout=seconds) if native else SoftFileLock(os.fspath(path) + ".held", timeout=seconds)
