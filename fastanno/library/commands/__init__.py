"""One module for each command, named as it."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastanno.library.commands import annotate as annotate
    from fastanno.library.commands import audit as audit
    from fastanno.library.commands import decide as decide
    from fastanno.library.commands import evaluate as evaluate
    from fastanno.library.commands import export as export
    from fastanno.library.commands import index as index
    from fastanno.library.commands import info as info
    from fastanno.library.commands import keywords as keywords
    from fastanno.library.commands import rename as rename
    from fastanno.library.commands import review as review
    from fastanno.library.commands import search as search
    from fastanno.library.commands import similar as similar
    from fastanno.library.commands import untag as untag
    from fastanno.library.commands import write_xmp as write_xmp


def __getattr__(name: str) -> Any:
    """A module is imported on first use, so that a command starts without the others' code."""
    if not find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
