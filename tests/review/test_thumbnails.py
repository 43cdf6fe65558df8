import io
import os
import threading

import numpy as np
import pytest
from PIL import Image

from fastanno.errors import PhotoError
from fastanno.photos.decode import open_photo
from fastanno.review.thumbnails import Cache, Pictures

JPEG = b"x" * 98 + b"\xff\xd9"


@pytest.fixture
def photos(tmp_path):
    """Files as large as a camera's are to the cache, by their digests."""
    paths = [tmp_path / name for name in ("a.jpg", "b.jpg", "c.tif")]
    for seed, path in enumerate(paths):
        Image.fromarray(np.random.default_rng(seed).integers(256, size=(600, 900, 3), dtype=np.uint8)).save(path)
    return {open_photo(path).digest: [str(path)] for path in paths}


def test_the_cache_drops_the_least_recently_used_and_counts_earlier_runs(tmp_path):
    cache = Cache(tmp_path / "cache", limit=350)
    for picture in 1, 2, 3:
        cache.put(picture, JPEG)
    assert cache.get(1) == JPEG
    cache.put(4, JPEG)
    assert [cache.get(picture) for picture in (1, 2, 3, 4)] == [JPEG, None, JPEG, JPEG]
    assert not os.stat(tmp_path / "cache").st_mode & 0o077
    Cache(tmp_path / "cache", limit=150).take_stock()
    assert len(os.listdir(tmp_path / "cache")) == 1


def test_a_damaged_or_unwritable_cache_costs_only_time(photos, tmp_path):
    picture, pictures = next(iter(photos)), Pictures(photos.get, Cache(tmp_path / "cache"))
    whole = pictures.small(picture)
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(whole[:500])
    assert pictures.small(picture) == whole
    assert Pictures(photos.get, Cache(file / "below a file")).small(picture) == whole


def test_thumbnails_are_made_ahead_and_shown_while_the_photos_are_away(photos, tmp_path):
    pictures, stop = Pictures(lambda picture: photos.get(picture, []), Cache(tmp_path / "cache")), threading.Event()

    def everything():
        yield from ((picture, path) for picture, (path,) in photos.items())
        stop.set()

    pictures.work_ahead(everything, stop)
    for picture, (path,) in photos.items():
        os.remove(path)
        assert Image.open(io.BytesIO(pictures.small(picture))).size == (384, 256)
    del photos[picture]  # the cache is shared with other stores
    with pytest.raises(PhotoError):
        pictures.small(picture)


def test_the_large_view_converts_only_what_browsers_cannot_show(photos, tmp_path):
    first, _, tiff = (Pictures(photos.get, Cache(tmp_path)).large(picture) for picture in photos)
    assert first == ((tmp_path / "a.jpg").read_bytes(), "image/jpeg")
    assert Image.open(io.BytesIO(tiff[0])).format == "JPEG"
