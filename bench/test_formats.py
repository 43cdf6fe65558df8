"""Files as cameras and phones write them, to working pixels. With no real data, synthetic ones stand in."""

import os
from pathlib import Path

import cv2
import pytest
from PIL import Image

from bench.peers.decoding import with_opencv, with_pillow
from bench.peers.floors import only_decode
from fastanno.demo.scenes import draw_scene
from fastanno.photos.decode import load_photo, open_photo
from fastanno.photos.sizes import WORKING_AREA
from tests.photos.makers import encoded, with_preview

CAMERAS = {"Canon 450D, 12 MP": "canon_450d_12mp.jpg", "Kodak M5370, 16 MP": "kodak_m5370_16mp.jpg"}


def real(name, full):
    path = Path(os.environ.get("FASTANNO_DATA", ""), "formats", name)
    return path if full and path.is_file() else None


@pytest.fixture(scope="module")
def heic(full, kept):
    """What it is, and its path."""
    heif = pytest.importorskip("pillow_heif")
    heif.register_heif_opener(decode_threads=1)
    if path := real("heic/iphone13_p3_rotated.heic", full):
        return "An iPhone 13's HEIC", path
    if not (path := kept / "phone.heic").exists():
        scene = draw_scene(0, (504, 378))[0].resize((4032, 3024) if full else (640, 480))
        scene.save(path, thumbnails=[320], enc_params={"preset": "ultrafast"})
    return "A synthetic HEIC", path


@pytest.mark.parametrize("way", ["fastanno", "all areas", "thumbnail", "whole"])
def test_heic(measure, heic, way):
    kind, path = heic

    def all_areas():
        photo = open_photo(path)
        return photo.digest, photo.metadata, photo.pixels_at([WORKING_AREA, 384 * 256])

    def thumbnail():
        with Image.open(path) as image:
            image.thumbnail((181, 181), Image.Resampling.LANCZOS, reducing_gap=1)

    name, role, work = {
        "fastanno": ("fastanno", "ours", lambda: load_photo(path)),
        "all areas": ("fastanno, also digest, metadata and a pretrained model's pixels", "ours", all_areas),
        "thumbnail": ("pillow-heif: its thumbnail, Lanczos, no colour conversion", "peer", thumbnail),
        "whole": ("pillow-heif: whole decode, Lanczos, no colour conversion", "peer", lambda: with_pillow(path)),
    }[way]
    measure(f"{kind} to working pixels, one core", name, work, role=role, rounds=3 if way == "whole" else 50)


def measure_jpeg(measure, table, path, way):
    cv2.setNumThreads(1)
    name, role, work = {
        "fastanno": ("fastanno", "ours", lambda: load_photo(path)),
        "simplejpeg": ("simplejpeg's scaled decoding alone", "floor", lambda: only_decode(path)),
        "Pillow": ("Pillow: draft, Lanczos", "peer", lambda: with_pillow(path)),
        "OpenCV": (
            "OpenCV: reduced read, area average",
            "peer",
            lambda: with_opencv(str(path), cv2.IMREAD_REDUCED_COLOR_8),
        ),
    }[way]
    measure(f"{table} to working pixels, one core", name, work, role=role, rounds=10)


@pytest.mark.parametrize("way", ["fastanno", "simplejpeg", "Pillow", "OpenCV"])
@pytest.mark.parametrize("camera", CAMERAS)
def test_camera_jpeg(measure, full, camera, way):
    if not (path := real(f"camera/{CAMERAS[camera]}", full)):
        pytest.skip("needs the real data sets")
    measure_jpeg(measure, f"A camera's JPEG ({camera})", path, way)


@pytest.mark.parametrize("way", ["fastanno", "Pillow", "OpenCV"])
@pytest.mark.parametrize("width", [640, 1620])
def test_jpeg_with_a_preview(measure, request, full, tmp_path, width, way):
    source = real("camera/canon_450d_12mp.jpg", full) or Path(request.getfixturevalue("camera_photos")[0])
    with Image.open(source) as image:
        preview = encoded(image.resize((width, round(width / 1.5)), reducing_gap=1), quality=85, subsampling=1)
    (path := tmp_path / "a.jpg").write_bytes(with_preview(source.read_bytes(), preview))
    measure_jpeg(measure, f"A camera's JPEG with a {width} px preview added", path, way)
