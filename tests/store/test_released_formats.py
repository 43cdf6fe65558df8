"""A store of each released format opens whole. Never make these fixtures again: add one for a new format.

format-1.tar.xz holds the folder of `fastanno demo --photos 12`, after `fastanno index --method NAME` for
`kde-tiled`, `kde-emd`, `knn`, `lattice` and `mq`; and NAME.jsonl, from `annotate --method NAME --top 99`.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from fastanno import Library

METHODS = "fast", "kde-tiled", "kde-emd", "knn", "lattice", "mq"


@pytest.fixture
def library(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / "fastanno-demo")
    return Library("photos.fastanno")


def test_it_opens_whole_and_decodes_nothing(library):
    info = library.info(verify=True)
    assert (info.photos, info.tagged, set(info.methods)) == (12, 11, set(METHODS))
    report = library.index("train.csv", "test")
    assert (report.photos, report.tagged, report.decoded) == (12, 11, 0)
    assert [scores.method for scores in report.fitted] == ["fast"] and library.index().fitted == []


@pytest.mark.parametrize("method", METHODS[1:])
def test_it_gives_the_keywords_that_it_gave(library, method):
    then = json.loads(Path(f"{method}.jsonl").read_text())
    (now,) = library.annotate(method=method, top=99)
    assert Path(now.path) == Path(then["path"])
    expected = {keyword["word"]: keyword["probability"] for keyword in then["keywords"]}
    assert dict(now.keywords) == pytest.approx(expected, abs=1e-3)


def test_fast_is_fitted_again_from_the_stored_rows_without_a_write_or_a_photo(library):
    shutil.rmtree("train")
    shutil.rmtree("test")
    files = {file: file.read_bytes() for file in library.store.rglob("*")}
    (now,) = library.annotate(method="fast", top=99)
    assert {word for word, _ in now.keywords} == {
        k["word"] for k in json.loads(Path("fast.jsonl").read_text())["keywords"]
    }
    assert len(library.search("sky", method="fast")) == 12 and library.evaluate(methods="fast")[0].photos == 11
    assert {file: file.read_bytes() for file in library.store.rglob("*")} == files
    library.index()
    assert list(library.annotate(method="fast", top=99)) == [now]
