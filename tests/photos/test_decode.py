import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from fastanno.errors import PhotoError
from fastanno.photos.decode import Photo, load_photo, open_photo
from tests.photos.makers import JPEG, dng, encoded, exiftool, needs_exiftool, put, scene, with_segment, with_xmp, xmp

pytestmark = pytest.mark.filterwarnings(r"ignore:::PIL\..*")

EXPECTED = np.asarray(scene((192, 128)), float)
GREY = np.asarray(scene((192, 128)).convert("L").convert("RGB"), float)
#: What a camera does to an upright scene before it stores it under each EXIF orientation.
STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def decoded(data):
    pixels = Photo(data).pixels()
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous and pixels.flags.writeable
    return pixels


def error(pixels, expected=EXPECTED):
    assert pixels.shape == expected.shape
    return np.abs(pixels - expected.astype(float)).mean()


def oriented(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


def swapped_profile():
    """sRGB with its red and blue primaries exchanged."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")


def need(kind):
    if kind == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()


def test_a_photo_at_the_working_size_is_unchanged(tmp_path):
    path = put(tmp_path / "a.jpg", encoded(scene((192, 128))))
    assert (load_photo(path) == np.asarray(Image.open(path))).all()


@pytest.mark.parametrize("size", [(96, 64), (321, 214), (771, 514), (1545, 1030), (3075, 2050)])
@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
def test_any_size_gives_the_same_pixels(size, kind):
    image = scene().resize(size, Image.Resampling.BICUBIC)
    assert error(decoded(encoded(image, kind, quality=95))) < 1.2


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "L", {}),
        ("PNG", "P", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("PNG", "1", {}),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", {"big_tiff": True}),
        ("TIFF", "CMYK", {}),
        ("TIFF", "LAB", {}),
        ("WEBP", "RGB", {}),
        ("AVIF", "RGB", {"speed": 10}),
        ("HEIF", "RGB", {}),
        ("GIF", "P", {}),
    ],
)
def test_formats(kind, mode, options):
    need(kind)
    pixels = decoded(
        encoded(scene((900, 600) if kind in ("JPEG", "PNG") else (384, 256)).convert(mode), kind, **options)
    )
    assert error(pixels, GREY if mode in ("L", "LA", "1") else EXPECTED) < (5 if mode == "1" else 3)


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
def test_a_photo_is_turned_exactly_once(kind, orientation):
    need(kind)
    stored = scene((192, 128)).transpose(STORED[orientation])
    assert error(decoded(encoded(stored, kind, exif=oriented(orientation).tobytes(), speed=10))) < 3


@pytest.mark.parametrize(
    ("kind", "dtype", "white"),
    [("PNG", "<u2", 65535), ("TIFF", "<u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "i4", 65535), ("TIFF", "f4", 1)],
)
def test_deep_grey_is_scaled(kind, dtype, white):
    levels = (GREY[..., 0] / 255 * white).astype(dtype)
    assert error(decoded(encoded(Image.fromarray(levels), kind)), GREY) < 0.5


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
@pytest.mark.parametrize(("alpha", "level"), [(0, 255), (128, 127), (255, 0)])
def test_alpha_is_laid_on_white(mode, alpha, level):
    assert (decoded(encoded(Image.new("RGBA", (900, 600), (0, 0, 0, alpha)).convert(mode), "PNG")) == level).all()


@pytest.mark.parametrize(("mode", "kind"), [("P", "GIF"), ("P", "PNG"), ("L", "PNG")])
def test_a_transparent_colour_is_white(mode, kind):
    assert (decoded(encoded(Image.new(mode, (40, 40), 0), kind, transparency=0)) == 255).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_profile_is_converted(kind):
    swapped = Image.fromarray(np.asarray(scene())[..., ::-1].copy())
    assert error(decoded(encoded(swapped, kind, icc_profile=swapped_profile(), speed=10))) < 3


def test_an_srgb_or_broken_profile_changes_nothing():
    for profile in ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"broken" * 20000:
        assert (decoded(encoded(scene(), icc_profile=profile)) == decoded(encoded(scene()))).all()


@pytest.mark.parametrize(
    ("size", "shape"), [((1, 1), (157, 157)), ((9000, 2), (32, 768)), ((1, 3000), (768, 32)), ((600, 100), (64, 384))]
)
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_tiny_and_thin_photos(size, shape, kind):
    pixels = decoded(encoded(Image.new("RGB", size, (90, 90, 90)), kind))
    assert pixels.shape == (*shape, 3) and (pixels == 90).all()


@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_raw_gives_its_preview(tmp_path, orientation):
    pytest.importorskip("rawpy")
    stored = scene().transpose(STORED[orientation]) if orientation > 1 else scene()
    path = put(tmp_path / "a.DNG", dng(Image.new("RGB", stored.size), preview=stored, orientation=orientation))
    assert error(load_photo(path)) < 2


def test_raw_with_no_preview_is_developed(tmp_path):
    pytest.importorskip("rawpy")
    pixels = load_photo(put(tmp_path / "a.dng", dng(scene())))
    assert np.corrcoef(pixels.ravel(), EXPECTED.ravel())[0, 1] > 0.7


def test_missing_extras_are_named_and_plain_jpegs_need_little(tmp_path):
    put(tmp_path / "a.jpg", encoded(scene((192, 128))))
    put(tmp_path / "a.dng", dng(scene()))
    put(tmp_path / "a.heic", b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    put(tmp_path / "a.jxl", b"\xff\x0a" + bytes(40))
    script = """
import sys
sys.modules["rawpy"] = sys.modules["imagecodecs"] = sys.modules["pillow_heif"] = None
from fastanno.photos import decode
from fastanno.photos import find
from fastanno.photos.metadata import keywords
from fastanno.photos.labels import reader
print(keywords.read_places(next(find.find_photos("a.jpg"))), decode.load_photo("a.jpg").shape)
print([name for name in ("PIL", "lxml", "numba") if name in sys.modules])
for name in "a.dng", "a.heic", "a.jxl":
    try:
        decode.load_photo(name)
    except decode.PhotoError as error:
        print(error)
"""
    lines = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).splitlines()
    assert lines[:2] == ["() (128, 192, 3)", "[]"]
    assert ".[raw]" in lines[2] and ".[heif]" in lines[3] and ".[jxl]" in lines[4]


@pytest.mark.parametrize(
    "oddity",
    [
        lambda data: data + b"a motion photo's video \xff\xd8\xff" * 9,
        lambda data: data[:-2],
        lambda data: data[:-2] + bytes(range(1, 99)) + data[-2:],
        lambda data: data.replace(b"\xff\xdb", b"stray\xff\xdb", 1),
        lambda data: data.replace(b"\xff\xdb", b"\xff\xff\xff\xdb", 1),
        lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\3", 1),
        lambda data: with_segment(data, 0xE1, b"Exif\0\0II*\0\xff\xff\xff\x7f"),
    ],
    ids=["trailer", "no end", "bytes before the end", "stray bytes", "padding", "JFIF version", "broken EXIF"],
)
@pytest.mark.parametrize("size", [(192, 128), (1601, 1067)])
def test_harmless_oddities_change_nothing(oddity, size):
    data = encoded(scene().resize(size))
    assert error(decoded(oddity(data)), decoded(data)) < 0.1


@pytest.mark.parametrize(
    ("mode", "options"),
    [("RGB", {}), ("RGB", {"progressive": True}), ("RGB", {"restart_marker_rows": 1}), ("CMYK", {})],
)
def test_a_jpeg_with_a_trailer_for_an_end_marker_is_whole(mode, options):
    data, rng = encoded(scene().convert(mode), **options), np.random.default_rng(0)
    videos = [b"\0\0\0\x18ftypmp42" + rng.bytes(3000) for _ in range(40)]
    for trailer in bytes(5000), b"\xff" * 999, b"Image_UTC_Data SEFT" * 9, JPEG, *videos:
        assert error(decoded(data[:-2] + trailer), decoded(data)) < 0.1


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP", "HEIF"])
def test_a_truncated_photo_is_refused(kind):
    need(kind)
    data = encoded(scene((192, 128)), kind, speed=10)
    for length in 30, 200, len(data) * 3 // 4:
        with pytest.raises(PhotoError, match="truncated" if kind == "JPEG" else "truncated|damaged"):
            decoded(data[:length])


@pytest.mark.parametrize("options", [{}, {"progressive": True}])
def test_a_jpeg_that_has_lost_its_second_half_is_refused(options):
    data = encoded(scene(), **options)
    half = data[: len(data) * 2 // 3]
    for damaged in half, half + b"\xff\xd9", half + bytes(len(data)), half + JPEG:
        with pytest.raises(PhotoError, match=r"truncated|damaged"):
            decoded(damaged)


def test_a_cut_jpeg_is_refused_by_the_lenient_decoder_too():
    for data in encoded(scene().convert("CMYK")), encoded(scene()).replace(b"\xff\xdb", b"stray\xff\xdb", 1):
        with pytest.raises(PhotoError, match="truncated"):
            decoded(data[: len(data) * 2 // 3])


def test_too_many_pixels_are_refused_from_the_header():
    frame = JPEG.index(b"\xff\xc0") + 5
    png = encoded(scene((8, 8)), "PNG")
    for side in 30000, 60000:
        header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
        for data in (
            JPEG[:frame] + struct.pack(">HH", side, side) + JPEG[frame + 4 :],
            png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
        ):
            with pytest.raises(PhotoError, match=r"too large.*512 megapixels"):
                decoded(data)


def test_what_is_no_photo_gets_its_reason(tmp_path):
    reasons = {
        tmp_path / "missing.jpg": "no such file",
        put(tmp_path / "empty.jpg", b""): "empty",
        put(tmp_path / "page.jpg", "<html>"): "not a photo",
        put(tmp_path / "page.nef", "<html>"): "RAW",
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jpg")
        reasons[tmp_path / "pipe.jpg"] = "not a regular file"
    for path, reason in reasons.items():
        with pytest.raises(PhotoError, match=reason):
            load_photo(path)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP"])
def test_flipped_bytes_give_pixels_or_a_photo_error(kind):
    rng = np.random.default_rng(0)
    data = encoded(scene((24, 16)), kind, exif=oriented(6).tobytes(), xmp=xmp(["sky"]))
    outcomes = set()
    for _ in range(60):
        damaged = np.frombuffer(data, np.uint8).copy()
        damaged[rng.integers(0, min(len(data), 900), 2)] ^= 1 << rng.integers(0, 8, 2, np.uint8)
        try:
            photo = Photo(damaged.tobytes())
            outcomes.add(photo.metadata is not None and photo.pixels().ndim)
        except PhotoError as failure:
            assert "\n" not in str(failure)
    assert outcomes <= {3}


def test_the_digest_follows_the_pixels():
    variants = [{}, {"quality": 50}, {"exif": oriented(3)}, {"icc_profile": swapped_profile()}]
    for kind in "JPEG", "WEBP":
        digests = {Photo(encoded(scene((48, 32)), kind, **options)).digest for options in variants}
        assert len(digests) == len(variants) and all(0 <= digest < 2**64 for digest in digests)
    assert Photo(with_xmp(JPEG, xmp(["sky"]))).digest == Photo(JPEG).digest


@needs_exiftool
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_the_digest_survives_an_edit_of_the_metadata(tmp_path, kind):
    path = put(tmp_path / f"a.{kind}", encoded(scene(), kind, exif=oriented(6), icc_profile=swapped_profile()))
    before, size = open_photo(path).digest, path.stat().st_size
    exiftool(path, "-XMP:Subject=sky", "-IPTC:Keywords=sea", "-XPKeywords=sun", "-Comment=hello")
    assert path.stat().st_size > size and open_photo(path).digest == before


def test_real_files_agree_with_pillow(data):
    from PIL import ImageOps

    need("HEIF")
    paths = [path for path in sorted((data / "formats").glob("*/*")) if path.suffix not in (".txt", ".xmp")]
    for path in paths:
        if path.name == "cmyk.tiff":  # with alpha
            with pytest.raises(PhotoError, match="kind of TIFF"):
                load_photo(path)
            continue
        pixels = load_photo(path)
        with Image.open(path) as image:
            if image.mode in ("RGB", "L") and path.parent.name not in ("icc", "heic"):
                image.draft(None, (800, 800))
                upright = ImageOps.exif_transpose(image).convert("RGB")
                expected = upright.resize(pixels.shape[1::-1], Image.Resampling.LANCZOS)
                assert error(pixels, np.asarray(expected)) < 2, path
    assert load_photo(data / "formats/heic/iphone13_p3_rotated.heic").shape == (181, 136, 3)
    kimonos = [load_photo(data / "formats/avif" / name) for name in ("kimono.avif", "kimono.rotate90.avif")]
    assert error(*kimonos) < 2


def test_a_png_with_a_long_compressed_history_is_decoded():
    texts = PngImagePlugin.PngInfo()
    texts.add_itxt("XML:com.adobe.xmp", " " * 3_000_000, zip=True)
    assert error(decoded(encoded(scene(), "PNG", pnginfo=texts))) < 1


def test_an_endless_side_is_refused():
    with pytest.raises(PhotoError, match="limit for a side"):
        decoded(encoded(Image.new("1", (1_000_001, 1)), "PNG"))


def test_panoramas_load_and_the_hosts_pillow_stays_as_it_was(tmp_path):
    need("HEIF")
    for kind in "PNG", "TIFF", "GIF", "BMP", "WEBP", "HEIF", "AVIF":
        put(tmp_path / f"a.{kind}", encoded(scene((192, 128)), kind, speed=10))
    put(tmp_path / "packed.tif", encoded(scene((192, 128)), "TIFF", compression="tiff_lzw"))
    put(tmp_path / "cmyk.jpg", encoded(scene((192, 128)).convert("CMYK")))
    script = """
import os, warnings, numpy
from PIL import Image, ImageFile, PngImagePlugin
Image.init()
Image.MAX_IMAGE_PIXELS = 1000  # so these small photos stand for panoramas
warnings.simplefilter("error")
def state():
    return Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK, dict(Image.OPEN), list(warnings.filters)
before = state()
from fastanno.photos.decode import load_photo
print({load_photo(name).shape for name in os.listdir()}, state() == before)
try:
    Image.open("a.PNG")
    raise AssertionError("the host's own limit must still hold")
except Image.DecompressionBombError:
    pass
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "{(128, 192, 3)} True\n"
