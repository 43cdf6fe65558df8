import shutil

import pytest

from fastanno import Library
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


@pytest.fixture(scope="session")
def indexed(scenes, tmp_path_factory):
    folder = shutil.copytree(scenes, tmp_path_factory.mktemp("indexed") / "here")
    Library(folder / "photos.fastanno").index(folder / "train.csv", folder / "test")
    return folder.rename(folder.with_name("moved"))  # so that each copy finds its own photos


@pytest.fixture
def library(indexed, tmp_path, monkeypatch):
    """A store of `fast`, with 60 tagged scenes in train/ and 12 untagged ones in test/, in the current folder."""
    monkeypatch.chdir(shutil.copytree(indexed, tmp_path / "library"))
    return Library("photos.fastanno")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("fastanno.review.server.cache_folder", lambda: tmp_path / "cache")
