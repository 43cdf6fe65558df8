"""Results as data frames, matrices and thumbnails."""

import os
import shutil
import sys

import lxml.html
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fastanno import FastannoError, Library
from fastanno.features.table import DESCRIPTOR
from fastanno.library.notebook import gallery, matrices
from fastanno.photos.decode import load_photo

PHOTO = "test/0060.jpg"


def test_every_result_is_a_frame(library):
    results = {
        "added": lambda: library.index(),
        "path": lambda: library.annotate(top=1),
        "score": lambda: library.search("sky"),
        "distance": lambda: library.similar(PHOTO),
        "rejected": lambda: library.keywords(),
        "f1": lambda: library.evaluate(),
        "word": lambda: library.info(),
        "sidecar": lambda: library.write_xmp(library.annotate(top=1), dry_run=True),
    }
    for column, result in results.items():
        values = result().to_frame()[column]
        assert len(values)
        pd.testing.assert_series_equal(pd.DataFrame(result())[column], values)
    assert library.evaluate().to_frame()["chance_map_1"][0] == library.evaluate()[0].chance.map[1]
    assert "sky" in set(library.evaluate()[0].to_frame()["word"])
    assert len(library.next_to_review("sky", 3).to_frame()) == len(library.next_to_review("sky", 3).review().cards) == 3
    assert library.audit().to_frame().columns[2] == "kind"
    assert library.rename("sky", "air").to_frame()["merged"].tolist() == [False]


def test_empty_results_keep_their_columns_and_wordless_photos_their_rows(library):
    assert list(library.similar(PHOTO)[:0].to_frame()) == ["path", "distance"]
    assert list(library.untag("test").to_frame()) == ["path", "sidecar", "added", "removed"]
    assert library.annotate(PHOTO, top=2).to_frame()["word"].tolist() == [
        word for word, _ in next(library.annotate(PHOTO, top=2)).keywords
    ]
    nothing = library.annotate("test", min_probability=1).to_frame()
    assert nothing["path"].nunique() == 12 and nothing["word"].isna().any()
    assert library.probabilities([]).to_frame().shape == (0, library.info().words)


def test_only_frames_need_pandas(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(FastannoError, match="pip install pandas"):
        library.probabilities().to_frame()


def test_matrices(library, monkeypatch):
    rows = library.features()
    assert len(rows.paths) == 72 and rows.paths[0] == PHOTO and pd.DataFrame(rows).shape == np.shape(rows)
    np.testing.assert_array_equal(rows.values[0], DESCRIPTOR.extract([load_photo(PHOTO)])[0])
    assert library.features(Image.open(PHOTO)).paths == ["<image 0>"]

    library.decide(PHOTO, reject="sky")
    table = library.probabilities().to_frame()
    assert table.loc[PHOTO, "sky"] == 0
    for path, keywords in library.annotate("train", "test", top=3):
        assert [table.loc[path, word] for word, _ in keywords] == pytest.approx([p for _, p in keywords], abs=1e-5)

    monkeypatch.setattr(matrices, "MAX_BYTES", 1000)
    with pytest.raises(FastannoError, match="a folder at a time"):
        library.features()


def test_signatures_need_no_keywords(here):
    (library := Library("photos.fastanno")).index("test", methods="kde-emd")
    assert library.features().values.shape == (12, 16, 4) and library.features().to_frame().shape == (12, 64)


def test_a_ranking_shows_thumbnails_and_names_stay_text(library):
    names = ['"><img src=x onerror=a()> & $b$.jpg', os.fsdecode(b"caf\xe9.jpg"), "gone.jpg"]
    for name in names:
        shutil.copy(PHOTO, name)
    library.index(names)
    os.remove("gone.jpg")
    ranking = library.similar(PHOTO, top=100)
    os.chdir("train")
    page = lxml.html.fromstring((html := ranking._repr_html_()).encode().decode())
    assert {name.text for name in page.iter("code")} >= {names[0], "caf?.jpg", "gone.jpg"}
    sources = [image.get("src") for image in page.iter("img")]
    assert len(sources) == gallery.MOST_SHOWN - 1 and all(source.startswith("data:image/jpeg") for source in sources)
    assert "The first 60 of 74" in html and len(html) < 1_000_000
    assert ranking[70:]._repr_html_().count("<img") == 4 and len(ranking) == 74
