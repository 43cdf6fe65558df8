"""How every kernel is compiled: without the GIL, with named fast-math flags, and cached safely."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Not `fastmath=True`: that also assumes that there are no infinities, and log-sum-exp needs them.
FAST_MATH = {"afn", "arcp", "contract", "nsz", "reassoc"}
_KERNELS = Path(__file__).parents[1]
#: What `_cache_class` uses of Numba's cache, beyond its documented interface.
_INTERNALS = "_index_key", "_load_overload", "load_overload", "save_overload", "flush"


def bounds_checked() -> bool:
    import numba  # here, as `frozen` must not load it

    return bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]


@cache
def _source_digest() -> str:
    """A digest of every kernel module, since any of them may be inlined into another."""
    return hashlib.sha256(b"\0".join(module.read_bytes() for module in sorted(_KERNELS.rglob("*.py")))).hexdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger(__name__).info("Compiling kernels for this CPU. They are kept, so later runs start at once.")


@cache
def _cache_class() -> type | None:
    """Numba's cache, mended; None if this Numba lacks an internal that the mending needs."""
    try:
        from numba.core.caching import FunctionCache
        from numba.core.runtime import rtsys
    except ImportError:
        return None
    if not all(hasattr(FunctionCache, name) for name in _INTERNALS) or not hasattr(rtsys, "initialize"):
        return None

    class Cache(FunctionCache):
        """By itself, it misses a change of bounds checking or to a callee in another file."""

        def _index_key(self, signature: Any, codegen: Any) -> Any:
            return (*super()._index_key(signature, codegen), _source_digest(), bounds_checked())

        def load_overload(self, signature: Any, target_context: Any) -> Any:
            # Numba would first import its whole compiler, which loading machine code does not need.
            rtsys.initialize(target_context)
            try:
                if compiled := self._load_overload(signature, target_context):
                    return compiled
            except Exception:  # unpickling a damaged file raises errors of almost any class
                with suppress(OSError):
                    self.flush()  # or saving would stumble over the same index
            return _announce_compiling()

        def save_overload(self, signature: Any, compiled: Any) -> None:
            with suppress(Exception):  # a full disk or a damaged index costs only the next compilation
                super().save_overload(signature, compiled)

    return Cache


def _compile(function: Any, **options: Any) -> Any:
    import numba

    return numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)  # type: ignore[call-overload]


def _cached(dispatcher: Any) -> Any:
    with suppress(RuntimeError):  # no folder is writable: compile in every run
        if (mended := _cache_class()) and hasattr(dispatcher, "_cache"):
            dispatcher._cache = mended(dispatcher.py_func)
        elif not bounds_checked():  # the public cache would mix checked and unchecked code
            dispatcher.enable_caching()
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
