"""Scoring and fitting `kde-tiled`, beside NumPy, scikit-learn and the bare matrix product."""

from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array, vstack
from threadpoolctl import threadpool_limits

from bench.peers.kde import NumpyKDE, ScikitKDE, label_matrix
from fastanno.features.moments import extract
from fastanno.models.kde import GaussianKDE
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels


@pytest.fixture(scope="module")
def tiled(corel):
    """Training rows, their labels, test rows and the tuned model."""
    rows, queries = (
        np.array([extract([load_photo(path)])[0, 24:] for path in corel.paths(part)]) for part in ("train", "test")
    )
    labels = label_matrix([label.keywords for label in read_labels(corel.train)])[0]
    return rows, labels, queries, GaussianKDE().fit(rows, labels)


@pytest.mark.kernel
@pytest.mark.parametrize("way", ["fastanno", "NumPy", "scikit-learn", "product"])
def test_scoring(measure, tiled, way):
    rows, labels, queries, model = tiled
    bandwidth, expected = model.tuned()["bandwidth"], model.predict_proba(queries)
    table = f"KDE scoring, {len(rows):,} × 108 training rows, {labels.shape[1]} words, one core"
    if way == "fastanno":
        name, role, score = "fastanno", "ours", partial(model.predict_proba, workers=1)
    elif way == "NumPy":
        name, role = "NumPy: product, exp, sparse product", "peer"
        score = NumpyKDE(rows, labels, bandwidth).predict_proba
    elif way == "scikit-learn":
        name, role = "scikit-learn: KernelDensity for each word", "peer"
        score = ScikitKDE(rows, labels, bandwidth).predict_proba
    else:
        name, role, products = "BLAS product alone", "floor", np.empty((len(queries), len(rows)), np.float32)
        score = lambda batch: np.matmul(batch, rows.T, out=products)  # noqa: E731
    rounds = 2 if way == "scikit-learn" else 100
    with threadpool_limits(1):
        found = measure(table, name, lambda: score(queries), role=role, items=len(queries), rounds=rounds)
    if role != "floor":  # scikit-learn's tree is far off for an outlying query or two
        assert np.mean(np.abs(found - expected).max(axis=1) < 1e-3) > 0.95


@pytest.mark.parametrize("times", [1, 10, 100])
def test_fitting(measure, tiled, times):
    rows, labels, _, _ = tiled
    many = np.tile(rows, (times, 1))
    if times > 1:
        many += np.random.default_rng(0).standard_normal(many.shape, np.float32) * rows.std(axis=0) / 2
    labels = vstack([csr_array(labels)] * times)
    model = measure(
        "Fitting and tuning Gaussian KDE on 108 values, all cores",
        f"{len(many):,} photos",
        lambda: GaussianKDE().fit(many, labels),
        unit="fit",
        rounds=1 if times > 10 else 3,
        warm=False,
    )
    measure.facts["withheld photos"] = len(model.held_out.photos)
