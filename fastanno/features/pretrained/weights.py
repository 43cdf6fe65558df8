"""Finding a pretrained model's files, by its name or in a folder, and telling which weights they are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from fastanno.errors import FastannoError, InputError
from fastanno.features.pretrained import hub
from fastanno.features.pretrained.cache import digest_file
from fastanno.features.pretrained.hub import CONFIG, PREPROCESSING, TOKENIZERS, WEIGHTS, Downloading

FILES = CONFIG, PREPROCESSING, WEIGHTS


def tokenizer_in(folder: Path) -> Path | None:
    return next((folder / name for name in TOKENIZERS if (folder / name).is_file()), None)


def _lacking(folder: Path, text: bool) -> list[str]:
    if text and not tokenizer_in(folder):
        return [" or ".join(TOKENIZERS)]
    return [name for name in FILES if not (folder / name).is_file()]


def download_size(variant: str) -> int | None:
    """How many bytes `find_model` would fetch: 0 if the model is here, and None if only the hub knows."""
    if os.path.isdir(variant) or ((folder := hub.cached_folder(variant)) and not _lacking(folder, text=False)):
        return 0
    return hub.PINS[variant].size if variant in hub.PINS else None


def find_model(variant: str, *, text: bool = False, downloading: Downloading = lambda done, total: None) -> Path:
    """The folder with the model's `FILES`, and its tokenizer if `text`. Only a name not yet cached uses the network."""
    folder: Path | None = Path(variant)
    if not os.path.isdir(variant):
        if not hub.NAME.fullmatch(variant):
            raise FastannoError(
                f"there is no folder {variant}. Give --embedding a model's folder, or its name on the hub"
            )
        folder = hub.cached_folder(variant)
        if not folder or _lacking(folder, text):
            folder = hub.download(variant, text, downloading)
    assert folder
    if missing := _lacking(folder, text):
        kind = "a SigLIP model, with its tokenizer," if text else "an image model"
        raise InputError(
            f'the model "{variant}" has no {" and no ".join(missing)}. Choose {kind} '
            "that save_pretrained wrote, with its image processor and with safetensors weights in one file"
        )
    return folder


def digest_model(folder: Path) -> str:
    """A digest of the model's files, wherever they lie."""
    digest = xxhash.xxh3_64()
    for path in (folder / name for name in FILES):
        try:
            digest.update(digest_file(path))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from error
    return digest.hexdigest()


@contextmanager
def loading(folder: Path) -> Iterator[None]:
    """Turn a failure to load a model into one line."""
    try:
        yield
    except FastannoError:
        raise
    except Exception as error:  # a damaged or foreign model fails in any of several libraries
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise InputError(
            f"the model in {folder} cannot be used ({cause}). Fetch it again, or choose another with --embedding"
        ) from error
