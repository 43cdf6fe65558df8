"""The EMD kernel on Corel5k: against POT, against the paper's figures, and with and without pruning."""

import numpy as np
import pytest

from fastanno.features.signature import extract
from fastanno.models.common.metrics import annotation_scores, one_word_map
from fastanno.models.emd import emd_matrix
from fastanno.models.emd_kde import PRUNING_ERROR, EmdKDE
from tests.corel import corel_arrays
from tests.signatures import pot_matrix


@pytest.fixture(scope="module")
def corel(data):
    return corel_arrays(data, extract)


def test_agrees_with_pot_on_100_000_pairs(corel):
    (train, _), (test, _) = corel
    a, b = test[:400:2], train[::9]
    assert len(a) * len(b) == 100_000
    np.testing.assert_allclose(emd_matrix(a, b), pot_matrix(a, b), rtol=2e-6)


def test_reaches_the_paper_and_pruning_costs_nothing(corel):
    training, (test, truth) = corel
    model = EmdKDE().fit(*training)
    pruned, exact = model.predict_proba(test), np.exp(model.predict_log_proba(test))
    assert annotation_scores(pruned, truth).f1 >= 0.174
    assert one_word_map(model.predict_log_relevance(test), truth) >= 0.268
    assert np.abs(pruned - exact).max() <= PRUNING_ERROR
    assert annotation_scores(pruned, truth).f1 == pytest.approx(annotation_scores(exact, truth).f1, abs=0.002)
    assert one_word_map(pruned, truth) == pytest.approx(one_word_map(exact, truth), abs=0.002)
