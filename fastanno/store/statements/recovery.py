"""Statements for a store that lacks them: one of format 1, or one whose files of statements are damaged."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fastanno.keywords.statements import DECISION, EARLIER, FIRST_SIGHT, FileReading, History, PlaceReading, Statement
from fastanno.keywords.words import word_key
from fastanno.store.catalogue import Catalogue
from fastanno.store.columns import Ragged
from fastanno.store.statements.database import NAME, SPARE, Damaged, Database

_log = logging.getLogger(__name__)


def histories_from(catalogue: Catalogue, own: Ragged, saved: int, digests: Iterable[int]) -> dict[int, History]:
    """Statements that give the words of a catalogue, which was written at the time `saved`.

    `own` are the keywords that each photo's files had then, as far as that is known.
    """
    saved, histories = min(saved, time.time_ns()), {}
    for digest in digests:
        history, copies = History(), catalogue.copies(digest)
        verdicts = list(map(catalogue.verdict, copies))
        in_force = {word_key(word) for verdict in verdicts for word in verdict.keywords}
        for photo, verdict in zip(copies, verdicts, strict=True):
            in_files = catalogue.words_of(own, photo)
            keys = frozenset(map(word_key, in_files))
            if in_files:
                place = PlaceReading("embedded", in_files, {}, replaces=False, marked=False, added={})
                history.files[catalogue.paths[photo]] = FileReading(saved, {EARLIER: place}, {})
            for word in verdict.keywords:
                if word_key(word) in keys:
                    history.state("embedded", Statement(FIRST_SIGHT["embedded"], "yes", word))
                else:
                    history.state(DECISION if word in verdict.accepted else EARLIER, Statement(saved, "yes", word))
            for word in verdict.rejected:
                if word_key(word) not in in_force:
                    history.state(DECISION, Statement(saved, "no", word))
            for word in in_files:
                if word_key(word) not in in_force:  # a label had replaced it
                    history.state(EARLIER, Statement(saved - 2, "omitted", word))
        if history:
            histories[digest] = history
    return histories


def _revision(database: Database, thorough: bool) -> int:
    """-1 if it is damaged."""
    with suppress(Damaged):
        return database.check(thorough=thorough)
    return -1


def _start_again(database: Database) -> None:
    """What is left of the file is put aside, never deleted."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for ending in "", "-journal":
        if (file := Path(f"{database.path}{ending}")).exists():
            file.replace(file.with_name(f"damaged-{stamp}-{file.name}"))
    database.create()


def mend_statements(folder: Path, revision: int, *, thorough: bool) -> bool:
    """Make both files sound and equal. False if neither has reached the catalogue's `revision`.

    Only for the holder of the store's lock.
    """
    main, spare = Database(folder, NAME), Database(folder, SPARE)
    behind, ahead = _revision(spare, thorough), _revision(main, thorough)  # in this order, as others may be saving
    if ahead < behind:
        _start_again(main)
        main.follow(spare, spare.label_rows(), durably=True)
        _log.warning("%s was missing, damaged or out of date. Its spare has taken its place.", main.path)
    elif ahead < 0:
        _start_again(main)
    if behind < 0:
        _start_again(spare)
    if behind < ahead:
        spare.follow(main, main.label_rows(), durably=True)
    return max(ahead, behind) >= revision
