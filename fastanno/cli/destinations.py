"""Which files `--output` and `--report` may replace: only fastanno's own earlier results."""

import os
import re
from collections.abc import Iterable
from functools import partial
from itertools import islice
from pathlib import Path

from fastanno.errors import InputError
from fastanno.files import is_device
from fastanno.store.manifest import is_store

_TEXT = rb'"(?:[^"\\]|\\.)*"'
_START = re.compile(
    rb"path(?:,keyword,probability|,score|,distance|,sidecar,removed)\r?\n"
    rb"|path  +(?:keywords|score|distance|sidecar  +removed)\r?\n"
    rb"|method(?:,|  +)(?:precision|word)(?:,|  +)"
    rb"|photos,tagged,words,|Photos:  "
    rb'|\{"method": ' + _TEXT + rb', "precision": |\{"photos": \d+, "tagged": '
    rb'|<!doctype html>(?s:.{0,200})<meta name="generator" content="fastanno">'
)
_RECORD = re.compile(rb'\{"path": ' + _TEXT + rb', (?:"keywords": \[(?:\]\}$|\{"word")|"(?:score|distance|sidecar)": )')


def _is_result(path: Path) -> bool:
    """An empty file counts too. JSON Lines have no header, so many of their lines are looked at."""
    with path.open("rb") as file:
        lines = list(islice(iter(partial(file.readline, 1 << 22), b""), 200))
    return bool(_START.match(b"".join(lines))) or all(map(_RECORD.match, lines))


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
    if real.exists() and not _is_result(real):
        raise InputError(f"{path} exists and is not a result of fastanno, so it is not replaced. Name a new file.")
