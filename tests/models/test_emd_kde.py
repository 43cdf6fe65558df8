from collections import Counter

import numpy as np
import pytest

from fastanno.errors import InputError
from fastanno.kernels.emd.distance import normalise_signatures, solve_pairs
from fastanno.models import emd, emd_kde
from fastanno.models.emd import emd_matrix
from fastanno.models.emd_kde import PRUNING_ERROR, EmdKDE
from tests.naive.emd import log_probabilities
from tests.signatures import degenerate_signatures, random_signatures


def collection(count, make=random_signatures):
    """Signatures and their words: light, red, yellow, dark, and one of the first photo's own."""
    rows = make(0, count)
    means = rows[:, :, 1:].mean(axis=1)
    high = means > np.median(means, axis=0)
    return rows, np.column_stack([high, ~high[:, 0], np.arange(count) == 0])


@pytest.fixture(scope="module")
def fitted():
    return EmdKDE().fit(*collection(300))


@pytest.mark.parametrize("make", [random_signatures, degenerate_signatures])
@pytest.mark.parametrize("bandwidth", [1e-3, 0.1, 1, 5, 1e3])
def test_pruning_keeps_its_promise_and_rare_words_stay_accurate(make, bandwidth):
    rows, labels = collection(300, make)
    labels[1:200:3] = False
    queries = np.concatenate([make(1, 40), rows[:5], rows[:3] * (1, 5, 5, 5)])
    model = EmdKDE(bandwidth, 2 * bandwidth).fit(rows, labels)
    distances = emd_matrix(queries, rows)

    probabilities = model.predict_proba(queries)
    exact = np.exp(log_probabilities(distances, labels, bandwidth))
    assert np.abs(probabilities - exact).max() <= PRUNING_ERROR
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(
        model.predict_log_relevance(queries), log_probabilities(distances, labels, 2 * bandwidth), 1e-5, 1e-3
    )


def test_bounds_spare_most_solves():
    model = EmdKDE(0.5, 0.5).fit(*collection(300))
    assert model.pruned_distances(normalise_signatures(random_signatures(1, 30)))[1].mean() < 0.3


def test_tuning_learns_and_scores_photos_without_themselves(fitted):
    labels, held_out = collection(300)[1], fitted.held_out
    assert 0.1 < fitted.tuned()["bandwidth"] < 20
    lighter = held_out.probabilities[:, 0] > held_out.probabilities[:, 3]
    assert (lighter == labels[held_out.photos, 0]).mean() > 0.8
    assert held_out.probabilities[0, 4] == 0


def test_a_long_burst_does_not_score_itself():
    rows, own_words = np.repeat(random_signatures(0, 20), 15, axis=0), np.repeat(np.eye(20), 15, axis=0)
    rows[:, :, 1:] += np.random.default_rng(0).normal(0, 0.2, (300, 16, 3))
    assert not EmdKDE().fit(rows, own_words).held_out.probabilities[own_words == 1].any()


def test_tuning_solves_each_pair_at_most_once(monkeypatch):
    solves = Counter()

    def counted(a, b, wanted, out):
        solves.update(frozenset((a[i, 0, 1], b[j, 0, 1])) for i, j in zip(*wanted.nonzero(), strict=True))
        solve_pairs(a, b, wanted, out)

    for module in emd, emd_kde:
        monkeypatch.setattr(module, "solve_pairs", counted)
    monkeypatch.setattr("fastanno.models.common.density.withhold", lambda photos, words, most: np.arange(0, photos, 2))
    EmdKDE().fit(*collection(100), workers=1)
    assert set(solves.values()) == {1}
    assert len(solves) == 50 * 49 // 2 + 50 * 50


def test_the_same_bits_in_any_batch_and_after_saving(fitted):
    queries, restored = random_signatures(1, 21), EmdKDE.from_state(fitted.state())
    for name in "predict_proba", "predict_log_relevance":
        together = getattr(fitted, name)(queries, workers=2)
        assert (together == np.concatenate([getattr(restored, name)(row[None]) for row in queries])).all()
        assert getattr(fitted, name)(queries[:0]).shape == (0, 5)
    again = EmdKDE().fit(*collection(300), workers=1)
    assert again.tuned() == fitted.tuned() == restored.tuned()
    assert (again.held_out.log_relevance == fitted.held_out.log_relevance).all()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_photos_that_are_all_the_same(count):
    rows = np.repeat(random_signatures(0, 1), count, axis=0)
    model = EmdKDE().fit(rows, np.ones((count, 2)))
    np.testing.assert_allclose(model.predict_proba(rows), 0.5, rtol=1e-5)


def test_nearest_searches_the_rows_it_is_given(fitted):
    rows = random_signatures(2, 50)
    positions, distances = fitted.nearest(rows[7:9], rows, 3)
    assert positions[:, 0].tolist() == [7, 8]
    np.testing.assert_allclose(distances, np.sort(emd_matrix(rows[7:9], rows))[:, :3], rtol=1e-6)
    assert fitted.nearest(rows[:2], rows[:0], 3)[0].shape == (2, 0)


def test_bad_use_is_explained(fitted):
    with pytest.raises(InputError, match="call fit"):
        EmdKDE().predict_proba(random_signatures(0, 1))
    with pytest.raises(InputError, match=r"rows\[0\] has a negative mass"):
        fitted.predict_proba(-random_signatures(0, 1))
    with pytest.raises(InputError, match="labels must"):
        EmdKDE().fit(random_signatures(0, 3), np.ones((2, 2)))
