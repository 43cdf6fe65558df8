import errno
import io
import json
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from fastanno.cli import app
from fastanno.cli.destinations import check_destination
from fastanno.cli.output import Layout, emit
from fastanno.cli.terminal import logging_to_stderr
from fastanno.errors import InputError
from fastanno.photos.labels.reader import read_labels

WORDS = Layout(lambda word: {"path": "a.jpg", "keywords": [word]}, ("path", "keywords"), lambda w: [("a.jpg", w)], iter)


@pytest.mark.parametrize("ending", ["csv", "tsv", "json", "jsonl", "txt"])
def test_only_an_unchanged_result_is_replaced(tmp_path, ending):
    result = tmp_path / f"o.{ending}"
    emit(["sky"], WORDS, None, result)
    result = result.rename(tmp_path / f"moved.{ending}")
    check_destination(result)
    emit(["cat"], WORDS, None, result)
    result.write_text(corrected := result.read_text().replace("cat", "owl"))
    for attempt in check_destination, lambda path: emit(["sea"], WORDS, None, path):
        with pytest.raises(InputError, match="has been changed since"):
            attempt(result)
    assert result.read_text() == corrected and os.listdir(tmp_path) == [result.name]


@pytest.mark.parametrize("words", [[], ["sky"], ["sky", "a,\tb", "é"]])
def test_a_json_file_is_json_and_a_tsv_file_has_tabs(tmp_path, words):
    for name in "o.JSON", "o.tsv":
        emit(words, WORDS, None, tmp_path / name)
        assert [len(label.keywords) for label in read_labels(tmp_path / name)] == ([len(words)] if words else [])
    assert json.loads((tmp_path / "o.JSON").read_text()) == list(map(WORDS.record, words))
    assert (tmp_path / "o.tsv").read_text().startswith("path\tkeywords\n")


@pytest.mark.parametrize("name", ["o.parquet", "o.XLSX", "o.csv.gz"])
def test_other_formats_are_refused_before_any_work(tmp_path, cli, name):
    assert "End its name in .csv" in cli("annotate --store absent --output", tmp_path / name, status=1).err


def test_a_pipe_that_closes_as_on_windows_ends_quietly(monkeypatch):
    class Closed(io.BytesIO):
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed()))
    with pytest.raises(typer.Exit) as end:
        emit(["sky"], WORDS, None, None)
    assert end.value.exit_code == 0


def test_wildcards_are_expanded_on_windows(tmp_path, monkeypatch):
    seen, program = [], typer.Typer()

    @program.command()
    def show(names: list[str]):
        seen.extend(names)

    monkeypatch.chdir(tmp_path)
    Path("a.jpg").touch()
    monkeypatch.setattr(app, "app", program)
    monkeypatch.setattr(sys, "argv", ["fastanno", "*.jpg"])
    monkeypatch.setattr(typer.core, "os", type("os", (), {**vars(os), "name": "nt"}))
    assert app.run() == 0 and seen == ["a.jpg"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_during_the_imports_gives_no_traceback():
    script = f"""
import os, runpy, sys
sys.addaudithook(lambda event, about: event == "import" and about[0] == "typer" and os.kill(os.getpid(), {signal.SIGINT:d}))
runpy.run_module("fastanno", run_name="__main__")
"""  # noqa: E501
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_a_remark_on_many_files_is_cut_short(capsys):
    with logging_to_stderr():
        for number in [*range(25)] * 2:
            logging.getLogger("fastanno").warning("%d.txt is odd", number)
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 11 and "15 more messages" in lines[-1]
