import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fastanno.cli.terminal import _bar
from fastanno.photos.labels.reader import read_labels


@pytest.fixture
def indexed(here, cli):
    assert "withheld" in cli("index train.csv test --method kde-tiled").err


def test_json_lines_have_the_fixed_shapes(indexed, cli):
    photos = cli("annotate --format jsonl").records
    assert [photo["path"] for photo in photos] == [os.path.join("test", f"{n:04}.jpg") for n in range(60, 72)]
    probabilities = [keyword["probability"] for keyword in photos[0]["keywords"]]
    assert len(probabilities) == 5 and probabilities == sorted(probabilities, reverse=True)
    assert [list(match) for match in cli("search sky -beach --top 3 --format jsonl").records] == [["path", "score"]] * 3
    assert list(cli("similar train/0000.jpg --format jsonl").records[0]) == ["path", "distance"]
    (scores,) = cli("evaluate test.csv --format jsonl --query-words 2 --per-word").records
    assert {"method", "precision", "recall", "f1", "n_plus", "micro_f1", "chance", "per_word"} < set(scores)
    assert list(scores["map"]) == ["1", "2"]
    (info,) = cli("info --format jsonl").records
    assert (info["photos"], info["tagged"], info["methods"]) == (72, 60, ["kde-tiled"])


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
@pytest.mark.parametrize(
    "command",
    ["annotate", "search sky", "similar test/0060.jpg", "evaluate", "evaluate --per-word", "info", "untag test"],
)
def test_output_equals_stdout_and_replaces_itself(indexed, cli, command, form):
    for _ in range(2):
        assert cli(f"{command} --format {form} --output results.txt").out == ""
    assert Path("results.txt").read_text() == cli(f"{command} --format {form}").out


def test_output_never_replaces_other_files(indexed, cli):
    Path("labels.jsonl").write_text('{"path": "a.jpg", "keywords": []}\n{"path": "b.jpg", "keywords": ["x"]}\n')
    Path("blog.html").write_text("<!doctype html><title>I tried fastanno</title>")
    cli("annotate --output own.csv")
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    for target in (
        "train.csv",
        "labels.jsonl",
        "own.csv",
        "blog.html",
        "test/0060.jpg",
        "test",
        "photos.fastanno/x.csv",
        "no/x.csv",
    ):
        for option in "--output", "--report":
            assert cli(f"annotate own.csv {option} {target}", status=1).err.count("\n") == 1
    cli("index train.csv --store test", status=1)
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("ending", ["csv", "jsonl"])
def test_own_output_reads_back_and_holds_no_formula(here, cli, ending):
    shutil.copy("test/0060.jpg", "=cmd.jpg")
    Path("odd.jsonl").write_text(
        '{"path": "train/0000.jpg", "keywords": ["=1+1", "a;b"]}\n'
        '{"path": "train/0001.jpg", "keywords": ["-x, \\"y\\""]}'
    )
    cli("index odd.jsonl --method kde-tiled")
    cells = [cell for row in csv.reader(io.StringIO(cli("annotate =cmd.jpg --format csv").out)) for cell in row]
    assert len(cells) == 12 and not any(cell.startswith(("=", "-")) for cell in cells)
    cli(f"annotate =cmd.jpg --output train/out.{ending}")
    (label,) = read_labels(Path(f"train/out.{ending}"))
    assert (label.path, set(label.keywords)) == (str(here / "=cmd.jpg"), {"=1+1", "a;b", '-x, "y"'})


def test_bad_photos_are_named_and_the_rest_are_done(indexed, cli):
    Path("test/empty.jpg").touch()
    Path("test/text.png").write_text("no picture")
    Path("test/cut.jpg").write_bytes(Path("test/0060.jpg").read_bytes()[:2000])
    Path("more.csv").write_text("path,keywords\nnowhere.jpg,sky\n")
    annotated = cli("annotate test more.csv --format jsonl", status=3)
    assert len(annotated.records) == 12
    for outcome in (annotated, cli("index test more.csv", status=3), cli("evaluate test.csv test more.csv", status=3)):
        assert all(name in outcome.err for name in ("empty.jpg: ", "text.png: ", "cut.jpg: ", "more.csv, line 2"))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("annotate --store absent", "there is no store at absent"),
        ("info --store ~no-such-user/absent", "there is no store at"),
        pytest.param(
            "annotate --output /dev/full",
            "cannot write to /dev/full",
            marks=pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a full device"),
        ),
        ("index --store absent", "there is no store at absent"),
        ("index nowhere --store absent", "nowhere: there is no such file"),
        ("index test --store absent --method kde-cie --bandwidth -1", "bandwidth"),
        ("annotate --method kde-emd", 'has no "kde-emd" model yet'),
        ("search skyy", 'Did you mean "sky"'),
        ("evaluate train.csv", "learned from all 60"),
        ("evaluate test", "no tagged photos"),
        ("similar train.csv", "train.csv: "),
    ],
)
def test_a_failure_is_one_line(indexed, cli, command, message):
    outcome = cli(command, status=1)
    assert message in outcome.err and outcome.err.count("\n") == 1 and not outcome.out
    assert not Path("absent").exists()


@pytest.mark.parametrize(
    "command", ["annotate --top 0", "index test --method x", "search sky --tpo 3", "annotate --dry-run"]
)
def test_wrong_usage_has_status_two(here, cli, command):
    assert "Usage" in cli(command, status=2).err


def test_a_store_with_no_tagged_photos(here, cli):
    assert "Too few tagged photos" in cli("index test --method kde-tiled").err
    assert "no tagged photos to learn from" in cli("annotate", status=1).err
    assert "not fitted" in cli("info").out


def test_evaluate_leaves_out_photos_learned_under_any_name(indexed, cli):
    shutil.copy("train/0000.jpg", "copy.jpg")
    Path("copy.csv").write_text("path,keywords\ncopy.jpg,sky\n")
    outcome = cli("evaluate test.csv test.csv copy.csv --format jsonl")
    assert (outcome.records[0]["photos"], outcome.records[0]["left_out"]) == (12, 1)
    assert "Not counted: 1" in outcome.err


def test_help_and_an_idle_index_do_not_import_numba(indexed):
    for arguments in ["--help"], ["index", "train.csv", "test"]:
        code = "import sys; from fastanno.cli.app import run;"
        code += f"sys.exit(run({arguments}) or 'numba' in sys.modules)"
        assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal_only(indexed, cli):
    assert "Annotating" not in cli("annotate test").err
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-m", "fastanno", "annotate", "test"], stderr=terminal, stdout=-1, env=environment)
    shown = os.read(screen, 1 << 16)
    assert b"Annotating" in shown and b"photos/s" in shown


def test_a_bar_is_one_line_high_however_narrow_the_terminal():
    bar = _bar()
    bar.advance(bar.add_task("Scoring for all searches", total=10_000_000), 5_000_000)
    for width in 30, 60, 80:
        assert len(bar.console.render_lines(bar, bar.console.options.update_width(width))) == 1


def test_the_demo_runs_twice_and_spares_other_folders(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = cli("demo")
    assert "synthetic" in first.err and "fastanno review ~/Pictures" in first.err
    assert cli("demo").out == first.out and Path("fastanno-demo/review.html").exists()
    assert "holds other files" in cli("demo .", status=1).err


def test_words_to_leave_out_are_read_in_the_stores_encoding(here, cli):
    Path("labels.csv").write_text("path,keywords\ntrain/0000.jpg,небо;Аня\ntrain/0001.jpg,небо\n", "cp1251")
    Path("private.txt").write_text("Аня\n", "cp1251")
    for more in "labels.csv --method knn --encoding cp1251", "--reset":
        cli(f"index --leave-out-from private.txt {more}")
        assert [word["word"] for word in cli("info --format jsonl").records[0]["per_word"]] == ["небо"]
