"""Names, incomplete tags, answers and small changes, on a made-up collection."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logit

from fastanno.models.calibrated.answers import laplace
from fastanno.models.calibrated.model import CalibratedRidge
from fastanno.models.calibrated.thresholds import find_unseen
from fastanno.models.common.metrics import WordCounts, average_precision, one_word_map
from tests.worlds import WORDS, World, unit

FIRST = np.arange(150)


@pytest.fixture(scope="module")
def world():
    return World()


def mean_precision(world, model):
    return one_word_map(model.predict_log_relevance(world.queries), world.expected)


def precision_of(word, world, model, truth=None):
    truth = world.expected[:, word] if truth is None else truth
    return average_precision(model.predict_log_relevance(world.queries)[:, word], np.flatnonzero(truth))


def given(world, model):
    return model.predict_proba(world.queries) >= model.fitted.thresholds


def one_each(truth):
    return np.eye(WORDS)[(np.random.default_rng(0).random(truth.shape) * truth).argmax(axis=1)]


def test_names_work_with_no_tags_and_more_tags_never_make_them_worse(world):
    alone = world.learn(named=True)
    assert mean_precision(world, alone) > 0.6 and not len(alone.held_out.photos)
    sloppy = world.learn(world.examples(FIRST, one_each(world.truth[FIRST])), named=True)
    assert mean_precision(world, sloppy) > mean_precision(world, alone)
    curve = [mean_precision(world, world.learn(world.examples(np.arange(n)), named=True)) for n in (1, 10, 50, 600)]
    assert (np.diff([mean_precision(world, alone), *curve]) > -0.005).all()
    assert curve[2] > mean_precision(world, world.learn(world.examples(np.arange(50)))) + 0.03


def test_a_misleading_name_falls_back_on_the_examples():
    world = World()
    world.names[0] = world.names[1]  # as "Rose" does for a person
    tagged = world.examples(np.arange(300))
    model = world.learn(tagged, named=True)
    slopes = model.fitted.names.lines.own[:, 1] + model.fitted.names.lines.shared[1]
    assert slopes[0] < 0.25 * np.median(slopes)
    assert precision_of(0, world, model) > precision_of(0, world, world.learn(tagged)) - 0.05


def test_a_word_that_nobody_has_used_is_still_given_by_its_name(world):
    labels = world.truth.copy()
    labels[:, 0] = False
    model = world.learn(world.examples(np.arange(1200), labels), named=True)
    assert precision_of(0, world, model) > precision_of(0, world, world.learn(named=True)) - 0.02
    assert WordCounts.count(given(world, model), world.expected).word_recall[0] > 0.3


def test_a_small_thing_is_found_in_its_region():
    random = np.random.default_rng(0)
    names, rows = unit(random.normal(size=(40, 64))), unit(random.normal(size=(300, 6, 64)))
    rows[:30, 4] = unit(rows[:30, 4] + names[0])
    rows[:, 2:] *= 127
    labels = np.c_[np.zeros(300), np.arange(300) % 2]
    model = CalibratedRidge(regions=4).fit(rows.reshape(300, -1), labels, names=names)
    assert average_precision(model.predict_proba(rows.reshape(300, -1))[:, 0], np.arange(30)) > 0.45  # chance is 0.1


@pytest.mark.parametrize("named", [False, True])
def test_leaving_keywords_out_does_not_shrink_the_output(world, named):
    photos = np.arange(1200)
    whole, sloppy = (world.learn(world.examples(photos, y), named=named) for y in (None, one_each(world.truth)))
    assert sloppy.threshold < whole.threshold / 2
    assert 0.7 < given(world, sloppy).sum() / given(world, whole).sum() < 1.4


@pytest.mark.parametrize("named", [False, True])
def test_answers_teach_their_word_and_change_no_other(world, named):
    tagged = world.examples(np.arange(60))
    before, after = (world.learn(tagged, answered, named) for answered in (None, world.answers(np.arange(60, 260), 3)))
    assert precision_of(3, world, after) > precision_of(3, world, before) + 0.03
    others = np.arange(WORDS) != 3
    assert np.array_equal(*(model.predict_proba(world.queries)[:, others] for model in (before, after)))
    assert np.array_equal(given(world, before)[:, others], given(world, after)[:, others])
    assert np.array_equal(after.held_out.photos, np.arange(60))


def test_rejections_alone_remove_a_confusion():
    world = World(name_noise=0.5)
    world.names[0] = unit(world.names[0] + world.names[1])
    before = world.learn(named=True)
    likeliest = np.argsort(-before.predict_proba(world.rows)[:, 0])[:200]
    after = world.learn(answered=world.answers(likeliest[~world.truth[likeliest, 0]], 0), named=True)
    assert precision_of(0, world, after) > precision_of(0, world, before) + 0.05


@pytest.mark.parametrize("count", [1, 40])
def test_a_word_grows_from_accepted_photos_alone_and_does_not_flood(world, count):
    model = world.learn(answered=world.answers(np.flatnonzero(world.truth[:, 0])[:count], 0))
    chance, outcome = world.expected[:, 0].mean(), WordCounts.count(given(world, model), world.expected)
    assert precision_of(0, world, model) > chance + (0.02 if count == 1 else 0.4)
    assert outcome.given[0] <= 1.5 * outcome.relevant[0] and not outcome.given[1:].any()


def test_laplace_finds_the_mode_and_each_answers_own_effect(world):
    points, targets, offsets = world.rows[:40].astype(float), world.truth[:40, 0] * 1.0, np.linspace(-3, 1, 40)
    kernel, weights = 5 * np.exp(points @ points.T - 1), np.ones(40)

    def loss(coefficients):
        odds = offsets + kernel @ coefficients
        return (np.logaddexp(0, odds) - targets * odds).sum() + coefficients @ kernel @ coefficients / 2

    coefficients, effects = laplace(kernel, offsets, targets, weights)
    np.testing.assert_allclose(coefficients, minimize(loss, np.zeros(40)).x, atol=1e-3)
    without = kernel[0, 1:] @ laplace(kernel[1:, 1:], offsets[1:], targets[1:], weights[1:])[0]
    assert kernel[0] @ coefficients - effects[0] == pytest.approx(without, abs=0.05)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("landmarks", [5120, 300])
def test_a_learned_photo_is_predicted_without_itself_and_its_copies(landmarks, named):
    world = World(name_noise=0.5)
    world.rows[1] = world.rows[0] + 1e-3
    labels = world.truth.copy()
    labels[:2], wrong, missing = ~labels[0], ~labels[0], labels[0].copy()
    model = world.learn(world.examples(np.arange(1200), labels), named=named, landmarks=landmarks)
    alone, together = world.held_out(model, [0])[0], world.held_out(model, np.arange(200))
    assert alone[wrong].mean() < 0.3 and alone[missing].mean() > 0.5
    np.testing.assert_allclose(alone, together[0], atol=1e-3)
    assert np.abs(together - model.held_out.probabilities[:200]).mean() < 0.01


def test_a_word_that_cannot_be_seen_is_not_suggested(world):
    labels = np.c_[world.truth[:400], np.random.default_rng(1).random(400) < 0.45]
    model = world.learn(world.examples(np.arange(400), labels))
    assert np.isinf(model.fitted.thresholds).tolist() == [False] * WORDS + [True]


def test_a_word_that_is_given_no_better_than_at_random_is_not_suggested():
    """Both words are ranked a little better than by chance, as a person's name may be by luck."""
    truth, log_odds = np.zeros((150, 2), bool), np.tile(logit(np.linspace(0.2, 0.001, 150))[:, None], 2)
    truth[np.r_[3:60:8, 62:110:8], 0] = truth[np.r_[0:20:2, 130:150:5], 1] = True
    assert find_unseen(log_odds, truth, np.arange(150), 0.12, np.zeros(2)).tolist() == [True, False]
    assert not find_unseen(log_odds, truth, np.arange(150), 0.12, np.full(2, 12)).any()


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("landmarks", [5120, 600])
def test_small_changes_keep_the_factorisation_and_match_a_fresh_fit(world, landmarks, named):
    labels, settings = world.truth.copy(), {"named": named, "landmarks": landmarks}
    first = model = world.learn(world.examples(np.arange(1, 1199)), **settings)
    for photos in np.arange(1, 1199), np.arange(1199):
        labels[len(photos) % 50, 2] ^= True
        tagged = world.examples(photos, labels[photos])
        model = CalibratedRidge.from_state(world.learn(tagged, previous=model, **settings).state())
    assert np.shares_memory(model.fitted.basis.factor, first.fitted.basis.factor)
    fresh = world.learn(tagged, **settings)
    differences = np.abs(model.predict_proba(world.queries) - fresh.predict_proba(world.queries))
    assert np.quantile(differences, 1 if landmarks > 1200 else 0.99) < 0.02
    assert np.abs(world.held_out(model, [0, 48]) - world.held_out(fresh, [0, 48])).max() < 0.05
    many = world.learn(world.examples(photos, labels[photos[::-1]]), previous=model, **settings)
    assert not np.shares_memory(many.fitted.basis.factor, first.fitted.basis.factor)
