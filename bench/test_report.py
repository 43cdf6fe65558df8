"""Making the review page, and using it at 10,000 photos."""

import os
import shutil
from itertools import cycle

import numpy as np
import pytest

from fastanno.library.results import Card, Suggestion
from fastanno.parallel import run_blocks
from fastanno.photos.decode import load_photo
from fastanno.review.report import write_report
from tests.browser import chromium, settle

MAKING, USING = "Making a review page of 10,000 photos", "Using a review page of 10,000 photos in Chromium"


@pytest.fixture(scope="module")
def cards(corel, full, tmp_path_factory):
    """Photos with eight suggestions each, out of 300 words, and three supporters for each suggestion."""
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    paths = [os.fspath(folder / f"{number}.jpg") for number in range(10_000 if full else 40)]
    for path, original in zip(paths, cycle(corel.paths("train")), strict=False):
        shutil.copyfile(original, path)

    def suggestions():
        words, supporters = rng.choice(300, 8, replace=False), rng.integers(len(paths), size=(8, 3))
        for word, probability, support in zip(words, np.sort(rng.random(8))[::-1], supporters, strict=True):
            yield Suggestion(f"word {word}", probability, tuple(paths[at] for at in support))

    return [Card(path, (), tuple(suggestions())) for path in paths]


def write(file, cards):
    write_report(file, cards, title="Review", threshold=0.5, workers=None, progress=lambda count: None)
    return file


@pytest.fixture(scope="module")
def page(cards, tmp_path_factory):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(write(tmp_path_factory.mktemp("page") / "review.html", cards).as_uri())
        yield page


def test_making(measure, cards, tmp_path):
    file = measure(MAKING, "fastanno", lambda: write(tmp_path / "a.html", cards), items=len(cards), rounds=2)
    measure.facts["MB"] = round(file.stat().st_size / 1e6)
    assert file.read_bytes().count(b"/9j/") >= len(cards)  # how a JPEG starts in base64


def test_decoding_alone(measure, cards):
    def work():
        return sum(
            run_blocks(lambda span: sum(load_photo(c.path).ndim == 3 for c in cards[span]), len(cards), 32, None)
        )

    assert measure(MAKING, "decoding alone", work, role="floor", items=len(cards), rounds=2) == len(cards)


@pytest.mark.parametrize("action", ["opening", "accepting a word", "moving the slider", "scrolling far"])
def test_using(measure, page, action):
    """Each is timed up to the next frame."""
    thresholds = cycle(["0.1", "0.9"])
    act = {
        "opening": page.reload,
        "accepting a word": lambda: page.keyboard.press("a"),
        "moving the slider": lambda: page.fill("#threshold", next(thresholds)),
        "scrolling far": lambda: page.evaluate("scrollBy(0, 50000)"),
    }[action]

    def work():
        act()
        settle(page)

    measure(USING, action, work, unit="action", rounds=3)
    assert page.locator(".card").count() > 0
