"""Decoding, finding, reading keywords and writing sidecars, each beside its floor."""

import csv
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest

from bench.peers.decoding import with_opencv, with_pillow
from bench.peers.floors import list_and_stat, only_decode
from fastanno import Library
from fastanno.photos.decode import load_photo, open_photo
from fastanno.photos.find import find_listed, find_photos
from fastanno.photos.labels.reader import read_labels
from fastanno.photos.metadata.keywords import read_places
from fastanno.photos.metadata.sidecars import apply, plan_sidecars
from tests.photos.makers import IN_EXIF, IN_IPTC, IN_XMP, exiftool, with_xmp, xmp


def each(function, items):
    def work():
        for item in items:
            function(item)

    return work


@pytest.mark.parametrize("way", ["fastanno", "simplejpeg", "Pillow", "OpenCV"])
@pytest.mark.parametrize("size", ["192×128", "320 px", "12 MP"])
def test_decoding(measure, request, size, way):
    if size == "12 MP":
        paths, flags = request.getfixturevalue("camera_photos")[:8], cv2.IMREAD_REDUCED_COLOR_8
    else:
        collection = request.getfixturevalue("corel" if size == "192×128" else "coco")
        paths, flags = collection.paths("test")[:500], cv2.IMREAD_COLOR
    cv2.setNumThreads(1)
    name, role, function = {
        "fastanno": ("fastanno", "ours", load_photo),
        "simplejpeg": ("simplejpeg's scaled decoding alone", "floor", only_decode),
        "Pillow": ("Pillow: draft, Lanczos", "peer", with_pillow),
        "OpenCV": ("OpenCV: reduced read, area average", "peer", lambda path: with_opencv(path, flags)),
    }[way]
    measure(f"A {size} JPEG to working pixels, one core", name, each(function, paths), role=role, items=len(paths))


def copy_with_keywords(labels, folder, place):
    """Copies of labelled JPEGs, with their keywords "embedded", in "sidecars", or "nowhere"."""
    folder.mkdir()
    for label in labels:
        copy, data = folder / Path(label.path).name, Path(label.path).read_bytes()
        packet = xmp(subject=label.keywords, hierarchy=label.keywords)
        copy.write_bytes(with_xmp(data, packet) if place == "embedded" else data)
        if place == "sidecars":
            Path(f"{copy}.xmp").write_bytes(packet)
    return list(find_photos(folder))


@pytest.mark.parametrize("place", ["unread", "nowhere", "embedded", "sidecars"])
def test_reading_keywords(measure, corel, tmp_path, place):
    found = copy_with_keywords(read_labels(corel.test), tmp_path / "photos", place)

    def read(one):
        photo = open_photo(one.path)
        return photo.digest, photo.pixels(), place == "unread" or read_places(one, photo)

    name = {
        "unread": "no keywords read",
        "nowhere": "photos with no keywords",
        "embedded": "keywords in embedded XMP",
        "sidecars": "keywords in sidecars",
    }[place]
    role = "floor" if place == "unread" else "ours"
    measure("Reading a small JPEG and its keywords, one core", name, each(read, found), role=role, items=len(found))


@pytest.mark.parametrize("place", ["nowhere", "embedded", "sidecars"])
@pytest.mark.parametrize("method", ["fast", "kde-tiled"])
def test_indexing_with_keywords(measure, corel, tmp_path, place, method):
    labels, store = read_labels(corel.train), tmp_path / "photos.fastanno"
    copy_with_keywords(labels, tmp_path / "photos", place)
    source, role = (corel.train, "floor") if place == "nowhere" else (tmp_path / "photos", "ours")
    measure(
        f"Indexing {corel.name} with {method}, by where the keywords are",
        {"nowhere": "a label file", "embedded": "embedded XMP", "sidecars": "sidecars"}[place],
        lambda: Library(store).index(source, methods=method),
        role=role,
        items=len(labels),
        rounds=3,
        setup=lambda: shutil.rmtree(store, ignore_errors=True),
    )


def write_suggestions(found, words):
    for edit in plan_sidecars(found, suggestions=words, keywords=(), remove=()):
        apply(edit)


@pytest.mark.parametrize("way", ["new", "changed", "unchanged", "exiftool"])
@pytest.mark.parametrize("metadata", ["no metadata", "EXIF, IPTC and XMP"])
def test_writing_sidecars(measure, corel, tmp_path, metadata, way):
    if (way == "exiftool" or metadata != "no metadata") and not shutil.which("exiftool"):
        pytest.skip("needs exiftool")
    folder = tmp_path / "photos"
    found = copy_with_keywords(read_labels(corel.test)[:200], folder, "nowhere")
    if metadata != "no metadata":
        exiftool(found[0].path, *IN_EXIF, *IN_IPTC, *IN_XMP)
        for one in found[1:]:
            shutil.copyfile(found[0].path, one.path)
    words = ["sky", "water", "tree", "people", "grass"]

    def setup():
        for sidecar in folder.glob("*.xmp"):
            sidecar.unlink()
        if way in ("changed", "unchanged"):
            each(lambda one: write_suggestions(one, words if way == "unchanged" else words[:2]), found)()

    def with_exiftool():
        fields = [f"-{field}={word}" for field in ("Subject", "HierarchicalSubject", "TagsList") for word in words]
        subprocess.run(["exiftool", "-q", "-o", "%d%f.%e.xmp", *fields, folder], check=True)

    name, role, work = (f"fastanno, {way} sidecars", "ours", each(lambda one: write_suggestions(one, words), found))
    if way == "exiftool":
        name, role, work = "exiftool, new sidecars, without fsync", "peer", with_exiftool
    table = f"Writing five keywords into three fields, for photos with {metadata}, one core"
    measure(table, name, work, role=role, items=len(found), unit="sidecar", rounds=3, warm=False, setup=setup)


@pytest.fixture(scope="module")
def many_files(full, kept):
    """A label file beside 100 folders of 1,000 empty photos."""
    root = kept / "many-files"
    if not (root / "labels.csv").exists():
        rows = ["path,keywords"]
        for folder in range(100 if full else 2):
            (root / str(folder)).mkdir(parents=True, exist_ok=True)
            for number in range(1000 if full else 20):
                (root / f"{folder}/IMG_{number:04}.jpg").touch()
                rows.append(f"{folder}/IMG_{number:04}.jpg,sky;word {number % 300};place {folder}")
        (root / "labels.csv").write_text("\n".join(rows))
    return root / "labels.csv"


@pytest.mark.parametrize("way", ["folder", "listed", "floor"])
def test_finding(measure, many_files, way):
    paths = [label.path for label in read_labels(many_files)]
    name, role, work = {
        "folder": ("fastanno, a folder", "ours", lambda: sum(1 for _ in find_photos(many_files.parent))),
        "listed": ("fastanno, listed paths", "ours", lambda: sum(1 for _ in find_listed(paths))),
        "floor": ("scandir and stat alone", "floor", lambda: list_and_stat(many_files.parent)),
    }[way]
    measure(f"Finding {len(paths):,} files", name, work, role=role, items=len(paths), unit="file", rounds=3)


@pytest.mark.parametrize("way", ["fastanno", "floor"])
def test_reading_labels(measure, many_files, way):
    def only_rows():
        with many_files.open(newline="") as file:
            return list(csv.reader(file))

    name, role, work = "fastanno, with each photo located", "ours", lambda: read_labels(many_files)
    if way == "floor":
        name, role, work = "the csv module alone", "floor", only_rows
    measure("Reading a label file", name, work, role=role, items=len(only_rows()) - 1, unit="row", rounds=3)
