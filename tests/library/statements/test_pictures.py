"""Labels and decisions belong to the picture, wherever it goes."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.library.tracking import tracker
from fastanno.store.snapshot import Snapshot
from tests.library.statements.person import edit, label_file, move, picture, shoot, swap, turn, words_in

A, B, D = "lib/a.jpg", "lib/b.jpg", "lib/d.jpg"
NOTHING = set(), set()


def paths_of(store):
    return Snapshot.open(Path(store)).photos.paths.tolist()


@pytest.mark.parametrize(("written", "how"), [(False, move), (True, move), (True, os.rename)])
def test_a_swap_of_names_puts_no_word_on_the_wrong_photo(library, cli, written, how):
    library.decide(A, accept="tiger")
    if written:
        cli("annotate lib --store store --write-xmp")
    swap(A, B, how)
    cli("annotate lib --store store --write-xmp")
    assert (words_in(A), words_in(B)) == (set(), {"tiger"})
    library.index()
    assert (library.of(A), library.of(B)) == (NOTHING, ({"tiger"}, set()))


def test_suggestions_from_stored_rows_are_not_written_beside_another_picture(library):
    swap(A, B)
    assert [failure.path for failure in library.write_xmp(library.annotate()).failures] == [A, B]


def test_a_sidecar_left_behind_gives_nothing_to_the_newcomer(library):
    os.rename(D, "lib/renamed.jpg")
    shoot(D, 50)
    library.index()
    assert (library.of(D), library.of("lib/renamed.jpg")[0]) == (NOTHING, {"sky", "sea"})


def test_an_unchanged_row_stays_with_its_picture_and_a_download_knows_its_own(library):
    library.index(label_file("labels.jsonl", {"path": A, "keywords": ["cat"]}, {"path": B, "keywords": ["dog"]}))
    photos = Snapshot.open(library.store).photos
    download = {"path": A, "accepted": ["pet"], "picture": f"{photos.digests[0]:016x}"}
    swap(A, B)
    library.index()
    library.index("labels.jsonl", label_file("review.jsonl", download))
    assert (library.of(A)[0], library.of(B)[0]) == ({"dog"}, {"cat", "pet"})


def test_memory_cards_under_one_path_keep_their_own_words_and_rows(library, caplog):
    library.index(label_file("labels.jsonl", {"path": A, "keywords": ["first card"]}))
    shoot(A, 50)
    library.index("lib", "labels.jsonl")
    assert "save the file under another name" in caplog.text
    assert library.of(A) == NOTHING
    shoot(A, 0)
    assert library.index().decoded == 0 and library.of(A)[0] == {"first card"}


@pytest.mark.parametrize("older_first", [True, False])
def test_merging_with_an_older_copy_keeps_the_newer_decisions(library, older_first):
    library.decide(A, accept="cat", reject="dog")
    shutil.copytree("store", "older")
    library.decide(A, accept="dog", reject="cat")
    library.rename("sea", "ocean")
    Library("fresh").index("lib", methods="knn")
    library.decide(D, reject="sky")
    Library("merged").index(["older", "store", "fresh"][:: 1 if older_first else -1], methods="knn")
    assert Library("merged").keywords() == library.keywords()


def test_pruning_while_the_disk_is_away_loses_no_word_and_no_model(library):
    library.decide(A, accept="cat", reject="sky")
    before, suggested = library.keywords(), next(library.annotate(A)).keywords
    os.rename("lib", "away")
    os.mkdir("lib")
    assert library.index("lib", prune=True).photos == 0
    assert next(library.annotate("away/a.jpg")).keywords == suggested
    os.rmdir("lib")
    os.rename("away", "lib")
    library.index()
    assert library.keywords() == before


def test_an_older_backup_neither_revives_nor_deletes(library):
    shutil.copytree("lib", "backup")
    edit(D, add=["boat"], delete=["sea"])
    library.index()
    os.rename("lib", "away")
    library.index("backup")
    assert library.of("backup/d.jpg") == ({"sky", "boat"}, {"sea"})


@pytest.mark.parametrize("name", ["a.jpg", "renamed.jpg"])
def test_labels_follow_a_change_of_metadata_and_a_move(library, name):
    picture(50).save("lib/scan.tif")
    library.index("lib", label_file("labels.jsonl", {"path": "lib/scan.tif", "keywords": ["old"]}))
    library.decide(A, accept="cat")
    picture(50).save("lib/scan.tif", tiffinfo={18246: 5})
    turn(A, 6)
    os.rename(A, f"lib/{name}")
    os.rename("lib", "moved")
    report = library.index("moved")
    assert (report.photos, report.moved) == (6 + 1, 7)
    assert (library.of("moved/scan.tif")[0], library.of(f"moved/{name}")[0]) == ({"old"}, {"cat"})


EDITS = {
    "brightened": lambda image: ImageEnhance.Brightness(image).enhance(1.2),
    "resized": lambda image: image.resize((300, 200)),
    "turned": lambda image: image.transpose(Image.Transpose.ROTATE_90),
    "cropped": lambda image: image.crop((30, 20, 546, 364)),
}


@pytest.mark.parametrize("change", EDITS)
def test_an_edit_inherits_unless_the_original_is_still_there(library, change):
    for seed, path in enumerate((A, B), 7):
        draw_scene(seed, (576, 384))[0].save(path)
        library.decide(path, accept="mine")
    library.index()
    shutil.copy(B, "lib/original.jpg")
    for path in A, B:
        EDITS[change](Image.open(path)).save(path)
    library.index()
    assert [library.of(path)[0] for path in (A, B, "lib/original.jpg")] == [{"mine"}, set(), {"mine"}]


@pytest.mark.skipif(os.name != "posix", reason="makes a symbolic link")
def test_a_folder_under_two_names_is_one_folder(library):
    os.symlink("lib", "link")
    shoot("lib/new.jpg", 50)
    assert (
        library.index("link", "lib", label_file("labels.jsonl", {"path": "link/b.jpg", "keywords": ["x"]})).photos == 7
    )
    library.decide("link/a.jpg", accept="cat")
    assert (library.of(A)[0], library.of(B)[0]) == ({"cat"}, {"x"})
    os.remove(A)
    assert library.index("link", prune=True).pruned == 1


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("originals", ["lib", "unmounted"])
def test_a_store_taken_to_a_partial_backup_keeps_its_paths(library, carry, originals):
    expected = paths_of("store")
    shutil.copytree("lib", "disk/lib", ignore=shutil.ignore_patterns("[ab].jpg"))
    os.rename("lib", originals)
    assert paths_of(carry("store", "disk/store")) == expected


def test_a_store_moved_alone_to_a_whole_backup_keeps_its_paths(library):
    expected = paths_of("store")
    shutil.copytree("lib", "disk/lib")
    assert paths_of(shutil.move("store", "disk/store")) == expected


def test_a_store_that_moves_with_its_photos_searches_their_new_folder(library):
    os.mkdir("disk"), shutil.move("lib", "disk"), shutil.move("store", "disk")
    edit("disk/lib/d.jpg", delete=["sea"])
    shoot("disk/lib/new.jpg", 50)
    moved = Library("disk/store")
    assert moved.index().added == 1 and moved.keywords()[0][:3] == ("disk/lib/d.jpg", ["sky"], ["sea"])


def test_moving_identical_files_looks_at_each_once(library, monkeypatch):
    for number in range(200):
        shoot(f"lib/same/{number}.jpg", 50)
    library.index()
    os.rename("lib/same", "lib/moved")
    looked_at = []
    monkeypatch.setattr(tracker, "is_gone", lambda path: looked_at.append(path) or True)
    assert library.index().moved == 200 == len(looked_at)


def test_keywords_return_with_a_photo_to_a_path_that_it_had_before(library):
    for _ in range(3):
        swap(A, D)
        library.index()
    assert (library.of(A)[0], library.of(D)) == ({"sky", "sea"}, NOTHING)


def test_a_sidecar_left_behind_in_an_earlier_run_gives_nothing_either(library):
    os.rename(D, "lib/renamed.jpg")
    library.index()
    shoot(D, 50)
    library.index()
    assert (library.of(D), library.of("lib/renamed.jpg")[0]) == (NOTHING, {"sky", "sea"})


def test_writing_puts_sidecars_right_after_a_swap_without_them(library, cli):
    swap(D, "lib/f.jpg", os.rename)
    cli("annotate lib --store store --write-xmp")
    library.index()
    assert words_in(D) == {"sky", "hill"} == library.of(D)[0]
    assert words_in("lib/f.jpg") == {"sky", "sea"} == library.of("lib/f.jpg")[0]


@pytest.mark.parametrize("meanwhile", ["copied", "pruned", "turned"])
def test_a_change_of_orientation_strands_no_decision(library, meanwhile):
    if meanwhile == "turned":
        turn(A, 3)
    library.decide(A, accept="cat", reject="dog")
    if meanwhile == "copied":
        library.index(shutil.copy(A, "lib/copy.jpg"))
    if meanwhile == "pruned":
        os.rename(A, "away.jpg")
        library.index(prune=True)
        os.rename("away.jpg", A)
    turn(A, 6)
    library.index()
    assert library.of(A) == ({"cat"}, {"dog"})


def test_a_photo_that_was_once_turned_is_not_taken_for_stripped_when_it_moves(library):
    turn(A, 3)
    edit(A, "embedded", add=["cat"])
    library.index()
    edit(A, "embedded", delete=["cat"])
    os.rename(A, "lib/renamed.jpg")
    library.index()
    assert library.of("lib/renamed.jpg") == (set(), {"cat"})
