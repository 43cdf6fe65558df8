"""`fastanno index`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fastanno.cli.options import DEFAULT_STORE, Scheduler, Sources, Store, Workers, method_option, open_library
from fastanno.cli.terminal import counted, finish, say, terminal
from fastanno.library.methods import DEFAULT_METHOD, METHODS, TEXT_METHOD
from fastanno.library.results import Evaluation, IndexReport
from fastanno.settings import Options, Settings

_FEW_TAGGED = 150  # photos: with so many, "fast" still ranks far worse than a word's name alone
_NEAR_CHANCE = 2.0  # times the mAP of a random order
_EXACT, _UNKNOWN = 0.12, 0.5  # widths of an interval: up to the first, one figure is shown; past the second, none


def _share(value: float, interval: tuple[float, float]) -> str:
    low, high = interval
    if high - low > _UNKNOWN:
        return "an unknown share"
    return f"{value:.0%}" if high - low <= _EXACT else f"{low:.0%} to {high:.0%}"


def _learned(scores: Evaluation) -> str:
    text = f'"{scores.method}" on {counted(scores.photos, "withheld photo")}: '
    if sure := scores.at_threshold:
        if all(high - low > _UNKNOWN for low, high in (sure.precision_range, sure.recall_range)):
            return text + "accuracy unknown, as they are too few or too alike."
        right, found = _share(sure.precision, sure.precision_range), _share(sure.recall, sure.recall_range)
        text += f"{right} of its keywords are right, and it finds {found} of yours"
    else:
        text += f"precision {scores.precision:.2f} and recall {scores.recall:.2f} a word, with five words a photo"
    if 1 in scores.map:
        text += f"; mAP {scores.map[1]:.2f} (chance {scores.chance.map[1]:.2f})"
    return text + "."


def summarise(report: IndexReport, store: str | Path) -> None:
    terminal.close()
    events = {name: getattr(report, name) for name in ("added", "changed", "moved", "pruned", "decoded")}
    happened = ", ".join(f"{count:,} {name}" for name, count in events.items() if count) or "no photo has changed"
    totals = f"{counted(report.photos, 'photo')}, {report.tagged:,} tagged, {counted(report.words, 'word')}"
    say(f"{store}: {totals} ({happened}).")
    if report.missing:
        say(f"Missing from the disk but kept: {counted(report.missing, 'photo')}. --prune forgets their paths.")
    if report.fitted:
        say(*map(_learned, report.fitted), "fastanno info shows which words to trust.")


def advise(report: IndexReport, store: str) -> None:
    """Name the way on, where the store has little to learn from."""
    from fastanno.features.pretrained.weights import download_size
    from fastanno.features.table import SEMANTIC
    from fastanno.store.manifest import read_manifest

    manifest = read_manifest(Path(store).expanduser())
    command = "fastanno index" + ("" if store == DEFAULT_STORE else f" --store {shlex.quote(store)}")
    if TEXT_METHOD in manifest.methods:
        if not report.words:
            say(
                "With no tags and no words, there is nothing to suggest, but search takes any phrase. For keywords, "
                f"add --word WORD or --words-from FILE, or run: {command} --starter-words"
            )
        return
    scores = next((one for one in report.fitted if one.method == DEFAULT_METHOD and 1 in one.map), None)
    if DEFAULT_METHOD in manifest.methods and report.tagged < _FEW_TAGGED and (report.added or not report.tagged):
        cause = f"Under {_FEW_TAGGED} tagged photos are few"
    elif scores and scores.map[1] < _NEAR_CHANCE * scores.chance.map[1]:
        cause = "That is near chance: these words are too hard"
    else:
        return
    size = download_size(SEMANTIC.variant)
    download = f" It downloads {size / 1e9:.1f} GB once." if size else ""
    words = " --starter-words" if report.tagged < _FEW_TAGGED else ""
    say(
        f'{cause} for "{DEFAULT_METHOD}". "{TEXT_METHOD}" knows words by their names, also from --word and '
        f"--words-from, and needs no tags.{download} Add it with: {command} --method {TEXT_METHOD}{words}"
    )


def index(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    method: Annotated[
        list[str] | None,
        method_option(
            f"A method to add; the first becomes the default. One of {', '.join(METHODS)}. "
            f"Default: the store's own, or {DEFAULT_METHOD}."
        ),
    ] = None,
    drop: Annotated[list[str] | None, method_option("Remove a method, and the rows only it needs.", "--drop")] = None,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="Forget photos that are gone from the folders named; with no folder, all that are gone."
        ),
    ] = False,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Read every photo's files again, check the store's, and mend what is damaged."),
    ] = False,
    folder_keywords: Annotated[bool | None, typer.Option(help="Take the names of subfolders as keywords.")] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of label files and captions that are not Unicode, such as cp1251."),
    ] = None,
    captions: Annotated[bool | None, typer.Option(help="Take keywords from photo.txt beside photo.jpg.")] = None,
    min_count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Learn only words with at least N photos.")
    ] = None,
    max_share: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Learn only words on at most this share of the tagged photos."
        ),
    ] = None,
    leave_out: Annotated[
        list[str] | None, typer.Option(metavar="WORD", help="Do not learn this word, nor those below it.")
    ] = None,
    leave_out_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="As --leave-out, for a file with one word a line.")
    ] = None,
    word: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD", help='semantic: learn a word that no photo has, or describe one: "Crane = a tall bird".'
        ),
    ] = None,
    words_from: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="As --word, for a file: one word a line, a table, or Lightroom's list."),
    ] = None,
    starter_words: Annotated[bool | None, typer.Option(help="semantic: learn about 400 everyday words.")] = None,
    forget_words: Annotated[
        bool,
        typer.Option("--forget-words", help="Forget the words from earlier --word, --words-from and --starter-words."),
    ] = False,
    bandwidth: Annotated[float | None, typer.Option(metavar="H", help="kde-*: for annotation. Default: tuned.")] = None,
    retrieval_bandwidth: Annotated[
        float | None, typer.Option(metavar="H", help="kde-*: for search. Default: tuned.")
    ] = None,
    neighbours: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="knn, lattice, mq: how many vote. Default: tuned.")
    ] = None,
    bins: Annotated[
        int | None, typer.Option(min=2, metavar="N", help="lattice: bins a dimension. Default: tuned.")
    ] = None,
    rerank: Annotated[
        bool | None, typer.Option(help="mq: re-rank the candidates (default), or follow the paper exactly.")
    ] = None,
    embedding: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL",
            help="deep, semantic: a Hugging Face model or its folder. Default: DINOv2-small, SigLIP 2 base.",
        ),
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Forget the methods' settings, and the limits on words.")
    ] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Add photos to a store, and learn their keywords.

    Run again, it does only the missing work. The store keeps its folders, methods, settings and limits, so
    with no SOURCE it looks at all its folders again.

    \b
      fastanno index ~/Pictures
      fastanno index ~/Pictures --method semantic --starter-words
      fastanno index train.csv --store corel.fastanno --method kde-tiled --method mq
    """
    report = open_library(store, workers, scheduler).index(
        *sources or (),
        methods=method or (),
        drop=drop or (),
        leave_out_from=leave_out_from or (),
        words=word or (),
        words_from=words_from or (),
        forget_words=forget_words,
        reset=reset,
        prune=prune,
        verify=verify,
        **Settings.among(locals()).given(),
        **Options.among(locals()).given(),
    )
    summarise(report, store)
    advise(report, store)
    finish(report.failures)
