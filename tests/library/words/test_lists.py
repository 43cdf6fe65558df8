"""Word lists as people type them, and as Lightroom and spreadsheets save them."""

import pytest

from fastanno.errors import InputError
from fastanno.keywords.words import leaf, word_key
from fastanno.library.words.listed import starter_words
from fastanno.library.words.lists import parse_words, read_list

PLAIN = [("cat", ""), ("Birds|Crane", "a tall bird, grey"), ("Café", "")]


@pytest.fixture
def read(tmp_path):
    def read(text, name="words.txt", encoding="utf-8", **more):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_list(tmp_path / name, **more)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "cat\nBirds|Crane = a tall bird, grey\nCafé"),
        ("a.txt", "\ufeff# Mine\r\n\r\ncat \r\n Birds | Crane\ta tall  bird, grey\r\nCafe\u0301\r\n\r\n"),
        ("a.txt", "- cat\r- Birds|Crane=a tall bird, grey\r- Café"),
        ("a.txt", "```\ncat\nBirds|Crane = a tall bird, grey\nCafé\n```"),
        ("a.md", '1. "cat"\n2. [Birds]\n    * Crane = a tall bird, grey\n3. Café'),
        ("a.txt", "word\tdescription\ncat\nBirds|Crane\ta tall bird, grey\nCafé\t"),
        ("a.csv", 'cat,\nBirds|Crane,"a tall bird, grey"\nCafé,\n'),
        ("a.csv", "Mine;;\n;;\nNo.;Description;Keyword\n1;NaN;cat\n2;a tall bird, grey;Birds|Crane\n3;;Café\n;;\n"),
    ],
)
def test_each_form_gives_the_same_words(read, name, text):
    assert read(text, name) == PLAIN


def test_encodings(read):
    assert read("Café\ncat", encoding="utf-16") == read("Café\ncat", encoding="cp1252") == [PLAIN[2], PLAIN[0]]


def test_lightrooms_list_has_levels_headings_and_synonyms(read):
    text = "[WHAT]\n\tBirds\n\t\tCrane\n\t\t\t{Grus grus}\n\t\t\t{Kranich}\n\t\t\tChick\n\t\tHeron\n\tTag\nKeepers\n"
    own = "fastanno\n\tBirds (fastanno)\n\t\tHeron (fastanno)\nsky (fastanno)\n"
    assert read(text + own) == [
        ("WHAT|Birds", ""),
        ("WHAT|Birds|Crane", "Grus grus"),
        ("WHAT|Birds|Crane|Chick", ""),
        ("WHAT|Birds|Heron", ""),
        ("WHAT|Tag", ""),
        ("Keepers", ""),
    ]


def test_what_is_typed():
    assert parse_words("cat; dog;") == [("cat", ""), ("dog", "")]
    assert parse_words('"Smith, J = 1" = my uncle') == [("Smith, J = 1", "my uncle")]
    assert parse_words("Event: Summer fair") == [("Event: Summer fair", "")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "cat\ndog, fox", 'line 2: "dog, fox" may be one word or more'),
        ("a.txt", "crane: a tall grey bird", "line 1: .* before a description"),
        ("a.txt", "cat\n= a dog", "line 2: a keyword is text"),
        ("a.txt", "x" * 5000, "line 1: a keyword is text"),
        ("a.txt", "\n \n", "has no words"),
        ("a.txt", "PK\3\4\0\0", "not a list of words"),
        ("a.json", '[\n  "cat"\n]', "not a list of words"),
        ("a.csv", "cat,dog,fox", "needs a header"),
        ("a.csv", 'word,description\ncat,"a\ndog,b', "line 3"),
    ],
)
def test_what_is_unclear_is_refused_with_its_place(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


def test_the_starter_words_are_a_few_hundred_with_no_name_twice():
    names = [word_key(leaf(word)) for word, _ in starter_words()]
    assert 300 < len(names) == len(set(names)) < 600 and all("|" in word for word, _ in starter_words())
