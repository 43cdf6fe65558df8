"""Fitting the calibrated model: names, tags, answers and circumstances in turn, and then the thresholds."""

from typing import TYPE_CHECKING

import numpy as np

from fastanno.models.calibrated.answers import ANCHORS, MOST_PHOTOS, fit_answers
from fastanno.models.calibrated.fitted import Fitted, Recall
from fastanno.models.calibrated.logistic import SUREST, log_sigmoid, sigmoid
from fastanno.models.calibrated.names import read_names
from fastanno.models.calibrated.occasions import KINDS, Known, fit_circumstance
from fastanno.models.calibrated.space import BATCH, Space
from fastanno.models.calibrated.tags.fit import UNKNOWN, fit_tags
from fastanno.models.calibrated.tags.update import update_tags
from fastanno.models.calibrated.thresholds import CAUTIOUS, find_unseen, tune_threshold, with_answers
from fastanno.models.calibrated.training import Examples, TrainingSet, positions_of, uniform
from fastanno.models.common.base import HeldOut, as_rows
from fastanno.parallel import run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_ANSWERED = 5 * MOST_PHOTOS  # photos whose answers are looked at; a sample, past that


def _learn_tags(
    fitted: Fitted, training: TrainingSet, previous: Fitted | None, landmarks: int, burst: int, workers: int | None
) -> Fitted:
    space, tagged = fitted.space, training.tagged
    places = positions_of(training.word_keys, previous.word_keys if previous else training.word_keys[:0])
    known = previous and previous.names
    names = training.text and read_names(training.text, space, training.sample, known, places, workers)
    if tagged is None:
        return fitted._replace(names=names)
    if previous and previous.tags and previous.memory and previous.basis:
        trained = names._replace(lines=known.lines.take(places), trust=known.trust) if names and known else None
        earlier = previous.tags, previous.memory, previous.basis
        if updated := update_tags(space, trained, tagged, earlier, places, landmarks, workers):
            return fitted._replace(names=trained, tags=updated[0], memory=updated[1], basis=previous.basis)
    names, tags, memory, basis = fit_tags(space, names, tagged, training.word_keys, landmarks, burst, workers)
    return fitted._replace(names=names, tags=tags, memory=memory, basis=basis)


def _learn_answers(
    fitted: Fitted, training: TrainingSet, answered: Examples, workers: int | None
) -> tuple[Fitted, Examples, np.ndarray]:
    """Also the answered photos that were used, and their held-out log-odds of the answered words."""
    used = np.sort(np.argsort(uniform(answered.keys, 5), kind="stable")[:_MOST_ANSWERED])
    keys, words, tagged = answered.keys[used], np.unique(answered.labels[used].indices), training.tagged

    def rows_of(sought: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert tagged
        return np.ones(len(sought), bool), tagged.rows[positions_of(sought, tagged.keys)]

    def predict(rows: np.ndarray, recall: Recall | None) -> tuple[np.ndarray, ...]:
        embedded = fitted.space.embed(rows := as_rows(rows))
        return (
            embedded.points,
            fitted.before_answers(rows, embedded, recall)[:, words],
            fitted.region_gains(rows, words),
        )

    parts = run_blocks(
        lambda span: predict(answered.rows[used[span]], Recall(keys[span], rows_of)), len(used), BATCH, workers
    )
    anchors = np.unique(np.linspace(0, len(training.sample) - 1, ANCHORS).astype(int))
    points, offsets, gains = map(np.concatenate, zip(*parts, predict(training.sample[anchors], None), strict=True))
    counts = tagged.labels.sum(axis=0)[words] if tagged else np.zeros(len(words))
    answers = fit_answers(words, answered.labels[used][:, words], keys, points, offsets, gains, counts, workers)
    held_out = offsets[: len(used)] + answers.correction(
        points[: len(used)], offsets[: len(used)], gains[: len(used)], keys
    )
    circumstances = None if answered.circumstances is None else answered.circumstances[used]
    return (
        fitted._replace(answers=answers),
        Examples(answered.rows, answered.labels[used], keys, circumstances),
        held_out,
    )


def _validation(fitted: Fitted, tagged: Examples, workers: int | None) -> tuple[np.ndarray, np.ndarray]:
    """The withheld photos' positions in `tagged`, and `Basis.log_odds` for today's words and answers."""
    assert fitted.basis and fitted.memory
    basis = fitted.basis
    keys = fitted.memory.learned.keys[basis.withheld]
    photos, places = positions_of(keys, tagged.keys), positions_of(fitted.word_keys, basis.word_keys)
    log_odds = basis.log_odds.take(places, axis=2)
    log_odds[..., places < 0] = UNKNOWN

    def answer(span: slice) -> None:
        points = basis.points[span].astype(np.float32)
        rows = as_rows(tagged.rows[photos[span]]) if fitted.names else points  # only names read them
        for odds in log_odds:
            fitted.add_answers(odds[span], rows, points, keys[span])

    run_blocks(answer, len(photos) if fitted.answers else 0, BATCH, workers)
    return photos, log_odds


def _accepted(tagged: Examples, answered: Examples | None) -> "csr_array":
    """The accepted words of the tagged photos, in the shape of their labels."""
    from scipy.sparse import csr_array  # slow to import

    if answered is None:
        return csr_array(tagged.labels.shape, dtype=np.float32)
    cells = answered.labels.tocoo()
    photos = positions_of(answered.keys, tagged.keys)[cells.row]
    kept = (photos >= 0) & (cells.data > 0)
    return csr_array((cells.data[kept], (photos[kept], cells.col[kept])), tagged.labels.shape)


def _known(fitted: Fitted, tagged: Examples, answered: Examples | None) -> tuple[Known, np.ndarray]:
    """The tagged photos and then those with only answers, and the positions of the latter in `answered`."""
    from scipy.sparse import csr_array, vstack  # slow to import

    assert fitted.memory and fitted.tags and tagged.circumstances is not None
    places, count = positions_of(tagged.keys, fitted.memory.learned.keys), len(tagged.keys)
    groups = np.where(places >= 0, fitted.memory.learned.groups[places], fitted.tags.group_count)
    others, signs, circumstances = np.zeros(0, int), tagged.labels[:0], tagged.circumstances
    carried = tagged.labels.maximum(_accepted(tagged, answered))
    if answered and answered.circumstances is not None:
        others = np.flatnonzero(positions_of(answered.keys, tagged.keys) < 0)
        signs, circumstances = answered.labels[others], np.r_[circumstances, answered.circumstances[others]]
    yes: csr_array = vstack([carried, signs.maximum(0)], "csr")
    told: csr_array = vstack([csr_array(tagged.labels.shape, dtype=np.float32), abs(signs)], "csr")
    groups = np.r_[groups, groups.max() + 1 + np.arange(len(others))]
    return Known(circumstances, yes, told, np.arange(len(groups)) < count, groups), others


def _considered(fitted: Fitted, previous: Fitted | None) -> np.ndarray:
    """The words that circumstances may help. After a small change: those that they did, or with new labels."""
    if not (previous and fitted.tags and fitted.memory and fitted.basis is previous.basis):
        return np.ones(len(fitted.word_keys), bool)
    helped = [previous.word_keys[one.words] for one in previous.circumstances]
    considered = np.isin(fitted.word_keys, np.concatenate([fitted.word_keys[:0], *helped]))
    considered[fitted.tags.words] |= fitted.memory.changes > 0
    considered[fitted.answers.words if fitted.answers else []] = True
    return considered


def _learn_circumstances(
    fitted: Fitted,
    tagged: Examples,
    answered: tuple[Examples, np.ndarray] | None,
    photos: np.ndarray,
    log_odds: np.ndarray,
    unseen: np.ndarray,
    considered: np.ndarray,
) -> tuple[Fitted, np.ndarray]:
    """Also the withheld `photos`' log-odds to report: on new occasions, but for the words of a time or place."""
    known, others = _known(fitted, tagged, answered and answered[0])
    more = np.full((len(others), len(fitted.word_keys)), UNKNOWN, np.float32)
    if answered and fitted.answers:
        more[:, fitted.answers.words] = answered[1][others]
    scored, odds = np.r_[photos, len(tagged.keys) + np.arange(len(others))], np.r_[log_odds[0], more]
    fits = [fit for kind in KINDS if (fit := fit_circumstance(kind, known, scored, odds, unseen, considered))]
    reported, best = log_odds[-1].copy(), np.zeros(len(unseen))
    for one, changes in fits:
        chosen = one.confined & (one.gains > best[one.words])
        words = one.words[chosen]
        reported[:, words], best[words] = log_odds[0][:, words] + changes[: len(photos), chosen], one.gains[chosen]
    return fitted._replace(circumstances=tuple(one for one, _ in fits)), reported


def learn(
    space: Space, training: TrainingSet, previous: Fitted | None, landmarks: int, burst: int, workers: int | None
) -> tuple[Fitted, HeldOut]:
    """The model, and its held-out predictions. `previous` must have the same space."""
    words, tagged = len(training.word_keys), training.tagged
    fitted = Fitted(space, training.sample.shape[1], training.word_keys, CAUTIOUS, np.zeros(0))
    fitted, answered = _learn_tags(fitted, training, previous, landmarks, burst, workers), None
    if training.answered:
        fitted, used, held_out = _learn_answers(fitted, training, training.answered, workers)
        answered = used, held_out

    photos, reported = np.zeros(0, np.int64), np.zeros((0, words), np.float32)
    groups = fitted.basis.occasions if fitted.basis else photos
    threshold, unseen, answers = CAUTIOUS, np.zeros(words, bool), np.zeros(words)
    if fitted.answers:
        answers[fitted.answers.words] = fitted.answers.counts
    if tagged and fitted.basis:
        photos, log_odds = _validation(fitted, tagged, workers)
        truth, reported = tagged.labels[photos].astype(bool).toarray(), log_odds[-1]
        # Without the answers, so that reviewing one word moves no other.
        kept = previous.threshold if previous and fitted.basis is previous.basis else None
        threshold = kept or tune_threshold(sigmoid(fitted.basis.log_odds[0]), truth)
        unseen = find_unseen(reported, truth, fitted.basis.occasions, threshold, answers)
        if tagged.circumstances is not None:
            fitted, reported = _learn_circumstances(
                fitted, tagged, answered, photos, log_odds, unseen, _considered(fitted, previous)
            )
        # Nothing shows whether a word that no tagged photo carries is right, and the model chose what was accepted.
        unscored = _accepted(tagged, training.answered)[photos].astype(bool).toarray() & ~truth
        reported = np.where(unscored | (tagged.labels.sum(axis=0) == 0), np.float32(-SUREST), reported)
    for one in fitted.circumstances:
        unseen[one.words] = False
    thresholds = np.where(unseen, np.inf, with_answers(threshold, answers)).astype(np.float32)
    logs = log_sigmoid(reported)
    return fitted._replace(threshold=threshold, thresholds=thresholds), HeldOut(photos, np.exp(logs), logs, groups)
