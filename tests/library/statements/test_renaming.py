"""Renaming and merging words."""

import pytest

from fastanno import Library
from fastanno.errors import InputError
from fastanno.keywords.confusable import confusable
from tests.library.statements.person import HIERARCHY, edit, label_file, shoot, words_in

A, B, D = "lib/a.jpg", "lib/b.jpg", "lib/d.jpg"


def words(library):
    return {word.word: word.learned_from for word in library.info().per_word}


def test_children_and_rejections_follow_and_files_may_keep_the_old_name(library, cli):
    library.decide(A, accept="sea|calm", reject="Sea")
    assert "on 3 photos" in cli("rename sea Water|Ocean --store store").err
    shoot("lib/new.jpg", 50)
    edit("lib/new.jpg", add=["sea"])
    library.index()
    assert library.of(A) == ({"Water|Ocean|calm"}, {"Water|Ocean"})
    assert library.of("lib/new.jpg")[0] == {"Water|Ocean"} and "sea" not in words(library)
    edit(D, delete=["sea"])
    library.index()
    assert library.of(D) == ({"sky"}, {"Water|Ocean"})


def test_writing_puts_the_new_name_into_a_sidecar(library, cli):
    library.rename("sea", "ocean")
    cli("annotate lib --store store --write-xmp")
    library.index()
    assert words_in(D) == {"sky", "ocean"} == library.of(D)[0]


@pytest.mark.parametrize("rename_first", [True, False])
def test_deleting_a_misspelling_says_nothing_against_the_word(library, rename_first):
    edit(A, add=["snow", "snwo"])
    edit(B, add=["snwo"])
    library.index()
    steps = [lambda: library.rename("snwo", "snow"), lambda: (edit(A, delete=["snwo"]), library.index())]
    for step in steps[:: 1 if rename_first else -1]:
        step()
    assert library.of(A) == library.of(B) == ({"snow"}, set())


def test_a_rename_can_be_undone_and_can_change_only_the_letters(library):
    for old, new in ("sea", "ocean"), ("ocean", "sea"), ("sky", "Sky"), ("Sky", "Air|Sky"), ("Air|Sky", "sky"):
        assert not library.rename(old, new).merged
        assert new in library.of(D)[0]
    library.decide(A, accept=["sea", "sky"])
    assert library.of(A)[0] == {"sea", "sky"}
    assert library.rename("hill", "sea") == (1, True)
    with pytest.raises(InputError, match=r'"skyy"\. Did you mean "sky"'):
        library.rename("skyy", "air")


def test_a_flat_word_joins_a_hierarchy_only_on_evidence(library):
    edit(A, add=["People|Sea"], fields=[HIERARCHY])
    edit(A, add=["Sea"])  # a manager's flat copy is none
    library.index()
    assert (words(library)["sea"], words(library)["People|Sea"]) == (2, 1)
    library.index(label_file("labels.jsonl", {"path": B, "keywords": ["Water|Sea", "sea"]}))
    assert (words(library)["Water|Sea"], words(library)["People|Sea"]) == (3, 1) and "sea" not in words(library)


def test_index_points_out_words_that_look_like_one_once(library, cli):
    edit(A, add=["snow", "dog"])
    edit(B, add=["snwo", "Animals|Dogs"])
    told = cli("index --store store").err
    assert '"dog" and "Animals|Dogs"' in told and "snwo" in told and "fastanno rename dog 'Animals|Dogs'" in told
    assert "rename" not in cli("index --store store").err


def test_different_words_are_not_confused():
    different = "boat goat coat coast plane planet Birds|Crane Machines|Crane bus 2008 2080 Birds Birds|Bird".split()  # noqa: SIM905
    assert confusable(dict.fromkeys(different, 9)) == []
    assert confusable({"mountain": 40, "montain": 1, "new york": 3, "NewYork": 1}) == [
        ("montain", "mountain"),
        ("NewYork", "new york"),
    ]


def test_a_file_keeps_its_meaning_when_its_word_is_given_to_another(library):
    library.rename("sea", "ocean")
    library.rename("hill", "sea")
    edit(D, add=["boat"])
    library.index()
    assert (library.of(D)[0], library.of("lib/f.jpg")[0]) == ({"sky", "ocean", "boat"}, {"sky", "sea"})
    edit(D, delete=["sea"])
    library.index()
    assert library.of(D) == ({"sky", "boat"}, {"ocean"})


def test_deleting_the_old_name_in_the_photo_spares_the_new_one_in_its_sidecar(library, cli):
    edit(A, "embedded", add=["snwo", "cat"])
    library.index()
    library.rename("snwo", "snow")
    cli(f"annotate {A} --store store --write-xmp")
    edit(A, "embedded", delete=["snwo"])
    library.index()
    assert library.of(A) == ({"snow", "cat"}, set())


@pytest.mark.parametrize("order", [1, -1])
def test_merged_stores_keep_their_own_names_for_one_word(library, order):
    shoot("site/x.jpg", 50)
    edit("site/x.jpg", add=["sea"])
    other = Library("other")
    other.index("site", methods="knn")
    library.rename("sea", "Water|Sea")
    other.rename("sea", "Regions|South East Asia")
    Library("merged").index(["store", "other"][::order], methods="knn")
    assert Library("merged").keywords() == library.keywords() + other.keywords()
