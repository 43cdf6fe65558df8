"""The app's audit. It scores every tagged photo, so it is made once for each model, whichever tabs ask."""

import threading
from typing import Any

from fastanno.errors import InputError
from fastanno.library.api import Library
from fastanno.library.commands.review import review_findings
from fastanno.library.results import Finding
from fastanno.library.session.journal import confirmed
from fastanno.store.snapshot import Snapshot

_AUDITED = 200  # findings of each kind


class Auditor:
    def __init__(self, library: Library) -> None:
        self._library, self._lock = library, threading.Lock()
        self._kept: tuple[object, list[Finding]] = None, []

    def cards(self, store: Snapshot, method: str | None) -> dict[str, list[dict[str, Any]]]:
        """By the kind of finding; without the keywords that a person has confirmed."""
        if not store.catalogue.tagged.any():
            raise InputError("No photo has a keyword yet, so there is nothing to audit.")
        with self._lock:
            if self._kept[0] != store.state:
                self._kept = store.state, list(self._library.audit(method=method, top=_AUDITED))
            findings, kinds = self._kept[1], {}
        for kind in dict.fromkeys(one.kind for one in findings):
            review = review_findings(store, (one for one in findings if one.kind == kind))
            cards = {card.picture: card.suggestions for card in review.cards if card.picture}
            kept = confirmed(store, ((digest, one.word) for digest, some in cards.items() for one in some))
            doubts = {d: [one._asdict() for one in some if (d, one.word) not in kept] for d, some in cards.items()}
            kinds[kind] = [{"id": str(digest), "suggestions": some} for digest, some in doubts.items() if some]
        return kinds
