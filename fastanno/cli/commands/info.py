"""`fastanno info`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from fastanno.cli.destinations import check_destination
from fastanno.cli.options import DEFAULT_STORE, Method, Output, OutputFormat, Store, open_library
from fastanno.cli.output import Layout, aligned, cell, emit
from fastanno.cli.terminal import counted, say
from fastanno.library.results import Info, WordScores

_WORD_COLUMNS = "word", "count", "precision", "recall", "average_precision", "note"


def _note(word: WordScores) -> str | None:
    notes = (
        "" if word.checked else "unchecked",
        "" if word.suggested else "not suggested: cannot be seen",
        word.evidence and f"helped by {word.evidence}",
    )
    return "; ".join(filter(None, notes)) or None


def _words(store: Info) -> list[tuple[Any, ...]]:
    return [(w.word, w.learned_from, w.precision, w.recall, w.average_precision, _note(w)) for w in store.per_word]


def _rows(store: Info) -> list[tuple[Any, ...]]:
    totals = store.photos, store.tagged, store.words, ";".join(store.methods)
    return [(*totals, *word) for word in _words(store) or [(None,) * len(_WORD_COLUMNS)]]


def _table(stores: Iterable[Info]) -> Iterator[str]:
    for store in stores:
        yield f"Photos:  {store.photos:,} ({store.tagged:,} tagged)"
        yield f"Words:   {store.words:,}"
        yield f"Size:    {store.bytes / 1e6:,.1f} MB, store format {store.format}"
        for method in store.details:
            settings = ", ".join(f"{name} {cell(value)}" for name, value in method.settings.items())
            notes = "; ".join(filter(None, [settings, "" if method.fitted else "not fitted"]))
            yield f"Method:  {method.method}" + (f" ({notes})" if notes else "")
        for name, value in store.options.items():
            shown = counted(len(value), "word") if name == "listed" else value
            yield f"Option:  {name} {cell('; '.join(shown) if isinstance(shown, list) else shown)}"
        if store.per_word:
            yield ""
            yield "On withheld photos, with the words that annotate gives by default:"
            yield from aligned(_WORD_COLUMNS, _words(store))
            if unchecked := sum(not word.checked for word in store.per_word):
                yield f"Unchecked: {counted(unchecked, 'word')}. Too few tagged photos show how far to trust them."


_LAYOUT = Layout[Info](asdict, ("photos", "tagged", "words", "methods", *_WORD_COLUMNS), _rows, _table)


def info(
    store: Store = DEFAULT_STORE,
    method: Method = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the checksum of every file of the store.")] = False,
    form: OutputFormat = None,
    output: Output = None,
) -> None:
    """Show what a store holds, and how far each word can be trusted.

    \b
      fastanno info
      fastanno info --verify --format jsonl
    """
    check_destination(output)
    emit([open_library(store).info(method=method, verify=verify)], _LAYOUT, form, output)
    if verify:
        say("Every file matches its checksum.")
