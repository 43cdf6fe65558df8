"""How every kernel is compiled: without the GIL, with named fast-math flags, and cached safely."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `fastmath=True`: that also assumes that there are no infinities, and log-sum-exp needs them.
FAST_MATH = {"afn", "arcp", "contract", "nsz", "reassoc"}
BOUNDS_CHECKED = bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
_KERNEL_IMPORT = re.compile(r"^from fastanno\.kernels(?:\.(\w+) import| import ([\w, ]+))", re.MULTILINE)


@cache
def _source_digest(module: Path) -> str:
    """A digest of a module and of all the kernel modules that it imports."""
    source = module.read_text(encoding="utf-8")
    names = [name.strip() for found in _KERNEL_IMPORT.findall(source) for name in "".join(found).split(",")]
    callees = [_source_digest(Path(__file__).with_name(f"{name}.py")) for name in names]
    return hashlib.sha256("".join([source, *callees]).encode()).hexdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("Compiling kernels for this CPU. They are kept, so later runs start at once.")


class _Cache(FunctionCache):
    """Numba's cache, which by itself misses a change of bounds checking or to a callee in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        module = Path(self._py_func.__code__.co_filename)
        return (*super()._index_key(signature, codegen), _source_digest(module), BOUNDS_CHECKED)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba would first import its whole compiler, which loading machine code does not need.
        rtsys.initialize(target_context)
        with suppress(OSError):
            if compiled := self._load_overload(signature, target_context):
                return compiled
        return _announce_compiling()

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next compilation
            super().save_overload(signature, compiled)


def _compile(function: Any, **options: Any) -> Any:
    return numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)  # type: ignore[call-overload]


def _cached(dispatcher: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable: compile in every run
        dispatcher._cache = _Cache(dispatcher.py_func)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The compiler may reorder its floating-point sums."""
    return _cached(_compile(function, fastmath=FAST_MATH))


def strict_kernel(function: Function) -> Function:
    """Compile a function that Python calls, with its floating-point operations exactly as written."""
    return _cached(_compile(function, fastmath=False))


def step(function: Function) -> Function:
    """Compile a named step that only kernels call. It is inlined, and may have its sums reordered."""
    return _compile(function, fastmath=FAST_MATH, forceinline=True, no_cpython_wrapper=True)


def strict_step(function: Function) -> Function:
    """Compile a named step that only kernels call, with its floating-point operations as written."""
    return _compile(function, fastmath=False, forceinline=True, no_cpython_wrapper=True)


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only, contiguous view. Mapped arrays are read-only, and Numba compiles once for each kind."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
