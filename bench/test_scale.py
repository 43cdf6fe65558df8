"""How time and memory grow with the photos and with the cores, for the default method."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import cycle
from pathlib import Path

import pytest

from bench.peers.floors import list_and_stat
from bench.processes import command, peak_heap
from bench.stores import add_untagged, write_distinct_copies
from fastanno import Library


@pytest.fixture(scope="module")
def learned(corel, tmp_path_factory):
    store = tmp_path_factory.mktemp("scale") / "learned"
    Library(store).index(corel.train)
    command("annotate", corel.paths("test")[0], "--store", store)
    yield store
    shutil.rmtree(store.parent)


@pytest.fixture(scope="module")
def store_of(learned):
    @cache
    def make(photos):
        store = shutil.copytree(learned, learned.with_name(str(photos)))
        add_untagged(store, photos)
        return store

    return make


@pytest.fixture(scope="module")
def folder_of(corel, kept):
    def make(files):
        folder = kept / f"distinct-{files}"
        if not folder.exists():
            write_distinct_copies(corel.paths("train"), folder.with_suffix(".part"), files)
            folder.with_suffix(".part").rename(folder)
        return folder

    return make


@pytest.mark.parametrize("photos", [100_000, 1_000_000])
def test_annotating_a_store(measure, full, store_of, photos):
    photos //= 1 if full else 1000
    arguments = "annotate", "--store", store_of(photos), "--format", "jsonl"
    table = "Annotating stored photos, as a whole command"
    heap = measure(table, f"{photos:,} photos", lambda: peak_heap(*arguments), items=photos, rounds=1, warm=False)
    measure.facts["peak heap, MB"] = heap


@pytest.mark.parametrize("way", ["first", "command", "Library"])
def test_searching_a_store(measure, full, store_of, way):
    photos = 1_000_000 if full else 1000
    store, table = store_of(photos), f"Searching {photos:,} photos for two words"
    words = [word.word for word in Library(store).info().per_word[:2]]
    if way == "Library":
        measure(table, "later, Library", lambda: Library(store).search(words), unit="search")
    else:
        name = "the first time, command" if way == "first" else "later, command"
        rounds = 1 if way == "first" else 5
        measure(
            table, name, lambda: command("search", *words, "--store", store), unit="search", rounds=rounds, warm=False
        )


@pytest.mark.parametrize("way", ["an open Library", "a new Library", "floor"])
def test_deciding(measure, full, corel, store_of, way):
    photos = 1_000_000 if full else 1000
    store, paths = store_of(photos), cycle(corel.paths("train"))
    library = Library(store)

    def durable_write():
        with open(store.with_name("floor"), "ab", buffering=0) as file:
            file.write(bytes(4096))
            os.fsync(file.fileno())

    name, role, work = {
        "an open Library": (way, "ours", lambda: library.decide(next(paths), accept="open")),
        "a new Library": (way, "ours", lambda: Library(store).decide(next(paths), accept="new")),
        "floor": ("one write and fsync", "floor", durable_write),
    }[way]
    measure(f"A decision on the disk, among {photos:,} photos", name, work, role=role, unit="decision", rounds=30)


@pytest.mark.parametrize("files", [500, 5000])
def test_moving_identical_files(measure, full, corel, tmp_path, files):
    files //= 1 if full else 100
    library, folders = Library(tmp_path / "store"), [tmp_path / "0"]
    folders[0].mkdir()
    for number in range(files):
        shutil.copyfile(corel.paths("test")[0] if not number else folders[0] / "0.jpg", folders[0] / f"{number}.jpg")
    library.index(folders[0], methods="knn")
    library.decide(folders[0] / "0.jpg", accept="mine")

    def move():
        folders.append(folders[-1].rename(tmp_path / str(len(folders))))

    table = "Indexing identical files after a move"
    measure(table, f"{files:,} files", lambda: library.index(folders[-1]), items=files, rounds=3, setup=move)


@pytest.mark.parametrize("files", [10_000, 100_000])
def test_indexing_files(measure, full, folder_of, learned, files):
    files //= 1 if full else 500
    arguments = "index", folder_of(files), "--store", learned.with_name(f"indexed-{files}")
    table = "Indexing untagged files, as a whole command"
    heap = measure(table, f"{files:,} files", lambda: peak_heap(*arguments), items=files, rounds=1, warm=False)
    measure.facts["peak heap, MB"] = heap


@pytest.mark.parametrize("way", ["Library", "command", "floor"])
def test_indexing_again(measure, full, folder_of, learned, way):
    files = 100_000 if full else 200
    folder, store = folder_of(files), learned.with_name(f"indexed-{files}")
    name, role, work = {
        "Library": ("Library", "ours", lambda: Library(store).index(folder)),
        "command": ("as a whole command", "ours", lambda: command("index", folder, "--store", store)),
        "floor": ("scandir and stat alone", "floor", lambda: list_and_stat(folder)),
    }[way]
    measure(f"Indexing {files:,} unchanged files again", name, work, role=role, items=files)


#: Annotates a folder each time that it is sent a line, so that starting up is not timed.
SERVER = """
import sys
from fastanno import Library
library = Library(sys.argv[1], workers=int(sys.argv[3]))
for times in sys.stdin:
    print(sum(1 for _ in range(int(times)) for _ in library.annotate(sys.argv[2])), flush=True)
"""


@pytest.fixture
def server(learned, full, folder_of):
    started = []

    def start(workers, store=learned):
        arguments = [sys.executable, "-c", SERVER, store, folder_of(10_000 if full else 20), str(workers)]
        started.append(subprocess.Popen(arguments, stdin=-1, stdout=-1, text=True, bufsize=1))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def annotate(process, times=1):
    print(times, file=process.stdin)
    return int(process.stdout.readline())


@pytest.mark.parametrize("method", ["fast", "kde-tiled"])
@pytest.mark.parametrize("workers", [[2], [1, 1]], ids=["threads", "processes"])
def test_two_cores(measure, full, corel, tmp_path, server, workers, method):
    Library(tmp_path).index(corel.train, methods=method)
    processes = [server(count, tmp_path) for count in workers]
    name, role = ("two workers", "ours") if workers == [2] else ("two processes of one worker", "floor")
    with ThreadPoolExecutor() as pool:
        photos = sum(pool.map(annotate, processes))
        table = f"Files to keywords on two cores, {method}"
        about = {"role": role, "items": photos, "rounds": 3 if role == "ours" else 2}
        measure(table, name, lambda: list(pool.map(annotate, processes)), warm=False, **about)


@pytest.mark.parametrize("method", ["fast", "kde-tiled"])
def test_share_under_the_gil(measure, full, corel, tmp_path, server, method):
    """py-spy samples a process of one worker, and keeps the samples in which the GIL is held."""
    Library(tmp_path / "store").index(corel.train, methods=method)
    process, rate, seconds = server(1, tmp_path / "store"), 400, 10 if full else 1
    photos = annotate(process)
    measure("Files to keywords on one core", method, lambda: annotate(process), items=photos, rounds=1, warm=False)
    print(1_000_000, file=process.stdin)
    spy = [shutil.which("py-spy", path=os.path.dirname(sys.executable)), "record", "--gil", "--format=raw"]
    spy += [f"--pid={process.pid}", f"--rate={rate}", f"--duration={seconds}", f"--output={tmp_path / 'samples'}"]
    if subprocess.run(spy, capture_output=True).returncode == 0:  # it needs the right to trace a process
        held = sum(int(line.rpartition(" ")[2]) for line in Path(tmp_path, "samples").read_text().splitlines())
        share = max(held, 1) / (rate * seconds)
        measure.facts.update({"share under the GIL": round(share, 3), "cores at which it caps": round(1 / share)})
