"""Telling the keywords of a query from its phrases."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from fastanno.errors import InputError
from fastanno.keywords.words import LEVEL, LONGEST, clean, word_key

MAX_TERMS = 64


class Query(NamedTuple):
    wanted: list[str]
    unwanted: list[str]
    inside: list[str]  # keywords that were given as words of their own, but run on into a phrase


def _distinct(terms: Iterable[str]) -> list[str]:
    return list({word_key(term): term for term in terms}.values())


def parse_query(terms: Sequence[str], without: Sequence[str], knows: Callable[[str], bool], phrases: bool) -> Query:
    """With `phrases`, single words in a row are one phrase, as if they were quoted, unless all are keywords."""
    if len(terms) + len(without) > 10 * MAX_TERMS or any(len(term) > LONGEST for term in [*terms, *without]):
        raise InputError(f"a search takes 1 to {MAX_TERMS} words or phrases, each of at most {LONGEST:,} characters")

    def kind(term: str) -> str:
        if term.startswith("-") and term.strip("-") and not knows(term):
            return "excluded"
        return "loose" if phrases and len(term.split()) == 1 and LEVEL not in term else "whole"

    query = Query([], list(without), [])
    wanted, unwanted, inside = query
    for how, group in groupby(terms, kind):
        run = list(group)
        if how == "excluded":
            unwanted += [term[1:] for term in run]
        elif how == "whole" or all(map(knows, run)):
            wanted += run
        else:
            wanted.append(" ".join(run))
            inside += [] if knows(wanted[-1]) else filter(knows, run)
    query = Query(*map(_distinct, query))
    if sum(map(len, query)) > MAX_TERMS:
        raise InputError(f"a search takes 1 to {MAX_TERMS} words or phrases")
    if not all(map(clean, query.wanted + query.unwanted)):
        raise InputError("a search cannot take an empty word")
    return query
