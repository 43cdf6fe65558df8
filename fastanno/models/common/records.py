"""Nested named tuples of arrays and numbers, to the flat state that a store saves and back."""

from types import UnionType
from typing import Any, get_args, get_origin

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.models.common.base import State


def to_state(value: Any, name: str = "") -> State:
    """Keys are dotted paths, such as `tags.ridge.intercepts`. A part that is None has none."""
    if not isinstance(value, tuple):
        return {} if value is None else {name: value}
    parts = zip(getattr(value, "_fields", map(str, range(len(value)))), value, strict=True)
    return {key: leaf for field, part in parts for key, leaf in to_state(part, f"{name}.{field}".lstrip(".")).items()}


def from_state(kind: Any, state: State, name: str = "") -> Any:
    """The value of type `kind` again: a named tuple, such a tuple or None, a tuple of them, an array or a number."""

    def has(part: str) -> bool:
        return any(key.startswith(f"{part}.") for key in state)

    if isinstance(kind, UnionType):
        return from_state(get_args(kind)[0], state, name) if has(name) else None
    if get_origin(kind) is tuple:
        count = len({key.removeprefix(f"{name}.").split(".")[0] for key in state if key.startswith(f"{name}.")})
        return tuple(from_state(get_args(kind)[0], state, f"{name}.{at}") for at in range(count))
    if hasattr(kind, "_fields"):
        fields = kind.__annotations__.items()
        return kind(*(from_state(part, state, f"{name}.{field}".lstrip(".")) for field, part in fields))
    return frozen(state[name]) if kind is np.ndarray else kind(state[name])
