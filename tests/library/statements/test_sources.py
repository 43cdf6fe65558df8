"""The latest change wins, word by word, whichever source it comes from."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from fastanno import Library
from fastanno.errors import InputError
from fastanno.library.results import Annotation, Decision, Keyword
from fastanno.store.snapshot import Snapshot
from tests.library.statements.person import HIERARCHY, SUBJECT, TAGS_LIST, edit, label_file, shoot, swap, words_in
from tests.photos.makers import exiftool, needs_exiftool

A, B, D = "lib/a.jpg", "lib/b.jpg", "lib/d.jpg"


def write(library, *paths):
    return library.write_xmp([Annotation(path, []) for path in paths])


def test_downloads_add_up_even_under_one_name_and_can_clear(library):
    for word in "tiger", "water":
        library.index(label_file("review.jsonl", {"path": A, "accepted": [word]}))
    assert library.of(A) == ({"tiger", "water"}, set())
    library.index(label_file("review.jsonl", {"path": A, "cleared": ["tiger"], "rejected": ["sea"]}))
    assert library.of(A) == ({"water"}, {"sea"})


def test_a_download_undoes_nothing_that_came_after_its_decisions(library):
    download = {"path": D, "accepted": ["boat", "sea"], "rejected": ["gull"], "decided": "2020-01-01T12:00:00Z"}
    edit(D, add=["gull"], delete=["sea"])
    library.index("lib", label_file("review.jsonl", download))
    assert library.of(D) == ({"sky", "gull", "boat"}, {"sea"})


def test_a_list_of_photos_or_an_unchanged_label_file_changes_nothing(library, cli):
    Path("labels.csv").write_text(f"path,keywords\n{A},cat;dog\n")
    library.index("lib", "labels.csv")
    library.decide(A, accept="owl", reject="dog")
    cli("search sky --store store --output found.csv")
    for sources in ["found.csv"], ["lib", "labels.csv"]:
        assert library.index(sources).changed == 0
        assert library.of(A) == ({"cat", "owl"}, {"dog"})
    os.rename("labels.csv", "renamed.csv")
    library.index("renamed.csv")
    assert library.of(A) == ({"cat", "owl"}, {"dog"})


def test_editing_a_label_row_changes_just_those_words_and_never_a_decision(library):
    def label(cell):
        Path("labels.csv").write_text(f"path,keywords\n{D},{cell}\n")
        library.index("labels.csv")
        return library.of(D)

    assert label("sky;cat;dog") == ({"sky", "cat", "dog"}, set())
    library.decide(D, accept="dog")
    assert label("sky;owl") == ({"sky", "owl", "dog"}, {"cat"})
    assert label("") == ({"sky", "sea", "dog"}, set())


def test_an_empty_row_in_another_file_leaves_no_photo_with_nothing(library):
    library.index(label_file("one.jsonl", {"path": A, "keywords": ["cat"]}, {"path": D, "keywords": ["cat"]}))
    library.index(label_file("two.jsonl", {"path": A, "keywords": []}, {"path": D, "keywords": []}))
    assert (library.of(A)[0], library.of(D)[0]) == ({"cat"}, {"sky", "sea"})


def test_at_first_sight_a_sidecar_replaces_the_photo_and_a_label_both(library):
    for seed, name in enumerate(["lib/x.jpg", "lib/y.jpg"], 50):
        shoot(name, seed)
        edit(name, "embedded", add=["inside"])
        edit(name, add=["beside"])
    library.index("lib", label_file("labels.jsonl", {"path": "lib/y.jpg", "keywords": ["listed"]}))
    assert (library.of("lib/x.jpg"), library.of("lib/y.jpg")) == (({"beside"}, set()), ({"listed"}, set()))
    Library("new").index("lib", "labels.jsonl", methods="knn")
    assert Library("new").keywords() == library.keywords()
    os.remove("lib/x.jpg.xmp")
    library.index()
    assert library.of("lib/x.jpg")[0] == {"inside"}


@pytest.mark.parametrize("where", [{}, {"fields": [TAGS_LIST]}], ids=["all fields", "as Immich does"])
@pytest.mark.parametrize("kept", [["water"], []])
def test_a_word_deleted_from_a_written_sidecar_stays_deleted(library, where, kept):
    library.decide(A, accept=["tiger", *kept])
    write(library, A)
    edit(A, delete=["tiger"], **where)
    for step in library.index, lambda: write(library, A), library.index:
        step()
        assert library.of(A) == (set(kept), {"tiger"})
    assert words_in(A) == set(kept)


def test_a_sidecars_last_keyword_is_not_revived_by_the_photo(library):
    edit(A, "embedded", add=["cat"])
    edit(A, add=["cat"])
    library.index()
    edit(A, delete=["cat"])
    write(library, A)
    library.index()
    assert library.of(A) == (set(), {"cat"}) and words_in(A) == set()


def test_a_word_deleted_in_the_photo_leaves_the_sidecar_that_it_was_copied_to(library):
    edit(A, "embedded", add=["cat", "dog"])
    library.decide(A, accept="owl")
    write(library, A)
    edit(A, "embedded", delete=["cat"])
    write(library, A)
    assert words_in(A) == {"dog", "owl"} == library.of(A)[0]


def test_a_hierarchy_deleted_in_one_field_does_not_come_back_as_its_flat_copy(library):
    library.decide(A, accept=["Birds|Heron", "lake"])
    write(library, A)
    edit(A, delete=["Birds/Heron"], fields=[TAGS_LIST])
    library.index()
    assert library.of(A) == ({"lake"}, {"Birds|Heron"})
    write(library, A)
    library.index()
    assert words_in(A) == {"lake"} == library.of(A)[0]


def test_a_program_that_drops_whole_fields_deletes_nothing(library):
    library.decide(A, accept=["Birds|Heron", "lake"])
    write(library, A)
    edit(A, delete=["Birds/Heron", "Birds|Heron", "lake"], fields=[TAGS_LIST, HIERARCHY])
    library.index()
    assert library.of(A) == ({"Birds|Heron", "lake"}, set())


def test_untag_and_deleting_a_sidecar_reject_nothing(library, cli):
    edit(A, "embedded", add=["cat"])
    library.decide(B, accept="owl")
    cli("annotate lib --store store --write-xmp")
    library.untag("lib")
    os.remove(f"{B}.xmp")
    library.index()
    assert [library.of(path) for path in (A, B, D)] == [({"cat"}, set()), ({"owl"}, set()), ({"sky", "sea"}, set())]


@pytest.mark.parametrize("source", ["lib", ""])
def test_a_rejected_keyword_leaves_the_sidecar(library, cli, source):
    library.decide(D, reject="sea")
    cli(f"annotate {source} --store store --write-xmp")
    assert words_in(D) == {"sky"}
    edit(D, add=["sea"])
    library.index()
    assert library.of(D) == ({"sky", "sea"}, set())


def test_a_cleared_word_leaves_the_sidecar_and_clearing_restores_ones_own(library):
    library.decide(D, accept="boat")
    library.write_xmp()
    library.decide(D, reject="sea")
    library.decide(D, clear=["boat", "sea"])
    library.write_xmp()
    assert words_in(D) == {"sky", "sea"} == library.of(D)[0]


def test_a_manager_that_copies_a_rejected_word_into_a_new_sidecar_does_not_revive_it(library):
    edit(A, "embedded", add=["cat", "dog"])
    library.decide(A, reject="cat")
    edit(A, add=["cat", "dog"])
    library.index()
    assert library.of(A) == ({"dog"}, {"cat"})


@needs_exiftool
def test_a_change_that_keeps_size_and_date_is_seen(library):
    exiftool(A, "-XMP:Subject=cat")
    library.index()
    before = os.stat(A)
    exiftool(A, "-P", "-XMP:Subject=owl")
    os.utime(A, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(A).st_size == before.st_size
    library.index()
    assert library.of(A)[0] == {"owl"}


def test_a_decision_is_seen_at_once_and_bad_ones_are_refused_whole(library):
    word = next(library.annotate(A)).keywords[0].word
    library.decide(A, reject=word.upper())
    assert word not in dict(next(library.annotate(A)).keywords) and A not in dict(library.search(word))
    for bad in Decision(B, ["x"], ["X"]), Decision(B, [" "]), Decision("nowhere.jpg", ["x"]), Decision(B, [3]):
        with pytest.raises(InputError):
            library.decide_all([Decision(A, ["good"]), bad])
    assert library.of(A) == (set(), {word.upper()})


@pytest.mark.parametrize("backup", ["backup.csv", "backup.jsonl"])
def test_the_list_of_keywords_is_a_backup(library, cli, backup):
    library.decide(A, accept=["a;b", "=1+1", "nan"], reject="sky")
    library.decide(D, accept="boat", reject="sea")
    cli(f"keywords --store store --origins --output {backup}")
    Library("again").index("lib", backup, methods="knn")
    assert Library("again").keywords() == library.keywords() == library.keywords("lib")


def test_origins_name_the_source(library):
    library.index(label_file("labels.jsonl", {"path": D, "keywords": ["boat", "sky"]}))
    library.decide(D, reject="owl")
    edit(D, add=["gull"])
    (photo,) = library.keywords(D, origins=True)
    assert [origin[:4] for origin in photo.sources] == [
        ("boat", "yes", "label", "labels.jsonl"),
        ("gull", "yes", "sidecar", f"{D}.xmp"),
        ("owl", "no", "decision", None),
        ("sky", "yes", "label", "labels.jsonl"),
    ]


def test_a_bare_index_searches_the_folders_that_it_was_given(library):
    shoot("lib/new/x.jpg", 50)
    shoot("other/y.jpg", 51)
    library.index("other/y.jpg")
    shutil.copy("other/y.jpg", "other/z.jpg")
    edit("other/y.jpg", add=["cat"])
    report = library.index()
    assert (report.photos, report.added, report.changed) == (8, 1, 1)


def test_correcting_an_encoding_leaves_no_trace_of_the_misread_word(library):
    Path("labels.csv").write_text(f"path,keywords\n{A},небо;sea\n", "cp1251")
    library.index("labels.csv")
    library.index("labels.csv", encoding="cp1251")
    assert library.of(A) == ({"небо", "sea"}, set())


def test_an_editor_that_drops_all_metadata_deletes_no_keyword(library):
    edit(A, "embedded", add=["cat", "dog"])
    library.index()
    Image.open(A).save(A, quality=95)
    for _ in range(2):
        library.index(verify=True)
        assert library.of(A) == ({"cat", "dog"}, set())
    write(library, A)
    assert words_in(A) == {"cat", "dog"}


def test_moving_keywords_from_the_photo_into_a_sidecar_deletes_none(library):
    edit(A, "embedded", add=["cat"])
    edit(A, add=["cat"])
    library.index()
    edit(A, "embedded", delete=["cat"])
    library.index()
    assert library.of(A) == ({"cat"}, set())


def test_deleting_all_of_a_photos_keywords_counts(library):
    edit(A, "embedded", add=["cat", "dog"])
    library.decide(A, accept="owl")
    write(library, A)
    edit(A, "embedded", delete=["cat", "dog"])
    write(library, A)
    assert words_in(A) == {"owl"} == library.of(A)[0]


def test_a_word_that_darktable_cuts_at_its_comma_stays_whole(library):
    library.decide(A, accept=["Paris, France", "lake"])
    write(library, A)
    edit(A, delete=["Paris, France"], add=["Paris", "France"], fields=[SUBJECT, HIERARCHY])
    library.index()
    assert library.of(A) == ({"Paris, France", "lake"}, set())
    write(library, A)
    assert words_in(A) == {"Paris, France", "lake"}


def test_an_older_sidecar_put_back_neither_revives_nor_deletes(library):
    os.utime(shutil.copy(f"{D}.xmp", "old.xmp"), (1e9, 1e9))
    edit(D, add=["boat"], delete=["sea"])
    library.decide(D, accept="gull")
    write(library, D)
    shutil.copy2("old.xmp", f"{D}.xmp")
    library.index()
    edit(D, add=["pier"])
    library.index()
    assert library.of(D) == ({"sky", "boat", "gull", "pier"}, {"sea"})


def test_clearing_undoes_a_rejection_that_was_written(library):
    library.decide(D, reject="sea")
    library.write_xmp()
    library.decide(D, clear="sea")
    library.write_xmp()
    assert words_in(D) == {"sky", "sea"} == library.of(D)[0]


def test_a_backup_finds_its_pictures_overrules_nothing_later_and_can_be_edited(library, cli):
    library.decide(A, accept="cat", reject="dog")
    cli("keywords --store store --output backup.csv")
    swap(A, B)
    Library("again").index("lib", "backup.csv", methods="knn")
    assert Library("again").keywords()[0][:3] == (B, ["cat"], ["dog"])
    library.decide(B, accept="dog", reject="cat")
    edit(D, add=["boat"], delete=["sea"])
    library.index("lib", "backup.csv")
    assert (library.of(B), library.of(D)) == (({"dog"}, {"cat"}), ({"sky", "boat"}, {"sea"}))
    Path("backup.csv").write_text(Path("backup.csv").read_text().replace("hill;sky,", "hill;tree,sky"))
    library.index("backup.csv")
    assert library.of("lib/f.jpg") == ({"hill", "tree"}, {"sky"})


@needs_exiftool
def test_the_last_copy_of_a_stripped_photos_metadata_stays(library):
    exiftool(A, "-XMP:Rating=5", "-XMP:Description=Dawn", "-XMP:Subject=cat")
    library.write_xmp([Annotation(A, [Keyword("sky", 0.9)])])
    Image.open(A).save(A, quality=95)
    write(library, A)
    library.untag(A)
    assert b"Dawn" in Path(f"{A}.xmp").read_bytes() and words_in(A) == {"cat"}


def test_a_download_says_which_words_nobody_looked_at(library):
    rows = {"path": A, "accepted": ["cat"]}, {"path": A, "accepted": ["dog"], "basis": "bulk"}
    library.index(label_file("review.jsonl", *rows))
    verdict = Snapshot.open(library.store).catalogue.verdict(0)
    assert (verdict.accepted, verdict.bulk) == (("cat", "dog"), ("dog",))


@pytest.mark.parametrize("backup", ["backup.csv", "backup.jsonl"])
@pytest.mark.parametrize("store", ["store", "again"])
def test_a_backup_keeps_which_words_nobody_looked_at(library, cli, backup, store):
    library.decide(A, accept="cat")
    library.decide_all([Decision(A, ["Dog", "a;b"])], bulk=True)
    cli(f"keywords --store store --output {backup}")
    Library(store).index("lib", backup, methods="knn")
    verdict = Snapshot.open(Path(store)).catalogue.verdict(0)
    assert (verdict.accepted, verdict.bulk) == (("a;b", "cat", "Dog"), ("a;b", "Dog"))
