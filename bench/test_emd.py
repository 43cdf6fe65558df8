"""The EMD kernel: signatures, exact solves, annotation, tuning and indexing."""

import shutil

import cv2
import numpy as np
import ot
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from bench.peers.neighbours import load_faiss
from fastanno import Library, emd_matrix
from fastanno.features.signature import extract, sample_colours
from fastanno.kernels.emd.distance import normalise_signatures
from fastanno.kernels.image.kmeans import CLUSTERS, ROUNDS
from fastanno.kernels.image.lab import to_lab
from fastanno.models.common.metrics import annotation_scores, one_word_map
from fastanno.models.emd_kde import EmdKDE
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels
from tests.naive.kmeans import quantisation_error

SIGNATURES = "16-colour signature, one core"
SOLVES = "One exact 16×16 EMD, one core"
ANNOTATION = "kde-emd: annotating test photos from their signatures, one core"
TUNING = "kde-emd: fitting and tuning, two cores"


@pytest.fixture(autouse=True)
def one_thread_for_peers():
    load_faiss()
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def parts(corel):
    """The signatures and the truth of the training photos, then those of the test photos."""
    labels = [list(read_labels(path)) for path in (corel.train, corel.test)]
    words = sorted({word for label in labels[0] for word in label.keywords})
    return [
        (
            extract([load_photo(label.path) for label in part]),
            np.array([[word in label.keywords for word in words] for label in part]),
        )
        for part in labels
    ]


@pytest.fixture(scope="module")
def model(parts):
    return EmdKDE().fit(*parts[0])


@pytest.fixture(scope="module")
def photos(corel):
    return [load_photo(path) for path in corel.paths("test")[::8]]


def points(planes):
    return np.ascontiguousarray(planes.reshape(3, -1).T)


def note_error(measure, photos, centres):
    errors = [quantisation_error(points(to_lab(photo)), own) for photo, own in zip(photos, centres, strict=True)]
    measure.facts["squared error over all pixels"] = round(float(np.mean(errors)), 2)


@pytest.mark.kernel
def test_signatures(measure, photos):
    found = measure(SIGNATURES, "fastanno, from RGB", lambda: extract(photos), items=len(photos), rounds=20)
    note_error(measure, photos, found[:, :, 1:])


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("name", "colours", "settings"),
    [
        ("faiss, from Lab, its defaults", to_lab, {}),
        ("faiss, from Lab, our pixels and rounds", sample_colours, {"niter": ROUNDS}),
    ],
)
def test_signatures_by_faiss(measure, photos, name, colours, settings):
    def centres(pixels):
        peer = load_faiss().Kmeans(3, CLUSTERS, **settings)
        peer.train(pixels)
        return peer.centroids

    given = [points(colours(photo)) for photo in photos]
    found = measure(SIGNATURES, name, lambda: list(map(centres, given)), role="peer", items=len(photos), rounds=3)
    note_error(measure, photos, found)


def by_opencv(a, b):
    return cv2.EMD(a, b, cv2.DIST_L2)[0]


def by_pot(a, b):
    return ot.emd2(a[:, 0].copy(), b[:, 0].copy(), cdist(a[:, 1:], b[:, 1:]), check_marginals=False)


def sample_pairs(parts, count):
    """Test and training signatures, drawn evenly from all the pairs."""
    random = np.random.default_rng(0)
    return [signatures[random.integers(len(signatures), size=count)] for signatures, _ in parts[::-1]]


@pytest.mark.kernel
def test_solve(measure, parts):
    a, b = parts[1][0][::5], parts[0][0]
    measure(SOLVES, "fastanno.emd_matrix", lambda: emd_matrix(a, b, workers=1), items=len(a) * len(b), unit="pair")


@pytest.mark.kernel
@pytest.mark.parametrize(
    ("name", "solve", "prepare"), [("cv2.EMD", by_opencv, np.array), ("POT", by_pot, normalise_signatures)]
)
def test_solve_by_peers(measure, full, parts, name, solve, prepare):
    a, b = map(prepare, sample_pairs(parts, 4000 if full else 20))
    found = measure(SOLVES, name, lambda: list(map(solve, a, b)), role="peer", items=len(a), unit="pair", rounds=3)
    ours = np.diag(emd_matrix(a[:300], b[:300]))
    measure.facts["greatest relative difference from ours"] = f"{np.abs(found[:300] / ours - 1).max():.0e}"


def test_annotation(measure, parts, model):
    test, truth = parts[1]
    found = measure(ANNOTATION, "fastanno, pruned", lambda: model.predict_proba(test, workers=1), items=len(test))
    measure.facts["F1"] = round(annotation_scores(found, truth).f1, 4)
    measure.facts["pairs solved"] = f"{model.pruned_distances(normalise_signatures(test))[1].mean():.0%}"
    measure.facts["greatest error of a probability"] = (
        f"{np.abs(found - np.exp(model.predict_log_proba(test))).max():.0e}"
    )


def test_annotation_over_all_pairs(measure, parts, model):
    test, truth = parts[1]
    found = measure(
        ANNOTATION, "fastanno, all pairs", lambda: model.predict_log_proba(test, workers=1), items=len(test), rounds=3
    )
    measure.facts["F1"] = round(annotation_scores(found, truth).f1, 4)
    measure.facts["one-word mAP"] = round(one_word_map(model.predict_log_relevance(test), truth), 4)


def test_annotation_by_opencv(measure, full, parts):
    """Times a sample of the pairs, as many as a few photos have. The sums over words are not counted."""
    photos = 6 if full else 1
    a, b = sample_pairs(parts, photos * len(parts[0][0]))
    measure(ANNOTATION, "cv2.EMD, all pairs", lambda: list(map(by_opencv, a, b)), role="peer", items=photos, rounds=3)


@pytest.mark.parametrize("times", [1, 10])
def test_tuning(measure, parts, model, times):
    """The larger collection is the training photos again and again, each copy with its clusters moved."""
    signatures, truth = (np.concatenate([array] * times) for array in parts[0])
    copies = signatures[len(parts[0][0]) :, :, 1:]
    copies += np.random.default_rng(0).normal(0, 3, copies.shape)
    measure(
        TUNING,
        f"{len(signatures):,} photos",
        lambda: EmdKDE().fit(signatures, truth, workers=2),
        unit="fit",
        rounds=1,
        warm=False,
    )


def test_index(measure, corel, model, tmp_path):
    store = tmp_path / "store"
    measure(
        "index --method kde-emd, tuning included, two cores",
        corel.name,
        lambda: Library(store, workers=2).index(corel.train, methods=["kde-emd"]),
        unit="index",
        rounds=2,
        setup=lambda: shutil.rmtree(store, ignore_errors=True),
        photos=len(corel.paths("train")),
    )
