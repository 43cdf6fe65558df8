"""The commands of `semantic` that have to load its model, as whole processes."""

import shutil
from itertools import count

import pytest

from bench.processes import command, peak_heap
from bench.stores import add_untagged
from fastanno import Library

pytestmark = pytest.mark.deep
TABLE = "Commands that load SigLIP 2"


@pytest.fixture(scope="module")
def store(corel, full, tmp_path_factory):
    store = tmp_path_factory.mktemp("semantic") / "store"
    Library(store).index(
        corel.paths("train")[: 100 if full else 8], methods="semantic", words="sky", starter_words=full
    )
    yield store
    shutil.rmtree(store)


def timed(measure, name, arguments):
    measure(TABLE, name, lambda: command(*arguments()), unit="run", rounds=3)
    measure.facts["peak heap, MB"] = peak_heap(*arguments())


def test_annotating_one_photo(measure, corel, store):
    timed(measure, "annotate, one new photo", lambda: ["annotate", corel.paths("test")[0], "--store", store])


def test_a_new_phrase(measure, full, store):
    photos, numbers = 100_000 if full else 100, count(2)
    add_untagged(store, photos)
    timed(
        measure,
        f"search, a new phrase, {photos:,} photos",
        lambda: ["search", f"{next(numbers)} dogs", "--store", store],
    )
