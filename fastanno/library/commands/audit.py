"""The command `audit`: people's keywords against what the model says of each photo without them."""

import heapq
import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.resolve import rulings
from fastanno.keywords.statements import BULK, DECISION
from fastanno.keywords.words import word_key
from fastanno.library.commands.review import review_findings
from fastanno.library.learning.habits import Habits
from fastanno.library.pipeline.batches import Batch, map_batches, stored_tasks, tasks_of
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, open_sources, shown
from fastanno.library.predictor import Predictor
from fastanno.library.results import Finding, Findings
from fastanno.models.common.base import as_rows
from fastanno.store.snapshot import Snapshot

#: A keyword is the more suspect the lower its log-odds, less the log of its frequency: a rare word is never likely,
#: however right. The `Habits` are added with these weights, chosen by planting faults in training photos.
_ROOM_IF_WRONG, _ROOM_IF_MISSING, _COMPANY = 1.0, 0.5, 0.35
_FEWEST = 5  # photos with a word, below which the model knows too little of it to doubt any
_DOUBTFUL = -1.0  # a keyword is listed if its odds on this photo are under 1 / e of those on just any
_NEAR_COPY = 0.5  # the greatest distance of two near-copies; unrelated photos are about 1.2 apart
_MOST_COPIES = 32  # of one group that are compared with each other


class _Ranked(NamedTuple):
    rank: float  # the least first
    finding: Finding


class _Examined(NamedTuple):
    """A batch's findings, and what is needed of its photos to find conflicts."""

    ranked: list[_Ranked]
    paths: list[str]
    digests: np.ndarray
    words: list[frozenset[int]]
    sketches: np.ndarray


def _best(
    predictor: Predictor, batch: Batch, kind: str, ranks: np.ndarray, chances: np.ndarray, top: int
) -> list[_Ranked]:
    """The cells of the `top` least finite ranks."""
    cells = np.flatnonzero(np.isfinite(ranks))
    photos, words = np.unravel_index(cells[np.argsort(ranks.flat[cells], kind="stable")[:top]], ranks.shape)
    names = predictor.vocabulary.words
    return [
        _Ranked(float(ranks[at, word]), Finding(batch.paths[at], names[word], kind, float(chances[at, word])))
        for at, word in zip(photos.tolist(), words.tolist(), strict=True)
    ]


def _confirmed(predictor: Predictor, digests: list[int]) -> np.ndarray:
    """`(photos, words)`: what a person has accepted on looking at that very photo."""
    histories, renames = predictor.store.histories(digests), predictor.store.renames()

    def words(digest: int) -> list[str]:
        decided = digest in histories and DECISION in histories[digest].statements
        said = rulings(histories[digest], renames).values() if decided else ()
        return [one.word for source, one, _ in said if source == DECISION and one.origin != BULK]

    return predictor.truth([words(digest) for digest in digests], parents=False)


def _examine(predictor: Predictor, habits: Habits, top: int, batch: Batch) -> _Examined:
    from fastanno.models.common.duplicates import sketch_axes

    chances, carried, counts = predictor.offers(batch), predictor.truth(batch.keywords), predictor.counts
    own = predictor.truth(batch.keywords, parents=False)
    tagged, seen = np.array(batch.listed)[:, None], np.isfinite(predictor.thresholds)
    doubted = own & seen & (chances >= 0) & (chances < predictor.thresholds) & (counts >= _FEWEST)
    lacking = tagged & ~carried & (chances >= predictor.thresholds)
    clipped, cells = chances.clip(1e-30, 1 - 1e-6), np.nonzero(doubted | lacking)
    log_odds, lengths = np.log(clipped / (1 - clipped)), carried.sum(axis=1, keepdims=True)
    log_odds[cells] += _COMPANY * habits.company(carried, predictor.learned_from(batch.digests), *cells)
    support = log_odds - np.log((counts + 1) / (np.maximum(predictor.tagged, counts) + 1))
    support += _ROOM_IF_WRONG * habits.room((lengths - 1).clip(0))
    need = log_odds + _ROOM_IF_MISSING * habits.room(lengths)
    doubted &= support < _DOUBTFUL
    suspects = doubted.any(axis=1)
    doubted[suspects] &= ~_confirmed(predictor, batch.digests[suspects].tolist())
    ranked = _best(predictor, batch, "wrong", np.where(doubted, support, np.inf), chances, top)
    ranked += _best(predictor, batch, "missing", np.where(lacking, -need, np.inf), chances, top)

    photos, space = np.flatnonzero(tagged), predictor.fitted.space
    points = space.embed(as_rows(batch.rows[predictor.inputs])[photos]).points
    words = [frozenset(np.flatnonzero(row).tolist()) for row in carried[photos]]
    sketches = (points @ sketch_axes(len(space.gains))).astype(np.float16)
    return _Examined(ranked, [batch.paths[at] for at in photos], batch.digests[photos], words, sketches)


def _own_words(predictor: Predictor, path: str, digest: int, shared: frozenset[int]) -> frozenset[int]:
    """Exact copies share their keywords. These are the ones that this copy's own rows or files give, if any."""
    history = predictor.store.histories([digest]).get(digest)
    keywords = history.said_of_copy(path) if history else []
    return frozenset(np.flatnonzero(predictor.truth([keywords])[0]).tolist()) & shared or shared


def _conflicts(predictor: Predictor, parts: list[_Examined]) -> Iterator[tuple[float, int, int, int]]:
    """The distance, a photo that lacks a word, the word, and its near-copy that has it."""
    from fastanno.models.calibrated.tags.sampling import members
    from fastanno.models.common.duplicates import group_near_duplicates

    paths, words = [path for part in parts for path in part.paths], [one for part in parts for one in part.words]
    sketches, digests = np.concatenate([part.sketches for part in parts]), np.concatenate([p.digests for p in parts])
    stretch = np.sqrt(len(predictor.fitted.space.gains) / sketches.shape[1])  # a sketch keeps part of a distance
    for group in members(group_near_duplicates(sketches)) if len(paths) > 1 else ():
        group, nearest = group[:_MOST_COPIES].tolist(), dict[tuple[int, int], tuple[float, int]]()
        for photo in group:
            if np.count_nonzero(digests[group] == digests[photo]) > 1:
                words[photo] = _own_words(predictor, paths[photo], int(digests[photo]), words[photo])
        for photo, other in permutations(group, 2):
            for word in words[other] - words[photo]:
                distance = float(stretch * np.linalg.norm(np.subtract(sketches[photo], sketches[other], dtype=float)))
                nearest[photo, word] = min((distance, other), nearest.get((photo, word), (np.inf, 0)))
        yield from ((far, photo, word, other) for (photo, word), (far, other) in nearest.items() if far <= _NEAR_COPY)


def _rated(predictor: Predictor, conflicts: list[Finding], run: Run) -> list[Finding]:
    """With their probabilities, which were not kept for every photo and word."""
    store, inputs, chances = predictor.store, [predictor.inputs], dict[str, np.ndarray]()
    paths = list(dict.fromkeys(finding.path for finding in conflicts))
    photos = {path: store.catalogue.with_path(path) for path in paths}
    stored = np.array([photo for photo in photos.values() if photo is not None], np.int64)
    others = open_sources([path for path, photo in photos.items() if photo is None and os.path.exists(path)])
    for tasks in stored_tasks(store, stored), tasks_of(others, store, inputs):
        work = partial(_offers_by_path, predictor)
        for part in map_batches(work, tasks, store, inputs, run, stage="Comparing copies"):
            chances |= part
    numbers = {word_key(word): number for number, word in enumerate(predictor.vocabulary.words)}
    return [
        one._replace(probability=max(float(chances[one.path][numbers[word_key(one.word)]]), 0.0))
        for one in conflicts
        if one.path in chances
    ]


def _offers_by_path(predictor: Predictor, batch: Batch) -> dict[str, np.ndarray]:
    return dict(zip(batch.paths, predictor.offers(batch), strict=True))


def audit(predictor: Predictor, sources: Sequence[FileSource | Snapshot] | None, top: int, run: Run) -> Findings:
    """Up to `top` findings of each kind: wrong, missing and conflict, the surest first."""
    if not predictor.method.is_calibrated:
        raise InputError(
            f'an audit needs the probabilities of "fast", "deep" or "semantic", not "{predictor.name}". '
            "Name one of them with --method."
        )
    predictor.require_words()
    store, inputs = predictor.store, [predictor.inputs]
    tagged = np.flatnonzero(store.catalogue.tagged)
    tasks = stored_tasks(store, tagged) if sources is None else tasks_of(sources, store, inputs)
    best: dict[str, list[_Ranked]] = {"wrong": [], "missing": []}
    parts, work = [], partial(_examine, predictor, Habits.of(predictor.fitted), top)
    for part in map_batches(work, tasks, store, inputs, run, stage="Auditing", keywords=True):
        for kind, kept in best.items():
            best[kind] = heapq.nsmallest(top, {*kept, *(one for one in part.ranked if one.finding.kind == kind)})
        parts.append(part._replace(ranked=[]))
    paths = [path for part in parts for path in part.paths]
    if not paths and not best["wrong"] and not run.failures:
        raise InputError("found no tagged photos to audit. Name a label file, or photos that have keywords.")

    nearest = heapq.nsmallest(top, _conflicts(predictor, parts)) if paths else []
    names = predictor.vocabulary.words
    conflicts = [Finding(paths[photo], names[word], "conflict", 0.0, paths[other]) for _, photo, word, other in nearest]
    findings = [one.finding for kept in best.values() for one in kept] + _rated(predictor, conflicts, run)
    shown_findings = (one._replace(path=shown(one.path), other=one.other and shown(one.other)) for one in findings)
    result = Findings(shown_findings, run.failures)
    result.review = partial(review_findings, store, result)
    return result
