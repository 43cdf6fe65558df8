import json
import os
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from fastanno.demo.collection import write_collection

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """The checksums of the tests' results stay out of the home folder."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets."""
    if not os.environ.get("FASTANNO_DATA"):
        pytest.skip("needs the real data sets: set FASTANNO_DATA")
    return Path(os.environ["FASTANNO_DATA"]).resolve()


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    """60 synthetic scenes in train/ and 12 in test/, with train.csv and test.csv. Not to be changed."""
    folder = tmp_path_factory.mktemp("scenes")
    write_collection(folder, 60, 12)
    return folder


@pytest.fixture
def here(scenes, tmp_path, monkeypatch):
    """A copy of `scenes`, as the current folder."""
    shutil.copytree(scenes, tmp_path / "here")
    monkeypatch.chdir(tmp_path / "here")
    return Path.cwd()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsysbinary, monkeypatch):
    """Runs a command line in this process, and checks its exit status."""
    from fastanno.cli.app import run

    monkeypatch.delenv("FASTANNO_STORE", raising=False)

    def call(line, *more, status=0):
        ended = run([*shlex.split(line), *map(str, more)])
        outcome = Outcome(ended, *(text.decode(errors="surrogateescape") for text in capsysbinary.readouterr()))
        assert outcome.status == status, outcome.err
        return outcome

    return call


@pytest.fixture
def tiny_siglip(tmp_path_factory, monkeypatch):
    """The folder of a text-image model with random weights. Not to be changed."""
    from tests.tiny_siglip import write_siglip

    folder = tmp_path_factory.getbasetemp() / "tiny-siglip"
    monkeypatch.setenv("FASTANNO_CACHE", str(folder.with_name("cache")))
    return str(folder if folder.exists() else write_siglip(folder))
