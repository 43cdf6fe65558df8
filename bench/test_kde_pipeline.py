"""Files to keywords with `kde-tiled`, beside the same pipeline on OpenCV and NumPy and decoding alone.

The peer and the floor get a running process for each core, so the GIL does not hold them back.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest

from bench.peers import kde_pipeline as peer
from bench.peers import moments, plain_tamura
from bench.peers.kde import NumpyKDE, label_matrix
from fastanno import Library
from fastanno.features.moments import extract
from fastanno.parallel import count_workers, spans
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels


@pytest.fixture(scope="module")
def store(corel, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("kde") / "photos.fastanno")
    library.index(corel.train, methods="kde-tiled")
    return library.store


@pytest.fixture(scope="module", params=sorted({1, count_workers(None)}))
def cores(request, corel, store):
    """A number of cores, and as many processes that hold the peer's model."""
    rows = np.array([extract([load_photo(path)])[0, 24:] for path in corel.paths("train")])
    labels, words = label_matrix([label.keywords for label in read_labels(corel.train)])
    model = NumpyKDE(rows, labels, Library(store).info().details[0].settings["bandwidth"])
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(request.param, context, peer.start_worker, (model, words)) as pool:
        yield request.param, pool


@pytest.mark.parametrize("role", ["ours", "peer", "plain", "floor"])
@pytest.mark.parametrize("size", [pytest.param("192×128", marks=pytest.mark.kernel), "12 MP"])
def test_files_to_keywords(measure, request, store, cores, size, role):
    (workers, pool), small = cores, size == "192×128"
    paths = request.getfixturevalue("small_photos" if small else "camera_photos")
    folder, library = Path(paths[0]).parent, Library(store, workers=workers)
    if role in ("peer", "plain"):
        paths = paths[: 120 * workers]

    def on_pool(task):
        batches = [paths[span] for span in spans(len(paths), 60 if small else 2)]
        return [result for results in pool.map(task, batches) for result in results]

    flags = cv2.IMREAD_COLOR if small else cv2.IMREAD_REDUCED_COLOR_8
    name, work = {
        "ours": ("fastanno", lambda: list(library.annotate(folder))),
        "peer": ("OpenCV and NumPy, tuned", lambda: on_pool(partial(peer.annotate, flags, moments.tamura))),
        "plain": ("OpenCV and NumPy, plain", lambda: on_pool(partial(peer.annotate, flags, plain_tamura.tamura))),
        "floor": ("reading and scaled decoding alone", lambda: on_pool(peer.decode)),
    }[role]
    table = f"{size} JPEGs to keywords with kde-tiled, {'one core' if workers == 1 else f'{workers} cores'}"
    results = measure(table, name, work, role=role.replace("plain", "peer"), items=len(paths), rounds=5 if small else 3)
    assert len(results) == len(paths)
    if role == "peer" and small:
        ours = [keywords[0].word for _, keywords in library.annotate(paths)]
        assert np.mean([best in words for best, words in zip(ours, results, strict=True)]) > 0.95
