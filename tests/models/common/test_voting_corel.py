"""Guo's methods on Corel5k."""

import numpy as np
import pytest

from fastanno.features.histogram import extract
from fastanno.models.common.metrics import annotation_scores
from fastanno.models.common.resolutions import Quantizer
from fastanno.models.knn import NearestNeighbours
from fastanno.models.mq import PAPER_LENGTHS, MultipleQuantization
from tests.corel import corel_arrays
from tests.naive import guo


@pytest.fixture(scope="module")
def corel(data):
    return corel_arrays(data, extract)


def test_mq_is_nearly_as_good_as_knn(corel):
    training, (test, truth) = corel
    models = NearestNeighbours(), MultipleQuantization()
    knn, mq = (annotation_scores(model.fit(*training).predict_proba(test), truth).f1 for model in models)
    assert knn >= 0.175 and mq >= 0.92 * knn


def test_codes_and_shared_counts_equal_the_naive_ones(corel):
    (train, labels), (test, _) = corel
    codes = guo.codes(train, train)
    np.testing.assert_array_equal(Quantizer.learn(train, PAPER_LENGTHS).codes(train), codes)
    expected = guo.nearest(-guo.shared_counts(guo.codes(test, train), codes), 20)[0]
    np.testing.assert_array_equal(MultipleQuantization(20, rerank=False).fit(train, labels).voters(test), expected)
