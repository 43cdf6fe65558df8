"""What one place in a photo's files says: the photo itself, a sidecar, a caption, or its folders."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

Kind = Literal["embedded", "sidecar", "caption", "folder"]
#: For each field, the keys (`word_key`) of its entries, without fastanno's suggestions.
Fields = Mapping[str, frozenset[str]]

#: The fields that spell a hierarchy with "|" and with "/". Any other holds it whole, or just its last level.
HIERARCHY_FIELD, TAGS_LIST_FIELD = "hierarchy", "tagslist"


class Place(NamedTuple):
    """A person's keywords in one file. Programs edit its fields one by one, so each is kept apart."""

    kind: Kind
    path: str  # of the file
    keywords: tuple[str, ...]  # what all its fields say together
    fields: Fields  # only those that are in the file, also if they hold nothing of a person's
    replaces: bool = False  # a sidecar with a person's own keywords, which replace those in the photo
    copied: frozenset[str] = frozenset()  # keys of the keywords that fastanno noted as copied from another place
    marked: bool = False  # whether it holds any of fastanno's own properties
    added: Fields = MappingProxyType({})  # the entries of `fields` that `untag` would take out again
    accepted: frozenset[str] = frozenset()  # keys of the keywords that fastanno noted as a decision on this photo
    applied: frozenset[str] = frozenset()  # and as one that was made in bulk
