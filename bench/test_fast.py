"""`fast`: files to keywords beside decoding alone, indexing, fitting large collections, and changing them."""

import json
import shutil
import tracemalloc
from itertools import count, cycle
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from bench.peers.floors import decode_all
from bench.peers.kde import label_matrix
from bench.processes import command
from data_tools.large_collection import history_of
from fastanno import Library
from fastanno.features.descriptor import extract
from fastanno.features.table import DESCRIPTOR
from fastanno.models.calibrated.presets import fast
from fastanno.parallel import count_workers, spans
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels
from fastanno.store.catalogue import Record
from fastanno.store.writer import Writer


@pytest.fixture(scope="module")
def store(corel, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("fast") / "photos.fastanno")
    library.index(corel.train, methods="fast")
    return library.store


@pytest.fixture(scope="module")
def photos(corel):
    return [load_photo(path) for path in corel.paths("train")]


@pytest.fixture(scope="module")
def tagged(corel, photos):
    """The training photos' rows and labels."""
    labels, _ = label_matrix([label.keywords for label in read_labels(corel.train)])
    return extract(photos), csr_array(labels)


@pytest.mark.parametrize("role", ["ours", "floor"])
@pytest.mark.parametrize("workers", sorted({1, count_workers(None)}))
@pytest.mark.parametrize("size", [pytest.param("192×128", marks=pytest.mark.kernel), "12 MP"])
def test_files_to_keywords(measure, request, store, size, workers, role):
    paths = request.getfixturevalue("small_photos" if size == "192×128" else "camera_photos")
    folder, library = Path(paths[0]).parent, Library(store, workers=workers)
    name, work = {
        "ours": ("fastanno", lambda: list(library.annotate(folder))),
        "floor": ("reading and scaled decoding alone", lambda: decode_all(paths, workers)),
    }[role]
    table = f"{size} JPEGs to keywords with fast, {'one core' if workers == 1 else f'{workers} cores'}"
    results = measure(table, name, work, role=role, items=len(paths), rounds=3)
    assert role == "floor" or len(results) == len(paths)


@pytest.mark.parametrize("stage", ["descriptor", "model"])
def test_stages(measure, photos, tagged, stage):
    batches = spans(min(len(photos), 600), 60)
    if stage == "model":
        model = fast().fit(*tagged)

    def work():
        for batch in batches:
            model.predict_proba(tagged[0][batch], workers=1) if stage == "model" else extract(photos[batch])

    measure("The stages of fast, on one core", stage, work, items=batches[-1].stop)


def test_indexing(measure, corel, store, tmp_path):
    stores = (tmp_path / str(number) for number in count())
    measure(
        f"Indexing {corel.name} with fast, fitting included",
        "as a whole command",
        lambda: command("index", corel.train, "--store", next(stores)),
        unit="index",
        rounds=2,
        warm=False,
    )
    shutil.rmtree(tmp_path)


class Blends:
    """Any number of distinct rows, made when they are read: one real row, plus a difference of two others."""

    def __init__(self, rows, size):
        self.rows, self.shape = rows.astype(np.float32), (size, rows.shape[1])
        self.rows -= self.rows.mean(axis=0)
        self.sources = np.random.default_rng(0).integers(len(rows), size=(size, 3))

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, which):
        main, second, third = self.sources[which].T
        return self.rows[main] + 0.7 * (self.rows[second] - self.rows[third])


@pytest.mark.parametrize("size", [4_500, 45_000, 450_000])
def test_fitting(measure, full, tagged, size):
    """The peak counts all that NumPy allocates in the fit."""
    rows = Blends(tagged[0], size if full else size // 1000 + 100)
    labels = tagged[1][rows.sources[:, 0]]
    tracemalloc.start()
    try:
        table, name = "Fitting fast", f"{len(rows):,} tagged photos"
        model = measure(table, name, lambda: fast().fit(rows, labels), items=len(rows), rounds=1, warm=False)
        measure.facts["peak heap, MB"] = round(tracemalloc.get_traced_memory()[1] / 1e6)
    finally:
        tracemalloc.stop()
    measure.facts["model, MB"] = round(sum(np.asarray(part).nbytes for part in model.state().values()) / 1e6)


@pytest.fixture(scope="module", params=[0, 100_000], ids=["as it is", "large"])
def library(request, corel, store, tagged, full, tmp_path_factory):
    """The collection; or grown with blends of its rows, until a fifth of 100,000 photos are tagged."""
    folder, labels = shutil.copytree(store, tmp_path_factory.mktemp("change") / "store"), read_labels(corel.train)
    photos = request.param if full else request.param // 100
    blends = Blends(tagged[0], max(photos - len(labels), 0))
    digests, mean = (
        np.random.default_rng(0).integers(2**64, size=len(blends), dtype=np.uint64),
        tagged[0].mean(axis=0, dtype=np.float32),
    )
    with Writer(folder) as writer:
        for span in spans(len(blends), 4096):
            writer.add_rows(DESCRIPTOR.key, digests[span], (blends[span] + mean).astype(np.float16))
        for number, digest in enumerate(digests.tolist()):
            writer.put(Record(f"/archive/{number // 1000:04}/IMG_{number:07}.jpg", digest))
        known = zip(digests[: max(photos // 5 - len(labels), 0)].tolist(), blends.sources[:, 0], strict=False)
        writer.statements.save({digest: history_of(labels[main]) for digest, main in known})
        writer.commit()
    Library(folder).index()
    yield Library(folder)
    shutil.rmtree(folder)


@pytest.mark.parametrize("step", ["a changed keyword and a search", "a search for a new word", "similar"])
def test_cost_follows_the_change(measure, corel, library, tmp_path, step):
    """Each search is for a word that too few photos carry to fill it, so that the model must rank."""
    about, labels, store = library.info(), iter(read_labels(corel.train)), ("--store", library.store)
    words = cycle(word.word for word in reversed(about.per_word))

    def search():
        command("search", next(words), *store)

    def change():
        label = next(label for label in labels if about.per_word[0].word not in label.keywords)
        row = {"path": label.path, "keywords": [*label.keywords, about.per_word[0].word]}
        (tmp_path / "change.jsonl").write_text(json.dumps(row))
        command("index", tmp_path / "change.jsonl", *store)
        search()

    works = {"similar": lambda: command("similar", corel.paths("test")[0], *store), "a search for a new word": search}
    table = f"Commands on {about.photos:,} photos, {about.tagged:,} of them tagged, with fast"
    measure(table, step, works.get(step, change), unit="time", rounds=3)
