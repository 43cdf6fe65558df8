"""Every command with a method of each kind, through the command line and through `Library`, on four collections."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest

from bench.peers.floors import decode_all
from bench.processes import command
from bench.stores import add_untagged, tag
from fastanno import Library
from fastanno.photos.labels.reader import read_labels

COMMANDS = "index", "annotate", "evaluate", "search", "similar", "info"
METHODS = "fast", "deep", "semantic", "kde-tiled", "kde-emd", "mq"
CASES = "small", "coco", "camera", "large"


@dataclass(frozen=True)
class Case:
    title: str
    train: Path
    test: Path
    stored: int = 0  # untagged photos in the store; if there are any, `index` is timed with nothing to do


def label_file(path, photos, keywords):
    rows = [f"{photo},{';'.join(label.keywords)}\n" for photo, label in zip(photos, keywords, strict=False)]
    path.write_text("".join(["path,keywords\n", *rows]))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    yield (folder := tmp_path_factory.mktemp("commands"))
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cases(full, corel, coco, camera_photos, folder):
    def part(name, photos, labels):
        return label_file(folder / f"{name}.csv", photos, labels)

    train, test = read_labels(corel.train)[:100], read_labels(corel.test)[:100]
    small = [part(name, [label.path for label in some], some) for name, some in (("a", train), ("b", test))]
    half, stored = len(camera_photos) // 2, 20_000 if full else 100
    camera = part("c", camera_photos[:half], train), part("d", camera_photos[half:], train)
    return {
        "small": Case(f"{len(train)} photos to index, {len(test)} to annotate", *small),
        "coco": Case(coco.name, coco.train, coco.test),
        "camera": Case(f"{half} JPEGs of 12 MP to index, {half} to annotate", *camera),
        "large": Case(f"a store of {stored:,} untagged photos and 100 tagged", *small, stored),
    }


@pytest.fixture(scope="module")
def store_of(cases, folder):
    @cache
    def make(name, method):
        store, case = folder / f"{name}-{method}", cases[name]
        if not store.exists():
            Library(store).index(case.train, methods=method)
        if case.stored:
            add_untagged(store, case.stored)
            Library(store).index()  # what the `index` that added them would have done
        return store, Library(store).info().per_word[0].word

    return make


@pytest.mark.parametrize("through", ["Library", "command"])
@pytest.mark.parametrize("verb", COMMANDS)
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", CASES)
def test_command(measure, full, cases, folder, store_of, name, method, verb, through):
    if not full and (name, method) not in [("small", "fast"), ("large", "knn")]:
        pytest.skip("the untimed run takes a sample")
    if method in ("deep", "semantic") and name == "coco":
        pytest.skip("takes minutes, all of them spent on embedding, which has its own suite")
    if (verb == "info" and method != "fast") or (verb == "evaluate" and method in ("deep", "semantic")):
        pytest.skip("`info` takes as long with any method, and `evaluate` with these as long as `annotate`")
    case, options = cases[name], {}
    if verb == "index" and not case.stored:
        store, arguments = folder / f"{name}-{method}", [case.train]
        options = {"setup": lambda: shutil.rmtree(store, ignore_errors=True)}
    else:
        store, word = store_of(name, method)
        photo, test = read_labels(case.test)[0].path, [] if case.stored else [case.test]
        arguments = {"annotate": test, "evaluate": test, "search": [word], "similar": [photo]}.get(verb, [])

    def in_python():
        result = getattr(Library(store), verb)(*arguments, **{"methods": method} if verb == "index" else {})
        return list(result) if verb == "annotate" else result

    def as_command():
        command(verb, *arguments, "--store", store, "--method", method)

    work = in_python if through == "Library" else as_command
    # The first call compiles or fills a cache; on coco5k, the smaller collection has compiled already.
    warm = through == "Library" and (name == "small" or verb == "search")
    table, row = f"Every command on {case.title}", f"{method}, {verb}, {through}"
    measure(table, row, work, unit="run", rounds=1, warm=warm, grid=[method, verb], **options)


@pytest.mark.parametrize("verb", COMMANDS)
@pytest.mark.parametrize("name", CASES)
def test_floor(measure, cases, name, verb):
    """Decoding where a command reads photos, and otherwise starting Python with NumPy and h5py."""
    case = cases[name]
    if verb in COMMANDS[:3] and not case.stored:
        paths = [label.path for label in read_labels(case.train if verb == "index" else case.test)]
        row, work = "only decoding", lambda: decode_all(paths)
    else:
        row, work = (
            "only starting Python",
            lambda: subprocess.run([sys.executable, "-c", "import numpy, h5py"], check=True),
        )
    measure(
        f"Every command on {case.title}", f"{row}, {verb}", work, role="floor", unit="run", rounds=2, grid=[row, verb]
    )


KEEPING = "keywords", "index of one label row", "rename", "annotate --write-xmp", "untag", "export"


@pytest.fixture(scope="module")
def library_of(full, corel, cases, folder):
    """What it is, its store, a tagged photo, and a folder of untagged ones. `mq` makes a large store quickly."""

    @cache
    def make(name):
        store, photos = folder / f"kept-{name}", folder / f"kept-{name}-photos"
        if name in cases:
            photos.mkdir()
            copies = [shutil.copy(label.path, photos) for label in read_labels(cases[name].test)]
            (own := folder / f"kept-{name}-tagged").mkdir()  # copies too, as they may get sidecars
            tagged = {shutil.copy(label.path, own): label.keywords for label in read_labels(cases[name].train)}
            Library(store).index(tagged, photos)
            title = f"{len(copies)} {'JPEGs of 12 MP' if name == 'camera' else 'photos'} tagged and as many not, fast"
            return title, store, next(iter(tagged)), photos
        labels, count = read_labels(corel.train), name if full else name // 1000
        Library(store).index(cases["small"].train, methods="mq")
        add_untagged(store, count)
        tag(store, labels, count // 5)
        Library(store).index()
        return f"{count:,} stored photos, a fifth tagged, mq", store, labels[0].path, None

    return make


@pytest.mark.parametrize("through", ["Library", "command"])
@pytest.mark.parametrize("verb", KEEPING)
@pytest.mark.parametrize("name", ["small", "camera", 100_000, 1_000_000])
def test_keeping_keywords(measure, full, tmp_path, library_of, name, verb, through):
    """`index` and `rename` include their fit."""
    if isinstance(name, int) and (through == "Library" or verb in KEEPING[3:5]):
        pytest.skip("these photos are offline, and starting up hardly counts")
    if name == "camera" and verb in ("rename", "export"):
        pytest.skip("it opens no photo")
    if not full and name in ("camera", 1_000_000):
        pytest.skip("the untimed run takes a sample")
    title, store, photo, photos = library_of(name)
    library, row, exported = Library(store), tmp_path / "row.csv", tmp_path / "model"
    word = max(library.info().per_word, key=lambda one: one.learned_from).word
    row.write_text(f"path,keywords\n{photo},{word};{through}\n")

    def write_xmp():
        return library.write_xmp(library.annotate(top=5))

    in_python, arguments, setup = {
        "keywords": (library.keywords, ["keywords", "--format", "csv"], None),
        "index of one label row": (partial(library.index, row), ["index", row], None),
        "rename": (partial(library.rename, word, word + "s"), ["rename", word, word + "s"], None),
        "annotate --write-xmp": (write_xmp, ["annotate", "--top", 5, "--write-xmp"], partial(library.untag, photos)),
        "untag": (partial(library.untag, photos), ["untag", photos], write_xmp),
        "export": (partial(library.export, exported), ["export", exported], None),
    }[verb]
    if setup:
        setup()
    work = in_python if through == "Library" else partial(command, *arguments, *["--store", store] * (verb != "untag"))
    table = "Commands that keep keywords"
    measure(table, f"{title}, {verb}, {through}", work, unit="run", rounds=1, warm=False, grid=[title, verb])
