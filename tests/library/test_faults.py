"""Crashes, interruptions, full disks and read-only places."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from fastanno import Library
from fastanno.demo.scenes import draw_scene
from fastanno.errors import StoreError
from fastanno.files import replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals or resource limits")
FASTANNO = sys.executable, "-m", "fastanno"


@pytest.fixture
def library(here):
    library = Library("photos.fastanno")
    library.index("train.csv", methods="kde-tiled")
    return library


@posix_only
def test_index_survives_being_killed_at_fifty_moments(here):
    script = Path(__file__).with_name("killing.py")
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, env=environment)
    assert done.stdout == "50\n", done.stderr


@posix_only
def test_ctrl_c_ends_a_run_whose_workers_are_stuck(library):
    stuck = (
        "import sys, threading; from fastanno.library.pipeline import scan; from fastanno.cli.app import main\n"
        "scan.read_photos = lambda *_, **__: (print('reading', flush=True), threading.Event().wait())\n"
        "main()"
    )
    with subprocess.Popen([sys.executable, "-c", stuck, "index", "test"], stdout=-1, stderr=-1, text=True) as process:
        assert process.stdout.readline() == "reading\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert process.stderr.read().strip() == "Stopped."
    assert library.index("test").photos == 72


@posix_only
def test_a_write_that_the_system_cuts_short_loses_nothing(library):
    import resource

    before = sorted(os.listdir("photos.fastanno")), library.info()
    done = subprocess.run(
        [*FASTANNO, "index", "test"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and done.stderr.splitlines()[-1].startswith("Error: cannot write to photos.fastanno")
    assert (sorted(os.listdir("photos.fastanno")), library.info(verify=True)) == before


def test_a_disk_that_fills_at_any_write_leaves_a_whole_store(library, monkeypatch):
    sync = os.fsync
    for allowed in range(100):
        calls = iter(range(allowed))

        def filling(descriptor, calls=calls):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            sync(descriptor)

        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", filling)
            try:
                library.index("test.csv")
                break
            except StoreError as error:
                assert "No space left" in str(error)
        assert library.info(verify=True).photos in (60, 72)
        assert len(list(library.annotate("test"))) == 12
    assert allowed > 2 and library.info().tagged == 72


def test_a_read_only_store_is_read_and_not_written(library, monkeypatch):
    shutil.copytree("photos.fastanno", "writable")
    expected = Library("writable").search("sky")

    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    with monkeypatch.context() as patch:  # permissions would not stop root
        for name in "mkdir", "replace", "unlink":
            patch.setattr(os, name, refuse)
        patch.setattr(Path, "write_bytes", refuse)
        assert library.search("sky") == expected
        assert len(list(library.annotate("test"))) == 12
        with pytest.raises(StoreError, match="Read-only file system"):
            library.index("test")
    assert library.info(verify=True).photos == 60


def test_a_closed_pipe_is_no_error(library):
    list(library.annotate("test"))  # compiled, so that stderr stays empty
    with subprocess.Popen([*FASTANNO, "annotate", "train", "--format", "jsonl"], stdout=-1, stderr=-1) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@posix_only
def test_closed_streams_are_no_error(library):
    closing = {"preexec_fn": lambda: (os.close(1), os.close(2))}
    assert subprocess.run([*FASTANNO, "index", "test"], **closing).returncode == 0
    assert subprocess.run([*FASTANNO, "info"], **closing).returncode == 0


def test_a_failed_write_names_the_file_and_not_its_temporary(tmp_path):
    with pytest.raises(OSError) as raised, replacing(tmp_path / "absent" / "page.html") as file:
        file.write(b"")
    assert raised.value.filename == str(tmp_path / "absent" / "page.html")


def test_readers_see_whole_states_while_a_writer_commits_and_compacts(library):
    def write():
        for seed in range(12):
            draw_scene(500 + seed)[0].save(f"test/{seed}.jpg")
            Path(f"test/{60 + seed:04}.jpg").unlink()
            Library("photos.fastanno").index("test", prune=True, bandwidth=1 + seed / 10)

    library.index("test")
    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        assert len(list(library.annotate())) == 12
        assert len(library.search("sky", top=100)) == 72
    assert library.info(verify=True).details[0].settings["bandwidth"] == 2.1


def test_a_damaged_search_cache_is_made_again(library):
    expected = library.search("sky", top=100)
    for harm in (lambda data: data[:500]), (lambda data: data[:4000] + bytes(len(data) - 4000)):
        (cached,) = Path("photos.fastanno/cache").glob("*/*.h5")
        cached.write_bytes(harm(cached.read_bytes()))
        assert library.search("sky", top=100) == expected
