"""Learning from all the tagged photos afresh."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastanno.models.calibrated.names import Names, Scores, fit_lines
from fastanno.models.calibrated.occasions import group_occasions
from fastanno.models.calibrated.space import BATCH, Embedded, Space, read_batches
from fastanno.models.calibrated.tags.calibration import (
    FEATURES,
    Weights,
    calibrate,
    choose_folds,
    count_discounts,
    weigh_cells,
)
from fastanno.models.calibrated.tags.predict import (
    Evidence,
    Learned,
    Tags,
    expected_by_name,
    held_out_evidence,
    held_out_names,
)
from fastanno.models.calibrated.tags.ridge import Inverse, Ridge, fit_exactly, fit_with_landmarks
from fastanno.models.calibrated.tags.sampling import batch_groups, choose_landmarks, thin_bursts, withhold_groups
from fastanno.models.calibrated.tags.voters import Neighbourhoods, fit_voters, survey
from fastanno.models.calibrated.training import Examples, uniform
from fastanno.models.common.base import as_rows
from fastanno.models.common.duplicates import TREES, group_near_duplicates, sketch_axes
from fastanno.models.common.splits import merge_groups
from fastanno.parallel import map_threads, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UNKNOWN = -4.5  # the log-odds of a word with no name and no tags: one photo in a hundred
_FIRST_TREE = 10  # a draw of `uniform` that nothing else uses
_UNCALIBRATED = Weights(*np.zeros((3, 0)))


class Basis(NamedTuple):
    """The large part of a fit, which only changing it and holding photos out need. A small change leaves it."""

    factor: np.ndarray  # of the ridge's `Inverse`
    mean: np.ndarray
    word_keys: np.ndarray
    withheld: np.ndarray  # positions among the learned photos
    points: np.ndarray  # theirs, as float16
    occasions: np.ndarray  # the withheld photos' groups of one occasion
    #: `(1 or 2, withheld, words)` log-odds, each without the photo's near-duplicates, and without its occasion.
    log_odds: np.ndarray


class Memory(NamedTuple):
    """What changing a fit needs beside its `Basis`."""

    learned: Learned
    around: Neighbourhoods
    border: np.ndarray  # of the ridge's `Inverse`
    changes: np.ndarray  # (words,) keywords added and removed since the basis was made
    changed: int  # photos
    circumstances: np.ndarray  # (photos,) the sum of each one's, which shows when they change

    def inverse(self, basis: Basis) -> Inverse:
        return Inverse(basis.factor, basis.mean, self.border, len(self.learned.keys))


def summed_circumstances(tagged: Examples) -> np.ndarray:
    if tagged.circumstances is None:
        return np.zeros(len(tagged.keys), np.uint64)
    return np.nan_to_num(tagged.circumstances).view(np.uint64).sum(axis=1)


def _group(space: Space, tagged: Examples, points: np.ndarray | None, burst: int, workers: int | None) -> np.ndarray:
    """Near-duplicates, joined with any groups that were given. Without `points`, little of each is kept."""
    if points is None:
        axes = sketch_axes(len(space.gains))
        sketches = read_batches(tagged.rows, lambda rows: np.float16(space.embed(rows).points @ axes), workers)
        points = np.concatenate(sketches)
    shuffles = (np.argsort(uniform(tagged.keys, _FIRST_TREE + tree), kind="stable") for tree in range(TREES))
    return merge_groups(group_near_duplicates(points, burst, shuffles), tagged.groups)


def _fit_names(names: Names, tagged: Examples, photos: np.ndarray, groups: np.ndarray, workers: int | None) -> Names:
    parts = read_batches(tagged.rows, names.scores, workers, photos)
    scores = Scores(*map(np.concatenate, zip(*parts, strict=True)))
    truth = tagged.labels[photos].astype(bool).toarray()
    return names._replace(lines=fit_lines(scores, truth, 1 / np.bincount(groups)[groups], tagged.keys[photos]))


def targets_of(labels: "csr_array", words: np.ndarray, names: Names | None, rows: np.ndarray) -> "csr_array":
    """What the ridge regression learns for some rows: their `labels` of `words`, less what the names expect."""
    from scipy.sparse import csr_array  # slow to import

    if names is None:
        return labels
    return labels - csr_array(expected_by_name(names.lines.log_odds(names.scores(rows))[:, words]))


def _regress(
    space: Space,
    names: Names | None,
    tagged: Examples,
    photos: np.ndarray,
    words: np.ndarray,
    anchors: np.ndarray,
    exact: bool,
    workers: int | None,
) -> tuple[Ridge, Inverse]:
    from scipy.sparse import vstack

    labels = tagged.labels[photos][:, words]

    def targets(span: slice) -> "csr_array":
        def one(batch: slice) -> "csr_array":
            return targets_of(labels[span][batch], words, names, as_rows(tagged.rows[photos[span][batch]]))

        batches = spans(span.stop - span.start, BATCH)
        return vstack(list(map_threads(one, batches, workers)), "csr") if names else labels[span]

    def read(span: slice) -> tuple[np.ndarray, "csr_array"]:
        return space.embed_some(tagged.rows, photos[span], workers).points, targets(span)

    if exact:
        return fit_exactly(anchors, targets(slice(0, len(photos))), workers)
    return fit_with_landmarks(read, len(photos), anchors, workers)


def _validate(
    tags: Tags,
    learned: Learned,
    inverse: Inverse,
    names: Names | None,
    tagged: Examples,
    photos: np.ndarray,
    withheld: np.ndarray,
    embedded: Embedded,
    groupings: list[np.ndarray],
    workers: int | None,
) -> tuple[list[Evidence], np.ndarray]:
    """The withheld photos' evidence for each grouping, and their held-out log-odds of all words without it."""
    shape = len(withheld), len(tags.words)
    size = len(FEATURES) if names else FEATURES.index("name")
    evidence = [Evidence(np.empty((size, *shape), np.float32), np.empty(len(withheld), np.float32)) for _ in groupings]
    prior = np.full((len(withheld), tagged.labels.shape[1]), UNKNOWN, np.float32)

    def fill(batch: np.ndarray) -> None:
        some, named = withheld[batch], None
        if names:
            named = held_out_names(names, as_rows(tagged.rows[photos[some]]), tags.words, learned.truth(some, shape[1]))
            prior[batch] = named[1]
        parts = held_out_evidence(tags, learned, inverse, some, embedded.take(batch), named, groupings)
        for whole, part in zip(evidence, parts, strict=True):
            whole.features[:, batch], whole.novelty[batch] = part

    list(map_threads(fill, batch_groups(groupings[-1][withheld], BATCH), workers))
    return evidence, prior


def fit_tags(
    space: Space,
    names: Names | None,
    tagged: Examples,
    word_keys: np.ndarray,
    most_landmarks: int,
    burst: int,
    workers: int | None,
) -> tuple[Names | None, Tags, Memory, Basis]:
    """The names with their lines fitted, and all the rest. Rows are read a few at a time."""
    count = len(tagged.keys)
    everyone = space.embed_some(tagged.rows, np.arange(count), workers) if count <= most_landmarks else None
    groups = _group(space, tagged, everyone.points if everyone else None, burst, workers)
    photos = np.arange(count) if everyone else thin_bursts(groups, tagged.keys)
    groups, keys, words = groups[photos], tagged.keys[photos], np.unique(tagged.labels[photos].indices)
    labels = tagged.labels[photos][:, words]
    occasions = group_occasions(groups, None if tagged.circumstances is None else tagged.circumstances[photos])
    groupings = [groups] if occasions.max() == groups.max() else [groups, occasions]
    landmarks = photos if everyone else choose_landmarks(labels, groups, keys, most_landmarks)
    withheld = withhold_groups(occasions, keys, len(word_keys))
    anchors, queries = (
        everyone.take(some) if everyone else space.embed_some(tagged.rows, photos[some], workers)
        for some in (landmarks, withheld)
    )

    names = names and _fit_names(names.beside(count), tagged, photos[landmarks], groups[landmarks], workers)
    ridge, inverse = _regress(space, names, tagged, photos, words, anchors.points, bool(everyone), workers)
    around = survey(anchors, ridge.landmarks, anchors.lengths[:, 0], groups[landmarks], workers)
    learned = Learned(keys, groups, labels.indptr, labels.indices, landmarks, count_discounts(labels, groups))
    group_count = int(groups.max()) + 1
    tags = Tags(words, ridge, fit_voters(labels, landmarks, around, group_count), _UNCALIBRATED, group_count)

    evidence, prior = _validate(tags, learned, inverse, names, tagged, photos, withheld, queries, groupings, workers)
    truth, folds = labels[withheld].astype(bool).toarray(), choose_folds(occasions[withheld])
    counted, cell_keys = weigh_cells(labels, groups, withheld), (keys[withheld], word_keys[words])
    weights, by_fold = calibrate(evidence[0].features, truth, counted, folds, cell_keys, workers)
    log_odds = np.array([prior] * len(groupings))
    for fold, without in enumerate(by_fold):
        own = np.flatnonzero(folds == fold)
        for out, whole in zip(log_odds, evidence, strict=True):
            part = Evidence(whole.features[:, own], whole.novelty[own])
            out[np.ix_(own, words)] = tags._replace(weights=without).calibrated(part, bool(names))
    memory = Memory(
        learned, around, inverse.border, np.zeros(len(words), np.int64), 0, summed_circumstances(tagged)[photos]
    )
    basis = Basis(
        inverse.factor,
        inverse.mean,
        word_keys,
        withheld,
        queries.points.astype(np.float16),
        occasions[withheld],
        log_odds,
    )
    return names, tags._replace(weights=weights), memory, basis
