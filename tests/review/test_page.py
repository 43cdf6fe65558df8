"""The review page, used in Chromium as a person would."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from PIL import Image

from fastanno.library.results import Card, Suggestion
from fastanno.review.report import write_report
from tests.browser import ODD, confirm, in_view, press, settle, words


@pytest.fixture
def show(page, tmp_path):
    def show(cards, title="Review", threshold=0.5):
        file = tmp_path / "page.html"
        write_report(file, cards, title=title, threshold=threshold, workers=1, progress=lambda count: None)
        page.goto(file.as_uri())

    return show


@pytest.fixture
def cards(scenes):
    a, b, c, d = sorted(map(str, (scenes / "train").iterdir()))[:4]
    return [
        Card(a, ("mine",), (Suggestion("sky", 0.7, (d, b)), Suggestion("sea", 0.6, (d,))), ("dog",), picture=255),
        Card(b, ("sky",), (), caption="score 0.42"),
        Card(c, (), (Suggestion("sky", 0.9, ()), Suggestion("sea", 0.2, ()))),
    ]


def download(page):
    with page.expect_download() as event:
        page.get_by_text("Download decisions").click()
    return Path(event.value.path()).read_bytes()


def decided(page):
    """`{file name: {word: verdict}}` of the download, which may name a word only once for a photo."""
    found = {}
    for record in map(json.loads, download(page).decode().splitlines()):
        assert abs(datetime.now(UTC) - datetime.fromisoformat(record["decided"])) < timedelta(hours=1)
        assert "keywords" not in record
        for verdict in "accepted", "rejected", "cleared":
            for word in record[verdict]:
                assert found.setdefault(Path(record["path"]).name, {}).setdefault(word, verdict) is verdict
    return found


def accept_shown(page):
    page.click("#accept-shown")
    question = page.text_content(".question h2")
    confirm(page)
    page.wait_for_selector("#accept-shown:disabled")
    return question


def many_cards(count):
    def card(number):
        suggestions = (Suggestion(f"word {number % 500 + at}", 0.9, ()) for at in range(1 + number % 3))
        return Card(f"/offline/{number}.jpg", (), tuple(suggestions))

    return map(card, range(count))


def test_it_shows_photos_words_and_support(page, show, cards):
    show(cards)
    assert page.locator(".probability").all_text_contents() == ["70%", "60%", "90%"]
    assert page.locator(".card .tag").all_text_contents() == ["mine", "sky"]
    assert page.locator(".caption").all_text_contents() == ["score 0.42"]
    assert page.get_by_text("Download decisions").is_disabled()
    press(page, "v")
    support = page.locator(".evidence").first.locator(".picture")
    assert support.evaluate_all("all => all.map(one => one.title)") == list(cards[0].suggestions[0].support)


def test_the_large_view_shows_the_original(page, show, tmp_path):
    Image.new("RGB", (4000, 2750), "teal").save(photo := tmp_path / "100% big #1.jpg")
    show([Card(str(photo), (), ())])
    page.click(".card .picture")
    large = page.wait_for_selector(".large")
    assert large.evaluate("one => one.naturalWidth") == 4000
    assert 900 < large.bounding_box()["width"] < 1280
    large.click()
    page.wait_for_selector(".zoomed")
    assert large.bounding_box()["width"] == 4000


def test_the_download_holds_only_what_was_decided(page, show, cards):
    show(cards)
    page.get_by_label("Accept sky").first.click()
    page.get_by_label("Reject sea").click()
    page.get_by_label("Reject sky").last.click()
    page.get_by_label("Reject sky").last.click()  # takes it back
    assert decided(page) == {"0000.jpg": {"sky": "accepted", "sea": "rejected"}}
    assert json.loads(download(page).splitlines()[0])["picture"] == "00000000000000ff"
    page.get_by_label("Reject sea").click()  # the first download may have been indexed
    assert decided(page) == {"0000.jpg": {"sky": "accepted", "sea": "cleared"}}


def test_the_large_view_adds_removes_and_takes_back(page, show, cards):
    show(cards)
    press(page, "t", *"sk", "ArrowDown", "Enter", *"new", "Enter")
    page.get_by_label("Remove mine").click()
    page.get_by_label("Take back rejecting dog").click()
    assert decided_after_closing(page) == {"sky": "accepted", "new": "accepted", "mine": "rejected", "dog": "cleared"}
    press(page, "u", "u")
    assert page.locator(".viewer .tag:not(.struck)").all_text_contents() == ["sky", "new", "mine"]
    assert decided_after_closing(page) == {"sky": "accepted", "new": "accepted", "mine": "cleared", "dog": "rejected"}


def decided_after_closing(page):
    page.get_by_label("Close").click()
    return decided(page)["0000.jpg"]


def test_selected_photos_are_tagged_together(page, show, cards):
    show(cards)
    press(page, "x", "ArrowRight", "ArrowRight", "Shift+X", "t", *"Trips | Rome", "Enter")
    assert list(decided(page).values()) == [{"Trips|Rome": "accepted"}] * 3


def test_the_keyboard_decides_undoes_and_redoes(page, show, cards):
    show(cards)
    press(page, "r", "a", "a")
    assert (words(page, ".rejected"), words(page, ".accepted")) == (["sky"], ["sea", "sky"])
    press(page, "u", "Control+z", "Control+Shift+Z")
    assert words(page, ".accepted") == ["sea"]
    press(page, "u", "r", "ArrowUp", "c", "ArrowLeft", "ArrowLeft", "Shift+A")
    assert decided(page) == {"0000.jpg": {"sky": "rejected", "sea": "accepted"}}


@pytest.mark.parametrize("letters", ["фкг", "שרו", "شقع"])
def test_keys_work_on_any_layout(page, show, cards, letters):
    show(cards)
    for key, code in zip(letters[0] + letters[1] * 2 + letters[2], ["KeyA", "KeyR", "KeyR", "KeyU"], strict=True):
        page.dispatch_event(".board", "keydown", {"key": key, "code": code})
    assert decided(page) == {"0000.jpg": {"sky": "accepted", "sea": "rejected"}}


def test_nothing_happens_out_of_sight(page, show):
    show(many_cards(400))
    page.evaluate("scrollTo(0, 6000)")
    settle(page)
    press(page, "r")
    assert words(page, ".rejected") == []
    press(page, "r")
    assert in_view(page, ".suggestion.rejected")
    page.evaluate("scrollTo(0, 0)")
    press(page, "u")
    assert in_view(page, ".suggestion[aria-current=true]")
    assert page.evaluate("scrollY") > 5000
    assert page.text_content("#toast").startswith("Undone: rejected")


def test_the_photos_are_a_few_tabs_away(page, show):
    show(many_cards(400))
    page.get_by_label("Keys").focus()
    press(page, *["Tab"] * 5)
    assert page.evaluate("document.activeElement.className") == "board"


def test_the_slider_hides_only_undecided_words(page, show, cards):
    show(cards)
    page.fill("#threshold", "0.2")
    assert words(page) == ["sky", "sea", "sky", "sea"]
    page.get_by_label("Accept sea").last.click()
    page.fill("#threshold", "0.8")
    assert words(page) == ["sky", "sea"]


def test_a_word_filters_and_sorts_and_accept_all_asks_first(page, show, cards):
    show(cards)
    press(page, "/", "S", "k", "Enter")
    assert page.locator(".name").all_text_contents() == ["0002.jpg", "0000.jpg", "0001.jpg"]
    press(page, "r")
    page.click("#accept-shown")
    press(page, "Enter")  # cancels
    assert accept_shown(page) == "Accept 1 word on 1 photo?"
    assert decided(page) == {"0000.jpg": {"sky": "accepted"}, "0002.jpg": {"sky": "rejected"}}
    assert download(page).count(b'"basis":"bulk"') == 1
    press(page, "u", "Escape", "/", "a", "r")  # typing decides nothing
    assert words(page, ".open") == ["sky", "sea"]


def test_a_reload_keeps_decisions_filter_place_and_undo(page, show):
    show(card._replace(suggestions=(Suggestion("all", 0.3, ()), *card.suggestions)) for card in many_cards(400))
    page.fill("#threshold", "0.25")
    press(page, "/", *"all", "Enter", *["ArrowDown"] * 12, "a", "r")
    before = page.text_content("#summary"), page.text_content(".card[aria-current=true] .name")
    page.reload()
    assert (page.text_content("#summary"), page.text_content(".card[aria-current=true] .name")) == before
    assert (page.text_content("#threshold-value"), set(words(page))) == ("25%", {"all"})
    assert in_view(page, ".suggestion.accepted")
    press(page, "u")
    assert decided(page) == {"48.jpg": {"all": "accepted"}}


def test_a_page_written_over_another_keeps_what_was_not_downloaded(page, show, cards):
    show(cards)
    press(page, "a")
    download(page)
    press(page, "r", "r")
    show([cards[2]._replace(picture=7), cards[0]])  # another picture has taken the third one's name
    assert (words(page, ".accepted"), words(page, ".rejected")) == ([], ["sea"])
    assert decided(page) == {"0000.jpg": {"sea": "rejected"}, "0002.jpg": {"sky": "rejected"}}


def test_two_tabs_share_their_decisions(page, show, cards):
    show(cards)
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Accept sea").click()
    page.wait_for_selector(".accepted")
    press(page, "r")
    assert decided(page) == {"0000.jpg": {"sea": "accepted", "sky": "rejected"}}


def test_without_storage_it_warns_and_still_works(page, show, cards):
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('full') }")
    show(cards)
    press(page, "a")
    assert page.is_visible("#unsaved")
    assert decided(page) == {"0000.jpg": {"sky": "accepted"}}


def test_any_text_stays_text(page, show):
    path = '/offline/caf\udce9 <b>"it\'s"<script>.jpg'
    suggestions = tuple(Suggestion(word, 0.9, (path,), word) for word in ODD)
    show([Card(path, (ODD[0] + "?",), suggestions, (ODD[0] + "!",), ODD[1])], title=f"</title>{ODD[0]}\udce9")
    assert page.title() == f"</title>{ODD[0]}? · fastanno"
    assert words(page) == ODD
    assert page.text_content(".caption") == ODD[1]
    assert page.text_content(".card .missing") == "No preview"
    accept_shown(page)
    page.locator("#words button", has_text="quoted").click()
    assert words(page) == [ODD[1]]
    assert b"caf\\udce9" in download(page)
    assert decided(page) == {Path(path).name: dict.fromkeys(ODD, "accepted")}


def test_long_and_right_to_left_words_and_names_are_shown_whole(page, show):
    long = "Black-crowned night heron (juvenile)", "|".join(["בעלי חיים וצמחים רבים"] * 4 + ["אנפה"])
    show([Card("/" + "holiday_" * 12 + "17.jpg", long[1:], tuple(Suggestion(word, 0.9, ()) for word in long))])
    assert words(page)[1].startswith("אנפה ‹ ")
    assert page.evaluate(
        "[...document.querySelectorAll('.card, .card div')].every(e => e.scrollWidth <= e.clientWidth)"
    )


@pytest.mark.parametrize("size", [(375, 553), (844, 390)])
def test_a_small_window_has_room_for_a_photo_and_large_buttons(page, show, cards, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    show(cards)
    assert in_view(page, ".card .picture")
    assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
    yes, no = (page.get_by_label(label).first.bounding_box() for label in ("Accept sky", "Reject sky"))
    assert min(yes["width"], yes["height"]) >= 44
    assert no["x"] - yes["x"] - yes["width"] >= 8


@pytest.mark.parametrize("size", [(1300, 800), (390, 750)])
def test_choosing_a_word_does_not_move_the_list(page, show, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    show([Card(f"/{n}.jpg", (), (Suggestion(f"{n:03} " + "long " * (n % 9), 0.9, ()),)) for n in range(150)])
    entry = page.locator("#words button").nth(60)
    for _ in range(3):  # the entries about it get their real sizes
        entry.scroll_into_view_if_needed()
        settle(page)
    place = "one => ['x', 'y'].map(axis => one.getBoundingClientRect()[axis] - words.getBoundingClientRect()[axis])"
    before = entry.evaluate(place)
    entry.click()
    settle(page)
    assert entry.get_attribute("aria-pressed") == "true"
    assert entry.evaluate(place) == pytest.approx(before, abs=2)


def test_an_empty_page_says_so(page, show):
    show([], threshold=float("-inf"))
    press(page, "a", "ArrowRight", "ArrowUp", "u", "v")
    assert page.is_visible("#nothing")
    assert page.text_content("#threshold-value") == "0%"


def test_ten_thousand_photos_need_few_elements(page, show):
    show(many_cards(10_000))
    page.evaluate("scrollTo(0, 1e9)")
    page.wait_for_selector("text=9999.jpg")
    assert page.locator("body *:not(script)").count() < 2500
    assert accept_shown(page) == "Accept 19,999 words on 10,000 photos?"
    page.reload()
    assert len(decided(page)) == 10_000


def test_index_learns_from_the_download(page, cli, here):
    def offered():
        records = cli("annotate test --top 3 --format jsonl --report review.html").records
        return [[keyword["word"] for keyword in record["keywords"]] for record in records]

    cli("index train.csv test --method knn")
    first, second, *_ = offered()
    page.goto((here / "review.html").as_uri())
    press(page, "r", "ArrowRight", "a")
    (here / "decisions.jsonl").write_bytes(download(page))
    cli("index decisions.jsonl")

    assert first[0] not in offered()[0]
    page.reload()
    press(page, "v")
    assert page.locator(".viewer .struck").all_text_contents() == [first[0]]
    assert cli("keywords test/0061.jpg --format jsonl").records[0]["keywords"] == [second[0]]


def test_a_hierarchy_shows_its_last_level_first(page, show, cards):
    show([cards[0]._replace(suggestions=(Suggestion("Sports|Circuits|Monza", 0.9, ()),))])
    assert page.text_content(".suggestion .word") == "Monza ‹ Circuits ‹ Sports"
