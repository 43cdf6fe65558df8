"""The SQLite file of a store's statements, and its spare. Any process may add to it at any time.

Each picture has one row: its history, the verdict that follows from it, and the revision that last changed it.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from itertools import chain
from pathlib import Path

from xxhash import xxh32_intdigest

from fastanno.errors import StoreError
from fastanno.keywords.renames import Rename, is_under
from fastanno.keywords.resolve import Verdict, resolve
from fastanno.keywords.statements import History
from fastanno.store.locks import file_lock, has_locks
from fastanno.store.statements.encoding import decode_history, decode_latest, decode_verdict, encode, encode_history

NAME, SPARE = "statements.sqlite", "statements.spare.sqlite"
PICTURES_AT_ONCE = 20_000  # whose histories are held in memory, and saved in one transaction
_WAIT_SECONDS = 120  # for another process's transaction; the longest is the migration of a full store
_BATCH = 900  # values in one query: old builds of SQLite take no more than 999
_SCHEMA = """
BEGIN;
CREATE TABLE IF NOT EXISTS pictures (
    digest INTEGER PRIMARY KEY, revision INTEGER NOT NULL, checksum INTEGER NOT NULL, verdict TEXT, history TEXT);
CREATE INDEX IF NOT EXISTS by_revision ON pictures (revision);
CREATE TABLE IF NOT EXISTS state (one INTEGER PRIMARY KEY CHECK (one = 1), revision INTEGER NOT NULL, renames TEXT);
CREATE TABLE IF NOT EXISTS label_files (path TEXT PRIMARY KEY, rows BLOB);
INSERT OR IGNORE INTO state VALUES (1, 0, '[]');
COMMIT;
"""
_PUT = "INSERT OR REPLACE INTO pictures VALUES (?, ?, ?, ?, ?)"
_FIRST_MISMATCH = """
SELECT 1 FROM pictures WHERE checksum IS NOT xxh32(CAST(ifnull(digest || verdict || history, '') AS BLOB)) LIMIT 1
"""
_SIGN = 1 << 63


class Damaged(StoreError):
    """A file of statements is missing, or is not as it was written."""

    def __init__(self, path: Path, cause: object) -> None:
        remedy = f"fastanno index --store {path.parent} --verify"  # in a large store, only that reads every statement
        super().__init__(f"{path} is missing or damaged ({cause}). Mend it with: {remedy}")


def _signed(digest: int) -> int:
    return (digest ^ _SIGN) - _SIGN


def _checksum(digest: int, verdict: object, history: object) -> int:
    return xxh32_intdigest(f"{digest}{verdict}{history}".encode())


class Database:
    """One file of statements. Each call opens it anew, so any thread may call."""

    def __init__(self, folder: Path, name: str = NAME) -> None:
        self.path, self._has_locks = folder / name, has_locks(folder)

    @contextmanager
    def _connected(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        """SQLite opens a protected file for reading only. A writable one may need a killed write rolled back."""
        address = f"{self.path.absolute().as_uri()}?mode={mode}&nolock={int(not self._has_locks)}"
        try:
            with ExitStack() as stack:
                if not self._has_locks:
                    with suppress(PermissionError):  # nobody can write there either
                        stack.enter_context(file_lock(self.path, _WAIT_SECONDS, native=False))
                connection = sqlite3.connect(address, timeout=_WAIT_SECONDS, isolation_level=None, uri=True)
                yield stack.enter_context(closing(connection))
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            broken = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
            if broken or (mode == "rw" and not self.path.exists()):
                raise Damaged(self.path, error) from None
            verb = "read" if code == sqlite3.SQLITE_CANTOPEN and mode == "rw" else "write to"
            raise StoreError(f"cannot {verb} {self.path.parent}: {error}. What was saved before is intact.") from None

    def create(self) -> None:
        with self._connected("rwc") as connection:
            connection.executescript(_SCHEMA)

    def _state(self, connection: sqlite3.Connection, reached: int = 0) -> tuple[int, list[Rename]]:
        try:
            revision, renames = connection.execute("SELECT revision, renames FROM state").fetchone()
            if revision < reached:
                raise ValueError("it is older than the rest of the store")
            return revision, [Rename(*rename) for rename in json.loads(renames)]
        except (TypeError, ValueError) as error:
            raise Damaged(self.path, error) from None

    def state(self, reached: int = 0) -> tuple[int, list[Rename]]:
        """The revision, which each change raises and which must have `reached` this; and the renames, in order."""
        with self._connected() as connection:
            return self._state(connection, reached)

    def _select(
        self, connection: sqlite3.Connection, where: str, values: Collection[int] = ()
    ) -> Iterator[tuple[int, str, str]]:
        """Digest, verdict and history."""
        query = f"SELECT digest, checksum, verdict, history FROM pictures WHERE {where}"
        for digest, checksum, verdict, history in connection.execute(query, tuple(values)):
            if checksum != _checksum(digest, verdict, history):
                raise Damaged(self.path, "a checksum does not match")
            yield digest % (2 * _SIGN), verdict, history

    def _among(self, connection: sqlite3.Connection, digests: Iterable[int]) -> Iterator[tuple[int, str, str]]:
        wanted = sorted(map(_signed, digests))
        for start in range(0, len(wanted), _BATCH):
            batch = wanted[start : start + _BATCH]
            yield from self._select(connection, f"digest IN ({','.join('?' * len(batch))})", batch)

    def histories(self, digests: Iterable[int]) -> dict[int, History]:
        """Of those pictures that have one."""
        with self._connected() as connection:
            return {digest: decode_history(history) for digest, _, history in self._among(connection, digests)}

    def outcomes(self, digests: Iterable[int]) -> dict[int, tuple[Verdict, int]]:
        """Each picture's verdict, and the time of its latest statement: several times quicker than its history."""
        with self._connected() as connection:
            rows = self._among(connection, digests)
            return {digest: (decode_verdict(verdict), decode_latest(history)) for digest, verdict, history in rows}

    def digests(self, containing: str = "") -> list[int]:
        """Of all pictures, or of those whose encoded history has some text."""
        with self._connected() as connection:
            where = " WHERE instr(history, ?)" if containing else ""  # without it, an index alone is read
            rows = connection.execute("SELECT digest FROM pictures" + where, [containing] if containing else [])
            return [digest % (2 * _SIGN) for (digest,) in rows]

    def verdicts(self, since: int | None, also: Iterable[int] = ()) -> tuple[int, dict[int, Verdict]]:
        """The revision, and the verdicts that have changed `since` another, with those of the digests `also`."""
        with self._connected() as connection:
            connection.execute("BEGIN")
            revision = self._state(connection, since or 0)[0]
            changed = self._select(connection, "revision > ?", [revision if since is None else since])
            texts = {digest: verdict for digest, verdict, _ in changed}
            texts |= {digest: verdict for digest, verdict, _ in self._among(connection, set(also) - texts.keys())}
        decoded = {text: decode_verdict(text) for text in set(texts.values())}
        return revision, {digest: decoded[text] for digest, text in texts.items()}

    def check(self, *, thorough: bool) -> int:
        """The revision. Raises `Damaged`."""
        with self._connected() as connection:
            if thorough:
                if (complaint := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                    raise Damaged(self.path, " ".join(complaint.split()))
                connection.create_function("xxh32", 1, xxh32_intdigest)  # twice as quick as fetching each row
                if connection.execute(_FIRST_MISMATCH).fetchone():
                    raise Damaged(self.path, "a checksum does not match")
            return self._state(connection)[0]

    def label_rows(self, file: str | None = None) -> dict[str, bytes]:
        """What `save` was last given for a label file, or for all."""
        with self._connected() as connection:
            query = "SELECT path, rows FROM label_files WHERE ?1 IS NULL OR path = ?1"
            return {json.loads(path): rows for path, rows in connection.execute(query, [file and encode(file)])}

    def save(
        self,
        histories: Mapping[int, History],
        *,
        renames: Iterable[Rename] = (),
        label_rows: Mapping[str, bytes] | None = None,
        after: int = 0,
    ) -> None:
        """Merge histories and renames into those saved, in one durable transaction, and then into the spare.

        Since it is a merge, nothing is lost that another process has saved meanwhile. The new revision is
        greater than `after`.
        """
        spare, reached = Database(self.path.parent, SPARE), 0
        with suppress(StoreError):  # the next `index` mends the spare
            reached = spare.state()[0]
        with self._connected() as connection:
            connection.execute("BEGIN IMMEDIATE")
            revision, known = self._state(connection, reached)
            merged, revision = sorted({*known, *renames}), max(revision, after) + 1
            saved = {digest: text for digest, _, text in self._among(connection, histories)}
            rows = []
            for digest, history in histories.items():
                text = encode_history(history)
                if saved.get(digest, text) != text:
                    history, ours = decode_history(saved[digest]), history
                    history.merge(ours)
                    text = encode_history(history)
                if history and text != saved.get(digest):
                    rows.append(_row(digest, revision, resolve(history, merged), text))
            connection.executemany(_PUT, sorted(rows))
            if merged != known:
                self._resolve_again(connection, revision, merged, set(merged) - set(known))
            _put_label_rows(connection, label_rows or {})
            if rows or merged != known or after:
                connection.execute("UPDATE state SET revision = ?, renames = ?", [revision, encode(merged)])
            connection.execute("COMMIT")
        with suppress(StoreError):
            spare.follow(self, label_rows or {})

    def _resolve_again(
        self, connection: sqlite3.Connection, revision: int, renames: list[Rename], new: set[Rename]
    ) -> None:
        """One rename after all the others can change only the verdicts that name its old word."""

        @cache
        def affected(verdict: str) -> bool:
            words = chain(*json.loads(verdict))
            return new != {renames[-1]} or any(is_under(word, renames[-1].old) for word in words)

        rows = [
            _row(digest, revision, resolve(decode_history(history), renames), history)
            for digest, verdict, history in self._select(connection, "1")
            if affected(verdict)
        ]
        connection.executemany(_PUT, rows)

    def follow(self, other: "Database", label_rows: Mapping[str, bytes], *, durably: bool = False) -> None:
        """Copy what `other` has that is newer. A spare need not wait for the disk, as the other file has."""
        with self._connected() as connection, other._connected() as source:
            connection.execute(f"PRAGMA synchronous = {'FULL' if durably else 'OFF'}")
            connection.execute("BEGIN IMMEDIATE")
            source.execute("BEGIN")
            (since, _), (revision, renames) = self._state(connection), other._state(source)
            if revision > since:
                rows = source.execute("SELECT * FROM pictures WHERE revision > ?", [since])
                connection.executemany(_PUT, rows)
                connection.execute("UPDATE state SET revision = ?, renames = ?", [revision, encode(renames)])
            _put_label_rows(connection, label_rows)
            connection.execute("COMMIT")


def _put_label_rows(connection: sqlite3.Connection, label_rows: Mapping[str, bytes]) -> None:
    rows = [(encode(file), blob) for file, blob in label_rows.items()]
    connection.executemany("INSERT OR REPLACE INTO label_files VALUES (?, ?)", rows)


def _row(digest: int, revision: int, verdict: Verdict, history: str) -> tuple[int, int, int, str, str]:
    key, text = _signed(digest), encode(verdict)
    return key, revision, _checksum(key, text, history), text, history
