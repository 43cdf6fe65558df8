"""What holds for every method."""

import math
import shutil
from pathlib import Path

import pytest
from PIL import Image

from fastanno import Library
from fastanno.library.methods import METHODS


@pytest.fixture(params=METHODS)
def setup(request):
    """The arguments of `index` for each method. A tiny model stands in for those that are downloaded."""
    pretrained = "embedding" in METHODS[request.param].settings
    return {"methods": request.param, "embedding": request.getfixturevalue("tiny_siglip") if pretrained else None}


def test_every_command_works_and_ignores_batch_order_and_workers(here, setup):
    one, two = Library("one", workers=1), Library("two", workers=2)
    one.index("train.csv", **setup)
    two.index("test", "train.csv", **setup)
    together = list(two.annotate(top=1000))
    assert {len(keywords) for _, keywords in together} == {two.info().words}
    assert [next(one.annotate(path, top=1000)) for path, _ in together] == together
    assert list(one.annotate([path for path, _ in reversed(together)], top=1000)) == together[::-1]

    (scores,), (withheld,) = two.evaluate("test.csv"), two.evaluate()
    assert scores.photos == 12 and not scores.cross_validated and withheld.cross_validated
    assert withheld.map[1] > withheld.chance.map[1]
    assert two.search("sky")[0].score == 1
    shutil.copy("test/0060.jpg", "query.jpg")
    nearest = two.similar("query.jpg", top=100)
    assert len(nearest) == 72 and dict(nearest)[together[0].path] == pytest.approx(0, abs=0.02)
    assert two.similar("test/0060.jpg", top=100) == [photo for photo in nearest if photo.path != together[0].path]


@pytest.mark.parametrize("photos", [2, 5])
def test_odd_photos_and_tiny_collections_give_finite_probabilities(tmp_path, monkeypatch, setup, photos):
    monkeypatch.chdir(tmp_path)
    for at, size in enumerate([(1, 1), (64, 64), (3000, 1), (2, 900), (192, 128)]):
        Image.new("RGB", size, (50 * at, 90, 90)).save(f"{at}.png")
    Path("labels.csv").write_text("path,keywords\n" + "".join(f"{at}.png,flat;w{at}\n" for at in range(photos)))
    library = Library("store")
    library.index("labels.csv", **setup)
    probabilities = [p for _, keywords in library.annotate(".", top=9) for _, p in keywords]
    assert len(probabilities) == 5 * (photos + 1) and all(0 <= p <= 1 for p in probabilities)
    assert all(math.isfinite(score) for _, score in library.search("w0"))


def test_similar_needs_no_keywords(here, setup):
    library = Library("store")
    assert library.index("test", **setup).fitted == []
    distances = [distance for _, distance in library.similar("train/0000.jpg", top=5)]
    assert len(distances) == 5 and distances == sorted(distances)
