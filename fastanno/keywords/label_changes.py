"""Statements from decisions, and from the difference between a label file's row and its last reading."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import PurePath

from fastanno.keywords.renames import Rename, name_now
from fastanno.keywords.resolve import resolve, rulings
from fastanno.keywords.statements import BULK, DECISION, EARLIER, FIRST_SIGHT, LABEL, History, RowReading, Statement
from fastanno.keywords.words import implied, word_key


def _was_written_out(history: History, key: str) -> bool:
    """Whether a person's own keyword is gone from its sidecar only because fastanno took it out."""
    sidecars = [one for reading in history.files.values() for one in reading.places.values() if one.kind == "sidecar"]
    there = {word_key(word) for sidecar in sidecars for word in sidecar.keywords}
    return history.said("sidecar", key) == "yes" and bool(sidecars) and key not in there


def decide(
    history: History,
    time: int,
    renames: Sequence[Rename],
    *,
    accept: Iterable[str] = (),
    reject: Iterable[str] = (),
    clear: Collection[str] = (),
    origin: str = "",
) -> None:
    """Clearing takes back a decision, and also a no that came from deleting the word in a file."""
    for word in accept:
        history.state(DECISION, Statement(time, "yes", word, origin))
    for word in reject:
        history.state(DECISION, Statement(time, "no", word, origin))
    for word in clear:
        key = word_key(name_now(word, time, renames))
        was_rejected = history.said(DECISION, word_key(word)) == "no"
        history.state(DECISION, Statement(time, "withdrawn", word, origin))
        if (ruling := rulings(history, renames).get(key)) and ruling.source == EARLIER:
            history.state(EARLIER, Statement(time, "withdrawn", word))
            ruling = rulings(history, renames).get(key)
        if ruling and ruling.statement.value == "no":
            history.state(DECISION, Statement(time + 1, "omitted", word, origin))
        elif not ruling and was_rejected and _was_written_out(history, key):
            history.state(DECISION, Statement(time + 1, "yes", word, origin))


def _source(history: History, row: RowReading, exists: Callable[[str], bool]) -> str:
    """A label file keeps its first name as a source when it is moved, renamed, or copied with its library."""
    for source, last in history.rows.items():
        if last.file == row.file:
            return source
    for source, last in sorted(history.rows.items()):
        same_name = PurePath(last.file).name == PurePath(row.file).name
        same_words = (last.keywords, *last.decisions, last.decided) == (row.keywords, *row.decisions, row.decided)
        if (same_name and same_words) or ((same_name or same_words) and not exists(last.file)):
            return source
    return LABEL + row.file


def _new(words: Iterable[str], old: Iterable[str]) -> list[str]:
    keys = set(map(word_key, old))
    return [word for word in words if word_key(word) not in keys]


def _list_first(
    history: History, source: str, row: RowReading, time: int, spared: Collection[str], renames: Sequence[Rename]
) -> None:
    """A list that is new replaces the others, but for the words that `spared` lists in the same run."""
    earlier = history.statements.get(EARLIER, {})
    if earlier and not any(last.keywords for last in history.rows.values()):
        # A store of format 1 may have read this row before its owner's reviews. It adds, and overrules nothing.
        time = min(statement.time for statement in earlier.values()) - 1
    elif history:
        listed = {word_key(name_now(word, time, renames)) for word in (*row.keywords, *spared)}
        for word in resolve(history, renames).keywords:
            if word_key(word) not in listed:
                history.state(source, Statement(time, "omitted", word))
    for word in row.keywords:
        history.state(source, Statement(time, "yes", word))


def _list_changes(
    history: History, source: str, last: RowReading, row: RowReading, time: int, renames: Sequence[Rename]
) -> None:
    for word in row.keywords:
        if word_key(word) not in map(word_key, last.keywords):
            history.state(source, Statement(time, "yes", word))
        elif word not in last.keywords and (said := history.statements[source].get(word_key(word))):
            history.state(source, said._replace(time=said.time + 1, word=word))  # only its spelling is new
    listed = {word_key(name_now(word, time, renames)) for word in row.keywords}
    for word in _new(last.keywords, row.keywords):
        name = name_now(word, last.time, renames)
        if (key := word_key(name)) not in listed:
            decided = key in map(
                word_key, resolve(History({DECISION: history.statements.get(DECISION, {})}), renames)[0]
            )
            history.state(source, Statement(time, "withdrawn" if decided or key in implied(listed) else "no", name))


def _return_to_own(history: History, source: str, time: int) -> None:
    """An empty row takes back its own file's list, and all lists if the photo has keywords of its own."""
    has_own = any(p.present and p.keywords for reading in history.files.values() for p in reading.places.values())
    for lister, _, statement in list(history):
        if lister == source or (has_own and lister.startswith(LABEL)):
            history.state(lister, Statement(time, "withdrawn", statement.word))


def _row_decisions(
    history: History,
    last: RowReading | None,
    row: RowReading,
    now: int,
    renames: Sequence[Rename],
    bulk: Collection[str],
) -> None:
    """A row that was edited by hand, and so has its old time, decides only its new words, and does so now."""
    is_edited = last is not None and row.decided in (0, last.decided)
    accept, reject, clear = map(_new, row.decisions, last.decisions if last and is_edited else ((), (), ()))
    time = now if is_edited or not row.decided else min(row.decided, now)
    decide(history, time, renames, accept=[word for word in accept if word in bulk], origin=BULK)
    decide(history, time, renames, accept=_new(accept, bulk), reject=reject, clear=clear, origin=row.file)


def read_row(
    history: History,
    row: RowReading,
    renames: Sequence[Rename],
    *,
    known: bool,
    lists: bool,
    bulk: Collection[str] = (),
    spared: Collection[str] = (),
    exists: Callable[[str], bool] = bool,
) -> None:
    """Add what has changed in a label file's row. `lists` says whether it has a column of keywords,
    and `bulk` which of its accepted words nobody has looked at.

    Unless the picture was `known`, its list has no time. If the row says when it was `decided`, as a download or a
    backup does, it overrules nothing that came later.
    """
    if row.accepted:
        row = row._replace(keywords=tuple(_new(row.keywords, row.accepted)))
    source, decides = _source(history, row, exists), any(row.decisions)
    decided = row.decided or None
    last, now = history.rows.get(source), history.next_time(row.time)
    if not row.keywords and (decides or not lists):
        row = row._replace(keywords=last.keywords if last else ())  # it says nothing of the other words
    elif not row.keywords:
        if last is None or last.keywords:
            _return_to_own(history, source, now)
    elif last and last.keywords:
        _list_changes(history, source, last, row, now, renames)
    else:
        _list_first(
            history,
            source,
            row,
            min(decided, now) if decided else now if known else FIRST_SIGHT[LABEL],
            spared,
            renames,
        )

    for word in row.keywords if EARLIER in history.statements else ():
        if history.said(EARLIER, word_key(word)) == "yes":  # its source is known now
            history.state(EARLIER, Statement(row.time, "withdrawn", word))

    if decides:
        _row_decisions(history, last, row, now + 1, renames, bulk)
    if history and (last is None or last[1:] != row[1:]) and (lists or decides):
        history.rows[source] = row if row.time == now else row._replace(time=now)


def forget_misread(history: History, since: int) -> None:
    """A word that went from a label file or a caption when its encoding was corrected was never deleted."""
    for source, _, statement in list(history):
        is_text = source == "caption" or source.startswith(LABEL)
        if is_text and statement.value == "no" and statement.time >= since and not statement.word.isascii():
            history.state(source, statement._replace(time=statement.time + 1, value="withdrawn"))
