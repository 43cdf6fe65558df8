"""An exported store gives the same results, and holds nothing that names a photo."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastanno import Library
from fastanno.errors import InputError, StoreError
from fastanno.features.table import THUMBNAIL
from fastanno.library.commands import export
from fastanno.library.methods import METHODS
from fastanno.library.session.session import Session
from fastanno.store.snapshot import Snapshot


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_private(library, folder, *texts):
    store, saved = Snapshot.open(library.store), b"".join(contents(folder).values())
    photos = np.arange(len(store.catalogue))
    secrets = [text.encode() for text in (str(Path.cwd().parent), "photos.fastanno", ".jpg", ".csv", *texts)]
    secrets += [digest.tobytes() for digest in store.catalogue.digests]
    secrets += [form.format(digest).encode() for digest in store.catalogue.digests.tolist() for form in ("{}", "{:x}")]
    secrets += [row.tobytes() for row in store.rows(THUMBNAIL.key, photos)]
    secrets += [value.tobytes() for value in store.catalogue.captures.ravel() if np.isfinite(value)]
    for fit in store.manifest.fits.values():
        secrets += [fit.inputs.encode(), store.content(fit.held_out)["probabilities"].tobytes()]
        secrets += [
            key.tobytes()
            for name, keys in store.content(fit.model).items()
            if name.endswith("counts.bins")
            for key in keys
        ]
    assert [secret for secret in secrets if secret in saved] == []
    assert {name.partition("-")[0] for name in os.listdir(folder)} <= {
        "fastanno.json",
        "fastanno.spare.json",
        "model",
        "pretrained",
    }


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_the_same_results(here, method, request):
    settings = {}
    if "embedding" in METHODS[method].settings:
        model = shutil.copytree(request.getfixturevalue("tiny_siglip"), here / "my-own-network")
        config = json.loads((model / "config.json").read_text())
        config["_name_or_path"] = config["vision_config"]["_name_or_path"] = str(model)
        (model / "config.json").write_text(json.dumps(config))
        settings = {"embedding": model}
    library = Library("photos.fastanno", workers=1)
    library.index("train.csv", "test/0060.jpg", "test/0061.jpg", methods=method, leave_out="Aunt Edna", **settings)
    library.decide("test/0060.jpg", accept="favourite", reject="sky")
    library.decide("test/0061.jpg", reject="favourite")
    library.index()
    new = [f"test/00{n}.jpg" for n in range(62, 72)]
    labels = dict(line.split(",") for line in Path("test.csv").read_text().splitlines()[3:])
    expected = list(library.annotate(new)), library.probabilities(new).values, library.evaluate(labels), library.info()

    assert library.export("given").method == method
    assert_private(library, "given", "my-own-network", "Aunt Edna")
    shutil.rmtree(settings.get("embedding", "train"))
    os.rename("given", "received")
    received = Library("received", workers=1)
    assert list(received.annotate(new)) == expected[0]
    np.testing.assert_array_equal(received.probabilities(new).values, expected[1])
    assert received.evaluate(labels) == expected[2]
    info = received.info(verify=True)
    assert (info.photos, info.words, info.per_word) == (0, expected[3].words, expected[3].per_word)
    assert Library("received").export("again").words == info.words


def test_times_places_and_folders_are_left_out(here, caplog):
    labels = dict(line.split(",") for line in Path("train.csv").read_text().splitlines()[1:])
    os.mkdir("secret-trip")
    for n, path in enumerate(list(labels)):
        exif, away = Image.Exif(), n % 4 == 0
        exif.get_ifd(34665)[36867] = f"2021:{7 if away else 1 + n % 5:02}:{1 if away else 1 + n // 3:02} 10:{n:02}:00"
        exif.get_ifd(34853).update({1: "N", 2: (41.0 if away else 52.0, 53.0, n), 3: "E", 4: (12.0, 29.0, n)})
        Image.open(path).save(name := f"secret-trip/{n}.jpg" if away else path, exif=exif)
        labels[name] = labels.pop(path) + ";Rome" * away
    library = Library("photos.fastanno", workers=1)
    library.index(labels)
    assert library.export("given").by_looks_alone == ["Rome"] and "looks alone: Rome" in caplog.text
    assert_private(library, "given", "secret-trip", "circumstances")
    ours, theirs = (one.probabilities("test").to_frame().drop(columns="Rome") for one in (library, Library("given")))
    assert ours.equals(theirs)
    assert [word.precision for word in Library("given").info() if word.word == "Rome"] == [None]


def test_nothing_changes_an_exported_store(here, cli):
    cli("index train.csv")
    assert "reveals your words" in cli("export given").err
    before, library = contents("given"), Library("given")
    for line in "index test", "index", "index --reset --prune", "rename sky air", "annotate", "search sky", "audit":
        assert "is an exported model" in cli(f"{line} --store given", status=1).err
    with pytest.raises(StoreError, match="exported model"):
        Session(library)
    assert 'has no "knn"' in cli("annotate test --store given --method knn", status=1).err
    for call in library.evaluate, library.keywords, library.features, lambda: library.similar("test/0060.jpg"):
        with pytest.raises(StoreError, match="exported model"):
            call()
    with pytest.raises(StoreError, match="exported model"):
        library.decide("test/0060.jpg", accept="sky")
    with pytest.raises(StoreError, match="exported model"):
        library.next_to_review("sky")
    assert cli("annotate test --store given --format csv").out == cli("annotate test --format csv").out
    cli("annotate test --store given --write-xmp --report page.html")
    assert list(Path("test").glob("*.xmp")) and "sky" in cli("info --store given").out
    assert contents("given") == before


def test_an_export_replaces_nothing_and_leaves_nothing_half_made(here, monkeypatch):
    library = Library("photos.fastanno")
    library.index("train.csv", methods="knn")
    for taken in "photos.fastanno", "train", "train.csv", "":
        with pytest.raises(InputError, match="new or empty"):
            library.export(taken)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(export, "write_manifest", full)
    with pytest.raises(StoreError, match="No space"):
        library.export("given")
    assert not os.path.exists("given")
