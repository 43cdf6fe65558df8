"""The review page, used in Chromium as a person would."""

import json
from pathlib import Path

import pytest

from fastanno.library.results import Card, Suggestion
from fastanno.review.report import write_report
from tests.browser import chromium

ODD = [
    "</script><script>document.title='ran'</script>",
    '<!--<script> "quoted" & \'single\' <img src=x onerror="document.title=`ran`">',
    "{{ 7 * 7 }} \\ 海 🌊",
    "__proto__",
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page with empty storage, that must raise no error and fetch nothing."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda request: request.url.endswith(".html") or trouble.append(request.url))
        yield page
    assert trouble == []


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
        Card(a, ("mine",), (Suggestion("sky", 0.7, (d, b)), Suggestion("sea", 0.6, (d,))), ("dog",)),
        Card(b, ("sky",), (), caption="score 0.42"),
        Card(c, (), (Suggestion("sky", 0.9, ()), Suggestion("sea", 0.2, ()))),
    ]


def words(page, state=""):
    return page.locator(f".suggestion{state} .word").all_text_contents()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page):
    with page.expect_download() as event:
        page.click("#download")
    return Path(event.value.path()).read_bytes()


def decided(page):
    records = map(json.loads, download(page).decode().splitlines())
    return {record["path"]: (record["keywords"], record["rejected"]) for record in records}


def test_it_shows_photos_words_and_support(page, show, cards):
    show(cards)
    assert page.locator(".probability").all_text_contents() == ["70%", "60%", "90%"]
    assert page.locator(".card .tag").all_text_contents() == ["mine", "sky"]
    assert page.locator(".caption").all_text_contents() == ["", "score 0.42", ""]
    support = page.locator(".evidence").first.locator("img")
    assert support.evaluate_all("all => all.map(one => one.title)") == list(cards[0].suggestions[0].support)
    assert page.evaluate("Promise.all([...document.images].map(one => one.decode()))") == [None] * 7
    assert page.evaluate("[...document.querySelectorAll('.card')].every(c => c.scrollHeight <= c.clientHeight)")
    assert page.is_disabled("#download")


def test_the_mouse_decides_and_the_download_keeps_what_was_known(page, show, cards):
    show(cards)
    page.get_by_label("Accept sky").first.click()
    page.get_by_label("Reject sea").click()
    page.get_by_label("Reject sky").last.click()
    page.get_by_label("Reject sky").last.click()  # takes it back
    assert decided(page) == {cards[0].path: (["mine", "sky"], ["dog", "sea"])}


def test_the_keyboard_decides_and_undoes(page, show, cards):
    show(cards)
    press(page, "r", "a", "a")
    assert (words(page, ".rejected"), words(page, ".accepted")) == (["sky"], ["sea", "sky"])
    press(page, "u", "Control+z", "r")
    assert decided(page) == {cards[0].path: (["mine"], ["dog", "sky", "sea"])}
    press(page, "ArrowUp", "c", "ArrowLeft", "ArrowLeft", "Shift+A")
    assert decided(page) == {cards[0].path: (["mine", "sea"], ["dog", "sky"])}


def test_the_slider_hides_only_undecided_words(page, show, cards):
    show(cards)
    page.fill("#threshold", "0.2")
    assert words(page) == ["sky", "sea", "sky", "sea"]
    page.get_by_label("Accept sea").last.click()
    page.fill("#threshold", "0.8")
    assert words(page) == ["sky", "sea"]


def test_a_word_filters_and_sorts_and_accept_all_takes_only_what_is_shown(page, show, cards):
    show(cards)
    press(page, "/", "S", "k", "Enter")
    assert page.locator(".name").all_text_contents() == [Path(cards[at].path).name for at in (2, 0, 1)]
    press(page, "r")
    page.click("#accept-shown")
    assert decided(page) == {cards[0].path: (["mine", "sky"], ["dog"]), cards[2].path: ([], ["sky"])}
    page.click("#undo")
    assert decided(page) == {cards[2].path: ([], ["sky"])}
    press(page, "Escape", "/", "a", "r")  # typing decides nothing
    assert words(page, ".undecided") == ["sky", "sea"]


def test_decisions_survive_a_reload_and_stay_with_their_page(page, show, cards):
    show(cards)
    press(page, "a", "r")
    page.reload()
    assert (words(page, ".accepted"), words(page, ".rejected")) == (["sky"], ["sea"])
    show(cards[::-1])
    assert words(page, ".undecided") == ["sky", "sky", "sea"]


def test_two_tabs_share_their_decisions(page, show, cards):
    show(cards)
    other = page.context.new_page()
    other.goto(page.url)
    other.get_by_label("Accept sea").click()
    page.wait_for_selector(".accepted")
    press(page, "r")
    assert decided(page) == {cards[0].path: (["mine", "sea"], ["dog", "sky"])}


def test_without_storage_it_warns_and_still_works(page, show, cards):
    page.add_init_script("Storage.prototype.setItem = () => { throw new DOMException('full') }")
    show(cards)
    press(page, "a")
    assert page.is_visible("#unsaved")
    assert decided(page) == {cards[0].path: (["mine", "sky"], ["dog"])}


def test_any_text_stays_text(page, show):
    path = '/offline/caf\udce9 <b>"it\'s"</script>.jpg'
    suggestions = tuple(Suggestion(word, 0.9, (path,)) for word in ODD[:3])
    show([Card(path, (ODD[3],), suggestions, (ODD[0] + "!",), ODD[1])], title=f"</title>{ODD[0]}\udce9")
    assert page.title() == f"</title>{ODD[0]}? · fastanno"
    assert words(page) == ODD[:3]
    assert page.text_content(".caption") == ODD[1]
    assert page.text_content(".card .missing") == "No preview"
    page.click("#accept-shown")
    page.locator("#words button", has_text="quoted").click()
    assert words(page) == [ODD[1]]
    assert b"caf\\udce9" in download(page)
    assert decided(page) == {path: ([ODD[3], *ODD[:3]], [ODD[0] + "!"])}


def test_an_empty_page_says_so(page, show):
    show([], threshold=float("-inf"))
    press(page, "a", "ArrowRight", "ArrowUp", "u")
    assert page.is_visible("#nothing")
    assert page.text_content("#threshold-value") == "0%"


def test_ten_thousand_photos_need_few_elements(page, show):
    def card(number):
        suggestions = (Suggestion(f"word {number % 500 + at}", 0.9, ()) for at in range(1 + number % 3))
        return Card(f"/offline/{number}.jpg", (), tuple(suggestions))

    show(map(card, range(10_000)))
    page.evaluate("document.querySelector('main').scrollTop = 1e9")
    page.wait_for_selector("text=9999.jpg")
    assert page.locator("body *:not(script)").count() < 1500
    page.click("#accept-shown")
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
    assert cli("info --format jsonl").records[0]["tagged"] == 61
    page.reload()
    assert page.locator("#details .struck").all_text_contents() == [first[0]]
    assert page.locator(".card .tag").all_text_contents() == [second[0]]


@pytest.mark.parametrize("command", ["search water", "similar test/0060.jpg"])
def test_rankings_keep_their_order(page, cli, here, command):
    cli("index train.csv test --method knn")
    records = cli(f"{command} --top 6 --format jsonl --report found.html").records
    page.goto((here / "found.html").as_uri())
    assert page.locator(".name").all_text_contents() == [Path(record["path"]).name for record in records]
    assert all(page.locator(".caption").all_text_contents())


def test_a_hierarchy_shows_its_last_level_first(page, show, cards):
    show([cards[0]._replace(suggestions=(Suggestion("Sports|Circuits|Monza", 0.9, ()),))])
    assert page.text_content(".suggestion .word") == "Monza ‹ Circuits ‹ Sports"
