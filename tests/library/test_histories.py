"""Keywords and paths through moves, copies, renames and damage."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.errors import InputError, StoreError
from fastanno.library.pipeline import scan, tasks
from fastanno.library.progress import Progress
from fastanno.store.catalogue import Catalogue, Record
from fastanno.store.relocation import paths_after_move
from fastanno.store.snapshot import Snapshot
from tests.library.test_reuse import keywords_of, sidecar


@pytest.fixture
def library(here):
    library = Library("store")
    library.index("train.csv", "test", methods="kde-tiled")
    return library


def paths_of(store):
    return Snapshot.open(Path(store)).catalogue.paths.tolist()


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_store_that_travels_with_its_photos_finds_them(library, here, monkeypatch, carry):
    outside = here.parent / "middle.jpg"  # it stays, so the order of the paths changes
    draw_scene(900)[0].save(outside)
    library.index(outside)
    expected = dict(library.annotate()), library.search("sky", top=100), library.similar("test/0060.jpg")
    monkeypatch.chdir(carry(here, here.parent / "there"))
    moved = Library("store")
    for _ in "before index", "after":
        assert dict(moved.annotate()) == expected[0]
        assert sorted(moved.search("sky", top=100)) == sorted(expected[1])
        assert moved.similar("test/0060.jpg") == expected[2]
        report = moved.index("train.csv", "test")
        assert (report.photos, report.added, report.moved, report.decoded, report.fitted) == (73, 0, 0, 0, [])


def test_a_store_moved_alone_is_not_misled_by_other_photos_of_the_same_names(library, here):
    expected, other = paths_of("store"), here.parent / "other"
    (other / "test").mkdir(parents=True)
    for name in os.listdir("test"):
        shutil.copy("train/0000.jpg", other / "test" / name)
    assert paths_of(shutil.move("store", other)) == expected


@pytest.mark.skipif(os.name != "posix", reason="makes a symbolic link")
def test_a_store_reached_through_a_link_has_not_moved(library, here):
    (link := here.parent / "link").symlink_to(here)
    assert Library(link / "store").index("train.csv", "test").photos == 72


def test_merging_recognises_photos_that_have_moved(library):
    Library("all").index("store", methods="kde-tiled")
    shutil.copytree("store", "backup")
    os.rename("train", "elsewhere")
    library.index("elsewhere")
    for source, moved in ("store", 60), ("backup", 0):
        report = Library("all").index(source)
        assert (report.photos, report.moved, report.fitted) == (72, moved, [])
    assert paths_of("all") == paths_of("store")


def test_a_disk_indexed_on_windows_is_read_anywhere(library, here):
    digest = int(Snapshot.open(Path("store")).catalogue.digests[0])
    catalogue = Catalogue.empty().changed({(path := r"E:\test\0060.jpg"): Record(path, digest)})
    moved = paths_after_move(catalogue, [r"E:\test"], r"E:\store", str(here / "store"))
    assert moved == ({0: str(here / "test/0060.jpg")}, [str(here / "test")])


@pytest.mark.parametrize("name", ["catalogue-*", "spare-*", "fastanno.json", "fastanno.spare.json"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 100)])
def test_no_single_file_holds_the_only_copy_of_the_keywords(library, name, harm):
    expected = library.search("sky", top=100)
    shutil.rmtree("train")
    for lost in name, "fastanno.json", "catalogue-*":  # the spares have been mended too
        harm(next(Path("store").glob(lost)))
        report = library.index()
        assert (report.tagged, report.decoded, report.fitted, report.failures) == (60, 0, [], [])
    assert library.info(verify=True).photos == 72 and library.search("sky", top=100) == expected


def test_without_both_catalogues_index_needs_the_sources(library):
    for lost in [*Path("store").glob("catalogue-*"), *Path("store").glob("spare-*")]:
        lost.unlink()
    os.rename("test", "away")
    with pytest.raises(StoreError, match="folders and label files"):
        library.index()
    assert library.index("train").tagged == 60


class Impatient(Progress):
    done = 0

    def advance(self, photos):
        self.done += photos
        if self.done > 30:
            raise KeyboardInterrupt


def test_keywords_follow_photos_that_are_renumbered_even_if_index_is_stopped(library, monkeypatch):
    monkeypatch.setattr(tasks, "_TASK_PHOTOS", 10)
    monkeypatch.setattr(scan, "CHECKPOINT_SECONDS", 0)
    before = [keywords_of(f"train/{number:04}.jpg") for number in range(60)]
    for number in reversed(range(60)):
        os.rename(f"train/{number:04}.jpg", f"train/{number + 1:04}.jpg")
    with pytest.raises(KeyboardInterrupt):
        Library("store", progress=Impatient()).index("train")
    report = library.index("train")
    assert (report.photos, report.decoded, report.fitted) == (72, 0, [])
    assert [keywords_of(f"train/{number + 1:04}.jpg") for number in range(60)] == before


def test_keywords_outlive_a_move_made_by_copying_and_deleting_later(library):
    words = keywords_of("train/0003.jpg")
    library.index(shutil.copytree("train", "new"))
    shutil.rmtree("train")
    report = library.index(prune=True)
    assert (report.photos, report.tagged, report.fitted) == (72, 60, [])
    assert keywords_of("new/0003.jpg") == words


def test_a_review_reaches_a_photo_that_was_renamed_meanwhile(library):
    Path("review.csv").write_text("path,keywords\ntest/0060.jpg,heron\n")
    os.rename("test/0060.jpg", "test/renamed.jpg")
    assert library.index("review.csv", "test").photos == 72
    assert keywords_of("test/renamed.jpg") == {"heron"}


def test_a_photo_that_cannot_be_looked_at_is_not_pruned(library, monkeypatch):
    stat = os.stat

    def forbidding(path, **options):
        if str(path).endswith(".jpg"):
            raise PermissionError(13, "Permission denied")
        return stat(path, **options)

    monkeypatch.setattr(os, "stat", forbidding)
    assert library.index(prune=True).photos == 72


def test_an_audit_of_one_folder_knows_the_keyword_that_its_name_gave(here):
    os.mkdir("all"), os.rename("train", "all/birds"), os.rename("test", "all/cats")
    library = Library("store")
    library.index("all", folder_keywords=True)
    library.decide("all/birds/0000.jpg", accept="owl")
    assert "missing" not in {finding.kind for finding in library.audit("all/birds")}
    assert "birds" in library.annotate("all/birds/0001.jpg", review=True).review().cards[0].known


def test_folder_keywords_survive_a_narrower_source(here):
    os.mkdir("all"), os.rename("train", "all/birds"), os.rename("test", "all/cats")
    library = Library("store")
    library.index("all", methods="kde-tiled", folder_keywords=True)
    Path("review.csv").write_text("path,keywords,rejected\nall/birds/0000.jpg,,cats\n")
    for source in "all/birds", "all/cats/0060.jpg", "review.csv", "all":
        report = library.index(source)
        assert (report.tagged, report.fitted) == (72, [])
    os.rename("all/birds/0001.jpg", "all/cats/0001.jpg")
    library.index("all")
    assert keywords_of("all/cats/0001.jpg") == {"cats"}
    assert library.index("all", folder_keywords=False).tagged == 0


def test_a_label_file_decides_in_evaluate_as_in_index(library):
    sidecar("test/0060.jpg", "sky")
    assert library.evaluate("test.csv", "test") == library.evaluate("test.csv")


def test_a_long_lived_reader_or_worker_notices_a_file_cut_short(library):
    def on_worker():
        return pickle.loads(pickle.dumps(Snapshot.open(Path("store")))).rows(feature, np.arange(72)).sum()

    feature, _ = Snapshot.open(Path("store")).manifest.features
    list(library.annotate()), on_worker()
    os.truncate(Path("store", Snapshot.open(Path("store")).manifest.features[feature][0].name), 100)
    for read in on_worker, lambda: list(library.annotate()):
        with pytest.raises(StoreError, match="is truncated"):
            read()


def test_search_says_which_photos_it_could_not_score(library, cli):
    shutil.rmtree("test")
    library.index(methods="knn")
    assert "12 of the photos" in cli("search sky --store store --top 100").err


def test_an_empty_source_leaves_no_method_behind(here, cli):
    os.mkdir("empty")
    cli("index empty", status=1)
    cli("index train.csv --method kde-tiled")
    assert cli("info --format jsonl").records[0]["methods"] == ["kde-tiled"]


def test_limits_are_shown_and_blamed(library, cli):
    library.index(min_count=np.int64(1000))
    assert "min_count 1000" in cli("info --store store").out
    assert "--reset" in cli("annotate --store store", status=1).err
    assert "Nothing is left out" in cli("index --store store --reset --leave-out skyy").err


def test_arguments_of_the_wrong_type_are_refused_and_never_stored(here):
    library = Library("store")
    library.index("train.csv", methods="knn")
    for call in (
        lambda: library.index(leave_out=[2024]),
        lambda: library.search(2024),
        lambda: library.search("sky", top=None),
        lambda: library.annotate(top=2.5),
        lambda: library.annotate("test").review(),
    ):
        with pytest.raises(InputError):
            call()
    assert library.info().options == {}
    assert library.keywords([]) == []


def test_a_models_folder_may_begin_with_a_tilde(here, tiny_siglip, monkeypatch):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, os.path.dirname(tiny_siglip))
    Library("store").index("test/0060.jpg", methods="deep", embedding="~/" + os.path.basename(tiny_siglip))
    assert Library("store").info().details[0].settings["embedding"] == tiny_siglip
