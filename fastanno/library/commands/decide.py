"""`Library.decide`: a person's yes or no, saved at once, even while another process indexes."""

import os
from collections.abc import Iterable
from typing import Any

from fastanno.errors import InputError
from fastanno.keywords.label_changes import decide
from fastanno.keywords.statements import BULK
from fastanno.keywords.words import checked_word, word_key
from fastanno.library.pipeline.objects import as_path
from fastanno.library.results import Decision
from fastanno.library.tracking.current import Current, migrated
from fastanno.photos.records import Failure
from fastanno.store.snapshot import Snapshot


def _checked(decision: Decision) -> Decision:
    path, *lists, picture = decision
    path = as_path(path, "the photo")
    words: list[Any] = [list(map(checked_word, [one] if isinstance(one, str) else one)) for one in lists]
    accept, reject, clear = (set(map(word_key, one)) for one in words)
    if both := (accept & reject) | (clear & (accept | reject)):
        raise InputError(f'{path}: "{min(both)}" can be only one of accepted, rejected and cleared')
    return Decision._make([os.path.abspath(os.path.expanduser(path)), *words, picture])


def decide_all(store: Snapshot, decisions: Iterable[Decision], bulk: bool) -> None:
    """Each photo's files are looked at first, so that the decision comes after every change made there."""
    decisions = list(map(_checked, decisions))
    current = Current.of_paths(migrated(store), [decision.path for decision in decisions], workers=1)
    current.ledger.load(filter(None, (current.picture(found.path) for found in current.photos)))
    for (path, accept, reject, clear, seen), found in zip(decisions, current.photos, strict=True):
        if (digest := current.picture(found.path) if seen is None else current.heir(seen)) is None:
            assert isinstance(found, Failure)
            raise InputError(f"{path}: {found.reason}, and {store.folder} has no photo of that name")
        history, origin = current.ledger[digest], BULK if bulk else ""
        renames = current.ledger.renames
        decide(history, history.next_time(), renames, accept=accept, reject=reject, clear=clear, origin=origin)
    current.save()
