"""Phrases, and limits of dates and folders, in a search."""

import datetime
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastanno import Library
from fastanno.errors import InputError
from fastanno.features import semantic
from fastanno.features.table import SEMANTIC
from fastanno.features.text import text_vector
from fastanno.library.pipeline import scan
from fastanno.library.progress import Progress
from fastanno.library.query.parse import parse_query
from fastanno.library.query.phrases import Phrases
from fastanno.library.words.listed import starter_words
from fastanno.library.words.vectors import text_features
from fastanno.photos.decode import load_photo


@pytest.fixture
def library(here, tiny_siglip):
    library = Library("store")
    library.index("train.csv", "test", methods="semantic", embedding=tiny_siglip)
    return library


def scores(library, *query, **more):
    return dict(library.search(*query, top=100, **more))


@pytest.mark.parametrize(
    ("terms", "wanted", "unwanted", "inside"),
    [
        (["dog", "beach"], ["dog", "beach"], [], []),
        (["a dog on a beach"], ["a dog on a beach"], [], []),
        (["a", "dog", "on", "a", "beach"], ["a dog on a beach"], [], ["dog", "beach"]),
        (["dog", "in the snow", "-beach", "-by night"], ["dog", "in the snow"], ["beach", "by night"], []),
        (["hot", "dog"], ["hot dog"], [], []),
        (["Pets|Cat", "asleep"], ["Pets|Cat", "asleep"], [], []),
        (["red", "-", "blue", "-dog", "car"], ["red - blue", "car"], ["dog"], []),
    ],
)
def test_keywords_are_told_from_phrases(terms, wanted, unwanted, inside):
    assert parse_query(terms, [], {"dog", "beach", "hot dog"}.__contains__, True) == (wanted, unwanted, inside)


@pytest.mark.parametrize("query", [[], [" "], ["x" * 5000], [f"phrase {n}" for n in range(65)]])
def test_a_query_has_limits(library, query):
    with pytest.raises(InputError, match="a search"):
        library.search(query)


def test_a_phrase_ranks_by_the_photo_and_its_best_region(library, tiny_siglip):
    found = scores(library, "a red fox")
    feature = text_features(library._snapshot().manifest)[0]
    others = [text_vector(feature, word.rpartition("|")[2]) for word, _ in starter_words()[::4]]
    vector = text_vector(feature, "a red fox") - np.mean(others, axis=0)
    photos = [load_photo(path, SEMANTIC.area) for path in found]
    whole = semantic.extract(photos, tiny_siglip)[:, : len(vector)] @ vector
    best = (semantic.extract_regions(photos, tiny_siglip).reshape(72, 9, -1) @ vector).max(axis=1) / 127
    np.testing.assert_allclose(list(found.values()), 1 / (1 + np.exp(6 - 75 * (0.6 * whole + 0.4 * best))), rtol=1e-3)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_phrases_multiply_with_keywords_and_exclusions(library, cli):
    fox, sky, night = (scores(library, term) for term in ("a red fox", "sky", "by night"))
    assert scores(library, "a", "red", "fox") == fox
    for path, score in scores(library, "sky", "a red fox", "-by night").items():
        assert score == pytest.approx(fox[path] * sky[path] * (1 - night[path]), rel=1e-4)
    said = cli("search sky 'a red fox' '-by night' --store store --report page.html").err
    assert 'the keyword "sky" and the phrase "a red fox" and not the phrase "by night"' in said


def test_a_keyword_that_its_name_does_not_describe_stays_a_keyword_inside_a_phrase(library, monkeypatch):
    for described, same in (False, ["sky", "sky at dawn"]), (True, ["sky at dawn"]):
        monkeypatch.setattr(Phrases, "describes", lambda *_, described=described: described)
        assert scores(library, "sky", "at", "dawn") == pytest.approx(scores(library, *same))


def test_a_name_describes_the_photos_that_it_ranks_first(library):
    store = library._snapshot()
    phrases = Phrases(store, ["fox"], library._run())
    order = np.argsort(-phrases.log_probabilities(np.arange(72), exact=False)[0])
    assert phrases.describes(0, np.isin(np.arange(72), order[:6]))
    assert not phrases.describes(0, np.isin(np.arange(72), order[::6]))


def test_a_shortlist_changes_no_score(library, monkeypatch):
    exact = scores(library, "a red fox")
    monkeypatch.setattr("fastanno.library.ranking.scores._SHORTLIST", 40)
    monkeypatch.setattr("fastanno.library.ranking.scores._UNTAGGED", 1)
    assert library.search("a red fox", top=3) == list(exact.items())[:3]


def test_what_a_running_or_stopped_index_has_done_can_be_searched(here, tiny_siglip, monkeypatch):
    monkeypatch.setattr(scan, "CHECKPOINT_SECONDS", 0)
    seen = []

    class Impatient(Progress):
        def stage(self, name, total=None):
            self.left = 48 if name.endswith("photos") else np.inf

        def advance(self, photos):
            self.left -= photos
            if self.left <= 0:
                seen.append(scores(Library("store"), "a red fox"))
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Library("store", progress=Impatient()).index("train.csv", methods="semantic", embedding=tiny_siglip)
    library = Library("store")
    done = scores(library, "a red fox")
    assert 0 < len(seen[0]) <= len(done) < 60
    assert library.index("train.csv").decoded == 60 - len(done)
    assert done.items() <= scores(library, "a red fox").items()


def test_another_method_points_to_semantic(library):
    library.index(methods="fast")
    assert library.search("a red fox")
    with pytest.raises(InputError, match="search with --method semantic"):
        library.search("a red fox", method="fast")
    library.index(drop="semantic")
    with pytest.raises(InputError, match="fastanno index --store store --method semantic"):
        library.search("fox")


def test_a_phrase_imports_no_numba_and_its_repeat_no_model(library):
    code = "import sys, fastanno; fastanno.Library('store').search('a fox')\n"
    code += "print(*{'numba', 'onnxruntime'} & {*sys.modules})"
    runs = [subprocess.run([sys.executable, "-c", code], capture_output=True, text=True) for _ in range(2)]
    assert [run.stdout for run in runs] == ["onnxruntime\n", "\n"], runs[0].stderr


def test_dates_and_folders_limit_a_search(here, cli):
    taken = {"a/1": "2023:12:31 23:59:59", "a/2": "2024:01:01 00:00:00", "ab/3": "2024:02:29 23:59:59", "a/b/4": None}
    for number, (name, when) in enumerate(taken.items()):
        os.makedirs(Path("new", name).parent, exist_ok=True)
        exif = Image.Exif()
        if when:
            exif.get_ifd(0x8769)[0x9003] = when
        Image.open(f"test/{60 + number:04}.jpg").save(f"new/{name}.jpg", exif=exif)
    library = Library("store")
    library.index("train.csv", "new")

    def found(*query, **limits):
        return "".join(sorted(Path(match.path).stem for match in library.search(*query, **limits)))

    assert found("sky", since="2024") == found(since=datetime.date(2024, 1, 1), until="2024-2") == "23"
    assert found(until=2023) == found(until="2023/12/31") == "1"
    assert found(since=datetime.datetime(2024, 1, 1, 12), until="2024-02-29") == "3"
    assert (found("sky", folders="new/a"), found(folders=["new/a/b/", Path("new/ab")])) == ("124", "34")
    outcome = cli("search --store store --folder new/a --since 2024 --format jsonl")
    assert len(outcome.records) == 1 and "Left out: 1 of the photos" in outcome.err
    for wrong in {"since": "01/02/2024"}, {"until": "2023-02-29"}, {"since": 2024, "until": 2023}, {"folders": "old"}:
        with pytest.raises(InputError):
            library.search("sky", **wrong)
