import pytest

from tests.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page with empty storage, that must raise no error and fetch nothing from another machine."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page, trouble = context.new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda message: "Failed to load" in message.text or trouble.append(message.text))
        page.on("request", lambda sent: sent.url.startswith(("file:", "http://127.0.0.1:")) or trouble.append(sent.url))
        yield page
    assert trouble == []
