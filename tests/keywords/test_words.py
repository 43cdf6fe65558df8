import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.keywords.words import as_suggestion, clean, suggested_word, word_key
from fastanno.photos.labels.cells import guard_cell, unguard_cell
from fastanno.photos.tidy import tidy

TEXTS = st.text("aAé |,;/'=\t\0", max_size=9)


def test_clean():
    assert clean("  People |  Marie\u00a0 Curie\n||") == "People|Marie Curie"
    assert clean("e\u0301\0\udce9") == "é \ufffd"


def test_spellings_of_one_word():
    assert word_key("Sky") == word_key("sky ") != word_key("skies")
    assert word_key("E\u0301TÉ") == word_key("été")


@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        (["Sky", "sky ", "", "Paris, France", "007"], ("Sky", "Paris, France", "007")),
        (["A", "A|B", "b", "A|B|C", "c", "D|C", "E"], ("A|B|C", "D|C", "E")),
        (["darktable|format|nef", "darktable|changed", "darktable", "format", "nef", "changed", "cat"], ("cat",)),
        (["darktable", "format", "cr2", "exported", "cat"], ("cat",)),
        (["changed", "format", "nef"], ("changed", "format", "nef")),
        (["fastanno|sky (fastanno)", "fastanno", "sky (fastanno)", "Sea (Fastanno)"], ()),
        (["fastanno|sky (fastanno)", "sky"], ("sky",)),
        (["fastanno|sky", "fastanno", "sky"], ("sky",)),
    ],
)
def test_tidy(keywords, expected):
    assert tidy(keywords) == expected


@given(st.lists(TEXTS))
def test_tidying_twice_changes_nothing(keywords):
    assert tidy(tidy(keywords)) == tidy(keywords)


@given(TEXTS.filter(clean), st.sampled_from("|,;/"))
def test_no_piece_of_a_suggestion_is_a_persons_keyword(word, separator):
    levels = as_suggestion(word).split("|")
    assert tidy(piece for level in levels for piece in [level, *level.split(separator)]) == ()
    assert suggested_word(as_suggestion(word)) == clean(word)


@given(TEXTS)
def test_a_guarded_cell_is_no_formula_and_reads_back(text):
    assert not guard_cell(text).startswith(("=", "+", "-", "@", "\t", "\r"))
    assert unguard_cell(guard_cell(text)) == text


def test_only_formulas_are_guarded():
    assert [guard_cell(text) for text in ("=1+1", "-5", "@a", "a=b", "'tis")] == ["'=1+1", "'-5", "'@a", "a=b", "'tis"]
