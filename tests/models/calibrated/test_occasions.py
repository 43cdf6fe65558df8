"""Time, place and folder as evidence, on a made-up collection."""

import numpy as np
import pytest

from fastanno.models.calibrated.logistic import sigmoid
from fastanno.models.calibrated.model import CalibratedRidge
from fastanno.models.calibrated.occasions import FOLDER, PLACE, TIME, group_occasions
from fastanno.models.common.metrics import WordCounts, one_word_map
from tests.worlds import WORDS, World

DAY, COUNT = 86_400, 600


def circumstances(events, kind, seed):
    """Each event is an afternoon, a town or a folder."""
    out, jitter = np.full((len(events), 4), np.nan), np.random.default_rng(seed).random(len(events))
    if kind == TIME:
        out[:, 0] = 1.6e9 + events * 9 * DAY + jitter * 10_000
    elif kind == PLACE:
        out[:, 1], out[:, 2] = events - 30 + jitter / 50, (179.99 + jitter / 50 + 180) % 360 - 180
    else:
        out[:, 3] = events
    return out


@pytest.fixture(scope="module")
def world():
    return World(COUNT)


@pytest.mark.parametrize("kind", [TIME, PLACE, FOLDER])
def test_the_word_of_one_event_goes_to_its_photos_alone(world, kind):
    events, later = np.arange(COUNT) % 30, np.arange(1000) % 60  # half of the later events are new
    tagged = world.examples(np.arange(COUNT), np.c_[world.truth, events == 7], circumstances(events, kind, 0))
    model = CalibratedRidge.from_state(world.learn(tagged).state())
    assert [(one.kind, one.words.tolist()) for one in model.fitted.circumstances] == [(kind, [WORDS])]
    chances = sigmoid(model.fitted.log_odds(world.queries, circumstances(later, kind, 1), None))
    assert np.array_equal(chances[:, WORDS] >= model.fitted.thresholds[WORDS], later == 7)
    assert np.allclose(chances[:, :WORDS], model.predict_proba(world.queries)[:, :WORDS], atol=1e-5)


def test_a_word_that_its_looks_give_is_not_tied_to_the_folder_that_holds_it(world):
    around = circumstances(world.truth[:, 0] * 1, FOLDER, 0)
    model = world.learn(world.examples(np.arange(COUNT), circumstances=around))
    elsewhere = model.fitted.log_odds(world.queries, circumstances(np.full(1000, 5), FOLDER, 0), None)
    assert np.allclose(sigmoid(elsewhere), world.learn(world.examples(np.arange(COUNT))).predict_proba(world.queries))
    assert WordCounts.count(model.held_out.probabilities >= model.threshold, world.truth).word_recall[0] < 0.98


def test_whole_occasions_are_held_out():
    world, random, events = World(COUNT), np.random.default_rng(1), np.arange(COUNT) % 60
    world.rows += 0.07 * random.normal(size=(60, world.rows.shape[1])).astype(np.float32)[events]  # one day's light
    labels = (random.random((60, WORDS)) < 0.3)[events] & (random.random((COUNT, WORDS)) < 0.5)
    undated, dated = (
        one_word_map(world.learn(world.examples(np.arange(COUNT), labels, around)).fitted.basis.log_odds[-1], labels)
        for around in (None, circumstances(events, TIME, 0))
    )
    assert undated > labels.mean() + 0.08 and dated < labels.mean() + 0.03


def test_an_import_with_one_date_is_no_occasion():
    around = np.full((90, 4), np.nan)
    around[:60, 0], around[60:65, 0] = 1e9, 2e9 + np.arange(5) * 3600
    assert sorted(np.bincount(group_occasions(np.arange(90), around)).tolist()) == [1] * 85 + [5]


def test_dates_that_come_later_are_learned(world):
    events = np.arange(COUNT) % 30
    labels = np.c_[world.truth, events == 7]
    undated = world.learn(world.examples(np.arange(COUNT), labels, np.full((COUNT, 4), np.nan)))
    tagged = world.examples(np.arange(COUNT), labels, circumstances(events, TIME, 0))
    dated = world.learn(tagged, previous=undated)
    assert not undated.fitted.circumstances and dated.fitted.basis.occasions.max() == 29
    assert world.learn(tagged, previous=dated).fitted.circumstances[0].words.tolist() == [WORDS]


def test_a_trips_dates_outrank_the_folder_that_so_far_holds_only_it(world):
    events = np.arange(COUNT) % 30
    around = np.c_[circumstances(events, TIME, 0)[:, :3], events == 7]
    model = world.learn(world.examples(np.arange(COUNT), np.c_[world.truth, events == 7], around))
    later = np.c_[circumstances(np.array([7, 45]), TIME, 1)[:, :3], [0, 1]]
    given = sigmoid(model.fitted.log_odds(world.queries[:2], later, None)) >= model.fitted.thresholds
    assert given[:, WORDS].tolist() == [True, False]
