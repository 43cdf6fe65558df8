"""Finding a model in the Hugging Face cache, and downloading it there.

The hub's own client starts an interrupted download again from nothing, so this one speaks HTTP itself. It reads no
token, and sends nothing but the file's address.
"""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from fastanno.errors import FastannoError
from fastanno.files import replacing

CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"
TOKENIZERS = "tokenizer.model", "spiece.model"  # of SigLIP 2 and of SigLIP

#: Is told how many bytes of the weights have arrived, and how many there are.
Downloading = Callable[[int, int], None]


class Pin(NamedTuple):
    commit: str
    size: int  # of the weights, in bytes
    sha256: str  # likewise


PINS = {
    "facebook/dinov2-small": Pin(
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        88_249_960,
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "google/siglip2-base-patch16-224": Pin(
        "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
        1_500_800_904,
        "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    ),
}
NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}")
_TIMEOUT_SECONDS = 30
_FRUITLESS_TRIES = 3  # in a row, each without one more byte
_log = logging.getLogger(__name__)


def _repository(name: str) -> Path:
    home = os.environ.get("HF_HOME") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    cache = os.environ.get("HF_HUB_CACHE") or os.environ.get("HUGGINGFACE_HUB_CACHE") or Path(home, "hub")
    return Path(cache).expanduser() / f"models--{name.replace('/', '--')}"


def _commit(name: str) -> str | None:
    """The pinned revision, or else the one first downloaded."""
    if name in PINS:
        return PINS[name].commit
    reference = _repository(name) / "refs" / "main"
    return reference.read_text().strip() if reference.is_file() else None


def cached_folder(name: str) -> Path | None:
    """Where the cache holds the model's files, or will."""
    return _repository(name) / "snapshots" / commit if (commit := _commit(name)) else None


def _endpoint() -> str:
    return os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")


def _open(address: str, start: int = 0) -> Any:
    import ssl
    from urllib.request import Request, urlopen

    import certifi

    if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        raise OSError("HF_HUB_OFFLINE is set")
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())  # some Pythons come with no certificates
    request = Request(address, headers={"User-Agent": "fastanno"} | ({"Range": f"bytes={start}-"} if start else {}))
    return urlopen(request, timeout=_TIMEOUT_SECONDS, context=context)


def _continue(address: str, partial: Path, downloading: Downloading) -> None:
    """Add to `partial` what it lacks of the file."""
    with partial.open("ab") as file:
        start = max(file.tell() - 1, 0)  # one byte back: a range that starts at the file's end is refused
        with _open(address, start) as response:
            done = file.truncate(start if response.status == 206 else 0)
            total = done + int(response.headers.get("Content-Length", 0))
            downloading(done, total)
            while block := response.read1(1 << 20):
                done += file.write(block)
                downloading(done, total)
    if done < total:
        raise ConnectionError("the connection broke off")


def _fetch(address: str, path: Path, downloading: Downloading, sha256: str | None) -> None:
    from http.client import HTTPException

    partial = path.with_name(f"{path.name}.partial")
    most = fruitless = 0
    while True:
        try:
            _continue(address, partial, downloading)
            break
        except (ConnectionError, TimeoutError, HTTPException):
            size = partial.stat().st_size
            most, fruitless = max(most, size), 0 if size > most else fruitless + 1
            if fruitless >= _FRUITLESS_TRIES:
                raise
    with partial.open("r+b") as file:
        whole = not sha256 or hashlib.file_digest(file, "sha256").hexdigest() == sha256
        os.fsync(file.fileno())
    if not whole:
        partial.unlink()
        raise OSError(f"{path.name} arrived damaged")
    partial.replace(path)


def _download(name: str, text: bool, downloading: Downloading) -> Path:
    from filelock import FileLock

    with _open(f"{_endpoint()}/api/models/{name}/revision/{_commit(name) or 'main'}") as response:
        listing = json.load(response)
    commit, offered = _commit(name) or listing["sha"], {file["rfilename"] for file in listing["siblings"]}
    if not _COMMIT.fullmatch(commit):
        raise ValueError("the server names no revision")
    folder = _repository(name) / "snapshots" / commit
    folder.mkdir(parents=True, exist_ok=True)
    announced = False

    def tell(done: int, total: int) -> None:
        nonlocal announced
        if not announced:
            resumed = f", of which {done / 1e6:,.0f} MB are here already" if done else ""
            _log.info('Downloading "%s" once: %s MB%s, to %s', name, f"{total / 1e6:,.0f}", resumed, _repository(name))
            announced = True
        downloading(done, total)

    with FileLock(_repository(name) / "download.lock"):  # a second process waits, and then finds the files
        usable = not text or offered.intersection(TOKENIZERS)
        for file in (CONFIG, PREPROCESSING, *TOKENIZERS, WEIGHTS) if usable else ():
            if file in offered and not (folder / file).is_file():
                large, pin = file == WEIGHTS, PINS.get(name)
                address = f"{_endpoint()}/{name}/resolve/{commit}/{file}"
                _fetch(
                    address, folder / file, tell if large else lambda *_: None, pin.sha256 if pin and large else None
                )
        if not _commit(name):
            (_repository(name) / "refs").mkdir(exist_ok=True)
            with replacing(_repository(name) / "refs" / "main") as reference:
                reference.write(commit.encode())
    return folder


def download(name: str, text: bool, downloading: Downloading) -> Path:
    """Fetch those of the model's files that the cache lacks. Data only: neither code nor pickles.

    If `text` is wanted and the model has no tokenizer, nothing is fetched.
    """
    from http.client import HTTPException

    try:
        return _download(name, text, downloading)
    except (OSError, HTTPException, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "reason", None) or getattr(error, "strerror", None) or error
        tokenizer = f", {TOKENIZERS['siglip2' not in name]}" if "siglip" in name else ""
        raise FastannoError(
            f'the model "{name}" is not on this machine, and could not be downloaded ({cause}). Run the command again '
            f"to resume, or put {CONFIG}, {PREPROCESSING}{tokenizer} and {WEIGHTS} from "
            f"{_endpoint()}/{name}/tree/{_commit(name) or 'main'} in a folder, and give that to --embedding"
        ) from error
