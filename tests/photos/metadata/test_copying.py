"""A sidecar that fastanno makes hides nothing of what the photo says."""

import json
import random
import re
import shlex
import shutil
import sqlite3
import struct
import subprocess
from contextlib import closing
from itertools import product
from pathlib import Path

import PIL
import pytest
from PIL import Image

from fastanno.errors import PhotoError
from fastanno.photos.decode import open_photo
from fastanno.photos.metadata.capture import read_capture
from fastanno.photos.metadata.sidecars import plan_sidecars
from tests.photos.makers import (
    IN_EXIF,
    IN_IPTC,
    IN_XMP,
    JPEG,
    dng,
    encoded,
    exiftool,
    exiftool_reads,
    needs_exiftool,
    put,
    scene,
    with_segment,
    with_xmp,
    xmp,
)
from tests.photos.metadata.helpers import fields, files, found, keywords, untag, write

BARE = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:fastanno="urn:fastanno:xmp:1.0/" fastanno:Created="True"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" {}>
<dc:subject><rdf:Bag><rdf:li>sky (fastanno)</rdf:li></rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""


def rated(stars, **more):
    return with_xmp(JPEG, xmp(attributes=f'xmp:Rating="{stars}" xmp:Label="Red"', **more))


def read_all(paths, *tags):
    command = ["exiftool", "-json", "-struct", "-n", "-use", "MWG", *tags, *paths]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@needs_exiftool
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "DNG"])
def test_xmp_and_exif_come_from_every_format(tmp_path, kind):
    photo = put(tmp_path / f"a.{kind}", dng(scene((64, 64))) if kind == "DNG" else encoded(scene((64, 64)), kind))
    exiftool(photo, *IN_EXIF, *IN_XMP, "-XMP:Description=XMP wins", "-XMP:Orientation#=3")
    (edit,) = plan_sidecars(found(photo), suggestions=["sky"], keywords=["People|Ada"], remove=[])
    inside, beside = read_all([photo, put(tmp_path / "b.xmp", edit.new)], "-XMP:all", "-Warning")
    assert set(beside["Subject"]) > set(inside["Subject"]) and "Warning" not in beside
    for name in "Rating", "Label", "Title", "Description", "Creator", "Rights", "RegionInfo":
        assert beside[name] == inside[name]
    assert (beside["DateTimeOriginal"], beside["ISO"], beside["FNumber"]) == (
        "2019:05:06 07:08:09.25+02:00",
        [200],
        2.8,
    )
    assert [beside["GPS" + name] for name in ("Latitude", "Longitude", "Altitude", "AltitudeRef")] == [
        -33.5,
        151.25,
        12,
        1,
    ]
    assert beside["Orientation"] == 6 or kind == "AVIF"  # whose decoder reports the container's


@needs_exiftool
def test_iptc_comes_before_exif(tmp_path):
    exiftool(photo := put(tmp_path / "a.jpg"), *IN_IPTC, "-EXIF:Artist=Camera", "-EXIF:ImageDescription=OLYMPUS")
    write(photo, "sky")
    expected = {"Title": "Dawn", "Description": "Zoë at sea", "Creator": ["Ada"], "Rights": "© Ada", "City": "Brno"}
    assert exiftool_reads(tmp_path / "a.jpg.xmp").items() >= (expected | {"DateCreated": "2019:05:06"}).items()


@needs_exiftool
def test_the_copy_follows_the_photo_until_somebody_edits_it(tmp_path):
    photo, sidecar = put(tmp_path / "a.jpg", rated(5)), tmp_path / "a.jpg.xmp"
    write(photo, "sky")
    exiftool(sidecar, "-Subject+=cat")  # writes all of it in another form, but edits only the keywords
    write(put(photo, with_xmp(JPEG, xmp(attributes='xmp:Rating="2"'))), "sky")
    assert exiftool_reads(sidecar)["Rating"] == 2 and b"Red" not in sidecar.read_bytes()
    exiftool(sidecar, "-Subject-=cat", "-HierarchicalSubject-=cat", "-Rating=3")
    write(put(photo, rated(1)), "sea")
    untag(photo)
    assert exiftool_reads(sidecar)["Rating"] == 3 and b"Red" not in sidecar.read_bytes()


def test_untag_deletes_the_copy_even_if_the_photo_has_changed(tmp_path):
    write(photo := put(tmp_path / "a.jpg", rated(5, subject=["cat", "dog"])), "sky")
    untag(put(photo, rated(2, subject=["cat"])))
    assert list(files(tmp_path)) == ["a.jpg"]


@pytest.mark.parametrize(("since", "stars"), [("", b">5<"), ('xmp:Rating="3"', b'"3"')])
def test_a_bare_sidecar_of_the_first_release_is_mended(tmp_path, since, stars):
    photo, sidecar = put(tmp_path / "a.jpg", rated(5)), put(tmp_path / "a.jpg.xmp", BARE.format(since))
    write(photo, "sky")
    assert stars in sidecar.read_bytes() and b">Red<" in sidecar.read_bytes()
    untag(photo)
    assert sidecar.exists() == bool(since)


def test_each_file_of_a_pair_gets_its_own_copy(tmp_path):
    photo = put(tmp_path / "a.jpg", rated(5, subject=["cat"]))
    put(tmp_path / "a.dng", dng(scene((32, 32)), packet=xmp(attributes='xmp:Rating="2"')))
    write(photo, "sky")
    write(photo, "sea", short_name=True)
    for name, stars in ("a.jpg.xmp", b">5<"), ("a.dng.xmp", b">2<"), ("a.xmp", b">2<"):
        assert stars in (tmp_path / name).read_bytes() and fields(tmp_path / name)[0] == ["cat", "sea (fastanno)"]
    untag(photo)
    assert sorted(files(tmp_path)) == ["a.dng", "a.jpg"]


def test_edits_that_are_in_the_pixels_and_hidden_words_are_not_copied(tmp_path):
    more = "<darktable:history><rdf:Seq><rdf:li darktable:operation='exposure'/></rdf:Seq></darktable:history>"
    more += "<acdsee:keywords><rdf:Bag><rdf:li>cat</rdf:li><rdf:li>dog</rdf:li></rdf:Bag></acdsee:keywords>"
    photo = put(tmp_path / "a.jpg", with_xmp(JPEG, xmp(more=more, attributes='crs:AlreadyApplied="True"')))
    write(photo, "sky", remove=["dog"], short_name=True)
    text = (tmp_path / "a.xmp").read_bytes()
    assert b"exposure" not in text and b"Applied" not in text and keywords(photo) == ("cat",)


@pytest.mark.parametrize(("name", "magic"), [("a.orf", b"IIRO"), ("a.rw2", b"IIU\0")])
def test_the_exif_of_raw_files_with_their_own_magic_numbers(tmp_path, name, magic):
    write(put(tmp_path / name, magic + dng(scene((256, 256)), orientation=8)[4:]), "sky")
    assert "Orientation>8<" in (tmp_path / f"{name}.xmp").read_text()


def test_a_copy_that_a_person_empties_stays_empty(tmp_path):
    write(photo := put(tmp_path / "a.jpg", rated(5)), "sky")
    sidecar = tmp_path / "a.jpg.xmp"
    put(sidecar, re.sub(r"<xmp:.*", "", sidecar.read_text()))
    write(photo, "sea")
    assert b"Rating" not in sidecar.read_bytes()


def test_the_exif_of_a_cr3(tmp_path):
    def box(kind, content):
        return (len(content) + 8).to_bytes(4, "big") + kind + content

    def tiff(tags):
        exif = Image.Exif()
        exif.update(tags)
        return exif.tobytes()[6:]

    boxes = box(b"CMT1", tiff({315: "Ada"})) + box(b"CMT2", tiff({36867: "1970:01:01 00:00:09"}))
    photo = put(tmp_path / "a.cr3", box(b"ftyp", b"crx \0\0\0\1") + box(b"moov", box(b"uuid", bytes(16) + boxes)))
    write(photo, "sky")
    text = (tmp_path / "a.cr3.xmp").read_text()
    assert ">Ada<" in text and ">1970-01-01T00:00:09<" in text and read_capture(open_photo(photo)).time == 9


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("damaged", [274, 282, 34665])
def test_a_damaged_tag_hides_no_other(tmp_path, damaged):
    for kind, count, place in product(range(19), range(3), (b"", b"\xff\xff")):
        entries = [(315, 2, 4, b"Ada"), (damaged, kind, count, place), (33432, 2, 4, b"Bea")]
        directory = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
        exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, len(entries)) + directory + bytes(64)
        photo = put(tmp_path / "a.jpg", with_segment(JPEG, 0xE1, exif))
        (edit,) = plan_sidecars(found(photo), suggestions=["sky"], keywords=[], remove=[])
        assert b">Ada<" in edit.new, (kind, count, place)
        if not place or tuple(map(int, PIL.__version__.split(".")[:2])) >= (13, 1):  # 11.3 stops at a bad offset
            assert b">Bea<" in edit.new, (kind, count, place)


@needs_exiftool
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_metadata_never_stops_a_write(tmp_path):
    exiftool(photo := put(tmp_path / "a.jpg"), *IN_EXIF, *IN_IPTC, "-UserComment=é", "-EXIF:GPSTimeStamp=01:02:03")
    whole, rng, written = photo.read_bytes(), random.Random(0), 0
    for _ in range(300):
        data = bytearray(whole)
        for at in rng.sample(range(30, whole.index(b"\xff\xdb")), 12):
            data[at] = rng.choice([0, 1, 2, 5, 7, 11, 12, rng.randrange(255)])
        try:
            opened = open_photo(put(photo, bytes(data)))
        except PhotoError:  # the JPEG's own structure was hit
            continue
        read_capture(opened)
        written += len(plan_sidecars(found(photo), suggestions=["sky"], keywords=[], remove=[]))
    assert written > 250


@needs_exiftool
def test_exiftool_finds_in_the_sidecar_what_each_real_photo_says(data, tmp_path):
    photos = [path for path in sorted((data / "formats").glob("*/*")) if path.suffix not in (".xmp", ".txt")]
    copies = [shutil.copy(path, tmp_path / f"{number}{path.suffix}") for number, path in enumerate(photos)]
    for copy in copies:
        write(copy, "sky")
    mwg = "Description Creator Copyright Rating City State Country Location"
    tags = ["-XMP:all", *(f"-MWG:{name}" for name in mwg.split()), "-G1", "-a", "-EXIF:all", "-Warning"]
    read = read_all([*copies, *(f"{copy}.xmp" for copy in copies)], *tags)
    for path, inside, beside in zip(photos, read, read[len(copies) :], strict=False):
        assert beside.get("ExifTool:Warning") in (None, "[minor] Fixed incorrect URI for xmlns:MicrosoftPhoto"), path
        in_xmp = {name.partition(":")[2] for name in inside if name.startswith("XMP")}
        in_xmp |= {"Copyright"} if "Rights" in in_xmp else set()
        bare = {name.partition(":")[2]: value for name, value in beside.items()}
        for name, value in inside.items():
            group, _, tag = name.partition(":")
            if not str(value).strip("[]{}' ") or tag in ("XMPToolkit", "About", "HasExtendedXMP"):
                continue
            if group in ("XMP-HDRGainMap", "XMP-apdi", "XMP-semanticSegmentationMatte"):  # of a HEIC's other images
                continue
            if tag in in_xmp and not group.startswith("XMP") and tag != "Orientation":  # XMP wins
                continue
            if tag in ("Subject", "HierarchicalSubject", "TagsList"):
                assert set(value) <= set(beside[name]), (path, name)
            elif group.startswith("XMP") or group == "MWG":
                assert beside.get(name) in (value, [value]), (path, name)
            elif tag in ("Orientation", "Make", "Model", "ExposureTime", "FNumber", "FocalLength", "DateTimeOriginal"):
                assert str(bare.get(tag)).startswith(str(value)[:3]), (path, name)
        untag(inside["SourceFile"])
    assert not list(tmp_path.glob("*.xmp"))


def darktable(folder, photos):
    """Import and export photos. Returns each one's row of the library, its metadata and tags, and its export."""
    config = folder / "config"
    options = ["--configdir", config, "--cachedir", config, "--library", folder / "library.db", "--disable-opencl"]
    options += [
        "--conf",
        "write_sidecar_files=never",
        "--conf",
        "plugins/lighttable/export/metadata_flags=3f",
        "-t",
        "1",
    ]
    (folder / "out").mkdir()
    subprocess.run(
        ["darktable-cli", photos, folder / "out/$(FILE_NAME).jpg", "--core", *options], check=True, capture_output=True
    )
    queries = [
        "select filename, flags & 15, orientation, datetime_taken, lens, latitude, longitude, altitude from images",
        "select filename, key, value from meta_data join images using (id)",
        "select filename, color from color_labels join images on id = imgid",
        "select filename, name from tagged_images join images i on i.id = imgid join data.tags t on t.id = tagid",
    ]
    with closing(sqlite3.connect(folder / "library.db")) as library:
        library.execute("attach ? as data", [str(config / "data.db")])
        rows = {row for query in queries for row in library.execute(query)}
    exports = sorted((folder / "out").iterdir())
    tags = "-MWG:Description -MWG:Copyright -MWG:Creator -Title -Rating -RegionInfo -GPSPosition -MWG:DateTimeOriginal"
    metadata = [one | {"SourceFile": ""} for one in read_all(exports, *tags.split())]
    return rows, metadata, [Image.open(export).tobytes() for export in exports]


@needs_exiftool
@pytest.mark.skipif(not shutil.which("darktable-cli"), reason="needs darktable")
def test_darktable_imports_and_exports_the_same_with_and_without_the_sidecar(tmp_path):
    photos = tmp_path / "photos"
    for name, tags in ("xmp", IN_XMP), ("iptc", IN_IPTC), ("exif", IN_EXIF):
        exiftool(put(photos / f"{name}.jpg"), *tags)
    (tmp_path / "without").mkdir()
    rows, metadata, pixels = darktable(tmp_path / "without", photos)
    assert {"Dawn", "Zoë at sea", "People|Ada"} <= {row[-1] for row in rows} and len(metadata) == 3
    for photo in list(photos.iterdir()):
        write(photo, "sky")
    (tmp_path / "with").mkdir()
    rows_with, metadata_with, pixels_with = darktable(tmp_path / "with", photos)
    suggested = {(f"{name}.jpg", "fastanno|sky (fastanno)") for name in ("xmp", "iptc", "exif")}
    assert rows_with >= rows | suggested
    # By itself, it reads only some of IPTC and EXIF.
    assert {row[-1] for row in rows_with - rows - suggested} <= {"Dawn", "Ada", "Zoë at sea"}
    assert not any(row[0] == "xmp.jpg" for row in rows_with - rows - suggested)
    assert all(new.items() >= old.items() for new, old in zip(metadata_with, metadata, strict=True))
    assert metadata_with[2] == metadata[2] and pixels_with == pixels


@needs_exiftool
def test_the_documented_recipe_for_lightroom(tmp_path):
    page = (Path(__file__).parents[3] / "docs/keywords.md").read_text(encoding="utf-8")
    recipe = re.search(r"```sh\n(exiftool .*?)```", page, re.S)[1].replace("\\\n", "")
    photos = [put(tmp_path / "a.JPG"), put(tmp_path / "sub/b.dng", dng(scene((32, 32))))]
    photos.append(put(tmp_path / "c.tif", encoded(scene((32, 32)), "TIFF")))
    for photo in photos:
        exiftool(photo, *IN_XMP, "-IPTC:Keywords=Ada")
        write(photo, "sky", accept=["řeka"])
    other = put(tmp_path / "d.jpg", rated(3, subject=["cat"]))
    subprocess.run([*shlex.split(recipe)[:-1], tmp_path], check=True, capture_output=True)
    for photo in photos:
        inside = exiftool_reads(photo)
        assert set(inside["Subject"]) == {"People", "Ada", "řeka", "sky (fastanno)"} and inside["Rating"] == 5
        assert set(inside["HierarchicalSubject"]) == {"People|Ada", "řeka", "fastanno|sky (fastanno)"}
        Path(f"{photo}.xmp").unlink()
        assert set(keywords(photo)) == {"People|Ada", "řeka"}
    assert other.read_bytes() == rated(3, subject=["cat"])
