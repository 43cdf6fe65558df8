"""`index` again does only the missing work."""

import os
import shutil
from pathlib import Path

import pytest

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.errors import InputError, StoreError
from fastanno.store.snapshot import Snapshot


@pytest.fixture
def library(here):
    library = Library("store")
    report = library.index("train.csv", "test", methods="kde-tiled")
    assert (report.photos, report.tagged, report.added, report.decoded, len(report.fitted)) == (72, 60, 72, 72, 1)
    return library


def keywords_of(path, store="store"):
    catalogue = Snapshot.open(Path(store)).catalogue
    return set(catalogue.verdict(catalogue.with_path(os.path.abspath(path))).keywords)


def sidecar(photo, *words):
    items = "".join(f"<rdf:li>{word}</rdf:li>" for word in words)
    Path(f"{photo}.xmp").write_text(
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/">'
        f"<dc:subject><rdf:Bag>{items}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    )


def test_nothing_changed_writes_nothing(library):
    library.index(".")  # the folder is remembered
    before = {file: file.stat().st_mtime_ns for file in Path("store").glob("*.[hj]*")}
    for sources in ("train.csv", "test"), (".",), ():
        report = library.index(*sources)
        assert (report.added, report.changed, report.decoded, report.fitted) == (0, 0, 0, [])
    assert before == {file: file.stat().st_mtime_ns for file in Path("store").glob("*.[hj]*")}


def test_only_new_and_changed_photos_are_decoded(library):
    draw_scene(900)[0].save("test/new.jpg")
    draw_scene(901)[0].save("test/0060.jpg")
    os.utime("test/0061.jpg", (1, 1))
    report = library.index("test")
    assert (report.added, report.changed, report.decoded, report.fitted) == (1, 1, 2, [])
    assert list(library.annotate()) == list(library.annotate("test"))


def test_new_keywords_or_a_method_over_stored_features_decode_nothing(library):
    sidecar("test/0060.jpg", "holiday")
    report = library.index("test")
    assert (report.tagged, report.decoded, len(report.fitted)) == (61, 0, 1)
    shutil.rmtree("train")
    report = library.index(methods="kde-cie")
    assert (report.decoded, [scores.method for scores in report.fitted], report.failures) == (0, ["kde-cie"], [])
    assert library.info().methods == ["kde-cie", "kde-tiled"]


def test_a_method_with_new_features_reads_the_stored_photos(library):
    os.remove("test/0060.jpg")
    report = library.index(methods="knn")
    assert (report.decoded, [failure.path for failure in report.failures]) == (71, [os.path.join("test", "0060.jpg")])
    library.index(drop="knn")
    assert len(Snapshot.open(Path("store")).manifest.features) == 2  # with the thumbnails


def test_a_moved_library_is_recognised_with_its_keywords(library):
    words = keywords_of("train/0003.jpg")
    os.rename("train", "elsewhere")
    os.rename("elsewhere/0003.jpg", "elsewhere/renamed.jpg")
    report = library.index("elsewhere")
    assert (report.photos, report.tagged, report.moved, report.decoded, report.fitted) == (72, 60, 60, 0, [])
    assert keywords_of("elsewhere/renamed.jpg") == words


def test_keywords_follow_photos_that_swap_names(library):
    first, second = keywords_of("train/0001.jpg"), keywords_of("train/0002.jpg")
    for old, new in ("0001", "x"), ("0002", "0001"), ("x", "0002"):
        os.rename(f"train/{old}.jpg", f"train/{new}.jpg")
    assert library.index("train").fitted == []
    assert (keywords_of("train/0001.jpg"), keywords_of("train/0002.jpg")) == (second, first)


def test_copies_and_photos_of_one_name_stay_distinct_but_share_their_keywords(library):
    shutil.copy("train/0001.jpg", "test/0000.jpg")
    report = library.index("test")
    assert (report.photos, report.tagged, report.decoded) == (73, 61, 0)


def test_missing_photos_stay_until_pruned_and_only_in_the_folders_named(library):
    os.remove("test/0060.jpg")
    shutil.rmtree("train")
    report = library.index("test", "train.csv")
    assert (report.photos, report.missing, report.failures) == (72, 1, [])
    assert library.index("test", prune=True).photos == 71
    report = library.index(prune=True)
    assert (report.photos, report.tagged, report.pruned) == (11, 0, 60)


def test_a_label_replaces_keywords_and_later_edits_apply_on_top(library):
    photo = "test/0060.jpg"
    sidecar(photo, "a", "b")
    Path("one.csv").write_text(f"path,keywords\n{photo},b;c\n")
    library.index("test", "one.csv")
    assert keywords_of(photo) == {"b", "c"}
    sidecar(photo, "a", "dd")
    library.index("test")
    assert keywords_of(photo) == {"c", "dd"}


def test_stores_are_sources_with_the_photos_offline(library):
    expected, scores = list(library.annotate("test")), library.evaluate("test.csv")
    Library("a").index("train.csv", methods="kde-tiled")
    Library("b").index("test.csv", methods="kde-tiled")
    shutil.rmtree("train"), shutil.rmtree("test")
    shutil.copytree("a", "copy", copy_function=shutil.copy)
    assert list(Library("copy").annotate("b")) == expected
    assert Library("copy").evaluate("b") == scores
    merged = Library("merged").index("a", "b", methods="kde-tiled")
    assert (merged.photos, merged.tagged, merged.decoded, merged.failures) == (72, 72, 0, [])
    assert Library("merged").index("a", "b").fitted == []


def test_a_store_without_the_feature_is_refused_as_a_source(library):
    Library("other").index("test", methods="knn")
    with pytest.raises(StoreError, match="no rows of the feature"):
        library.annotate("other")


def test_settings_and_limits_are_kept_until_reset(library):
    everything = library.info()
    commonest, second = (word.word for word in everything.per_word[:2])
    library.index(
        bandwidth=2.0, min_count=5, max_share=(everything.per_word[0].learned_from - 1) / 60, leave_out=second
    )
    library.index("train.csv")
    limited = library.info()
    assert limited.details[0].settings["bandwidth"] == 2.0
    assert 0 < limited.words == len(limited.per_word) < everything.words
    assert all(word.learned_from >= 5 and word.word not in (commonest, second) for word in limited.per_word)
    with pytest.raises(InputError, match="is a setting of"):
        library.index(bins=3)
    library.index(reset=True)
    assert library.info().per_word == everything.per_word


@pytest.mark.parametrize("kind", ["shard", "model", "held-out", "catalogue"])
def test_index_rebuilds_what_was_lost(library, kind):
    expected = list(library.annotate())
    lost = next(Path("store").glob(f"{kind}-*"))
    os.truncate(lost, 100)
    with pytest.raises(StoreError, match=lost.name):
        Library("store").info()
    library.index()
    assert list(library.annotate()) == expected
    assert library.info(verify=True).photos == 72


def test_many_named_photos_are_as_their_folder(library):
    sidecar("train/0001.jpg", "own")
    photos = sorted(Path("train").glob("*.jpg"))
    assert list(library.annotate(photos, "test")) == list(library.annotate("train", "test"))
    assert Library("other").index(photos, methods="kde-tiled").tagged == 1
