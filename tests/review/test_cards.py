"""Which photos a written page shows."""

import os

import pytest

from fastanno import Library


@pytest.fixture
def library(here):
    library = Library("photos.fastanno")
    library.index("train.csv", "test", methods="knn")
    return library


def test_a_search_shows_guesses_first_however_many_photos_have_the_word(library):
    matches = library.search("water", top=5)
    cards = matches.review().cards
    assert [match.score for match in matches] == [1] * 5
    assert [[one.word for one in card.suggestions] for card in cards] == [["water"]] * 5 + [[]] * 5
    assert [card.path for card in cards[5:]] == [os.path.abspath(match.path) for match in matches]
    chances = [card.suggestions[0].probability for card in cards[:5]]
    assert chances == sorted(chances, reverse=True)


@pytest.mark.parametrize("sources", [["train.csv", "test"], ["test"], ["train"]])
def test_similar_starts_with_its_photo_with_or_without_tags(here, sources):
    library = Library("photos.fastanno")
    library.index(*sources, methods="knn")
    neighbours = library.similar("test/0060.jpg", top=4)
    cards = neighbours.review().cards
    assert [os.path.relpath(card.path) for card in cards] == ["test/0060.jpg", *(one.path for one in neighbours)]
    assert cards[0].caption == "starting photo"


def test_a_page_shows_only_photos_from_what_was_named(library, cli, here):
    def others(review):
        support = {path for card in review.cards for one in card.suggestions for path in one.support}
        return support - {card.path for card in review.cards}

    assert others(library.annotate(review=True).review())  # the whole store
    assert not others(library.search("water", top=3).review())
    assert not others(library.similar("test/0060.jpg", top=3).review())
    cli("annotate test --report page.html")
    assert f"{os.sep}train{os.sep}" not in (here / "page.html").read_text()
