"""Spellings, hierarchies, rejections and exclusions, from the label file to the results."""

import json
import math
from pathlib import Path

import pytest

from fastanno import Library
from fastanno.errors import InputError
from fastanno.photos.labels.reader import read_labels

KEYWORDS = [
    ["Animals|Birds|Heron", "Sky", "heron"],
    ["heron", "sky "],
    ["Animals|Birds|Owl", "Sky"],
    ["Animals|Fox", "Places|Georgia"],
    ["People|Georgia", "2008"],
]


def label_file(name, *records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return name


@pytest.fixture
def library(here):
    labels = [{"path": f"train/{at:04}.jpg", "keywords": words} for at, words in enumerate(KEYWORDS)]
    library = Library("store")
    library.index(label_file("labels.jsonl", *labels), "test", methods="kde-tiled", retrieval_bandwidth=5.0)
    return library


def certain(matches):
    return [int(Path(path).stem) for path, score in matches if score == 1]


def test_spellings_merge_and_hierarchies_stay_apart(library):
    counts = {word.word: word.learned_from for word in library.info().per_word}
    assert (counts.pop("Sky"), counts.pop("Animals|Birds|Heron")) == (3, 2)
    assert set(counts) == {"Animals|Birds|Owl", "Animals|Fox", "Places|Georgia", "People|Georgia", "2008"}


def test_a_parent_finds_its_children(library):
    for term, photos in (("animals", [0, 1, 2, 3]), ("Birds", [0, 1, 2]), ("HERON", [0, 1]), ("georgia", [3, 4])):
        assert certain(library.search(term)) == photos
    assert certain(library.search("people|georgia")) == [4]


def test_scores_multiply_and_an_excluded_word_counts_against(library):
    sky, owl = dict(library.search("sky")), dict(library.search("owl"))
    assert len(sky) == 17 and list(sky.values()) == sorted(sky.values(), reverse=True)
    for path, score in library.search("sky", "owl"):
        assert math.isclose(score, sky[path] * owl[path])
    without = library.search("sky", "-owl")
    assert without == library.search("sky", without="owl") and len(without) == 16
    for path, score in without:
        assert math.isclose(score, sky[path] * (1 - owl[path]))


def test_an_unknown_word_gets_the_nearest(library):
    with pytest.raises(InputError, match=r'"herron"\. Did you mean "Heron"'):
        library.search("herron")
    with pytest.raises(InputError, match="each by itself"):
        library.search("sky owl")


def test_a_rejected_word_is_not_offered_again(library):
    path, keywords = next(library.annotate(top=100))
    library.index(label_file("review.jsonl", {"path": path, "keywords": [], "rejected": [keywords[0].word]}))
    library.index("test")
    for sources in (), (path,):
        assert next(library.annotate(*sources, top=100)).keywords == keywords[1:]
    assert path not in dict(library.search(keywords[0].word))


def test_review_cards_name_supporters_that_carry_the_word(library):
    cards = library.annotate(top=100, min_probability=0, review=True).review().cards
    assert len(cards) == 12
    for card in cards:
        (support,) = [suggestion.support for suggestion in card.suggestions if suggestion.word == "Sky"]
        assert sorted(Path(path).stem for path in support) == ["0000", "0001", "0002"]
    found = library.search("owl").review().cards
    assert (found[-1].known, found[-1].suggestions) == (("Animals|Birds|Owl", "Sky"), ())
    assert [suggestion.word for suggestion in found[0].suggestions] == ["Animals|Birds|Owl"]


@pytest.mark.parametrize("has_parent", [False, True])
def test_a_parents_probability_does_not_pile_up_with_its_childrens(here, has_parent):
    kinds = ["other"], ["Scene" if has_parent else "other"], None, None
    labels = {
        label.path: kinds[at % 4] or [f"Scene|{word}" for word in label.keywords]
        for at, label in enumerate(read_labels(Path("train.csv")))
    }
    library = Library("photos.fastanno")
    library.index(labels, "test")
    chances = {path: dict(keywords) for path, keywords in library.annotate("test", top=99)}
    for path, score in library.search("scene", folders="test"):
        own = [chance for word, chance in chances[path].items() if word != "other"]
        assert ("Scene" in chances[path]) == has_parent
        assert score == pytest.approx(max(own) if has_parent else 1 - math.prod(1 - one for one in own), abs=1e-3)


def test_a_photo_with_only_decisions_is_not_counted_as_tagged(here):
    library = Library("photos.fastanno")
    library.index("train.csv", "test")
    library.decide("test/0060.jpg", accept="sky")
    assert library.index().tagged == library.info().tagged == 60
