"""The commands, on folders as they lie on a disk."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.library.methods import DEFAULT_METHOD
from fastanno.library.results import Annotation, Keyword
from fastanno.photos.labels.reader import read_labels
from tests.photos.makers import encoded, exiftool, exiftool_reads, needs_exiftool, put, with_xmp, xmp
from tests.photos.metadata.helpers import keywords


def probabilities(library, source):
    """By file name."""
    annotations = library.annotate(source, top=1000)
    return {Path(path).name: np.array([p for _, p in sorted(keywords)]) for path, keywords in annotations}


@pytest.mark.parametrize("method", [DEFAULT_METHOD, "kde-tiled"])
def test_a_scene_gets_the_same_probabilities_in_any_size_format_and_orientation(scenes, tmp_path, method):
    library = Library(tmp_path / "store", workers=1)
    library.index(scenes / "train.csv", methods=method)
    original = draw_scene(1001, (768, 512))[0]
    exif = Image.Exif()
    exif[274] = 6
    copies = {
        "original.png": encoded(original, "PNG"),
        "small.bmp": encoded(original.resize((192, 128), Image.Resampling.LANCZOS), "BMP"),
        "medium.jpg": encoded(original.resize((500, 333), Image.Resampling.LANCZOS), quality=95),
        "large.jpg": encoded(original.resize((3300, 2200), Image.Resampling.LANCZOS), quality=90),
        "turned.jpg": encoded(original.transpose(Image.Transpose.ROTATE_90), quality=95, exif=exif),
        "cmyk.jpg": encoded(original.convert("CMYK"), quality=95),
        "alpha.tif": encoded(original.convert("RGBA"), "TIFF"),
        "lossy.webp": encoded(original, "WEBP", quality=95),
        "lossy.avif": encoded(original, "AVIF", quality=95, speed=10),
        "other.png": encoded(draw_scene(1002, (768, 512))[0], "PNG"),
    }
    for name, data in copies.items():
        put(tmp_path / "copies" / name, data)
    found = probabilities(library, tmp_path / "copies")
    shifts = {name: np.abs(found[name] - found["original.png"]).max() for name in copies}
    assert shifts.pop("other.png") > 4 * max(shifts.values())
    assert max(shifts.values()) < 0.1, shifts


def test_real_photos_get_the_same_probabilities_in_each_orientation(data, scenes, tmp_path):
    library = Library(tmp_path / "store", workers=1)
    library.index(scenes / "train.csv")
    found = np.array(list(probabilities(library, data / "formats/orientation").values()))
    assert len(found) == 8 and np.ptp(found, axis=0).max() < 0.15  # each has another digit drawn on it


@needs_exiftool
def test_index_write_confirm_and_untag(here, cli):
    for label in read_labels("train.csv"):
        put(Path(label.path), with_xmp(Path(label.path).read_bytes(), xmp(label.keywords)))
    before = {path: path.read_bytes() for path in here.glob("t*/*")}

    def tagged():
        cli("index . --method kde-tiled")
        return cli("info --format jsonl").records[0]["tagged"]

    assert tagged() == 60
    cli("annotate --top 2 --write-xmp --dry-run")
    assert not list(here.rglob("*.xmp"))

    first = cli("annotate --top 2 --write-xmp --format jsonl").records[0]
    sidecar, words = here / f"{first['path']}.xmp", [keyword["word"] for keyword in first["keywords"]]
    assert exiftool_reads(sidecar)["Subject"] == [f"{word} (fastanno)" for word in words]
    assert len(list(here.rglob("*.xmp"))) == 12 and tagged() == 60

    exiftool(sidecar, f"-Subject+={words[0]}")
    assert tagged() == 61

    cli("untag .")
    assert list(here.rglob("*.xmp")) == [sidecar] and exiftool_reads(sidecar)["Subject"] == words[:1]
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("output", ["out/keywords.csv", "out/keywords.jsonl"])
def test_the_output_of_annotate_reads_back(here, cli, output):
    words = '["=1+1", "a;b", "Paris, France", "007"]'
    paths = sorted(here.glob("train/*"))
    put(here / "odd.jsonl", "\n".join(f'{{"path": "train/{path.name}", "keywords": {words}}}' for path in paths[:30]))
    cli("index train.csv odd.jsonl --method kde-tiled")
    photo = paths[0].rename(here / "-été.jpg")
    (here / "out").mkdir()
    cli("annotate --top 99 --output", output, photo)
    (label,) = read_labels(output)
    assert label.path == str(photo) and {"=1+1", "a;b", "Paris, France", "007"} < set(label.keywords)


def test_words_accepted_in_a_review_reach_the_sidecar(here):
    library, photo = Library("store", workers=1), str(next(here.glob("test/*")))
    decision = {"path": photo, "keywords": ["mine"], "rejected": ["sea"]}
    library.index("train.csv", methods="kde-tiled")
    library.write_xmp([Annotation(photo, [Keyword("sea", 0.9)])])
    library.index(put(here / "decisions.jsonl", json.dumps(decision)))
    library.write_xmp(library.annotate(photo, top=1))
    assert b"sea (fastanno)" not in Path(photo + ".xmp").read_bytes()
    library.untag(photo)
    assert keywords(photo) == ("mine",)


def test_a_search_for_a_parent_offers_no_hopeless_children(here):
    library, labels = Library("store", workers=1), read_labels("train.csv")
    rows = [f"{label.path},Numbers|{at % 10}" for at, label in enumerate(labels)]
    library.index(put(here / "numbers.csv", "\n".join(rows)), methods="kde-tiled", bandwidth=0.01)
    cards = library.search("Numbers").review().cards
    assert len(cards) == 20 and all(one.probability >= 0.005 for card in cards for one in card.suggestions)


def test_an_unforeseen_error_in_one_file_does_not_end_the_run(here, cli, monkeypatch):
    from fastanno.photos.metadata import keywords

    real = keywords.read_all_metadata
    monkeypatch.setattr(
        keywords, "read_all_metadata", lambda found, *more: real(found, *more) if "0060" not in found.path else [][0]
    )
    said = cli("index test --method kde-cie", status=3).err
    assert "0060.jpg: damaged" in said and "11 photos" in said
