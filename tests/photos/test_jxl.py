import struct

import numpy as np
import pytest
from PIL import Image

from fastanno.errors import PhotoError
from fastanno.photos.decode import Photo, open_photo
from fastanno.photos.formats.jxl import _Header
from tests.photos.makers import encoded, exiftool, needs_exiftool, put, scene, xmp

codecs = pytest.importorskip("imagecodecs")
PIXELS = np.asarray(scene((192, 128)))


def packed(pixels, **options):
    return bytes(codecs.jpegxl_encode(pixels, effort=1, numthreads=1, **options))


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16, 32])
def test_every_depth_is_scaled(bits, container):
    levels = PIXELS / 255 * (1 if bits == 32 else 2**bits - 1)
    levels = levels.astype({8: np.uint8, 32: np.float32}.get(bits, np.uint16))
    data = packed(levels, lossless=True, usecontainer=container, **({} if bits == 32 else {"bitspersample": bits}))
    assert np.abs(Photo(data).pixels() - PIXELS.astype(int)).max() <= 1


def test_grey_and_alpha():
    assert (Photo(packed(np.full((40, 60), 90, np.uint8), lossless=True)).pixels() == 90).all()
    assert (Photo(packed(np.zeros((40, 60, 4), np.uint8), lossless=True)).pixels() == 255).all()


@pytest.mark.parametrize("size", [(8, 8), (64, 96), (37, 501), (600, 800), (9000, 3), (90, 160)])
def test_the_header_gives_the_size(size):
    assert _Header(packed(np.zeros(size, np.uint8))).size == size


def test_a_packed_jpeg_gives_the_jpegs_pixels():
    exif = Image.Exif()
    exif[274] = 6
    jpeg = encoded(scene((900, 600)), exif=exif)
    assert (Photo(bytes(codecs.jpegxl_encode_jpeg(jpeg))).pixels() == Photo(jpeg).pixels()).all()


def test_compressed_keywords_are_read():
    box = b"xml " + codecs.brotli_encode(xmp(["sky"]))
    data = packed(PIXELS, usecontainer=True) + struct.pack(">I4s", len(box) + 8, b"brob") + box
    assert list(Photo(data).metadata.xmp) == [xmp(["sky"])]


@needs_exiftool
@pytest.mark.parametrize("from_jpeg", [False, True])
def test_keywords_that_exiftool_wrote_are_read(tmp_path, from_jpeg):
    data = bytes(codecs.jpegxl_encode_jpeg(encoded(scene()))) if from_jpeg else packed(PIXELS)
    exiftool(put(tmp_path / "a.jxl", data), "-XMP:Subject=sky", "-XPKeywords=sun")
    photo = open_photo(tmp_path / "a.jxl")
    assert b">sky<" in photo.metadata.xmp[0] and photo.metadata.windows.decode("utf-16-le").startswith("sun")
    assert np.abs(photo.pixels() - PIXELS.astype(int)).mean() < 2


@pytest.mark.parametrize("container", [False, True])
def test_a_truncated_file_is_refused(container):
    data = packed(PIXELS, usecontainer=container)
    for length in 3, 20, 60, len(data) * 3 // 4:
        with pytest.raises(PhotoError):
            Photo(data[:length]).pixels()


def test_too_many_pixels_are_refused_from_the_header():
    height_and_square = 2 << 1 | 59_999 << 3 | 1 << 21
    with pytest.raises(PhotoError, match="too large: 60000×60000"):
        Photo(b"\xff\x0a" + height_and_square.to_bytes(40, "little")).pixels()
