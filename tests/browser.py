"""Chromium, for the tests and benchmarks of the review page."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
ODD = [
    "</script><script>document.title='ran'</script>",
    '<!--<script> "quoted" & \'single\' <img src=x onerror="document.title=`ran`">',
    "{{ 7 * 7 }} \\ 海 🌊",
    "__proto__",
]


@contextmanager
def chromium():
    """The browser on PATH, driven by Playwright. Skips the test without it."""
    api = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("needs chromium on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def settle(page):
    """Wait for the next frame."""
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def words(page, state=""):
    """The words suggested on the cards."""
    return page.locator(f".card .suggestion{state} .word").all_text_contents()


def confirm(page):
    page.click(".question .primary")
    page.wait_for_selector(".question", state="detached")


def in_view(page, selector):
    """Whether the first such element is whole within the window, and under no bar."""
    return page.locator(selector).first.evaluate(
        """one => {
            const box = one.getBoundingClientRect();
            const isAt = y => one.contains(document.elementFromPoint(box.x + box.width / 2, y));
            return isAt(box.top + 1) && isAt(box.bottom - 1);
        }"""
    )
