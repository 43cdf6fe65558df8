"""Which files `--output` and `--report` may replace: only fastanno's own earlier results, as it wrote them."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fastanno.errors import InputError
from fastanno.files import is_device, is_store

_PAGE = re.compile(rb'<!doctype html>(?s:.{0,200})<meta name="generator" content="fastanno">')


def _receipt(result: Path) -> Path:
    """An empty file, named by the result's checksum, whose presence says that fastanno wrote those bytes.

    A result has no place for a checksum of its own, and its form cannot show that a word was corrected.
    """
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.local/state")
    with result.open("rb") as file:
        return Path(state, "fastanno", "results", hashlib.file_digest(file, "sha256").hexdigest()[:32])


def remember_result(path: Path) -> None:
    """Allow a later command to replace a file with these bytes. If that fails, it will only refuse."""
    with suppress(OSError):
        receipt = _receipt(path)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def check_replaceable(path: Path) -> None:
    """Refuse a file that may hold somebody's work."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(1024)
    if start and not _PAGE.match(start) and not os.path.exists(_receipt(path)):
        raise InputError(
            f"{path} exists and is not a result of fastanno, or has been changed since, so it is not replaced. "
            "Name a new file, or delete it."
        )


def check_destination(path: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse, before any work is done, a file that cannot be written or is not ours to replace."""
    if path is None:
        return
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if is_device(path):
        return
    real = Path(os.path.realpath(path))
    if not real.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(real.parent, os.W_OK):
        raise InputError(f"cannot write {path}: its folder is read-only")
    if any(map(is_store, real.parents)):
        raise InputError(f"{path} is inside a store. Name a file outside it.")
    if any(other and os.path.realpath(other) == str(real) for other in inputs):
        raise InputError(f"{path} is also named as another file of this command. Name a new file to write.")
    check_replaceable(path)
