"""Teaching one word through `Library`."""

import os
import shutil

import numpy as np
import pytest

from fastanno import Library
from fastanno.demo.collection import write_collection
from fastanno.errors import InputError
from fastanno.library.results import Decision
from fastanno.library.teaching import lesson
from fastanno.photos.labels.reader import read_labels

WORD = "mountains"


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    folder = tmp_path_factory.mktemp("teaching")
    write_collection(folder, 400, 1)
    Library(folder / "store").index(folder / "train")
    return folder


@pytest.fixture(scope="module")
def truth(collection):
    return {label.path: WORD in label.keywords for label in read_labels(collection / "train.csv")}


@pytest.fixture
def library(collection, tmp_path):
    """400 scenes, and no tag."""
    return Library(shutil.copytree(collection / "store", tmp_path / "store"))


def answer(library, truth, screens):
    asked = []
    for _ in range(screens):
        for path, _ in library.next_to_review(WORD):
            asked.append(path := os.path.abspath(path))
            library.decide(path, **{"accept" if truth[path] else "reject": WORD})
    return asked


def test_a_word_grows_from_one_example_and_search_sees_it_without_index(library, truth):
    library.decide(first := next(filter(truth.get, truth)), accept=WORD)
    asked = answer(library, truth, 4)
    assert len({first, *asked}) == 49
    rest = [
        path for match in library.search(WORD, top=400) if (path := os.path.abspath(match.path)) not in {first, *asked}
    ]
    chance = np.mean([truth[path] for path in rest])
    assert np.mean([truth[path] for path in rest[:40]]) > max(0.8, 2 * chance)


def test_the_random_checks_tell_how_many_of_the_rest_are_right(library, truth):
    library.decide(next(filter(truth.get, truth)), accept=WORD)
    answer(library, truth, 6)
    taught = library._lesson(WORD)
    photos, (level, *_) = taught.rest()
    assert level.photos == len(photos) > 10
    assert level.checks >= 4
    assert 0.2 < level.low <= np.mean([truth[taught.catalogue.paths[photo]] for photo in photos]) <= level.high + 0.05
    assert Library(library.store)._lesson(WORD).levels() == taught.levels()  # after a restart
    fewer, (level, *_) = taught.rest([*taught.catalogue.digests[photos[:3]].tolist(), *taught._checks.digests.tolist()])
    assert (fewer.tolist(), level.checks) == (photos[3:].tolist(), 0)


def test_words_applied_in_bulk_teach_nothing(library, truth):
    answer(library, truth, 3)
    before = library._lesson(WORD)
    photos = before.rest()[0][:10]
    library.decide_all([Decision(before.catalogue.paths[photo], [WORD], [], []) for photo in photos], bulk=True)
    after = library._lesson(WORD).log_odds
    assert np.isneginf(after[photos]).all()
    np.testing.assert_allclose(np.delete(after, photos), np.delete(before.log_odds, photos), atol=1e-4)


def test_the_estimate_for_large_stores_asks_and_counts_nearly_the_same(library, truth, monkeypatch):
    answer(library, truth, 3)
    exact = library._lesson(WORD).log_odds
    monkeypatch.setattr(lesson, "_EXACT_TERMS", 128 * 150)
    estimated = Library(library.store)._lesson(WORD).log_odds
    assert not np.array_equal(estimated, exact)
    assert np.mean((estimated >= 0) == (exact >= 0)) > 0.98


def test_it_never_asks_twice_and_ends(library, truth):
    assert library.next_to_review(WORD) == library.next_to_review(WORD.upper())
    library.decide_all([Decision(path, [f"{WORD}|Alps"], [], []) for path in list(truth)[:200]])
    library.decide_all([Decision(path, [], [WORD], []) for path in list(truth)[200:397]])
    left = library.next_to_review(WORD, count=1000)
    assert sorted(os.path.abspath(path) for path, _ in left) == list(truth)[397:]
    assert all(0 <= score <= 1 for _, score in left)
    assert library._lesson(WORD).is_settled


def test_mistakes_are_named(library, here):
    for word, count in ("", 12), ("sky", 0):
        with pytest.raises(InputError):
            library.next_to_review(word, count)
    Library("knn").index("train.csv", methods="knn")
    with pytest.raises(InputError, match="--method fast"):
        Library("knn").next_to_review("sky")
