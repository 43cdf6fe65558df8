"""The networks that are in memory, at some hundred megabytes each. Importing this loads no runtime."""

import ctypes
import sys
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

Loaded = TypeVar("Loaded")


@lru_cache(maxsize=3)  # both halves of a text-image model, and another image model
def _loaded(load: Callable[[Path], Any], folder: Path, _digest: str) -> Any:
    return load(folder)


def load_once(load: Callable[[Path], Loaded], folder: Path, digest: str) -> Loaded:
    """`load(folder)`, unless the weights of this `digest` are still loaded."""
    return _loaded(load, folder, digest)


def unload_networks() -> None:
    """Make room, as for a large fit. They are loaded again when they are next used."""
    _loaded.cache_clear()
    if sys.platform == "linux" and hasattr(c_library := ctypes.CDLL(None), "malloc_trim"):
        c_library.malloc_trim(0)  # or glibc keeps what they took
