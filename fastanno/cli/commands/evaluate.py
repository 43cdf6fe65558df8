"""`fastanno evaluate`."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple, fields
from functools import partial
from typing import Annotated, Any

import typer

from fastanno.cli.destinations import check_destination
from fastanno.cli.options import (
    DEFAULT_STORE,
    Output,
    OutputFormat,
    Scheduler,
    Sources,
    Store,
    Workers,
    method_option,
    open_library,
)
from fastanno.cli.output import Layout, aligned, emit
from fastanno.cli.terminal import counted, finish
from fastanno.library.results import Chance, Evaluation, WordScores

_SCORES = "precision", "recall", "f1", "n_plus", "micro_f1"
_WORD_COLUMNS = "method", *(field.name for field in fields(WordScores))


def _scores(scores: Evaluation | Chance, lengths: range) -> list[Any]:
    return [*(getattr(scores, name) for name in _SCORES), *map(scores.map.get, lengths)]


def _word_rows(scores: Evaluation) -> list[tuple[Any, ...]]:
    return [(scores.method, *astuple(word)) for word in scores.per_word if word.relevant]


def _table(lengths: range, per_word: bool, evaluations: Iterable[Evaluation]) -> Iterator[str]:
    evaluations = list(evaluations)
    first = evaluations[0]
    header = "method", "precision", "recall", "F1", "N+", "micro F1", *(f"mAP {length}" for length in lengths)
    rows = [[scores.method, *_scores(scores, lengths)] for scores in evaluations]
    yield from aligned(header, [*rows, ["(chance)", *_scores(first.chance, lengths)]])
    queries = " / ".join(f"{first.queries.get(length, 0):,}" for length in lengths)
    yield ""
    yield (
        f"{counted(first.photos, 'withheld training photo' if first.cross_validated else 'photo')}, "
        f"{counted(first.words, 'word')}, five words a photo; {queries} queries."
    )
    for scores in evaluations:
        if sure := scores.at_threshold:
            yield (
                f"{scores.method} at its threshold of {sure.threshold:.2f}: precision {sure.precision:.3f}, "
                f"recall {sure.recall:.3f}, F1 {sure.f1:.3f}; calibration error {sure.calibration_error:.3f}."
            )
    if per_word:
        yield ""
        yield from aligned(_WORD_COLUMNS, (row for scores in evaluations for row in _word_rows(scores)))


def evaluation_layout(query_words: int, per_word: bool) -> Layout[Evaluation]:
    lengths = range(1, query_words + 1)
    names = [*_SCORES, *(f"map_{length}" for length in lengths)]

    def record(scores: Evaluation) -> dict[str, Any]:
        return {name: value for name, value in asdict(scores).items() if per_word or name != "per_word"}

    def row(scores: Evaluation) -> list[list[Any]]:
        return [
            [scores.method, *_scores(scores, lengths), scores.photos, scores.words, *_scores(scores.chance, lengths)]
        ]

    table = partial(_table, lengths, per_word)
    if per_word:
        return Layout(record, _WORD_COLUMNS, _word_rows, table)
    return Layout(record, ["method", *names, "photos", "words", *(f"chance_{name}" for name in names)], row, table)


def evaluate(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    method: Annotated[list[str] | None, method_option("A method to score. Default: all of the store's.")] = None,
    per_word: Annotated[bool, typer.Option("--per-word", help="Also score each word.")] = False,
    query_words: Annotated[int, typer.Option(min=1, max=4, metavar="N", help="The most words in a query.")] = 3,
    min_relevant: Annotated[int, typer.Option(min=1, metavar="N", help="The fewest relevant photos of a query.")] = 2,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Score the store's methods on tagged photos that it has not learned from.

    With no SOURCE, gives the cross-validated scores on its own photos.

    \b
      fastanno evaluate test.csv --per-word
      fastanno evaluate test.csv --query-words 4 --min-relevant 6
    """
    check_destination(output, sources or ())
    evaluations = open_library(store, workers, scheduler).evaluate(
        *sources or (), methods=method or (), query_words=query_words, min_relevant=min_relevant
    )
    emit(evaluations, evaluation_layout(query_words, per_word), form, output)
    finish(evaluations.failures)
