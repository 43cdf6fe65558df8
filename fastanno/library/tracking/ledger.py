"""The histories that a command is working on, until it saves them."""

from collections.abc import Iterable, Mapping

from fastanno.keywords.statements import History
from fastanno.store.snapshot import Snapshot


class Ledger:
    """`ledger[digest]` is a picture's history, to be changed in place."""

    #: If set, saving does nothing, and the histories stay in memory.
    is_read_only = False

    def __init__(self, store: Snapshot) -> None:
        self._store, self._histories = store, dict[int, History | None]()  # None: there is none yet
        self.renames = store.renames()
        #: The pictures whose histories have been saved.
        self.touched: set[int] = set()

    def load(self, digests: Iterable[int]) -> None:
        """Read many with one query, ahead of their use."""
        if wanted := {digest for digest in digests if digest not in self._histories}:
            self._histories |= dict.fromkeys(wanted) | self._store.histories(wanted)

    def __getitem__(self, digest: int) -> History:
        if digest not in self._histories:
            self.load([digest])
        if (history := self._histories[digest]) is None:
            history = self._histories[digest] = History()
        return history

    def has_history(self, digest: int) -> bool:
        """Unlike `bool(ledger[digest])`, this makes no empty history for a picture that is known to have none."""
        return bool(self._histories.get(digest, True) and self[digest])

    def save(self, label_rows: Mapping[str, bytes] | None = None) -> None:
        """All in one transaction. They are then forgotten, and read again if need be."""
        if self.is_read_only:
            return
        histories = {digest: history for digest, history in self._histories.items() if history}
        if histories or label_rows:
            self._store.statements.save(histories, label_rows=label_rows)
        self.touched.update(histories)
        self._histories = {}
