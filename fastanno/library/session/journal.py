"""The app's decisions, each with a receipt by which it can be taken back."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple, TypedDict

from fastanno.errors import InputError
from fastanno.keywords.resolve import rulings
from fastanno.keywords.statements import BULK, DECISION
from fastanno.keywords.words import checked_word, word_key
from fastanno.library.api import Library
from fastanno.library.results import Decision
from fastanno.library.session.pictures import photos_of
from fastanno.store.snapshot import Snapshot

_FIELDS = {"accepted": "accept", "rejected": "reject", "cleared": "clear"}
_MOST_REMEMBERED = 1_000_000  # decisions, over all receipts


class Change(TypedDict):
    word: str
    verdict: str  # "accepted", "rejected" or "cleared"
    photos: list[str]


class _State(NamedTuple):
    """Of one word on one picture. A keyword that only a file gives is "cleared": no decision stands."""

    verdict: str
    bulk: bool = False


#: By picture and word.
_States = dict[tuple[int, str], _State]


def _states(store: Snapshot, cells: Iterable[tuple[int, str]]) -> tuple[_States, set[tuple[int, str]]]:
    """Their states now, and which of them have a yes or a no from any source."""
    cells, renames = list(cells), store.renames()
    ruled = {digest: rulings(history, renames) for digest, history in store.histories({d for d, _ in cells}).items()}
    states, known = dict.fromkeys(cells, _State("cleared")), set()
    for digest, word in cells:
        if ruling := ruled.get(digest, {}).get(word_key(word)):
            known.add((digest, word))
            if ruling.statement.value == "no":
                states[digest, word] = _State("rejected")
            elif ruling.source == DECISION:
                states[digest, word] = _State("accepted", ruling.statement.origin == BULK)
    return states, known


def confirmed(store: Snapshot, cells: Iterable[tuple[int, str]]) -> set[tuple[int, str]]:
    """Those `(picture, word)` that a decision accepts, whether or not a file has the word too."""
    return {cell for cell, state in _states(store, cells)[0].items() if state.verdict == "accepted"}


class Journal:
    def __init__(self, library: Library) -> None:
        self._library, self._lock, self._numbers = library, threading.Lock(), count(1)
        self._receipts: OrderedDict[int, tuple[_States, _States]] = OrderedDict()  # before and after

    def decide(self, changes: Sequence[Change], bulk: bool) -> int:
        """Accepting in `bulk` passes over the photos that have an answer: nobody is overruled unseen."""
        with self._lock:
            store, after = self._library._snapshot(decisions=False), _States()
            for change in changes:
                if (verdict := change["verdict"]) not in _FIELDS:
                    raise InputError(f"a verdict is one of {', '.join(_FIELDS)}")
                word, state = checked_word(change["word"]), _State(verdict, bulk and verdict == "accepted")
                digests = store.photos.digests[photos_of(store.photos, change["photos"])].tolist()
                after |= {(digest, word): state for digest in digests}
            before, known = _states(store, after)
            return self._save(
                store, before, {c: state for c, state in after.items() if not (state.bulk and c in known)}
            )

    def revert(self, receipt: int) -> int:
        """What has been decided otherwise since, as in another tab, stays."""
        with self._lock:
            if receipt not in self._receipts:
                raise InputError("that step is too old to be taken back")
            store, (before, after) = self._library._snapshot(decisions=False), self._receipts[receipt]
            now = _states(store, after)[0]
            undoing = self._save(store, now, {cell: before[cell] for cell in after if now[cell] == after[cell]})
            self._receipts.pop(receipt, None)
            return undoing

    def _save(self, store: Snapshot, before: _States, after: _States) -> int:
        photos = photos_of(store.photos, [str(digest) for digest, _ in after]).tolist()
        decisions: dict[bool, list[Decision]] = defaultdict(list)
        for ((digest, word), state), photo in zip(after.items(), photos, strict=True):
            said = {_FIELDS[state.verdict]: [word]}
            decisions[state.bulk].append(Decision(store.photos.paths[photo], picture=digest, **said))
        for bulk, some in decisions.items():
            self._library.decide_all(some, bulk=bulk)
        while sum(len(kept) for _, kept in self._receipts.values()) > _MOST_REMEMBERED:
            self._receipts.popitem(last=False)
        self._receipts[number := next(self._numbers)] = before, after
        return number
