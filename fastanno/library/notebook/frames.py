"""Data frames. pandas is imported only when one is asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

from fastanno.errors import FastannoError

if TYPE_CHECKING:
    from pandas import DataFrame


def frame(data: Any, columns: Sequence[str] | None = None, index: Sequence[str] | None = None) -> "DataFrame":
    try:
        import pandas
    except ImportError:
        raise FastannoError("to_frame needs pandas. Install it with: pip install pandas") from None
    return pandas.DataFrame(data, columns=columns, index=None if index is None else pandas.Index(index, name="path"))


def frame_of(records: Iterable[Any], kind: Any) -> "DataFrame":
    """A row for each named tuple or dataclass. `kind` gives the columns, also when there is no row."""
    columns = [field.name for field in fields(kind)] if is_dataclass(kind) else kind._fields
    return frame([[getattr(record, name) for name in columns] for record in records], columns)


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """The single values in nested dataclasses and dictionaries, under names such as `chance_map_1`."""
    parts = vars(value) if is_dataclass(value) else value
    if isinstance(parts, dict):
        for key, part in parts.items():
            yield from flattened(part, f"{name}_{key}".lstrip("_"))
    elif value is not None and not isinstance(value, list):
        yield name, value
