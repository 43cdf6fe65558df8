"""Finding and identifying a model's files, and the cache of what is made from them."""

import shutil

import pytest

from fastanno.errors import FastannoError, InputError
from fastanno.features.embedding import extract
from fastanno.features.pretrained import cache, network
from fastanno.features.pretrained.weights import FILES, digest_model, find_model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FASTANNO_CACHE", str(tmp_path / "cache"))
    (tmp_path / "model").mkdir()
    for name in FILES:
        (tmp_path / "model" / name).write_text(name)
    return tmp_path / "model"


def test_another_architecture_without_the_extra_is_refused_in_one_line(folder, monkeypatch):
    monkeypatch.setattr(network, "find_spec", lambda name: None)
    (folder / "config.json").write_text('{"model_type": "resnet"}')
    with pytest.raises(FastannoError, match=r"^[^\n]*pip install '\.\[deep\]'[^\n]*$"):
        extract([], str(folder))


def test_the_digest_is_the_one_that_released_stores_hold(folder):
    assert digest_model(folder) == "a3c29acea47e633f"


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("size", [10, 2 << 20])
def test_the_digest_follows_the_content_and_not_the_place(folder, name, size):
    (folder / name).write_bytes(b"a" * size)
    before = digest_model(folder)
    assert digest_model(shutil.copytree(folder, folder.with_name("copy"))) == before
    (folder / name).write_bytes(b"b" * (size + 1))
    assert digest_model(folder) != before


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        find_model(str(folder))


@pytest.mark.parametrize("name", ["./model", "/no/model", "~/model", "a/b/c", "a/../b", "my model"])
def test_a_mistyped_folder_is_not_sought_on_the_hub(name):
    with pytest.raises(FastannoError, match="there is no folder"):
        find_model(name)


def test_the_cache_makes_a_file_once_and_again_when_it_is_damaged(folder):
    path = cache.cached("graphs/one", lambda: [b"con", b"tent"])
    assert cache.cached("graphs/one", pytest.fail) == path
    path.write_bytes(b"contend")
    assert cache.cached("graphs/one", lambda: [b"con", b"tent"]).read_bytes() == b"content"
    assert list(path.parent.iterdir()) == [path]


def test_a_cache_that_cannot_be_written_is_done_without(folder, monkeypatch):
    monkeypatch.setenv("FASTANNO_CACHE", str(folder / "config.json"))
    assert cache.cached("graphs/one", lambda: [b"con", b"tent"]) == b"content"
