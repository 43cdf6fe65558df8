"""Each preview here differs from its photo, so that the pixels show which was decoded."""

import struct

import numpy as np
import pytest
from PIL import Image

from fastanno.errors import PhotoError
from fastanno.photos import decode
from fastanno.photos.decode import Photo, load_photo
from fastanno.photos.sizes import WORKING_AREA
from tests.photos.makers import dng, encoded, put, scene, with_preview, with_segment

LARGER = 384 * 256
PHOTO = encoded(Image.new("RGB", (1800, 1200), "white"))


def black(size):
    return encoded(Image.new("RGB", size))


def level(data, area=WORKING_AREA):
    return Photo(data).pixels(area).mean()


@pytest.mark.parametrize(
    ("size", "kind", "is_used"),
    [
        ((640, 424), 0x010001, True),
        ((1616, 1080), 0x010002, True),
        ((160, 107), 0x010001, False),
        ((640, 480), 0x010001, False),
        ((400, 600), 0x010001, False),
        ((900, 600), 0, False),
        ((900, 600), 0x020002, False),
    ],
    ids=["Nikon", "Sony", "too small", "with bars", "turned", "gain map", "other eye"],
)
def test_a_jpegs_preview_is_used_if_it_can_stand_in(size, kind, is_used):
    pixels = Photo(with_preview(PHOTO, black(size), kind)).pixels()
    assert pixels.shape == (128, 192, 3) and pixels.mean() == (0 if is_used else 255)


def test_a_preview_is_turned_as_its_photo_is():
    exif = Image.Exif()
    exif[274] = 6
    photo = encoded(scene().resize((1800, 1200)), exif=exif)
    difference = Photo(with_preview(photo, encoded(scene((600, 400))))).pixels() - Photo(photo).pixels().astype(int)
    assert 0 < np.abs(difference).mean() < 1.5


def test_a_lost_or_damaged_preview_leaves_the_photo():
    preview = encoded(scene((600, 400)))
    data = with_preview(PHOTO, preview)
    assert level(data[: -len(preview)]) == level(data[: -len(preview) // 2]) == 255
    with pytest.raises(PhotoError, match="truncated"):
        level(data[: len(PHOTO) // 2])


def test_exifs_thumbnail_may_show_the_photo_before_an_edit():
    thumbnail = black((480, 320))
    tiff = b"II*\0" + struct.pack("<IHIH", 8, 0, 14, 2)
    tiff += struct.pack("<HHIIHHIII", 513, 4, 1, 44, 514, 4, 1, len(thumbnail), 0) + thumbnail
    assert level(with_segment(PHOTO, 0xE1, b"Exif\0\0" + tiff)) == 255


def test_a_preview_serves_only_the_areas_that_it_is_large_enough_for():
    photo = Photo(with_preview(PHOTO, black((240, 160))))
    pixels = photo.pixels_at([LARGER, WORKING_AREA])
    assert (pixels[WORKING_AREA].mean(), pixels[LARGER].mean()) == (0, 255)


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_one_decode_serves_all_areas_and_each_is_as_if_alone(kind, monkeypatch):
    photo, calls, real = Photo(encoded(scene().resize((2000, 1500)), kind)), [], decode._draft
    monkeypatch.setattr(decode, "_draft", lambda *arguments: calls.append(1) or real(*arguments))
    together = photo.pixels_at([WORKING_AREA, LARGER])
    assert len(calls) == 1 and together[LARGER].shape == (272, 362, 3)
    assert all((pixels == photo.pixels(area)).all() for area, pixels in together.items())


def test_a_heics_thumbnail_is_used_but_hides_no_truncation(monkeypatch):
    heif = pytest.importorskip("pillow_heif")
    heif.register_heif_opener()
    sizes, real = [], heif.HeifImageFile.load_prepare
    monkeypatch.setattr(heif.HeifImageFile, "load_prepare", lambda self: sizes.append(self.size) or real(self))
    data = encoded(scene((640, 480)), "HEIF", thumbnails=[128, 320], enc_params={"preset": "ultrafast"})
    pixels = Photo(data).pixels_at([WORKING_AREA, LARGER])
    assert set(sizes) == {(320, 240)}
    assert np.abs(pixels[WORKING_AREA] - np.asarray(scene((181, 136)), int)).mean() < 3
    Photo(data).pixels(640 * 480)
    assert sizes[-1] == (640, 480)
    with pytest.raises(PhotoError, match=r"truncated|damaged"):
        level(data[:-20])


def test_an_iphones_thumbnail_matches_its_photo(data):
    pytest.importorskip("pillow_heif")
    path = data / "formats/heic/iphone13_p3_rotated.heic"
    whole = Image.fromarray(load_photo(path, 1000 * 750)).resize((136, 181), Image.Resampling.LANCZOS)
    assert np.abs(load_photo(path) - np.asarray(whole, int)).mean() < 10  # Apple's is shifted by half a pixel


@pytest.mark.parametrize("method", ["extract_thumb", "sizes"])
def test_no_error_of_a_raw_decoder_ends_a_run(tmp_path, monkeypatch, method):
    rawpy = pytest.importorskip("rawpy")

    def refuse(_):
        raise NotImplementedError("thumb type: 5")  # what an H.265 preview gives

    replacement = property(refuse) if method == "sizes" else refuse
    monkeypatch.setattr(rawpy, "RawPy", type("RawPy", (rawpy.RawPy,), {method: replacement}))
    monkeypatch.setattr(rawpy, "imread", lambda file: (raw := rawpy.RawPy(), raw.open_buffer(file))[0])
    path = put(tmp_path / "a.dng", dng(scene(), preview=scene()))
    if method == "sizes":
        with pytest.raises(PhotoError, match="thumb type"):
            load_photo(path)
    else:
        assert load_photo(path).shape == (128, 192, 3)
