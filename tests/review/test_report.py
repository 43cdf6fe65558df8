"""The file that `write_report` makes. test_page.py uses it in a browser."""

import base64
import io
import itertools
import json
import os

import numpy as np
import pytest
from lxml import html
from PIL import Image

from fastanno.errors import InputError
from fastanno.library.results import Card, Suggestion
from fastanno.review import report


def write(file, cards, workers=1, progress=lambda count: None):
    report.write_report(file, cards, title="Title", threshold=0.5, workers=workers, progress=progress)
    page = html.parse(file).getroot()
    thumbnails = [text for block in page.find_class("thumbnails") for text in (block.text or "").split(",")]
    return json.loads(page.get_element_by_id("data").text), thumbnails


@pytest.fixture
def paths(scenes):
    return sorted(map(str, (scenes / "train").iterdir()))


def test_each_photo_is_embedded_once_and_looks_like_itself(paths, tmp_path):
    cards = [Card(path, (), (Suggestion("sky", 0.9, (paths[0], paths[-1])),)) for path in paths[:40]]
    counts = []
    data, thumbnails = write(tmp_path / "page.html", iter(cards), progress=counts.append)
    assert data["paths"] == [*paths[:40], paths[-1]]
    assert sum(counts) == 40
    for path, text in zip(data["paths"], thumbnails, strict=True):
        shown = Image.open(io.BytesIO(base64.b64decode(text))).resize((192, 128))
        assert np.abs(np.asarray(shown, float) - np.asarray(Image.open(path))).mean() < 6


def test_the_page_does_not_depend_on_the_workers(paths, tmp_path):
    cards = [Card(path, ("sky",), ()) for path in paths]
    write(tmp_path / "one.html", cards, workers=1)
    write(tmp_path / "three.html", cards, workers=3)
    assert (tmp_path / "one.html").read_bytes() == (tmp_path / "three.html").read_bytes()


def test_a_photo_that_cannot_be_read_has_no_thumbnail(paths, tmp_path):
    (tmp_path / "broken.jpg").write_bytes(b"not a photo")
    cards = [Card(str(path), (), ()) for path in (tmp_path / "gone.jpg", paths[0], tmp_path / "broken.jpg")]
    assert list(map(bool, write(tmp_path / "page.html", cards)[1])) == [False, True, False]


def test_past_their_limit_the_nearest_supporters_of_the_likeliest_words_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_SUPPORTERS", 3)
    suggestions = Suggestion("rare", 0.2, ("/d", "/e")), Suggestion("sure", 0.9, ("/b", "/c", "/a"))
    data, _ = write(tmp_path / "page.html", [Card("/a", (), suggestions)])
    assert data["paths"] == ["/a", "/b", "/d", "/c"]
    assert data["cards"][0][-1] == [["rare", 0.2, [2], ""], ["sure", 0.9, [1, 3, 0], ""]]


def test_too_many_photos_are_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="at most 50,000 photos"):
        write(tmp_path / "page.html", itertools.repeat(Card("/a.jpg", (), ())))
    assert not os.listdir(tmp_path)


def test_an_interruption_leaves_the_old_page(paths, tmp_path):
    def interrupt(count):
        raise KeyboardInterrupt

    (tmp_path / "page.html").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "page.html", [Card(paths[0], (), ())], progress=interrupt)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
