"""What a store keeps of the arguments of `index`. None stands for "not given"."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from fastanno.errors import InputError

BUNDLED = "./pretrained"  # the `embedding` of an exported store that holds its pretrained model


def _plain(value: Any) -> Any:
    """As the manifest can hold it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.item() if hasattr(value, "item") else value  # NumPy's numbers


@dataclass(frozen=True)
class _Given:
    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From those of a call's arguments that are named as a field."""
        return cls(**{field.name: _plain(arguments.get(field.name)) for field in fields(cls)})

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __or__(self, later: Self) -> Self:
        return replace(self, **later.given())


@dataclass(frozen=True)
class Settings(_Given):
    """A method's settings. Each method takes some of them, and tunes those that are not given."""

    bandwidth: float | None = None
    retrieval_bandwidth: float | None = None
    neighbours: int | None = None
    bins: int | None = None
    rerank: bool | None = None
    embedding: str | None = None  # a pretrained model's name or folder
    revision: str | None = None  # a digest of its weights, which `index` records

    def inside(self, store: str) -> Self:
        """With the full path of a pretrained model that lies in this store."""
        return replace(self, embedding=os.path.join(store, BUNDLED)) if self.embedding == BUNDLED else self


@dataclass(frozen=True)
class Options(_Given):
    """Where a store's keywords come from, and which of them are learned."""

    min_count: int | None = None
    max_share: float | None = None
    leave_out: list[str] | None = None
    listed: list[list[Any]] | None = None  # words to learn by name: each with its description, and when it was listed
    starter_words: bool | None = None
    folder_keywords: bool | None = None
    captions: bool | None = None
    encoding: str | None = None  # of label files and captions that are not Unicode

    def __post_init__(self) -> None:
        if self.min_count is not None and self.min_count < 1:
            raise InputError(f"the least count of a word must be 1 or more, not {self.min_count}")
        if self.max_share is not None and not 0 < self.max_share <= 1:
            raise InputError(f"the greatest share must be above 0 and at most 1, not {self.max_share}")

    def without_limits(self) -> Self:
        return replace(self, min_count=None, max_share=None, leave_out=None)
