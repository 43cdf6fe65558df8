"""From a picture's statements to yes, no or unknown for each word. Nothing else decides what wins."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import NamedTuple

from fastanno.keywords.renames import Rename, is_under, name_at, name_now
from fastanno.keywords.statements import BULK, DECISION, EARLIER, History, Statement
from fastanno.keywords.words import word_key
from fastanno.tuples import maker

#: The statements on one word, by source.
Said = dict[str, Statement]
#: A keyword may pass from the photo to its sidecar or back, and lasts while either holds it.
_HOLDER = {"embedded": "metadata", "sidecar": "metadata", "caption": "caption", "folder": "folder"}
_STRENGTH = {"yes": 2, "no": 1}


class Verdict(NamedTuple):
    """A picture's words, each list in the order of their keys. Any other word is unknown."""

    keywords: tuple[str, ...] = ()
    accepted: tuple[str, ...] = ()  # those keywords that only a decision gives
    rejected: tuple[str, ...] = ()
    bulk: tuple[str, ...] = ()  # those accepted words that nobody has looked at


class Ruling(NamedTuple):
    """The statement that decides a word."""

    source: str
    statement: Statement
    by_decision_alone: bool


_ruling, _verdict = maker(Ruling), maker(Verdict)


def _standing(history: History, renames: Sequence[Rename]) -> Iterator[tuple[str, Statement]]:
    """The statements that count. A file's keyword, or its hiding of another, lasts while such a file says it."""
    listed, replacing = set[tuple[str, str]](), False
    for reading in history.files.values():
        for place in reading.places.values():
            if place.present and not place.foreign:
                names = [name_now(word, reading.time, renames) for word in place.keywords] if renames else []
                listed.update(zip(repeat(_HOLDER[place.kind]), map(word_key, (*place.keywords, *names))))
                replacing |= place.replaces
    for source, said in history.statements.items():
        holder = _HOLDER.get(source)
        for key, statement in said.items():
            if not holder or statement.value == "no":
                yield source, statement
            elif statement.value == "omitted":
                if replacing:
                    yield source, statement
            elif (holder, key) in listed or (
                (holder, word_key(name_now(statement.word, statement.time, renames))) in listed
            ):
                yield source, statement


def _hides(omitter: str, source: str) -> bool:
    """A sidecar's list replaces the photo's; a label's replaces all lists; neither touches a decision."""
    return source == "embedded" if omitter == "sidecar" else source not in (DECISION, EARLIER)


def _winner(said: Said) -> tuple[str, Statement] | None:
    """The latest yes or no, unless a later list leaves that yes out, or a later decision clears the word."""
    if len(said) == 1:  # as for nearly every word
        (only,) = said.items()
        return only if only[1].value in _STRENGTH else None
    omitters: list[str] = []
    overruled = False  # whether a yes, since left out, has answered the earlier noes
    for statement, source in sorted(((statement, source) for source, statement in said.items()), reverse=True):
        if statement.value == "omitted":
            if source == DECISION:
                break
            omitters.append(source)
        elif statement.value == "no":
            return None if overruled else (source, statement)
        elif statement.value == "yes":
            if not any(_hides(omitter, source) for omitter in omitters):
                return source, statement
            overruled = True
    return None


def _strength(said: Said) -> int:
    return _STRENGTH[winner[1].value] if (winner := _winner(said)) else 0


def _rename(words: dict[str, Said], rename: Rename) -> None:
    """Where two words merge, a yes to either wins: deleting a misspelling says nothing against the word."""
    moving = {key: words.pop(key) for key in sorted(words) if is_under(key, rename.old)}
    for key, said in moving.items():
        renamed = {source: statement._replace(word=rename.of(statement.word)) for source, statement in said.items()}
        key = word_key(rename.of(key))
        words[key] = max(words.get(key, renamed), renamed, key=_strength)


def _by_word(history: History, renames: Sequence[Rename]) -> dict[str, Said]:
    words: dict[str, Said] = {}
    if not renames:
        for source, statement in _standing(history, renames):
            words.setdefault(word_key(statement.word), {})[source] = statement
        return words
    pending = list(renames[::-1])
    for statement, source in sorted((statement, source) for source, statement in _standing(history, renames)):
        while pending and pending[-1].time <= statement.time:
            _rename(words, pending.pop())
        word = name_at(statement.word, statement.time, renames)
        named = statement if word == statement.word else statement._replace(word=word)
        words.setdefault(word_key(word), {})[source] = named
    while pending:
        _rename(words, pending.pop())
    return words


def rulings(history: History, renames: Sequence[Rename]) -> dict[str, Ruling]:
    """What decides each word that is not unknown, by its key."""
    found = {}
    for key, said in sorted(_by_word(history, history.applicable(renames)).items()):
        if winner := _winner(said):
            alone = DECISION in said and _strength({s: said[s] for s in said if s != DECISION}) < _STRENGTH["yes"]
            found[key] = _ruling((*winner, alone))
    return found


def resolve(history: History, renames: Sequence[Rename]) -> Verdict:
    keywords, accepted, rejected, bulk = [], [], [], []
    for _, statement, alone in rulings(history, renames).values():
        if statement.value == "no":
            rejected.append(statement.word)
        else:
            keywords.append(statement.word)
            if alone:
                accepted.append(statement.word)
            if alone and statement.origin == BULK:
                bulk.append(statement.word)
    return _verdict(map(tuple, (keywords, accepted, rejected, bulk)))
