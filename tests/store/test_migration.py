"""A store of format 1 keeps every keyword and decision. Never make its fixture again.

format-1-reviewed.tar.xz holds eight photos after release 0.1.0 had indexed them with labels.csv and `knn`, had
indexed a review of d.jpg and e.jpg, and had written a suggestion beside a.jpg.
"""

import json
import os
import shutil
import signal
import sys
import tarfile
from itertools import count
from pathlib import Path

import pytest
from PIL import Image

from fastanno import Library
from tests.library.statements.person import edit, shoot, turn

WORDS = {
    "a": ({"cat", "dog"}, set()),
    "b": ({"sky", "sea"}, set()),
    "c": ({"owl", "sky"}, set()),
    "d": ({"fox", "tiger"}, {"hill"}),
    "e": ({"water"}, {"sky"}),
}


def words(store="store"):
    return {
        Path(one.path).stem: (set(one.keywords), set(one.rejected)) for one in Library(store).keywords(origins=True)
    }


@pytest.fixture
def library(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1-reviewed.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "reviewed")
    return Library("store", workers=1)


def test_reading_changes_no_file_and_needs_no_photo(library):
    shutil.rmtree("lib")
    before = {file: file.read_bytes() for file in Path("store").iterdir()}
    assert words() == WORDS and len(list(library.annotate())) == 3 and library.info(verify=True).format == 1
    Library("merged").index("store", methods="knn")
    assert words("merged") == WORDS
    assert {file: file.read_bytes() for file in Path("store").iterdir()} == before
    report = library.index()
    assert (report.decoded, report.fitted, words(), library.info().format) == (0, [], WORDS, 2)


def test_the_same_sources_change_nothing_and_later_edits_count(library):
    report = library.index("lib", "labels.csv")
    assert (report.decoded, report.changed, report.fitted, words()) == (0, 0, [], WORDS)
    Path("labels.csv").write_text("path,keywords\nlib/c.jpg,sky\nlib/d.jpg,fox;hill\n")
    edit("lib/b.jpg", delete=["sea"])
    library.decide("lib/e.jpg", clear=["water", "sky"])
    library.index("lib", "labels.csv")
    assert words() == {"a": WORDS["a"], "b": ({"sky"}, {"sea"}), "c": ({"sky"}, {"owl"}), "d": WORDS["d"]}


def test_a_label_row_can_remove_an_earlier_word_once_it_has_listed_it(library):
    for name, cell, expected in ("a", "fox", "fox;tiger"), ("b", "fox;tiger", "fox;tiger"), ("c", "fox;x", "fox;x"):
        Path(f"{name}.csv").write_text(f"path,keywords\nlib/d.jpg,{cell}\n")
        library.index(f"{name}.csv")
        assert words()["d"][0] == set(expected.split(";"))


def test_changes_made_before_the_migration_count(library):
    library.decide("lib/f.jpg", accept="new")  # it migrates, and saves the paths
    edit("lib/b.jpg", add=["boat"], delete=["sea"])
    turn("lib/d.jpg", 6)
    Image.open("lib/e.jpg").save("lib/e.jpg", quality=95)
    os.remove("lib/c.jpg.xmp")
    shoot("lib/c.jpg", 50)
    os.rename("lib", "moved")
    library.index("moved", prune=True)
    library.index(prune=True)
    assert words() == {"a": WORDS["a"], "b": ({"sky", "boat"}, set()), "f": ({"new"}, set())} | {
        n: WORDS[n] for n in "de"
    }


@pytest.mark.skipif(os.name != "posix", reason="forks")
def test_a_kill_at_any_point_loses_nothing(library):
    def migrate(fatal):
        lines = count()

        def on_line(*_):
            if next(lines) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return on_line

        files = "writer.py", "database.py", "recovery.py", "files.py"
        sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename.endswith(files) else None)
        try:
            Library("killed", workers=1).decide("lib/f.jpg", accept="new")
        finally:
            sys.settrace(None)
        return next(lines)

    shutil.copytree("store", "killed")
    formats, total = set(), migrate(None)
    for fatal in range(0, total, total // 60):
        shutil.rmtree("killed"), shutil.copytree("store", "killed")
        if not (child := os.fork()):
            migrate(fatal)
            os._exit(0)
        os.waitpid(child, 0)
        formats.add(json.loads(Path("killed/fastanno.json").read_text())["format"])
        assert words("killed").items() >= WORDS.items()
        Library("killed", workers=1).decide("lib/f.jpg", accept="new")
        assert words("killed") == WORDS | {"f": ({"new"}, set())}
    assert formats == {1, 2}
