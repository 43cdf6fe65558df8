"""A real Dask scheduler and two worker processes, on the loopback address."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest

from fastanno import FastannoError, Library
from fastanno.library.pipeline import batches, tasks
from fastanno.library.progress import Progress

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address and process, and the workers' processes."""
    with ExitStack() as stack:

        def start(program, *arguments):
            command = [sys.executable, "-m", f"distributed.cli.{program}", *arguments, "--host", "127.0.0.1"]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        announced = tmp_path / "scheduler.json"
        scheduler = start("dask_scheduler", "--port", "0", "--scheduler-file", announced)
        while not (announced.exists() and announced.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        address = json.loads(announced.read_text())["address"]
        workers = [start("dask_worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, scheduler, workers


class KillMidway(Progress):
    def __init__(self, worker):
        self.worker, self.done = worker, 0

    def advance(self, photos):
        self.done += photos
        if self.done >= 20:
            self.worker.kill()


def test_a_cluster_that_loses_a_worker_gives_the_local_results(here, cluster, monkeypatch):
    address, _, workers = cluster
    monkeypatch.setattr(tasks, "_TASK_PHOTOS", 3)
    monkeypatch.setattr(batches, "_STORED_PHOTOS", 5)
    (here / "test/empty.jpg").touch()
    local, remote = Library("local"), Library("remote", scheduler=address, progress=KillMidway(workers[0]))
    assert local.index("train.csv", "test", methods="kde-tiled") == remote.index(
        "train.csv", "test", methods="kde-tiled"
    )
    assert workers[0].wait(timeout=10) != 0
    for sources in (), ("train", "test"), ("local",):
        assert list(remote.annotate(*sources)) == list(local.annotate(*sources))
    assert remote.evaluate("test.csv") == local.evaluate("test.csv")


def test_a_cluster_that_closes_gives_one_line(cluster):
    address, scheduler, _ = cluster
    script = f"""
import os, signal, time
from fastanno.cli.app import app, main
from fastanno.library.pipeline.run import Run
@app.command()
def nap():
    for _ in Run(1, {address!r}, None).map(time.sleep, [0.05] * 400):
        os.kill({scheduler.pid}, signal.SIGTERM)
main()
"""
    done = subprocess.run([sys.executable, "-c", script, "nap"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and done.stderr.startswith("Error: the cluster") and done.stderr.count("\n") == 1


def test_a_wrong_address_is_named(here):
    with pytest.raises(FastannoError, match="cannot reach a Dask scheduler at nonsense"):
        Library("store", scheduler="nonsense://127.0.0.1:1").index("test", methods="kde-tiled")


def test_semantic_makes_the_same_rows_on_a_cluster(tiny_siglip, cluster, here):
    found = []
    for name, scheduler in ("threads", None), ("cluster", cluster[0]):
        library = Library(name, scheduler=scheduler)
        library.index("test", methods="semantic", embedding=tiny_siglip, words=["fox", "Birds|Crane"])
        found.append(library.search("a red fox"))
    assert found[0] == found[1] and len(found[0]) == 12
