"""Images, arrays and mappings as sources."""

import io
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms, ImageOps

from fastanno import Library
from fastanno.errors import InputError
from fastanno.photos.decode import open_photo
from fastanno.photos.images import MemoryPhoto, images_of

PHOTO = "test/0060.jpg"
AREAS = 192 * 128, 384 * 256


def assert_same_pixels(image, path, rounding=0):
    ours, theirs = MemoryPhoto(image).pixels_at(AREAS), open_photo(path).pixels_at(AREAS)
    for area in AREAS:
        np.testing.assert_allclose(ours[area].astype(int), theirs[area], rtol=0, atol=rounding)


@pytest.mark.parametrize("size", [(20, 9), (192, 128), (1500, 1000)])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1", "CMYK", "I;16", "F"])
def test_an_image_of_any_mode_is_its_file(here, mode, size):
    image = Image.open(PHOTO).resize(size)
    grey = np.asarray(image.convert("L"))
    special = {"I;16": grey * np.uint16(257), "F": grey / np.float32(255)}
    image = Image.fromarray(special[mode]) if mode in special else image.convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray(grey))
    image.save("a.tif")
    assert_same_pixels(image, "a.tif")
    assert_same_pixels(Image.open("a.tif"), "a.tif")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "a.avif"])
@pytest.mark.parametrize("orientation", [3, 5, 6])
def test_an_image_is_turned_once(here, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.open(PHOTO).save(name, exif=exif)
    assert_same_pixels(Image.open(name), name)
    assert_same_pixels(ImageOps.exif_transpose(Image.open(name)), name, rounding=1)


def test_a_profile_is_applied(here):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.open(PHOTO).save("a.png", icc_profile=swapped)
    assert_same_pixels(Image.open("a.png"), "a.png")
    assert np.abs(MemoryPhoto(Image.open("a.png")).pixels() - open_photo(PHOTO).pixels().astype(int)).mean() > 5


def test_arrays_of_every_type_give_the_same_picture(here):
    pixels = np.asarray(Image.open(PHOTO))
    opaque = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    views = np.asfortranarray(pixels), pixels[..., ::-1].copy()[..., ::-1], pixels[None]
    deep = pixels * np.uint16(257)
    expected = MemoryPhoto(Image.open(PHOTO)).pixels()
    for array in pixels / 255, np.float16(pixels / 255), deep, deep.astype(">u2"), pixels.astype(int), opaque, *views:
        (image,) = images_of(array)
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(MemoryPhoto(image))).pixels(), expected)


def test_images_are_annotated_like_their_files_and_in_order(library):
    images = [Image.open(f"test/006{n}.jpg").resize((300, 200)) for n in range(3)]
    for n, image in enumerate(images):
        image.save(f"{n}.png")
    expected = [one.keywords for one in library.annotate("0.png", "1.png", "2.png", top=4)]
    for given in images, np.stack(images), (np.asarray(image) for image in images):
        annotations = list(library.annotate(given, top=4))
        assert annotations == [(f"<image {n}>", keywords) for n, keywords in enumerate(expected)]
    mixed = library.annotate(images[0], "1.png", [images[2]], top=4)
    assert list(mixed) == list(zip(["<image 0>", "1.png", "<image 1>"], expected, strict=True))
    assert library.similar(images[0]) == library.similar(np.stack(images[:1])) == library.similar("0.png")
    assert len(library.similar(images[0], top=3).review().cards) == 3


def test_an_image_may_be_closed_and_a_buffer_reused_before_the_results_are_taken(library):
    with Image.open(PHOTO) as image:
        buffer = np.array(image)
        annotations = library.annotate(image, buffer, top=3)
    expected = next(library.annotate(buffer, top=3)).keywords
    buffer[:] = 0
    assert [one.keywords for one in annotations] == [expected] * 2


def test_a_damaged_image_is_a_failure(library):
    cut = Image.open(io.BytesIO(Path(PHOTO).read_bytes()[:1500]))
    annotations = library.annotate([cut, Image.open(PHOTO), Image.new("RGB", (0, 0))])
    assert [one.path for one in annotations] == ["<image 1>"]
    assert [one.path for one in annotations.failures] == ["<image 0>", "<image 2>"]


def test_anything_else_is_refused_by_every_method(library):
    arrays = [np.zeros(shape, np.uint8) for shape in [(), (5,), (3, 40, 40), (2, 3, 40, 40), (0, 4, 3), (1,) * 5]]
    arrays += [np.full((40, 40), value) for value in (200.0, np.nan, -2.0, 300, "a", 1j)]
    (endless := []).append(endless)
    others = [None, 3, b"a.jpg", io.BytesIO(b"x"), object(), [[1, 2]], endless, pd.DataFrame({"path": [PHOTO]})]
    others += [{1: ["a"]}, {PHOTO: [["a"]]}, {PHOTO: {"a": 1}}, {PHOTO: True}, {"": ["a"]}]
    names = "index", "annotate", "similar", "evaluate", "audit", "keywords", "untag", "features", "probabilities"
    calls = [getattr(library, name) for name in (*names, "decide", "export")]
    calls += [Library, lambda bad: library.search(folders=bad), lambda bad: library.index(words_from=bad)]
    for bad in *arrays, *others:
        for call in calls:
            with pytest.raises(InputError):
                call(bad)


def test_images_are_not_stored_or_given_sidecars(library):
    image, files = Image.open(PHOTO), sorted(Path().rglob("*"))
    for call in library.index, library.evaluate, library.audit, library.keywords, library.untag:
        with pytest.raises(InputError, match="has no file"):
            call([PHOTO, image])
    with pytest.raises(InputError, match="has no file"):
        library.write_xmp(library.annotate(PHOTO, image, top=2))
    with pytest.raises(InputError, match="has no file"):
        library.annotate(image, review=True)
    with pytest.raises(InputError, match="one photo"):
        library.similar([image, image])
    for bad in image, np.asarray(image), [PHOTO]:
        with pytest.raises(InputError, match="what annotate gives"):
            library.write_xmp(bad)
    assert sorted(Path().rglob("*")) == files


@pytest.mark.parametrize("form", ["lists", "paths", "cells", "series", "long"])
def test_a_mapping_is_a_label_file(library, form):
    cells = pd.read_csv("train.csv").set_index("path")["keywords"]
    lists = cells.str.split(";")
    given = {
        "lists": lists.to_dict(),
        "paths": {Path(path).absolute(): np.array(words) for path, words in lists.items()},
        "cells": cells,
        "series": lists,
        "long": lists.explode(),
    }[form]
    other = Library("other.fastanno", workers=1)
    assert other.index(given, "test").tagged == 60
    assert other.keywords() == library.keywords()
    assert list(other.annotate()) == list(library.annotate())


def test_a_series_of_paths_is_a_list(library):
    paths = pd.Series([PHOTO, "test/0061.jpg"])
    for given in paths, paths.set_axis(["0060.jpg", "0061.jpg"]), paths.to_numpy():
        assert [one.path for one in library.annotate(given)] == list(paths)


def test_mappings_are_one_source_from_any_folder(here):
    library = Library(here / "photos.fastanno", workers=1)
    labels = {PHOTO: ["sky", "sea"], "test/0061.jpg": np.nan, "test/0062.jpg": pd.NA, "gone.jpg": ["a"]}
    report = library.index(labels, {PHOTO: [7]})
    assert (report.photos, report.tagged) == (3, 1) and "entry 4 of the labels" in report.failures[0].reason
    os.chdir("test")
    library.index({"0061.jpg": ["dog"]})
    assert library.keywords()[0].keywords == ["7", "sea", "sky"]
    library.index({"0060.jpg": ["sky", "7"]})
    photo = library.keywords(origins=True)[0]
    assert (photo.keywords, photo.rejected) == (["7", "sky"], ["sea"])
    assert {(origin.source, origin.file) for origin in photo.sources} == {("label", "<python>")}
    library.decide("0060.jpg", reject="sky")
    library.index({"0060.jpg": ["sky", "7"]})
    assert library.keywords()[0].keywords == ["7"]
