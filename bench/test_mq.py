"""Guo's methods on up to a million photos, beside faiss.

The photos are variants of the training photos, and the queries variants of the test photos. Five neighbours
vote in every row, by the same rule. Our times include the vote; faiss's are for the search alone. Recall is
the share found of the five nearest by L1.
"""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from bench.peers import neighbours as peers
from data_tools.large_collection import make_store
from fastanno import Library
from fastanno.features.histogram import extract
from fastanno.features.table import HISTOGRAM
from fastanno.kernels.search.hamming import interleave, nearest_codes
from fastanno.kernels.search.nearest import nearest_rows
from fastanno.models.common.metrics import annotation_scores
from fastanno.models.common.voting import vote_shares
from fastanno.models.knn import NearestNeighbours
from fastanno.models.lattice import Lattice
from fastanno.models.mq import MultipleQuantization
from fastanno.photos.decode import load_photo
from fastanno.store.snapshot import Snapshot

K = 5
SAME = 0.98  # a peer gets the least effort at which it has this share of mq's score
SCANNED = 500  # queries that the linear scans are timed on


@pytest.fixture(autouse=True)
def one_thread():
    peers.load_faiss()
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="module")
def stores(corel, kept, full):
    """The made collection, with mq fitted, and the made queries."""
    folders = kept / "variants.fastanno", kept / "variant-queries.fastanno"
    sizes = (1_000_000, 2000) if full else (3000, 60)
    for labels, folder, photos in zip((corel.train, corel.test), folders, sizes, strict=True):
        if not folder.exists():
            make_store(labels, folder.with_suffix(".partial"), photos)
            folder.with_suffix(".partial").rename(folder)
    Library(folders[0]).index()
    return folders


@pytest.fixture(scope="module")
def made(stores):
    """The rows and the sparse labels of the made collection, then of the queries."""
    snapshots = [Snapshot.open(folder) for folder in stores]
    numbers = {word: number for number, word in enumerate(snapshots[0].catalogue.spelled)}
    parts = []
    for store in snapshots:
        keywords, unknown = store.catalogue.keywords, len(numbers)
        columns = np.array([numbers.get(word, unknown) for word in store.catalogue.spelled])[keywords.values]
        shape = len(store.catalogue), unknown + 1
        labels = csr_array((np.ones(len(columns), bool), columns, keywords.offsets), shape)[:, :unknown]
        parts += [store.rows(HISTOGRAM.key, np.arange(shape[0])), labels]
    return parts


@dataclass
class Contest:
    rows: np.ndarray
    labels: csr_array
    queries: np.ndarray
    truth: np.ndarray

    @property
    def searching(self):
        return f"Annotating from {len(self.rows):,} histograms, one core"

    @property
    def building(self):
        return f"Building an index of {len(self.rows):,} histograms, one core"

    @cached_property
    def exact(self):
        return nearest_rows(self.queries, self.rows, K)[0]

    @cached_property
    def mq(self):
        return MultipleQuantization(K).fit(self.rows, self.labels)

    def scores(self, voters):
        votes = vote_shares(self.mq.state(), voters, np.empty(self.truth.shape, np.float32))
        recall = (voters[:, :, None] == self.exact[:, None]).any(axis=2).mean()
        return {"F1": round(annotation_scores(votes, self.truth).f1, 4), "recall": round(float(recall), 3)}


@pytest.fixture(scope="module", params=[100, 10, 1], ids=["hundredth", "tenth", "whole"])
def contest(request, made):
    rows, labels, queries, truth = made
    photos = len(rows) // request.param
    return Contest(rows[:photos], labels[:photos], queries, truth.toarray())


def bytes_a_photo(model):
    state = model.state()
    return round(sum(getattr(value, "nbytes", 0) for value in state.values()) / state["photos"])


def test_building_mq(measure, contest):
    """The whole of `fit`: the index, and the cross-validation that tunes k."""
    facts = {"bytes a photo": bytes_a_photo(contest.mq)}
    measure(
        contest.building,
        "mq, with tuning",
        lambda: MultipleQuantization().fit(contest.rows, contest.labels, workers=1),
        unit="build",
        rounds=2,
        warm=False,
        **facts,
    )


def test_mq(measure, contest):
    model, queries = contest.mq, contest.queries
    facts = contest.scores(model.voters(queries))
    measure(
        contest.searching,
        "mq",
        lambda: model.predict_proba(queries, workers=1),
        items=len(queries),
        unit="query",
        rounds=10,
        **facts,
    )


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("knn", lambda: NearestNeighbours(K)),
        ("lattice, 8 bins", lambda: Lattice(K, bins=8)),
        ("mq as printed", lambda: MultipleQuantization(K, rerank=False)),
    ],
    ids=["knn", "lattice", "printed"],
)
def test_the_other_methods(measure, contest, name, make):
    model, queries = make().fit(contest.rows, contest.labels), contest.queries[:SCANNED]
    facts = contest.scores(model.voters(contest.queries)) | {"bytes a photo": bytes_a_photo(model)}
    measure(
        contest.searching,
        name,
        lambda: model.predict_proba(queries, workers=1),
        items=len(queries),
        unit="query",
        rounds=2,
        warm=False,
        **facts,
    )


def test_faiss_flat(measure, contest):
    """By L2, in one large batch: faiss's fastest exact search."""
    index, queries = peers.flat(contest.rows), contest.queries
    found = measure(
        contest.searching,
        "faiss IndexFlatL2",
        lambda: index.search(queries, K)[1],
        role="peer",
        items=len(queries),
        unit="query",
        rounds=2,
        warm=False,
        BLAS=peers.blas_kernels(),
    )
    measure.facts.update(contest.scores(found))


PEERS = {
    "faiss IVF, √n lists": lambda rows: peers.ivf(rows, round(len(rows) ** 0.5)),
    "faiss IVF, 4√n lists": lambda rows: peers.ivf(rows, round(4 * len(rows) ** 0.5)),
    "faiss HNSW": peers.hnsw,
}


@pytest.fixture(scope="module")
def built():
    """The index that each peer last built, so that it is not built a second time."""
    return {}


@pytest.mark.parametrize("name", PEERS, ids=["ivf", "ivf4", "hnsw"])
def test_building_faiss(measure, contest, built, name):
    built[name] = measure(
        contest.building, name, lambda: PEERS[name](contest.rows), role="peer", unit="build", rounds=1, warm=False
    )


@pytest.mark.parametrize("score", ["F1", "recall"])
@pytest.mark.parametrize("name", PEERS, ids=["ivf", "ivf4", "hnsw"])
def test_faiss_tuned_to_match(measure, contest, built, name, score):
    """The effort is chosen on the queries themselves, which favours faiss."""
    if name not in built or built[name].ntotal != len(contest.rows):
        built[name] = PEERS[name](contest.rows)
    index, queries = built[name], contest.queries
    wanted = SAME * contest.scores(contest.mq.voters(queries))[score]
    for effort in peers.efforts(index):
        facts = contest.scores(index.search(queries, K)[1]) | {"effort": effort}
        if facts[score] >= wanted:
            break
    measure(
        contest.searching,
        f"{name}, at mq's {score}",
        lambda: index.search(queries, K),
        role="peer",
        items=len(queries),
        unit="query",
        **facts,
    )


@pytest.mark.kernel
@pytest.mark.parametrize("role", ["ours", "peer"])
@pytest.mark.parametrize(("bits", "batch"), [(64, 100), (512, 100), (512, 1)])
def test_hamming(measure, full, bits, batch, role):
    codes = np.random.default_rng(0).integers(2**64, size=(1_000_000 if full else 999, bits // 64), dtype=np.uint64)
    queries = ~codes[:batch]
    table = f"Ten nearest of {len(codes):,} codes of {bits} bits, in batches of {batch}, one core"
    timing = {"items": batch, "unit": "query", "rounds": 5 if batch > 1 else 50}
    if role == "ours":
        groups = interleave(codes)
        measure(table, "fastanno", lambda: nearest_codes(queries, groups, len(codes), 10), **timing)
    else:
        index = peers.binary_flat(codes)
        measure(table, "faiss IndexBinaryFlat", lambda: index.search(queries.view(np.uint8), 10), role=role, **timing)


def opencv_histogram(photo):
    planes = [
        (image, channel) for image in (photo, cv2.cvtColor(photo, cv2.COLOR_RGB2HSV_FULL)) for channel in range(3)
    ]
    colours = [cv2.calcHist([image], [channel], None, [8], [0, 256]).ravel() for image, channel in planes]
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    size, angle = cv2.cartToPolar(*(cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))))
    gradients = np.bincount((angle.ravel() * (8 / np.pi) + 0.5).astype(np.uint8) & 15, size.ravel(), 16)
    return np.concatenate([np.concatenate(colours) / photo.size, gradients / gradients.sum()])


@pytest.mark.kernel
@pytest.mark.parametrize("role", ["ours", "peer"])
def test_histogram(measure, corel, role):
    photos = [load_photo(path) for path in corel.paths("test")[::8]]
    cv2.setNumThreads(1)
    name, work = {
        "ours": ("fastanno", lambda: extract(photos)),
        "peer": ("OpenCV and NumPy", lambda: [opencv_histogram(photo) for photo in photos]),
    }[role]
    measure("RGB, HSV and gradient histograms, one core", name, work, role=role, items=len(photos), rounds=20)


@pytest.mark.parametrize("large", [False, True], ids=["small", "large"])
def test_similar(measure, corel, stores, tmp_path, large):
    store = stores[0] if large else tmp_path / "small"
    if not large:
        Library(store).index(corel.train, methods="mq")
    command = [sys.executable, "-m", "fastanno", "similar", corel.paths("test")[0], "--store", store]
    measure(
        "similar --method mq, the whole command",
        f"{Library(store).info().photos:,} photos",
        lambda: subprocess.run(command, check=True, capture_output=True),
        unit="command",
    )
