from itertools import combinations, permutations

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score

from fastanno.errors import InputError
from fastanno.models.common import metrics


def test_scores_of_a_case_to_check_by_eye():
    truth = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], bool)
    scores = np.array([[9, 0, 0, 0], [0, 9, 0, 0], [0, 0, 0, 9]], "f4")
    one = metrics.annotation_scores(scores, truth, top=1)
    assert (one.precision, one.recall, one.n_plus) == (pytest.approx(1 / 3), pytest.approx(1 / 6), 1)
    assert one.f1 == pytest.approx(2 / 9)
    assert one.micro_f1 == pytest.approx(f1_score(truth, scores > 0, average="micro"))


@pytest.mark.parametrize("cells", [1, 200, 10**6])
def test_the_best_words_are_those_of_a_stable_sort(monkeypatch, cells):
    monkeypatch.setattr(metrics, "_CACHED_CELLS", cells)
    random = np.random.default_rng(2)
    truth, scores = random.random((90, 9)) < 0.3, random.choice([-np.inf, -1, 0, 2], (90, 9)).astype("f4")
    given = np.argsort(np.argsort(-scores, kind="stable")) < 5
    assert np.array_equal(metrics.top_words(scores), given)
    found, expected = metrics.annotation_scores(scores, truth), metrics.WordCounts.count(given, truth)
    np.testing.assert_equal(vars(found), vars(expected))


@pytest.mark.parametrize("cells", [1, 200, 10**6])
def test_retrieval_equals_scikit_learn_also_with_ties(monkeypatch, cells):
    monkeypatch.setattr(metrics, "_CACHED_CELLS", cells)
    random = np.random.default_rng(1)
    truth = random.random((60, 7)) < 0.5
    scores = -np.round(random.random(truth.shape) * 6 + ~truth).astype("f4")
    result = metrics.retrieval_scores(scores, truth, longest=4, min_relevant=3)
    for length in range(1, 5):
        queries = [list(q) for q in combinations(range(7), length) if truth[:, q].all(axis=1).sum() >= 3]
        expected = [average_precision_score(truth[:, q].all(axis=1), scores[:, q].sum(axis=1)) for q in queries]
        assert result.queries[length] == len(queries)
        assert result.mean_average_precision[length] == pytest.approx(np.mean(expected))


def test_chance_is_the_mean_over_all_rankings():
    every = [metrics.average_precision(np.array(order), np.array([0, 1])) for order in permutations(range(5))]
    assert metrics.chance_average_precision(5, np.array([2]))[0] == pytest.approx(np.mean(every))


def test_too_many_queries_are_refused(monkeypatch):
    monkeypatch.setattr(metrics, "MAX_QUERIES", 10)
    with pytest.raises(InputError, match="more than 10 queries"):
        metrics.retrieval_scores(np.zeros((3, 9)), np.ones((3, 9), bool))


def test_calibration_error_weighs_bins_by_size():
    claimed = np.array([[0.95, 0.95, 0.25, 0.25, 0.01]])
    assert metrics.calibration_error(claimed, np.array([[1, 0, 0, 0, 1]], bool)) == pytest.approx((0.9 + 0.5) / 4)
