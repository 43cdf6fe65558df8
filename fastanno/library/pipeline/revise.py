"""Which keywords a photo has after a label file speaks of it, or its own files change."""

import os
from collections.abc import Iterable

from fastanno.keywords.words import word_key
from fastanno.photos.disk import legacy_text
from fastanno.store.catalogue import Record


def _without(keywords: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    keys = set(map(word_key, others))
    return tuple(keyword for keyword in keywords if word_key(keyword) not in keys) if keys else tuple(keywords)


def union(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return first + _without(second, first) if first and second else first or second


def with_own(record: Record, own: tuple[str, ...]) -> Record:
    """What a person has since added to or removed from the photo's files is added or removed here too."""
    if own == record.own:
        return record
    keywords = union(_without(own, record.own), _without(record.keywords, _without(record.own, own)))
    spelled = {word_key(keyword): keyword for keyword in own}
    keywords = tuple(spelled.get(word_key(keyword), keyword) for keyword in keywords)
    return record._replace(keywords=keywords, own=own, rejected=_without(record.rejected, keywords))


def folder_keywords_of(record: Record) -> tuple[str, ...]:
    """Those of its own keywords that name a folder on its path."""
    folders = legacy_text(os.fsencode(os.path.dirname(record.path))).split(os.sep)
    return _without(record.own, _without(record.own, folders))


def has_labels(record: Record) -> bool:
    """Whether the store knows more of a photo's keywords than its own files say."""
    return bool(record.rejected) or {*record.keywords} != {*record.own}


def with_label(record: Record, keywords: tuple[str, ...], rejected: tuple[str, ...]) -> Record:
    """A label's keywords replace the photo's. With none, it only rejects, or else restores its own."""
    keywords = _without(keywords or (record.keywords if rejected else record.own), rejected)
    return record._replace(keywords=keywords, rejected=_without(union(record.rejected, rejected), keywords))
