"""Lab, Tamura's maps and the moments of working-size photos, beside OpenCV and NumPy."""

import cv2
import numpy as np
import pytest

import fastanno
from bench.peers import moments as peer
from bench.peers import plain_tamura
from fastanno.features.moments import extract
from fastanno.kernels.image.lab import to_lab
from fastanno.photos.decode import load_photo

pytestmark = pytest.mark.kernel
roles = pytest.mark.parametrize("role", ["ours", "peer"])
NAMES = {"ours": "fastanno", "peer": "OpenCV and NumPy, tuned"}


@pytest.fixture(scope="module")
def photos(corel):
    cv2.setNumThreads(1)
    np.empty(1 << 24, np.uint8)  # once this is freed, glibc keeps the peer's temporary arrays mapped
    return [load_photo(path) for path in corel.paths("test")[::10]]


def last_of(function, items):
    """Results are dropped as they come, as a pipeline would drop them."""

    def work():
        for item in items:
            result = function(item)
        return result

    return work


def share_unlike(maps, lightness):
    """Rounding decides a few ties of coarseness and a few angles at the edge of a bin."""
    return np.mean(np.abs(maps - fastanno.tamura(lightness)) > 0.02)


@roles
def test_lab(measure, photos, role):
    work = last_of(to_lab if role == "ours" else peer.lab, photos)
    lab = measure("sRGB to Lab, 192×128, one core", NAMES[role], work, role=role, items=len(photos), rounds=20)
    assert np.abs((lab if role == "ours" else np.moveaxis(lab, 2, 0)) - to_lab(photos[-1])).max() < 1


@roles
def test_tamura(measure, photos, role):
    planes = [to_lab(photo)[0].copy() for photo in photos]
    work = last_of(fastanno.tamura if role == "ours" else peer.tamura, planes)
    table = "Three Tamura maps, 192×128, one core"
    maps = measure(table, NAMES[role], work, role=role, items=len(planes), rounds=20)
    assert share_unlike(maps, planes[-1]) < 0.01


def test_plain_tamura(measure, photos):
    planes = [to_lab(photo)[0].copy() for photo in photos]
    work, table = last_of(plain_tamura.tamura, planes), "Three Tamura maps, 192×128, one core"
    maps = measure(table, "OpenCV and NumPy, plain", work, role="peer", items=len(planes))
    assert share_unlike(maps, planes[-1]) < 0.01


@roles
def test_tamura_of_a_large_image(measure, photos, full, role):
    lightness = np.tile(to_lab(photos[0])[0], (12, 12) if full else (2, 3))
    work = (lambda: fastanno.tamura(lightness, workers=1)) if role == "ours" else lambda: peer.tamura(lightness)
    table = f"Three Tamura maps, {lightness.size / 1e6:.1f} MP, one core"
    assert share_unlike(measure(table, NAMES[role], work, role=role, unit="image"), lightness) < 0.01


@roles
def test_moments(measure, photos, role):
    work = {
        "ours": lambda: extract(photos)[:, 24:],
        "peer": lambda: np.array([peer.tiled_moments(photo) for photo in photos]),
    }[role]
    table = "Pixels to tiled moments, 192×128, one core"
    rows = measure(table, NAMES[role], work, role=role, items=len(photos), rounds=10)
    assert np.abs(rows - extract(photos)[:, 24:]).mean() < 0.1
