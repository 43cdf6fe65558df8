"""The app, used in Chromium as a person would."""

import os
import re
from pathlib import Path

import psutil
import pytest

from fastanno import Library
from fastanno.demo.collection import write_collection
from fastanno.photos.labels.reader import read_labels
from tests.browser import ODD, confirm, in_view, press, settle
from tests.review.serving import running, serving


@pytest.fixture
def app(page, library):
    page.set_default_timeout(120_000)
    with serving(library) as client:
        page.goto(client.address)
        page.wait_for_selector(".mosaic img")
        yield client
        page.goto("about:blank")


def view(page, name):
    page.locator("#tabs").get_by_text(name, exact=True).click()
    ready(page)


def ready(page):
    page.wait_for_selector("main:not([aria-busy])")


def names(page):
    page.wait_for_selector(".card .name", state="attached")
    page.evaluate("Promise.allSettled([...document.images].map(one => one.decode()))")
    settle(page)
    return page.locator(".card .name").all_text_contents()


def decide(page, action):
    """Do something, and wait until it is saved."""
    with page.expect_response(re.compile("api/(decide|revert)")):
        action()


def answer_screen(page, shows):
    shown = names(page)
    for at, name in enumerate(shown):
        if shows[name]:
            page.locator(".card .picture").nth(at).click()
    with page.expect_response(re.compile("api/screen")):
        page.click(".turns .primary")
    ready(page)
    return shown


def sidecar_words(folder):
    """By an index of its own, which knows nothing of the decisions."""
    library = Library(folder.with_name("reader"))
    library.index(folder)
    return {os.path.basename(one.path): one.keywords for one in library.keywords()}


def test_a_word_is_taught_applied_and_written_with_a_kill_between(page, tmp_path):
    write_collection(tmp_path, 240, 1)
    shows = {Path(label.path).name: "mountains" in label.keywords for label in read_labels(tmp_path / "train.csv")}
    photos, store = tmp_path / "train", tmp_path / "store"
    page.set_default_timeout(300_000)
    with running(photos, "--store", store) as client:
        page.goto(client.address)
        page.get_by_text("Not now").click()  # the offer of semantic, once the photos are indexed
        page.get_by_placeholder("A word, new or known").fill("Peaks")
        press(page, "Enter")
        asked = answer_screen(page, shows) + answer_screen(page, shows)
        client.call("relearn")
        helpers = psutil.Process(client.process.pid).children()
    page.wait_for_selector("#offline")
    psutil.wait_procs(helpers, timeout=30, callback=helpers.remove)
    assert all(helper.status() == psutil.STATUS_ZOMBIE for helper in helpers if helper.is_running())

    with running("--store", store) as client:
        page.goto(client.address)
        page.locator(".chip", has_text="Peaks").click()
        asked += answer_screen(page, shows) + answer_screen(page, shows)
        yes = [name for name in asked if shows[name]]
        assert len(set(asked)) == 48
        assert page.locator(".figures b").all_text_contents() == [str(len(yes)), str(48 - len(yes))]
        page.get_by_text(re.compile("^Apply to")).click()
        count = int(page.text_content(".question .primary").split()[1])
        decide(page, lambda: confirm(page))
        page.get_by_text("Write sidecars…").click()
        page.get_by_text(f"Write {len(yes) + count} sidecars").wait_for()
        assert not list(photos.glob("*.xmp"))
        confirm(page)
        page.get_by_text(f"Wrote {len(yes) + count} sidecars.").wait_for()
    written = sidecar_words(photos)
    assert list(written.values()) == [["Peaks"]] * (len(yes) + count)
    assert written.keys() & asked == set(yes)
    assert count > 5
    assert sum(shows[name] for name in written.keys() - asked) > 0.8 * count


def test_a_slow_screen_says_so_and_takes_no_keys_from_a_word_being_typed(page, app, library):
    page.locator(".chip", has_text="water").click()
    names(page)
    held = []
    page.route("**/api/screen", lambda route: held.append(route), times=1)
    page.get_by_text("Skip these").click()
    page.get_by_placeholder("Another word").click()
    page.keyboard.type("st")
    page.get_by_text("Choosing photos…").wait_for()
    held[0].continue_()
    ready(page)
    page.keyboard.type("ars\n")
    page.locator("h1", has_text="stars").wait_for()
    page.locator("#waiting").wait_for(state="hidden")
    assert not any(one.rejected for one in library.keywords())


def test_the_pages_of_a_list_and_more_of_a_ranking(page, app, monkeypatch):
    monkeypatch.setattr("fastanno.library.session.session._PAGE", 50)
    view(page, "Find")
    page.get_by_text("The next 22").click()
    page.get_by_text("51 to 72 of 72 photos").wait_for()
    page.reload()
    page.get_by_text("The previous 50").click()
    page.get_by_text("1 to 50 of 72 photos").wait_for()
    page.route("**/api/find", lambda route: route.continue_(post_data='{"query": "-sky", "best": 2}'), times=1)
    page.locator(".query input").fill("-sky")
    page.keyboard.press("Enter")
    page.get_by_text("The best 2 photos").wait_for()
    page.get_by_text("Show more").click()
    page.get_by_text("The best 8 photos").wait_for()


def test_undo_returns_to_its_screen_and_a_reload_keeps_the_place(page, app, library):
    page.locator(".chip", has_text="water").click()
    first = names(page)
    decide(page, lambda: press(page, "a"))
    with page.expect_response(re.compile("api/screen")):
        press(page, "Enter")
    ready(page)
    second = names(page)
    page.reload()
    assert names(page) == second != first
    view(page, "Words")
    page.get_by_label("Undo").click()
    page.get_by_text("Undone: rejected").wait_for()
    assert names(page) == first
    assert page.locator(".card[data-state=open]").count() == 11
    assert not any(one.rejected for one in library.keywords())
    decide(page, lambda: press(page, "Shift+U"))
    assert sum(one.rejected == ["water"] for one in library.keywords()) == 11


def test_a_half_answered_screen_is_left_out_of_the_rest(page, app, library):
    page.locator(".chip", has_text="water").click()
    names(page)
    decide(page, lambda: page.locator(".card .picture").last.click())
    with page.expect_response(re.compile("api/outlook")) as outlook:
        decide(page, lambda: page.locator(".card .picture").first.click())
    assert len(outlook.value.request.post_data_json["without"]) == 12


def test_a_photo_that_cannot_be_shown_is_not_taken_for_a_no(page, app, library):
    asked, seen = app.call("screen", word="water")["photos"], app.call("sample", count=18)  # the browser has these
    Path(next(photo["path"] for photo in asked if photo["id"] not in seen)).write_text("damaged since")
    page.locator(".chip", has_text="water").click()
    page.wait_for_selector(".card .missing")
    names(page)
    decide(page, lambda: press(page, "Enter"))
    assert sum(one.rejected == ["water"] for one in library.keywords()) == 11


def test_by_photo_suggests_explains_adds_removes_and_takes_back(page, app, library):
    view(page, "By photo")
    page.wait_for_selector(".card .suggestion")
    page.locator(".card .picture").first.click()
    page.wait_for_selector(".large")
    page.wait_for_selector(".support img")
    suggested = page.locator(".viewer .suggestion .word").first.text_content()
    decide(page, lambda: press(page, "a"))
    decide(page, lambda: press(page, "t", *"Tri", "Enter"))
    assert library.keywords("test/0060.jpg")[0].keywords == sorted([suggested, "Tri"], key=str.lower)
    page.get_by_label("Close").click()

    view(page, "Find")
    press(page, *"watre", "Enter")
    page.get_by_text('Did you mean "water"').wait_for()
    press(page, "/", "Backspace", "Enter")
    page.get_by_label("Folder").select_option(label="train (60)")
    page.get_by_text("0000.jpg").wait_for()
    page.get_by_text("60 photos", exact=True).wait_for()
    page.locator(".card .picture").first.click()
    own = library.keywords("train/0000.jpg")[0].keywords
    decide(page, page.get_by_label(f"Remove {own[0]}").click)
    assert library.keywords("train/0000.jpg")[0][1:3] == (own[1:], own[:1])
    decide(page, page.get_by_label(f"Take back rejecting {own[0]}").click)
    page.get_by_label(f"Remove {own[0]}").wait_for()
    assert library.keywords("train/0000.jpg")[0][1:3] == (own, [])


def test_found_photos_are_tagged_together_and_any_text_stays_text(page, app, library):
    os.rename("test/0060.jpg", odd := "test/" + ODD[1].replace("/", "") + "\udce9.jpg")
    library.index()
    page.locator(".mosaic button").first.click()
    page.wait_for_selector(".filter-chip img")
    page.get_by_label("Untagged only").check()
    page.get_by_text("The best 12 photos").wait_for()
    page.locator(".filters").get_by_text("Select all").click()
    for word in ODD:
        page.get_by_placeholder("A word for these").fill(word)
        decide(page, lambda: press(page, "Enter"))
    assert sorted(library.keywords(odd)[0].keywords) == sorted(ODD)
    assert len(library.keywords("test")) == 12
    page.get_by_text("Write sidecars…").click()
    assert set(page.locator(".changes li").first.locator(".word").all_text_contents() or ODD) == set(ODD)
    page.get_by_text("Cancel").click()
    view(page, "Words")
    assert set(ODD) <= set(page.locator("td .word").all_text_contents())
    assert page.title() == "fastanno"


def test_the_audit_removes_a_planted_keyword(page, app, library):
    bright = next(one.path for one in library.keywords() if "desert" in one.keywords and "night" not in one.keywords)
    Path("more.csv").write_text(f"path,keywords\n{bright},{';'.join(library.keywords(bright)[0].keywords)};night\n")
    library.index("more.csv")
    view(page, "Audit")
    decide(page, page.locator(".card", has_text=Path(bright).name).get_by_label("Reject night").click)
    assert library.keywords(bright)[0].rejected == ["night"]


def test_words_are_renamed_and_merged(page, app, library):
    def having(*words):
        return sum(bool({*words} & {*one.keywords}) for one in library.keywords())

    both = having("water", "snow")
    view(page, "Words")
    for old, new, action in ("water", "Nature|Water", "Rename"), ("snow", "nature|water", "Merge"):
        page.locator("tr", has=page.get_by_text(old, exact=True)).get_by_text("Rename…").click()
        press(page, "Control+a", *new)
        assert page.text_content(".question .primary") == action
        press(page, "Enter")
        page.get_by_text(old, exact=True).wait_for(state="detached")
    assert page.locator("tr", has_text="Nature").locator(".photos").text_content() == str(both)


def test_two_tabs_and_an_index_elsewhere_keep_in_step(page, app, library, cli):
    view(page, "By photo")
    other = page.context.new_page()
    other.goto(app.address)
    view(other, "By photo")
    for tab in page, other:
        tab.wait_for_selector(".card .suggestion")
    decide(other, lambda: press(other, "a"))
    other.close()
    page.wait_for_selector(".suggestion.accepted")
    app.wait_until(lambda status: not status["work"])
    os.rename("train", "a")  # every photo gets another place in the catalogue
    cli("index a test")
    decide(page, lambda: press(page, "ArrowDown", "r"))
    (decided,) = library.keywords("test")
    assert (decided.path, len(decided.keywords), len(decided.rejected)) == (os.path.join("test", "0060.jpg"), 1, 1)


@pytest.mark.parametrize("size", [(375, 553), (844, 390)])
def test_every_view_fits_a_small_window(page, app, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    page.locator(".chip", has_text="water").click()
    names(page)
    assert in_view(page, ".card .picture")
    for name in "By photo", "Find", "Audit", "Words", "By word":
        view(page, name)
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0], name
