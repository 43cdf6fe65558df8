"""`fast` and `deep` on real photos, through the library."""

import io
from functools import cache

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.features.descriptor import extract
from fastanno.library.predictor import Predictor
from fastanno.models.calibrated.presets import fast
from fastanno.models.common.metrics import WordCounts, calibration_error, top_words
from fastanno.photos.decode import Photo
from fastanno.photos.labels.reader import read_labels
from fastanno.store.snapshot import Snapshot

#: The least F1, mAP and micro F1.
FLOORS = {
    ("fast", "corel5k"): (0.39, 0.54, 0.55),
    ("fast", "coco5k"): (0, 0.40, 0),
    ("deep", "corel5k"): (0.51, 0.66, 0.64),
    ("deep", "coco5k"): (0, 0.77, 0),
    ("semantic", "corel5k"): (0.56, 0.70, 0.66),
    ("semantic", "coco5k"): (0, 0.84, 0),
}
collections = pytest.mark.parametrize("name", ["corel5k", "coco5k"])


@pytest.fixture(scope="module")
def learned(data, tmp_path_factory):
    @cache
    def index(method, name):
        library = Library(tmp_path_factory.mktemp(name) / "store")
        library.index(data / name / "train.csv", methods=method)
        return library

    return index


def predict(library, photos):
    return Predictor(Snapshot.open(library.store), "fast").model.predict_proba(extract(photos))


def saved(image, scale=1.0, quality=92, trim=0.0):
    """The pixels that fastanno gets from a copy of the image."""
    (width, height), file = image.size, io.BytesIO()
    box = width * trim, height * trim, width, height
    image = image.convert("RGB").resize((round(width * scale), round(height * scale)), box=box)
    image.save(file, "JPEG", quality=quality)
    return Photo(file.getvalue()).pixels()


@collections
@pytest.mark.parametrize(
    "method",
    ["fast", *(pytest.param(name, marks=[pytest.mark.deep, pytest.mark.slow]) for name in ("deep", "semantic"))],
)
def test_accuracy_and_calibration(data, learned, method, name):
    (scores,) = learned(method, name).evaluate(data / name / "test.csv")
    assert (np.array([scores.f1, scores.map[1], scores.micro_f1]) >= FLOORS[method, name]).all()
    assert scores.at_threshold.calibration_error <= 0.05


@collections
def test_what_is_no_photo_gets_no_word(learned, name):
    page = Image.new("RGB", (600, 800), "white")
    ImageDraw.Draw(page).text(
        (40, 40), "the quick brown fox jumps over the lazy dog, twice\n" * 30, "black", font_size=20
    )
    noise = np.random.default_rng(0).integers(256, size=(480, 640, 3), dtype=np.uint8)
    flat = [np.full((128, 192, 3), colour, np.uint8) for colour in (0, 255, (90, 130, 200), (60, 120, 50))]
    photos = [saved(page), saved(Image.fromarray(noise)), noise[:128, :192].copy(), *flat]
    assert predict(learned("fast", name), photos).max() < 0.05
    drawings = [np.asarray(draw_scene(seed)[0]) for seed in range(40)]
    assert np.mean(predict(learned("fast", name), drawings).max(axis=1) < 0.2) >= 0.85


@collections
@pytest.mark.parametrize(("scale", "quality", "kept"), [(4, 90, 0.92), (1, 60, 0.87), (0.8, 85, 0.87)])
def test_another_size_or_quality_gets_nearly_the_same_words(data, learned, name, scale, quality, kept):
    paths = [label.path for label in read_labels(data / name / "test.csv")[:100]]
    images = [Image.open(path).copy() for path in paths]
    before = top_words(predict(learned("fast", name), [saved(image, quality=100) for image in images]))
    after = top_words(predict(learned("fast", name), [saved(image, scale, quality) for image in images]))
    assert (before & after).sum() / before.sum() >= kept


def test_copies_and_crops_flatter_neither_the_scores_nor_the_calibration(data):
    labels = read_labels(data / "coco5k" / "train.csv")[:1000]
    words = sorted({word for label in labels for word in label.keywords})
    truth = np.array([[word in label.keywords for word in words] for label in labels])
    images = [Image.open(label.path).copy() for label in labels]
    ways = [{}, {"quality": 60}, {"trim": 0.06}, {"scale": 0.6, "trim": 0.03}]
    rows = extract([saved(image, **way) for way in ways for image in images[:400]])
    model = fast().fit(rows, np.tile(truth[:400], (4, 1)))
    claimed = WordCounts.count(model.held_out.probabilities >= model.threshold, np.tile(truth[:400], (4, 1)))
    probabilities = model.predict_proba(extract([saved(image) for image in images[400:]]))
    assert claimed.micro_f1 < WordCounts.count(probabilities >= model.threshold, truth[400:]).micro_f1 + 0.03
    assert calibration_error(probabilities, truth[400:]) < 0.05
