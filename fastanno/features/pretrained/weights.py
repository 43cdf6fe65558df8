"""Finding a pretrained model's files, in a folder or through the Hugging Face hub. Imports no torch."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import xxhash

from fastanno.errors import FastannoError, InputError

#: Data only: neither code nor pickles are ever fetched or read.
FILES = CONFIG, PREPROCESSING, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"


def find_model(variant: str) -> Path:
    """The folder that holds `FILES` for `variant`. Only a name that is not cached yet uses the network."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise FastannoError(
            'the method "deep" needs torch and transformers. '
            "Add them with: pip install '.[deep]' (in fastanno's source folder)"
        )
    folder = Path(variant) if os.path.isdir(variant) else _from_hub(variant)
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise InputError(
            f'the model "{variant}" has no {" and no ".join(missing)}. Choose an image model '
            "that save_pretrained wrote, with its image processor and with safetensors weights in one file"
        )
    return folder


def digest_model(folder: Path) -> str:
    """A digest of the model's files, wherever they lie. A process reads each unchanged file once."""
    digest = xxhash.xxh3_64()
    for path in (folder / name for name in FILES):
        try:
            status = path.stat()
            digest.update(_digest_file(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
    return digest.hexdigest()


@lru_cache(maxsize=64)
def _digest_file(path: Path, *_stamp: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).digest()  # type: ignore[arg-type]


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if name.startswith(".") or Path(name).is_absolute():
        raise FastannoError(f"there is no folder {name}. Give --embedding a model's folder, or its name on the hub")
    try:
        cached = [try_to_load_from_cache(name, file) for file in FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        with quiet():
            return Path(snapshot_download(name, allow_patterns=list(FILES)))
    except Exception as error:  # the hub's HTTP client, and so its errors, differ between releases
        raise FastannoError(
            f'the model "{name}" is not a folder, is not cached, and could not be downloaded '
            f"({type(error).__name__}). Check the name and the connection, or give --embedding a folder with "
            f"its {', '.join(FILES)}"
        ) from error


@contextmanager
def quiet() -> Iterator[None]:
    """Keep the hub's and transformers' progress bars and warnings off stderr for a while."""
    from transformers.utils import logging as chatter

    loggers = [logging.getLogger(name) for name in ("transformers", "huggingface_hub")]
    levels, bars = [logger.level for logger in loggers], chatter.is_progress_bar_enabled()
    chatter.disable_progress_bar()
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)
        if bars:
            chatter.enable_progress_bar()
