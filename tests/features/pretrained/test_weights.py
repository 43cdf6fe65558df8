"""Finding and identifying a model's files. These need neither torch nor a download."""

import shutil

import pytest

from fastanno.errors import FastannoError, InputError
from fastanno.features.embedding import extract, identify
from fastanno.features.pretrained import weights


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: True)
    (tmp_path / "model").mkdir()
    for name in weights.FILES:
        (tmp_path / "model" / name).write_text(name)
    return tmp_path / "model"


def test_without_the_extra_one_line_names_it(monkeypatch):
    monkeypatch.setattr(weights, "find_spec", lambda name: None)
    for call in identify, lambda variant: extract([], variant):
        with pytest.raises(FastannoError, match=r"^[^\n]*pip install '\.\[deep\]'[^\n]*$"):
            call("facebook/dinov2-small")


@pytest.mark.parametrize("name", weights.FILES)
def test_the_identity_follows_the_content_and_not_the_place(folder, name):
    before = identify(str(folder))
    assert identify(str(shutil.copytree(folder, folder.with_name("copy")))) == before
    (folder / name).write_text("changed")
    assert identify(str(folder)) != before


def test_pickled_weights_are_refused(folder):
    (folder / weights.WEIGHTS).rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        identify(str(folder))
