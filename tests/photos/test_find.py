import os
import subprocess
import sys
import unicodedata

import pytest

from fastanno.errors import PhotoError
from fastanno.photos import find
from fastanno.photos.find import find_listed, find_photos
from fastanno.photos.folders import enclosing_library, is_date
from fastanno.photos.metadata.sidecars import plan_sidecars
from fastanno.photos.names import is_photo_name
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
    make(tmp_path, "store/fastanno.json", "store/fastanno.lock", "store/a.jpg", "store/b/a.jpg", "$RECYCLE.BIN/a.jpg")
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


@pytest.mark.parametrize("small_folder", [-1, 10**9], ids=["asking for each", "listing"])
def test_every_way_of_finding_a_photo_agrees(tmp_path, monkeypatch, small_folder):
    monkeypatch.setattr(find, "_PROBE_BYTES", small_folder)
    make(tmp_path, "a.jpg", "a.xmp", "a.txt", "a.NEF", "a.NEF.xmp", "a.png", "b.jpg", "c.webp", "c.webp.xMp")
    make(tmp_path, "d.JPG", "d.jpg.Xmp", "d.Nef", "e.jpg/x", "e.nef", "e.xmp", "f.jpg", "f.xmp", "f.XMP", "g.jPg")
    make(tmp_path, "été.jpg", unicodedata.normalize("NFD", "été.xmp"), "g.xmp", "h.v2.jpg", "h.xmp", "h.v2.jpg.txt")
    walked = list(find_photos(tmp_path, captions=True))
    assert list(find_listed([found.path for found in walked] * 3, captions=True)) == walked * 3
    for found in walked:
        for path in found.path, *found.twins:
            assert list(find_photos(path, captions=True)) == list(find_listed([path], captions=True)) == [found]


def test_one_photo_of_a_large_folder_is_found_without_listing_it(tmp_path, monkeypatch):
    make(tmp_path, "a.jpg", "a.jpg.xmp")
    if (tmp_path / "A.JPG").exists():
        pytest.skip("only a listing shows the spelling on a disk that ignores case")
    monkeypatch.setattr(find, "_PROBE_BYTES", -1)
    monkeypatch.delattr(os, "scandir")
    assert next(find_photos(tmp_path / "a.jpg")).sidecars == (str(tmp_path / "a.jpg.xmp"),)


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
    assert found.folder_keywords == ("Paris, France",)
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


@pytest.mark.skipif(os.name != "posix", reason="Windows reports no time of change")
@pytest.mark.parametrize("changed", ["a.jpg", "a.nef", "a.xmp"])
def test_the_stamp_sees_an_edit_that_keeps_size_and_date(tmp_path, changed):
    for second, name in enumerate(["a.jpg", "a.xmp", "a.nef"]):
        os.utime(put(tmp_path / name, b"cat"), (0, second))
    before, status = next(find_photos(tmp_path)), os.stat(tmp_path / changed)
    while os.stat(tmp_path / changed).st_ctime_ns == status.st_ctime_ns:  # the clock may tick slowly
        os.utime(put(tmp_path / changed, b"owl"), ns=(0, status.st_mtime_ns))
    after = next(find_photos(tmp_path))
    assert after.stamp != before.stamp and after.modified == before.modified == 2 * 10**9


def test_another_encoding_makes_only_captions_stale(tmp_path):
    make(tmp_path, "a.jpg", "a.txt", "b.jpg", "b.xmp")
    before, after = (list(find_photos(tmp_path, captions=True, encoding=name)) for name in (None, "cp1251"))
    assert after[0].encoding == "cp1251" and after[0].stamp != before[0].stamp and after[1] == before[1]


def test_what_is_passed_over_is_said(tmp_path, caplog):
    caplog.set_level("INFO")
    make(tmp_path, "in/a.jpg", "in/a.xmp", "in/a.MOV", "in/b/c.mov", "in/d.psd", "in/README", "in/X.LRLIBRARY/a.jpg")
    make(tmp_path, "Photos Library.photoslibrary/originals/0/a.heic")
    (tmp_path / "in/apple").symlink_to(tmp_path / "Photos Library.photoslibrary")
    assert listed(tmp_path / "in") == ["a.jpg"]
    assert "2 .mov, 1 with no extension, 1 .psd." in caplog.text and caplog.text.count("another program's") == 2
    assert enclosing_library(str(tmp_path / "in/apple/originals/0/a.heic")) == "Photos Library.photoslibrary"
    assert enclosing_library(str(tmp_path / "in/a.jpg")) is None


def test_a_library_that_is_named_is_read_but_gets_no_sidecar(tmp_path):
    make(tmp_path, "Photos Library.photoslibrary/originals/a.jpg")
    (found,) = find_photos(tmp_path / "Photos Library.photoslibrary")
    with pytest.raises(PhotoError, match="another program's library"):
        plan_sidecars(found, suggestions=["sky"], keywords=(), remove=())


def test_a_file_with_the_manifests_name_makes_no_store(tmp_path):
    make(tmp_path, "a.jpg", "new/a.jpg", "damaged/a.jpg", "damaged/fastanno.spare.json")
    put(tmp_path / "fastanno.json", '[{"path": "a.jpg", "keywords": []}]')
    put(tmp_path / "new/fastanno.json", '{\n "format": 1,\n "catalogue": null}')
    put(tmp_path / "damaged/rows-0123456789abcdef.h5")
    assert listed(tmp_path) == ["a.jpg"]


def test_dates():
    dates = "2019", "2019-07", "2019_07_14", "20190714", "201907", "14.07.2019", "7-14-2019", "19-07-14", "July 2019"
    dates += "2019/07", "2019/07/14", "2019/May", "2019/07 July", "Jul 4th, 2019", "2019年7月", "2019-2020", "2019/0714"
    others = "007", "747", "07", "May", "Trips/May", "2019 Paris", "Route 66", "2019/66", "1234", "20191345", "9-11"
    assert [name for name in (*dates, "2019-07-14 10.30.00") if not is_date(os.path.normpath("/" + name))] == []
    assert [name for name in others if is_date(os.path.normpath("/" + name))] == []
