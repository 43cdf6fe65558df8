"""Statements cannot be made again, so they outlive damage, other writers, and a change of settings."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fastanno import Library
from fastanno.errors import StoreError
from fastanno.library.progress import Progress
from fastanno.store import hdf5
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer
from tests.library.statements.person import edit, shoot

A, D = "lib/a.jpg", "lib/d.jpg"
MAIN, SPARE = Path("store/statements.sqlite"), Path("store/statements.spare.sqlite")


def misspell(path):
    path.write_bytes(path.read_bytes().replace(b"tiger", b"tigre"))


@pytest.mark.parametrize(
    "harm", [os.remove, lambda path: os.truncate(path, 0), lambda p: os.truncate(p, 5000), misspell]
)
def test_either_file_of_statements_can_be_lost(library, harm):
    library.decide(A, accept="tiger")
    harm(MAIN)
    with pytest.raises(StoreError, match="Mend it with: fastanno index"):
        Library("store").keywords()
    for lost in SPARE, MAIN, SPARE:
        library.index()
        harm(lost)
    assert library.of(A)[0] == {"tiger"}


def test_an_older_file_copied_in_is_replaced_by_the_spare(library):
    shutil.copy(MAIN, "older")
    library.decide(A, accept="tiger")
    shutil.copy("older", MAIN)
    with pytest.raises(StoreError, match="Mend it"):
        library.decide(A, accept="water")
    library.index()
    assert library.of(A)[0] == {"tiger"}


def test_losing_both_catalogues_loses_no_decision(library):
    library.decide(A, accept="tiger", reject="sea")
    library.index()
    for lost in [*Path("store").glob("catalogue-*"), *Path("store").glob("spare-*")]:
        lost.unlink()
    assert library.index().decoded == 0 and library.of(A) == ({"tiger"}, {"sea"})


def test_losing_both_files_of_statements_is_reported_and_the_last_index_restored(library, cli):
    library.decide(A, accept="tiger", reject="sea")
    library.index()
    MAIN.unlink(), SPARE.unlink()
    assert "Lost for good" in cli("index --store store").err
    assert library.of(A) == ({"tiger"}, {"sea"})
    edit(D, delete=["sea"])
    assert "Lost" not in cli("index --store store").err
    assert library.of(D)[0] == {"sky"}


def test_decisions_from_other_threads_and_during_an_index_all_stay(library):
    class Deciding(Progress):
        def advance(self, photos):
            library.decide(D, accept="boat", reject="sky")

    edit(D, add=["gull"])
    Library("store", progress=Deciding()).index()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: library.decide(A, accept=f"w{number}"), range(20)))
    assert library.of(D) == ({"sea", "gull", "boat"}, {"sky"}) and len(library.of(A)[0]) == 20


def test_a_changed_keyword_checksums_no_shard_of_a_large_store(library, monkeypatch):
    monkeypatch.setattr("fastanno.store.writer.ALWAYS_VERIFIED_STORE", 0)
    library.index(min_count=99)
    sizes, digest = [], hdf5.xxh3_64_hexdigest
    monkeypatch.setattr(hdf5, "xxh3_64_hexdigest", lambda data: sizes.append(len(data)) or digest(data))
    edit(D, add=["gull"])
    assert library.index().changed == 1
    assert sizes and not set(sizes) & {shard.stat().st_size for shard in Path("store").glob("shard-*")}


def test_reset_keeps_rows_and_where_keywords_come_from(library):
    library.index(folder_keywords=True, min_count=2, methods="kde-tiled")
    with Writer(library.store) as writer:
        del writer.manifest.methods["kde-tiled"], writer.manifest.fits["kde-tiled"]
        writer.commit()
    features = list(Snapshot.open(library.store).manifest.features)
    library.index(reset=True)
    assert library.info().options == {"folder_keywords": True}
    assert list(Snapshot.open(library.store).manifest.features) == features
    library.index(prune=True)
    assert len(Snapshot.open(library.store).manifest.features) == len(features) - 1


@pytest.mark.skipif(os.name != "posix", reason="uses fcntl")
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_share_without_locks_holds_a_store_with_one_writer(library, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    for name in "flock", "lockf":
        monkeypatch.setattr(f"fcntl.{name}", refuse)
    shared = Library("shared")
    shared.index("lib", methods="knn")
    with Writer(shared.store):
        shared.decide(A, accept="tiger")
        with pytest.raises(StoreError, match="another fastanno is writing"):
            shared.index()
    assert (shared.index().tagged, len(shared.keywords())) == (3, 4)


def test_a_disk_that_is_not_connected_is_one_message(library, cli):
    for number in range(12):
        shoot(f"disk/{number % 3}/{number}.jpg", 100 + number)
    library.index("disk")
    os.rename("disk", "away")
    os.remove(A)
    done = cli("annotate --write-xmp --store store", status=3)
    assert [line for line in done.err.splitlines() if "no such" in line] == [
        "disk: no such folder, so its 12 photos are left out. Is its disk connected?",
        f"{A}: no such file or folder",
    ]
    assert len(library.write_xmp(library.annotate()).failures) == 13 and os.path.exists("lib/b.jpg.xmp")


def test_a_backup_is_the_same_from_verdicts_as_from_histories(library):
    library.decide(A, accept="tiger", reject="sea")
    library.rename("sea", "Water|Sea")
    quick, told, of_files = (
        [(*photo[:4], vars(photo)) for photo in photos]
        for photos in (library.keywords(), library.keywords(origins=True), library.keywords("lib"))
    )
    assert len(quick) == 4 and quick == told == of_files
