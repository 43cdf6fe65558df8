import os
import subprocess
import sys
import unicodedata

import pytest

from fastanno.photos.find import find_listed, find_photos, is_photo_name
from fastanno.photos.records import Failure
from tests.photos.makers import put


def make(root, *names):
    for name in names:
        put(root / name)


def names(root, paths):
    return [os.path.relpath(path, root).replace(os.sep, "/") for path in paths]


def listed(root, **options):
    return names(root, [found.path for found in find_photos(root, **options)])


def families(root, **options):
    return {
        os.path.basename(found.path): names(root, found.sidecars + found.twins)
        for found in find_photos(root, **options)
    }


def test_names():
    assert all(map(is_photo_name, ["a.jpg", "b/a.JpEg", "a.b.HEIC", "a.NEF", "a.tif"]))
    assert not any(map(is_photo_name, ["jpg", "a.jpg.xmp", "a.mp4", "a.jpg/b"]))


def test_files_come_before_folders_in_sorted_order(tmp_path):
    expected = ["b.PNG", "z.jpg", "a/x.jpg", "a/deep/y.webp", "c.jpg/x.jpg"]
    make(tmp_path, *reversed(expected), "notes.txt", "a/film.mov")
    assert listed(tmp_path) == expected


def test_clutter_is_passed_over(tmp_path):
    make(tmp_path, "a.jpg", "._a.jpg", ".thumbs/a.jpg", "@eaDir/a.jpg/SYNO.jpg", "Cat Previews.lrdata/0/a.dng")
    make(tmp_path, "store/fastanno.json", "store/a.jpg", "store/b/a.jpg", "$RECYCLE.BIN/a.jpg")
    assert listed(tmp_path) == ["a.jpg"]
    assert listed(tmp_path / ".thumbs") == ["a.jpg"]


def test_links_are_followed_once_and_not_in_circles(tmp_path):
    root = tmp_path / "root"
    make(tmp_path, "root/real/a.jpg", "outside/b.jpg", "sibling/c.jpg")
    links = {"root/alias": "real", "root/one": "../outside", "root/two": "../outside", "root/real/up": "../.."}
    links |= {"outside/back": "../root", "outside/self": ".", "root/knot": "knot", "root/lost.jpg": "nowhere"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    assert listed(root) == ["lost.jpg", "one/b.jpg", "real/a.jpg"]
    assert next(find_photos(root)) == Failure(str(root / "lost.jpg"), "no such file or folder")


def test_sidecars_and_twins(tmp_path):
    make(tmp_path, "a.JPG", "a.jpg.xmp", "a.XMP", "a.txt", "b.jpg", "b.NEF", "b.NEF.xmp", "b.xmp", "b.png")
    make(tmp_path, "c.cr2", "c.tif", "c.xmp", "c.tif.xmp", "d.v2.jpg", "d.v2.xmp", "d.jpg", "orphan.xmp")
    assert families(tmp_path) == {
        "a.JPG": ["a.jpg.xmp", "a.XMP"],
        "b.jpg": ["b.xmp", "b.NEF.xmp", "b.NEF"],
        "b.png": [],
        "c.cr2": ["c.xmp"],
        "c.tif": ["c.tif.xmp"],
        "d.jpg": [],
        "d.v2.jpg": ["d.v2.xmp"],
    }
    assert "a.txt" in families(tmp_path, captions=True)["a.JPG"]


def test_every_way_of_finding_a_photo_agrees(tmp_path):
    make(tmp_path, "a.jpg", "a.xmp", "a.txt", "a.NEF", "a.NEF.xmp", "a.png", "b.jpg", "c.webp", "c.webp.xmp")
    walked = list(find_photos(tmp_path, captions=True))
    assert list(find_listed([found.path for found in walked], captions=True)) == walked
    assert [next(find_photos(found.path, captions=True)) for found in walked] == walked
    assert next(find_photos(tmp_path / "a.NEF", captions=True)) == walked[0]


def test_listed_paths_each_get_a_result(tmp_path):
    make(tmp_path, "a.jpg", "a.nef", "folder.jpg/x")
    paths = [str(tmp_path / name) for name in ("a.nef", "no/b.jpg", "folder.jpg", "a.jpg", "a\0.jpg")]
    results = list(find_listed(paths))
    assert [result.path for result in results] == [paths[3], *paths[1:]]
    assert [isinstance(result, Failure) for result in results] == [False, True, True, False, True]


@pytest.mark.parametrize("changed", ["a.jpg", "a.nef", "a.xmp"])
def test_the_stamp_follows_each_file(tmp_path, changed):
    make(tmp_path, "a.jpg", "a.nef", "a.xmp")
    stamps = [next(find_photos(tmp_path)).stamp]
    os.utime(tmp_path / changed, ns=(0, 10**18))
    stamps.append(next(find_photos(tmp_path)).stamp)
    os.utime(put(tmp_path / changed, b"shorter"), ns=(0, 10**18))
    stamps.append(next(find_photos(tmp_path)).stamp)
    assert len(set(stamps)) == 3 and all(0 <= stamp < 2**64 for stamp in stamps)


def test_folder_keywords_are_in_the_stamp_which_another_process_shares(tmp_path):
    make(tmp_path, "2019/ Paris, France/a.jpg", "2019/ Paris, France/a.xmp")
    found = next(find_photos(tmp_path, folder_keywords=True))
    assert found.folder_keywords == ("2019", "Paris, France")
    assert found.stamp != next(find_photos(tmp_path)).stamp
    script = """
import sys
from fastanno.photos.find import find_photos
print(next(find_photos(".", folder_keywords=True)).stamp, "numpy" in sys.modules or "PIL" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.split() == [str(found.stamp), "False"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse or normalise such names")
def test_names_in_other_encodings(tmp_path):
    decomposed = unicodedata.normalize("NFD", "été")
    make(tmp_path, os.fsdecode(b"caf\xe9/\xff.jpg"), "été.jpg", f"{decomposed}.xmp")
    first, second = find_photos(tmp_path, folder_keywords=True)
    assert names(tmp_path, first.sidecars) == [f"{decomposed}.xmp"]
    assert os.path.exists(second.path) and second.folder_keywords == ("café",)
