"""Listed words and their vectors over a store's life, with a tiny model."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from fastanno import Library
from fastanno.errors import InputError
from fastanno.library.pipeline.run import Run
from fastanno.library.progress import Progress
from fastanno.library.words import vectors
from fastanno.library.words.listed import listed_words
from fastanno.store.snapshot import Snapshot


@pytest.fixture
def library(here, tiny_siglip):
    Path("few.csv").write_text("path,keywords\ntest/0060.jpg,dogs;heron;Trees|Oak\n")
    library = Library("store")
    library.index("test", "few.csv", methods="semantic", embedding=tiny_siglip)
    return library


def listed():
    return listed_words(Snapshot.open(Path("store")))


def word_vectors(*words):
    store = Snapshot.open(Path("store"))
    return vectors.word_vectors(store, vectors.text_features(store.manifest)[0], words, Run(2, None, Progress()))


def test_words_add_up_and_take_the_photos_spelling(library, cli):
    Path("list.txt").write_text("[Birds]\n\tHeron = a grey bird\n\tCrane\n[Machines]\n\tCrane\nOAK\n")
    cli("index --store store --word 'Keepers = my best' --words-from list.txt")
    cli("index --store store --word keepers --word Fox")
    words = {"heron": "a grey bird", "Birds|Crane": "", "Machines|Crane": "", "Trees|Oak": ""}
    assert listed() == words | {"Keepers": "my best", "Fox": ""}
    cli("index --store store --forget-words --word Owl")
    assert listed() == {"Owl": ""}


def test_starter_words_give_way_to_a_persons_own_and_can_be_left_out(library):
    library.index(starter_words=True, words="Puppy", leave_out="Vehicles")
    words = listed()
    assert "Animals|Pets|Cat" in words and "Puppy" in words
    assert not {"Animals|Pets|Dog", "Animals|Pets|Puppy", "Animals|Birds|Heron", "Vehicles|Aircraft|Drone"} & {*words}
    library.decide("test/0061.jpg", accept="Animals|Pets|Cat")
    assert listed() == words
    library.index(starter_words=False)
    assert listed() == {"Puppy": ""}


def test_listed_words_follow_renames_whatever_is_listed_again(library):
    options = {"starter_words": True, "words": ["Birds|Crane = tall", "tigre", "Fox"]}
    library.index(**options)
    assert library.rename("Birds", "Vögel") == (0, False)
    library.rename("Animals|Pets|Cat", "Katze")
    assert library.rename("tigre", "Fox").merged
    library.index(**options)
    words = listed()
    assert (words["Vögel|Crane"], words["Katze"], words["Fox"]) == ("tall", "Cat", "")
    assert not {"Birds|Crane", "Animals|Pets|Cat", "tigre"} & {*words}


def test_renaming_a_word_that_is_only_listed_says_so(library, cli):
    library.index(words=["tigre"])
    assert '"tiger" in the list of words. No photo had it.' in cli(f"rename tigre tiger --store {library.store}").err


def test_only_semantic_takes_words(here):
    with pytest.raises(InputError, match="--method semantic"):
        Library("store").index("test", words="fox")
    assert not Path("store").exists()


def test_parents_and_descriptions_tell_namesakes_apart(library):
    before = word_vectors("Crane", "Birds|Crane", "Machines|Crane", "crane")
    np.testing.assert_allclose(np.linalg.norm(before, axis=1), 1, rtol=1e-5)
    assert len(np.unique(before, axis=0)) == 3
    library.index(words="crane = a machine")
    assert not np.allclose(word_vectors("Crane"), before[0])


def test_a_text_goes_through_the_model_once_unless_its_vector_is_damaged(library, monkeypatch):
    words = [f"word {number}" for number in range(20)]
    expected = np.vstack(list(map(word_vectors, words)))
    files = list(Path("store/cache").glob("texts-*/*.h5"))
    assert len(files) < 16
    with monkeypatch.context() as patch:
        patch.setattr(vectors, "text_vector", pytest.fail)
        np.testing.assert_array_equal(word_vectors(*words), expected)
    files[0].write_bytes(b"cut short")
    for file in files[1:]:
        content = file.read_bytes()
        file.write_bytes(content[:-300] + bytes(byte ^ 1 for byte in content[-300:]))
    np.testing.assert_array_equal(word_vectors(*words), expected)
    shutil.rmtree("store/cache")
    np.testing.assert_array_equal(word_vectors(*words), expected)


def test_index_names_the_way_on(here, cli, tiny_siglip):
    assert "--store store --method semantic --starter-words" in cli("index test --store store").err
    said = cli("index --store store --method semantic --embedding", tiny_siglip).err
    assert all(option in said for option in ("--word ", "--words-from", "--starter-words"))
    assert "--starter-words" not in cli("index --store store --word fox").err
