import csv
import json
import random

import pytest

from fastanno.errors import InputError
from fastanno.photos.labels.cells import guard_cell, join_cell, split_cell
from fastanno.photos.labels.reader import read_labels
from fastanno.photos.records import Label
from tests.photos.makers import put

AWKWARD = ("a;b", "['x']", "[]", "nan", "#N/A", "=1+1", "'-x", "a, b", "yes", 'say "hi"', "a\\b", "é", "(old)", "007")


def lines(*records):
    return "\n".join(map(json.dumps, records))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "path,accepted,rejected,cleared,decided\na.jpg,sky;Sky,sea,sun,1970-01-01T01:00:01.5+01:00"),
        (
            "a.jsonl",
            '\n{"path": "a.jpg", "accepted": ["sky"], "rejected": ["sea"], "cleared": ["sun", "sky"],'
            ' "decided": "1970-01-01T00:00:01.500Z"}',
        ),
    ],
)
def test_decisions_say_nothing_of_other_words(tmp_path, name, text):
    expected = Label(str(tmp_path / "a.jpg"), 2, (), ("sea",), ("sky",), ("sun",), lists=False, time=1_500_000_000)
    assert read_labels(put(tmp_path / name, text)) == [expected]


def test_only_a_place_for_keywords_lists_them(tmp_path):
    texts = "a.jpg\n", "path\na.jpg", "path,score\na.jpg,1", '{"path": "a.jpg"}', "path,word,kind,probability\na.jpg,x"
    assert not any(read_labels(put(tmp_path / "a.txt", text))[0].lists for text in texts)
    texts = "a.jpg,\n", "path,keywords\na.jpg", '{"path": "a.jpg", "keywords": []}'
    assert all(read_labels(put(tmp_path / "a.txt", text))[0].lists for text in texts)


def test_the_later_decision_holds_for_each_picture(tmp_path):
    text = lines(
        {"path": "a.jpg", "accepted": ["sky"], "decided": "1970-01-01T00:00:02Z", "picture": "0" * 14 + "ff"},
        {"path": "a.jpg", "rejected": ["Sky", "sea"], "decided": "1970-01-01T00:00:01Z", "picture": "0" * 14 + "ff"},
        {"path": "a.jpg", "rejected": ["Birds", "Birds|Heron"], "picture": "0" * 16},
    )
    first, second = read_labels(put(tmp_path / "a.jsonl", text))
    assert (first.accepted, first.rejected, first.time, first.picture) == (("sky",), ("sea",), 2 * 10**9, 255)
    assert (second.rejected, second.picture) == (("Birds", "Birds|Heron"), 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,accepted,rejected\na.jpg,sky,Sky", '"sky" is both accepted and rejected|"Sky" is both'),
        ("path,accepted,decided\na.jpg,sky,2026-05-01T10:00", "a time with its zone"),
        ("path,keywords,accepted\na.jpg,sky,TRUE", '"accepted" must list words'),
        ("path,accepted\n,sky", "no path"),
    ],
)
def test_unclear_decisions_name_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"line 2: .*({message})"):
        read_labels(put(tmp_path / "a.csv", text))


def test_a_flat_word_beside_its_hierarchy_stays_unless_it_is_a_copy(tmp_path):
    row = "\na.jpg,heron;Birds;Birds|Heron"
    assert read_labels(put(tmp_path / "a.csv", "path,keywords" + row))[0].keywords == ("heron", "Birds|Heron")
    assert read_labels(put(tmp_path / "a.csv", "SourceFile,Subject" + row))[0].keywords == ("Birds|Heron",)


def test_every_keyword_survives_a_cell(tmp_path, caplog):
    chance = random.Random(0)
    lists = [(), *zip(AWKWARD), *(tuple(chance.sample(AWKWARD, 3)) for _ in range(200))]
    cells = list(map(join_cell, lists))
    assert list(map(split_cell, cells)) == lists and list(map(guard_cell, cells)) == cells
    assert join_cell(["sky", "Birds|Heron"]) == "sky;Birds|Heron"
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[f"{at}.jpg", cell, "", cell, "a.xmp"] for at, cell in enumerate(cells)]
        csv.writer(file).writerows([["path", "keywords", "rejected", "accepted", "sources"], *rows])
    labels = read_labels(tmp_path / "a.csv")
    assert [label.keywords for label in labels] == lists == [label.accepted for label in labels]
    assert not caplog.text
